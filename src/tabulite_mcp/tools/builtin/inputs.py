"""Lets a tool take a source file's path in place of a table name, by importing the file first."""

import re
from types import TracebackType
from typing import Any, Self

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import locate_source
from tabulite_mcp.tools.builtin.sources import import_source
from tabulite_mcp.tools.runtime.calls import Call

_IN_PATHS_ONLY = re.compile(r"[./*?\\]")  # No imported table's name has these.
# Import warnings that are not passed on to the call, since reading the table gives them where they apply.
_REPEATED_BY_QUERIES = ("ambiguous_format", "mixed_units", "ragged_rows", "merged_rows")


class _StillImporting(Exception):
    pass


class Inputs:
    """Resolves a tool's table arguments, inside a `with` block.

    If an import takes longer than the caller will wait, the block ends early, with no exception. The tool should then
    return `running`, which asks the caller to repeat the call.
    """

    def __init__(self, call: Call) -> None:
        self._call = call
        self.running: Document = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> bool:
        return isinstance(error, _StillImporting)

    def table(self, name: str) -> str:
        """The table for `name`. If it is a path, import it, and pass the import's warnings on to the call."""
        if not _IN_PATHS_ONLY.search(name):
            return name
        result = import_source.run(self._call, {"path": name})
        if result["status"] == "running":
            self.running = result
            raise _StillImporting
        for notice in result.get("warnings", []):
            if notice["code"] not in _REPEATED_BY_QUERIES:
                message = f"In {result['table']}: {notice['message']}"
                self._call.inherited.append(Notice(code=notice["code"], message=message))
        return str(result["table"])

    def in_step(self, step: dict[str, Any]) -> dict[str, Any]:
        """A transform step with any paths under its `table` or `tables` key replaced by table names."""
        named = {key: step[key] for key in ("table", "tables") if step.get(key)}
        return step | {
            key: [self.table(str(item)) for item in value] if isinstance(value, list) else self.table(str(value))
            for key, value in named.items()
        }

    def reference(self, target: str) -> str:
        """Resolve a rule's `references`, which is like `customers.id` or `customers.csv.id`.

        Column names may contain dots too, so the file is the longest prefix that exists in the source folder.
        """
        for dot in reversed([match.start() for match in re.finditer(r"\.", target)][1:]):
            if locate_source(self._call.config.folder_of(target[:dot]), target[:dot]):
                return f"{self.table(target[:dot])}{target[dot:]}"
        return target
