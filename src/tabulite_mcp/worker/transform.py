"""transform_table in a worker: the steps are compiled to one DuckDB query, which then runs like any other."""

import secrets
from pathlib import Path

from filelock import FileLock

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guard import require_sql_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Row
from tabulite_mcp.exporter.export import export_query
from tabulite_mcp.query.answers import leading_columns, query_result
from tabulite_mcp.query.engines.base import Statement, first_rows
from tabulite_mcp.query.engines.duckdb import WorkspaceDuckdb
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import ExportQuery, ExportTransform, PreviewTransform
from tabulite_mcp.specs.steps import read_steps
from tabulite_mcp.specs.steps.frame import Frame
from tabulite_mcp.specs.steps.masking import without_keys


class _Lookups:
    """What the steps ask of the workspace."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def table(self, name: str) -> Table:
        return self._session.table(name)

    def rows(self, sql: str, most: int) -> list[Row]:
        """Judged like any query, but not checked: that can take seconds, and the finished query gets the warnings."""
        engine, sql = WorkspaceDuckdb(self._session), f"{sql} LIMIT {most}"
        require_sql_text(sql)
        with engine.reading(engine.judge(sql, NO_PARAMETERS)) as tables:
            return engine.run(Statement(sql, NO_PARAMETERS, None, tables, most), first_rows(most)).value

    def secret(self) -> bytes:
        return _mask_key(self._session.workspace)


def preview_transform(session: Session, request: PreviewTransform) -> Result:
    frame, config = _apply(session, request.table, request.steps), session.config
    notes = [*frame.notes, request.note]
    names = [item.sql for item in frame.fields]
    shown = leading_columns(names, config.max_result_chars)
    if len(shown) < len(names):
        notes.insert(0, f"Shows the first {len(shown)} of {len(names)} columns; a select step shows others.")
    most = min(request.limit or config.max_rows, config.max_rows)
    sql = f"{frame.query(', '.join(shown))} LIMIT {most + 1}"
    return query_result(session, WorkspaceDuckdb(session), sql, most, " ".join(filter(None, notes)))


def export_transform(session: Session, request: ExportTransform) -> Result:
    frame = _apply(session, request.table, request.steps)
    sql = _whole(frame)
    export = ExportQuery(sql, "duckdb", request.file_name, request.escape_formulas)
    return export_query(session, export, logged_sql=without_keys(sql), is_transform=True).add(noted(*frame.notes))


def transform_sql(session: Session, table: str, steps: list[Document]) -> tuple[str, list[str]]:
    """DuckDB SQL for the whole result, which may hold a masking key; and the steps' notes."""
    frame = _apply(session, table, steps)
    return _whole(frame), frame.notes


def _whole(frame: Frame) -> str:
    return frame.query(", ".join(item.sql for item in frame.fields))


def _apply(session: Session, table: str, steps: list[Document]) -> Frame:
    frame = Frame(_Lookups(session)).open(table)
    for number, step in enumerate(read_steps(steps), 1):
        where, earlier = f"Step {number} ({step.op()})", len(frame.notes)
        try:
            frame = step.apply(frame)
        except TabuliteError as error:
            raise TabuliteError(error.code, f"{where}: {error}") from None
        frame.notes[earlier:] = [f"{where}: {note}" for note in frame.notes[earlier:]]
    if not frame.fields:
        raise TabuliteError("invalid_argument", "The steps leave no column. Keep at least one.")
    return frame


def _mask_key(workspace: Workspace) -> bytes:
    """The `mask` step's default key, created on first use. Reading takes no lock, as the workspace may be read-only."""
    file = workspace.mask_key
    if not _has_text(file):
        with FileLock(file.with_name(".mask.lock")):
            if not _has_text(file):
                file.touch(0o600)
                file.write_text(secrets.token_hex(32), encoding="ascii")
    return file.read_bytes().strip()


def _has_text(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0
