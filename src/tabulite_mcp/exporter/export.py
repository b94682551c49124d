"""export_query: a whole result, streamed to a new file."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice

from tabulite_mcp.catalog.lineage import Exported, lasting
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.formats import WRITABLE
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.workspace import publish, scratch
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.formats import TextSink
from tabulite_mcp.exporter.native import natively_if_possible, write_natively
from tabulite_mcp.exporter.parquet import ParquetSink
from tabulite_mcp.exporter.sink import Sink, Target
from tabulite_mcp.query.checks.rows import roles
from tabulite_mcp.query.declared import declared_types, stored_columns
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Rows
from tabulite_mcp.query.execute import execute
from tabulite_mcp.security import safe_export_name
from tabulite_mcp.specs.requests import ExportQuery

_BATCH_BYTES = 1 << 20
_EXTENSIONS = [extension for item in WRITABLE for extension in item.extensions]
_TYPED_FORMATS = ("parquet", "xlsx")


def export_query(
    session: Session, request: ExportQuery, logged_sql: str | None = None, is_transform: bool = False
) -> Result:
    """Run the query and write all its rows to a new file in the exports folder.

    `logged_sql` is recorded in the catalog in place of the real SQL, which may hold a masking key. Where it can, DuckDB
    writes the file itself: for a query that is offloaded to it, and for a transform, whose memory may grow.
    """
    exports = session.config.exports
    stem, extension = safe_export_name(request.file_name or "export", exports)
    extension = extension or "csv"
    if f".{extension}" not in _EXTENSIONS:
        known = ", ".join(name for name in _EXTENSIONS if not name.endswith(".gz"))
        raise TabuliteError(
            "unsupported_format",
            f"Cannot write '.{extension}'. End file_name in one of {known}; a text format may add .gz.",
        )
    # Write inside the exports folder: it may be a separate mount, and a move between mounts is not atomic.
    with scratch(exports.path) as folder:
        staged, as_text = folder / "partial", None

        def write(try_native: bool, rows: Rows) -> tuple[int, Sink | None]:
            types = declared_types(rows) if extension in _TYPED_FORMATS else []
            target = Target(staged, rows.columns, types, request.escape_formulas)
            nonlocal as_text
            as_text = _numbers_as_text(rows) if extension in _TYPED_FORMATS else None
            if try_native and rows.native and (is_transform or request.dialect == "sqlite"):
                return write_natively(session, rows.native, target, extension), None
            with ExitStack() as cleanup:
                sink = _open_sink(target, extension, cleanup)
                return write_all(session, rows.stream, sink), sink

        engine = engine_for(session, request.dialect, request.connection)
        answer = natively_if_possible(
            lambda try_native: execute(
                session, engine, request.sql, partial(write, try_native), suggest=not is_transform
            )
        )
        row_count, sink = answer.value
        if sink:
            sink.finish(session)
        # If the file is ever imported, that table goes stale with these, and repeats their doubts.
        if inputs := session.inputs():
            Exported(inputs, lasting(answer.warnings, "The query that exported it")).file(session.workspace, staged)
        saved = publish(staged, exports, stem, extension)
    session.catalog.save_export(
        saved["file_name"], logged_sql or request.sql, request.dialect, row_count, answer.sources
    )
    body: Document = {"status": "exported", **saved, "row_count": row_count, "engine": answer.engine}
    notes = [*answer.notes, *(sink.notes if sink else ()), as_text]
    if sink and sink.escaped:
        body["escaped_formulas"] = sink.escaped
        notes.append(
            "Cells that a spreadsheet would run as formulas got a leading '. escape_formulas=false writes exact text."
        )
    return Result(body | noted(*notes), [*answer.warnings, *(sink.warnings if sink else ())])


def _numbers_as_text(rows: Rows) -> str | None:
    """A note on the stored amounts that the query passes on without a cast, which the file's user cannot sum."""
    casts = {
        name: stored.recommended.sql(stored.sql_name)
        for name, stored in zip(rows.columns, stored_columns(rows), strict=True)
        if stored and stored.recommended and roles.is_amount(stored)
    }
    if not casts:
        return None
    return (
        f"Wrote the numbers in {examples(casts)} as text, as they are stored, so they cannot be summed. Select each "
        f"with its cast, as in {next(iter(casts.values()))}, or use export_report, which writes them as numbers."
    )


def _open_sink(target: Target, extension: str, cleanup: ExitStack) -> Sink:
    if extension == "xlsx":
        from tabulite_mcp.exporter.xlsx import XlsxSink  # Imported late, so that workers start faster.

        return XlsxSink(target, cleanup)
    return ParquetSink(target, cleanup) if extension == "parquet" else TextSink(target, extension, cleanup)


def write_all(session: Session, rows: Iterator[Row], sink: Sink) -> int:
    """Write all rows, in batches that grow to about `_BATCH_BYTES`. Returns the number of rows."""
    written, batch_rows = 0, 1
    while batch := list(islice(rows, batch_rows)):
        session.deadline.check()
        size = sink.write(batch)
        written += len(batch)
        session.report(written, None, f"{written:,} rows written")
        batch_rows = max(1, min(batch_rows * 4, 4096, _BATCH_BYTES * len(batch) // size))
    sink.end()
    return written
