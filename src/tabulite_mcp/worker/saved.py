"""Saved SQL in a worker. It takes the one query path, on the workspace or on a connection opened for the call."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, paged
from tabulite_mcp.common.sqltext import fold_name, without_terminator
from tabulite_mcp.database.duckdb import gate
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guard import check_text, read_only_error, require_sql_text
from tabulite_mcp.query.analysis.syntax import Unparsable, parse
from tabulite_mcp.query.answers import query_sql
from tabulite_mcp.query.duckdb_dialect import Outside
from tabulite_mcp.query.execute import execute, first_rows
from tabulite_mcp.reading.names import table_for, table_name
from tabulite_mcp.worker.connections.opening import Link


def run_saved(
    session: Session,
    sql: str,
    dialect: str,
    parameters: dict[str, Any],
    max_rows: int | None,
    connection: Document | None,
    source: Document | None,
    warnings: list[Notice],
) -> Document:
    if source:
        _require_unchanged(session, source)
    config = session.config
    session.config = replace(config, max_rows=max_rows or config.max_rows)
    try:
        with _opened(session, connection) as outside:
            return query_sql(session, sql, dialect, None, warnings, outside=outside, parameters=parameters)
    finally:
        session.config = config


@contextmanager
def _opened(session: Session, connection: Document | None) -> Iterator[Outside | None]:
    if connection is None:
        yield None
    else:
        with Link(**connection).opened(session) as outside:
            yield outside


def _require_unchanged(session: Session, source: Document) -> None:
    table = session.find(source["table"])
    held = table and (table.entry.sha256, [table.entry.row_count, table.columns[0].name])
    if table is None or held != (source["sha256"], source["shape"]):
        raise TabuliteError("unknown_table", f"The table of '{source['path']}' has just been deleted or replaced.")


def name_tables(session: Session, sources: list[tuple[str, str | None]]) -> Document:
    """The table that an import would make of each path, with or without a name given."""
    return {"names": [table_name(table) if table else table_for(path) for path, table in sources]}


def check_saved(session: Session, connection: Document | None, statement: Document | None = None) -> Document:
    """Raise unless the connection is sound and the statement only reads. Workspace tables may not exist yet."""
    link = connection and Link(**connection)
    if statement is None:
        assert link
        link.check(session)
        return {}
    sql = statement["sql"]
    require_sql_text(sql)
    if statement["dialect"] == "duckdb":
        with session.columnar.using([], session.deadline) as duck:
            gate.judge(duck, sql)
        return {}
    sql = without_terminator(sql)
    check_text(sql)
    with _opened(session, connection):
        try:
            session.sqlite.prepare(sql, session.deadline, statement["parameters"])
        except TabuliteError as error:
            if link or error.code not in ("unknown_table", "unknown_column"):
                raise
            _require_select(sql)
    return {}


def _require_select(sql: str) -> None:
    """The authorizer never sees a statement whose table is missing. It will when the query is called."""
    try:
        tree = parse(sql, "sqlite")
    except Unparsable:
        return
    if isinstance(tree, exp.DML | exp.DDL):
        raise read_only_error(tree.key.upper())


def describe_connection(session: Session, connection: Document, offset: int, table: str | None = None) -> Document:
    link = Link(**connection)
    with link.opened(session) as outside:
        rows = execute(session, link.columns_sql, link.declared.dialect, first_rows(None), outside=outside).value
    tables: dict[str, list[Document]] = {}
    for owner, name, kind in rows:
        tables.setdefault(owner, []).append({"name": name, "type": kind})
    page = partial(paged, offset=offset, budget=session.config.max_result_chars)
    if table is None:
        return page({}, "tables", [{"name": name, "column_count": len(columns)} for name, columns in tables.items()])
    found = next((name for name in tables if fold_name(name) == fold_name(table)), None)
    if found is None:
        raise TabuliteError(
            "unknown_table", f"No table '{table}'. {did_you_mean(table, tables, f'Call {link.name}_tables.')}"
        )
    return page({"table": found}, "columns", tables[found])
