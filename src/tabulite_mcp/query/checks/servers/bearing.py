"""The checks that run on a server, each with a test of the syntax that says whether it bears on a query.

The tests see a query whose tables are not known yet. If none holds, the server is asked nothing.
"""

from collections.abc import Callable

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.casts import declared, division, native, strict
from tabulite_mcp.query.checks.context import Check, Context
from tabulite_mcp.query.checks.filters import range_ends
from tabulite_mcp.query.checks.joins import counts, fanout, undone, unmatched
from tabulite_mcp.query.checks.nulls import negations, not_in, operands, ordering, otherwise
from tabulite_mcp.query.checks.order import inner_order, text_order
from tabulite_mcp.query.checks.order.uses import ordered
from tabulite_mcp.query.checks.slips import calls, conditions, quoting

_Test = Callable[[Context], bool]


def _has(*types: type[Node]) -> _Test:
    return lambda query: any(query.find(*types))


def _calls(*names: str) -> _Test:
    return lambda query: any(query.calls(*names))


def _may_round(query: Context) -> bool:
    return query.rules.keeps_scale and (any(query.find(exp.Div)) or any(query.calls("avg")))


def _tries_casts(query: Context) -> bool:
    return any(query.find(exp.TryCast)) or any(query.calls("try"))


def _may_be_text(query: Context, node: Node) -> bool:
    node = query.tracer.definition(node)
    if query.kinds.of(node) or syntax.called(node) in syntax.SUMS:
        return False
    if options := query.tracer.alternatives(node):
        return any(_may_be_text(query, option) for option in options)
    return isinstance(node, exp.Column | exp.Anonymous | exp.Trim | exp.Cast)


def _may_order_text(query: Context) -> bool:
    """A server refuses to compare text with a number or a date."""
    return any(_may_be_text(query, use.node) and not any(map(query.kinds.of, use.others)) for use in ordered(query))


def _orders_subquery(query: Context) -> bool:
    return any(inner_order.dropped(query))


def _negates(query: Context) -> bool:
    tests = filter(negations.is_negation, query.find(exp.NEQ, exp.Not, exp.Like, exp.ILike))
    return any(not isinstance(syntax.unwrap(test.this), exp.Is | exp.Exists) for test in tests)


def _may_rank_null(query: Context) -> bool:
    is_cut = any(query.find(exp.Limit, exp.Fetch, exp.Window, exp.Distinct))
    is_first = any(term.args.get("nulls_first") for term in query.find(exp.Ordered))
    return (is_cut and is_first) or any(query.calls(*ordering.SHARES))


def _has_label_for_rest(query: Context) -> bool:
    defaults = (case.args.get("default") for case in query.find(exp.Case))
    return any(default and syntax.string_value(default) for default in defaults)


def _sums_parts(query: Context) -> bool:
    return any(query.calls("sum")) and any(query.find(exp.Add, exp.Sub))


def _compares_null(query: Context) -> bool:
    return any(isinstance(node.parent, exp.EQ | exp.NEQ | exp.In | exp.If | exp.Paren) for node in query.find(exp.Null))


def _counts_expression(query: Context) -> bool:
    values = (query.tracer.definition(value) for call in query.calls("count") for value in syntax.arguments(call))
    return any(not isinstance(value, exp.Column | exp.Star | exp.Literal) for value in values)


def _may_quote_name(query: Context) -> bool:
    words = (node for node in query.find(exp.Literal) if node.is_string and any(map(str.isalpha, node.name)))
    return any(
        (select := query.probes.select_of(word)) and quoting.needs_a_column(query, select, word) for word in words
    )


# By subject. Those that need no probe come first, and the joins, which need most, last.
_CHECKS: list[tuple[str, Check, _Test]] = [
    ("slips", conditions.equals_null, _compares_null),
    ("slips", conditions.always_true, _negates),
    ("slips", quoting.quoted_names, _may_quote_name),
    ("slips", division.buckets_of_reals, _has(exp.Div)),
    ("order", inner_order.dropped_order, _orders_subquery),
    ("slips", calls.counted_conditions, _counts_expression),
    ("division", division.integer_division, _has(exp.Div)),
    ("division", division.rounded_decimals, _may_round),
    ("casts", strict.strict_casts, _calls(*FUNCTIONS)),
    ("casts", declared.typed_casts, _calls(*FUNCTIONS)),
    ("casts", declared.rough_sums, declared.may_sum_reals),
    ("casts", native.native_casts, _tries_casts),
    ("missing values", not_in.null_in_subquery, _negates),
    ("missing values", ordering.under_limit, _may_rank_null),
    ("missing values", ordering.under_distinct_on, _may_rank_null),
    ("missing values", ordering.under_rank, _may_rank_null),
    ("missing values", negations.dropped_rows, _negates),
    ("missing values", otherwise.labelled_by_else, _has_label_for_rest),
    ("missing values", operands.lost_sums, _sums_parts),
    ("missing values", operands.lost_concatenations, _has(exp.DPipe)),
    ("order", text_order.text_order, _may_order_text),
    ("dates", range_ends.short_upper_ends, range_ends.may_end_on_a_day),
    ("dates", range_ends.computed_upper_ends, range_ends.may_end_on_computed_day),
    ("joins", fanout.join_fanout, _has(exp.Join)),
    ("joins", undone.undone_outer_joins, _has(exp.Join)),
    ("joins", counts.counted_blanks, _has(exp.Join)),
    ("joins", unmatched.unmatched_rows, _has(exp.Join)),
]


def checks_for(query: Context) -> list[tuple[str, Check]]:
    return [(subject, check) for subject, check, bears in _CHECKS if bears(query)]
