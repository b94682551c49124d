"""The other writes to a workspace: deleting a table, and rebuilding a columnar copy."""

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.origins import source_state
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.common.workspace import Workspace, require_space, scratch, spare_bytes
from tabulite_mcp.database.sqlite import writing
from tabulite_mcp.database.sqlite.connect import reading
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.copying import install_copy, precomputed_casts, varied_columns
from tabulite_mcp.specs.records import Entry
from tabulite_mcp.specs.requests import DeleteTable, RebuildCopy


def delete_table(config: Config, report: Report, request: DeleteTable) -> Document:
    table, confirm = request.table, request.confirm
    workspace = Workspace(config.workspace_dir)
    listing = writing.current_listing(workspace)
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
            writing.remove_leftovers(workspace)
            writing.shrink(workspace)
    removed = "The table, its profile and its columnar copy"
    return {
        "status": "deleted" if confirm else "preview",
        "table": entry.name,
        "row_count": entry.row_count,
        "source": entry.path,
        "note": f"{removed} {'were' if confirm else 'would be'} removed. {loss}"
        + ("" if confirm else " Ask the user, then call again with confirm=true."),
    }


def _what_is_lost(config: Config, listing: manifest.Listing, entry: Entry) -> str:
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
