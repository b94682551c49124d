"""What refresh_tables asks of a reader: which tables to refresh, in which order, and what each one needs."""

from dataclasses import asdict
from graphlib import TopologicalSorter
from itertools import islice

from tabulite_mcp.catalog import lineage
from tabulite_mcp.common import formats
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.tables import EVERY, ChoiceNeeded
from tabulite_mcp.security import find_source
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import PlanRefresh, ReadTableState, TableState
from tabulite_mcp.worker.staleness import Staleness

_LISTED_WORKBOOKS = 5
_MAY_BE_WORKBOOKS = ("excel", "ods", "xml", "zip")


def plan_refresh(session: Session, request: PlanRefresh) -> Document:
    """`order` has each table after its inputs. `kept` has the older imports of a file, and `fetched` the tables from a
    server, which only a name refreshes. `sheets` has, for a few changed workbooks, the sheets that are in no table."""
    listing, staleness = session.listing, Staleness(session)
    named = [fold_name(session.require_imported(name).name) for name in request.tables or ()]
    others = listing.entries if request.tables is None else sorted(lineage.ancestors(named, listing.inputs) - {*named})
    stale = [table for name in others if (table := session.find(name)) and staleness.cause(table)]
    kept = [table.name for table in stale if staleness.later_import(table)]
    named += [fold_name(table.name) for table in stale if table.name not in kept]
    chosen = {*named, *lineage.dependants(named, listing.inputs)} & set(listing.entries)
    graph = {name: sorted(chosen.intersection(listing.inputs.get(name, ()))) for name in sorted(chosen)}
    unnamed = (session.find(name) for name in others if name not in chosen)
    fetched = [table.name for table in unnamed if table and table.record.recipe and table.record.recipe.connection]
    order = list(TopologicalSorter(graph).static_order())
    of_sheets = (table for name in order if (table := session.find(name)) and table.sheet and not table.is_glob)
    changed = dict.fromkeys(table.entry.path for table in of_sheets if staleness.file_state(table) == "changed")
    found = ((path, names) for path in changed if (names := _sheets_in_no_table(session, path)))
    sheets = dict(islice(found, _LISTED_WORKBOOKS))
    return {"order": order, "kept": kept, "fetched": fetched, "sheets": sheets}


def _sheets_in_no_table(session: Session, path: str) -> list[str]:
    """Next month's figures often arrive as a new sheet, which no refresh imports."""
    if not (kind := formats.of_file(path)) or kind.name not in _MAY_BE_WORKBOOKS:
        return []  # Listing the tables of a JSON file or a page would mean reading all of it.
    tables = (session.find(entry.name) for entry in session.listing.entries.values() if entry.path == path)
    held = {table.sheet.casefold() for table in tables if table and table.sheet}
    try:
        name, file = find_source(session.config.folder_of(path), path).files[0]
        with open_table(name, file, ReadOptions(sheet=EVERY), session.scratch):
            return []
    except ChoiceNeeded as needed:
        sheets = [choice["name"] for choice in needed.choices if needed.noun == "sheet"]
        return [sheet for sheet in sheets if sheet.casefold() not in held]
    except (OSError, TabuliteError):  # Its import will say what is wrong with the file.
        return []


def table_state(session: Session, request: ReadTableState) -> Document:
    """The fields of a `TableState`."""
    table, staleness = session.require_imported(request.table), Staleness(session)
    record, cause = table.record, staleness.cause(table)
    state = TableState(
        name=table.name,
        id=table.entry.id,
        row_count=table.entry.row_count,
        readings=_readings(table),
        warning_codes=[warning["code"] for warning in (*record.warnings, *record.cautions)],
        path=table.entry.path,
        sheet=table.sheet,
        file_state=staleness.file_state(table),
        recipe=asdict(record.recipe) if record.recipe else None,
        inputs=list(record.inputs),
        has_new_inputs=bool(staleness.changed_inputs(table)),
        staleness=cause and f"{cause.words}.",
        stale_since=cause and cause.table.name,
    )
    return asdict(state)


def _readings(table: Table) -> dict[str, str]:
    return {
        column.name: column.recommended.sql(column.sql_name) if column.recommended else "TEXT"
        for column in table.columns
    }
