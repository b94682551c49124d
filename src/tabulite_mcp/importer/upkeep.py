"""The other writes to a workspace: deleting a table, setting a note, and rebuilding a columnar copy."""

import sqlite3

from tabulite_mcp.catalog import lineage, manifest
from tabulite_mcp.catalog.origins import source_state
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.results import SURROGATE, Document
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.common.workspace import Workspace, require_space, scratch, spare_bytes
from tabulite_mcp.database.sqlite import writing
from tabulite_mcp.database.sqlite.connect import reading
from tabulite_mcp.database.sqlite.snapshots import current_listing
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.copying import install_copy, precomputed_casts, varied_columns
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Entry
from tabulite_mcp.specs.requests import DeleteTable, RebuildCopy, SetNote

_LISTED_DEPENDANTS = 100


def delete_table(config: Config, report: Report, request: DeleteTable) -> Document:
    table, confirm = request.table, request.confirm
    workspace = Workspace(config.workspace_dir)
    listing = current_listing(workspace)
    entry = _deletable(listing, table)
    loss = _what_is_lost(config, listing, entry)
    if confirm:
        with workspace.write_lock():
            report(50, 100, "Deleting the table")
            # Dropping a table needs disk space for SQLite's log, so free some first.
            if spare_bytes(workspace.root) < 0:
                writing.discard_copy(workspace.columnar_file(entry.id))
            with writing.transaction(workspace) as db:
                entry = _deletable(manifest.read(db), table)
                manifest.drop(db, entry)
                manifest.drop_notes(db, entry.name)
            writing.remove_leftovers(workspace)
            writing.shrink(workspace)
    removed = f"The table, {'its notes, ' * bool(listing.notes_of(entry.name))}its profile and its columnar copy"
    made = sorted(lineage.dependants([entry.name], listing.inputs))
    if made:
        loss += " The tables made from it keep their rows, but can no longer be refreshed from it."
    return {
        "status": "deleted" if confirm else "preview",
        "table": entry.name,
        "row_count": entry.row_count,
        "source": entry.path or None,
        **({"dependants": made[:_LISTED_DEPENDANTS]} if made else {}),
        "note": f"{removed} {'were' if confirm else 'would be'} removed. {loss}"
        + ("" if confirm else " Ask the user, then call again with confirm=true."),
    }


def _what_is_lost(config: Config, listing: manifest.Listing, entry: Entry) -> str:
    if not entry.path:
        return "It comes from no file, so it is the only copy here of this data and of any recipe. Exports stay."
    state = source_state(config, Catalog(Workspace(config.workspace_dir).catalog), entry)
    if state == "same" and entry in listing.entries.values():
        return "The source file and exports stay."
    why = {
        "same": "The table was edited after its import",
        "changed": f"'{entry.path}' has changed since the import",
        "gone": f"'{entry.path}' is gone",
        "unreadable": f"'{entry.path}' cannot be read",
    }
    return f"{why[state]}, so the table may be the only copy of this data. Exports stay."


def _deletable(listing: manifest.Listing, name: str) -> Entry:
    if entry := listing.imported(listing.resolve(name)):
        return entry
    raise TabuliteError(
        "not_imported", f"'{name}' was not made by Tabulite, which never deletes it. Use an SQLite tool."
    )


def set_note(config: Config, request: SetNote) -> Document:
    workspace, note = Workspace(config.workspace_dir), SURROGATE.sub("\ufffd", request.note.strip())
    current_listing(workspace).resolve(request.table)
    with workspace.write_lock(), writing.transaction(workspace) as db:
        listing = manifest.read(db)
        table = listing.names[listing.resolve(request.table)]
        column = request.column and _column_named(db, table, request.column, listing.notes_of(table))
        manifest.set_note(db, table, column or "", note)
    Catalog(workspace.catalog).raise_format()
    return {
        "status": "noted" if note else "removed",
        "table": table,
        "column": column or None,
        "user_note": note or None,
    }


def _column_named(db: sqlite3.Connection, table: str, wanted: str, notes: dict[str, str]) -> str:
    """A column that a refresh has lost keeps its note, in case it comes back, so that note can still be changed."""
    names = [row[1] for row in db.execute(f"PRAGMA table_info({identifier(table)})")]
    for name in [*names, *notes]:
        if fold_name(name) == fold_name(wanted) or sql_name(name) == wanted:
            return name
    hint = did_you_mean(wanted, names, "Call profile_table to see the columns.")
    raise TabuliteError("unknown_column", f"No column '{wanted}' in {table}. {hint}")


def rebuild_copy(config: Config, request: RebuildCopy) -> Document:
    """Make a table's columnar copy again from main.sqlite. The source file is not needed."""
    workspace = Workspace(config.workspace_dir)
    with reading(workspace.database) as db, scratch(workspace.temporary) as folder:
        entry = manifest.read(db).entries.get(fold_name(request.table))
        if entry is None:
            return {}
        record = manifest.stored_record(db, entry)
        columns = record.columns
        require_space(folder, 0 if record.options.get("sheet") else 2 * entry.size_bytes)
        with columnar.building(folder, len(columns)) as builder:
            builder.load_rows(db.execute(f"SELECT * FROM {identifier(entry.name)} NOT INDEXED"), exact=True)
            builder.settle()
            builder.write_copy(builder.duck, precomputed_casts(columns), varied_columns(builder, columns))
            install_copy(builder, workspace, entry.id)
    return {}
