"""Tables that an earlier release imported: whether their file would be read in another way today.

Such a table stays as it is. Importing its file again reads it once, to compare, and the catalog keeps the verdict.
"""

import os
from itertools import zip_longest

from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.notices import Notice, cell_example, examples
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.sqlite.connect import reading
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.importer.kept_options import given
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.profiler.profile import Profiler
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.records import Table

# Raise it in a release that reads some file into other rows, names, casts or cautions. Tables without it count as 1.
READING = 2
# Today's reading has the same of these, unless the caller chose otherwise then or now.
_STABLE_OPTIONS = ("sheet", "encoding", "delimiter", "quote", "escape", "null_markers")


def is_older(table: Table) -> bool:
    return bool(table.record.options.get("reading", 1) < READING)


class Rereading:
    """For one import, how its reading differs from each older table of the same file."""

    def __init__(self, workspace: Workspace, catalog: Catalog, request: str, options: ReadOptions) -> None:
        self._workspace, self._catalog, self._request, self._options = workspace, catalog, request, options
        self._question = f"how reading {READING} differs for {request}"
        self._found: dict[str, str] = {}  # By table id, in case the catalog cannot be written.

    def difference(self, table: Table) -> str | None:
        """In words, or '' if there is none. None if it has not been compared, or was asked for in another way."""
        found: str | None = self._found.get(table.entry.id, self._catalog.known_fact(table.entry.id, self._question))
        if found is None and table.entry.request == self._request and not os.access(self._workspace.root, os.W_OK):
            return ""  # With no room for a draft it cannot be compared, nor could it be replaced.
        return found

    def compare(self, builder: Builder, loaded: Loaded, tables: list[Table]) -> None:
        for table in tables:
            if is_older(table) and self._was_asked_alike(table, loaded):
                found = self._found[table.entry.id] = self._first_difference(builder, loaded, table)
                self._catalog.save_fact(table.entry.id, self._question, found)

    def warning(self, table: Table) -> list[Notice]:
        if not (is_older(table) and (difference := self.difference(table))):
            return []
        message = (
            f"{table.name} was imported by an earlier release, and is unchanged. Its file is now read differently: "
            f"{difference}. For the new reading, repeat this call with table='{table.name}' and replace=true."
        )
        return [Notice(code="read_differently", message=message)]

    def _was_asked_alike(self, table: Table, loaded: Loaded) -> bool:
        if table.entry.request == self._request:
            return True
        then, asked = table.record.options, given(self._options)
        # Only the caller turns a header off where the file shows one.
        compared = {*_STABLE_OPTIONS, *asked, *(["header"] if then.get("header") is False else [])}
        return all(then.get(name) == loaded.options.get(name) for name in compared)

    def _first_difference(self, builder: Builder, loaded: Loaded, table: Table) -> str:
        if renamed := [name for name in loaded.names if name not in {column.name for column in table.columns}]:
            return f"it has columns such as {examples(renamed)}"
        if len(loaded.names) != len(table.columns):
            return f"it has {len(loaded.names)} columns, not {len(table.columns)}"
        if builder.row_count() != table.entry.row_count:
            return f"it has {builder.row_count()} rows, not {table.entry.row_count}"
        with reading(self._workspace.database) as db:
            stored = db.execute(f"SELECT * FROM {identifier(table.name)}")
            drafted = iter(builder.duck.execute(f"FROM {TABLE}").fetchone, None)
            for old, new in zip_longest(stored, drafted, fillvalue=()):
                if old != new:
                    name, before, now = next(
                        item for item in zip(loaded.names, old, new, strict=True) if item[1] != item[2]
                    )
                    return f"{name} has {cell_example(now)} where it had {cell_example(before)}"
        if new_doubts := {item["code"] for item in loaded.cautions} - {item["code"] for item in table.record.cautions}:
            return f"it gets the warning {min(new_doubts)}"
        profiler = Profiler(builder.duck, TABLE, [(name, sql_name(name)) for name in loaded.names])
        for old_column, column in zip(table.columns, profiler.profile(TABLE, {}, loaded.delimiter, False), strict=True):
            if column.recommended != old_column.recommended:
                cast = column.recommended.sql(column.sql_name) if column.recommended else "text"
                return f"{column.name} is read as {cast}"
        return ""
