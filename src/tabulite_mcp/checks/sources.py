"""stale_source, and the doubts from an import that every query on its table repeats."""

from collections.abc import Iterator

from tabulite_mcp.catalog.records import Table
from tabulite_mcp.database.session import Session
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.notices import Notice
from tabulite_mcp.security import find_source


def cautions(table: Table) -> Iterator[Notice]:
    for caution in table.record.cautions:
        yield Notice(code=caution["code"], message=f"In {table.name}: {caution['message']}")


def stale_source(session: Session, table: Table) -> Iterator[Notice]:
    entry, sheet = table.entry, table.sheet
    later = (
        session.find(other.name)
        for other in session.listing.entries.values()
        if other.path == entry.path and other.imported_at > entry.imported_at
    )
    newer = [other.entry for other in later if other and other.sheet == sheet]
    latest = max(newer, key=lambda other: other.imported_at, default=None)
    current = _current_hash(session, table, [other.size_bytes for other in (entry, *newer)])
    if latest and current in (None, latest.sha256):
        how = "with other read options" if latest.sha256 == entry.sha256 else "after it changed"
        message = (
            f"{entry.name} is an older import of '{entry.path}', which was imported again {how} as {latest.name} "
            f"({latest.row_count} rows, against {entry.row_count}). Query {latest.name} unless the old data is meant."
        )
        yield Notice(code="stale_source", message=message)
    elif current not in (None, entry.sha256):
        which = "" if sheet is None else f"sheet='{sheet}', "
        message = (
            f"'{entry.path}' has changed since {entry.name} was imported ({entry.imported_at[:16]} UTC), so this "
            f"is the old data. For the new, call import_source with this path, {which}table='{entry.name}' "
            "and replace=true."
        )
        yield Notice(code="stale_source", message=message)


def _current_hash(session: Session, table: Table, known_sizes: list[int]) -> str | None:
    """None when the file is gone, or all of a glob's are, which leaves a table as good as it was."""
    try:
        source = find_source(session.config.folder_of(table.entry.path), table.entry.path)
    except TabuliteError:
        return None
    try:
        if source.is_glob != ("files" in table.record.options):
            return None
        if source.size() not in known_sizes:
            return "changed"
        if source.is_glob:
            return session.catalog.source_hash(source, session.deadline.check)
        return session.current_hash(*source.files[0])
    except OSError:
        return None
