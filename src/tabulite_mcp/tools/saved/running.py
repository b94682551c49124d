"""Handing saved SQL to the workers, with its source brought up to date first."""

from collections.abc import Mapping
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import split_member
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.requests import FollowedSource, NamedConnection, SavedStatement
from tabulite_mcp.tools.builtin.sources import source_state
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.tools.saved import placeholders
from tabulite_mcp.tools.saved.declarations import Query
from tabulite_mcp.tools.saved.file import QueriesFile, refuse


class Runner:
    def __init__(self, file: QueriesFile) -> None:
        self.file = file
        # By source and table: the state of the files when they were last imported, and the table that they gave.
        self._imported: dict[tuple[str, str | None], tuple[str, FollowedSource]] = {}

    def connection(self, name: str) -> NamedConnection:
        return NamedConnection(name, self.file.path.parent, self.file.connections[name].model_dump(exclude_none=True))

    def _connection_of(self, query: Query) -> NamedConnection | None:
        return self.connection(query.connection) if query.connection else None

    def _statement(self, query: Query, text: str, values: Mapping[str, Any]) -> SavedStatement:
        dialect = self.file.dialect(query)
        sql, parameters = placeholders.bound(text, dialect, values)
        return SavedStatement(sql, dialect, parameters)

    def check(self, call: Call) -> None:
        """Raise unless every connection is usable and every query only reads. Workers do the checking."""
        checks: dict[str, requests.ReadRequest] = {
            f"connections.{name}": requests.CheckConnection(self.connection(name)) for name in self.file.connections
        }
        for name, query in self.file.queries.items():
            for part, text in (("", query.sql), (".track", query.track.sql if query.track else None)):
                if text is not None:
                    statement = self._statement(query, text, dict.fromkeys(query.params))
                    checks[f"queries.{name}{part}"] = requests.CheckStatement(statement, self._connection_of(query))
        for entry, request in checks.items():
            try:
                call.read(request)
            except TabuliteError as error:
                raise refuse(self.file.path, entry, error.message) from None
        self._refuse_shared_tables(call)

    def _refuse_shared_tables(self, call: Call) -> None:
        """Two sources under one name would replace each other's table at every call."""
        following = {name: (query.source, query.table) for name, query in self.file.queries.items() if query.source}
        if len(following) < 2:
            return
        tables = call.read(requests.NameTables(list(following.values())))["names"]
        owners: dict[str, str] = {}
        for (name, (source, _)), table in zip(following.items(), tables, strict=True):
            if (owner := owners.setdefault(table, source)) != source:
                fault = f"'{owner}' and '{source}' would both be the table {table}. Set table."
                raise refuse(self.file.path, f"queries.{name}", fault)

    def run(self, call: Call, query: Query, text: str, values: Mapping[str, Any]) -> Document:
        """`text` is the query's SQL or its tracking SQL."""
        statement = self._statement(query, text, values)

        def attempt() -> Document:
            source = self._follow(call, query.source, query.table) if query.source else None
            if isinstance(source, dict):
                return source
            request = requests.RunSaved(statement, query.max_rows, self._connection_of(query), source)
            return call.read(request, query.timeout)

        try:
            return attempt()
        except TabuliteError as error:
            # Someone may have deleted or replaced the table since we imported it.
            if error.code != "unknown_table" or not self._imported.pop((query.source or "", query.table), None):
                raise
        return attempt()

    def _follow(self, call: Call, source: str, table: str | None) -> FollowedSource | Document:
        """Import `source` if it has changed, and return its table, or the `running` result of an unfinished import."""
        state = source_state(call, source)
        if (known := self._imported.get((source, table))) and known[0] == state:
            return known[1]
        path, sheet = split_member(call.config.folder_of(source), source, None)
        result = call.write(requests.ImportSource(path, table, True, ReadOptions(sheet=sheet), as_declared=True), state)
        if result["status"] == "running":
            return result
        first_column = result["columns"][0]["name"]
        followed = FollowedSource(source, result["table"], result["sha256"], result["row_count"], first_column)
        self._imported[source, table] = state, followed
        return followed
