"""Sparing the sort of a whole table where only each partition's first rows are kept, as in `… WHERE rn = 1`.

A grouping finds how far each partition's leading rows reach in the window's first key, and the window then sees only
the rows within that. Those are a prefix of the partition, so they get the numbers that they would have had.
"""

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Ref, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.expressions import Scope

_MOST_LEADERS = 20


def narrowing(scope: Scope) -> tuple[str, str] | None:
    """A join and a condition that leave out rows which the SELECT's reader would drop anyway."""
    select = scope.select
    windows = [node for node in syntax.own_nodes(select.node) if isinstance(node, exp.Window)]
    if not windows or select.is_grouped or any(map(select.node.args.get, ("distinct", "limit", "windows"))):
        return None
    kept, reaches = _rows_kept(scope.translator.analysis, select), [_reach(window) for window in windows]
    partition, order = windows[0].args.get("partition_by") or [], windows[0].args.get("order")
    is_shared = all((w.args.get("partition_by") or [], w.args.get("order")) == (partition, order) for w in windows)
    if not (kept and order and is_shared) or None in reaches:
        return None
    count, term = kept + max(filter(None, reaches), default=0), order.expressions[0]
    if count > _MOST_LEADERS:
        return None
    alias, key = scope.translator.alias(), v.sortable(v.plain(scope.value(term.this)))
    keys = [v.sortable(v.plain(scope.value(node))) for node in partition]
    best, within = ("max", ">=") if term.args.get("desc") else ("min", "<=")
    edge = f"{best}({key})" if count == 1 else f"{best}({key}, {count})[-1]"
    columns = ", ".join([*(f"{sql} AS p{number}" for number, sql in enumerate(keys)), f"{edge} AS edge"])
    grouped = f"GROUP BY {', '.join(str(number + 1) for number in range(len(keys)))}" if keys else ""
    same = " AND ".join(f"({sql}) IS NOT DISTINCT FROM {alias}.p{number}" for number, sql in enumerate(keys))
    join = f"JOIN (SELECT {columns} {scope.clauses} {grouped}) {alias} ON {same or 'true'}"
    return join, f"({key} IS NULL OR {key} {within} {alias}.edge)"


def _reach(window: exp.Window) -> int | None:
    """How many rows past its own a call looks at. None if it may depend on any of them."""
    name = syntax.called(window.this)
    if name in ("row_number", "rank", "dense_rank"):
        return 0
    return 1 if name == "lead" and len(window.this.expressions) == 1 else None


def _rows_kept(analysis: Analysis, select: Select) -> int | None:
    """N, if the SELECT's only reader keeps just the rows whose row_number() or rank() is at most N."""
    readers = [source for source in analysis.sources if source.query is select]
    if len(readers) != 1:
        return None
    source = readers[0]
    own_on: Node | None = source.join.args.get("on") if source.join and source.join.side in ("", "LEFT") else None
    for test in [*syntax.conjuncts(source.owner.node.args.get("where")), *syntax.conjuncts(own_on)]:
        if not isinstance(test, exp.EQ | exp.LTE | exp.LT):
            continue
        ref, bound = analysis.target(syntax.unwrap(test.this)), syntax.number_value(test.expression)
        if isinstance(ref, Ref) and ref.source is source and isinstance(bound, int):
            output, last = select.outputs[ref.index].node, bound - isinstance(test, exp.LT)
            name = syntax.called(output.this) if isinstance(output, exp.Window) else None
            if last > 0 and (name in ("row_number", "rank") or (name == "dense_rank" and last == 1)):
                return last
    return None
