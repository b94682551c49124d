"""How text becomes numbers and dates, and what is lost on the way."""

from tabulite_mcp.query.checks.casts import centuries, coercions, division, lax, native, strict
from tabulite_mcp.query.checks.context import Check

CHECKS: list[Check] = [
    lax.lax_casts,
    coercions.dates_as_numbers,
    coercions.cast_of_a_cast,
    coercions.words_as_flags,
    coercions.cleaning_by_hand,
    strict.strict_casts,
    centuries.future_years,
    native.native_casts,
    division.integer_division,
    division.buckets_of_reals,
]
