"""stale_source, and the doubts from an import that every query on its table repeats."""

from collections.abc import Iterator

from tabulite_mcp.catalog.records import Table
from tabulite_mcp.database.session import Session
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.notices import Notice
from tabulite_mcp.security import locate_source


def cautions(table: Table) -> Iterator[Notice]:
    for caution in table.record.cautions:
        yield Notice(code=caution["code"], message=f"In {table.name}: {caution['message']}")


def stale_source(session: Session, table: Table) -> Iterator[Notice]:
    entry = table.entry
    newer = [
        other
        for other in session.listing.entries.values()
        if other.path == entry.path and other.imported_at > entry.imported_at
    ]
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
        message = (
            f"'{entry.path}' has changed since {entry.name} was imported ({entry.imported_at[:16]} UTC), so this "
            f"is the old data. For the new, call import_source with this path, table='{entry.name}' and replace=true."
        )
        yield Notice(code="stale_source", message=message)


def _current_hash(session: Session, table: Table, known_sizes: list[int]) -> str | None:
    """None when the file is gone, which leaves a table as good as it was."""
    try:
        file = locate_source(session.config.source_dir, table.entry.path)
    except TabuliteError:
        return None
    try:
        if file is None:
            return None
        return session.current_hash(table.entry.path, file) if file.stat().st_size in known_sizes else "changed"
    except OSError:
        return None
