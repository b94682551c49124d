"""The places in a query where the order of values matters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Compound, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context

OPERATORS: dict[type[Node], str] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
EXTREMES = ("min", "max", "greatest", "least")
_DUCKDB_ORDERING = ("median", "quantile", "quantile_disc", "list_max", "list_min", "list_sort")


@dataclass(frozen=True, eq=False)
class Use:
    """An expression whose order matters."""

    node: Node
    place: Node  # What orders it: a term of an ORDER BY, a comparison, or a call such as max().
    others: tuple[Node, ...] = ()  # What it is compared with.
    within: tuple[Node, ...] = ()  # Its order matters only among rows that agree in these.


def ordered(query: Context) -> Iterator[Use]:
    yield from _sorted(query)
    for node in query.find(*OPERATORS):
        sides = (side.expressions if isinstance(side, exp.Tuple) else [side] for side in node.iter_expressions())
        for left, right in zip(*sides, strict=False):
            if not (_is_id(query, left) and left.name == right.name):  # a.id < b.id only lists each pair once.
                yield from (Use(left, node, (right,)), Use(right, node, (left,)))
    for between in query.find(exp.Between):
        ends = (between.args["low"], between.args["high"])
        yield from (Use(between.this, between, ends), *(Use(end, between, (between.this,)) for end in ends))
    for call in query.calls(*EXTREMES, *([] if query.is_sqlite else _DUCKDB_ORDERING)):
        yield from (Use(argument, call) for argument in syntax.arguments(call))
    for call in query.calls("arg_min", "arg_max", "min_by", "max_by"):
        yield from (Use(argument, call) for argument in syntax.arguments(call)[1:2])


def _sorted(query: Context) -> Iterator[Use]:
    for select in query.analysis.selects:
        targets = tuple(target for _, target in select.orders)
        for index, (term, target) in enumerate(select.orders):
            if not (index and _is_id(query, target)):
                yield Use(target, term, within=targets[:index])
    for operation in query.find(exp.SetOperation):
        if isinstance(compound := query.analysis.query(operation), Compound):
            for term, position in compound.orders:
                for side in compound.branches if position is not None else ():
                    yield from (Use(output.node, term) for output in side.outputs[position:][:1])
    for order in query.find(exp.Order):
        if order.parent and not isinstance(order.parent, exp.Query):
            within = tuple(order.parent.args.get("partition_by") or ())
            for index, term in enumerate(order.expressions):
                if not (index and _is_id(query, term.this)):
                    yield Use(term.this, term, within=within)
                within += (term.this,)


def _is_id(query: Context, node: Node) -> bool:
    """Any order of ids will do to break a tie."""
    texts = query.tracer.texts(node)
    return bool(texts) and all(re.search("(?:^|[^a-z])(?:id|ID)$|Id$", text.column.name) for text in texts)


def limit_of(select: Select) -> int | None:
    """How many of its first rows a SELECT keeps, if that is a plain number and it skips none."""
    limit = select.node.args.get("limit")
    given = limit and (limit.args.get("expression") or limit.args.get("count"))
    if not (limit and given) or select.node.args.get("offset") or limit.args.get("offset"):
        return None
    options = limit.args.get("limit_options")
    count = None if options and options.args.get("percent") else syntax.number_value(given)
    return count if isinstance(count, int) and count > 0 else None


def output_index(query: Context, select: Select, node: Node) -> int | None:
    """Which of the SELECT's result columns is `node`, or the same expression written again."""
    meaning = query.analysis.resolved(node)
    return next((index for index, output in enumerate(select.outputs) if output.node == meaning), None)
