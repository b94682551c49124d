"""A table part-way through a transform. Each step adds CTEs to one query in DuckDB's dialect."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.specs.base import Spec
from tabulite_mcp.specs.records import Table

# A hidden column that holds the order of the rows. Its name starts with a space, which no header does.
ROW_ORDER = '" place"'


class StepContext(Protocol):
    """What steps need from the worker: a table by name, a query's first rows, and the workspace's masking key."""

    def table(self, name: str) -> Table: ...
    def rows(self, sql: str, most: int) -> list[Sequence[Any]]: ...
    def secret(self) -> bytes: ...


@dataclass(frozen=True)
class Field:
    """A column of a frame."""

    name: str
    casts: tuple[Cast, ...] = ()  # The casts that its profile found. Empty once a step has computed it anew.

    is_computed: bool = False  # Whether it comes from an `add` expression, and so may not be text.
    is_stored: bool = False  # Whether it is still a table's text, which the checks can hold against its profile.

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def text(self) -> str:
        """Its value as text, whatever an earlier step made of it."""
        return f"CAST({self.sql} AS VARCHAR)"


@dataclass(frozen=True)
class Frame:
    """The rows after some step: the CTE `name`, with the columns `fields` and ROW_ORDER."""

    context: StepContext
    chain: list[str] = field(default_factory=list)  # The CTEs so far. All frames of one transform share this list.
    notes: list[str] = field(default_factory=list)  # What the steps have to tell the caller. Shared likewise.
    name: str = ""
    fields: tuple[Field, ...] = ()

    def open(self, table_name: str) -> "Frame":
        """A frame with the rows of an imported table, in their stored order."""
        table = self.context.table(table_name)
        fields = [
            Field(column.name, () if column.is_code else tuple(column.casts), is_stored=True)
            for column in table.columns
        ]
        return self.then(
            f"SELECT *, row_number() OVER () AS {ROW_ORDER} FROM main.{identifier(table.name)}",
            fields,
            "NOT MATERIALIZED",
        )

    def then(self, select: str, fields: Iterable[Field] | None = None, hint: str = "") -> "Frame":
        """Add `select` as the next CTE. It must give ROW_ORDER and `fields`, which default to this frame's."""
        following = replace(
            self, name=f'" step {len(self.chain)}"', fields=self.fields if fields is None else tuple(fields)
        )
        names = [fold_name(item.name) for item in following.fields]
        if len(names) > MAX_COLUMNS:
            raise TabuliteError("limit_exceeded", f"That makes {len(names)} columns; the limit is {MAX_COLUMNS}.")
        if bad := [name for name, count in Counter(names).items() if count > 1 or not name or name != name.strip()]:
            raise TabuliteError(
                "invalid_argument", f"Column names must be distinct, and neither blank nor padded: {examples(bad)}."
            )
        self.chain.append(f"{following.name} AS {hint} ({select})")
        return following

    def project(self, columns: list[tuple[Field, str]], rest: str = "", order: str = ROW_ORDER) -> "Frame":
        """The next frame, with these columns and their SQL. `rest` follows the FROM, and `order` gives ROW_ORDER."""
        items = "".join(f"{sql} AS {item.sql}, " for item, sql in columns)
        return self.then(f"SELECT {items}{order} AS {ROW_ORDER} FROM {self.name} {rest}", [item for item, _ in columns])

    def keep(self, rest: str) -> "Frame":
        """The next frame, with the same columns and the rows that `rest` selects, such as `WHERE …`."""
        return self.then(f"SELECT * FROM {self.name} {rest}")

    def reorder(self, order: str) -> "Frame":
        return self.then(f"SELECT * REPLACE ({order} AS {ROW_ORDER}) FROM {self.name}")

    def rewrite(self, changed: Mapping[Field, str], keeps_type: bool = False) -> "Frame":
        """The next frame, with new SQL for some columns. Unless `keeps_type`, their profiled casts are forgotten."""
        after = {item: replace(item, is_stored=False) if keeps_type else Field(item.name) for item in changed}
        return self.project([(after.get(item, item), changed.get(item, item.sql)) for item in self.fields])

    def ask(self, select: str, most: int) -> list[Sequence[Any]]:
        """The first rows of a SELECT over the frames so far. It runs now, apart from the transform's own query."""
        return self.context.rows(f"WITH {', '.join(self.chain)} {select}", most)

    def types(self, fields: Iterable[Field]) -> dict[Field, str]:
        """DuckDB's type for each of these fields. Finding them reads no rows."""
        types = dict.fromkeys(fields, "VARCHAR")
        if unknown := [item for item in types if not item.is_stored]:
            described = f"DESCRIBE {self.query(', '.join(item.sql for item in unknown))}"
            rows = self.context.rows(f"SELECT column_type FROM ({described})", len(unknown))
            types.update(zip(unknown, (kind for (kind,) in rows), strict=True))
        return types

    def find(self, name: str) -> Field | None:
        return next((item for item in self.fields if fold_name(item.name) == fold_name(name)), None)

    def named(self, names: Iterable[str] | None) -> list[Field]:
        """The fields of those names; all of them for None."""
        return list(self.fields) if names is None else [self.field(name) for name in names]

    def field(self, name: str) -> Field:
        if found := self.find(name):
            return found
        known = [item.name for item in self.fields]
        hint = did_you_mean(name, known, f"The columns by then are: {', '.join(known[:30])}.")
        raise TabuliteError("unknown_column", f"No column '{name}'. {hint}")

    def query(self, items: str) -> str:
        """The finished SQL, which selects `items` from this frame in row order."""
        return f"WITH {', '.join(self.chain)} SELECT {items} FROM {self.name} ORDER BY {ROW_ORDER}"


class Step(Spec):
    @classmethod
    def op(cls) -> str:
        return cls.__name__.lower()

    def apply(self, frame: Frame) -> Frame:
        raise NotImplementedError
