"""export_query: a whole result, streamed to a new file."""

import os
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite import Row
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.exporter.formats import WRITERS
from tabulite_mcp.notices import Notice
from tabulite_mcp.queries.execute import execute
from tabulite_mcp.results import Document, with_warnings
from tabulite_mcp.security import safe_export_name
from tabulite_mcp.workspace import require_space, scratch

_BATCH_BYTES = 1 << 20


def export_query(
    session: Session,
    sql: str,
    file_name: str | None,
    dialect: str,
    escape_formulas: bool,
    warnings: Sequence[Notice] = (),
    logged_sql: str | None = None,
) -> Document:
    stem, extension = safe_export_name(file_name or "export")
    extension = extension or "csv"
    if extension not in WRITERS:
        known = ", ".join(f".{name}" for name in WRITERS)
        raise TabuliteError("unsupported_format", f"Cannot write '.{extension}'. End file_name in one of {known}.")
    exports = session.workspace.exports
    # Staged beside its destination, which may be a mount of its own.
    with scratch(exports) as folder:
        staged = folder / "partial"

        def write(columns: list[str], rows: Iterator[Row]) -> tuple[int, int]:
            with staged.open("w", encoding="utf-8", newline="") as stream:
                writer = WRITERS[extension](columns, escape_formulas)
                stream.write(writer.start())
                written, batch_rows = 0, 1
                while batch := list(islice(rows, batch_rows)):
                    text = writer.rows(batch)
                    require_space(folder, len(text))
                    session.deadline.check()
                    stream.write(text)
                    written += len(batch)
                    session.report(written, None, f"{written:,} rows written")
                    batch_rows = max(1, min(batch_rows * 4, 4096, _BATCH_BYTES * len(batch) // len(text)))
                stream.write(writer.end())
                stream.flush()
                os.fsync(stream.fileno())
            return written, writer.escaped

        answer = execute(session, sql, dialect, write)
        size = staged.stat().st_size
        name = _publish(staged, exports, stem, extension)
    row_count, escaped = answer.value
    sources = {table.entry.path: table.entry.sha256 for table in answer.tables}
    session.catalog.save_export(name, logged_sql or sql, dialect, row_count, sources)
    body: Document = {
        "status": "exported",
        "file_name": name,
        "relative_path": f"{exports.name}/{name}",
        "row_count": row_count,
        "file_size_bytes": size,
        "engine": answer.engine,
    }
    notes = [answer.note] if answer.note else []
    if escaped:
        body["escaped_formulas"] = escaped
        notes.append(
            "Cells that a spreadsheet would run as formulas got a leading '. escape_formulas=false writes exact text."
        )
    return with_warnings(
        [*warnings, *answer.warnings],
        body | ({"note": " ".join(notes)} if notes else {}),
        session.config.max_result_chars,
    )


def _publish(staged: Path, exports: Path, stem: str, extension: str) -> str:
    """Give the finished file the first name that is free, atomically."""
    for number in count(1):
        target = exports / f"{stem}{f'_{number}' if number > 1 else ''}.{extension}"
        try:
            try:
                os.link(staged, target)
            except FileExistsError:
                raise
            except OSError:  # A file system without hard links: reserve the name, then move in.
                target.touch(exist_ok=False)
                staged.replace(target)
        except FileExistsError:
            continue
        break
    return target.name
