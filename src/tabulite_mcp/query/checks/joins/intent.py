"""Whether it is meant that a parent's value counts once for each of its child rows.

The minutes of tracks sold and the totals of orders summed over their lines have the same shape, in the SQL and in the
data. Only the names, and the table that the query starts from, tell them apart.
"""

from collections.abc import Iterator
from typing import Literal

from tabulite_mcp.casting.names import words as name_words
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.repeats import Repeat
from tabulite_mcp.query.checks.joins.sides import name_of

Intent = Literal["meant", "doubtful", "mistaken"]


def _words(text: str) -> set[str]:
    """In lower case and without a plural s: `UnitPrices` gives unit and price."""
    return {word.removesuffix("s") for word in name_words(text)}


# Amounts that a row has once, however many rows refer to it.
_OWN_AMOUNTS = _words(
    "total subtotal sum amount shipping freight postage tax tip balance budget limit target quota population gdp "
    "revenue sales profit income salary spend paid stock inventory headcount"
)
# Properties that come anew with each use of a thing.
_PER_USE = _words(
    "price cost rate fare fee unit weight kg grams volume size bytes length duration runtime milliseconds ms seconds "
    "secs minutes mins hours distance km miles calories kcal points credits"
)
# Tables of things that happen, as against things that are looked up.
_EVENTS = _words(
    "order invoice sale purchase payment transaction receipt bill shipment booking rental line play stream view visit "
    "trip enrollment"
)
_QUANTITIES = _words("quantity qty")


def intent_of(query: Context, call: Node, measured: list[Ref], repeat: Repeat) -> Intent:
    parent, child = repeat.repeated, repeat.by
    is_looked_up = parent.owner.sources.index(child) < parent.owner.sources.index(parent)
    if syntax.called(call) == "count":
        keys = [query.analysis.target(ours) for ours, _ in repeat.keys]
        is_optional = parent.join and parent.join.side == "LEFT"
        if is_looked_up and (is_optional or not any(ref in keys for ref in measured)):
            return "meant"  # It counts the rows for which the lookup found a value.
        return "doubtful" if is_looked_up and not _is_event(parent) else "mistaken"
    words = {word for ref in measured for name in _names(query, ref) for word in _words(name)}
    if words & _OWN_AMOUNTS or _is_event(parent):
        return "mistaken"
    if words & _PER_USE:
        is_sum = syntax.called(call) in ("sum", "total")
        return "meant" if is_looked_up or (is_sum and _records_uses(child)) else "doubtful"
    return "doubtful" if is_looked_up else "mistaken"


def is_yardstick(query: Context, call: Node, measured: list[Ref]) -> bool:
    """Whether a subquery's average or extreme is set against each row, as in SUM(price - mean_price)."""
    branches = [(ref, branch) for ref in measured if ref.source.query for branch in ref.source.query.branches]
    outputs = [output for ref, branch in branches for output in branch.outputs[ref.index : ref.index + 1]]
    names = {syntax.called(node) for output in outputs for node in output.node.walk() if syntax.is_aggregate(node)}
    if not names or names & {"sum", "total", "count"}:
        return False
    is_constant = not any(branch.groups for _, branch in branches)
    is_compared = any(ref not in measured for ref in query.analysis.refs(call))
    return is_compared or (is_constant and syntax.called(call) not in ("sum", "total"))


def _names(query: Context, ref: Ref) -> Iterator[str]:
    """The names that a column has had on its way from the table. A subquery's sum or count is a total."""
    yield ref.source.names[ref.index]
    for branch in ref.source.query.branches if ref.source.query else ():
        for output in branch.outputs[ref.index : ref.index + 1]:
            if any(syntax.called(node) in ("sum", "total", "count") for node in output.node.walk()):
                yield "total"
            yield from (name for inner in query.analysis.refs(output.node) for name in _names(query, inner))


def _is_event(source: Source) -> bool:
    return bool(_words(name_of(source)) & _EVENTS)


def _records_uses(source: Source) -> bool:
    return _is_event(source) or any(_words(name) & _QUANTITIES for name in source.names)
