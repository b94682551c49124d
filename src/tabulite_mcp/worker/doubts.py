"""The warnings added to a result that reads a table: problems found at its import, and a changed source file."""

from tabulite_mcp.common.notices import Notice, by_consequence
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Table
from tabulite_mcp.worker.staleness import Staleness


def with_doubts(session: Session, warnings: list[Notice]) -> list[Notice]:
    """The warnings about each table that the call has read, and the result's own, the gravest first.

    A caution with a scope is left to the query's checks, if they could judge it for every reading of its table.
    """
    doubts: list[Notice] = []
    staleness = Staleness(session)
    told = {warning["message"] for warning in warnings}
    for table in session.tables_read.values():
        for caution in table.record.cautions:
            message = f"In {table.name}: {caution['message']}"
            is_judged = caution["message"] in table.record.scopes and not session.unjudged_reads[table.name]
            if not is_judged and not told & {caution["message"], message}:
                doubts.append(Notice(code=caution["code"], message=message))
        doubts += _stale_warning(staleness, table) if table.entry.imported_at else []  # Not for a file read in place.
    return by_consequence(doubts + warnings)


def _stale_warning(staleness: Staleness, table: Table) -> list[Notice]:
    entry, state = table.entry, staleness.file_state(table)
    if state == "unreadable":
        message = f"'{entry.path}' could not be read now, so it may have changed since {entry.name} was imported."
        return [Notice(code="unchecked", message=message)]
    newer = staleness.later_import(table) if state != "same" else None
    if newer and staleness.file_state(newer) in ("same", "gone"):
        message = (
            f"{entry.name} is an older import of '{entry.path}', which was imported again after it changed as "
            f"{newer.name} ({newer.entry.row_count} rows, against {entry.row_count}). Query {newer.name} unless the "
            "old data is meant."
        )
    elif state == "changed":
        which = "" if table.sheet is None else f"sheet='{table.sheet}', "
        message = (
            f"'{entry.path}' has changed since {entry.name} was imported ({entry.imported_at[:16]} UTC), so this "
            f"is the old data. For the new, call refresh_tables with tables=['{entry.name}'], or import_source with "
            f"this path, {which}table='{entry.name}' and replace=true."
        )
    elif cause := staleness.cause(table):
        advice = f"call refresh_tables with tables=['{cause.table.name}']."
        if not table.record.recipe:
            advice += " Then export and import it again, or keep it with save_table, which can be refreshed."
        message = f"{entry.name} holds old data: {cause.words}. For the new, {advice}"
    else:
        return []
    return [Notice(code="stale_source", message=message)]
