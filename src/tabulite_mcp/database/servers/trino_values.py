"""Reading Trino's cells from the JSON of its protocol. The client's own types would round nanoseconds."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.servers.base import timestamp_text


@dataclass(frozen=True)
class Kind:
    name: str  # DuckDB's name for the type.
    convert: Callable[[Any], Any] | None = None  # None if a cell is right as it comes.

    def read(self, cell: Any) -> Any:
        return self.convert(cell) if self.convert and cell is not None else cell


def _zoned(text: str) -> str:
    """A zone's name stays, since in the hour that the clocks repeat the text does not tell its offset."""
    moment, _, zone = text.rpartition(" ")
    suffix = "+00" if zone in ("UTC", "+00:00") else zone if re.match("[+-]", zone) else f" {zone}"
    return timestamp_text(moment) + suffix


_TEXT = Kind("VARCHAR")
_SIMPLE = {
    "boolean": Kind("BOOLEAN"),
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), Kind("BIGINT")),
    **dict.fromkeys(("real", "double"), Kind("DOUBLE", float)),
    "date": Kind("DATE"),
    "timestamp": Kind("TIMESTAMP", timestamp_text),
    "timestamp with time zone": Kind("VARCHAR", _zoned),
    "varbinary": Kind("BLOB", base64.b64decode),
    "json": Kind("JSON"),
    "uuid": Kind("UUID"),
}


def kind_of(signature: dict[str, Any]) -> Kind:
    """From a column's `typeSignature`."""
    name, arguments = signature["rawType"], [argument["value"] for argument in signature["arguments"]]
    if name == "decimal":
        return Kind(f"DECIMAL({arguments[0]}, {arguments[1]})", Decimal)
    if name == "array":
        item = _nested(arguments[0])
        return Kind(f"{item.name}[]", lambda cells: list(map(item.read, cells)))
    if name == "map":  # JSON has made its keys text.
        value = _nested(arguments[1])
        return Kind(f"MAP(VARCHAR, {value.name})", lambda cells: {key: value.read(cells[key]) for key in cells})
    if name == "row":
        return _row(arguments)
    return _SIMPLE.get(name, _TEXT)


def _nested(signature: dict[str, Any]) -> Kind:
    """Only a column of its own is checked for dates that Parquet cannot hold, so those within a value are text."""
    kind = kind_of(signature)
    return Kind("VARCHAR", kind.convert) if kind.name in ("DATE", "TIMESTAMP") else kind


def _row(fields: list[dict[str, Any]]) -> Kind:
    """An object if each field has a name of its own, and otherwise a list."""
    kinds = [_nested(field["typeSignature"]) for field in fields]
    names = [(field.get("fieldName") or {}).get("name", "") for field in fields]
    if len({name.casefold() for name in names} - {""}) < len(names):
        return Kind("JSON", lambda cells: list(map(Kind.read, kinds, cells)))
    declared = ", ".join(f"{identifier(name)} {kind.name}" for name, kind in zip(names, kinds, strict=True))
    return Kind(f"STRUCT({declared})", lambda cells: dict(zip(names, map(Kind.read, kinds, cells), strict=True)))
