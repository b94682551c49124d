"""Running caller SQL: judge it, choose its engine, hand over its rows, and check it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

import duckdb
from sqlglot import exp

from tabulite_mcp.casting import grammar
from tabulite_mcp.common.errors import CopyUnusable, TabuliteError
from tabulite_mcp.common.notices import Notice, shorten
from tabulite_mcp.common.sqltext import without_terminator
from tabulite_mcp.database.duckdb.columnar import stream
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guard import require_sql_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row
from tabulite_mcp.query import checks, duckdb_dialect, offload
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import Unparsable
from tabulite_mcp.query.checks.context import cast_of
from tabulite_mcp.query.declared import Types, declared_types
from tabulite_mcp.specs.records import Table

T = TypeVar("T")
Consumer = Callable[[list[str], Iterator[Row]], T]

_FEW_ROWS = 5000  # Up to here SQLite answers before DuckDB has planned.
_SLOW_SECONDS = 0.5
_log = logging.getLogger(__name__)


@dataclass
class Answer(Generic[T]):
    value: T
    engine: str
    tables: list[Table]
    warnings: list[Notice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def sources(self) -> dict[str, str]:
        """The hash of each file that it rests on, for the log of exports."""
        return {table.entry.path: table.entry.sha256 for table in self.tables}


def execute(
    session: Session,
    sql: str,
    dialect: str,
    consume: Consumer[T],
    most: int | None = None,
    declare: Callable[[Types], None] | None = None,
    outside: duckdb_dialect.Outside | None = None,
    parameters: Parameters = NO_PARAMETERS,
) -> Answer[T]:
    """`consume` gets the column names and the rows, of which it wants at `most` so many.

    If DuckDB fails part-way, `consume` is called again with SQLite's rows, and must start afresh.
    `declare` is told the columns' types before that. With `outside`, a query in DuckDB's dialect reads that
    data and no table; it has no profile, so nothing is checked.
    """
    require_sql_text(sql)
    sql = without_terminator(sql, dialect)
    if dialect == "duckdb":
        needs = duckdb_dialect.prepare(session, sql, outside)
        read = [] if outside else list(needs.tables)
    else:
        read = session.sqlite.prepare(sql, session.deadline, parameters)
    tables = [table for name in read if (table := session.find(name))]
    if session.may_rebuild:
        session.columnar.require_copies(tables)
    analysis = _analyse(sql, dialect, (lambda _: None) if outside else session.find, parameters)

    def hand_over(columns: list[str], rows: Iterator[Row], bound: list[str] | None = None) -> T:
        if declare:
            declare(declared_types(analysis, columns, bound))
        return consume(columns, rows)

    if dialect == "duckdb":
        with duckdb_dialect.run(session, sql, needs, outside, parameters) as (columns, types, rows):
            answer = Answer(hand_over(columns, rows, types), "duckdb", tables)
    else:
        answer = _in_default_dialect(session, sql, parameters, analysis, tables, hand_over, most)
    if outside is None:
        answer.warnings, notes = checks.check(session, analysis, read)
        if notes:
            answer.notes.insert(0, shorten(" ".join(notes), session.config.max_result_chars // 8))
    return answer


def first_rows(most: int | None) -> Consumer[list[Row]]:
    """A consumer that keeps so many rows, or with None all."""
    return lambda _, rows: list(islice(rows, most))


def _analyse(
    sql: str, dialect: str, find_table: Callable[[str], Table | None], parameters: Parameters
) -> Analysis | None:
    try:
        analysis = Analysis(sql, dialect, find_table, parameters)
    except Exception as error:  # The engines decide what is valid. What we cannot follow still runs.
        if not isinstance(error, Unparsable | RecursionError):
            _log.exception("A query could not be analysed")
        return None
    for cast in filter(None, map(cast_of, analysis.tree.find_all(exp.Anonymous))):
        grammar(cast.type, cast.format)  # An unknown format is an error even where no row reaches it.
    return analysis


def _in_default_dialect(
    session: Session,
    sql: str,
    parameters: Parameters,
    analysis: Analysis | None,
    tables: list[Table],
    consume: Consumer[T],
    most: int | None,
) -> Answer[T]:
    mode, obstacle = session.config.accelerate, None
    if mode == "always" or (mode == "auto" and sum(table.entry.row_count for table in tables) > _FEW_ROWS):
        try:
            return Answer(_offloaded(session, analysis, tables, consume, most), "duckdb", tables)
        except offload.Unsupported as error:
            obstacle = f"It ran on SQLite, not the much faster columnar engine, because of: {error}."
    started = time.monotonic()
    try:
        with session.sqlite.run(sql, session.deadline, parameters) as rows:
            value = consume(*rows)
    except TabuliteError as error:
        if error.code == "timeout" and obstacle:
            raise TabuliteError("timeout", f'{error.message} {obstacle} Avoid that, or use dialect="duckdb".') from None
        raise
    is_slow = time.monotonic() - started > _SLOW_SECONDS
    return Answer(value, "sqlite", tables, notes=[obstacle] if obstacle and is_slow else [])


def _offloaded(
    session: Session, analysis: Analysis | None, tables: list[Table], consume: Consumer[T], most: int | None
) -> T:
    """Raises `Unsupported` whenever SQLite should run the query instead."""
    if analysis is None:
        raise offload.Unsupported("syntax that the translator cannot parse")
    try:
        plan = offload.plan(analysis, tables, most)
    except offload.Unsupported:
        raise
    except Exception as error:
        if not isinstance(error, RecursionError):
            _log.exception("A query could not be translated")
        raise offload.Unsupported("a query too intricate to translate") from error
    is_streamed = most is None and plan.is_bare_scan
    try:
        with (
            session.columnar.frugally(len(plan.values)) if is_streamed else nullcontext(),
            session.columnar.using(plan.tables, session.deadline) as duck,
        ):
            duck.execute(plan.sql)
            return consume(plan.columns, plan.finish(stream(duck)))
    except CopyUnusable as error:
        if session.may_rebuild:
            raise
        raise offload.Unsupported("a columnar copy that is being rebuilt") from error
    except (duckdb.Error, MemoryError) as error:
        session.deadline.check()
        if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
            session.columnar.close()  # Gives its memory to SQLite.
        raise offload.Unsupported(offload.why_it_failed(error)) from error
