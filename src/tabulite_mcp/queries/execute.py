"""Running caller SQL: judge it, choose its engine, hand over its rows, and check it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tabulite_mcp.catalog.records import Table
from tabulite_mcp.database.guard import require_sql_text
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite import Row
from tabulite_mcp.notices import Notice
from tabulite_mcp.sqltext import without_terminator

T = TypeVar("T")


@dataclass
class Answer(Generic[T]):
    value: T
    engine: str
    tables: list[Table]
    warnings: list[Notice] = field(default_factory=list)
    note: str | None = None


def execute(
    session: Session,
    sql: str,
    dialect: str,
    consume: Callable[[list[str], Iterator[Row]], T],
    most: int | None = None,
) -> Answer[T]:
    """`consume` gets the column names and the rows, of which it wants at `most` so many."""
    require_sql_text(sql)
    sql = without_terminator(sql)
    tables = [table for name in session.sqlite.prepare(sql, session.deadline) if (table := session.find(name))]
    with session.sqlite.run(sql, session.deadline) as rows:
        return Answer(consume(*rows), "sqlite", tables)
