"""Joins that repeat rows or lose them."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.joins import counts, fanout, mismatch, undone, unmatched

# `unmatched` is silent about keys that `mismatch` has explained, and so comes after it.
CHECKS: list[Check] = [
    fanout.join_fanout,
    undone.undone_outer_joins,
    counts.counted_blanks,
    mismatch.join_mismatch,
    unmatched.unmatched_rows,
]
