"""Which expressions SQLite compares under COLLATE NOCASE. `values.sortable` then folds their case."""

from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload.values import Unsupported, Value


def collated(analysis: Analysis, node: Node, value: Value) -> Value:
    """`value`, with the collation of `node`. A column keeps its own, and an explicit one spreads to what holds it."""
    if isinstance(node, exp.Column):
        return value
    names = {fold_name(part.expression.name) for part in _spreading(analysis, node)}
    if names - {"nocase"}:
        raise Unsupported("a collation other than NOCASE")
    return replace(value, collation="explicit" if names else None)


def _spreading(analysis: Analysis, node: Node) -> list[Node]:
    """The COLLATE operators in `node`. Those of subqueries, windows and FILTER clauses stay there."""
    if isinstance(node, exp.Query):
        return []
    if isinstance(meaning := analysis.target(node), Node) and _spreading(analysis, meaning):
        raise Unsupported("COLLATE behind an alias")
    children = [node.this] if isinstance(node, exp.Window | exp.Filter) else node.iter_expressions()
    own: list[Node] = [node] if isinstance(node, exp.Collate) else []
    return own + [found for child in children for found in _spreading(analysis, child)]


def position(node: Node) -> int | None:
    """The index of the output that a term such as `ORDER BY 2 COLLATE NOCASE` means."""
    holder = node.parent
    while isinstance(holder, exp.Paren | exp.Collate):
        holder = holder.parent
    is_term = isinstance(holder, exp.Group) or (
        isinstance(holder, exp.Ordered) and holder.parent is not None and isinstance(holder.parent.parent, exp.Select)
    )
    number = syntax.number_value(node.this)
    return number - 1 if is_term and isinstance(number, int) else None
