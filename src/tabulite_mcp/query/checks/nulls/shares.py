"""A note on a share whose denominator includes the rows that have no value to test, such as unanswered questions."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.query.checks.nulls.otherwise import blank_subject


def blanks_in_shares(query: Context) -> Iterator[Outcome]:
    for test in _tests_of_shares(query):
        if subject := blank_subject(query, [test]):
            topic = ("share", query.show(subject))
            yield Suspicion(subject, None, "{} IS NULL".format, partial(_noted, query, subject), topic=topic)


def _tests_of_shares(query: Context) -> Iterator[Node]:
    for call in query.calls("avg"):
        value = query.analysis.resolved(call.expressions[0])
        if isinstance(value, exp.Case) and (rest := value.args.get("default")) and syntax.number_value(rest) == 0:
            yield from _tests(value)
    for ratio in query.find(exp.Div):
        if any(syntax.called(part) == "count" and part.find(exp.Star) for part in ratio.expression.walk()):
            for call in filter(syntax.is_aggregate, ratio.this.walk()):
                filtered = syntax.with_filter(call)
                for node in syntax.arguments(call) if filtered is call else [filtered.expression.this]:
                    yield from _tests(syntax.unwrap(node))


def _tests(node: Node) -> list[Node]:
    if isinstance(node, exp.Case):
        return [syntax.unwrap(node.args["ifs"][0].this)] if len(node.args["ifs"]) == 1 and not node.this else []
    return [node]


def _noted(query: Context, subject: Node, hits: Hits) -> Finding:
    written = query.show(subject)
    return note(
        f"This share also counts {counted(hits.count, 'row')} where {written} is NULL. For a share of those that have "
        f"a value, keep only the rows where {written} IS NOT NULL."
    )
