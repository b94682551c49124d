"""What every engine offers to the query path, and what passes between them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, Protocol, TypeVar

from duckdb import DuckDBPyConnection

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.database.sqlite.guarded import Parameters, Row
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.specs.records import Table

T = TypeVar("T")


@dataclass(frozen=True)
class Statement:
    """Caller SQL that its engine has judged."""

    sql: str
    parameters: Parameters
    analysis: Analysis | None  # None if only the engine can parse it.
    tables: list[Table]  # Those that it reads and that have a profile.
    most_rows: int | None  # No more than so many will be taken.


@dataclass(frozen=True)
class Native:
    """SQL that gives a result's rows on an open DuckDB connection, so that DuckDB itself can write them to a file."""

    duck: DuckDBPyConnection
    sql: str
    types: list[str]


@dataclass(frozen=True)
class Rows:
    statement: Statement
    columns: list[str]
    stream: Iterator[Row]
    types: list[str] | None = None  # DuckDB's names for the columns' types, from an engine that has types.
    native: Native | None = None  # An alternative to reading `stream`.


# Takes a statement's rows as they come. An engine may call it again, with the same rows from their start.
Consumer = Callable[[Rows], T]


@dataclass
class Answer(Generic[T]):
    value: T  # What the consumer made of the rows.
    engine: str  # What computed them, as results name it.
    tables: list[Table]
    warnings: list[Notice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def sources(self) -> dict[str, str]:
        """The hash of each file that it rests on, for the log of exports."""
        return {table.entry.path: table.entry.sha256 for table in self.tables}


class Engine(Protocol):
    """Somewhere that caller SQL runs, for the length of one call."""

    dialect: str  # As sqlglot names it.

    def judge(self, sql: str, parameters: Parameters) -> list[str]:
        """Raise unless `sql` only reads. Returns the folded names of the workspace's tables that it reads."""

    def reading(self, names: list[str]) -> AbstractContextManager[list[Table]]:
        """Keep the data open for one query and its checks. Given what `judge` returned, gives the profiled tables."""

    def profile(self, name: str) -> Table | None:
        """What is known of the table that SQL here calls `name`, without asking a server."""

    def run(self, statement: Statement, consume: Consumer[T]) -> Answer[T]:
        """Run a statement that passed `judge`, within the call's deadline."""


def first_rows(most: int | None) -> Consumer[list[Row]]:
    """A consumer that keeps so many rows, or with None all."""
    return lambda rows: list(islice(rows.stream, most))
