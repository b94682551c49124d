"""Translating a call, whether scalar, aggregate or over a window, and a column that stands bare beside aggregates."""

from typing import TYPE_CHECKING

from sqlglot import exp

from tabulite_mcp.common.notices import shorten
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import aggregates, scalars, windows
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.relations import order_by
from tabulite_mcp.query.offload.values import Unsupported, Value

if TYPE_CHECKING:
    from tabulite_mcp.query.offload.expressions import Scope


def call(scope: "Scope", node: Node) -> Value:
    window = node if isinstance(node, exp.Window) else None
    filtered = window.this if window else node
    function = filtered.this if isinstance(filtered, exp.Filter) else filtered
    name, listed = syntax.called(function), [item for item in syntax.arguments(function) if not item.is_star]
    if name is None or any(isinstance(item, exp.Order) for item in function.expressions):
        raise Unsupported(shorten(function.sql("sqlite")))
    if not window and not syntax.is_aggregate(function):
        if not scalars.is_scalar(name):
            raise Unsupported(f"{name}()")
        return scalars.scalar(name, [scope.value(item) for item in listed])

    rows = scope if window else scope.rows
    owners = {ref.source.owner for ref in scope.translator.analysis.refs(filtered)}
    if rows is None or (not window and owners and scope.select not in owners):
        raise Unsupported("an aggregate of an outer query")
    arguments, is_distinct = [rows.value(item) for item in listed], syntax.is_distinct(function)
    condition = rows.condition(filtered.expression.this) if filtered is not function else None
    keep = f" FILTER (WHERE {condition})" if condition else ""
    if window:
        over, sorts, is_sliding = windows.specification(window, name, scope.select, scope.value, scope.order)
        scope.window_order = sorts if scope.window_order is None else scope.window_order
        site = aggregates.CallSite(lambda sql: f"{sql}{keep} OVER ({over})", "", True, is_sliding)
        if not syntax.is_aggregate(function):
            return aggregates.window_function(name, arguments, site)
        return aggregates.aggregate(name, arguments, is_distinct, site)

    grouping = scope.grouping
    assert grouping
    if name == "group_concat" and is_distinct:
        return grouping.distinct_concat(arguments[0], condition or "true")
    if name in ("min", "max") and arguments[0].collation and arguments[0].type == "text" and not keep:
        return grouping.at_extreme(arguments[0], arguments[0], name == "max")
    site = aggregates.CallSite(lambda sql: grouping.call(sql + keep), order_by(rows.order))
    return aggregates.aggregate(name, arguments, is_distinct, site)


def bare(scope: "Scope", node: Node, value: Value) -> Value | None:
    """What a group gives for `node`, whose `value` is that of a single row. None if its columns must be taken singly.

    With exactly one min() or max() in the SELECT, SQLite takes the row that has that value.
    """
    grouping, rows = scope.grouping, scope.rows
    assert grouping and rows
    own = (item for item in scope.select.aggregates if not syntax.window_of(item))
    extremes = [item for item in own if syntax.called(item) in ("min", "max")]
    is_plain = all(not isinstance(item.parent, exp.Filter) and not syntax.is_distinct(item) for item in extremes)
    is_sole = len({(syntax.called(item), item.expressions[0].sql()) for item in extremes}) == 1
    is_needed = any(not item.find_ancestor(exp.Order) for item in extremes)  # SQLite may drop an ORDER BY.
    picks_extreme, picks_first = is_sole and is_plain and is_needed, grouping.is_folded and not extremes
    # Without keys there may be no row at all. Each column is then NULL, but not each expression.
    if not isinstance(node, exp.Column) and (picks_extreme or picks_first or not grouping.keys):
        return None
    if picks_extreme:
        key = v.plain(rows.value(extremes[0].expressions[0]))
        return grouping.at_extreme(value, key, syntax.called(extremes[0]) == "max")
    return grouping.of_first_row(value) if picks_first else grouping.sole_value(value)
