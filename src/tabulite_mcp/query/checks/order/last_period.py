"""A note: totals by period, of which the last is short because the data ends within it."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.query.checks.order.moments import (
    UNITS,
    Stored,
    format_of,
    grouped_periods,
    recent_days,
    stored_moment,
)

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_FEWEST_DAYS = 5  # With fewer, there is no telling how often the data has a row.
_GAPS = 60
_LEAST_MISSING = 0.1  # Of the period.


def partial_last_period(query: Context) -> Iterator[Outcome]:
    for select, periods in grouped_periods(query):
        units = {unit for period in periods for unit in period.units}
        unit = max(units, key=UNITS.index)
        adds_up = any(syntax.called(call) in ("sum", "total", "count", "count_if") for call in select.aggregates)
        if not adds_up or "year" not in units or unit in ("day", "hour"):
            continue
        period = next(period for period in periods if unit in period.units)
        if stored := stored_moment(query, period.moment):
            starts_on_sunday = "%U" in (format_of(query, period.node) or "")
            yield from _judge(query, select, stored, unit, starts_on_sunday)


def _bounds(day: date, unit: str, starts_on_sunday: bool) -> tuple[date, date]:
    """The first day of the period that holds `day`, and of the next."""
    if unit == "week":
        start = day - timedelta((day.weekday() + starts_on_sunday) % 7)
        return start, start + timedelta(7)
    first = (day.month - 1) // _MONTHS[unit] * _MONTHS[unit]
    years, month = divmod(first + _MONTHS[unit], 12)
    return date(day.year, first + 1, 1), date(day.year + years, month + 1, 1)


def _judge(query: Context, select: Select, stored: Stored, unit: str, starts_on_sunday: bool) -> Iterator[Outcome]:
    days = recent_days(query, stored)
    if len(days) < _FEWEST_DAYS or not 1 < days[0][0].year < date.max.year:
        return
    last = days[0][0]
    start, end = _bounds(last, unit, starts_on_sunday)
    missing, length = (end - last).days - 1, (end - start).days
    # Monthly rows dated the 1st, or weekdays only, leave days empty in every period.
    longest_gap = max((later - earlier).days for (later, _), (earlier, _) in pairwise(days[:_GAPS]))
    if missing < max(longest_gap, _LEAST_MISSING * length) or _is_cut_off(query, select, start, unit):
        return
    column = stored.text.column

    def verdict(hits: Hits) -> Finding | None:
        if hits.count == hits.among:  # There is no whole period to compare it with.
            return None
        return note(
            f"The last {unit} is partial: {column.sql_name} ends on {last}, day {length - missing} of {length}. Its "
            f"totals cannot be compared with those of a whole {unit}."
        )

    yield Suspicion(
        stored.node,
        stored.text,
        lambda value: f"{stored.cast.sql(value)} >= '{start}'",
        verdict,
        Hits(sum(count for day, count in days if day >= start), column.values, []),
        needs_among=True,
        topic=("partial period", stored.text.key),
    )


def _is_cut_off(query: Context, select: Select, start: date, unit: str) -> bool:
    """Whether a LIMIT or a HAVING leaves the last period out of the result."""
    root = query.analysis.root
    if not any(node.args.get(key) for node in (select.node, query.analysis.tree) for key in ("limit", "having")):
        return False
    if not root or query.shown is None:
        return True
    label = start.isoformat()[: 4 if unit == "year" else 7 if unit == "month" else 10]
    return not any(str(cell) == label or str(cell).startswith(str(start)) for row in query.shown for cell in row)
