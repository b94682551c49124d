"""sql_slip: COUNT of a condition, and percentile() given a fraction."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import changes_result, is_same


def counted_conditions(query: Context) -> Iterator[Outcome]:
    for call in query.calls("count"):
        if len(arguments := syntax.arguments(call)) != 1 or _is_denominator(query, arguments[0]):
            continue
        value, meaning = arguments[0], query.tracer.definition(arguments[0])
        if _is_condition(meaning) and not syntax.is_distinct(call):
            mend = query.mend.wrap(value, lambda old: f"CASE WHEN {old} THEN 1 END")
            fault, remedy = "the rows where the condition is false", "Use COUNT(CASE WHEN … THEN 1 END)."
        elif zero := _zero_branch(query, meaning, syntax.is_distinct(call)):
            is_inline = meaning is syntax.unwrap(value)
            nulled = f"NULLIF({query.probes.sql(value)}, {zero.sql()})"
            mend = query.mend.replace(zero, "NULL") if is_inline else query.mend.replace(value, nulled)
            fault, remedy = zero.sql(), "Give NULL in its place, as a CASE with no ELSE does."
        else:
            continue
        if changes_result(query, [mend]):
            message = f"COUNT counts all that is not NULL, so {query.show(call)} also counts {fault}. {remedy}"
            yield Finding("sql_slip", message, [mend], topic="count of a condition")


def _is_condition(node: Node) -> bool:
    """`COUNT(x > 1 OR NULL)` is an idiom that works."""
    is_idiom = isinstance(node, exp.Or) and isinstance(node.expression, exp.Null)
    return isinstance(node, exp.Predicate | exp.Connector | exp.Not) and not is_idiom


def _is_denominator(query: Context, value: Node) -> bool:
    """As in SUM(flag) / COUNT(flag)."""
    summed = (other for call in query.calls("sum", "avg", "total") for other in syntax.arguments(call))
    return any(is_same(query, value, other) for other in summed)


def _zero_branch(query: Context, node: Node, is_distinct: bool) -> Node | None:
    """The 0 that a CASE or an iif() gives for the rows that are not meant."""
    if not (isinstance(node, exp.Case | exp.If) or syntax.called(node) in ("iif", "if")):
        return None
    results = [syntax.unwrap(result) for result in query.tracer.alternatives(node)]
    zeros = [result for result in results if result.sql() in ("0", "0.0", "''", "FALSE")]
    is_a_label = is_distinct and not any(map(query.analysis.refs, results))
    return zeros[0] if len(zeros) == 1 < len(results) and not is_a_label else None


def percentile_of_a_fraction(query: Context) -> Iterator[Outcome]:
    places = [call.expressions[1] for call in query.calls("percentile") if len(call.expressions) == 2]
    numbers = [(place, number) for place in places if (number := syntax.number_value(place)) is not None]
    if any(number > 1 for _, number in numbers):  # The caller knows the scale, as with 0.5 and 99.5.
        return
    has_fraction = any(0 < number < 1 for _, number in numbers)
    for place, number in sorted(numbers, key=lambda pair: pair[1] == 1):
        if has_fraction and number:
            yield Finding(
                "sql_slip",
                f"percentile(x, p) takes p from 0 to 100, so {number:g} gives nearly the minimum. Write "
                f"{number * 100:g}.",
                [query.mend.replace(place, f"{number * 100:g}")],
                topic="percentile of a fraction",
            )
