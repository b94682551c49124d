"""export_query: a whole result, streamed to a new file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.formats import WRITABLE
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, with_warnings
from tabulite_mcp.common.workspace import publish, scratch
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.formats import TextSink
from tabulite_mcp.exporter.native import NotNative, write_natively
from tabulite_mcp.exporter.parquet import ParquetSink
from tabulite_mcp.exporter.sink import Sink, Target
from tabulite_mcp.query.declared import Types
from tabulite_mcp.query.duckdb_dialect import Result
from tabulite_mcp.query.execute import execute
from tabulite_mcp.security import safe_export_name

_BATCH_BYTES = 1 << 20
_EXTENSIONS = [extension for item in WRITABLE for extension in item.extensions]
_TYPED = ("parquet", "xlsx")


def export_query(
    session: Session,
    sql: str,
    file_name: str | None,
    dialect: str,
    escape_formulas: bool,
    warnings: Sequence[Notice] = (),
    logged_sql: str | None = None,
    try_native: bool = False,
) -> Document:
    """`try_native` is for our own DuckDB SQL, whose columns have distinct names and whose memory need not be flat."""
    exports = session.config.exports
    stem, extension = safe_export_name(file_name or "export", exports)
    extension = extension or "csv"
    if f".{extension}" not in _EXTENSIONS:
        known = ", ".join(name for name in _EXTENSIONS if not name.endswith(".gz"))
        raise TabuliteError(
            "unsupported_format",
            f"Cannot write '.{extension}'. End file_name in one of {known}; a text format may add .gz.",
        )
    # Staged beside its destination, which may be a mount of its own.
    with scratch(exports.path) as folder:
        staged = folder / "partial"
        types: Types = []

        def declare(declared: Types) -> None:
            types[:] = declared

        def write(columns: list[str], rows: Iterator[Row]) -> tuple[int, Sink | None]:
            target = Target(staged, columns, types, escape_formulas)
            if try_native and isinstance(rows, Result) and "BOOLEAN" not in types:
                return write_natively(session, rows, target, extension), None
            with ExitStack() as cleanup:
                sink = _open_sink(target, extension, cleanup)
                return _pour(session, rows, sink), sink

        run = partial(execute, session, sql, dialect, write, declare=declare if extension in _TYPED else None)
        try:
            answer = run()
        except NotNative:
            try_native = False
            answer = run()
        row_count, sink = answer.value
        if sink:
            sink.finish(session)
        saved = publish(staged, exports, stem, extension)
    session.catalog.save_export(saved["file_name"], logged_sql or sql, dialect, row_count, answer.sources)
    body: Document = {"status": "exported", **saved, "row_count": row_count, "engine": answer.engine}
    notes = [*answer.notes, *(sink.notes if sink else ())]
    if sink and sink.escaped:
        body["escaped_formulas"] = sink.escaped
        notes.append(
            "Cells that a spreadsheet would run as formulas got a leading '. escape_formulas=false writes exact text."
        )
    return with_warnings(
        [*warnings, *answer.warnings, *(sink.warnings if sink else ())],
        body | ({"note": " ".join(notes)} if notes else {}),
        session.config.max_result_chars,
    )


def _open_sink(target: Target, extension: str, cleanup: ExitStack) -> Sink:
    if extension == "xlsx":
        from tabulite_mcp.exporter.xlsx import XlsxSink  # Its library would slow every reader's start.

        return XlsxSink(target, cleanup)
    return ParquetSink(target, cleanup) if extension == "parquet" else TextSink(target, extension, cleanup)


def _pour(session: Session, rows: Iterator[Row], sink: Sink) -> int:
    """Write all rows, in batches of a steady size in bytes. Returns how many there were."""
    written, batch_rows = 0, 1
    while batch := list(islice(rows, batch_rows)):
        session.deadline.check()
        size = sink.write(batch)
        written += len(batch)
        session.report(written, None, f"{written:,} rows written")
        batch_rows = max(1, min(batch_rows * 4, 4096, _BATCH_BYTES * len(batch) // size))
    sink.end()
    return written
