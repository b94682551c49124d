"""The warnings added to a result that reads a table: problems found at its import, and a changed source file."""

from tabulite_mcp.catalog.origins import SourceState, source_state
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, by_consequence
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Table

_MOST_SECONDS = 15.0  # For hashing the files that were touched since their import.


def with_doubts(session: Session, warnings: list[Notice]) -> list[Notice]:
    """The warnings about each table that the call has read, and the result's own, the gravest first.

    A caution with a scope is left to the query's checks, if they could judge it for every reading of its table.
    """
    doubts: list[Notice] = []
    told = {warning["message"] for warning in warnings}
    for table in session.tables_read.values():
        for caution in table.record.cautions:
            message = f"In {table.name}: {caution['message']}"
            is_judged = caution["message"] in table.record.scopes and not session.unjudged_reads[table.name]
            if not is_judged and not told & {caution["message"], message}:
                doubts.append(Notice(code=caution["code"], message=message))
        doubts += _staleness(session, table) if table.entry.imported_at else []  # Not for a file read in place.
    return by_consequence(doubts + warnings)


def _staleness(session: Session, table: Table) -> list[Notice]:
    """A warning if the table's source file has changed or cannot be checked. Deleting the file is not a change."""
    entry, state = table.entry, _state(session, table)
    if state == "same":
        return []
    if state == "unreadable":
        message = f"'{entry.path}' could not be read now, so it may have changed since {entry.name} was imported."
        return [Notice(code="unchecked", message=message)]
    newer = _latest_import(session, table)
    if newer and _state(session, newer) in ("same", "gone"):
        message = (
            f"{entry.name} is an older import of '{entry.path}', which was imported again after it changed as "
            f"{newer.name} ({newer.entry.row_count} rows, against {entry.row_count}). Query {newer.name} unless the "
            "old data is meant."
        )
    elif state == "changed":
        which = "" if table.sheet is None else f"sheet='{table.sheet}', "
        message = (
            f"'{entry.path}' has changed since {entry.name} was imported ({entry.imported_at[:16]} UTC), so this "
            f"is the old data. For the new, call import_source with this path, {which}table='{entry.name}' "
            "and replace=true."
        )
    else:
        return []
    return [Notice(code="stale_source", message=message)]


def _state(session: Session, table: Table) -> SourceState:
    with session.allowing(min(session.deadline.remaining / 2, _MOST_SECONDS)):
        try:
            return source_state(session.config, session.catalog, table.entry, table.is_glob, session.deadline.check)
        except TabuliteError:  # Out of time.
            return "unreadable"


def _latest_import(session: Session, table: Table) -> Table | None:
    """The newest table imported later from the same path, with the same read options but different content."""
    ours = table.entry
    later = (
        session.find(entry.name)
        for entry in session.listing.entries.values()
        if entry.path == ours.path and entry.imported_at > ours.imported_at and entry.sha256 != ours.sha256
    )
    alike = (other for other in later if other and other.is_read_like(table))
    return max(alike, key=lambda other: other.entry.imported_at, default=None)
