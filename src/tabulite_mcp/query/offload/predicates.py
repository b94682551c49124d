"""Comparisons, IS, BETWEEN, IN and LIKE, of single values and of row values such as `(a, b)`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import operators
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.relations import require_only
from tabulite_mcp.query.offload.values import Unsupported, Value

if TYPE_CHECKING:
    from tabulite_mcp.query.offload.expressions import Scope

_SAME, _DIFFERENT = "IS NOT DISTINCT FROM", "IS DISTINCT FROM"
COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: _SAME,
    exp.NullSafeNEQ: _DIFFERENT,
}
_PREDICATES = (*COMPARISONS, exp.Is, exp.In, exp.Between, exp.Like, exp.Glob, exp.RegexpLike, exp.Escape, exp.Not)


def require_unchained(node: Node) -> None:
    """sqlglot and SQLite may group `a = b < c` differently."""
    if isinstance(node, _PREDICATES) and not isinstance(node, exp.Not | exp.Escape):
        operands = (part for part in node.iter_expressions() if part.arg_key != "expressions")
        if any(isinstance(operand, _PREDICATES) for operand in operands):
            raise Unsupported("comparisons chained without parentheses")


def _row(scope: "Scope", node: Node) -> list[Value]:
    """The members of a row value. Any other value is a row of one."""
    node = syntax.unwrap(node)
    if isinstance(node, exp.Subquery):
        return scope.first_row(node)
    return [scope.value(item) for item in (node.expressions if isinstance(node, exp.Tuple) else [node])]


def _compare(operator: str, left: list[Value], right: list[Value]) -> str:
    if len(left) != len(right):
        raise Unsupported("row values of different sizes")
    if operator in ("=", _SAME, "<>", _DIFFERENT) or len(left) == 1:
        tests = [v.compare(operator, *pair).sql for pair in zip(left, right, strict=True)]
        return f"({(' AND ' if operator in ('=', _SAME) else ' OR ').join(tests)})" if tests[1:] else tests[0]
    ahead, tied = (v.compare(test, left[0], right[0]).sql for test in (operator[0], "="))
    return f"({ahead} OR {tied} AND {_compare(operator, left[1:], right[1:])})"


def comparison(scope: "Scope", node: Node) -> Value:
    return v.truth(_compare(COMPARISONS[type(node)], _row(scope, node.this), _row(scope, node.expression)))


def is_(scope: "Scope", node: Node) -> Value:
    require_only(node, "this", "expression")
    if isinstance(node.expression, exp.Boolean):
        scope.value(node.expression)  # Refuses it if it names a column.
        return v.truth(f"({scope.condition(node.this)} IS {node.expression.this})")
    return v.truth(_compare(_SAME, _row(scope, node.this), _row(scope, node.expression)))


def between(scope: "Scope", node: Node) -> Value:
    require_only(node, "this", "low", "high")
    subject, low, high = (_row(scope, node.args[key]) for key in ("this", "low", "high"))
    return v.truth(f"({_compare('>=', subject, low)} AND {_compare('<=', subject, high)})")


def in_(scope: "Scope", node: Node) -> Value:
    require_only(node, "this", "expressions", "query")
    subject, listed = _row(scope, node.this), node.expressions
    if query := node.args.get("query"):
        return _in_query(scope, node, subject, query.this)
    if len(listed) == 1 and isinstance(listed[0], exp.Values):
        listed = listed[0].expressions
    if not listed or any(isinstance(syntax.unwrap(item), exp.Subquery) for item in listed):
        raise Unsupported("IN with an empty list or a listed subquery")
    rows = [_row(scope, item) for item in listed]
    for row in rows:  # In a list, SQLite goes by the subject's affinity and collation alone.
        for own, item in zip(subject, row, strict=False):
            if item.collation or (item.affinity and item.is_text != own.is_text):
                raise Unsupported("IN with COLLATE in its list" if item.collation else "text compared with a number")
    if subject[1:]:
        return v.truth(f"({' OR '.join(_compare('=', subject, row) for row in rows)})")
    lists: dict[str, list[str]] = {}
    for (item,) in rows:
        left, right = v.comparable(subject[0], item)
        lists.setdefault(left, []).append(right)
    tests = (f"{left} IN ({', '.join(items)})" for left, items in lists.items())
    return v.truth(f"({' OR '.join(tests)})")


def _in_query(scope: "Scope", node: Node, subject: list[Value], query: Node) -> Value:
    relation, alias = scope.nested(query)
    columns = relation.values_as(alias)
    if any(column.collation for column in columns):
        raise Unsupported("IN with COLLATE in its subquery")
    pairs = [v.comparable(*pair) for pair in zip(subject, columns, strict=True)]
    left, right = (", ".join(side) for side in zip(*pairs, strict=True))
    rows = f"FROM {relation.sql} {alias}"
    if len(pairs) == 1:
        return v.truth(f"({left} IN (SELECT {right} {rows}))")
    left_whole, right_whole = (" AND ".join(f"{sql} IS NOT NULL" for sql in side) for side in zip(*pairs, strict=True))
    found = f"({left_whole} AND ({left}) IN (SELECT {right} {rows} WHERE {right_whole}))"
    if _only_filters(node):
        return v.truth(found)
    # With a NULL in some row, whether the answer is NULL or false would take a comparison of every pair of rows.
    has_null = f"NOT ({left_whole}) OR EXISTS (SELECT 1 {rows} WHERE NOT ({right_whole}))"
    return v.truth(v.unless(has_null, "a row value with a NULL in it", found))


def _only_filters(node: Node) -> bool:
    """Whether NULL and false come to the same for this condition."""
    holder = node.parent
    while isinstance(holder, exp.And | exp.Or | exp.Paren):
        holder = holder.parent
    return isinstance(holder, exp.Where | exp.Having | exp.Join)


def like(scope: "Scope", node: Node) -> Value:
    escape = None
    if isinstance(node, exp.Escape):
        node, escape = node.this, syntax.string_value(node.expression) or ""
    if not isinstance(node, exp.Like):
        raise Unsupported("ESCAPE")
    require_only(node, "this", "expression", "negate")
    matches = operators.like(scope.value(node.this), scope.value(node.expression), escape)
    return replace(matches, sql=f"(NOT {matches.sql})") if node.args.get("negate") else matches
