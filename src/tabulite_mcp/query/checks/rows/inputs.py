"""The stored columns behind an expression, seen through casts too."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.specs.records import Column

_KEEPING = {*FUNCTIONS, "round", "trim", "replace", "date", "datetime", "strptime", "try_strptime"}


def column_of(ref: Ref) -> Column:
    assert ref.source.table
    return ref.source.table.columns[ref.index]


def _stored(query: Context, node: Node) -> Ref | None:
    target = query.analysis.target(node)
    return target if isinstance(target, Ref) and target.source.table and target.index != ROWID else None


def converted(node: Node) -> Node | None:
    """The operand of a cast, or of a function that only tidies its value."""
    if isinstance(node, exp.Cast):
        operand: Node = node.this
        return operand
    return node.expressions[0] if syntax.called(node) in _KEEPING and node.expressions else None


def passed_on(query: Context, node: Node) -> list[Ref]:
    """The stored columns whose value `node` may have: `a` for `coalesce(TRY_REAL(a), 0)`, but none for `a + 1`."""
    return _follow(query, node, through_sums=False)


def computed_from(query: Context, node: Node, source: Source) -> list[Column]:
    """The columns of `source` that the value of `node` is computed from. Those that only choose it do not count."""
    return [column_of(ref) for ref in _follow(query, node, through_sums=True) if ref.source is source]


def _follow(query: Context, root: Node, through_sums: bool) -> list[Ref]:
    found, seen, waiting = [], set(), [root]
    while waiting:
        node = query.analysis.resolved(waiting.pop())
        if id(node) in seen:
            continue
        seen.add(id(node))
        if ref := _stored(query, node):
            found.append(ref)
        elif operand := converted(node):
            waiting.append(operand)
        elif options := query.tracer.alternatives(node):
            waiting += options
        elif through_sums and not isinstance(node, exp.Predicate | exp.Connector | exp.Query):
            waiting += node.iter_expressions()
    return list(dict.fromkeys(found))


def key_uses(query: Context) -> Iterator[tuple[str, Node]]:
    """Each expression by which the query tells rows apart, and how: `group`, `distinct`, `join` or `filter`."""
    for select in query.analysis.selects:
        yield from (("group", key) for key in select.groups)
        if select.node.args.get("distinct"):
            yield from (("distinct", output.node) for output in select.outputs)
        for call in filter(syntax.is_distinct, select.aggregates):
            yield from (("distinct", argument) for argument in syntax.arguments(call))
        yield from (("join", side) for source in select.sources for pair in source.using for side in pair)
    for window in query.find(exp.Window):
        yield from (("group", key) for key in window.args.get("partition_by") or [])
    for test in query.find(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike):
        sides = [side for side in (test.this, test.args.get("expression"), test.args.get("query")) if side]
        varying = [side for side in sides if query.analysis.refs(side)]
        yield from (("join" if len(varying) > 1 else "filter", side) for side in varying)
