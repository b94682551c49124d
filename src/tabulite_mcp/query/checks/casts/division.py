"""Division, which drops the fraction of two integers in SQLite and keeps it in DuckDB."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, Suspicion


def integer_division(query: Context) -> Iterator[Outcome]:
    for node in query.find(exp.Div) if query.is_sqlite else ():
        sides = (node.this, node.expression)
        if any(query.kinds.as_operand(side) is None for side in sides) or _is_meant(query, node):
            continue
        if all(query.kinds.as_operand(side, in_any_row=True) == "integer" for side in reversed(sides)):
            yield from _judge(query, node)


def _judge(query: Context, node: Node) -> Iterator[Outcome]:
    """The warning needs a row, or a group, in which there is a remainder."""
    probes, select = query.probes, query.probes.select_of(node)
    top, bottom = (side.sql("sqlite", comments=False) for side in (node.this, node.expression))
    finding = Finding(
        "integer_division",
        f"{query.show(node)} divides integers, so the fraction is dropped: 7 / 2 is 3. Use 1.0 * {top} / {bottom}, or "
        "CAST(… AS INTEGER) around it if that is meant.",
    )
    mend = [query.mend.wrap(node, lambda sql: f"1.0 * {sql}")]
    loses_fraction = f"{probes.sql(node)} <> 1.0 * {probes.sql(node)}"
    if select is None or not probes.is_over_groups(node):
        yield Suspicion(node, None, lambda _: loses_fraction, lambda _: finding, topic=finding.message, mend=mend)
        return
    # Without its outer row or its WINDOW clause, the division cannot be computed again.
    can_probe = not (probes.is_correlated(select.node, select) or select.node.args.get("windows"))
    groups = f"SELECT {loses_fraction} AS is_lost {probes.rows(select)} {probes.groups(select)}"
    if not can_probe or probes.ask(select, f"SELECT 1 FROM ({groups}) WHERE is_lost LIMIT 1"):
        yield replace(finding, mend=mend)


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


def buckets_of_reals(query: Context) -> Iterator[Outcome]:
    """`x / 10 * 10` makes buckets only where the division drops the fraction. Otherwise it gives `x` back."""
    for product in query.find(exp.Mul):
        for side, factor in ((product.this, product.expression), (product.expression, product.this)):
            ratio, size = syntax.unwrap(side), syntax.number_value(factor)
            if not (isinstance(ratio, exp.Div) and size and size == syntax.number_value(ratio.expression) != 1):
                continue
            # A share of 100, as a percentage, has the same form.
            is_key = any(
                part == product
                for select in query.analysis.selects
                for key in select.groups
                for part in query.analysis.resolved(key).walk()
            )
            if is_key and (not query.is_sqlite or query.kinds.of(ratio) == "real"):
                yield Finding(
                    "sql_slip",
                    f"{query.show(product)} makes no buckets, because this division keeps the fraction. Put floor() "
                    "around the division.",
                    [query.mend.wrap(ratio, lambda sql: f"floor({sql})")],
                )
