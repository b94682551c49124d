"""Open files as a table that the checks can use. A column is profiled when a check first looks at it."""

import re
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.database.duckdb.columnar import database_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.profiler.profile import Profiler
from tabulite_mcp.query.analysis.tracing import FileColumn
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column, Entry, Record, Table
from tabulite_mcp.specs.scopes import Scope

_COUNTED = {"nulls", "values"}  # These cost much less than the rest of a profile.
_OF_TYPE = {"logical_type", "casts", "is_code", "example"}  # What checks ask of the columns beside those in use.
_FIRST_ROWS = 2000
_PROFILED = {item.name for item in fields(Column)} - {"name", "sql_name", "index", "precomputed"}
_EITHER_MARK = re.compile("[^.,]*[.,][0-9]{3}[^0-9.,]*")  # As in 1.234, which may mean 1234.


@dataclass(frozen=True)
class FileView:
    """Files that are open on the session's connection, where `relation` also gives their text as `c0`, `c1` …"""

    table_id: str
    select: str  # What the caller's SQL sees.
    names: list[str]
    warnings: list[Notice]
    options: Mapping[str, Any]  # The read options as they turned out.
    delimiter: str | None = None
    cautions: Sequence[Notice] = ()  # As in a `Record`.
    scopes: Mapping[str, Scope] = field(default_factory=dict)
    typed: Collection[int] = ()  # The indexes of the columns that are not text.
    is_loaded: bool = True  # Whether they are in a DuckDB table, whose statistics the profiler can use.


def new_id() -> str:
    """An id that is never used again, so that nothing learned of a file is taken for true of a later version."""
    return uuid.uuid4().hex


def lazily_profiled(session: Session, name: str, path: str, view: FileView) -> Table:
    profiles = _Profiles(session, view)
    columns: list[Column] = [
        _LazyColumn(column, index, index in view.typed, profiles.look_up) for index, column in enumerate(view.names)
    ]
    entry = Entry(name, view.table_id, "", path, sha256="", size_bytes=0, row_count=profiles.row_count, imported_at="")
    return Table(entry, Record(dict(view.options), {}, [], list(view.cautions), columns, scopes=dict(view.scopes)))


class _LazyColumn(FileColumn):
    def __init__(self, name: str, index: int, is_typed: bool, look_up: Callable[[FileColumn, str], Any]) -> None:
        self.name, self.sql_name, self.index = name, sql_name(name), index
        self.is_typed, self._look_up = is_typed, look_up

    def __getattribute__(self, name: str) -> Any:
        return self._look_up(self, name) if name in _PROFILED else super().__getattribute__(name)

    def __eq__(self, other: object) -> bool:
        return self is other  # Comparing the fields would profile both columns.


class _Profiles:
    def __init__(self, session: Session, view: FileView) -> None:
        self._session, self._view = session, view
        self._relation = f"{database_name(view.table_id)}.data"
        self._counts: dict[int, int] = {}
        self._glances: dict[int, Column] = {}  # Profiles of the first rows,
        self._columns: dict[int, Column] = {}  # and of all.
        self.row_count: int = self._one("count(*)")[0]

    def look_up(self, column: FileColumn, field: str) -> Any:
        """One field of a column's profile."""
        index = column.index
        if index not in self._columns:
            if field in _COUNTED:
                return self._values(index) if field == "values" else self.row_count - self._values(index)
            if field in _OF_TYPE and not column.is_used and self.row_count > _FIRST_ROWS:
                return getattr(self._glance(index), field)
            self._learn(index)
        return getattr(self._columns[index], field)

    def _one(self, items: str) -> Any:
        return self._session.fetch([], f"SELECT {items} FROM {self._relation}")[0]

    def _values(self, index: int) -> int:
        if index not in self._counts:
            self._counts[index] = self._one(f"count(c{index})")[0]
        return self._counts[index]

    def _glance(self, index: int) -> Column:
        if index not in self._glances:
            self._glances |= self._profiled([index], f"LIMIT {_FIRST_ROWS}")
        return self._glances[index]

    def _learn(self, index: int) -> None:
        column, view = self._profiled([index])[index], self._view
        if index not in view.typed and column.low is not None and _EITHER_MARK.fullmatch(column.example or ""):
            # As in an import, the other columns show which decimal mark the file uses.
            column = self._profiled([other for other in range(len(view.names)) if other not in view.typed])[index]
        if not view.is_loaded:
            size = f"strlen(c{index})"
            least, most, is_ascii = self._one(f"min({size}), max({size}), bool_and({size} = length(c{index}))")
            column.width, column.ascii = most if least == most else None, is_ascii is not False
        self._columns[index] = column

    def _profiled(self, indexes: list[int], limit: str = "") -> dict[int, Column]:
        session, view = self._session, self._view
        items = ", ".join(f"c{index} AS c{place}" for place, index in enumerate(indexes))
        rows = f"(SELECT rowid, {items} FROM {self._relation} {limit})"
        names = [(view.names[index], sql_name(view.names[index])) for index in indexes]
        with session.columnar.using([], session.deadline) as duck:
            columns = Profiler(duck, rows, names).profile(rows, {}, view.delimiter, may_have_nul=False)
        return dict(zip(indexes, columns, strict=True))
