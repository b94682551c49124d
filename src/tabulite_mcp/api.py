"""The Python API: a method per tool."""

import os
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self

from tabulite_mcp.config import load_config
from tabulite_mcp.results import Document
from tabulite_mcp.runtime.calls import Call, Runtime
from tabulite_mcp.tools import operations, queries, sources, tables
from tabulite_mcp.tools.definition import Tool

P = ParamSpec("P")


def _method(tool: Tool[P]) -> Callable[Concatenate["Tabulite", P], Document]:
    @wraps(tool.function)
    def method(self: "Tabulite", /, *positional: Any, **named: Any) -> Document:
        given = tool.signature.bind_partial(*positional).arguments
        return tool.run(Call(self._runtime), dict(**given, **named))

    return method


class Tabulite:
    """Each method returns its tool's result as a dict, or raises `TabuliteError`. Long work is waited for.

    Folders that are not given, and all other settings, come from the `TABULITE_*` variables. The work is
    done in child processes, which `close`, a `with` block or the end of the program stops.
    """

    def __init__(
        self,
        source_dir: str | os.PathLike[str] | None = None,
        workspace_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self._runtime = Runtime(load_config(source_dir, workspace_dir))
        weakref.finalize(self, self._runtime.close)

    list_sources = _method(sources.list_sources)
    inspect_source = _method(sources.inspect_source)
    import_source = _method(sources.import_source)
    list_tables = _method(tables.list_tables)
    profile_table = _method(tables.profile_table)
    profile_column = _method(tables.profile_column)
    sample_table = _method(tables.sample_table)
    query_sql = _method(queries.query_sql)
    export_query = _method(queries.export_query)
    transform_table = _method(operations.transform_table)
    validate_table = _method(operations.validate_table)
    diff_tables = _method(operations.diff_tables)
    delete_table = _method(tables.delete_table)

    def close(self) -> None:
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
