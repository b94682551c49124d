"""Joins that repeat rows or lose them."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.joins import fanout, mismatch, orphans

CHECKS: list[Check] = [fanout.join_fanout, mismatch.join_mismatch, orphans.orphans]
