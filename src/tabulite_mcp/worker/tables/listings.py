"""list_sources and list_tables, and the names that completion offers."""

import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import translate
from functools import cache, partial
from pathlib import Path

from tabulite_mcp.common import formats
from tabulite_mcp.common.errors import CopyUnusable, TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document, dumps, paged, take
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.answers import count_rows
from tabulite_mcp.security import (
    Skipped,
    composed,
    find_source,
    fits,
    is_glob,
    printable,
    require_short,
    unreadable_folder,
    walk_sources,
)
from tabulite_mcp.specs.records import Entry
from tabulite_mcp.worker.tables.relationships import relationships

_SEARCH_SECONDS = 10
_LISTED_SHEETS = 20


def list_sources(session: Session, pattern: str | None, offset: int) -> Document:
    folder = session.config.source
    require_short(pattern or "")
    rest = folder.within(pattern or "")
    matches = _matcher((pattern or "") if rest is None else rest)
    skipped = Skipped()
    files = [(path, file) for path, file in walk_sources(folder.path, skipped) if matches(path)]
    unreadable = skipped.unreadable
    if "" in unreadable:
        raise unreadable_folder(folder, "", unreadable[""])
    entries = sorted(session.listing.entries.values(), key=lambda entry: entry.imported_at)
    by_hash: dict[str, list[Entry]] = {}
    for entry in entries:
        by_hash.setdefault(entry.sha256, []).append(entry)
    by_path = {entry.path: entry for entry in entries}
    sizes = {entry.size_bytes for entry in entries}
    globs = [entry for entry in entries if is_glob(entry.path)]
    state_of = cache(partial(_glob_state, session))

    def describe(source: tuple[str, str]) -> Document:
        path, file = source[0], Path(source[1])
        states = (state_of(entry) for entry in reversed(globs) if fits(path, entry.path))
        described: Document = {
            "path": path,
            "size_bytes": 0,
            **formats.describe(path),
            **next(filter(None, states), {}),
        }
        try:
            described["size_bytes"] = file.stat().st_size
            # Only a file of an imported size can hold imported content, so few are ever hashed.
            is_candidate = described["size_bytes"] in sizes
            equal = by_hash.get(session.current_hash(path, file), []) if is_candidate else []
        except (OSError, TabuliteError):  # Gone, unreadable, or too long to hash now.
            return described
        own = [entry for entry in equal if entry.path == path]
        if held := own or equal:  # A copy or a renamed file has no table of its own.
            tables = (session.find(entry.name) for entry in held[-_LISTED_SHEETS:])
            sheets = {table.sheet: table.name for table in tables if table and table.sheet}
            described |= {"table": held[-1].name} | ({"sheets": sheets} if sheets else {})
        return described | ({"changed_since_import_as": by_path[path].name} if path in by_path and not own else {})

    document: Document = {"folder": printable(folder.shown()), "count": len(files)}
    if unreadable:
        closed = shorten(", ".join(unreadable), session.config.max_result_chars // 10)
        document["note"] = f"Files may be missing here, since permission is lacking or reading failed for: {closed}"
    elif not files:
        names = [entry.name for entry in formats.READABLE]
        wanted = "matches the pattern" if pattern else f"is in a readable format ({', '.join(names)})"
        document["note"] = f"No file in the source folder {wanted}. Ask the user to put one there."
    with session.allowing(10):
        return paged(document, "sources", files, offset, session.config.max_result_chars, describe)


def _glob_state(session: Session, entry: Entry) -> Document:
    """What is said of a file that an imported glob matches: its table, and whether that holds what the files do."""
    with suppress(OSError, TabuliteError):  # Gone, unreadable, or too long to hash now.
        session.deadline.check()
        source = find_source(session.config.folder_of(entry.path), entry.path)
        if source.is_glob:
            is_same = source.size() == entry.size_bytes
            is_same = is_same and session.catalog.source_hash(source, session.deadline.check) == entry.sha256
            return {"part_of" if is_same else "glob_changed_since_import_as": entry.name}
    return {}


def _matcher(pattern: str) -> Callable[[str], bool]:
    """A test of a data file's path: the pattern is a part of it, or a glob for it or for the file's name."""
    pattern = composed(pattern.lower())
    match = re.compile("|".join(map(translate, {pattern, pattern.replace("**/", "")}))).match

    def matches(path: str) -> bool:
        path = composed(path.lower())
        return bool((pattern in path or match(path) or match(path.rpartition("/")[2])) and formats.of_file(path))

    return matches


def list_names(session: Session, of_tables: bool) -> Document:
    """The names of all tables, or the paths of all sources, without opening any."""
    if of_tables:
        return {"names": list(session.listing.names.values())}
    return {"names": [path for path, _ in walk_sources(session.config.source_dir) if formats.of_file(path)]}


def list_tables(session: Session, offset: int) -> Document:
    listing = session.listing

    def describe(key: str) -> Document:
        if entry := listing.entries.get(key):
            return {"name": entry.name, "row_count": entry.row_count, "source": entry.path}
        name, origin = listing.names[key], listing.edited.get(key)
        try:
            count = count_rows(session, name)
        except TabuliteError:  # A broken or slow view.
            count = None
        note = "Edited since its import." if origin else "Not made by Tabulite."
        return {"name": name, "row_count": count, "source": origin and origin.path, "note": note}

    budget = session.config.max_result_chars
    document: Document = {} if listing.names else {"note": "No tables yet. Call list_sources, then import_source."}
    with session.allowing(5):
        # With several tables, part of the result is kept for their relationships.
        room = budget * 6 // 10 if len(listing.entries) > 1 else budget - 20
        document = paged(document, "tables", list(listing.names), offset, room, describe)
    found, is_complete = _relationships(session, [item["name"] for item in document["tables"]])
    shown = take(found, budget - len(dumps(document)) - 120)
    if not is_complete:
        document["note"] = "The search for relationships is unfinished. Call again to go on with it."
    elif len(shown) < len(found):
        document["note"] = f"{len(found) - len(shown)} weaker relationships did not fit."
    return document | {"relationships": shown}


def _relationships(session: Session, names: list[str]) -> tuple[list[Document], bool]:
    """The best matched first, and whether the search got to its end in time."""
    found: list[Document] = []
    is_complete = True
    try:
        with session.allowing(min(_SEARCH_SECONDS, session.deadline.remaining / 2)):
            wanted = [table for name in names if (table := session.find(name))]
            tables = [table for name in session.listing.entries if (table := session.find(name))]
            found.extend(relationships(session, wanted, tables))
    except (TabuliteError, CopyUnusable) as error:
        if isinstance(error, CopyUnusable) and session.may_rebuild:
            raise
        is_complete = False
    return sorted(found, key=lambda item: -item["matched"]), is_complete
