"""A reader process's view of a workspace: both engines, the catalog, and the current call's deadline."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report, silent
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.duckdb.columnar import ColumnarEngine, spill_folder
from tabulite_mcp.database.sqlite.connect import reading, unlocked_state
from tabulite_mcp.database.sqlite.guarded import SqliteEngine
from tabulite_mcp.security import Source
from tabulite_mcp.specs.records import Column, Record, Table

_ENGINE_SHARE = 0.6  # Of the memory limit. The rest is for Python and for what the engines do not count.
_MAX_REMEMBERED = 2000


class Session:
    def __init__(self, config: Config, spill: Path | None) -> None:
        self.config = config
        self.workspace = Workspace(config.workspace_dir)
        self.catalog = Catalog(self.workspace.catalog)
        self._engine_memory = int(config.memory_limit * _ENGINE_SHARE)
        self.columnar = ColumnarEngine(self.workspace, self._engine_memory, spill)
        self.deadline = Deadline(0)
        self.report: Report = silent
        # False once a rebuild of columnar copies was tried for this call, which must then do without.
        self.may_rebuild = True
        self._spill = spill
        self.spill = spill and spill_folder(spill)  # DuckDB's.
        self._opened: tuple[object, SqliteEngine] | None = None
        self._records: dict[str, Record] = {}
        self._facts: dict[tuple[str, str], Any] = {}

    @contextmanager
    def call(self, deadline: Deadline, report: Report, may_rebuild: bool) -> Iterator[None]:
        self.deadline, self.report, self.may_rebuild = deadline, report, may_rebuild
        file = self.workspace.database
        identity = file.stat().st_ino if file.exists() else None
        unlocked = unlocked_state(file)  # A connection without locks lasts only while the file stays as it is.
        if self._opened is None or self._opened[0] != (identity, unlocked):
            self.catalog.check_format()
            if self._opened:
                self._opened[1].db.close()
                self._opened = None
            self._opened = (identity, unlocked), SqliteEngine(file, self._engine_memory, self._spill)
        before = self.listing
        with self.sqlite.snapshot():
            if self.listing is not before:
                live = {entry.id for entry in self.listing.entries.values()}
                self.columnar.release_all_but(live)
                self._records = {key: record for key, record in self._records.items() if key in live}
            yield
        if unlocked and unlocked_state(file) != unlocked:
            raise TabuliteError("busy", "Another user changed the workspace while it was being read. Try again.")

    def was_overtaken(self, tables: list[str]) -> bool:
        """Whether a writer has replaced or deleted one of these tables since the last call began."""
        with reading(self.workspace.database) as db:
            entries = manifest.read(db).entries
        return any(entries.get(name) != self.listing.entries.get(name) for name in map(fold_name, tables))

    @contextmanager
    def on_database(self, file: Path, ready: Callable[[sqlite3.Connection], None]) -> Iterator[None]:
        """Run SQLite's queries on another database, which is closed again afterwards."""
        engine, own = SqliteEngine(file, self._engine_memory, self._spill, ready), self._opened
        self._opened = None, engine
        try:
            with closing(engine.db), engine.snapshot():
                yield
        finally:
            self._opened = own

    @property
    def sqlite(self) -> SqliteEngine:
        assert self._opened is not None
        return self._opened[1]

    @property
    def listing(self) -> manifest.Listing:
        return self.sqlite.listing

    def find(self, name: str) -> Table | None:
        """The imported table of that name, unless it has been edited."""
        entry = self.listing.entries.get(fold_name(name))
        if entry is None:
            return None
        if entry.id not in self._records:
            from_manifest = partial(manifest.stored_record, self.sqlite.db, entry)
            self._records[entry.id] = self.catalog.record(entry.id, from_manifest)
        return Table(entry, self._records[entry.id])

    def table(self, name: str) -> Table:
        if table := self.find(self.listing.resolve(name)):
            return table
        why = "was edited after its import" if self.listing.imported(name) else "was not imported by Tabulite"
        raise TabuliteError(
            "not_imported",
            f"'{name}' {why}, so it has no profile or columnar copy. query_sql reads it in the default "
            "dialect. For the rest, export it and import that file.",
        )

    def column(self, table: Table, name: str) -> Column:
        for column in table.columns:
            if fold_name(column.name) == fold_name(name) or column.sql_name == name:
                return column
        raise self.sqlite.unknown_column(name, [fold_name(table.name)])

    def fetch(self, tables: list[Table], sql: str) -> list[Any]:
        """The rows of our own SQL over these tables' columnar copies, within the call's deadline."""
        return self.columnar.fetch(tables, sql, self.deadline)

    def fact(self, table: Table, question: str, compute: Callable[[], Any], keep: bool = True) -> Any:
        """Something costly to learn about a table: computed once, and kept in the catalog if `keep`."""
        key = (table.entry.id, question)
        if key not in self._facts:
            if len(self._facts) >= _MAX_REMEMBERED:
                self._facts.clear()
            self._facts[key] = self.catalog.fact(*key, compute) if keep else compute()
        return self._facts[key]

    def current_hash(self, path: str, file: Path) -> str:
        return self.catalog.source_hash(Source(path, [(path, file)]), self.deadline.check)

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """A shorter deadline, for work that a result can do without."""
        whole = self.deadline
        self.deadline = Deadline(min(seconds, whole.remaining))
        try:
            yield
        finally:
            self.deadline = whole
