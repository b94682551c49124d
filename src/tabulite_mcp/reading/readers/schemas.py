"""The tables of a user's database, as it declares them."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.tables import ChoiceNeeded, choose

_LISTED_COLUMNS = 60


@dataclass
class Schema:
    name: str
    columns: dict[str, str] = field(default_factory=dict)  # Each name with its declared type.
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[dict[str, Any]] = field(default_factory=list)

    def add_foreign_key(self, columns: list[str], table: str, targets: list[str]) -> None:
        self.foreign_keys.append({"columns": columns, "table": table, "references": targets})

    def keys(self) -> dict[str, Any]:
        return {"primary_key": self.primary_key, "foreign_keys": self.foreign_keys}

    def describe(self) -> dict[str, Any]:
        shown = [{"name": name, "type": kind} for name, kind in islice(self.columns.items(), _LISTED_COLUMNS)]
        more = {"more_columns": len(self.columns) - len(shown)} if len(self.columns) > len(shown) else {}
        return {"name": self.name, "columns": shown, **more, **self.keys()}


def choose_table(schemas: list[Schema], sheet: str | None) -> Schema:
    names = [schema.name for schema in schemas]
    if not schemas:
        raise TabuliteError("empty_source", "The database has no tables, and views are not read. Choose another file.")
    if sheet is not None:
        return schemas[names.index(choose("table", names, sheet))]
    if len(schemas) > 1:
        raise ChoiceNeeded("table", [schema.describe() for schema in schemas])
    return schemas[0]
