"""Files of text as a view. The importer loads them into a scratch table, so they read exactly as an import would.

DuckDB's own reader would differ on title rows, totals, ragged rows and null markers, and finding out whether
it does takes more passes over a file than loading it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.common.workspace import require_space, scratch
from tabulite_mcp.database.duckdb.columnar import database_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.importer.columnar import Builder
from tabulite_mcp.importer.loading import Loaded
from tabulite_mcp.importer.plans import plan_import
from tabulite_mcp.security import Source
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.worker.connections.profiles import FileView, new_id

_CURED_BY_OPTIONS = ("bad_encoding", "bad_quoting", "invalid_argument")


@contextmanager
def text_view(session: Session, source: Source) -> Iterator[FileView]:
    """The files on the session's connection, with the warnings that an import would give."""
    table_id = new_id()
    database = database_name(table_id)
    with scratch(session.workspace.temporary) as folder, closing(session.columnar):  # Before its files are removed.
        try:
            loaded = _load(session, source, folder, database)
        except TabuliteError as error:
            raise _reworded(session, source, error) from None
        columns = ", ".join(f"c{index} AS {identifier(name)}" for index, name in enumerate(loaded.names))
        select = f"SELECT {columns} FROM {database}.data"
        warnings = [warning for warning in loaded.warnings if warning not in loaded.cautions]
        yield FileView(
            table_id, select, loaded.names, warnings, loaded.options, loaded.delimiter, loaded.cautions, loaded.scopes
        )


def _load(session: Session, source: Source, folder: Path, database: str) -> Loaded:
    """Load a draft on the session's connection, and leave it there under the name `database`."""

    def report(done: float, total: float | None, message: str) -> None:
        session.deadline.check()
        session.report(done, total, message)

    require_space(folder, 2 * source.size())
    plan = plan_import(session.config, None, source, ReadOptions(), report)
    with session.columnar.using([], session.deadline) as duck:
        limit = session.columnar.memory_limit
        builder = Builder(duck, folder, width=1, megabytes=limit >> 20)
        loaded = plan.load(builder, folder, report)
        builder.settle()
        duck.execute(f"ALTER DATABASE draft SET ALIAS TO {database}; SET memory_limit = '{limit}B'")
    return loaded


def _reworded(session: Session, source: Source, error: TabuliteError) -> TabuliteError:
    if error.code == "timeout":
        return TabuliteError(
            "timeout",
            f"Reading '{source.path}' passed the limit of {session.deadline.seconds:.3g} s. Use import_source, which "
            "has no such limit and reads it only once, then query_sql.",
        )
    if error.code in _CURED_BY_OPTIONS:
        return TabuliteError(error.code, f"{error.message} Only import_source takes read options.")
    return error
