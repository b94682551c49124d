"""The stored description of an imported table. Its JSON form is part of the workspace format."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.specs.recipes import Recipe
from tabulite_mcp.specs.scopes import Scope


@dataclass
class Column:
    """A column's profile, over every row."""

    name: str
    sql_name: str  # The name as it must be written in SQL.
    index: int
    nulls: int
    values: int  # Cells that are not NULL.
    ascii: bool
    has_nul: bool
    width: int | None  # The length in bytes that all values share, if they do.
    logical_type: str = "TEXT"
    # The best way to read the text: one cast, or two when the values allow both. A TEXT column has
    # them too when it is mostly numbers or dates, or holds numeric codes.
    casts: list[Cast] = field(default_factory=list)
    is_code: bool = False  # Whether its numbers are identifiers, such as 00123, and not amounts.
    unread: int = 0  # How many values the casts cannot read.
    unread_examples: list[str] = field(default_factory=list)
    example: str | None = None  # A sample value. With two casts, one that they read differently.
    low: float | None = None  # The least and the greatest value, if the cast gives numbers.
    high: float | None = None
    units: list[str] = field(default_factory=list)  # Currencies, when there are several.
    precomputed: bool = False  # Whether the columnar copy holds the recommended cast's values.

    @property
    def recommended(self) -> Cast | None:
        return self.casts[0] if self.logical_type != "TEXT" and len(self.casts) == 1 else None

    @property
    def is_ambiguous(self) -> bool:
        return len(self.casts) > 1

    @property
    def text_field(self) -> str:
        """The column's name in the columnar copy, which uses `c0`, `c1` … and never the file's headers."""
        return f"c{self.index}"

    @property
    def typed_field(self) -> str:
        """The name in the columnar copy of the recommended cast's values, if they are `precomputed`."""
        return f"t{self.index}"

    def columnar_value(self, cast: Cast, prefix: str = "") -> str:
        """DuckDB SQL for `cast` of this column, over the columnar copy."""
        if self.precomputed and cast == self.recommended:
            return prefix + self.typed_field
        return cast.duckdb(prefix + self.text_field)


@dataclass
class Record:
    """Everything learned while importing a source."""

    options: dict[str, Any]  # The read options as they turned out. "given" has the caller's; "keys" a database's.
    receipt: dict[str, Any]  # How many records were read, and what became of them.
    warnings: list[Notice]
    cautions: list[Notice]  # The warnings that queries on the table repeat.
    columns: list[Column]
    scopes: dict[str, Scope] = field(default_factory=dict)  # By a caution's message. One with none concerns any query.
    # The tables that it is made from: by folded name, the id that each had then, or '' for a user's own.
    inputs: dict[str, str] = field(default_factory=dict)
    recipe: Recipe | None = None

    @property
    def given(self) -> dict[str, Any] | None:
        """The read options that the caller chose. None in records from older releases, which did not store them."""
        return self.options.get("given")

    @property
    def resolved(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in ("given", "keys")}

    def to_json(self) -> str:
        """A scope is stored inside its caution."""
        fields = asdict(self)
        scopes = fields.pop("scopes")
        for caution in fields["cautions"]:
            if caution["message"] in scopes:
                caution["scope"] = scopes[caution["message"]]
        return json.dumps(fields)

    @classmethod
    def from_json(cls, text: str) -> "Record":
        fields = json.loads(text)
        columns = [
            Column(**column | {"casts": [Cast(**cast) for cast in column["casts"]]}) for column in fields["columns"]
        ]
        scopes = {item["message"]: Scope.from_json(item.pop("scope")) for item in fields["cautions"] if "scope" in item}
        recipe = Recipe(**fields["recipe"]) if fields.get("recipe") else None
        return cls(**fields | {"columns": columns, "scopes": scopes, "recipe": recipe})


@dataclass(frozen=True)
class Entry:
    """A row of the manifest: which source a table holds."""

    name: str
    id: str  # A hash of the source's content and resolved read options; hashed again if another table has it.
    request: str  # A hash of the content, and the options as far as they are known before the rows are read.
    path: str  # Empty for a table that comes from no file.
    sha256: str
    size_bytes: int
    row_count: int
    imported_at: str


@dataclass(frozen=True, eq=False)
class Table:
    """An imported table that still holds exactly what was imported."""

    entry: Entry
    record: Record
    notes: dict[str, str] = field(default_factory=dict)  # The user's, by folded column name. The table's own is at ''.

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def columns(self) -> list[Column]:
        return self.record.columns

    @property
    def sheet(self) -> str | None:
        """The sheet, zip member or database table that it was read from, if its file has such parts."""
        return self.record.options.get("sheet")

    @property
    def is_glob(self) -> bool:
        return "files" in self.record.options

    def is_read_like(self, other: "Table") -> bool:
        """Whether both tables come from the same sheet (or from none), and their callers gave the same options."""
        ours, theirs = ((table.record.given or {}) | {"sheet": table.sheet} for table in (self, other))
        return ours == theirs
