"""wrong_date: times with a zone offset, whose day, month or hour is taken after they are moved to UTC."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.order.moments import Period, Stored, period_of, stored_moment
from tabulite_mcp.query.checks.probes import lineage

# How much of an ISO time must agree for two moments to be in the same period.
_LENGTHS = {"year": 4, "quarter": 7, "month": 7, "week": 10, "day": 10, "hour": 13}


def periods_in_utc(query: Context) -> Iterator[Outcome]:
    for node in query.find(exp.Anonymous, exp.Cast, exp.Extract):
        period = period_of(query, node)
        stored = period and period.node is node and stored_moment(query, period.moment)
        if not (period and stored) or stored.cast.type != "DATETIME" or stored.cast.format:
            continue
        if stored.text.column.width in (10, 19, 20) or not _is_in_utc(query, period):
            continue
        if query.facts.any(stored.text, "regexp_matches(v, ':.*[+-][0-9:]*[1-9]')"):
            yield _suspicion(query, period, stored)


def _is_in_utc(query: Context, period: Period) -> bool:
    """SQLite's date functions move raw text to UTC too. Slicing the text does not."""
    moment = query.tracer.definition(period.moment)
    if cast_of(moment) or (isinstance(moment, exp.Cast) and moment.to.is_type("timestamptz")):
        return True
    return query.is_sqlite and syntax.called(period.node) in ("date", "strftime")


def _suspicion(query: Context, period: Period, stored: Stored) -> Suspicion:
    length = _LENGTHS[period.unit]
    has_seconds = not query.facts.any(stored.text, "regexp_matches(v, '^.{13}:[0-9]{2}[^:]')")

    def local(sql: str) -> str:
        return f"substr({sql}, 1, {19 if has_seconds else 16})"

    def moves(value: str) -> str:
        in_utc = f"substr(CAST({stored.cast.sql(value)} AS TEXT), 1, {length})"
        return f"{in_utc} <> replace(substr({value}, 1, {length}), 'T', ' ') AND length({value}) > 16"

    def verdict(hits: Hits) -> Finding:
        unit = "day" if period.unit == "week" else "month" if period.unit == "quarter" else period.unit
        return Finding(
            "wrong_date",
            f"{query.show(period.node)} works in UTC, which puts {counted(hits.count, 'time')} "
            f"({examples(hits.examples, 1)}) in another {unit} than the local one. Unless UTC is meant, drop the "
            f"offset: {stored.cast.sql(local(query.show(stored.node)))}.",
        )

    # A moment that is read elsewhere may also serve for durations, which need the offset.
    is_inside = any(holder is period.node for holder in lineage(stored.node))
    return Suspicion(
        stored.node,
        stored.text,
        moves,
        verdict,
        ignoring=lambda condition: any(query.tracer.may_yield(part, stored.text) for part in condition.walk()),
        topic=("offset", stored.text.key),
        mend=[query.mend.wrap(stored.node, local)] if is_inside else [],
    )
