"""sentinel_values: a placeholder such as -999 or 9999-12-31 is used as if it were a real value."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.rows.inputs import column_of, converted, passed_on
from tabulite_mcp.query.checks.rows.placeholders import Placeholder, placeholders

_DIFFERENCES = ("date_diff", "datediff", "date_sub", "datesub")
_INCREASING = ("julianday", "unixepoch", "epoch", "year", "round", "floor", "ceil", "ln", "log", "sqrt", "abs")


class _Use(NamedTuple):
    """An expression that a placeholder would distort."""

    node: Node
    end: int = 0  # -1 if only its lowest values matter, 1 if only its highest.
    is_ranking: bool = False
    bound: float | None = None  # In a filter: the values beyond this, towards `end`, pass.
    only_dates: bool = False


def sentinels(query: Context) -> Iterator[Outcome]:
    for use in _uses(query):
        for node, end in _operands(query, use.node, use.end):
            for ref in passed_on(query, node):
                assert ref.source.table
                if use.only_dates and not any(cast.is_date for cast in column_of(ref).casts):
                    continue
                if use.bound is not None and any(cast.is_date for cast in column_of(ref).casts):
                    continue  # An end date of 9999 is meant to pass for "later than today".
                found = placeholders(query.facts, ref.source.table, column_of(ref))
                if harmful := [item for item in found if _does_harm(item, use, end)]:
                    yield _suspicion(query, use, node, ref, harmful)


def _uses(query: Context) -> Iterator[_Use]:
    for select in query.analysis.selects:
        for call in select.aggregates:
            name = syntax.called(call)
            if name in syntax.SUMS or name in ("min", "max"):
                end = {"min": -1, "max": 1}.get(name or "", 0)
                yield from (_Use(argument, end) for argument in syntax.arguments(call))
        if select.orders and select.node.args.get("limit"):
            term, key = select.orders[0]
            yield _Use(key, 1 if term.args.get("desc") else -1, is_ranking=True)
        for test in syntax.conjuncts(select.node.args.get("where")):
            if isinstance(test, exp.LT | exp.LTE | exp.GT | exp.GTE):
                bound, end = syntax.number_value(test.expression), -1 if isinstance(test, exp.LT | exp.LTE) else 1
                if bound is not None and passed_on(query, test.this):
                    yield _Use(test.this, end, bound=bound)
        for output in select.outputs if select is query.analysis.root else ():
            if any(isinstance(node, exp.Sub) or syntax.called(node) in _DIFFERENCES for node in output.node.walk()):
                yield _Use(output.node, only_dates=True)


def _operands(query: Context, node: Node, end: int, depth: int = 0) -> Iterator[tuple[Node, int]]:
    """The parts of a calculation that have a stored value. `end` is reversed where a part is subtracted."""
    node, name = query.analysis.resolved(node), syntax.called(query.analysis.resolved(node))
    if depth > 12 or syntax.is_aggregate(node) or isinstance(node, exp.Window | exp.Filter | exp.Query):
        return
    if passed_on(query, node) and not query.probes.is_over_groups(node):
        yield node, end
        return
    parts: list[tuple[Node, int]]
    if isinstance(node, exp.Sub | exp.Div):
        parts = [(node.this, end), (node.expression, -end)]
    elif isinstance(node, exp.Add | exp.Mul):
        parts = [(node.this, end), (node.expression, end)]
    elif name in _DIFFERENCES and len(node.expressions) == 3:
        parts = [(node.expressions[1], -end), (node.expressions[2], end)]
    elif name in _INCREASING and node.expressions:
        parts = [(node.expressions[0], 0 if name == "abs" else end)]
    else:
        operand = converted(node)
        parts = [(part, end) for part in ([operand] if operand else query.tracer.alternatives(node))]
    for part, part_end in parts:
        yield from _operands(query, part, part_end, depth + 1)


def _does_harm(placeholder: Placeholder, use: _Use, end: int) -> bool:
    if end and (end < 0) != placeholder.is_low:
        return False
    if use.bound is None or isinstance(placeholder.value, str):
        return True
    # A bound near the placeholder is there to find it.
    return (placeholder.value - use.bound) * end > abs(placeholder.value) / 2


def _suspicion(query: Context, use: _Use, node: Node, ref: Ref, found: list[Placeholder]) -> Suspicion:
    column, spellings = column_of(ref), [spelling for item in found for spelling in item.spellings]
    is_text, is_date = bool(query.tracer.texts(node)), isinstance(found[0].value, str)
    values = [literal(item.value) if isinstance(item.value, str) else f"{item.value:.15g}" for item in found]

    def is_placeholder(value: str) -> str:
        if is_text:
            return f"{value} IN ({', '.join(map(literal, spellings))})"
        return f"{f'substr(CAST({value} AS TEXT), 1, 10)' if is_date else value} IN ({', '.join(values)})"

    def verdict(hits: Hits) -> Finding:
        message = (
            f"{hits.share()} of {column.sql_name} "
            f"{'is' if hits.count == 1 else 'are'} {examples(spellings)}, while the others run from {found[0].others}. "
            f"That looks like a placeholder for a missing value, but it is used as a real one. Leave it out with "
            f"{_without(column.sql_name, list(map(literal, spellings[:3])))}."
        )
        return Finding("sentinel_values", message)

    mend: list[Edit] = []
    text, select = _text_within(query, node), query.probes.select_of(node)
    if use.is_ranking:  # As NULL, it might still come first.
        if select and not select.is_grouped and select is query.probes.select_of(use.node):
            mend = [query.mend.require(select, f"NOT {is_placeholder(query.probes.sql(node))}")]
    elif text:
        mend = [query.mend.wrap(text, lambda sql: _without(sql, list(map(literal, spellings))))]
    elif not is_date:
        mend = [query.mend.wrap(node, lambda sql: _without(sql, values))]
    assert ref.source.table
    return Suspicion(
        node, None, is_placeholder, verdict, topic=("sentinel", ref.source.table.name, ref.index), mend=mend
    )


def _text_within(query: Context, node: Node) -> Node | None:
    """The stored text that `node` casts, if that is in the same SELECT and is as it was written."""
    texts = query.tracer.texts(node)
    if texts:
        return None if any(text.steps for text in texts) else node
    operand = converted(node)
    return _text_within(query, syntax.unwrap(operand)) if operand else None


def _without(sql: str, values: list[str]) -> str:
    for value in values:
        sql = f"NULLIF({sql}, {value})"
    return sql
