"""Recognising dates in a query: where they are stored, and the periods that they are put into."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context, cast_of

UNITS = ("year", "quarter", "month", "week", "day", "hour")  # From the longest.
_CODES = {"year": "YyG", "month": "mbB", "week": "WUV", "day": "dejwuaAFD", "hour": "HIklpMSTR"}
_PARTS = {
    **{unit: unit for unit in UNITS},
    **dict.fromkeys(("weekofyear", "yearweek"), "week"),
    **dict.fromkeys(("dayname", "dayofweek", "dayofmonth", "dayofyear", "isodow", "dow", "doy", "weekday"), "day"),
    "monthname": "month",
    "isoyear": "year",
}
_PREFIXES: dict[object, str] = {4: "year", 7: "month", 10: "day"}  # By their length in an ISO date.
_RECENT_DAYS = 400


class Period(NamedTuple):
    """An expression that gives the period in which a moment falls, or a part of its date."""

    node: Node
    moment: Node
    units: frozenset[str]  # Those that it tells apart: year and month for '%Y-%m', but only month for '%m'.

    @property
    def unit(self) -> str:
        return max(self.units, key=UNITS.index)


class Stored(NamedTuple):
    """The stored text from which a moment is read."""

    node: Node
    text: Text
    cast: Cast


def format_of(query: Context, node: Node) -> str | None:
    """The codes of a call of strftime. DuckDB takes its arguments in either order."""
    if syntax.called(node) != "strftime":
        return None
    return next(filter(None, map(syntax.string_value, node.expressions[: 1 if query.is_sqlite else 2])), None)


def _down_to(unit: str) -> frozenset[str]:
    return frozenset(("year", unit))


def period_of(query: Context, node: Node) -> Period | None:
    node = query.tracer.definition(node)
    name, given = syntax.called(node), node.expressions
    words = [(syntax.string_value(item) or "").lower() for item in given]
    if isinstance(node, exp.Cast):
        inner = period_of(query, node.this)
        return inner or (Period(node, node.this, _down_to("day")) if node.to.is_type("date") else None)
    if isinstance(node, exp.Extract) and (unit := _PARTS.get(node.this.name.lower())):
        return Period(node, node.expression, frozenset([unit]))
    if not (name and given):
        return None
    if (codes := format_of(query, node)) and len(given) == 2:
        used = set(re.findall("%-?(.)", codes))
        units = frozenset(unit for unit, letters in _CODES.items() if used & set(letters))
        return Period(node, given[1] if words[0] else given[0], units) if units else None
    if name == "date" and len(given) == 1:
        return period_of(query, given[0]) or Period(node, given[0], _down_to("day"))
    if name == "date" and len(given) == 2 and words[1].removeprefix("start of ") in UNITS:
        return Period(node, given[0], _down_to(words[1].split()[-1]))
    if name in ("date_trunc", "datetrunc", "date_part", "datepart") and len(given) == 2 and words[0] in _PARTS:
        unit = _PARTS[words[0]]
        return Period(node, given[1], _down_to(unit) if "trunc" in name else frozenset([unit]))
    if name in _PARTS and len(given) == 1:
        return Period(node, given[0], frozenset([_PARTS[name]]))
    numbers = [syntax.number_value(item) for item in given[1:]]
    is_prefix = numbers[:-1] == ([] if name == "left" else [1]) and name in ("substr", "substring", "left")
    if is_prefix and numbers and numbers[-1] in _PREFIXES:
        is_iso = not any(cast.format for text in query.tracer.texts(given[0]) for cast in text.column.casts)
        return Period(node, given[0], _down_to(_PREFIXES[numbers[-1]])) if is_iso else None
    return None


def grouped_periods(query: Context) -> Iterator[tuple[Select, list[Period]]]:
    """Each SELECT that groups by periods, with those periods. A key such as `year || '-' || month` has two."""
    for select in query.analysis.selects:
        if periods := [period for key in select.groups for period in _periods_in(query, key)]:
            yield select, periods


def _periods_in(query: Context, key: Node) -> list[Period]:
    key = query.tracer.definition(key)
    if isinstance(key, exp.DPipe):
        return [period for side in key.iter_expressions() for period in _periods_in(query, side)]
    if isinstance(key, exp.Div | exp.IntDiv) and syntax.number_value(key.expression) == 3:  # As in (month + 2) / 3.
        months = [period for part in key.this.walk() if (period := period_of(query, part)) and period.unit == "month"]
        return [period._replace(units=frozenset(["quarter"])) for period in months[:1]]
    return [period] if (period := period_of(query, key)) else []


def stored_moment(query: Context, moment: Node) -> Stored | None:
    """None unless the moment is one column's date, read as the profile reads it and not shifted."""
    node = query.tracer.definition(moment)
    cast = cast_of(node)
    if cast or (syntax.called(node) in ("date", "datetime") and len(node.expressions) == 1):
        inner = stored_moment(query, node.expressions[0])
        return inner if not (inner and cast) else inner._replace(cast=cast) if _reads(inner.text, cast) else None
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        return stored_moment(query, node.this)
    texts = query.tracer.texts(moment)
    if len(texts) == 1 and texts[0].is_date and not texts[0].steps:
        return Stored(moment, texts[0], texts[0].column.casts[0])
    return None


def _reads(text: Text, cast: Cast) -> bool:
    return cast.is_date and any(own.format == cast.format for own in text.column.casts)


def recent_days(query: Context, stored: Stored) -> list[tuple[date, int]]:
    """The last days on which the column has values, latest first, each with its count of rows."""
    day = f"CAST({stored.text.column.columnar_value(stored.cast)} AS DATE)"
    days = f"SELECT {day} AS d, count(*) AS n FROM {relation(stored.text.table)} GROUP BY 1"
    sql = f"SELECT CAST(d AS VARCHAR), n FROM ({days}) WHERE d IS NOT NULL ORDER BY d DESC LIMIT {_RECENT_DAYS}"
    return [(date.fromisoformat(day), count) for day, count in query.facts.ask([stored.text.table], sql)]
