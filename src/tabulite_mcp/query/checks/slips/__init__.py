"""Units, and slips of SQL that run without an error."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.slips import groups

CHECKS: list[Check] = [groups.split_groups]
