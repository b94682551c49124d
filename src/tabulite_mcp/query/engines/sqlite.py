"""SQLite's dialect: on any database file, and on the workspace, where large queries are offloaded to DuckDB."""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

import duckdb

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.duckdb.columnar import stream
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import GuardedSqlite, Parameters, Row
from tabulite_mcp.query import offload
from tabulite_mcp.query.engines.base import Answer, Consumer, Native, Rows, Statement, T
from tabulite_mcp.specs.records import Table

_SLOW_SECONDS = 0.5
_log = logging.getLogger(__name__)


class SqliteFile:
    """A database that is not the workspace's, so its tables have no profile."""

    dialect = "sqlite"

    def __init__(self, session: Session, database: GuardedSqlite) -> None:
        self._session, self._database = session, database

    def judge(self, sql: str, parameters: Parameters) -> list[str]:
        self._database.prepare(sql, self._session.deadline, parameters)
        return []

    def reading(self, names: list[str]) -> AbstractContextManager[list[Table]]:
        return nullcontext([])

    def profile(self, name: str) -> Table | None:
        return None

    def run(self, statement: Statement, consume: Consumer[T]) -> Answer[T]:
        with self._database.run(statement.sql, self._session.deadline, statement.parameters) as (columns, rows):
            return Answer(consume(Rows(statement, columns, rows)), "sqlite", statement.tables)


class WorkspaceSqlite:
    dialect = "sqlite"

    def __init__(self, session: Session) -> None:
        self._session = session
        self._plain = SqliteFile(session, session.sqlite)

    def judge(self, sql: str, parameters: Parameters) -> list[str]:
        return self._session.sqlite.prepare(sql, self._session.deadline, parameters)

    def reading(self, names: list[str]) -> AbstractContextManager[list[Table]]:
        return nullcontext(self._session.will_read(names))

    def profile(self, name: str) -> Table | None:
        return self._session.find(name)

    def run(self, statement: Statement, consume: Consumer[T]) -> Answer[T]:
        mode, row_count = self._session.config.accelerate, sum(table.entry.row_count for table in statement.tables)
        if not (mode == "always" or (mode == "auto" and row_count > offload.FEW_ROWS)):
            return self._plain.run(statement, consume)
        try:
            return Answer(self._offloaded(statement, consume), "duckdb", statement.tables)
        except offload.Unsupported as error:
            obstacle = f"It ran on SQLite, not the much faster columnar engine, because of: {error}."
        started = time.monotonic()
        try:
            answer = self._plain.run(statement, consume)
        except TabuliteError as error:
            if error.code == "timeout":
                raise TabuliteError("timeout", f'{error} {obstacle} Avoid that, or use dialect="duckdb".') from None
            raise
        if time.monotonic() - started > _SLOW_SECONDS:
            answer.notes.append(obstacle)
        return answer

    def _offloaded(self, statement: Statement, consume: Consumer[T]) -> T:
        """Raises `Unsupported` whenever SQLite should run the query instead."""
        session = self._session
        try:
            plan = _plan(statement, session)
            is_streamed = statement.most_rows is None and plan.is_bare_scan
            with (
                session.columnar.for_one_pass(len(plan.values)) if is_streamed else nullcontext(),
                session.columnar.using(plan.tables, session.deadline) as duck,
            ):
                native = Native(duck, plan.sql, types) if (types := plan.final_types) else None
                return consume(Rows(statement, plan.columns, plan.finish(_rows_of(duck, plan.sql)), native=native))
        except TabuliteError as error:
            if error.code != "busy":
                raise
            raise offload.Unsupported("a columnar copy that is being rebuilt") from error
        except (duckdb.Error, MemoryError) as error:
            session.deadline.check()
            if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
                session.columnar.close()  # Gives its memory to SQLite.
            raise offload.Unsupported(offload.why_it_failed(error)) from error


def _rows_of(duck: duckdb.DuckDBPyConnection, sql: str) -> Iterator[Row]:
    """The query runs only when its first row is read."""
    duck.execute(sql)
    yield from stream(duck)


def _plan(statement: Statement, session: Session) -> offload.Plan:
    if statement.analysis is None:
        raise offload.Unsupported("syntax that the translator cannot parse")
    try:
        return offload.plan(statement.analysis, statement.tables, statement.most_rows, session)
    except (offload.Unsupported, TabuliteError, duckdb.Error, MemoryError):
        raise
    except Exception as error:
        if not isinstance(error, RecursionError):
            _log.exception("A query could not be translated")
        raise offload.Unsupported("a query too intricate to translate") from error
