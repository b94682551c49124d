"""Rows and values that are not data: totals, placeholders, repeats and gaps."""

from tabulite_mcp.query.checks.context import Check

CHECKS: list[Check] = []
