"""A reader process's view of a workspace: its connections, its catalog, and the state of the current call."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report, silent
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.duckdb.columnar import ColumnarCopies, spill_folder
from tabulite_mcp.database.recovery import Recovery
from tabulite_mcp.database.servers import open_server
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.sqlite.connect import reading, unlocked_state
from tabulite_mcp.database.sqlite.guarded import GuardedSqlite
from tabulite_mcp.specs.records import Column, Record, Table

_ENGINE_SHARE = 0.6  # Of the memory limit. The rest is for Python and for what the engines do not count.
_MAX_REMEMBERED = 2000
_BRIEF_SECONDS = 60
T = TypeVar("T")


class Session:
    def __init__(self, config: Config, spill: Path | None) -> None:
        self.config = config
        self.workspace = Workspace(config.workspace_dir)
        self.catalog = Catalog(self.workspace.catalog)
        self._engine_memory = int(config.memory_limit * _ENGINE_SHARE)
        self.recovery = Recovery(self._were_replaced)
        self.columnar = ColumnarCopies(self.workspace, self._engine_memory, spill, self.recovery.copies_lost)
        self.deadline = Deadline(0)
        self.report: Report = silent
        self.tables_read: dict[str, Table] = {}  # The tables that the current call has read, by name.
        # How often the call has read each table, less the statements for which a check has judged its scoped cautions.
        self.unjudged_reads: Counter[str] = Counter()
        self.scratch = spill  # This process's own folder. None in a read-only workspace.
        self.spill = spill and spill_folder(spill)  # The part of it where DuckDB spills.
        self._opened: tuple[object, GuardedSqlite] | None = None
        self._names_read: set[str] = set()  # Also those of the tables with no profile.
        self._servers: dict[str, Server] = {}  # Those that the current call has used.
        self._records: dict[str, Record] = {}
        self._facts: dict[tuple[str, str], Any] = {}
        self._recent: dict[Hashable, tuple[float, Any]] = {}  # Each with the time until which it holds.

    @contextmanager
    def call(self, deadline: Deadline, report: Report) -> Iterator[None]:
        """One call, on one snapshot of the workspace."""
        self.deadline, self.report = deadline, report
        self.forget_reads()
        file = self.workspace.database
        identity = file.stat().st_ino if file.exists() else None
        unlocked = unlocked_state(file)  # If we read without locks, any change to the file means reconnecting.
        if self._opened is None or self._opened[0] != (identity, unlocked):
            self.catalog.check_format()
            if self._opened:
                self._opened[1].db.close()
                self._opened = None
            self._opened = (identity, unlocked), GuardedSqlite(file, self._engine_memory, self.scratch)
        before = self.listing
        with self.sqlite.snapshot():
            if self.listing is not before:
                live = {entry.id for entry in self.listing.entries.values()}
                self.columnar.release_all_but(live)
                self._records = {key: record for key, record in self._records.items() if key in live}
            try:
                yield
            finally:
                while self._servers:
                    self._servers.popitem()[1].close()
        if unlocked and unlocked_state(file) != unlocked:
            raise TabuliteError("busy", "Another user changed the workspace while it was being read. Try again.")

    def forget_reads(self) -> None:
        """Start a result of its own, which gets the warnings of only the tables that are read from here on."""
        self.tables_read, self._names_read = {}, set()
        self.unjudged_reads.clear()

    def server(self, name: str) -> Server:
        """The connection of that name, which is closed when the call ends."""
        known = self.config.connections
        if name not in known:
            otherwise = f"There are: {', '.join(known)}." if known else "The operator adds one with --connect NAME=URL."
            raise TabuliteError(
                "invalid_argument", f"No connection '{shorten(name)}'. {did_you_mean(name, known, otherwise)}"
            )
        if name not in self._servers:
            self._servers[name] = open_server(known[name])
        return self._servers[name]

    def _were_replaced(self, tables: list[str]) -> bool:
        """Whether a writer has replaced or deleted one of these tables since this call began."""
        with reading(self.workspace.database) as db:
            entries = manifest.read(db).entries
        return any(entries.get(name) != self.listing.entries.get(name) for name in map(fold_name, tables))

    @contextmanager
    def other_database(self, file: Path, set_up: Callable[[sqlite3.Connection], None]) -> Iterator[GuardedSqlite]:
        """One snapshot of an SQLite database outside the workspace, under the same limits."""
        database = GuardedSqlite(file, self._engine_memory, self.scratch, set_up)
        with closing(database.db), database.snapshot():
            yield database

    @property
    def sqlite(self) -> GuardedSqlite:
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
        return Table(entry, self._records[entry.id], self.listing.notes_of(name))

    def will_read(self, names: list[str]) -> list[Table]:
        """Record that the call reads these tables, so its result gets their warnings. Returns those with a profile."""
        tables = [table for name in names if (table := self.find(name))]
        self.tables_read |= {table.name: table for table in tables}
        self._names_read.update(names)
        self.unjudged_reads.update({table.name for table in tables})
        with suppress(TabuliteError):  # Notice a lost columnar copy now, not after a long query has run.
            self.columnar.require_copies(tables)
        return tables

    def inputs(self) -> dict[str, str]:
        """The tables that the call has read, as a `Record` stores them."""
        ids = {fold_name(name): table.entry.id for name, table in self.tables_read.items()}
        return dict.fromkeys(sorted(self._names_read), "") | ids

    def table(self, name: str) -> Table:
        """Look up a table that a caller names, and record that the call reads it. Raises unless it has a profile."""
        table = self.require_imported(name)
        self.tables_read[table.name] = table
        self.unjudged_reads[table.name] += 1
        return table

    def require_imported(self, name: str) -> Table:
        if table := self.find(self.listing.resolve(name)):
            return table
        why = "was edited after its import" if self.listing.imported(name) else "was not imported by Tabulite"
        raise TabuliteError(
            "not_imported",
            f"'{name}' {why}, so it has no profile or columnar copy. query_sql reads it in the default "
            "dialect. For the rest, copy it with save_table.",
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
        """Cache a costly result about a table under the key `question`. With `keep`, the catalog stores it too."""
        key = (table.entry.id, question)
        if key not in self._facts:
            if len(self._facts) >= _MAX_REMEMBERED:
                self._facts.clear()
            keep = keep and table.entry.id not in self.columnar.transient
            self._facts[key] = self.catalog.fact(*key, compute) if keep else compute()
        return self._facts[key]

    def briefly(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Remember what a server said, for so short a time that it is unlikely to have changed."""
        now = time.monotonic()
        if key not in self._recent or self._recent[key][0] < now:
            self._recent = {other: kept for other, kept in self._recent.items() if kept[0] >= now}
            self._recent[key] = now + _BRIEF_SECONDS, compute()
        return cast(T, self._recent[key][1])

    @contextmanager
    def holding(self, table: Table) -> Iterator[None]:
        """Let `fetch` and `fact` take a table that is not the workspace's. Its facts are forgotten after the block.

        The caller must have defined its `relation` on the open connection. The call counts as reading it.
        """
        self.tables_read[table.name] = table
        self.unjudged_reads[table.name] += 1
        self.columnar.transient.add(table.entry.id)
        try:
            yield
        finally:
            self.columnar.transient.remove(table.entry.id)
            self._facts = {key: fact for key, fact in self._facts.items() if key[0] != table.entry.id}

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Shorten the deadline to `seconds` within the block, for optional work such as a check."""
        whole = self.deadline
        self.deadline = Deadline(min(seconds, whole.remaining))
        try:
            yield
        finally:
            self.deadline = whole
