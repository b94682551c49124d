"""import_source, from the first byte to the published table."""

import hashlib
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace as changed
from functools import cached_property
from typing import Any

from filelock import BaseFileLock

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.records import Column, Entry, Record, Table
from tabulite_mcp.catalog.store import Catalog, now, source_stamp
from tabulite_mcp.config import Config
from tabulite_mcp.database import writing
from tabulite_mcp.database.connect import reading
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.importer import columnar, database
from tabulite_mcp.importer.copying import copy_and_profile, install_copy
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.importer.plans import plan_import
from tabulite_mcp.profiler.describe import describe_table
from tabulite_mcp.progress import Report, stage_of
from tabulite_mcp.reading.names import table_for, table_name
from tabulite_mcp.reading.options import ReadOptions
from tabulite_mcp.results import Document
from tabulite_mcp.security import find_source
from tabulite_mcp.sqltext import fold_name
from tabulite_mcp.workspace import Workspace, require_space, scratch


def import_source(
    config: Config, report: Report, path: str, table: str | None, replace: bool, options: dict[str, Any]
) -> Document:
    job = _Import(config, report, path, table, replace, ReadOptions(**options))
    try:
        status, imported = job.run()
    except Exception:
        job.require_unchanged()  # A file that is being written explains most other failures.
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
    if status == "imported" and imported.name != job.wanted:
        lead["note"] = f"The name '{job.wanted}' is taken by other data. Pass replace=true to take it over."
    elif table is not None and imported.name != job.wanted:
        lead["note"] = f"This data is already the table '{imported.name}', so '{job.wanted}' was not made."
    return describe_table(imported, lead, [], 0, config.max_result_chars)


def _identity(sha256: str, options: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([sha256, options], sort_keys=True).encode()).hexdigest()[:24]


class _Import:
    def __init__(
        self, config: Config, report: Report, path: str, table: str | None, replace: bool, options: ReadOptions
    ) -> None:
        self._config, self._report, self._replace, self._options = config, report, replace, options
        self._workspace = Workspace(config.workspace_dir)
        self._catalog = Catalog(self._workspace.catalog)
        self._source = find_source(config.folder_of(path), path)
        self._path, self._stamp = self._source.path, source_stamp(self._source)
        self._is_explicit = table is not None
        self.wanted = table_for(self._path, options.sheet, self._source.is_glob) if table is None else table_name(table)

    @cached_property
    def _lock(self) -> BaseFileLock:
        return self._workspace.write_lock()

    def run(self) -> tuple[str, Table]:
        listing = writing.current_listing(self._workspace)
        self._workspace.root.mkdir(parents=True, exist_ok=True)
        plan = plan_import(self._config, self._catalog, self._source, self._options, stage_of(self._report, 0, 5))
        size = self._source.size()
        self.require_unchanged()
        entry = Entry("", "", _identity(plan.sha256, plan.request), self._path, plan.sha256, size, 0, "")
        if table := self._reuse(entry):
            return "reused", table
        if not any(other.sha256 == entry.sha256 for other in listing.entries.values()):
            self._choose_name(listing, entry.request)  # Refuses a taken name before the long work.
        with scratch(self._workspace.temporary) as folder:
            if self._options.sheet is None:  # One table may be a small part of its file.
                require_space(folder, 3 * size)
            with columnar.building(folder) as builder:
                loaded = plan.load(builder, folder, stage_of(self._report, 5, 45))
                self.require_unchanged()
                entry = changed(entry, id=_identity(entry.sha256, loaded.options), row_count=loaded.receipt["data"])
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
        """Most often this only reads, so it neither waits for other imports nor needs a writable workspace."""
        with reading(self._workspace.database) as db:
            listing = manifest.read(db)
            entry = _same_source(listing, wanted)
            if entry is None:
                return None
            record = manifest.stored_record(db, entry)
        has_moved = entry.path != self._path and not self._still_holds(entry)
        takes_over = self._replace and fold_name(entry.name) != self.wanted and self.wanted in listing.names
        if not (has_moved or takes_over):
            return Table(entry, record)
        if not self._lock.is_locked:
            with self._lock:
                return self._reuse(wanted)
        with writing.transaction(self._workspace) as db:
            if has_moved:
                entry = changed(entry, path=self._path)
                manifest.move_source(db, entry.id, self._path)
            if takes_over:
                name = self._clear_name(db, listing, entry.id)
                loaded_as, entry = entry.name, changed(entry, name=name, imported_at=now())
                manifest.publish(db, loaded_as, entry, record)
        writing.remove_leftovers(self._workspace)
        return Table(entry, record)

    def _still_holds(self, entry: Entry) -> bool:
        """Whether the file that a table came from is still there and the same: a copy is no rename."""
        try:
            source = find_source(self._config.folder_of(entry.path), entry.path)
            return self._catalog.source_hash(source) == entry.sha256
        except (TabuliteError, OSError):
            return False

    def _store(self, builder: columnar.Builder, loaded: Loaded, entry: Entry) -> Table:
        workspace = self._workspace
        self._choose_name(writing.current_listing(workspace), entry.id)
        size = loaded.text_bytes or entry.size_bytes
        builder.settle()

        def profile() -> list[Column]:
            with builder.duck.cursor() as duck:
                return copy_and_profile(builder, duck, loaded.names, loaded.delimiter)

        with ThreadPoolExecutor(1) as beside:
            profiling = beside.submit(profile)
            staging = database.stage(workspace, builder, loaded.names, size, stage_of(self._report, 50, 90))
            self._report(90, 100, "Writing the columnar copy")
            columns = profiling.result()
        self._report(95, 100, "Publishing the table")
        self.require_unchanged()
        record = Record(loaded.options, loaded.receipt, loaded.warnings, loaded.cautions, columns)
        install_copy(builder, workspace, entry.id)
        with writing.transaction(workspace) as db:
            entry = changed(entry, name=self._clear_name(db, manifest.read(db), entry.id), imported_at=now())
            manifest.publish(db, staging, entry, record)
        self._catalog.save_record(entry.id, record)
        writing.remove_leftovers(workspace)
        return Table(entry, record)

    def _clear_name(self, db: sqlite3.Connection, listing: manifest.Listing, table_id: str) -> str:
        name = self._choose_name(listing, table_id)
        if holder := listing.imported(name):
            manifest.drop(db, holder)
        return name

    def _choose_name(self, listing: manifest.Listing, table_id: str) -> str:
        wanted = self.wanted
        if wanted not in listing.names or (self._replace and listing.imported(wanted)):
            return wanted
        if self._is_explicit and listing.imported(wanted):
            message = f"The table '{wanted}' exists. Pass replace=true to replace it, or choose another name."
            raise TabuliteError("table_exists", message)
        if self._is_explicit or self._replace:
            message = f"'{wanted}' was not made by Tabulite and is never replaced. Choose another name with table."
            raise TabuliteError("table_exists", message)
        suffixed = (f"{wanted}_{table_id[:length]}" for length in range(6, len(table_id)))
        return next(name for name in suffixed if name not in listing.names)


def _same_source(listing: manifest.Listing, wanted: Entry) -> Entry | None:
    same = (entry for entry in listing.entries.values() if wanted.request == entry.request or wanted.id == entry.id)
    return next(same, None)
