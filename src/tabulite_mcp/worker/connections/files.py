"""query_file: DuckDB SQL on source files, which leaves nothing in the workspace."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path, PurePosixPath

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.folders import Folder
from tabulite_mcp.common.formats import BY_NAME, by_extension
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Result
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.answers import query_result
from tabulite_mcp.query.engines.duckdb import DuckdbEngine
from tabulite_mcp.security import Source, find_source, source_stamp
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import QueryFile
from tabulite_mcp.worker.connections.parquet import parquet_view
from tabulite_mcp.worker.connections.profiles import lazily_profiled
from tabulite_mcp.worker.connections.text import text_view

VIEW = "data"


class SourceFiles(DuckdbEngine):
    """The file that `path` names, or those that it matches, as one view."""

    def __init__(self, session: Session, root: Folder | Path, path: str) -> None:
        super().__init__(session)
        self._source = _find(root, path)
        is_parquet = {by_extension(name) is BY_NAME["parquet"]: name for name, _ in self._source.files}
        if len(is_parquet) > 1:
            raise TabuliteError(
                "unsupported_format",
                f"'{path}' matches both Parquet ('{is_parquet[True]}') and other files ('{is_parquet[False]}'). "
                "End the glob in one extension, as in '*.parquet'.",
            )
        self._view = parquet_view if True in is_parquet else text_view
        self._tables: dict[str, Table] = {}  # These two are filled while the files are open.
        self._selects: dict[str, str] = {}

    def require_tables(self, names: list[str]) -> list[str]:
        for name in names:
            if name != VIEW:
                message = f"No table '{shorten(name)}' here. Select FROM {VIEW}; for imported tables use query_sql."
                raise TabuliteError("unknown_table", message)
        return []

    def profile(self, name: str) -> Table | None:
        return self._tables.get(fold_name(name))

    def opened(self, tables: list[Table]) -> AbstractContextManager[dict[str, str]]:
        return nullcontext(self._selects)

    @contextmanager
    def reading(self, names: list[str]) -> Iterator[list[Table]]:
        session, before = self.session, source_stamp(self._source)
        try:
            with session.columnar.afresh(), self._view(session, self._source) as view:
                table = lazily_profiled(session, VIEW, self._source.path, view)
                self._tables, self._selects, self.warnings = {VIEW: table}, {VIEW: view.select}, view.warnings
                with session.holding(table):
                    yield [table]
        finally:  # A file that is being written explains most other failures too.
            if source_stamp(self._source) != before:
                raise TabuliteError(
                    "source_changed",
                    f"'{self._source.path}' changed or vanished while it was being read. Wait until it is completely "
                    "written, then ask again.",
                )


def _find(root: Folder | Path, path: str) -> Source:
    try:
        return find_source(root, path)
    except TabuliteError as error:
        if error.code == "source_not_found" and os.path.isdir(root / path):  # noqa: PTH112 (it never raises)
            glob = PurePosixPath(path, "**/*.parquet")
            raise TabuliteError(
                error.code, f"'{path}' is a folder. Name its files with a glob, as in '{glob}'."
            ) from None
        raise


def query_file(session: Session, request: QueryFile) -> Result:
    files = SourceFiles(session, session.config.folder_of(request.path), request.path)
    return query_result(session, files, request.sql, request.limit, suggest=True)
