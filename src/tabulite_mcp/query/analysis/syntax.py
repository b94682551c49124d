"""Parsing with sqlglot, and helpers for inspecting its syntax trees."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.sqlite.statistics import AGGREGATES as STATISTICS

Node = exp.Expr

# Aggregates that do arithmetic on their input, and so read text as numbers.
SUMS = {"sum", "total", "avg", "mean", "fsum", "favg", "quantile_cont", "quantile_disc", *STATISTICS}
AGGREGATES = {"count", "count_if", "min", "max", "group_concat", "string_agg", "json_group_array", "list", *SUMS}
AGGREGATES |= {"approx_distinct", "approx_percentile"}  # Trino's.
# Functions whose arguments are not a plain list, as in CAST(x AS TEXT), and so need sqlglot's special parsers.
_OWN_SYNTAX = {"sqlite": ("CAST",), "duckdb": ("CAST", "TRY_CAST", "EXTRACT", "POSITION")}
_OWN_SYNTAX |= dict.fromkeys(("postgres", "trino"), (*_OWN_SYNTAX["duckdb"], "SUBSTRING", "TRIM", "OVERLAY"))
_SPAN, _END = "span", "end of select"  # Keys of a node's `meta`.

logging.getLogger("sqlglot").setLevel(logging.ERROR)


class Unparsable(Exception):
    """sqlglot cannot read SQL that its engine may well accept."""


@cache
def _grammar(dialect: str) -> tuple[Dialect, Any]:
    """The dialect, and a parser class that leaves function calls as written, as `exp.Anonymous` nodes.

    sqlglot's default parser renames functions and reorders their arguments, for transpiling.
    """
    known = Dialect.get_or_raise(dialect)
    base = known.parser_class
    special = {name: base.FUNCTION_PARSERS[name] for name in _OWN_SYNTAX[dialect]}
    changes: dict[str, Any] = {"FUNCTIONS": {}, "FUNCTION_PARSERS": special}
    if dialect == "duckdb":  # For `PIVOT t ON k IN ('x' AS y)`.
        changes["_parse_in"] = lambda self, this, alias=False: base._parse_in(self, this, alias=True)
    else:
        known.to_json_path = lambda path: path  # type: ignore[method-assign]  # Keeps the path of `->>` as written.
        changes |= _recording_spans(base)
    if dialect == "postgres":
        known.NORMALIZE_NOT_NULL = True  # As in the other dialects, IS NOT NULL is a NOT around IS NULL.
    if dialect == "trino":
        changes["TYPE_LITERAL_PARSERS"] = base.TYPE_LITERAL_PARSERS | {exp.DType.DECIMAL: _decimal_literal}
    return known, type("VerbatimParser", (base,), changes)


def _decimal_literal(parser: Any, text: Node, kind: Node) -> Node:
    """sqlglot would write DECIMAL '1.5' as a cast to DECIMAL, which has no places and so gives 2."""
    digits, places = sum(map(str.isdigit, text.name)), len(text.name.strip().partition(".")[2])
    return exp.Cast(this=text, to=exp.DataType.build(f"DECIMAL({digits}, {places})"))


def _recording_spans(base: Any) -> dict[str, Any]:
    """Parser methods that note where each query, WITH clause and item of a FROM clause stands in the text."""

    def recording(method: str) -> Callable[..., Node | None]:
        def parse_and_record(self: Any, *arguments: Any, **options: Any) -> Node | None:
            start = self._curr.start if self._curr else 0
            node: Node | None = getattr(base, method)(self, *arguments, **options)
            if node:
                first = node
                while isinstance(first, exp.SetOperation):
                    first = first.this
                if first is not node and _END in first.meta:  # A compound's first SELECT has no call of its own.
                    first.meta.setdefault(_SPAN, (start, first.meta[_END]))
                node.meta[_SPAN] = start, self._prev.end + 1
            return node

        return parse_and_record

    def after_first_select(self: Any, first: Node | None) -> Any:
        if first:
            first.meta.setdefault(_END, self._prev.end + 1)
        return base._parse_set_operations(self, first)

    methods = {name: recording(name) for name in ("_parse_select_query", "_parse_with", "_parse_table")}
    return methods | {"_parse_set_operations": after_first_select}


def span(node: Node) -> tuple[int, int] | None:
    """Where a query, a WITH clause or an item of a FROM clause starts and ends in SQL of SQLite's dialect."""
    found: tuple[int, int] | None = node.meta.get(_SPAN)
    return found


def parse(sql: str, dialect: str) -> Node:
    known, parser = _grammar(dialect)
    try:
        trees = [tree for tree in parser(dialect=known).parse(known.tokenize(sql), sql) if tree]
    except SqlglotError as error:
        raise Unparsable from error
    if len(trees) != 1 or isinstance(trees[0], exp.Command):
        raise Unparsable
    tree: Node = trees[0]
    for name in tree.find_all(exp.Identifier) if dialect == "postgres" else ():
        if not name.quoted:  # PostgreSQL folds it, so a probe that quotes it must too.
            name.set("this", fold_name(name.name))
    return tree


def with_values(tree: Node, parameters: Mapping[str, Any], are_typed: bool = False) -> Node:
    """Replace each placeholder, such as `:year`, with its value, so that the checks and the offload can see it.

    With `are_typed`, as on a server, a truth value is no integer and a float is no decimal.
    """
    for node in list(tree.find_all(exp.Placeholder)) if parameters else ():
        value, holder = parameters.get(node.name, ...), node.parent
        while isinstance(holder, exp.Paren | exp.Neg):
            holder = holder.parent
        # In ORDER BY or GROUP BY a bound 2 is a constant, where a literal would be a column's position.
        if isinstance(value, str | int | float | None) and not isinstance(holder, exp.Ordered | exp.Group):
            known = exp.convert(int(value) if isinstance(value, bool) and not are_typed else value)
            node.replace(exp.cast(known, "double") if are_typed and isinstance(value, float) else known)
    return tree


def unwrap(node: Node) -> Node:
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return node


def called(node: Node) -> str | None:
    """The name of the function that `node` calls, in lower case."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else None


def arguments(call: Node) -> list[Node]:
    """A call's arguments, without any DISTINCT or ORDER BY around them."""
    found = [item.this if isinstance(item, exp.Order) else item for item in call.expressions]
    return [inner for item in found for inner in (item.expressions if isinstance(item, exp.Distinct) else [item])]


def is_distinct(call: Node) -> bool:
    return any(
        isinstance(item.this if isinstance(item, exp.Order) else item, exp.Distinct) for item in call.expressions
    )


def with_filter(call: Node) -> Node:
    return call.parent if isinstance(call.parent, exp.Filter) and call.arg_key == "this" else call


def with_clauses(call: Node) -> Node:
    """A call with its FILTER and OVER, if it has them."""
    return window_of(call) or with_filter(call)


def window_of(call: Node) -> exp.Window | None:
    """The OVER clause that applies to `call`, if any."""
    inner = with_filter(call)
    return inner.parent if isinstance(inner.parent, exp.Window) and inner.arg_key == "this" else None


def is_aggregate(node: Node) -> bool:
    """Whether `node` calls an aggregate function, over a group or a window."""
    name = called(node)
    return name in AGGREGATES and (name not in ("min", "max") or len(arguments(node)) == 1)


def own_nodes(root: Node) -> Iterator[Node]:
    """`root` and its descendants. A nested query is yielded, but not entered."""
    return root.walk(prune=lambda node: node is not root and isinstance(node, exp.Query))


def conjuncts(node: Node | None) -> list[Node]:
    """Split a condition at its ANDs: `a AND (b AND c)` gives [a, b, c]."""
    if node is None:
        return []
    node = unwrap(node.this if isinstance(node, exp.Where) else node)
    return [part for side in node.flatten() for part in conjuncts(side)] if isinstance(node, exp.And) else [node]


def string_value(node: Node) -> str | None:
    node = unwrap(node)
    return node.name if isinstance(node, exp.Literal) and node.is_string else None


def number_value(node: Node) -> int | float | None:
    node = unwrap(node)
    if isinstance(node, exp.Neg):
        inner = number_value(node.this)
        return None if inner is None else -inner
    if not isinstance(node, exp.Literal) or node.is_string:
        return None
    return int(node.name) if node.name.isdigit() and len(node.name) < 30 else float(node.name)
