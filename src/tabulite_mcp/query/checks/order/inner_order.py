"""sql_slip: the ORDER BY of a subquery, which Trino ignores, where the query around it relies on that order."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, verbatim
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import is_same

_BY_POSITION = ("row_number", "lag", "lead", "first_value", "last_value", "nth_value")


def dropped(query: Context) -> Iterator[Source]:
    """Each subquery or CTE that is the first source of a SELECT, and whose ORDER BY has no effect."""
    for select in query.analysis.selects if query.rules.drops_inner_order else ():
        for source in select.sources[:1]:
            args = source.query.node.args if source.query else {}
            if args.get("order") and not (args.get("limit") or args.get("offset")):
                yield source


def dropped_order(query: Context) -> Iterator[Outcome]:
    for source in dropped(query):
        assert source.query
        select, fault = source.owner, f"Trino ignores {query.show(source.query.node.args['order'])} in a subquery"
        if call := next(filter(_takes_rows_as_they_come, syntax.own_nodes(select.node)), None):
            place = "its OVER (…)" if syntax.window_of(call) else "the call"
            yield Finding(
                "sql_slip", f"{fault}, so {call.name}() takes rows in any order. Put the ORDER BY in {place}."
            )
        elif not select.orders and not select.is_grouped and _order_shows(query, select):
            effect = "the LIMIT keeps any rows" if select.node.args.get("limit") else "the rows come in any order"
            yield Finding(
                "sql_slip", f"{fault}, so {effect}. Put the ORDER BY in the outer query.", _moved(query, source)
            )


def _takes_rows_as_they_come(call: Node) -> bool:
    if window := syntax.window_of(call):
        return syntax.called(call) in _BY_POSITION and not (window.args.get("order") or window.args.get("alias"))
    return syntax.called(call) == "array_agg" and not call.find(exp.Order)


def _order_shows(query: Context, select: Select) -> bool:
    if select is not query.analysis.root:
        return bool(select.node.args.get("limit"))
    return query.shown is None or len(query.shown) > (0 if select.node.args.get("limit") else 1)


def _moved(query: Context, source: Source) -> list[Edit]:
    """Order the outer query instead, if the subquery gives it every key."""
    inner, outer, terms = source.query, source.owner, []
    if not isinstance(inner, Select) or len(inner.outputs) != len(source.names):
        return []
    for term, key in inner.orders:
        names = (name for name, out in zip(source.names, inner.outputs, strict=True) if is_same(query, out.node, key))
        if not (name := next(names, None)):
            return []
        terms.append(term.copy())
        qualifier = f"{identifier(source.alias)}." if source.alias else ""
        terms[-1].set("this", verbatim(qualifier + identifier(name)))
    if not source.alias and any(name in outer.aliases for name in source.positions) and not outer.node.is_star:
        return []  # The outer query's own name would hide the subquery's.

    def ordered_by(order: Node | None) -> Edit:
        def change(old: Node) -> Node:
            old.set("order", order and order.copy())
            return old

        return Edit(outer.node if order else inner.node, change)

    return [ordered_by(None), ordered_by(exp.Order(expressions=terms))]
