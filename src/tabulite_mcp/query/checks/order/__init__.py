"""Order and time: what is sorted, cut off or put into periods."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.order import text_order

CHECKS: list[Check] = [text_order.text_order, text_order.numbers_made_text]
