"""Looking at a server's table within a time limit: a sample comes first, and exact figures as far as time allows."""

from contextlib import suppress

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps, json_value, noted
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import ServerColumn, ServerTable, estimate_rows
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.profiler.server import text_sql

_SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 100_000
_COSTLY_CELLS = 3_000_000  # No more cells than this are cast, sorted or told apart on the server.
_SCANNED_ROWS = 200_000_000  # A bigger table is not read whole, even to sample it.
_BLOCK_ROWS = {"postgresql": 200_000, "trino": 5_000_000}  # The rows in the pages or splits of a sample by blocks.
_TIME_SHARE = 0.8  # The rest is for the answer, and for Trino, which stops a query up to a second late.
_RANDOM, _BLOCKS, _FIRST = "random rows", "rows from random blocks, so clustered values may be missed", "first rows"


class Survey:
    """The row count, and a sample of some columns. `rows` is None if it could be neither counted nor estimated."""

    def __init__(self, server: Server, table: ServerTable, columns: list[ServerColumn], deadline: Deadline) -> None:
        self.server, self.table, self.source = server, table, table.name.sql
        self._deadline = Deadline(deadline.remaining * _TIME_SHARE)
        is_huge = (table.estimated_rows or 0) > _SCANNED_ROWS
        counted = None if is_huge else self.attempt(f"SELECT count(*) FROM {self.source}", 0.25)
        self.is_counted = counted is not None
        self.rows: int | None = counted[0][0] if counted else None
        if not counted:
            with suppress(TabuliteError):
                self.rows = estimate_rows(server, table, Deadline(self._deadline.remaining / 10)) or None
        self._method, sample = self._sample(columns, deadline)
        self.sampled = len(sample)
        self.is_whole = self._method is None
        if self.is_whole:
            self.rows, self.is_counted = self.sampled, True
        self.values = [[_hashable(row[index]) for row in sample] for index in range(len(columns))]

    def attempt(self, sql: str, share: float = 0.5) -> list[Row] | None:
        """The rows of a query that we can do without. None if it fails, or needs over a `share` of the time left."""
        try:
            return self.server.fetch(sql, Deadline(self._deadline.remaining * share))
        except TabuliteError as error:
            if error.code == "cancelled":
                raise
            return None

    @property
    def can_scan(self) -> bool:
        return self.is_counted and self._method in (None, _RANDOM)

    def affords(self, columns: int) -> bool:
        """Whether costly work on every row of so many columns is worth trying."""
        return self.can_scan and (self.rows or 0) * columns <= _COSTLY_CELLS

    def scaled(self, count: int) -> int | None:
        """What a count in the sample suggests for the table."""
        return None if self.rows is None else round(count * self.rows / max(self.sampled, 1))

    def caveat(self, estimated: list[str], has_text: bool) -> Document:
        """The fields that say which figures are estimates, and what they rest on."""
        if self.is_whole and not estimated:
            return {}
        basis = f"{self.sampled} {self._method or 'rows'}"
        if self._method == _FIRST:
            basis = f"the first {self.sampled} rows, which are no random sample and may be far off"
        notes = noted(
            f"The figures named in `estimated` are not exact; they rest on {basis}. Count with query_sql before you "
            "report one."
            if estimated
            else None,
            f"Casts were chosen from {'that sample' if estimated else basis}." if has_text else None,
        )
        return ({"estimated": estimated, "sampled_rows": self.sampled} if estimated else {}) | notes

    def comparable(self, column: ServerColumn) -> str:
        """The column in a form that can be grouped. PostgreSQL cannot compare some types, such as json."""
        name = identifier(column.name)
        return name if column.logical_type or self.server.address.engine == "trino" else f"CAST({name} AS text)"

    def _sample(self, columns: list[ServerColumn], deadline: Deadline) -> tuple[str | None, list[Row]]:
        """How the rows were chosen, or None if they are all; and the rows."""
        is_postgres = self.server.address.engine == "postgresql"
        items = (
            text_sql(column) if column.is_text or (is_postgres and not column.logical_type) else identifier(column.name)
            for column in columns
        )
        select = f"SELECT {', '.join(items)} FROM {self.source}"
        wanted = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(columns))
        if self.rows and self.rows > wanted:
            most = 3 * wanted  # To reach it, the estimate must be so far off that the sample is of the start alone.
            for method, clause in self._methods(self.rows, wanted):
                rows = self.attempt(f"{select} {clause} LIMIT {most}", 0.7)
                if rows and wanted // 10 <= len(rows) < most:
                    return method, rows
        rows = self.server.fetch(f"{select} LIMIT {wanted + 1}", deadline)
        return (None, rows) if len(rows) <= wanted else (_FIRST, rows[:wanted])

    def _methods(self, rows: int, wanted: int) -> list[tuple[str, str]]:
        """The clauses that take a sample, the best first."""
        engine, share = self.server.address.engine, wanted / rows
        can_scan = self.is_counted and rows <= _SCANNED_ROWS
        if engine == "postgresql" and self.table.kind in ("view", "foreign table"):  # These refuse TABLESAMPLE.
            return [(_RANDOM, f"WHERE random() < {share:.12f}")] if can_scan else []
        repeatable = " REPEATABLE (0)" if engine == "postgresql" else ""
        blocks = min(_BLOCK_ROWS[engine] / rows, 0.25)
        by_row = _RANDOM, f"TABLESAMPLE BERNOULLI ({100 * share:.12f}){repeatable}"
        by_block = _BLOCKS, f"TABLESAMPLE SYSTEM ({100 * blocks:.12f}) WHERE random() < {share / blocks:.12f}"
        return [by_row, by_block] if can_scan else [by_block]


def _hashable(value: object) -> object:
    return dumps(json_value(value)) if isinstance(value, list | dict) else value
