"""Rows and values that are not data: totals, placeholders, repeats and gaps."""

from tabulite_mcp.query.checks.context import Check
from tabulite_mcp.query.checks.rows.cautions import scoped_cautions
from tabulite_mcp.query.checks.rows.damaged import damaged_ids
from tabulite_mcp.query.checks.rows.duplicates import duplicated_rows
from tabulite_mcp.query.checks.rows.labels import sparse_labels
from tabulite_mcp.query.checks.rows.parents import repeated_amounts
from tabulite_mcp.query.checks.rows.sentinels import sentinels
from tabulite_mcp.query.checks.rows.totals import totals_with_parts

CHECKS: list[Check] = [
    scoped_cautions,
    sentinels,
    damaged_ids,
    sparse_labels,
    totals_with_parts,
    repeated_amounts,
    duplicated_rows,
]
