"""float_equality: a comparison that the rounding error of a computed real decides, as in 0.1 + 0.2 <> 0.3."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import can_probe, changes_result, holders, is_in_aggregate, selected
from tabulite_mcp.specs.records import Column

_OPERATORS: dict[type[Node], str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_PLACES = 6
_SMALLEST = 0.001  # In a column of smaller numbers, a tiny difference may be real.


def inexact_comparisons(query: Context) -> Iterator[Outcome]:
    for test in query.find(*_OPERATORS):
        sides = [test.this, test.expression]
        if not any(_is_computed(query, side) for side in sides) or not all(_is_number(query, side) for side in sides):
            continue
        if not isinstance(test, exp.EQ | exp.NEQ) and not _may_balance(query, *sides):
            continue
        select, columns = query.probes.select_of(test), [column for side in sides for column in _columns(query, side)]
        if not columns or any(0 < max(abs(column.low or 0), abs(column.high or 0)) < _SMALLEST for column in columns):
            continue
        if select and can_probe(query, select, test) and not any(isinstance(n, exp.Join) for n in holders(test)):
            yield from _judge(query, select, test)


def _is_number(query: Context, node: Node) -> bool:
    return query.kinds.of(node) in ("integer", "real")


def _is_computed(query: Context, node: Node) -> bool:
    """Whether it is a real that comes from arithmetic, and was not rounded since."""
    meaning = query.tracer.definition(node)
    name = syntax.called(meaning)
    if name in ("abs", "coalesce", "ifnull", "min", "max"):
        return any(_is_computed(query, argument) for argument in syntax.arguments(meaning))
    is_arithmetic = name in ("sum", "total", "avg") or isinstance(meaning, exp.Add | exp.Sub | exp.Mul | exp.Div)
    return is_arithmetic and query.kinds.of(meaning) == "real"


def _parts(query: Context, node: Node) -> Iterator[Node]:
    """All that goes into a value, through aliases and subqueries."""
    for part in syntax.own_nodes(query.tracer.definition(node)):
        is_defined = isinstance(part, exp.Column | exp.Subquery) and query.tracer.definition(part) is not part
        yield from _parts(query, part) if is_defined else [part]


def _columns(query: Context, node: Node) -> list[Column]:
    stored = (part for part in _parts(query, node) if isinstance(part, exp.Column))
    return [text.column for part in stored for text in query.tracer.texts(part) if text.is_number]


def _may_balance(query: Context, left: Node, right: Node) -> bool:
    """Whether the sides of a range are often exactly equal, as with `paid < owed` or `balance > 0`."""
    parts = [*_parts(query, left), *_parts(query, right)]
    if any(isinstance(part, exp.Div) or syntax.called(part) in syntax.SUMS - {"sum", "total"} for part in parts):
        return False
    numbers = [number for side in (left, right) if (number := syntax.number_value(side)) is not None]
    if not numbers:
        return not any(isinstance(part, exp.Mul) for part in parts)
    is_signed = any((column.low or 0) < 0 for side in (left, right) for column in _columns(query, side))
    is_difference = any(isinstance(part, exp.Sub | exp.Neg) for part in parts)
    is_tolerance = 0 < abs(numbers[0]) <= 0.01
    return not is_tolerance and (is_difference or (is_signed and numbers == [0]))


def _judge(query: Context, select: Select, test: Node) -> Iterator[Finding]:
    probes, operator, around = query.probes, _OPERATORS[type(test)], [test, *holders(test)]
    items = [f"{probes.sql(test.this)} AS a", f"{probes.sql(test.expression)} AS b"]
    if any(isinstance(node, exp.Where) for node in around) or (
        is_in_aggregate(test) and not probes.is_over_groups(test)
    ):
        others = [probes.sql(part) for part in probes.conditions(select) if not any(part is node for node in around)]
        rows = f"SELECT {', '.join(items)} {probes.rows(select, others)}"
    else:
        rows = selected(query, select, items, ())
    flips = f"(a {operator} b) <> (round(a, {_PLACES}) {operator} round(b, {_PLACES}))"
    is_close = "abs(a - b) < 1e-9 + 1e-12 * abs(a)"
    count, gap = probes.ask(select, f"SELECT count(*), max(abs(a - b)) FROM ({rows}) WHERE {is_close} AND {flips}")[0]
    computed = [side for side in (test.this, test.expression) if syntax.number_value(side) is None]
    mend = [query.mend.wrap(side, lambda old: f"round({old}, {_PLACES})") for side in computed]
    if count and changes_result(query, mend):
        yield Finding(
            "float_equality",
            f"{query.show(test)} is decided by a rounding error in {counted(count, 'row')}: the sides differ by only "
            f"{float(gap):.1e}, as floats cannot hold most decimals exactly. Compare them inside round(…, {_PLACES}).",
            mend,
        )
