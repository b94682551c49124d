"""A read-only SQLite connection, whose authorizer judges what a statement may do."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

from tabulite_mcp.catalog import manifest
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.sqltext import fold_name, identifier, tokens, unquoted, with_backticks
from tabulite_mcp.common.workspace import disk_full, spare_bytes
from tabulite_mcp.database import hints
from tabulite_mcp.database.sqlite import functions
from tabulite_mcp.database.sqlite.connect import open_read_only
from tabulite_mcp.database.sqlite.guard import Authorizer, check_text, read_only_error
from tabulite_mcp.database.sqlite.windows import RewrittenQuery

Parameters = Mapping[str, Any]
NO_PARAMETERS: Parameters = MappingProxyType({})
Row = Sequence[Any]

_STEPS_PER_CHECK = 10_000
_JOINS_BY_NAME = re.compile(r"\b(?:using|natural)\b", re.IGNORECASE)
_SMALL_SPILL = 32 << 20  # What a query may take from a disk that was already short of space.


def _not_text() -> TabuliteError:
    return TabuliteError("sql_error", "A function was given text that is not valid UTF-8. Use hex() for such bytes.")


class GuardedSqlite:
    def __init__(
        self,
        file: Path,
        heap_limit: int,
        spill: Path | None,
        set_up: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        """`set_up` runs on the new connection before ATTACH is disabled, so it may attach other databases."""
        self.db = open_read_only(file)
        self._spill = spill
        self._failure: TabuliteError | None = None
        self._version: int | None = None
        self.listing = manifest.Listing()
        self.db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 8 * MAX_ROW_BYTES)
        self.db.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
        self.db.execute(f"PRAGMA hard_heap_limit = {heap_limit}")
        self.db.execute(f"PRAGMA cache_size = -{min(heap_limit // 8, 32 << 20) >> 10}")
        functions.register(self.db, self._keep_failure)
        try:
            if set_up:
                set_up(self.db)
        except BaseException:
            self.db.close()
            raise
        self.db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def _keep_failure(self, error: TabuliteError) -> None:
        """Keep the reason why one of our functions failed. SQLite reports only that it did."""
        self._failure = error

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """One consistent view of the tables and of `listing`, whatever writers do meanwhile."""
        self.db.execute("BEGIN")
        try:
            version = self.db.execute("PRAGMA data_version").fetchone()[0]
            if version != self._version:
                self.listing, self._version = manifest.read(self.db), version
            yield
        finally:
            self.db.rollback()

    def column_names(self, table: str) -> list[str]:
        return [row[1] for row in self.db.execute(f"PRAGMA table_info({identifier(table)})")]

    def view_sql(self, name: str) -> str | None:
        """The CREATE statement of a view. None for any other name."""
        sql = "SELECT sql FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE"
        return next((created for (created,) in self.db.execute(sql, [name]).fetchall()), None)

    def prepare(self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS) -> list[str]:
        """Raise unless `sql` is valid and only reads, without running it. Returns its tables' case-folded names."""
        check_text(sql)
        strict = with_backticks(sql)
        explained = strict if fold_name(tokens(sql)[0]) == "explain" else f"EXPLAIN {strict}"
        # The authorizer is not told of a table from which only the columns of a USING are read. The program shows it.
        has_own_objects = len(self.listing.names) > len(self.listing.entries)
        may_miss_tables = explained != strict and (has_own_objects or _JOINS_BY_NAME.search(sql))
        values = dict(parameters) or ()
        with self._guarded(sql, deadline) as authorizer, closing(self.db.execute(explained, values)) as program:
            pages = self._opened_pages(program) if may_miss_tables else set()
        return [name for name in authorizer.tables | self._tables_at(pages) if name in self.listing.names]

    def _opened_pages(self, program: sqlite3.Cursor) -> set[int]:
        """The root pages of what an EXPLAIN's program reads."""
        usual, self.db.text_factory = self.db.text_factory, bytes  # It shows blobs as text, which need not be UTF-8.
        try:
            return {page for _, opcode, _, page, *_ in program if opcode == b"OpenRead"}
        finally:
            self.db.text_factory = usual

    def _tables_at(self, pages: set[int]) -> dict[str, None]:
        """The folded names of the tables whose rows or indexes start at these pages of the file."""
        stored = self.db.execute("SELECT tbl_name, rootpage FROM sqlite_master").fetchall() if pages else []
        return {fold_name(name): None for name, page in stored if page in pages}

    @contextmanager
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS
    ) -> Iterator[tuple[list[str], Iterator[Row]]]:
        """The column names, and the rows as they come."""
        with self._guarded(sql, deadline):
            rewritten = RewrittenQuery(sql)
            cursor = self.db.execute(rewritten.sql, dict(parameters) or ())
            try:
                yield [rewritten.column_name(column[0]) for column in cursor.description or ()], cursor
            finally:
                cursor.close()

    @contextmanager
    def _guarded(self, sql: str, deadline: Deadline) -> Iterator[Authorizer]:
        """Apply the authorizer, the deadline and a disk space check to the block, and translate its errors."""
        authorizer, self._failure = Authorizer(), None
        disk_checked, floor = time.monotonic(), None

        def must_stop() -> bool:
            nonlocal disk_checked, floor
            try:
                deadline.check()
                if self._spill and time.monotonic() - disk_checked > 0.1:  # Big sorts spill to disk.
                    disk_checked, spare = time.monotonic(), spare_bytes(self._spill)
                    floor = min(0, spare - _SMALL_SPILL) if floor is None else floor
                    if spare < floor:
                        raise disk_full()
            except TabuliteError as error:
                self._failure = error
            return self._failure is not None

        try:
            self.db.set_authorizer(authorizer)
            self.db.set_progress_handler(must_stop, _STEPS_PER_CHECK)
            try:
                yield authorizer
            finally:
                self.db.set_authorizer(None)
                self.db.set_progress_handler(None, 0)
        except UnicodeDecodeError:
            raise _not_text() from None
        except sqlite3.Error as error:
            if failure := self._failure or authorizer.refusal or self._explain(error, sql):
                raise failure from None
            raise

    def _explain(self, error: sqlite3.Error, sql: str) -> TabuliteError | None:
        """Turn SQLite's error into one that says what to do. None if the workspace is at fault, not the SQL."""
        text, code = str(error), getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_TOOBIG or (
            re.search("too many (columns|terms)|Recursion limit|too (large|complex)|overflow$|at most 64", text)
            and "integer" not in text
        ):
            return TabuliteError("limit_exceeded", f"SQLite's limits were passed: {text}. Simplify the query.")
        if code == sqlite3.SQLITE_READONLY or "may not be modified" in text:
            return read_only_error("Changing the database")
        if code not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE):
            return None
        if re.match("user-defined .* raised", text):
            return _not_text()  # Any other failure in our functions would have set `_failure`.
        match = re.fullmatch("no such (table|column|function): (.*)", text, re.DOTALL)
        if not match:
            is_syntax = re.search("syntax error|unrecognized token", text)
            hint = hints.for_syntax(sql, "sqlite") if is_syntax else ""
            otherwise = 'Mend the SQL; for DuckDB syntax pass dialect="duckdb".'
            return TabuliteError("sql_error", f"SQLite: {text}. {hint or otherwise}")
        kind, name = match.groups()
        if kind == "table":
            return self.listing.unknown(name)
        if kind == "function":
            return self._unknown_function(name)
        if hint := hints.for_keyword(name, sql, "sqlite"):
            return TabuliteError("unknown_column", f"No column '{name}'. {hint}")
        return self.unknown_column(name, [fold_name(unquoted(token)) for token in tokens(sql)])

    def _unknown_function(self, name: str) -> TabuliteError:
        known = [row[0] for row in self.db.execute("PRAGMA function_list") if not row[0].startswith("_")]
        otherwise = f'{did_you_mean(name, known)} For DuckDB\'s functions pass dialect="duckdb".'.strip()
        return TabuliteError(
            "unknown_function", f"No function '{name}'. {hints.for_function(name, 'sqlite') or otherwise}"
        )

    def unknown_column(self, name: str, tables: list[str]) -> TabuliteError:
        named = [self.listing.names[table] for table in dict.fromkeys(tables) if table in self.listing.names]
        known = [column for table in named for column in self.column_names(table)]
        hint = did_you_mean(name, known) or did_you_mean(name.rpartition(".")[2], known)
        otherwise = "Call profile_table to see the columns. Text goes in 'single quotes', names in \"double\"."
        return TabuliteError("unknown_column", f"No column '{name}'. {hint or otherwise}")
