"""transform_table's confirmed write."""

from collections.abc import Mapping
from typing import Any

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.export import export_query
from tabulite_mcp.specs.steps.masking import without_keys
from tabulite_mcp.worker.transform import compile_steps


def export_transform(
    session: Session,
    table: str,
    steps: list[Mapping[str, Any]],
    file_name: str,
    escape_formulas: bool,
    warnings: list[Notice],
) -> Document:
    sql = compile_steps(session, table, steps)
    return export_query(
        session, sql, file_name, "duckdb", escape_formulas, warnings, without_keys(sql), try_native=True
    )
