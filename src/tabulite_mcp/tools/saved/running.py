"""Handing saved SQL to the workers, with its source brought up to date first."""

from collections.abc import Mapping
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import split_member
from tabulite_mcp.tools.builtin.sources import OUTDATED_WITH_A_TABLE, source_state
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.tools.saved import placeholders
from tabulite_mcp.tools.saved.declarations import Query
from tabulite_mcp.tools.saved.file import QueriesFile, refuse


class Runner:
    def __init__(self, file: QueriesFile) -> None:
        self.file = file
        self._imported: dict[tuple[str, str | None], tuple[str, Document]] = {}  # With the state of the files then.

    def connection(self, name: str | None) -> Document | None:
        """A connection as a worker gets it. Secrets are still `${env.NAME}` in it."""
        if name is None:
            return None
        declared = self.file.connections[name].model_dump(exclude_none=True)
        return {"name": name, "folder": str(self.file.path.parent), "declared": declared}

    def check(self, call: Call) -> None:
        """Have the engines' own gates judge every entry."""
        file = self.file
        checks: dict[str, Document] = {
            f"connections.{name}": {"connection": self.connection(name)} for name in file.connections
        }
        for name, query in file.queries.items():
            for part, text in (("", query.sql), (".track", query.track.sql if query.track else None)):
                if text is not None:
                    sql, parameters = placeholders.bound(text, file.dialect(query), dict.fromkeys(query.params))
                    statement = {"sql": sql, "dialect": file.dialect(query), "parameters": parameters}
                    checks[f"queries.{name}{part}"] = {
                        "connection": self.connection(query.connection),
                        "statement": statement,
                    }
        for entry, arguments in checks.items():
            try:
                call.read("check_saved", **arguments)
            except TabuliteError as error:
                raise refuse(file.path, entry, error.message) from None
        self._refuse_shared_tables(call)

    def _refuse_shared_tables(self, call: Call) -> None:
        """Two sources under one name would replace each other's table at every call."""
        following = {name: query for name, query in self.file.queries.items() if query.source}
        if len({query.source for query in following.values()}) < 2:
            return
        tables = call.read("name_tables", sources=[[query.source, query.table] for query in following.values()])
        owners: dict[str, str | None] = {}
        for (name, query), table in zip(following.items(), tables["names"], strict=True):
            if (owner := owners.setdefault(table, query.source)) != query.source:
                fault = f"'{owner}' and '{query.source}' would both be the table {table}. Set table."
                raise refuse(self.file.path, f"queries.{name}", fault)

    def run(self, call: Call, query: Query, text: str, values: Mapping[str, Any]) -> Document:
        """`text` is the query's SQL or its tracking SQL."""
        dialect = self.file.dialect(query)
        sql, parameters = placeholders.bound(text, dialect, values)
        arguments = {"sql": sql, "dialect": dialect, "parameters": parameters, "max_rows": query.max_rows}
        arguments["connection"] = self.connection(query.connection)

        def attempt() -> Document:
            source = self._follow(call, query)
            if source and source.get("status") == "running":
                return source
            return call.read_within(query.timeout or call.config.query_timeout, "run_saved", **arguments, source=source)

        try:
            return attempt()
        except TabuliteError as error:
            # Someone may have deleted or replaced the table since we imported it.
            if error.code != "unknown_table" or not self._imported.pop((query.source or "", query.table), None):
                raise
        return attempt()

    def _follow(self, call: Call, query: Query) -> Document | None:
        if query.source is None:
            return None
        key, state = (query.source, query.table), source_state(call, query.source)
        known, source = self._imported.get(key, (None, {}))
        if known != state:
            path, sheet = split_member(call.config.source, query.source, None)
            arguments = {"path": path, "table": query.table, "replace": True, "options": {"sheet": sheet}}
            outdates = ["delete_table", *OUTDATED_WITH_A_TABLE]
            result = call.write("import_source", state, outdates, as_declared=True, **arguments)
            if result["status"] == "running":
                return result
            source = {"path": query.source, "table": result["table"], "sha256": result["sha256"]}
            source["shape"] = [result["row_count"], result["columns"][0]["name"]]  # Other read options would alter it.
            self._imported[key] = state, source
        return source
