"""Order and time: what is sorted, cut off or put into periods."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.order import (
    date_codes,
    day_numbers,
    last_period,
    made_text,
    offsets,
    text_order,
    ties,
    weeks,
)

CHECKS: list[Check] = [
    date_codes.null_dates,
    day_numbers.misread_numbers,
    made_text.formatted_numbers,
    made_text.text_equal_to_real,
    text_order.text_order,
    offsets.periods_in_utc,
    weeks.split_weeks,
    last_period.partial_last_period,
    ties.ties_at_limit,
    ties.ties_at_row_number,
]
