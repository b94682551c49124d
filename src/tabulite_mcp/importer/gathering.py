"""Collecting the tables of many files, loaded one at a time, into one."""

from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.sqltext import duckdb_literal

_GATHERED = "draft.gathered"


class Gathering:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._width = 0

    def add(self, path: str, positions: list[int]) -> None:
        """Append the table that was just loaded, with each of its columns at its position in the whole."""
        duck, width = self._builder.duck, max(self._width, max(positions) + 1)
        self._builder.reserve(width)
        added = [f"c{index} VARCHAR" for index in range(self._width, width)]
        if not self._width:
            duck.execute(f"CREATE TABLE {_GATHERED} (file VARCHAR, {', '.join(added)})")
        else:
            for column in added:
                duck.execute(f"ALTER TABLE {_GATHERED} ADD COLUMN {column}")
        self._width = width
        targets = ", ".join(f"c{position}" for position in positions)
        duck.execute(f"INSERT INTO {_GATHERED} (file, {targets}) SELECT {duckdb_literal(path)}, * FROM {TABLE}")

    def finish(self) -> None:
        """Make the whole the builder's table, with the file as its last column."""
        self._builder.take([*(f"c{index}" for index in range(self._width)), "file"], _GATHERED)
        self._builder.duck.execute(f"DROP TABLE {_GATHERED}")
