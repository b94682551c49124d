"""Carrying rows from one engine to the other."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.relations import Relation, Sort
from tabulite_mcp.query.offload.values import Unsupported, Value


def select_list(values: list[Value]) -> str:
    """What DuckDB must select for `as_sqlite_values`: the values, then whether each `mixed` one is an integer."""
    return ", ".join([value.sql for value in values] + [value.is_int for value in values if value.type == "mixed"])


def as_sqlite_values(rows: Iterator[Row], values: list[Value]) -> Iterator[Row]:
    """Turn dates into text, and the integers of `mixed` columns back into ints."""
    moments = [index for index, value in enumerate(values) if value.type in ("date", "datetime")]
    mixed = [index for index, value in enumerate(values) if value.type == "mixed"]
    width = len(values)

    def convert(row: Row) -> Row:
        cells = list(row[:width])
        for index in moments:
            cells[index] = cells[index] and str(cells[index])
        for index, is_int in zip(mixed, row[width:], strict=True):
            if is_int and cells[index] is not None:
                cells[index] = int(cells[index])
        return cells

    return map(convert, rows) if moments or mixed else rows


def as_relation(rows: Sequence[Row], width: int) -> Relation:
    """SQLite's rows as a table that is written out in DuckDB's SQL."""
    values, items = [], [f"unnest(range({len(rows)})) AS place"]
    for index in range(width):
        cells = [row[index] for row in rows]
        value = replace(_described(cells), sql=f"v{index}")
        items.append(_column(cells, v.DUCKDB_TYPES.get(value.type, "BIGINT"), value.sql))
        if value.type == "mixed":
            value = replace(value, is_int=f"i{index}")
            items.append(_column([isinstance(cell, int) for cell in cells], "BOOLEAN", value.is_int))
        values.append(value)
    return Relation(f"(SELECT {', '.join(items)})", values, [Sort("place")])


def _column(cells: list[Any], kind: str, name: str) -> str:
    """DuckDB reads one JSON text many times faster than as many literals."""
    return f"""unnest(from_json({literal(json.dumps(cells))}, '["{kind}"]')) AS {name}"""


def _described(cells: list[Any]) -> Value:
    known = [cell for cell in cells if cell is not None]
    kinds = set(map(type, known))
    if not known:
        return v.NULL
    if kinds == {str} and not any("\0" in cell for cell in known):
        read = Cast("DATE").read
        is_date = all(read(cell) == cell for cell in known)
        return Value("", "date" if is_date else "text", ascii=all(cell.isascii() for cell in known))
    if kinds <= {int, float}:
        bound = max(map(abs, known))
        if bound < (math.inf if len(kinds) == 1 else v.EXACT):
            return Value("", "int" if kinds == {int} else "real" if kinds == {float} else "mixed", bound)
    raise Unsupported("values that no one type of DuckDB's holds")
