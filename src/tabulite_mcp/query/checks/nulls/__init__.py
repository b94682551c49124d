"""Missing values that a comparison drops or an ordering ranks."""

from tabulite_mcp.query.checks.context import Check

CHECKS: list[Check] = []
