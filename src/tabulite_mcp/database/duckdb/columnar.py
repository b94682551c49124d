"""A reader's DuckDB connection, with the columnar copies attached read-only."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import duckdb

from tabulite_mcp.common.cores import usable_cores
from tabulite_mcp.common.deadline import Deadline, timeout_error
from tabulite_mcp.common.duckdb_settings import duckdb_settings
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.common.workspace import Workspace, spare_bytes
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.specs.records import Table

_MAX_ATTACHED = 64
_MAX_SPILL = 32 << 30
_FAULTS_OF_STORAGE = (
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.FatalException,
    duckdb.InternalException,
)
_DAMAGE = re.compile(
    "corrupt|checksum|not a valid DuckDB|could not read|failed to deserialize|version number", re.IGNORECASE
)
_Version = tuple[int, int]  # A file's inode, and when it was last written.


def relation(table: Table) -> str:
    """The columnar copy of an attached table, in SQL."""
    return f"{database_name(table.entry.id)}.data"


def database_name(table_id: str) -> str:
    return f"t_{table_id}"


def signature(table_id: str) -> str:
    """The name of a marker view in the table's copy. Finding it shows that the file belongs to this table."""
    return f"copy_of_{table_id}"


class ColumnarCopies:
    def __init__(
        self, workspace: Workspace, memory_limit: int, spill: Path | None, lost: Callable[[list[str]], NoReturn]
    ) -> None:
        """`lost` is called with the names of tables whose copies are missing or damaged, and raises."""
        self._lost = lost
        self._workspace, self._memory_limit, self._spill = workspace, memory_limit, spill
        self._duck: duckdb.DuckDBPyConnection | None = None
        self._attached: dict[str, _Version] = {}  # By table id, which file was attached.
        self._is_sealed = False
        self.transient: set[str] = set()  # The ids of tables that have no copy. See `Session.holding`.

    @property
    def memory_limit(self) -> int:
        return self._memory_limit

    def close(self) -> None:
        if self._duck is not None:
            self._duck.close()
        self._duck, self._attached, self._is_sealed = None, {}, False

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """Use a new connection for the block, and close it afterwards, so that its settings affect no other call."""
        self.close()
        try:
            yield
        finally:
            self.close()

    @contextmanager
    def for_one_pass(self, width: int) -> Iterator[None]:
        """Use a connection with just enough memory to stream `width` columns.

        Given more, DuckDB would cache every block that it reads, which is useless in a single scan.
        """
        usual = self._memory_limit
        self._memory_limit = min(usual, (24 + 2 * width) << 20)
        try:
            with self.afresh():
                yield
        finally:
            self._memory_limit = usual

    def release_all_but(self, table_ids: set[str]) -> None:
        """Disconnect if any other table is attached. A deleted copy takes up disk space for as long as it is open."""
        if not table_ids.issuperset(self._attached):
            self.close()

    def release_deleted(self) -> None:
        """The same between calls, when only the files show which tables are gone."""
        self.release_all_but({key for key in self._attached if self._workspace.columnar_file(key).exists()})

    def require_copies(self, tables: Iterable[Table]) -> dict[str, _Version]:
        """The version of each table's copy, by table id. Calls `lost` if any is missing."""
        found, missing = {}, []
        for table in tables:
            if version := self._version(table):
                found[table.entry.id] = version
            else:
                missing.append(table.name)
        if missing:
            self._lost(missing)
        return found

    def _version(self, table: Table) -> _Version | None:
        try:
            status = self._workspace.columnar_file(table.entry.id).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    @contextmanager
    def using(
        self, tables: list[Table], deadline: Deadline, sealed: bool = False
    ) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection with `tables` attached. A `sealed` one can open no file and change no setting."""
        deadline.check()
        tables = [table for table in tables if table.entry.id not in self.transient]
        duck = self._attach(tables)
        if sealed and not self._is_sealed:
            duck.execute("SET enable_external_access = false; SET lock_configuration = true")
            self._is_sealed = True
        attached = {table: self._attached[table.entry.id] for table in tables}
        try:
            with deadline.alarm(duck.interrupt):
                yield duck
        except duckdb.InterruptException:
            raise timeout_error(deadline.seconds) from None
        except duckdb.Error as error:
            # A failed checksum has no class of its own: it is a plain `duckdb.Error`.
            if type(error) is not duckdb.Error and not isinstance(error, _FAULTS_OF_STORAGE):
                raise
            self.close()
            if tables and _DAMAGE.search(str(error)):
                self._lost([table.name for table in tables])
            raise
        finally:
            if self._duck is not None:
                duck.abort()
        for table, (inode, written) in attached.items():
            now = self._version(table)
            if now and now[0] == inode and now[1] != written:  # Overwritten in place, which no checksum would show.
                self._lost([table.name])

    def roll_back(self) -> None:
        if self._duck is not None:
            try:
                self._duck.abort()
                self._duck.rollback()
            except duckdb.Error:
                self.close()

    def fetch(self, tables: list[Table], sql: str, deadline: Deadline) -> list[Any]:
        """All rows of a small result of our own SQL."""
        with self.using(tables, deadline) as duck:
            return duck.execute(sql).fetchall()

    def _attach(self, tables: list[Table]) -> duckdb.DuckDBPyConnection:
        wanted = self.require_copies(tables)
        lacking = [key for key, file in wanted.items() if self._attached.get(key) != file]
        is_full = len(self._attached) >= _MAX_ATTACHED
        if lacking and (self._is_sealed or is_full or any(key in self._attached for key in lacking)):
            self.close()
        if self._duck is None:
            self._duck = self._connect()
        for table in tables:
            if (key := table.entry.id) not in self._attached:
                file, name = literal(str(self._workspace.columnar_file(key))), database_name(key)
                try:
                    self._duck.execute(f"ATTACH {file} AS {name} (READ_ONLY, TYPE duckdb)")
                    self._duck.execute(f"DESCRIBE {name}.main.{signature(key)}").fetchall()
                except duckdb.Error:
                    self.close()
                    self._lost([table.name])
                self._attached[key] = wanted[key]
        return self._duck

    def _connect(self) -> duckdb.DuckDBPyConnection:
        room = max(min(spare_bytes(self._spill) // 2, _MAX_SPILL), 0) if self._spill else 0
        settings = duckdb_settings(
            self._spill and spill_folder(self._spill),
            threads=threads_for(self._memory_limit),
            memory_limit=f"{self._memory_limit}B",
            max_temp_directory_size=f"{room}B",
        )
        duck = duckdb.connect(config=settings)
        duck.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        return duck


def spill_folder(scratch: Path) -> Path:
    return scratch / "duckdb"


def threads_for(memory_limit: int) -> int:
    """Each thread needs working memory of its own."""
    return max(1, min(usable_cores(), memory_limit // (80 << 20)))


def stream(duck: duckdb.DuckDBPyConnection) -> Iterator[Row]:
    """The rows of the running statement, in batches that start small, since rows may be huge."""
    size = 16
    while batch := duck.fetchmany(size):
        yield from batch
        size = min(size * 4, 1024)
