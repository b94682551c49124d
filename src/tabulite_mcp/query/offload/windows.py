"""Translating a window definition: what goes inside OVER (…)."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node, number_value
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.aggregates import POSITIONAL, RANKS
from tabulite_mcp.query.offload.relations import Sort, order_by, require_only
from tabulite_mcp.query.offload.values import Unsupported, Value

# Multiples of 1/1024 up to this size add without rounding.
_STEPS, _LARGEST_KEY = 1024, 2**42


def specification(
    window: exp.Window, function: str, select: Select, translate: Callable[[Node], Value], rows: list[Sort]
) -> tuple[str, list[Sort], bool]:
    """Returns the definition's SQL, the order that the window sorts rows in, and whether its frame's start moves.

    `rows` is the order of the input rows.
    """
    parts = _inherited(window, select)
    partition = [Sort(v.sortable(translate(node))) for node in parts.get("partition_by", [])]
    terms = parts["order"].expressions if "order" in parts else []
    keys = [v.plain(translate(term.this)) for term in terms]
    unit, start, end = _frame(parts.get("spec"))
    if unit == "RANGE" and (start[0].isdigit() or end[0].isdigit()):
        keys = [_measurable(key, has_fraction="." in start + end) for key in keys]
    order = [Sort.of(term, key) for term, key in zip(terms, keys, strict=True)]
    frame = "" if function in RANKS or function in POSITIONAL else f"{unit} BETWEEN {start} AND {end}"
    is_whole = (start, end) == ("UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING")
    picks_a_row = function.endswith("_value")
    if picks_a_row and unit != "ROWS" and not is_whole:
        if function != "first_value" or start != "UNBOUNDED PRECEDING" or end != "CURRENT ROW":
            raise Unsupported(f"{function}() without a ROWS frame")
        frame = ""
    # Where the order of tied rows affects the result, keep them in input order, as SQLite's stable sort does.
    ties = rows if function in POSITIONAL or picks_a_row or (frame and unit == "ROWS" and not is_whole) else []
    parted = f"PARTITION BY {', '.join(sort.sql for sort in partition)}" if partition else ""
    return f"{parted} {order_by([*order, *ties])} {frame}", [*partition, *order], start != "UNBOUNDED PRECEDING"


def _measurable(key: Value, has_fraction: bool) -> Value:
    """The key of a RANGE frame with a distance. The engines add that on different sides, so the sum must be exact."""
    if not key.is_number:
        raise Unsupported("a RANGE frame with a distance over text")
    if key.type == "int" and key.bound < _LARGEST_KEY and not has_fraction:
        return key
    x = v.double(key)
    odd = f"abs({x}) >= {_LARGEST_KEY} OR {x} * {_STEPS} <> floor({x} * {_STEPS})"
    return Value(v.unless(odd, "a RANGE frame with a distance over inexact numbers", x), "real")


def _inherited(window: exp.Window, select: Select) -> dict[str, Any]:
    """The window's clauses, including those of any named window that it builds on."""
    require_only(window, "this", "alias", "partition_by", "order", "spec", "over")
    named = {fold_name(other.name): other for other in select.node.args.get("windows") or []}
    base = named.get(fold_name(window.alias))
    own = {key: part for key in ("partition_by", "order", "spec") if (part := window.args.get(key))}
    return (_inherited(base, select) if base and base is not window else {}) | own


def _frame(spec: Node | None) -> tuple[str, str, str]:
    if spec is None:
        return "RANGE", "UNBOUNDED PRECEDING", "CURRENT ROW"
    require_only(spec, "kind", "start", "start_side", "end", "end_side")
    unit = spec.text("kind").upper()

    def edge(key: str) -> str:
        distance, side = spec.args.get(key) or "CURRENT ROW", spec.text(f"{key}_side").upper()
        if isinstance(distance, str):
            return f"{distance.upper()} {side}".strip()
        count = number_value(distance) if isinstance(distance, Node) else None
        is_exact = isinstance(count, int) or (unit == "RANGE" and count and (count * _STEPS).is_integer())
        if count is None or not is_exact or not 0 <= count < 2**31:
            raise Unsupported(f"a {unit} frame with this distance")
        return f"{count} {side}"

    return unit, edge("start"), edge("end")
