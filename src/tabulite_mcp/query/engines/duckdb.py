"""DuckDB's dialect: a caller's SQL runs as written, on a connection that can open no file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.sqltext import fold_name, identifier, literal
from tabulite_mcp.database.duckdb import gate
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.duckdb.failures import FAULTS_OF_SQL, explain
from tabulite_mcp.database.duckdb.rows import describe, lazy_rows
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.database.sqlite.guarded import Parameters
from tabulite_mcp.query.engines.base import Answer, Consumer, Native, Rows, Statement, T
from tabulite_mcp.specs.records import Table

_MACROS = {"fold": f"(x) AS {duckdb_fold('x')}", "percentile": "(x, p) AS quantile_cont(x, p / 100)"}


class DuckdbEngine(ABC):
    """What all engines in this dialect share. A subclass says which data the SQL sees."""

    dialect = "duckdb"

    def __init__(self, session: Session) -> None:
        self.session = session
        self.warnings: list[Notice] = []  # About the data, found while it is opened.
        self._needs: dict[str, gate.Needs] = {}  # By the SQL that was judged.

    @abstractmethod
    def require_tables(self, names: list[str]) -> list[str]:
        """Raise unless the SQL may name these. Returns those that are the workspace's."""

    @abstractmethod
    def opened(self, tables: list[Table]) -> AbstractContextManager[dict[str, str]]:
        """Ready the session's connection, before it is sealed. Gives the SELECT of each view, by its name."""

    def judge(self, sql: str, parameters: Parameters) -> list[str]:
        with self.session.columnar.using([], self.session.deadline) as duck:
            self._needs[sql] = gate.judge(duck, sql)
        return self.require_tables(list(self._needs[sql].tables))

    def reading(self, names: list[str]) -> AbstractContextManager[list[Table]]:
        return nullcontext(self.session.will_read(names))

    def profile(self, name: str) -> Table | None:
        return None

    def run(self, statement: Statement, consume: Consumer[T]) -> Answer[T]:
        session, sql, parameters = self.session, statement.sql, statement.parameters
        with self.opened(statement.tables) as views:
            definitions = [f"CREATE TEMP VIEW {identifier(name)} AS {select}" for name, select in views.items()]
            definitions += [_macro(*item) for item in self._needs[sql].formats.items()]
            try:
                with session.columnar.using(statement.tables, session.deadline, sealed=True) as duck:
                    try:
                        # In a transaction, so that no view or macro outlives the query.
                        duck.execute("; ".join(["BEGIN", *definitions]))
                        columns, types = describe(duck, sql, parameters)
                        rows, type_names = lazy_rows(duck, sql, parameters, types), list(map(str, types))
                        native = None if parameters else Native(duck, sql, type_names)
                        value = consume(Rows(statement, columns, rows, type_names, native))
                    finally:
                        session.columnar.roll_back()
            except FAULTS_OF_SQL as error:
                raise explain(error, sql, lambda name: self.unknown_column(name, views)) from None
        return Answer(value, "duckdb", statement.tables, list(self.warnings))

    def unknown_column(self, name: str, views: dict[str, str]) -> TabuliteError:
        with self.session.columnar.using([], self.session.deadline) as duck:
            known = [column for select in views.values() for column in duck.sql(select).columns]
        otherwise = f"The columns are {examples(known, most=20)}; DESCRIBE lists them."
        return TabuliteError("unknown_column", f"No column '{name}'. {did_you_mean(name, known, otherwise)}")


class WorkspaceDuckdb(DuckdbEngine):
    """The workspace's tables, as views of their columnar copies."""

    def require_tables(self, names: list[str]) -> list[str]:
        for name in names:
            self.session.require_imported(name)
        return names

    def profile(self, name: str) -> Table | None:
        return self.session.find(name)

    @contextmanager
    def opened(self, tables: list[Table]) -> Iterator[dict[str, str]]:
        # DuckDB's shortcut for ORDER BY with LIMIT takes about a megabyte for each column, however few rows there
        # are. So very wide tables get a connection of their own, without it.
        session = self.session
        is_wide = sum(len(table.columns) for table in tables) > max(session.config.memory_limit >> 22, 100)
        with session.columnar.afresh() if is_wide else nullcontext():
            if is_wide:
                session.fetch([], "SET disabled_optimizers = 'top_n'")
            yield {table.name: _select(table) for table in tables}

    def unknown_column(self, name: str, views: dict[str, str]) -> TabuliteError:
        return self.session.sqlite.unknown_column(name, list(map(fold_name, views)))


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
