"""Leaving no route unchecked: seeing through views, PIVOT and the like, and saying what stays hidden."""

from tabulite_mcp.query.checks.coverage.blind import blind_spots
from tabulite_mcp.query.checks.coverage.spelling import spelled_out
from tabulite_mcp.query.checks.coverage.stacks import told_once
from tabulite_mcp.query.checks.coverage.summaries import summarized_text

__all__ = ["CHECKS", "blind_spots", "spelled_out", "told_once"]

CHECKS = (summarized_text,)
