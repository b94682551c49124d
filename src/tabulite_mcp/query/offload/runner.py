"""What a translation may ask of the two engines before the query itself runs."""

import sqlite3
from collections.abc import Sequence
from itertools import islice
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Parameters, Row
from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload.values import Unsupported
from tabulite_mcp.specs.records import Table

FEW_ROWS = 5000  # Up to here SQLite answers before DuckDB has planned.
MOST_HANDED_ROWS = 100_000  # The most rows that one engine hands to the other.


def is_large(table: Table | None) -> bool:
    return table is not None and table.entry.row_count > FEW_ROWS


class Runner:
    def __init__(self, session: Session) -> None:
        self._session = session

    def on_duckdb(self, tables: list[Table], sql: str, most: int = MOST_HANDED_ROWS) -> list[Row]:
        return _few(self._session.fetch(tables, f"{sql} LIMIT {most + 1}"), most)

    def distinct_count(self, table: Table, field: str) -> int:
        """About how many values a column of the columnar copy has. It is learned once, and kept."""
        sql = f"SELECT approx_count_distinct({field}) + 1 FROM {relation(table)}"
        return int(self._session.fact(table, sql, lambda: self._session.fetch([table], sql)[0][0]))

    def on_sqlite(self, sql: str, parameters: Parameters) -> tuple[int, list[Row]]:
        """The width and the rows of a part of the caller's SQL, if it stands alone and reads only small tables."""
        session = self._session
        try:
            tables = [session.find(name) for name in session.sqlite.prepare(sql, session.deadline, parameters)]
            if None in tables or any(map(is_large, tables)):
                raise Unsupported("a part that reads a large table")
            with session.sqlite.run(sql, session.deadline, parameters) as (columns, rows):
                return len(columns), _few(list(islice(rows, MOST_HANDED_ROWS + 1)), MOST_HANDED_ROWS)
        except (TabuliteError, sqlite3.Error) as error:
            session.deadline.check()
            raise Unsupported(str(error)) from error

    def evaluate(self, template: str, rows: Sequence[Row]) -> list[Any]:
        """SQLite's value of an expression, with each row's values in place of its `?`s."""
        results = []
        for row in rows:
            self._session.deadline.check()
            results.append(oracle.evaluate(template, row))
        return results


def _few(rows: list[Row], most: int) -> list[Row]:
    if len(rows) > most:
        raise Unsupported(f"a part with over {most} rows")
    return rows
