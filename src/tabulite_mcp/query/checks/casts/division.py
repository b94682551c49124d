"""integer_division: a ratio that SQLite truncates."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome


def integer_division(query: Context) -> Iterator[Outcome]:
    for node in query.find(exp.Div) if query.is_sqlite else ():
        sides = (node.this, node.expression)
        if any(query.kinds.as_operand(side) is None for side in sides) or _is_meant(query, node):
            continue
        if all(query.kinds.as_operand(side, in_any_row=True) == "integer" for side in reversed(sides)):
            top, bottom = (side.sql("sqlite", comments=False) for side in sides)
            yield Finding(
                code="integer_division",
                message=f"{query.show(node)} divides integers, so the fraction is dropped: 7 / 2 is 3. Use "
                f"1.0 * {top} / {bottom}, or CAST(… AS INTEGER) around it if that is meant.",
            )


def _is_meant(query: Context, node: Node) -> bool:
    """Whole-number division is the idiom for buckets, decades and quarters."""
    top, divisor = syntax.number_value(node.this), syntax.number_value(node.expression)
    outer = node.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    if isinstance(outer, exp.Cast) and outer.to.is_type(*exp.DataType.INTEGER_TYPES):
        return True
    if not divisor:
        return False
    # The middle row, for a median.
    holder = node.find_ancestor(exp.Limit, exp.Offset, exp.Predicate)
    if isinstance(holder, exp.Limit | exp.Offset) or (
        holder and syntax.called(query.tracer.definition(holder.this)) == "row_number"
    ):
        return True
    if divisor == 1 or (top is not None and top % divisor == 0):
        return True
    if isinstance(outer, exp.Mul) and divisor in map(syntax.number_value, outer.iter_expressions()):
        return True
    if any(
        syntax.called(part) == "strftime" and query.kinds.of(part) == "digits" and "%s" not in part.expressions[0].name
        for part in node.this.walk()
    ):
        return not any(map(syntax.is_aggregate, node.this.walk()))
    keys = (query.analysis.resolved(key) for select in query.analysis.selects for key in select.groups)
    return any(part == node for key in keys for part in key.walk())
