"""The columns and rows of a DuckDB statement, with no value changed on its way into Python."""

import re
from collections.abc import Callable, Iterator

import duckdb
from duckdb.sqltypes import DuckDBPyType

from tabulite_mcp.common.sqltext import duckdb_datetime_text
from tabulite_mcp.database.duckdb.columnar import stream
from tabulite_mcp.database.sqlite.guarded import Parameters, Row

# Python's types would lose something of these (months, nanoseconds, infinity), so DuckDB writes them out.
_AS_TEXT = re.compile("interval|date|time.*|bit|bignum|uuid|geometry")


def lazy_rows(
    duck: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters, types: list[DuckDBPyType]
) -> Iterator[Row]:
    """The rows of a statement, which runs when the first is asked for."""
    items = [_lossless(f"#{number}", kind) for number, kind in enumerate(types, 1)]
    is_plain = all(item.startswith("#") for item in items)
    duck.execute(sql if is_plain else f"SELECT {', '.join(items)} FROM ({sql}\n)", dict(parameters))
    yield from stream(duck)


def timestamp_text(sql: str) -> str:
    """SQL for a TIMESTAMP as TRY_DATETIME writes it in the default dialect."""
    return f"CASE WHEN isfinite({sql}) THEN {duckdb_datetime_text(sql)} ELSE CAST({sql} AS VARCHAR) END"


def describe(duck: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters) -> tuple[list[str], list[DuckDBPyType]]:
    """The names and types of a statement's columns, without running it."""
    if parameters:  # With those, `sql()` would run the query.
        described = duck.execute(f"SELECT * FROM ({sql}\n) LIMIT 0", dict(parameters)).description
        return [column[0] for column in described], [column[1] for column in described]
    bound = duck.sql(sql)
    return bound.columns, bound.types


def _lossless(sql: str, kind: DuckDBPyType) -> str:
    """Wrap a column's SQL in a cast to text where converting it to Python would lose information."""
    if kind.id == "timestamp":
        return timestamp_text(sql)
    safe = _safe_type(kind)
    return sql if safe == kind else f"CAST({sql} AS {safe})"


def _safe_type(kind: DuckDBPyType) -> DuckDBPyType:
    """`kind` with every `_AS_TEXT` type replaced by VARCHAR, inside lists, maps and structs too."""
    builders: dict[str, Callable[[dict[str, DuckDBPyType]], DuckDBPyType]] = {
        "list": lambda parts: duckdb.list_type(parts["child"]),
        "array": lambda parts: duckdb.list_type(parts["child"]),
        "map": lambda parts: duckdb.map_type(parts["key"], parts["value"]),
        "struct": duckdb.struct_type,
    }
    if kind.id not in builders:
        return duckdb.sqltypes.VARCHAR if _AS_TEXT.fullmatch(kind.id) else kind
    parts = [(name, child) for name, child in kind.children if isinstance(child, DuckDBPyType)]
    safe = {name: _safe_type(child) for name, child in parts}
    return kind if len(safe) < len(parts) or safe == dict(parts) else builders[kind.id](safe)
