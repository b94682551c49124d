"""Missing values that a comparison drops or an ordering ranks."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.nulls import negations, not_in, operands, ordering, otherwise, shares, words

CHECKS: list[Check] = [
    not_in.null_in_subquery,
    ordering.under_limit,
    ordering.under_rank,
    negations.dropped_rows,
    otherwise.labelled_by_else,
    shares.blanks_in_shares,
    operands.lost_sums,
    operands.lost_concatenations,
    words.missing_as_words,
]
