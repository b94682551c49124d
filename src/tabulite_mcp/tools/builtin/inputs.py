"""Where a tool takes a table, it also takes a source path, and imports it. The call inherits its warnings."""

import re
from types import TracebackType
from typing import Any, Self

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import locate_source
from tabulite_mcp.tools.builtin.sources import import_source
from tabulite_mcp.tools.runtime.calls import Call

_IN_PATHS_ONLY = re.compile(r"[./*?\\]")  # No imported table's name has these.
_SAID_BY_QUERIES = ("ambiguous_format", "mixed_units", "ragged_rows", "merged_rows")


class _StillImporting(Exception):
    pass


class Inputs:
    """Its `with` block is left early if an import outlasts the call. `running` is then the answer."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.running: Document = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> bool:
        return isinstance(error, _StillImporting)

    def table(self, name: str) -> str:
        if not _IN_PATHS_ONLY.search(name):
            return name
        result = import_source.run(self._call, {"path": name})
        if result["status"] == "running":
            self.running = result
            raise _StillImporting
        for notice in result.get("warnings", []):
            if notice["code"] not in _SAID_BY_QUERIES:
                message = f"In {result['table']}: {notice['message']}"
                self._call.inherited.append(Notice(code=notice["code"], message=message))
        return str(result["table"])

    def in_step(self, step: dict[str, Any]) -> dict[str, Any]:
        named = {key: step[key] for key in ("table", "tables") if step.get(key)}
        return step | {
            key: [self.table(str(item)) for item in value] if isinstance(value, list) else self.table(str(value))
            for key, value in named.items()
        }

    def reference(self, target: str) -> str:
        """`customers.id` or `customers.csv.id`. Column names have dots too, so a file is known by being there."""
        for dot in reversed([match.start() for match in re.finditer(r"\.", target)][1:]):
            if locate_source(self._call.config.folder_of(target[:dot]), target[:dot]):
                return f"{self.table(target[:dot])}{target[dot:]}"
        return target
