"""list_sources and list_tables."""

from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tabulite_mcp import formats
from tabulite_mcp.catalog.records import Entry
from tabulite_mcp.database.session import Session
from tabulite_mcp.errors import CopyUnusable, TabuliteError
from tabulite_mcp.queries.relationships import relationships
from tabulite_mcp.results import Document, dumps, paged, take
from tabulite_mcp.security import find_source, is_glob, walk_sources
from tabulite_mcp.sqltext import identifier

_SEARCH_SECONDS = 10
_LISTED_SHEETS = 20


def list_sources(session: Session, pattern: str | None, offset: int) -> Document:
    root = session.config.source_dir
    files = [
        (path, file)
        for path, file in walk_sources(root)
        if formats.of_file(path) and (not pattern or _matches(path, pattern))
    ]
    entries = sorted(session.listing.entries.values(), key=lambda entry: entry.imported_at)
    by_hash: dict[str, list[Entry]] = {}
    for entry in entries:
        by_hash.setdefault(entry.sha256, []).append(entry)
    by_path = {entry.path: entry for entry in entries}
    sizes = {entry.size_bytes for entry in entries}

    def describe(source: tuple[str, Path]) -> Document:
        path, file = source
        described: Document = {"path": path, "size_bytes": 0, **formats.describe(path), **of_globs.get(path, {})}
        try:
            described["size_bytes"] = file.stat().st_size
            # Only a file of an imported size can hold imported content, so few are ever hashed.
            is_candidate = described["size_bytes"] in sizes
            held = by_hash.get(session.current_hash(path, file)) if is_candidate else None
        except (OSError, TabuliteError):  # Gone, unreadable, or too long to hash now.
            return described
        if held:
            tables = (session.find(entry.name) for entry in held[-_LISTED_SHEETS:])
            sheets = {table.sheet: table.name for table in tables if table and table.sheet}
            return described | {"table": held[-1].name} | ({"sheets": sheets} if sheets else {})
        return described | ({"changed_since_import_as": by_path[path].name} if path in by_path else {})

    document: Document = {"count": len(files)}
    if not files:
        names = [entry.name for entry in formats.READABLE]
        wanted = "matches the pattern" if pattern else f"is in a readable format ({', '.join(names)})"
        document["note"] = f"No file in the source folder ({root}) {wanted}. Ask the user to put one there."
    with session.allowing(10):
        of_globs = _glob_members(session, entries)
        return paged(document, "sources", files, offset, session.config.max_result_chars, describe)


def _glob_members(session: Session, entries: list[Entry]) -> dict[str, Document]:
    """For each file that an imported glob matches now, its table, and whether that still holds what the files do."""
    found: dict[str, Document] = {}
    for entry in (entry for entry in entries if is_glob(entry.path)):
        with suppress(OSError, TabuliteError):  # Gone, unreadable, or too long to hash now.
            source = find_source(session.config.source_dir, entry.path)
            if source.is_glob:
                is_same = source.size() == entry.size_bytes
                is_same = is_same and session.catalog.source_hash(source, session.deadline.check) == entry.sha256
                state = {"part_of" if is_same else "glob_changed_since_import_as": entry.name}
                found |= {path: state for path, _ in source.files}
    return found


def _matches(path: str, pattern: str) -> bool:
    path, pattern = path.lower(), pattern.lower()
    globs = {pattern, pattern.replace("**/", "")}
    return pattern in path or any(fnmatchcase(name, glob) for name in (path, path.rpartition("/")[2]) for glob in globs)


def list_tables(session: Session, offset: int) -> Document:
    listing = session.listing

    def describe(key: str) -> Document:
        if entry := listing.entries.get(key):
            return {"name": entry.name, "row_count": entry.row_count, "source": entry.path}
        name, origin = listing.names[key], listing.edited.get(key)
        try:
            with session.sqlite.run(f"SELECT count(*) FROM {identifier(name)}", session.deadline) as (
                _,
                rows,
            ):
                count = next(rows)[0]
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
            wanted, tables = ([*filter(None, map(session.find, these))] for these in (names, session.listing.entries))
            found.extend(relationships(session, wanted, tables))
    except (TabuliteError, CopyUnusable) as error:
        if isinstance(error, CopyUnusable) and session.may_rebuild:
            raise
        is_complete = False
    return sorted(found, key=lambda item: -item["matched"]), is_complete
