"""Counting a result's rows into bins: by DuckDB where it runs the query, and otherwise row by row."""

from array import array
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import duckdb

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_BINNED_ROWS, MAX_CHART_COLORS
from tabulite_mcp.common.results import dumps, json_value
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.engines.base import Native
from tabulite_mcp.worker.charts.binning import Bins, Span, bins_for
from tabulite_mcp.worker.charts.fields import DAY, LARGEST, Field

_MOST_GROUPS = 10 * MAX_CHART_COLORS  # Enough for the refusal that follows.
_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")
_PLAIN_KEYS = ("VARCHAR", "BIGINT", "INTEGER")  # They reach Python as they would in the result's rows.


@dataclass(frozen=True)
class Tally:
    bins: list[Bins]  # For each axis. Empty if no row has a place.
    # By a bin on each axis, as the index of its upper edge, and then by an index into `groups`.
    counts: Counter[tuple[int, ...]]
    groups: list[object]  # The colour's values, or one None.
    row_count: int  # With the rows that have no place.


def tally_rows(fields: list[Field], axes: list[Field], color: Field | None, rows: Iterable[Row]) -> Tally:
    """`fields` holds only the first of `rows`."""
    places, groups = [array("d") for _ in axes], array("B")
    keys: dict[object, int] = {}
    first, last = axes[0], axes[-1]
    at_first, at_last, at_color = fields.index(first), fields.index(last), fields.index(color or first)
    total = 0
    for total, row in enumerate(rows, 1):
        if total > MAX_BINNED_ROWS:
            raise TabuliteError(
                "limit_exceeded",
                f"More than {MAX_BINNED_ROWS:,} rows are too many to bin here. Count them in SQL and draw bars: "
                "SELECT floor(x / 10) * 10, COUNT(*) … GROUP BY 1.",
            )
        across = first.position(row[at_first])
        up = across if last is first else last.position(row[at_last])
        if across is None or up is None:
            continue
        places[0].append(across)
        if len(places) > 1:
            places[1].append(up)
        key = row[at_color] if color else None
        groups.append(keys.setdefault(dumps(json_value(key)) if isinstance(key, list | dict) else key, len(keys)))
        if len(keys) > _MOST_GROUPS:
            break
    if not groups:
        return Tally([], Counter(), [], total)
    bins = [bins_for(axis, _span(axis, values)) for axis, values in zip(axes, places, strict=True)]
    return Tally(bins, Counter(zip(*map(Bins.indices, bins, places), groups, strict=True)), list(keys), total)


def _span(axis: Field, values: "array[float]") -> Span:
    return Span(min(values), max(values), len(values), not any(value % _unit(axis) for value in values))


def _unit(axis: Field) -> int:
    return DAY if axis.type == "time" else 1


def tally_natively(fields: list[Field], axes: list[Field], color: Field | None, native: Native) -> Tally | None:
    """None, with the result's stream untouched, if a column's type needs Python to place it."""
    numbers = [fields.index(field) for field in (*axes, color or axes[0])]
    *places, _ = [_place(f"#{number + 1}", native.types[number]) for number in numbers]
    if None in places or (color and native.types[numbers[-1]] not in _PLAIN_KEYS):
        return None
    names = "xy"[: len(axes)]
    columns = ", ".join(f"{place} AS {name}" for place, name in zip(places, names, strict=True))
    placed = " AND ".join(f"abs({name}) < {LARGEST}" for name in names)
    duck = native.duck
    duck.abort()
    # The bins depend on all the values, and a second run of the query might give other rows. So they are kept.
    key = f"#{numbers[-1] + 1}" if color else "NULL::BOOLEAN"
    duck.execute(f"CREATE OR REPLACE TEMP TABLE _places AS SELECT {columns}, {key} AS key FROM ({native.sql}\n)")
    try:
        ((total,),) = duck.execute("SELECT count(*) FROM _places").fetchall()
        spans = ", ".join(
            f"(min({name}), max({name}), count(*), bool_and(floor({name} / {unit}) * {unit} = {name}))"
            for name, unit in zip(names, map(_unit, axes), strict=True)
        )
        found = [Span(*span) for span in duck.execute(f"SELECT {spans} FROM _places WHERE {placed}").fetchall()[0]]
        if not found[0].count:
            return Tally([], Counter(), [], total)
        bins = list(map(bins_for, axes, found))
        indexes = ", ".join(
            _index(name, own.edges, 1, len(own.edges) - 1) for name, own in zip(names, bins, strict=True)
        )
        duck.execute(f"SELECT {indexes}, key, count(*) FROM _places WHERE {placed} GROUP BY ALL ORDER BY key")
        keys: dict[object, int] = {}
        counts = Counter[tuple[int, ...]]()
        while len(keys) <= _MOST_GROUPS and (row := duck.fetchone()):
            counts[*row[:-2], keys.setdefault(row[-2], len(keys))] = row[-1]
        return Tally(bins, counts, list(keys), total)
    finally:
        with suppress(duckdb.Error):  # After a failure within a transaction, its rollback drops the table.
            duck.abort()
            duck.execute("DROP TABLE _places")


def _place(cell: str, kind: str) -> str | None:
    """SQL for `Field.position`."""
    if kind in ("DATE", "TIMESTAMP"):
        return f"epoch_us({cell}) / 1000"
    return f"CAST({cell} AS DOUBLE)" if kind.removeprefix("U").startswith(_NUMBERS) and "[" not in kind else None


def _index(name: str, edges: list[float], low: int, high: int) -> str:
    """SQL for `Bins.indices`, as a binary search. Dividing by the width would misplace some values on an edge."""
    if low == high:
        return str(low)
    middle = (low + high) // 2
    below, above = _index(name, edges, low, middle), _index(name, edges, middle + 1, high)
    return f"CASE WHEN {name} < '{edges[middle]!r}'::DOUBLE THEN {below} ELSE {above} END"
