"""Running a caller's DuckDB SQL as written, on a sealed connection."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

import duckdb
from duckdb.sqltypes import DuckDBPyType

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.common.sqltext import duckdb_datetime_text, identifier, literal
from tabulite_mcp.database import hints
from tabulite_mcp.database.duckdb import gate
from tabulite_mcp.database.duckdb.columnar import relation, stream
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.database.sqlite.guard import read_only_error
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row
from tabulite_mcp.specs.records import Table

# Python's types would lose something of these (months, nanoseconds, infinity), so DuckDB writes them out.
_AS_TEXT = re.compile("interval|date|time.*|bit|bignum|uuid|geometry")
_FAULTS_OF_SQL = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError, duckdb.PermissionException)
_MACROS = {"fold": f"(x) AS {duckdb_fold('x')}", "percentile": "(x, p) AS quantile_cont(x, p / 100)"}


class Outside(Protocol):
    """Data that a query reads in place of the workspace's tables."""

    names: tuple[str, ...] | None  # Of its views, folded. None lets the query name any table that it has.
    warnings: list[Notice]  # Complete once it is opened.

    def opened(self, session: Session) -> AbstractContextManager[dict[str, str]]:
        """Ready the session's DuckDB connection, which is then sealed. Gives each view's SELECT by its name."""


class Result:
    """The rows of a statement, which runs when the first is asked for."""

    def __init__(
        self, duck: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters, types: list[DuckDBPyType]
    ) -> None:
        self.duck, self.sql, self.types = duck, sql, list(map(str, types))
        self._rows = self._run(parameters, [_lossless(f"#{number}", kind) for number, kind in enumerate(types, 1)])

    def _run(self, parameters: Parameters, items: list[str]) -> Iterator[Row]:
        is_plain = all(item.startswith("#") for item in items)
        self.duck.execute(self.sql if is_plain else f"SELECT {', '.join(items)} FROM ({self.sql}\n)", dict(parameters))
        yield from stream(self.duck)

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    def __next__(self) -> Row:
        return next(self._rows)


def prepare(session: Session, sql: str, outside: Outside | None = None) -> gate.Needs:
    """Judge a statement without running it."""
    with session.columnar.using([], session.deadline) as duck:
        needs = gate.judge(duck, sql)
    for name in needs.tables:
        if outside is None:
            session.table(name)
        elif outside.names is not None and name not in outside.names:
            raise TabuliteError(
                "unknown_table",
                f"No table '{shorten(name)}' here. Select FROM {' or '.join(outside.names)}; for imported tables "
                "use query_sql.",
            )
    return needs


@contextmanager
def run(
    session: Session,
    sql: str,
    needs: gate.Needs,
    outside: Outside | None = None,
    parameters: Parameters = NO_PARAMETERS,
) -> Iterator[tuple[list[str], list[str], Iterator[Row]]]:
    """The names of the columns, their types, and the rows as they come."""
    tables = [] if outside else [session.table(name) for name in needs.tables]
    known: list[str] = []

    def unknown_column(name: str) -> TabuliteError:
        return _unknown_column(name, known) if outside else session.sqlite.unknown_column(name, list(needs.tables))

    with outside.opened(session) if outside else _viewing(session, tables) as views:
        definitions = [f"CREATE TEMP VIEW {identifier(name)} AS {select}" for name, select in views.items()]
        definitions += [_macro(*item) for item in needs.formats.items()]
        try:
            with session.columnar.using(tables, session.deadline, sealed=True) as duck:
                try:
                    # In a transaction, so that no view or macro outlives the query.
                    duck.execute("; ".join(["BEGIN", *definitions]))
                    if outside:
                        known += [column for name in views for column in duck.table(identifier(name)).columns]
                    columns, types = _describe(duck, sql, parameters)
                    yield columns, list(map(str, types)), Result(duck, sql, parameters, types)
                finally:
                    session.columnar.roll_back()
        except _FAULTS_OF_SQL as error:
            raise _explain(error, sql, unknown_column) from None


@contextmanager
def _viewing(session: Session, tables: list[Table]) -> Iterator[dict[str, str]]:
    """DuckDB's shortcut for ORDER BY with LIMIT takes about a megabyte for each column, however few rows there are.

    So very wide tables get a connection of their own, without it.
    """
    is_wide = sum(len(table.columns) for table in tables) > max(session.config.memory_limit >> 22, 100)
    with session.columnar.afresh() if is_wide else nullcontext():
        if is_wide:
            session.fetch([], "SET disabled_optimizers = 'top_n'")
        yield {table.name: _select(table) for table in tables}


def _describe(
    duck: duckdb.DuckDBPyConnection, sql: str, parameters: Parameters
) -> tuple[list[str], list[DuckDBPyType]]:
    if parameters:  # With those, `sql()` would run the query.
        described = duck.execute(f"SELECT * FROM ({sql}\n) LIMIT 0", dict(parameters)).description
        return [column[0] for column in described], [column[1] for column in described]
    bound = duck.sql(sql)
    return bound.columns, bound.types


def _select(table: Table) -> str:
    columns = ", ".join(f"{column.text_field} AS {identifier(column.name)}" for column in table.columns)
    return f"SELECT {columns} FROM {relation(table)}"


def _macro(name: str, formats: set[str]) -> str:
    """A cast is defined for just the formats that the query spells out."""
    if name in _MACROS:
        return f"CREATE TEMP MACRO {name}{_MACROS[name]}"
    kind, text = FUNCTIONS[name], "CAST(_text AS VARCHAR)"
    known = " ".join(f"WHEN _format = {literal(form)} THEN {Cast(kind, form).duckdb(text)}" for form in formats)
    formatted = f", (_text, _format) AS CASE {known} END" if known else ""
    return f"CREATE TEMP MACRO {name}(_text) AS {Cast(kind).duckdb(text)}{formatted}"


def _lossless(sql: str, kind: DuckDBPyType) -> str:
    if kind.id == "timestamp":  # As TRY_DATETIME writes it in the default dialect.
        return f"CASE WHEN isfinite({sql}) THEN {duckdb_datetime_text(sql)} ELSE CAST({sql} AS VARCHAR) END"
    safe = _safe_type(kind)
    return sql if safe == kind else f"CAST({sql} AS {safe})"


def _safe_type(kind: DuckDBPyType) -> DuckDBPyType:
    builders: dict[str, Callable[[dict[str, DuckDBPyType]], DuckDBPyType]] = {
        "list": lambda parts: duckdb.list_type(parts["child"]),
        "array": lambda parts: duckdb.list_type(parts["child"]),
        "map": lambda parts: duckdb.map_type(parts["key"], parts["value"]),
        "struct": duckdb.struct_type,
    }
    if kind.id not in builders:
        return duckdb.sqltypes.VARCHAR if _AS_TEXT.fullmatch(kind.id) else kind
    parts = [(name, child) for name, child in kind.children if isinstance(child, DuckDBPyType)]
    safe = {name: _safe_type(child) for name, child in parts}
    return kind if len(safe) < len(parts) or safe == dict(parts) else builders[kind.id](safe)


def _unknown_column(name: str, known: list[str]) -> TabuliteError:
    otherwise = f"The columns are {examples(known, most=20)}{' …' if len(known) > 20 else ''}; DESCRIBE lists them."
    return TabuliteError("unknown_column", f"No column '{name}'. {did_you_mean(name, known, otherwise)}")


def _explain(error: duckdb.Error, sql: str, unknown_column: Callable[[str], TabuliteError]) -> TabuliteError:
    text = shorten(" ".join(str(error).partition("\n\nLINE")[0].split()), 500)
    if isinstance(error, duckdb.PermissionException):
        return read_only_error("Opening a file")
    if column := re.search('(?:Referenced column|does not have a column named) "(.*?)"', text):
        hint = hints.for_keyword(column[1], sql, "duckdb")
        return (
            TabuliteError("unknown_column", f"No column '{column[1]}'. {hint}") if hint else unknown_column(column[1])
        )
    if "lambda_syntax" in text:
        return TabuliteError("sql_error", "DuckDB 2 writes x -> x + 1 as lambda x: x + 1.")
    if missing := re.search(r"Function with name (\S+)", text):
        hint = hints.for_function(missing[1], "duckdb")
        return TabuliteError("unknown_function", f"No function '{missing[1]}'. {hint}" if hint else f"DuckDB: {text}")
    misused = re.search(r"No function matches .*? '((\w+)\(.*?\))'", text)
    if misused and (hint := hints.for_function(misused[2], "duckdb")):
        return TabuliteError("sql_error", f"DuckDB has no {misused[1]}. {hint}")
    advice = "Columns of TEXT need a TRY_ cast to be numbers or dates." if "VARCHAR" in text else "Mend the SQL."
    return TabuliteError("sql_error", f"DuckDB: {text} {advice}")
