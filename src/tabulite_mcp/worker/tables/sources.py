"""list_sources, and the names that completion offers."""

import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import translate
from functools import cache, partial
from pathlib import Path

from tabulite_mcp.catalog.origins import source_state
from tabulite_mcp.common import formats
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.globs import composed, fits, is_glob
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.database.session import Session
from tabulite_mcp.security import (
    Skipped,
    Source,
    locate_source,
    printable,
    require_short,
    unreadable_folder,
    walk_folder,
)
from tabulite_mcp.specs.records import Entry
from tabulite_mcp.specs.requests import ListNames, ListSources
from tabulite_mcp.worker.tables.listings import each_within

_HASHING_SECONDS = 10
_LISTED_SHEETS = 20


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
    described = each_within(session, _HASHING_SECONDS, describe, files[request.offset :])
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
