"""wrong_date: week numbers beside a calendar year, which cut the week of New Year in two."""

from collections.abc import Iterator
from datetime import date, timedelta

from sqlglot import exp

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.order.moments import Period, format_of, grouped_periods, stored_moment


def split_weeks(query: Context) -> Iterator[Outcome]:
    for select, periods in grouped_periods(query):
        week = next((period for period in periods if period.unit == "week"), None)
        if not week or any(period.units & {"quarter", "month", "day", "hour"} for period in periods):
            continue
        codes = format_of(query, week.node) or ""
        years = [period for period in periods if _is_calendar_year(query, period)]
        is_iso = "%W" not in codes and "%U" not in codes
        if is_iso and not years:
            continue
        days = _days(query, select, week)
        if is_iso:
            yield from _iso_weeks(query, days, years)
        elif years or (days and (days[-1] - days[0]).days < 365):  # Otherwise weeks of several years are pooled.
            yield from _counted_weeks(query, days, week, starts_on_sunday="%U" in codes)


def _is_calendar_year(query: Context, period: Period) -> bool:
    if codes := format_of(query, period.node):
        return "%Y" in codes or "%y" in codes
    return period.units == {"year"} and "isoyear" not in query.show(period.node).lower()


def _days(query: Context, select: Select, week: Period) -> list[date]:
    """The selected days within a week of a New Year, in order."""
    probes = query.probes
    moment = probes.sql(week.moment)
    select = probes.select_of(week.moment) or select  # The week may be worked out in a subquery.
    if not stored_moment(query, week.moment) and query.kinds.of(week.moment) not in ("date", "datetime"):
        return []
    days = f"SELECT DISTINCT CAST(date({moment}) AS TEXT) AS d {probes.rows(select)}"
    near = f"SELECT d FROM ({days}) AS a WHERE substr(d, 6) >= '12-26' OR substr(d, 6) <= '01-06' ORDER BY d"
    return [date.fromisoformat(day) for (day,) in probes.ask(select, near) if day[0] != "-" and day[:4] != "0000"]


def _everywhere(query: Context, node: Node) -> list[Node]:
    """`node` and its repeats, as in the select list and the GROUP BY. None of them, if one is part of a larger test."""
    same = [other for other in query.find(type(node)) if other == node]
    labels = (other for other in query.find(exp.Column, type(node)) if query.tracer.definition(other) == node)
    is_read = any(isinstance(label.parent, exp.Predicate | exp.Cast | exp.DPipe) for label in labels)
    return [] if is_read else same


def _counted_weeks(query: Context, days: list[date], week: Period, starts_on_sunday: bool) -> Iterator[Outcome]:
    years: dict[date, set[int]] = {}
    for day in days:
        years.setdefault(day - timedelta((day.weekday() + starts_on_sunday) % 7), set()).add(day.year)
    if not (split := [start for start, found in years.items() if len(found) > 1]):
        return
    moment = query.probes.sql(week.moment)
    if query.is_sqlite:
        remedy = f"date({moment}, '-6 days', 'weekday {0 if starts_on_sunday else 1}')"
    elif starts_on_sunday:
        remedy = f"date({moment}) - CAST(dayofweek({moment}) AS INTEGER)"
    else:
        remedy = f"date(date_trunc('week', {moment}))"
    yield Finding(
        "wrong_date",
        f"{query.show(week.node)} starts a new week on 1 January, so the week of {split[0]} is split into two short "
        f"ones. Group by the week's first day alone: {remedy}.",
        [query.mend.replace(node, remedy) for node in _everywhere(query, week.node) if "year" in week.units],
    )


def _iso_weeks(query: Context, days: list[date], years: list[Period]) -> Iterator[Outcome]:
    if not (strays := [day for day in days if day.isocalendar().year != day.year]):
        return
    year, true = years[0], strays[0].isocalendar()
    moment = query.probes.sql(year.moment)
    if codes := format_of(query, year.node):
        remedy = f"strftime({literal(codes.replace('%Y', '%G').replace('%y', '%G'))}, {moment})"
    else:
        remedy = f"isoyear({moment})"
    is_mechanical = len(years) == 1 and syntax.called(year.node) not in ("substr", "substring", "left", "date_trunc")
    edits: list[Edit] = [query.mend.replace(node, remedy) for node in _everywhere(query, year.node) if is_mechanical]
    yield Finding(
        "wrong_date",
        f"{strays[0]} is in ISO week {true.week} of {true.year}, but {query.show(year.node)} files it under "
        f"{strays[0].year}, which splits that week. Use {remedy}.",
        edits,
    )
