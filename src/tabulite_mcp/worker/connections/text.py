"""Files of text as a view. The importer loads them into a scratch table, so they read exactly as an import would.

DuckDB's own reader would differ on title rows, totals, ragged rows and null markers, and finding out whether
it does takes more passes over a file than loading it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.common.workspace import require_space, scratch
from tabulite_mcp.database.duckdb.columnar import database_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.importer.columnar import building
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.importer.plans import plan_import
from tabulite_mcp.security import Source
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.worker.connections.profiles import FileView, new_id

_CURED_BY_OPTIONS = ("bad_encoding", "bad_quoting", "invalid_argument")


@contextmanager
def text_view(session: Session, source: Source) -> Iterator[FileView]:
    """The files on the session's connection, with the warnings that an import would give."""
    with scratch(session.workspace.temporary) as folder:
        try:
            loaded, file = _load(session, source, folder)
        except (TabuliteError, duckdb.InterruptException) as error:
            raise _reworded(session, source, error) from None
        table_id = new_id()
        database = database_name(table_id)
        with closing(session.columnar):  # Before the file is removed.
            with session.columnar.using([], session.deadline) as duck:
                duck.execute(f"ATTACH {literal(str(file))} AS {database} (READ_ONLY, TYPE duckdb)")
            columns = ", ".join(f"c{index} AS {identifier(name)}" for index, name in enumerate(loaded.names))
            select = f"SELECT {columns} FROM {database}.data"
            warnings = [warning for warning in loaded.warnings if warning not in loaded.cautions]
            yield FileView(
                table_id,
                select,
                loaded.names,
                warnings,
                loaded.options,
                loaded.delimiter,
                loaded.cautions,
                loaded.scopes,
            )


def _load(session: Session, source: Source, folder: Path) -> tuple[Loaded, Path]:
    """Also returns the database file that holds the rows."""

    def report(done: float, total: float | None, message: str) -> None:
        session.deadline.check()
        session.report(done, total, message)

    require_space(folder, 2 * source.size())
    plan = plan_import(session.config, Catalog(folder / "catalog.sqlite"), source, ReadOptions(), report)
    with building(folder) as builder, session.deadline.alarm(builder.duck.interrupt):
        loaded = plan.load(builder, folder, report)
        builder.settle()
        return loaded, builder.draft_file


def _reworded(session: Session, source: Source, error: Exception) -> TabuliteError:
    if not isinstance(error, TabuliteError) or error.code == "timeout":
        return TabuliteError(
            "timeout",
            f"Reading '{source.path}' passed the limit of {session.deadline.seconds:.3g} s. Use import_source, which "
            "has no such limit and reads it only once, then query_sql.",
        )
    if error.code in _CURED_BY_OPTIONS:
        return TabuliteError(error.code, f"{error.message} Only import_source takes read options.")
    return error
