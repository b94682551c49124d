"""Writing a result for save_table: a Parquet file of text, which a writer then imports."""

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tabulite_mcp.database.duckdb.rows import timestamp_text
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.export import write_all
from tabulite_mcp.exporter.native import write_natively
from tabulite_mcp.exporter.parquet import ParquetSink
from tabulite_mcp.exporter.sink import Sink, Target, as_text
from tabulite_mcp.query.engines.base import Rows

# The types that DuckDB writes out as `as_text` would, and that the recommended casts read back exactly.
_PLAIN = re.compile(r"VARCHAR|U?(?:TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|DATE|TIMESTAMP|BOOLEAN")


def stage_rows(session: Session, rows: Rows, file: Path, try_native: bool) -> Sink | None:
    """Returns the sink, if there was one, which must be finished after the query. Raises `NotNative`."""
    width, native = len(rows.columns), rows.native
    target = Target(file, [f"c{index}" for index in range(width)], [None] * width, escape_formulas=False)
    if try_native and native and all(map(_PLAIN.fullmatch, native.types)):
        cells = ", ".join(_text_of(f"#{number}", kind) for number, kind in enumerate(native.types, 1))
        as_texts = replace(native, sql=f"SELECT {cells} FROM ({native.sql}\n)", types=["VARCHAR"] * width)
        write_natively(session, as_texts, target, "parquet", is_temporary=True)
        return None
    texts = ([cell if cell is None or type(cell) is str else as_text(cell) for cell in row] for row in rows.stream)
    with ExitStack() as cleanup:
        sink = ParquetSink(target, cleanup)
        write_all(session, texts, sink)
        return sink


def _text_of(cell: str, kind: str) -> str:
    return timestamp_text(cell) if kind == "TIMESTAMP" else f"CAST({cell} AS VARCHAR)"
