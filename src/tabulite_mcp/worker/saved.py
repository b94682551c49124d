"""Runs and checks saved queries in a worker, on the workspace or on a connection opened for the call."""

from contextlib import AbstractContextManager, nullcontext

from sqlglot import exp

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.common.sqltext import fold_name, without_terminator
from tabulite_mcp.database.duckdb import gate
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guard import check_text, read_only_error, require_sql_text
from tabulite_mcp.query.analysis.syntax import Unparsable, parse
from tabulite_mcp.query.answers import query_result
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Engine, first_rows
from tabulite_mcp.query.execute import execute
from tabulite_mcp.reading.names import table_for, table_name
from tabulite_mcp.specs import requests
from tabulite_mcp.worker.connections.opening import Connector
from tabulite_mcp.worker.servers import listings


def run_saved(session: Session, request: requests.RunSaved) -> Result:
    statement = request.statement
    if request.source:
        _require_unchanged(session, request.source)
    with _engine(session, request.connection, statement.dialect) as engine:
        return query_result(session, engine, statement.sql, parameters=statement.parameters, max_rows=request.max_rows)


def _engine(
    session: Session, connection: requests.NamedConnection | None, dialect: str
) -> AbstractContextManager[Engine]:
    return Connector(connection).opened(session) if connection else nullcontext(engine_for(session, dialect))


def _require_unchanged(session: Session, source: requests.FollowedSource) -> None:
    table = session.find(source.table)
    held = table and (table.entry.sha256, table.entry.row_count, table.columns[0].name)
    if held != (source.sha256, source.row_count, source.first_column):
        raise TabuliteError("unknown_table", f"The table of '{source.path}' has just been deleted or replaced.")


def name_tables(request: requests.NameTables) -> Document:
    return {"names": [table_name(table) if table else table_for(path) for path, table in request.sources]}


def check_connection(session: Session, request: requests.CheckConnection) -> Document:
    Connector(request.connection).check(session)
    return {}


def check_statement(session: Session, request: requests.CheckStatement) -> Document:
    """Raise unless the statement only reads. The workspace's tables may not exist yet."""
    statement = request.statement
    require_sql_text(statement.sql)
    sql = without_terminator(statement.sql, statement.dialect)
    if statement.dialect == "duckdb":  # Its gate needs no data, so no file is fetched and no database is locked.
        with session.columnar.using([], session.deadline) as duck:
            gate.judge(duck, sql)
        return {}
    if statement.dialect == "sqlite":
        check_text(sql)
    with _engine(session, request.connection, statement.dialect) as engine:
        try:
            engine.judge(sql, statement.parameters)
        except TabuliteError as error:
            if request.connection or error.code not in ("unknown_table", "unknown_column"):
                raise
            _require_select(sql)
    return {}


def _require_select(sql: str) -> None:
    """Refuse an obvious write at start-up, when the statement's table does not exist yet.

    SQLite fails on the missing table before it asks the authorizer. The authorizer still judges every actual call.
    """
    try:
        tree = parse(sql, "sqlite")
    except Unparsable:
        return
    if isinstance(tree, exp.DML | exp.DDL):
        raise read_only_error(tree.key.upper())


def describe_connection(session: Session, request: requests.DescribeConnection) -> Result:
    connector, table, offset = Connector(request.connection), request.table, request.offset
    if connector.declared.url:
        return listings.describe_connection(session, request)
    with connector.opened(session) as engine:
        rows = execute(session, engine, connector.columns_sql, first_rows(None)).value
    tables: dict[str, list[Document]] = {}
    for owner, name, kind in rows:
        tables.setdefault(owner, []).append({"name": name, "type": kind})
    if table is None:
        listed = [{"name": name, "column_count": len(columns)} for name, columns in tables.items()]
        return Result({}).add_page("tables", listed[offset:], offset)
    found = next((name for name in tables if fold_name(name) == fold_name(table)), None)
    if found is None:
        hint = did_you_mean(table, tables, f"Call {connector.name}_tables.")
        raise TabuliteError("unknown_table", f"No table '{table}'. {hint}")
    return Result({"table": found}).add_page("columns", tables[found][offset:], offset)
