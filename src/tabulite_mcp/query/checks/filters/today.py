"""filter_mismatch: a period counted back from today, on data that ended before it."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import written_as
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.query.checks.probes import lineage

_TESTS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.Between)
_CLOCKS = ("now", "today", "get_current_timestamp", "current_date", "current_localtimestamp")
_DATE_FUNCTIONS = ("date", "datetime", "julianday", "strftime", "unixepoch", "timediff")
_BIRTH = re.compile("birth|born|dob", re.IGNORECASE)  # An age is rightly counted from today.


def now_past_the_data(query: Context) -> Iterator[Outcome]:
    clocks: list[Node] = [*query.find(exp.CurrentDate, exp.CurrentTimestamp), *query.calls(*_CLOCKS)]
    clocks += filter(_is_now, query.find(exp.Literal))
    for test in query.find(*_TESTS) if clocks else ():
        parts = list(_parts(query, test))
        used = [clock for clock in clocks if any(part is clock for part in parts)]
        columns = (text for part in parts if isinstance(part, exp.Column) for text in query.tracer.texts(part))
        texts = {text.key: text for text in columns if text.is_date and text.keeps_meaning}
        if used and len(texts) == 1 and (isinstance(test, exp.EQ) or any(map(_marks_a_period, parts))):
            yield from _judge(query, test, used, *texts.values())


def _parts(query: Context, root: Node) -> Iterator[Node]:
    """The nodes of an expression and of the aliases and CTE columns that it uses, less any other tests within."""
    waiting, seen = [root], {id(root)}
    while waiting:
        for node in waiting.pop().walk(prune=lambda node: node is not root and isinstance(node, exp.Predicate)):
            yield node
            if isinstance(node, exp.Column) and id(made := query.tracer.definition(node)) not in seen:
                seen.add(id(made))
                waiting.append(made)


def _is_now(node: Node) -> bool:
    return node.name.lower() == "now" and node.parent is not None and syntax.called(node.parent) in _DATE_FUNCTIONS


def _marks_a_period(node: Node) -> bool:
    """Without one, as in `due < today`, a test only asks what is past, which is sound whenever the data ends."""
    if isinstance(node, exp.Literal):
        return bool(re.match("-?[1-9]|start of|%Y", node.name))
    return isinstance(node, exp.Interval) or syntax.called(node) in ("date_trunc", "year")


def _fails_with_time(query: Context, test: Node, clock: Node) -> bool:
    """Whether the clock is on the lesser side, as in `days_ago <= 30` and `day >= cutoff`."""
    lesser = test.this if isinstance(test, exp.LT | exp.LTE) else test.args.get("low") or test.expression
    return any(part is clock for part in _parts(query, lesser))


def _judge(query: Context, test: Node, clocks: list[Node], text: Text) -> Iterator[Outcome]:
    probes, select = query.probes, query.probes.select_of(test)
    if not select or _BIRTH.search(text.column.name) or probes.is_correlated(test, select):
        return
    latest = ", ".join(f"max({cast.duckdb('v')})" for cast in text.column.casts)
    sql = f"SELECT left(CAST(greatest({latest}) AS VARCHAR), 10) FROM (SELECT DISTINCT v FROM {values_of(text)})"
    last, today = query.facts.ask([text.table], sql)[0][0], datetime.now(UTC).date().isoformat()
    if not last or last >= today:
        return
    # The test is made again as if today were the data's last day. If that changes nothing, the clock is not the cause.
    end = f"'{last}'" if query.is_sqlite else f"DATE '{last}'"
    as_it_is, back_then = probes.sql(test), probes.sql(test, [written_as(clock, end) for clock in clocks])
    where = [probes.sql(part) for part in probes.conditions(select) if not any(part is up for up in lineage(test))]
    is_of_groups = probes.is_over_groups(test)
    outcomes = (
        f"SELECT CAST({as_it_is} AS INTEGER) AS a, CAST({back_then} AS INTEGER) AS b "
        f"{probes.rows(select, where)} {probes.groups(select) if is_of_groups else ''}"
    )
    known, passing, passing_then = probes.ask(select, f"SELECT count(a), sum(a), sum(b) FROM ({outcomes})")[0]
    if clocks[0].find_ancestor(*_TESTS) is test:
        is_the_cause = passing != passing_then and passing in (0, known)
    else:  # The clock is behind an alias or in a CTE, where the probe cannot set it back.
        is_the_cause = passing == 0 and _fails_with_time(query, test, clocks[0])
    if not is_the_cause:
        return
    message = (
        f"{text.column.sql_name} ends on {last} and today is {today}, so {query.show(test)} holds for "
        f"{'every' if passing else 'no'} row. Say so; or, to count back from the end of the data, write {end} in "
        f"place of {query.show(clocks[0])}."
    )
    topic = ("today", text.key)
    yield note(message, topic) if passing else Finding("filter_mismatch", message, topic=topic)
