"""list_sources and list_tables, and the names that completion offers."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import translate
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from tabulite_mcp.catalog.origins import source_state
from tabulite_mcp.common import formats
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NOTE_CHARS
from tabulite_mcp.common.results import Document, Listing, Result, noted, page, take
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.security import (
    Skipped,
    Source,
    composed,
    fits,
    is_glob,
    locate_source,
    printable,
    require_short,
    unreadable_folder,
    walk_folder,
)
from tabulite_mcp.specs.records import Entry, Table
from tabulite_mcp.specs.requests import ListNames, ListSources, ListTables
from tabulite_mcp.worker.staleness import Staleness
from tabulite_mcp.worker.tables.relationships import relationships
from tabulite_mcp.worker.tables.samples import count_rows

T = TypeVar("T")

_HASHING_SECONDS = 10
_COUNTING_SECONDS = 5
_SEARCH_SECONDS = 10
_LISTED_SHEETS = 20
_LEAST_ROOM = 120


def list_sources(session: Session, request: ListSources) -> Result:
    config, pattern = session.config, request.pattern
    files, unreadable = _matching_files(config, pattern or "")
    entries = sorted(
        (entry for entry in session.listing.entries.values() if entry.path), key=lambda entry: entry.imported_at
    )
    by_hash: dict[str, list[Entry]] = {}
    for entry in entries:
        by_hash.setdefault(entry.sha256, []).append(entry)
    by_path = {entry.path: entry for entry in entries}
    sizes = {entry.size_bytes for entry in entries}
    globs = [entry for entry in entries if is_glob(entry.path)]
    state_of = cache(partial(_glob_state, session))

    def describe(source: tuple[str, str]) -> Document:
        path, file = source[0], Path(source[1])
        fitting = (entry for entry in reversed(globs) if fits(path, entry.path))
        # A glob stays in its folder, though `**/*.csv` fits any prefix.
        states = (
            state_of(entry)
            for entry in fitting
            if config.further_source_of(entry.path) == config.further_source_of(path)
        )
        described: Document = {
            "path": path,
            "size_bytes": 0,
            **formats.describe(path),
            **next(filter(None, states), {}),
        }
        try:
            described["size_bytes"] = file.stat().st_size
            # Only a file of an imported size can hold imported content, so few are ever hashed.
            equal = []
            if described["size_bytes"] in sizes:
                sha256 = session.catalog.source_hash(Source(path, [(path, file)]), session.deadline.check)
                equal = by_hash.get(sha256, [])
        except (OSError, TabuliteError):  # Gone, unreadable, or too long to hash now.
            return described
        own = [entry for entry in equal if entry.path == path]
        if held := own or equal:  # A copy or a renamed file has no table of its own.
            tables = (session.find(entry.name) for entry in held[-_LISTED_SHEETS:])
            sheets = {table.sheet: table.name for table in tables if table and table.sheet}
            described |= {"table": held[-1].name} | ({"sheets": sheets} if sheets else {})
        return described | ({"changed_since_import_as": by_path[path].name} if path in by_path and not own else {})

    further = {folder.prefix: printable(folder.shown()) for folder in config.further_sources}
    document: Document = {"folder": printable(config.source.shown())}
    document |= ({"other_folders": further} if further else {}) | {"count": len(files)}
    if unreadable:
        closed = ", ".join(unreadable)
        document["note"] = f"Files may be missing here, since permission is lacking or reading failed for: {closed}"
    elif not files:
        names = [entry.name for entry in formats.READABLE]
        wanted = "matches the pattern" if pattern else f"is in a readable format ({', '.join(names)})"
        document["note"] = f"No file in the source folder {wanted}. Ask the user to put one there."
    described = _each_within(session, _HASHING_SECONDS, describe, files[request.offset :])
    return Result(document).add_page("sources", described, request.offset)


def _matching_files(config: Config, pattern: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The data files of all source folders that match, and the paths of the folders that could not be read."""
    require_short(pattern)
    named = config.further_source_of(pattern) or config.source
    rest = named.within(pattern)
    matches = _matcher(pattern if rest is None else named.prefix + rest)
    files: list[tuple[str, str]] = []
    unreadable: list[str] = []
    for folder in config.sources if rest is None else [named]:
        config.folder_of(folder.prefix)  # Refuses a prefix that would list two files under one path.
        skipped = Skipped()
        files += [(path, file) for path, file in walk_folder(folder, skipped) if matches(path)]
        if "" in skipped.unreadable and not config.further_sources:
            raise unreadable_folder(folder, "", skipped.unreadable[""])
        unreadable += [folder.prefix + path or printable(folder.shown()) for path in skipped.unreadable]
        if folder.prefix and not skipped.unreadable and not folder.path.is_dir():
            unreadable.append(f"{folder.prefix} (no such folder)")
    return files, unreadable


def _each_within(
    session: Session, seconds: float, describe: Callable[[T], Document], items: list[T]
) -> Iterator[Document]:
    """Describe the items as they are asked for, all within one shorter deadline."""
    deadline = Deadline(seconds)
    for item in items:
        with session.allowing(deadline.remaining):
            described = describe(item)
        yield described


def _glob_state(session: Session, entry: Entry) -> Document:
    """What is said of a file that an imported glob matches: its table, and whether that holds what the files do."""
    with suppress(TabuliteError):  # Too long to hash now.
        session.deadline.check()
        state = source_state(session.config, session.catalog, entry, tick=session.deadline.check)
        if state in ("same", "changed") and not locate_source(session.config.folder_of(entry.path), entry.path):
            return {"part_of" if state == "same" else "glob_changed_since_import_as": entry.name}
    return {}


def _matcher(pattern: str) -> Callable[[str], bool]:
    """A test of a data file's path: the pattern is a part of it, or a glob for it or for the file's name."""
    pattern = composed(pattern.lower())
    match = re.compile("|".join(map(translate, {pattern, pattern.replace("**/", "")}))).match

    def matches(path: str) -> bool:
        path = composed(path.lower())
        return bool((pattern in path or match(path) or match(path.rpartition("/")[2])) and formats.of_file(path))

    return matches


def list_names(session: Session, request: ListNames) -> Document:
    """The names of all tables, or the paths of all sources, without opening any."""
    if request.of_tables:
        return {"names": list(session.listing.names.values())}
    paths = (path for folder in session.config.sources for path, _ in walk_folder(folder))
    return {"names": [path for path in paths if formats.of_file(path)]}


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

    described = _each_within(session, _COUNTING_SECONDS, describe, list(listing.names)[request.offset :])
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


def fitted(key: str, items: list[Any], room: int) -> Document:
    """As many items as fit, with a count of the rest. profile_table has them all."""
    shown = take(items, room)
    return ({key: shown} if shown else {}) | ({f"more_{key}": len(items) - len(shown)} if shown != items else {})


def fitted_pairs(key: str, pairs: list[tuple[str, str]], room: int) -> Document:
    """As `fitted`, for the entries of an object."""
    fields = fitted(key, pairs, room)
    return fields | ({key: dict(fields[key])} if key in fields else {})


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
