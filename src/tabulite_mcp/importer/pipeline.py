"""import_source, from the first byte to the published table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import cached_property
from typing import Any

from filelock import BaseFileLock

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.describe import describe_table
from tabulite_mcp.catalog.lineage import Exported
from tabulite_mcp.catalog.origins import SourceState, source_state
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Report, stage_of
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.common.workspace import Workspace, require_space, scratch
from tabulite_mcp.database.sqlite import writing
from tabulite_mcp.database.sqlite.snapshots import current_listing, snapshot
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.identity import Target, digest
from tabulite_mcp.importer.kept_options import given, kept_from, kept_note, left_out
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.importer.pasted import pasted_source
from tabulite_mcp.importer.plans import plan_import
from tabulite_mcp.importer.publishing import publish
from tabulite_mcp.importer.rereading import READING, Rereading, is_older
from tabulite_mcp.reading.names import table_for, table_name
from tabulite_mcp.security import Source, find_source, source_stamp
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.records import Entry, Table
from tabulite_mcp.specs.requests import ImportSource


@dataclass(frozen=True)
class Imported:
    table: Table
    lead: Document  # The fields that begin the call's result.
    warnings: list[Notice]  # About this call. The table has its own.

    def result(self) -> Result:
        result = describe_table(self.table, self.lead)
        result.warnings += self.warnings
        return result


@contextmanager
def source_of(config: Config, request: ImportSource) -> Iterator[tuple[Source, ReadOptions]]:
    """The files or the pasted text that `request` gives, and the options to read them with."""
    if request.text is None:
        yield find_source(config.folder_of(request.path), request.path), request.options
    else:
        with pasted_source(request.text, request.options, Workspace(config.workspace_dir).temporary) as pasted:
            yield pasted


def import_table(config: Config, report: Report, request: ImportSource) -> Imported:
    with source_of(config, request) as (source, options):
        return _import_source(config, report, changed(request, options=options), source)


def _import_source(config: Config, report: Report, request: ImportSource, source: Source) -> Imported:
    table, asked = request.table, request.options
    wanted = table_for(source.path, asked.sheet, source.is_glob) if table is None else table_name(table)
    target = Target(wanted, table is not None or request.as_declared, request.replace, request.replaces_id)
    earlier = _of_same_path(config, wanted, source) if request.replace and not request.as_declared else None
    kept = kept_from(earlier, asked, config) if earlier else {}
    job = _Import(config, report, source, target, changed(asked, **kept))
    try:
        status, imported = job.run()
    except Exception as error:
        job.require_unchanged()  # A file that is being written explains most other failures.
        if kept and isinstance(error, TabuliteError):
            raise TabuliteError(error.code, f"{error.message} {kept_note(kept)}") from None
        raise
    resolved = imported.record.options
    lead = {
        "status": status,
        "table": imported.name,
        "row_count": imported.entry.row_count,
        "sha256": imported.entry.sha256,
        "encoding": resolved["encoding"],
        "delimiter": resolved["delimiter"] and resolved["delimiter"][0],
    }
    if resolved.get("sheet") is not None:
        lead["sheet"] = resolved["sheet"]
    if kept:
        lead["note"] = kept_note(kept)
    elif status == "imported" and imported.name != wanted:
        lead["note"] = f"The name '{wanted}' is taken by other data. Pass replace=true to take it over."
    elif table is not None and imported.name != wanted:
        lead["note"] = (
            f"This data is already the table '{imported.name}', so '{wanted}' was not made. To have both, pass "
            "replace=true."
        )
    doubts = left_out(kept, earlier, imported, job.footer) if earlier else []
    return Imported(imported, lead, job.rereading.warning(imported) + doubts)


def _of_same_path(config: Config, name: str, source: Source) -> Table | None:
    workspace = Workspace(config.workspace_dir)
    Catalog(workspace.catalog).check_format()
    with snapshot(workspace) as (db, listing):
        entry = listing.imported(name)
        if entry is None or not entry.path or entry.path != source.path:
            return None
        return Table(entry, manifest.stored_record(db, entry))


class _Import:
    """One import: plan it, reuse an equal table if there is one, and otherwise load, profile and publish."""

    def __init__(self, config: Config, report: Report, source: Source, target: Target, options: ReadOptions) -> None:
        self._config, self._report, self._target, self._options = config, report, target, options
        self._workspace = Workspace(config.workspace_dir)
        self._catalog = Catalog(self._workspace.catalog)
        self._source, self._path, self._stamp = source, source.path, source_stamp(source)
        self.footer: list[str] = []  # As in `Loaded`, once the file has been read.

    @cached_property
    def _lock(self) -> BaseFileLock:
        return self._workspace.write_lock()

    def run(self) -> tuple[str, Table]:
        listing = current_listing(self._workspace)
        self._workspace.root.mkdir(parents=True, exist_ok=True)
        plan = plan_import(self._config, self._catalog, self._source, self._options, stage_of(self._report, 0, 5))
        size = self._source.size()
        self.require_unchanged()
        entry = Entry("", "", digest(plan.sha256, plan.request), self._path, plan.sha256, size, 0, "")
        self.rereading = Rereading(self._workspace, self._catalog, entry.request, self._options)
        if table := self._reuse(entry):
            return "reused", table
        if not any(other.sha256 == entry.sha256 for other in listing.entries.values()):
            self._target.free_name(listing, entry.request)  # Refuses a taken name before the long work.
        with scratch(self._workspace.temporary) as folder:
            # A chosen sheet may be a small part of its file, so the file's size says little.
            if self._options.sheet is None:
                require_space(folder, 3 * size)
            with columnar.building(folder) as builder:
                loaded = plan.load(builder, folder, stage_of(self._report, 5, 45))
                self.require_unchanged()
                loaded.options["reading"], self.footer = READING, loaded.footer
                self.rereading.compare(builder, loaded, self._of_same_content(entry)[1])
                entry = changed(entry, id=digest(entry.sha256, loaded.options), row_count=loaded.receipt["data"])
                self._report(45, 100, "Waiting for other writers")
                with self._lock:
                    if table := self._reuse(entry):
                        return "reused", table
                    return "imported", self._store(builder, loaded, entry)

    def require_unchanged(self) -> None:
        if source_stamp(self._source) != self._stamp:
            raise TabuliteError(
                "source_changed",
                f"'{self._path}' changed or vanished while it was being read, so nothing was imported. "
                "Wait until it is completely written, then import it again.",
            )

    def _reuse(self, wanted: Entry) -> Table | None:
        """An existing table with the same content and options, if the import can use it.

        This usually only reads, so it neither waits for other imports nor needs a writable workspace. If the table's
        path or options must be updated, it takes the write lock and looks again.
        """
        listing, tables = self._of_same_content(wanted)
        equal = [table for table in tables if self._holds(table, wanted)]
        choice = self._target.reusable(listing, self._path, equal, self._state_of)
        if choice is None:
            return None
        table, takes_path = choice
        entry = changed(table.entry, path=self._path) if takes_path else table.entry
        record = table.record
        is_named = self._target.replace and table.name == self._target.name
        if is_named and (record.given or {}) != given(self._options):
            record = changed(record, options=self._with_given(record.options))
        if (entry, record) == (table.entry, table.record):
            return table
        if not self._lock.is_locked:
            with self._lock:
                return self._reuse(wanted)
        with writing.transaction(self._workspace) as db:
            manifest.update(db, entry, record)
        self._catalog.raise_format()
        self._catalog.save_record(entry.id, record)
        return Table(entry, record, table.notes)

    def _of_same_content(self, wanted: Entry) -> tuple[manifest.Listing, list[Table]]:
        with snapshot(self._workspace) as (db, listing):
            same_file = (
                item for item in listing.entries.values() if item.sha256 == wanted.sha256 and self._may_reuse(item)
            )
            tables = [Table(item, manifest.stored_record(db, item), listing.notes_of(item.name)) for item in same_file]
        return listing, tables

    def _may_reuse(self, entry: Entry) -> bool:
        """A file's table and a pasted one never stand in for each other, and pasted text always gets its name."""
        if self._path:
            return bool(entry.path)
        return not entry.path and fold_name(entry.name) == self._target.name

    def _holds(self, table: Table, wanted: Entry) -> bool:
        """Whether a table of the same file will do. One that is now read differently does, until replaced."""
        if is_older(table):
            difference = self.rereading.difference(table)
            return difference is not None and not (difference and self._target.replace)
        return table.entry.request == wanted.request or digest(wanted.sha256, table.record.resolved) == wanted.id

    def _state_of(self, table: Table) -> SourceState:
        return source_state(self._config, self._catalog, table.entry, table.is_glob)

    def _with_given(self, resolved: dict[str, Any]) -> dict[str, Any]:
        return resolved | {"given": given(self._options)}

    def _store(self, builder: columnar.Builder, loaded: Loaded, entry: Entry) -> Table:
        exported = Exported.find(self._workspace, entry.sha256)
        loaded.options = self._with_given(loaded.options) | ({"keys": loaded.keys} if loaded.keys else {})
        loaded.cautions += exported.cautions
        return publish(
            self._workspace,
            builder,
            loaded,
            entry,
            self._target,
            self._report,
            inputs=exported.inputs,
            last_check=self.require_unchanged,
        )
