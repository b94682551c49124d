"""Filters that miss rows which were meant, or take rows which were not."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.filters import literals, near

CHECKS: list[Check] = [literals.mismatched_literals, near.near_values]
