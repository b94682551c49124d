"""Handing saved SQL to the workers, with its source brought up to date first."""

from collections.abc import Mapping
from typing import Any

from tabulite_mcp import placeholders
from tabulite_mcp.declarations import Query
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.results import Document
from tabulite_mcp.runtime.calls import Call
from tabulite_mcp.saved.file import QueriesFile, refuse
from tabulite_mcp.tools.sources import import_source, source_state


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
                    sql, parameters = placeholders.bound(text, file.dialect(query), {})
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
            result = import_source.run(call, {"path": query.source, "table": query.table, "replace": True})
            if result["status"] == "running":
                return result
            source = {"path": query.source, "wanted": query.table, "table": result["table"], "sha256": result["sha256"]}
            source["shape"] = [result["row_count"], result["columns"][0]["name"]]  # Other read options would alter it.
            self._imported[key] = state, source
        return source
