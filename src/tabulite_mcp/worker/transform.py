"""transform_table in a worker: the steps become one query, which takes the path of any other."""

from collections.abc import Mapping
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, take
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.answers import query_sql
from tabulite_mcp.query.execute import execute, first_rows
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.steps import read_steps
from tabulite_mcp.specs.steps.frame import Frame
from tabulite_mcp.worker.mask_key import mask_key


class _World:
    def __init__(self, session: Session) -> None:
        self._session = session

    def table(self, name: str) -> Table:
        return self._session.table(name)

    def rows(self, sql: str, most: int) -> list[Row]:
        return execute(self._session, f"{sql} LIMIT {most}", "duckdb", first_rows(most)).value

    def secret(self) -> bytes:
        return mask_key(self._session.workspace)


def compile_steps(session: Session, table: str, steps: list[Mapping[str, Any]]) -> str:
    frame = _apply(session, table, steps)
    return frame.query(", ".join(item.sql for item in frame.fields))


def _apply(session: Session, table: str, steps: list[Mapping[str, Any]]) -> Frame:
    frame = Frame(_World(session)).open(table)
    for number, step in enumerate(read_steps(steps), 1):
        try:
            frame = step.apply(frame)
        except TabuliteError as error:
            raise TabuliteError(error.code, f"Step {number} ({steps[number - 1]['op']}): {error}") from None
    if not frame.fields:
        raise TabuliteError("invalid_argument", "The steps leave no column. Keep at least one.")
    return frame


def preview_transform(
    session: Session, table: str, steps: list[Mapping[str, Any]], warnings: list[Notice], note: str | None
) -> Document:
    frame, config = _apply(session, table, steps), session.config
    names = [item.sql for item in frame.fields]
    shown = take(names, config.max_result_chars // 3) or names[:1]
    if len(shown) < len(names):
        note = f"Shows the first {len(shown)} of {len(names)} columns; a select step shows others. {note or ''}".strip()
    sql = f"{frame.query(', '.join(shown))} LIMIT {config.max_rows + 1}"
    return query_sql(session, sql, "duckdb", None, warnings, note)
