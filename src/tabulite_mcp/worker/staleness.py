"""Whether a table is out of date: its file has changed, or a table that it is made from has, through any depth."""

from typing import NamedTuple

from tabulite_mcp.catalog.origins import SourceState, source_state
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Table

_MOST_SECONDS = 15.0  # For hashing the files that were touched since their import.


class Cause(NamedTuple):
    table: Table  # The one to refresh. Those that are made from it follow.
    words: str


class Staleness:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._states: dict[str, SourceState] = {}
        self._causes: dict[str, Cause | None] = {}

    def cause(self, table: Table) -> Cause | None:
        """The first reason why the table is stale. Deleting a file or an input is no change."""
        if table.name not in self._causes:
            self._causes[table.name] = None  # Cycles are refused, but a damaged manifest must not hang us.
            self._causes[table.name] = self._find_cause(table)
        return self._causes[table.name]

    def _find_cause(self, table: Table) -> Cause | None:
        if self.file_state(table) == "changed":
            return Cause(table, f"'{table.entry.path}' has changed since {table.name} was imported")
        for other in filter(None, map(self._session.find, table.record.inputs)):
            if cause := self.cause(other):
                return cause
        if changed := self.changed_inputs(table):
            return Cause(table, f"{changed[0]} has changed since {table.name} was made from it")
        return None

    def changed_inputs(self, table: Table) -> list[str]:
        """The inputs that have been replaced or edited. Of a user's own table or view, we cannot tell."""
        listing = self._session.listing
        return [
            name
            for name, version in table.record.inputs.items()
            if (entry := listing.imported(name)) and (entry.id != version if name in listing.entries else version)
        ]

    def file_state(self, table: Table) -> SourceState:
        session = self._session
        if table.name not in self._states:
            with session.allowing(min(session.deadline.remaining / 2, _MOST_SECONDS)):
                try:
                    state = source_state(
                        session.config, session.catalog, table.entry, table.is_glob, session.deadline.check
                    )
                except TabuliteError:  # Out of time.
                    state = "unreadable"
            self._states[table.name] = state
        return self._states[table.name]

    def later_import(self, table: Table) -> Table | None:
        """The newest table imported later from the same path, with the same read options but different content."""
        ours, session = table.entry, self._session
        later = (
            session.find(entry.name)
            for entry in session.listing.entries.values()
            if entry.path == ours.path != "" and entry.imported_at > ours.imported_at and entry.sha256 != ours.sha256
        )
        alike = (other for other in later if other and other.is_read_like(table))
        return max(alike, key=lambda other: other.entry.imported_at, default=None)
