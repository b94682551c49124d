"""list_tables."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NOTE_CHARS
from tabulite_mcp.common.results import Document, Listing, Result, fitted, fitted_pairs, noted, page
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import ListTables
from tabulite_mcp.worker.staleness import Staleness
from tabulite_mcp.worker.tables.relationships import relationships
from tabulite_mcp.worker.tables.samples import count_rows

T = TypeVar("T")

_COUNTING_SECONDS = 5
_SEARCH_SECONDS = 10
_LEAST_ROOM = 120


def each_within(
    session: Session, seconds: float, describe: Callable[[T], Document], items: list[T]
) -> Iterator[Document]:
    """Describe the items as they are asked for, all within one shorter deadline."""
    deadline = Deadline(seconds)
    for item in items:
        with session.allowing(deadline.remaining):
            described = describe(item)
        yield described


def list_tables(session: Session, request: ListTables) -> Result:
    listing, staleness = session.listing, Staleness(session)
    # The room for each of a table's lists: of names, of casts and of notes.
    room = max(session.config.max_result_chars // (4 * max(len(listing.names), 1)), _LEAST_ROOM)

    def describe(key: str) -> Document:
        if table := session.find(key):
            return _overview(table, staleness, room)
        name, origin = listing.names[key], listing.edited.get(key)
        try:
            count = count_rows(session, name)
        except TabuliteError:  # A broken or slow view.
            count = None
        note = "Edited since its import." if origin else "Not made by Tabulite."
        described = {"name": name, "row_count": count, "source": (origin and origin.path) or None, "note": note}
        columns = session.sqlite.column_names(name) if count is not None else []
        return described | _notes(listing.notes_of(name), columns, room) | fitted("columns", columns, room)

    described = each_within(session, _COUNTING_SECONDS, describe, list(listing.names)[request.offset :])
    tables = page(lambda _: described, lambda shown: {"tables": shown}, request.offset)
    result = Result({} if listing.names else {"note": "No tables yet. Call list_sources, then import_source."})
    if connections := session.config.connections:
        engines = {name: address.engine for name, address in connections.items()}
        result.add({"connections": engines, "note": "For a server's tables, give its name as connection."})
    return result.add(tables).add(_relationships(session, tables) if listing.entries else {"relationships": []})


def _overview(table: Table, staleness: Staleness, room: int) -> Document:
    """Enough for a new conversation to write its first query."""
    described: Document = {"name": table.name, "row_count": table.entry.row_count, "source": table.entry.path or None}
    if table.record.inputs:
        described["made_from"] = list(table.record.inputs)
    if table.record.recipe and table.record.recipe.connection:
        described |= {"fetched_from": table.record.recipe.connection, "fetched_at": table.entry.imported_at[:16] + "Z"}
    if staleness.cause(table):
        described["stale"] = True
    names = [column.name for column in table.columns]
    casts = [column.recommended.sql(column.sql_name) for column in table.columns if column.recommended]
    return described | _notes(table.notes, names, room) | fitted("columns", names, room) | fitted("casts", casts, room)


def _notes(notes: dict[str, str], columns: list[str], room: int) -> Document:
    own = [(name, notes[fold_name(name)]) for name in columns if fold_name(name) in notes]
    described = fitted_pairs("column_notes", own, max(room, 2 * MAX_NOTE_CHARS))
    return ({"user_note": notes[""]} if "" in notes else {}) | described


def _relationships(session: Session, tables: Listing) -> Listing:
    """Those of the tables that are shown, the declared ones and then the best matched first."""
    found: list[Document] = []
    is_complete = True

    def search(room: int) -> list[Document]:
        nonlocal is_complete
        wanted = [table for item in tables.shown if (table := session.find(item["name"]))]
        every = [table for name in session.listing.entries if (table := session.find(name))]
        try:
            with session.allowing(min(_SEARCH_SECONDS, session.deadline.remaining / 2)):
                found.extend(relationships(session, wanted, every))
        except TabuliteError:
            is_complete = False
        return sorted(found, key=lambda item: ("declared" not in item, -item["matched"]))

    def present(shown: list[Document], is_cut: bool) -> Document:
        note = f"{len(found) - len(shown)} weaker relationships did not fit." if is_cut else None
        if not is_complete:
            note = "The search for relationships is unfinished. Call again to go on with it."
        return noted(note) | {"relationships": shown}

    return Listing(search, present)
