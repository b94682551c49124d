"""text_comparison: a bound that is coarser or finer than the dates, and so leaves out its own day, month or year."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

# How many characters of 'YYYY-MM-DD HH:MM:SS' a value has.
_MONTH, _DAY, _TIME = 7, 10, 19
_LENGTHS = {"%Y-%m": _MONTH, "%Y-%m-%d": _DAY, "date": _DAY, "datetime": _TIME}
_PERIOD = re.compile("[0-9]{4}(?:[-/][0-9]{2}){0,2}")
_START_OF = {_MONTH: re.compile("-01(?:[ T]00:00(?::00)?)?"), _DAY: re.compile("[ T]00:00(?::00)?")}


class _Dates(NamedTuple):
    node: Node  # What gives the dates, row by row.
    text: Text | None  # Their column, if they are stored text.
    length: int
    is_text: bool  # If not, they are of one of the engine's own types.


def _bounds(query: Context, is_upper: bool) -> Iterator[tuple[Node, Node, list[Node]]]:
    """Each test that includes a bound at that end: the test, its subject, and the bounds. Equality has both ends."""
    subject_first = exp.LTE if is_upper else exp.GTE
    for node in query.find(exp.LTE, exp.GTE, exp.EQ, exp.NEQ):
        if isinstance(node, subject_first | exp.EQ | exp.NEQ):
            yield node, node.this, [node.expression]
        if not isinstance(node, subject_first):
            yield node, node.expression, [node.this]
    for between in query.find(exp.Between):
        yield between, between.this, [between.args["high" if is_upper else "low"]]
    for member in query.find(exp.In):
        yield member, member.this, member.expressions


def _value(bound: Node) -> str:
    """The text of a literal, also in DATE '2024-01-31' or date('2024-01-31')."""
    bound = syntax.unwrap(bound)
    if isinstance(bound, exp.Cast) and bound.to.is_type("date"):
        bound = bound.this
    elif syntax.called(bound) in ("date", "try_date") and len(bound.expressions) == 1:
        bound = bound.expressions[0]
    return bound.name if isinstance(bound, exp.Literal) else ""


def _dates(query: Context, subject: Node) -> _Dates | None:
    for text in query.tracer.texts(subject):
        column = text.column
        if text.is_date and text.keeps_meaning and re.fullmatch("%Y[-/]%m[^|]*", column.casts[0].format or "%Y-%m"):
            length = _TIME if column.casts[0].type == "DATETIME" else _MONTH if column.width == _MONTH else _DAY
            return _Dates(subject, text, length, is_text=True)
        may_be_months = not query.rules.is_server and column.width == _MONTH and not text.steps
        months = known_values(query.facts, text).counts if may_be_months else {}
        if months and all(re.fullmatch("[0-9]{4}-[01][0-9]", month) for month in months):
            return _Dates(subject, text, _MONTH, is_text=True)
    made, node = query.tracer.definition(subject), query.analysis.resolved(subject)
    if syntax.called(node) in ("min", "max") and syntax.is_aggregate(node):
        node = syntax.arguments(node)[0]
    if query.probes.is_over_groups(node):
        return None
    name = syntax.called(made)
    if name == "strftime":
        length = max(_LENGTHS.get(syntax.string_value(part) or "", 0) for part in made.expressions)
        return _Dates(node, None, length, is_text=True) if length else None
    if name in ("substr", "substring") and list(map(syntax.number_value, made.expressions[1:])) == [1, _MONTH]:
        return _Dates(node, None, _MONTH, is_text=True) if _dates(query, made.expressions[0]) else None
    is_timestamp = isinstance(made, exp.Cast) and made.to.is_type("timestamp", "timestampntz", "datetime")
    if not query.is_sqlite and (is_timestamp or name in ("strptime", "try_strptime")):
        return _Dates(node, None, _TIME, is_text=False)
    length = _LENGTHS.get(query.kinds.of(subject) or "", 0)
    return _Dates(node, None, length, query.is_sqlite) if length else None


def may_end_on_a_day(query: Context) -> bool:
    """Whether, by the syntax alone, some upper bound may be a date."""
    return any(
        _PERIOD.fullmatch(_value(bound)) and not syntax.number_value(bound)
        for _, _, bounds in _bounds(query, is_upper=True)
        for bound in bounds
    )


def may_end_on_computed_day(query: Context) -> bool:
    return any(query.kinds.of(bound) in ("date", None) for _, _, bound in _computed_bounds(query))


def _computed_bounds(query: Context) -> Iterator[tuple[Node, Node, Node]]:
    """A join's condition is passed over, since a probe sees only the rows that meet it."""
    for test, subject, bounds in _bounds(query, is_upper=True):
        if subject.find(exp.Column) and not isinstance(test.find_ancestor(exp.Join, exp.Select), exp.Join):
            computed = (bound for bound in bounds if not _value(bound) and not bound.find(exp.Query))
            yield from ((test, subject, bound) for bound in computed)


def computed_upper_ends(query: Context) -> Iterator[Outcome]:
    """As in `paid_at <= due_date`, or `placed_at = current_date`, where the types are declared."""
    for test, subject, bound in _computed_bounds(query):
        if (query.kinds.of(subject), query.kinds.of(bound)) != ("datetime", "date"):
            continue
        select = query.probes.select_of(test)
        if select and not query.probes.is_over_groups(test) and not query.probes.is_correlated(test, select):
            yield _day_left_out(query, test, subject, bound)


def _day_left_out(query: Context, test: Node, subject: Node, bound: Node) -> Suspicion:
    cut, day = _as_date, query.probes.sql(bound)
    written, shown = query.show(subject), query.show(bound)
    is_mechanical = all(query.kinds.of(node) == "date" for node in test.iter_expressions() if node is not subject)
    return Suspicion(
        subject,
        None,
        lambda value: f"{cut(value)} = ({day}) AND {value} <> ({day})",
        lambda hits: Finding("text_comparison", _missed(written, "a time of day", shown, hits, cut)),
        topic=("upper end", written, shown),
        mend=[query.mend.wrap(subject, cut)] if is_mechanical else [],
    )


def _as_date(sql: str) -> str:
    return f"CAST({sql} AS DATE)"


def _missed(written: str, finer: str, bound: str, hits: Hits, cut: Callable[[str], str]) -> str:
    return (
        f"{written} has {finer}, so the comparison with {bound} misses {counted(hits.count, 'row')} within it, "
        f"such as '{hits.examples[0]}'. To count them in, use {cut(written)}."
    )


def short_upper_ends(query: Context) -> Iterator[Outcome]:
    """As in `day <= '2024-03'`, or `placed_at = '2024-03-31'`."""
    for test, subject, bounds in _bounds(query, is_upper=True):
        periods = [value for bound in bounds if _PERIOD.fullmatch(value := _value(bound))]
        dates = _dates(query, subject) if periods else None
        if not dates or not query.analysis.refs(subject):
            continue
        is_quoted = not any(syntax.number_value(bound) for bound in bounds)
        periods = [value for value in periods if len(value) == len(periods[0]) < dates.length]
        if periods and (dates.text or is_quoted) and (dates.is_text or len(periods[0]) == _DAY):
            yield _left_out(query, test, subject, dates, periods)


def _cut(query: Context, dates: _Dates, length: int) -> Callable[[str], str]:
    """From the dates' SQL, SQL for their year, month or day."""
    if not dates.is_text:
        return _as_date
    if length == _DAY and not dates.text:
        return lambda sql: f"date({sql})"
    # An offset would move the day to UTC, so that only times without one are read.
    is_plain = dates.text and dates.text.column.width == _TIME and not dates.text.column.casts[0].format
    if length == _DAY and is_plain and not query.rules.is_server:  # Trino compares no date with text.
        return lambda sql: f"date(TRY_DATETIME({sql}))"
    return lambda sql: f"substr({sql}, 1, {length})"


def _left_out(query: Context, test: Node, subject: Node, dates: _Dates, periods: list[str]) -> Suspicion:
    length, written = len(periods[0]), query.show(subject)
    cut, listed = _cut(query, dates, length), ", ".join(map(literal, periods))
    others = [syntax.unwrap(node) for node in test.iter_expressions() if node is not subject]
    start = _value(test.args["low"]) if isinstance(test, exp.Between) else ""
    # From one first of a month to another is as likely meant to stop short of the second.
    may_be_meant = length == len(start) == _DAY and start != periods[0] and start[-2:] == periods[0][-2:] == "01"

    def is_left_out(value: str) -> str:
        period = f"substr({value}, 1, {length})" if dates.is_text else cut(value)
        ends = listed if dates.is_text else ", ".join(f"DATE {literal(day)}" for day in periods)
        return f"{period} IN ({ends}) AND {value} NOT IN ({ends})"

    def verdict(hits: Hits) -> Finding:
        finer = "a time of day" if length == _DAY else "months" if dates.length == _MONTH else "whole dates"
        return Finding(None if may_be_meant else "text_comparison", _missed(written, finer, listed, hits, cut))

    # A lower bound that is finer than the cut, or one that is computed, would change its meaning.
    sizes = {len(_value(node)) for node in others}
    is_mechanical = all(0 < size <= length for size in sizes) and (length != _DAY or sizes == {_DAY})
    quotes = [query.mend.replace(node, literal(node.name)) for node in others if syntax.number_value(node)]
    return Suspicion(
        dates.node,
        dates.text,
        is_left_out,
        verdict,
        topic=("upper end", written, listed),
        mend=[query.mend.wrap(subject, cut), *quotes] if is_mechanical else [],
    )


def long_lower_ends(query: Context) -> Iterator[Outcome]:
    """As text, '2024-01' comes before '2024-01-01', and that before '2024-01-01 00:00:00'."""
    for _, subject, bounds in _bounds(query, is_upper=False):
        starts = [bound for bound in bounds if re.match("[0-9]{4}-[0-9]{2}-", syntax.string_value(bound) or "")]
        dates = _dates(query, subject) if starts else None
        if dates and dates.is_text and dates.length in _START_OF:
            for bound in starts:
                if _START_OF[dates.length].fullmatch(_value(bound), dates.length):
                    yield _first_left_out(query, subject, dates, bound)


def _first_left_out(query: Context, subject: Node, dates: _Dates, bound: Node) -> Suspicion:
    period = literal(_value(bound)[: dates.length])
    return Suspicion(
        dates.node,
        dates.text,
        lambda value: f"{value} = {period}",
        lambda hits: Finding(
            "text_comparison",
            f"{query.show(subject)} is compared as text, in which {period} comes before '{_value(bound)}', so the "
            f"comparison misses its {counted(hits.count, 'row')}. Write {period}.",
        ),
        topic=("lower end", query.show(subject), period),
        mend=[query.mend.replace(bound, period)],
    )
