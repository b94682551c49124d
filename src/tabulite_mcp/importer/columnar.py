"""Building a table's columnar copy: one DuckDB file with a table `data`.

Its columns are `c0`, `c1` … for the text and `t0`, `t1` … for the values of the recommended casts. The
text is first loaded and cleaned in an uncompressed draft, so that it is compressed only once. The draft is in memory,
and DuckDB spills what does not fit.

DuckDB needs tens of milliseconds to load the smallest table, and a glob may have thousands of files. So a builder
can "hold" a small table as a Python list, and load it into DuckDB only if some SQL needs it.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from tabulite_mcp.casting import DUCKDB_TYPES, Cast
from tabulite_mcp.common.cores import usable_cores
from tabulite_mcp.common.duckdb_settings import duckdb_settings
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.sqltext import duckdb_path, literal
from tabulite_mcp.importer.rewriting import NULL_CELL, Row, rewrite
from tabulite_mcp.reading.text.plain import MAX_PLAIN_LINE

TABLE = "draft.data"  # The draft.
COPY = "built.data"  # The finished copy.
_NEW_TABLE = f"CREATE OR REPLACE TABLE {TABLE} AS"
_VECTOR_ROWS = 2048  # DuckDB holds this many rows at once, however long they are.
# DuckDB holds a few blocks for each column that it writes, so a table of more columns than this gets small blocks.
_WIDE = 100
_SMALL_BLOCK = 1 << 14
_IMPORT_MEGABYTES = 220  # DuckDB's share of the memory that an import may take.
# How DuckDB fails on many long rows together. The import then falls back on `rewrite`, which measures the rows so
# that enough memory can be allowed.
_OUT_OF_ROOM = (duckdb.OutOfMemoryException, duckdb.TransactionException)
_SETTINGS = {
    "force_compression": "uncompressed",  # Until the draft is settled.
    "enable_external_file_cache": "false",
    "checkpoint_threshold": "1TB",
    "allocator_flush_threshold": "1GB",  # The memory limit binds first; giving pages back only costs time.
    "fsync_mode": "NONE",  # A copy that a power cut damages fails its checksums, and is rebuilt.
    # Trying these on every block costs more time than the space that they save is worth.
    "disabled_compression_methods": "zstd,alp,alprd,rle,roaring,fsst,dictionary",
}


class Builder:
    """A columnar copy in the making, inside a scratch folder."""

    def __init__(self, duck: duckdb.DuckDBPyConnection, folder: Path, width: int, megabytes: int) -> None:
        """Changes the settings of `duck`. Its memory limit becomes `megabytes`, or more if the rows need it."""
        self._duck = duck
        self.width = width
        self.hold_below_chars = 0  # A table of fewer characters stays in `held`. By default none does.
        self.held: list[Row] | None = None  # The rows, while they are not in DuckDB.
        self.may_have_nul = True  # Whether a cell may contain the character NUL.
        self._folder, self._copy = folder, folder / "copy.duckdb"
        self._megabytes = megabytes
        self._is_wide: bool | None = None  # None until the draft is attached.
        duck.execute("; ".join(f"SET {name} = {literal(value)}" for name, value in _SETTINGS.items()))

    @property
    def duck(self) -> duckdb.DuckDBPyConnection:
        """The connection. Asking for it loads any held rows into the draft."""
        if self.held is not None:
            rows, self.held = self.held, None
            self._load_rewritten(rows, exact=True)
        return self._duck

    def one(self, sql: str) -> Any:
        """The first row of a query's result."""
        return self.duck.execute(sql).fetchall()[0]

    @property
    def fields(self) -> list[str]:
        return [f"c{index}" for index in range(self.width)]

    def row_count(self) -> int:
        return int(self.one(f"SELECT count(*) FROM {TABLE}")[0]) if self.held is None else len(self.held)

    def rows(self, start: int, stop: int) -> Iterator[Row]:
        if self.held is not None:
            return iter(self.held[max(start, 0) : stop])
        found = self.duck.execute(f"FROM {TABLE} WHERE rowid >= {start} AND rowid < {stop}")  # A scan keeps the order.
        return iter(found.fetchone, None)

    def may_have(self, test: Callable[[Row], bool]) -> bool:
        """False if the table is held and no row passes the test, which spares a search by DuckDB."""
        return self.held is None or any(map(test, self.held))

    def load_plain(self, file: Path, delimiter: str, has_header: bool, rows: int) -> bool:
        """Read a file that was proved plain. False if DuckDB does not find exactly those rows in it."""
        self.held = None
        vector_bytes = file.stat().st_size * _VECTOR_ROWS // max(rows, _VECTOR_ROWS)
        try:
            options = f"delim={literal(delimiter)}, header={has_header}"
            self._load(_NEW_TABLE, file, options, MAX_PLAIN_LINE, vector_bytes)
        except (duckdb.InvalidInputException, UnicodeError, *_OUT_OF_ROOM):
            return False
        is_exact = self.row_count() == rows and not self._has_blank_row()
        self.may_have_nul = not is_exact  # A plain file has no NUL.
        return is_exact

    def _has_blank_row(self) -> bool:
        whole = rf"regexp_full_match(concat({', '.join(self.fields)}), '[\pZ\pC]*')"
        # A blank row cannot start with a visible ASCII character. That cheap test spares most rows the pattern.
        quick = "(c0 IS NULL OR c0 < '!' OR c0 > '~')"
        return bool(self.one(f"SELECT count(*) FROM {TABLE} WHERE {quick} AND {whole}")[0])

    def load_rows(self, rows: Iterable[Row], exact: bool = False) -> None:
        """Load any rows, by way of a file in the one form that DuckDB is sure to read exactly.

        Rows that come to less than `hold_below_chars` are held instead. An empty text becomes NULL, unless `exact`.
        """
        first: list[Row] = []
        rest, size, self.held = iter(rows), 0, None
        while size < self.hold_below_chars:
            if (row := next(rest, None)) is None:
                self.width = max([self.width, *map(len, first)])
                cells = first if exact else [[cell or None for cell in row] for row in first]
                self.held = [[*row, *[None] * (self.width - len(row))] for row in cells]
                return
            first.append(row)
            size += max(len(row), self.width) + sum(map(len, filter(None, row)))
        self._load_rewritten(chain(first, rest), exact)

    def load_parquet(self, file: Path) -> None:
        """Load a Parquet file that we wrote, whose columns are `fields`, all text."""
        self.held, source = None, f"read_parquet({duckdb_path(file)}, hive_partitioning=false)"
        self.reserve(self.width)
        with suppress(*_OUT_OF_ROOM):
            sizes = ", ".join(f"strlen({name})" for name in self.fields)
            self._duck.execute(f"{_NEW_TABLE} FROM {source}")
            if (self.one(f"SELECT max(list_sum([{sizes}])) FROM {TABLE}")[0] or 0) <= MAX_PLAIN_LINE:
                return
        # Long rows must be measured, to refuse those over the limit and to allow memory for the others.
        with duckdb.connect(config=duckdb_settings(None, threads=1)) as reader:
            self._load_rewritten(iter(reader.execute(f"FROM {source}").fetchone, None), exact=True)

    def append_rows(self, table: str, rows: list[Row]) -> None:
        """Add rows to another table in the draft's database. Each row must be as wide as that table."""
        own_width, self.width = self.width, len(rows[0])
        self._load_rewritten(rows, exact=True, statement=f"INSERT INTO {table}")
        self.width = own_width

    def _load_rewritten(self, rows: Iterable[Row], exact: bool, statement: str = _NEW_TABLE) -> None:
        rewritten, self.may_have_nul = self._folder / "rows.csv", True
        written = rewrite(rows, rewritten, exact)
        count, ragged = written.rows, written.widest > self.width
        self.width = max(self.width, written.widest)
        options = f"delim=',', header=false, new_line='\\n', null_padding={ragged}, parallel={not written.is_multiline}"
        options += f", nullstr='{NULL_CELL}', allow_quoted_nulls=false" if exact else ""
        vector_bytes = min(written.long_rows_chars, _VECTOR_ROWS * written.longest)
        # `longest` is in characters, and UTF-8 takes up to four bytes for each.
        loaded = self._load(statement, rewritten, options, max(4 * written.longest + 16, MAX_PLAIN_LINE), vector_bytes)
        rewritten.unlink()
        if loaded != count:
            raise TabuliteError("internal_error", f"Read {count} rows but stored {loaded}. Nothing was imported.")

    def reserve(self, width: int, longest_line: int = MAX_PLAIN_LINE, vector_bytes: int = 0) -> None:
        """Attach the draft if need be, and raise DuckDB's memory limit to suit rows of this size.

        `vector_bytes` is the size of the `_VECTOR_ROWS` rows that DuckDB holds at once.
        """
        if self._is_wide is None:  # Only now is the width known.
            self._is_wide = width > _WIDE
            # DuckDB would spill each small block to a file of its own, so a wide draft is a file from the start.
            self._attach(self._duck, self._folder / "draft.duckdb" if self._is_wide else None, "draft", width)
        for_columns = width // 8 if self._is_wide else 2 * width
        for_rows = 8 * (longest_line >> 20) + 4 * (vector_bytes >> 20)
        least = 2 * width // 5  # A query of every column takes over 200 KB for each, however few the rows.
        self._megabytes = max(self._megabytes, max(150 + for_columns, least) + for_rows)
        self._duck.execute(f"SET memory_limit = '{self._megabytes}MiB'")

    def _load(self, statement: str, file: Path, options: str, longest_line: int, vector_bytes: int) -> int:
        """Run `statement`, a CREATE or INSERT, on the rows of a CSV file. Returns the number of rows."""
        self.reserve(self.width, longest_line, vector_bytes)
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in self.fields)
        (count,) = self._duck.execute(
            f"{statement} FROM read_csv({duckdb_path(file)}, columns={{{columns}}}, "
            "auto_detect=false, strict_mode=true, quote='\"', escape='\"', comment='', compression='none', "
            f"hive_partitioning=false, max_line_size={longest_line}, buffer_size={longest_line + (7 << 20)}, "
            f"{options})"
        ).fetchall()[0]
        return int(count)

    def keep_columns(self, fields: list[str], table: str = TABLE) -> None:
        """Make these columns of `table` the whole draft."""
        chosen = ", ".join(f"{name} AS c{index}" for index, name in enumerate(fields))
        self.duck.execute(f"{_NEW_TABLE} SELECT {chosen} FROM {table}")
        self.width = len(fields)

    def may_start_with(self, prefixes: list[str]) -> list[list[str]]:
        """For each column, those of `prefixes` that a cell may start with. It takes no scan.

        DuckDB keeps the start of a column's least and greatest text. It writes all but ASCII's letters, digits and a
        few marks as escapes, such as `\\x27`.
        """
        kept = self.duck.execute(f"SELECT stats(COLUMNS(*)) FROM {TABLE} LIMIT 1").fetchall()
        found = []
        for stats in kept[0] if kept else [{}] * self.width:
            low, high = (stats.get(end, "").encode().decode("unicode_escape")[:1] for end in ("min", "max"))
            found.append(
                [text for text in prefixes if low <= chr(text.encode(errors="surrogatepass")[0]) <= (high or "\xff")]
            )
        return found

    def text_bytes(self) -> int:
        return sum(size or 0 for size in self.one(f"SELECT sum(strlen(COLUMNS(*))) FROM {TABLE}"))

    def drop_last_column(self) -> None:
        self.width -= 1
        self.duck.execute(f"ALTER TABLE {TABLE} DROP COLUMN c{self.width}")

    def settle(self) -> None:
        """Finish the draft. One that is a file is written out, since its changes take up memory that queries need."""
        self.duck.execute("CHECKPOINT draft; " * bool(self._is_wide) + "RESET force_compression")

    def write_copy(self, duck: duckdb.DuckDBPyConnection, casts: dict[int, Cast], varied: Container[int] = ()) -> None:
        """Stream the settled draft into COPY, with the values of `casts`, which are keyed by column.

        The text of `varied` columns stays uncompressed: their dictionaries are slow both to build and to read.
        """
        loose = [" USING COMPRESSION uncompressed" * (index in varied) for index in range(self.width)]
        columns = [f"{name} VARCHAR{how}" for name, how in zip(self.fields, loose, strict=True)]
        columns += [f"t{index} {DUCKDB_TYPES[cast.type]}" for index, cast in casts.items()]
        values = [*self.fields, *(cast.duckdb(f"c{index}") for index, cast in casts.items())]
        duck.execute("DETACH DATABASE IF EXISTS built")
        self._copy.unlink(missing_ok=True)
        self._attach(duck, self._copy, "built", len(columns))
        duck.execute(f"CREATE TABLE {COPY} ({', '.join(columns)})")
        duck.execute(f"INSERT INTO {COPY} SELECT {', '.join(values)} FROM {TABLE}; CHECKPOINT built")

    def close_copy(self, signature: str) -> Path:
        """Finish the copy and return its file, which from now on never changes.

        An empty view named `signature` records which table the copy belongs to.
        """
        self.duck.execute(f"CREATE VIEW built.{signature} AS SELECT 1; CHECKPOINT built; DETACH built")
        return self._copy

    @staticmethod
    def _attach(duck: duckdb.DuckDBPyConnection, file: Path | None, name: str, width: int) -> None:
        """Attach a new database for a table of `width` columns: in `file`, or else in memory."""
        # A row group is held in memory whole, so wide tables get shorter ones. 60 vectors is DuckDB's default.
        group_rows = _VECTOR_ROWS * max(2, min(60, 1200 // width))
        options = f"ROW_GROUP_SIZE {group_rows}"
        if file:
            options += ", RECOVERY_MODE no_wal_writes"  # A half-built file is thrown away, so it needs no log.
            options += f", BLOCK_SIZE {_SMALL_BLOCK}" if width > _WIDE else ""
        duck.execute(f"ATTACH {literal(str(file or ':memory:'))} AS {name} ({options})")


@contextmanager
def building(folder: Path, width: int = 1) -> Iterator[Builder]:
    with duckdb.connect(config=duckdb_settings(folder / "spill", threads=min(usable_cores(), 4))) as duck:
        yield Builder(duck, folder, min(width, MAX_COLUMNS), _IMPORT_MEGABYTES)
