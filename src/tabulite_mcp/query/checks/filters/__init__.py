"""Filters that miss rows which were meant, or take rows which were not."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.filters import (
    absent,
    codes,
    date_text,
    inside,
    letter_case,
    lists,
    literals,
    near,
    range_ends,
    scale,
    today,
    unmatched,
)

CHECKS: list[Check] = [
    literals.mismatched_literals,
    range_ends.short_upper_ends,
    range_ends.long_lower_ends,
    scale.thresholds,
    scale.unlike_columns,
    date_text.date_patterns,
    date_text.date_slices,
    near.missing_markers,
    near.unquoted_versions,
    near.other_spellings,
    absent.absent_values,
    absent.fruitless_searches,
    unmatched.unmatched_searches,
    codes.absent_numbers,
    lists.values_in_lists,
    letter_case.missed_by_case,
    inside.matches_inside_words,
    today.now_past_the_data,
]
