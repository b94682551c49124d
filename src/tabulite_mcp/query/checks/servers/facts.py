"""What is known of a server's tables: their declarations, and how a sample of a text column reads."""

from collections.abc import Collection
from functools import partial
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import ServerColumn, ServerTable, find_table
from tabulite_mcp.database.session import Session
from tabulite_mcp.profiler.server import glance
from tabulite_mcp.query.analysis.tracing import FileColumn, Text
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.specs.records import Column, Entry, Record, Table

_ROWS_IF_UNKNOWN = 1_000_000  # A table with no statistics is probed as a large one.
_SAMPLED = {"width", "logical_type", "casts", "is_code", "unread", "unread_examples", "example", "low", "high"}


class _Column(FileColumn):
    """`nulls` is 1 if the column may hold any. The fields in `_SAMPLED` are fetched when a check first looks."""

    def __init__(self, facts: "ServerFacts", table: ServerTable, index: int, rows: int) -> None:
        own = table.columns[index]
        super().__init__(own.name, own.sql_name, index, int(own.nullable), rows, ascii=False, has_nul=False, width=None)
        self.is_typed, self.declared_type = not own.is_text, own.type
        self._sample = partial(facts.sample, table, own)

    def __getattribute__(self, name: str) -> Any:
        is_sampled = name in _SAMPLED and not self.is_typed
        return getattr(self._sample(), name) if is_sampled else super().__getattribute__(name)

    def __eq__(self, other: object) -> bool:
        return self is other  # Comparing the fields would sample both columns.


class ServerFacts(Facts):
    """A sample can raise a suspicion. Only a probe of the selected rows can bear it out."""

    def __init__(self, session: Session, server: Server) -> None:
        super().__init__(session)
        self._server = server
        self._tables: dict[str, Table] = {}  # By the name that results print,
        self._declared: dict[str, ServerTable] = {}  # as are these.
        self.undescribed: dict[str, None] = {}

    def table(self, *parts: str) -> Table | None:
        """The table that a query means by a name with these parts."""
        session, server = self.session, self._server
        try:
            found = session.briefly((server.address.name, parts), lambda: find_table(server, parts, session.deadline))
        except TabuliteError:
            found = None
        if not found:
            self.undescribed[".".join(parts)] = None
            return None
        name, rows = found.name.written, found.estimated_rows or _ROWS_IF_UNKNOWN
        if name not in self._tables:
            columns: list[Column] = [_Column(self, found, index, rows) for index in range(len(found.columns))]
            self._tables[name] = Table(Entry(name, name, "", "", "", 0, rows, ""), Record({}, {}, [], [], columns))
            self._declared[name] = found
        return self._tables[name]

    def sample(self, table: ServerTable, column: ServerColumn) -> Column:
        session, server = self.session, self._server
        key = (server.address.name, table.name, column)
        return session.briefly(key, lambda: glance(server, table, [column], session.deadline)[0])

    def is_key(self, table: Table, columns: Collection[str]) -> bool:
        declared = self._declared[table.name]
        return any(key and set(key) <= set(columns) for key in (declared.primary_key, *declared.unique_keys))

    def refers(self, table: Table, other: Table, pairs: Collection[tuple[str, str]]) -> bool:
        keys = self._declared[table.name].foreign_keys
        return any(
            key.table.parts == self._declared[other.name].name.parts
            and set(zip(key.columns, key.referenced, strict=True)) == set(pairs)
            for key in keys
        )

    def any(self, text: Text, condition: str, keep: bool = True) -> bool:
        """Nothing can be ruled out for a whole column."""
        return True

    def unread(self, text: Text, casts: list[Cast]) -> tuple[int, list[str]]:
        """The sample's, if it is read by the same cast. Otherwise there may be some."""
        column = text.column
        return (column.unread, column.unread_examples) if not text.steps and casts == column.casts else (1, [])
