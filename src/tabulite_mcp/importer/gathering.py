"""Collecting the tables of many files, loaded one at a time, into one."""

from tabulite_mcp.common.sqltext import duckdb_literal
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.importer.rewriting import Row

_GATHERED = "draft.gathered"
_SMALL_CHARS = 1 << 17  # A file below this size waits in memory.
_WAITING_CHARS = 1 << 21  # The waiting rows are stored once they pass this size.


class Gathering:
    """Appends each file's table to a combined one. Small files are batched, since each load into DuckDB is slow."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._width = self._stored_width = 0
        self._waiting: list[tuple[str, list[int], list[Row]]] = []
        self._waiting_rows = self._waiting_chars = 0
        builder.hold_below_chars = _SMALL_CHARS

    def add(self, path: str, positions: list[int]) -> None:
        """Append the table that was just loaded. `positions` says where each of its columns goes in the combined
        table.
        """
        builder = self._builder
        rows, builder.held = builder.held, None
        self._width = max(self._width, max(positions) + 1)
        if rows is None:
            self._store_waiting()
            targets = ", ".join(f"c{position}" for position in positions)
            builder.duck.execute(
                f"INSERT INTO {_GATHERED} (file, {targets}) SELECT {duckdb_literal(path)}, * FROM {TABLE}"
            )
            return
        self._waiting.append((path, positions, rows))
        self._waiting_rows += len(rows)
        self._waiting_chars += sum(len(cell) for row in rows for cell in row if cell)
        if self._waiting_chars + self._waiting_rows * self._width > _WAITING_CHARS:
            self._store_waiting()

    def finish(self) -> None:
        """Make the combined table the builder's draft, with each row's file as the last column."""
        self._store_waiting()
        self._builder.keep_columns([*(f"c{index}" for index in range(self._width)), "file"], _GATHERED)
        self._builder.duck.execute(f"DROP TABLE {_GATHERED}")
        self._builder.may_have_nul = True  # The builder's flag describes only the last file.

    def _store_waiting(self) -> None:
        self._widen()
        everywhere = range(self._width)
        # Each row as its file's path, then its cells at their positions, with NULL in the columns that its file
        # lacks.
        placed: list[Row] = [
            [path, *map(dict(zip(positions, row, strict=True)).get, everywhere)]
            for path, positions, rows in self._waiting
            for row in rows
        ]
        if placed:
            self._builder.append_rows(_GATHERED, placed)
        self._waiting, self._waiting_rows, self._waiting_chars = [], 0, 0

    def _widen(self) -> None:
        """Create the combined table, or add the columns that have appeared since."""
        duck = self._builder.duck
        self._builder.reserve(self._width)
        added = [f"c{index} VARCHAR" for index in range(self._stored_width, self._width)]
        if not self._stored_width:
            duck.execute(f"CREATE TABLE {_GATHERED} (file VARCHAR, {', '.join(added)})")
        else:
            for column in added:
                duck.execute(f"ALTER TABLE {_GATHERED} ADD COLUMN {column}")
        self._stored_width = self._width
