"""The last steps of every import: from a finished draft to a profiled table that callers can see."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tabulite_mcp.catalog import lineage, manifest
from tabulite_mcp.catalog.store import Catalog, now
from tabulite_mcp.common.deadline import Report, stage_of
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.sqlite import writing
from tabulite_mcp.database.sqlite.snapshots import current_listing
from tabulite_mcp.importer import database
from tabulite_mcp.importer.columnar import Builder
from tabulite_mcp.importer.copying import copy_and_profile, install_copy
from tabulite_mcp.importer.identity import Target, free_id
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.specs.recipes import Recipe
from tabulite_mcp.specs.records import Column, Entry, Record, Table


def publish(
    workspace: Workspace,
    builder: Builder,
    loaded: Loaded,
    entry: Entry,
    target: Target,
    report: Report,
    *,
    inputs: dict[str, str],
    recipe: Recipe | None = None,
    note: str | None = None,
    last_check: Callable[[], None] = lambda: None,
) -> Table:
    """Fill a staging table while another thread profiles, then publish it. The caller holds the write lock.

    `entry` lacks its name, and its id is that of the content. `last_check` may raise, to leave everything as it was.
    """
    content_id, listing = entry.id, current_listing(workspace)
    name = target.free_name(listing, content_id)
    if recipe:
        lineage.require_no_cycle(name, inputs, listing.inputs)
    else:  # An export may well be imported in the place of the table that it came from.
        barred = lineage.circular(name, inputs, listing.inputs)
        inputs = {other: version for other, version in inputs.items() if other not in barred}
    entry = replace(entry, id=free_id(listing, name, content_id))
    size = loaded.text_bytes or entry.size_bytes
    builder.settle()

    def profile() -> list[Column]:
        with builder.duck.cursor() as duck:
            return copy_and_profile(builder, duck, loaded)

    with ThreadPoolExecutor(1) as background:
        profiling = background.submit(profile)
        place_rows = database.stage(workspace, builder, loaded.names, size, stage_of(report, 50, 90))
        report(90, 100, "Writing the columnar copy")
        columns = profiling.result()
    report(95, 100, "Publishing the table")
    last_check()
    record = Record(loaded.options, loaded.receipt, loaded.warnings, loaded.cautions, columns, loaded.scopes)
    record.inputs, record.recipe = inputs, recipe
    install_copy(builder, workspace, entry.id)
    with writing.transaction(workspace) as db:
        listing = current_listing(workspace)  # Another program may have taken the name meanwhile.
        entry = replace(entry, name=target.free_name(listing, content_id), imported_at=now())
        if replaced := listing.imported(entry.name):
            manifest.drop(db, replaced)
        place_rows(db, entry.name)
        manifest.publish(db, entry, record)
        if note is not None:
            manifest.set_note(db, entry.name, "", note)
            listing = manifest.read(db)
    catalog = Catalog(workspace.catalog)
    catalog.raise_format()
    catalog.save_record(entry.id, record)
    if replaced:
        writing.remove_leftovers(workspace)
    return Table(entry, record, listing.notes_of(entry.name))
