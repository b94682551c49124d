"""Rows and values that are not data: totals, placeholders, repeats and gaps."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.rows.cautions import scoped_cautions

CHECKS: list[Check] = [scoped_cautions]
