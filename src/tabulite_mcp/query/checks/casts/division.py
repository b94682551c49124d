"""Division, which drops the fraction of two integers everywhere but in DuckDB, and rounds decimals on Trino."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.server_kinds import is_date_part
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, Suspicion

_TOLERANCE = 1e-4  # Of the true value. An average of 1234.567 may well be given as 1234.57.


def integer_division(query: Context) -> Iterator[Outcome]:
    for node in query.find(exp.Div) if query.rules.divides_integers else ():
        sides = (node.this, node.expression)
        if any(query.kinds.as_operand(side) is None for side in sides) or _is_meant(query, node):
            continue
        if all(query.kinds.as_operand(side, in_any_row=True) == "integer" for side in reversed(sides)):
            yield from _judge_remainder(query, node)


def _judge_remainder(query: Context, node: Node) -> Iterator[Outcome]:
    sql, one = query.probes.sql, query.rules.real_one
    top, bottom = (side.sql(query.analysis.dialect, comments=False) for side in (node.this, node.expression))
    finding = Finding(
        "integer_division",
        f"{query.show(node)} divides integers, so the fraction is dropped: 7 / 2 is 3. Use {one} * {top} / {bottom}, "
        "or CAST(… AS INTEGER) around it if that is meant.",
        [query.mend.wrap(node, lambda old: f"{one} * {old}")],
    )
    if query.rules.is_server:  # A probe must not divide by a zero that the query guards against.
        yield from if_lost(query, node, finding, f"({sql(node.this)}) % NULLIF({sql(node.expression)}, 0) <> 0")
    else:
        yield from if_lost(query, node, finding, f"{sql(node)} <> 1.0 * {sql(node)}")


def rounded_decimals(query: Context) -> Iterator[Outcome]:
    """On Trino, 1.0 / 3 is 0.3, and an average of decimals has only as many places as they have."""
    sql, as_double = query.probes.sql, "CAST({} AS DOUBLE)".format
    for node in [*query.find(exp.Div), *query.calls("avg")]:
        whole = syntax.with_clauses(node)
        if (places := query.kinds.scale(node)) is None or _asks_for_places(whole, places):
            continue
        operand = node.this if isinstance(node, exp.Div) else syntax.arguments(node)[0]
        guard = [query.mend.wrap(node.expression, "NULLIF({}, 0)".format)] if isinstance(node, exp.Div) else []
        mend = query.mend.wrap(operand, as_double)
        rounded, true = sql(whole, guard), sql(whole, [*guard, mend])
        finding = Finding(
            "lost_precision",
            f"{query.show(node)} is a decimal, so it is rounded to {counted(places, 'decimal place')}: 1.0 / 3 is 0.3. "
            f"Use {as_double(query.show(operand))}, or round(…, {places}) around it all if that is meant.",
            [mend],
        )
        yield from if_lost(query, whole, finding, f"abs({rounded} - {true}) > {_TOLERANCE} * abs({true})")


def _asks_for_places(node: Node, places: int) -> bool:
    """Whether the query itself rounds the value to no more than so many places."""
    outer = _around(node)
    if isinstance(outer, exp.Cast) and outer.to.is_type("decimal"):
        sizes = [size.name for size in outer.to.expressions]
        return len(sizes) < 2 or int(sizes[1]) <= places
    if outer is None or syntax.called(outer) != "round":
        return False
    return len(outer.expressions) < 2 or (syntax.number_value(outer.expressions[1]) or 0) <= places


def if_lost(query: Context, node: Node, finding: Finding, is_lost: str) -> Iterator[Outcome]:
    """The warning needs a row, or a group, of which `is_lost` is true."""
    probes, select = query.probes, query.probes.select_of(node)
    if select is None or not probes.is_over_groups(node):
        yield Suspicion(node, None, lambda _: is_lost, lambda _: finding, topic=finding.message, mend=finding.mend)
        return
    # Without its outer row or its WINDOW clause, the division cannot be computed again.
    can_probe = not (probes.is_correlated(select.node, select) or select.node.args.get("windows"))
    groups = f"SELECT {is_lost} AS is_lost {probes.rows(select)} {probes.groups(select)}"
    if not can_probe or probes.ask(select, f"SELECT 1 FROM ({groups}) AS r WHERE is_lost LIMIT 1"):
        yield finding


def _around(node: Node) -> Node | None:
    outer = node.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    return outer


def _is_meant(query: Context, node: Node) -> bool:
    """Whole-number division is the idiom for buckets, decades and quarters."""
    top, divisor = syntax.number_value(node.this), syntax.number_value(node.expression)
    outer = _around(node)
    if isinstance(outer, exp.Cast) and outer.to.is_type(*exp.DataType.INTEGER_TYPES):
        return True
    if query.rules.is_server and outer and syntax.called(outer) == "floor":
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
    if any(_is_from_calendar(query, part) for part in node.this.walk()):
        return not any(map(syntax.is_aggregate, node.this.walk()))
    keys = (query.analysis.resolved(key) for select in query.analysis.selects for key in select.groups)
    return any(part == node for key in keys for part in key.walk())


def _is_from_calendar(query: Context, node: Node) -> bool:
    if syntax.called(node) == "strftime":
        return query.kinds.of(node) == "digits" and "%s" not in node.expressions[0].name
    return is_date_part(node)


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
            if is_key and (not query.rules.divides_integers or query.kinds.of(ratio) == "real"):
                yield Finding(
                    "sql_slip",
                    f"{query.show(product)} makes no buckets, because this division keeps the fraction. Put floor() "
                    "around the division.",
                    [query.mend.wrap(ratio, lambda sql: f"floor({sql})")],
                )
