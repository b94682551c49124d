"""The writer's half of save_table: importing the rows that a reader has staged."""

from dataclasses import asdict

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog import lineage, manifest
from tabulite_mcp.catalog.describe import describe_table
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.results import Document, Result, noted
from tabulite_mcp.common.workspace import Workspace, file_sha256, require_space, scratch
from tabulite_mcp.database.sqlite import writing
from tabulite_mcp.database.sqlite.snapshots import snapshot
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.identity import Target, digest
from tabulite_mcp.importer.loading import Loaded, plain_receipt
from tabulite_mcp.importer.publishing import publish
from tabulite_mcp.importer.rereading import READING
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.specs.records import Entry, Table
from tabulite_mcp.specs.requests import StoreRows

# Nothing is guessed: no text stands for NULL, and the empty text stays apart from it.
_AS_THEY_ARE: Document = {"encoding": None, "delimiter": None, "null_markers": [], "kept_na": [], "empty_kept": True}


def store_rows(config: Config, report: Report, request: StoreRows) -> Result:
    workspace, staged = Workspace(config.workspace_dir), request.staged
    sha256 = file_sha256(request.file)
    content_id = digest(sha256, asdict(request.recipe), staged.inputs, READING)
    target = Target(staged.name, is_explicit=True, replace=request.replace, replaces_id=request.replaces_id)
    with scratch(workspace.temporary) as folder, columnar.building(folder, len(staged.columns)) as builder:
        require_space(folder, 3 * request.file.stat().st_size)
        report(0, 100, "Reading the result")
        builder.load_parquet(request.file)
        loaded = _described(builder, request)
        entry = Entry("", content_id, content_id, "", sha256, loaded.text_bytes or 0, builder.row_count(), "")
        report(45, 100, "Waiting for other writers")
        with workspace.write_lock():
            table = _same_table(workspace, staged.name, content_id, request.note) or publish(
                workspace,
                builder,
                loaded,
                entry,
                target,
                report,
                inputs=staged.inputs,
                recipe=request.recipe,
                note=request.note,
            )
    lead = {"status": "saved", "table": table.name, "row_count": table.entry.row_count, "sha256": sha256}
    result = describe_table(table, lead | {"encoding": None, "delimiter": None} | noted(*staged.notes))
    # Here the recipe's warnings are given whole, with any suggested SQL.
    result.warnings = [item for item in result.warnings if item not in table.record.cautions] + staged.warnings
    return result


def _described(builder: columnar.Builder, request: StoreRows) -> Loaded:
    staged, receipt = request.staged, plain_receipt(builder.row_count())
    names, renamed = column_names(staged.columns, len(staged.columns))
    cautions = lineage.lasting(staged.warnings, "Its recipe")
    loaded = Loaded(names, _AS_THEY_ARE | {"reading": READING}, receipt, renamed, cautions, None, builder.text_bytes())
    loaded.known_casts = {index: [Cast(*cast) for cast in casts] for index, casts in enumerate(staged.casts) if casts}
    return loaded


def _same_table(workspace: Workspace, name: str, content_id: str, note: str | None) -> Table | None:
    """The table of that name, if it has these very rows by this very recipe. The caller holds the write lock."""
    with snapshot(workspace) as (db, listing):
        entry = listing.entries.get(name)
        if entry is None or entry.request != content_id:
            return None
        record = manifest.stored_record(db, entry)
    if note is not None:
        with writing.transaction(workspace) as db:
            manifest.set_note(db, name, "", note)
            listing = manifest.read(db)
    return Table(entry, record, listing.notes_of(name))
