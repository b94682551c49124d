"""The Python API: a method per tool."""

import os
import weakref
from collections.abc import Callable, Mapping
from inspect import Parameter
from textwrap import fill
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, get_type_hints

from tabulite_mcp.common.config import SourceDirs, load_config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.adapters.schemas import SchemaFormat, tool_schemas
from tabulite_mcp.tools.builtin import charts, keeping, operations, queries, reports, sources, tables
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.tools.offering.locking import without_absolute_paths
from tabulite_mcp.tools.runtime.calls import Call, Runtime
from tabulite_mcp.tools.saved import load_offering

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

P = ParamSpec("P")


def _method(tool: Tool[P]) -> Callable[Concatenate["Tabulite", P], Document]:
    """Make a method of `Tabulite` that calls `tool`, with the tool's signature and documentation."""

    def method(self: "Tabulite", /, *positional: Any, **named: Any) -> Document:
        try:
            given = tool.signature.bind_partial(*positional).arguments
        except TypeError:
            raise TypeError(f"{tool.name}() got too many positional arguments. Give the options by name.") from None
        if repeated := given.keys() & named.keys():
            raise TypeError(f"{tool.name}() got two values for '{min(repeated)}'.")
        return self.call(tool.name, given | named)

    hints, fields = get_type_hints(tool.handler), tool.in_full.input_schema["properties"]
    parameters = [item.replace(annotation=hints[name]) for name, item in tool.signature.parameters.items()]
    described = (fill(f"{name}: {field['description']}", subsequent_indent="    ") for name, field in fields.items())
    method.__name__, method.__qualname__ = tool.name, f"Tabulite.{tool.name}"
    method.__doc__ = "\n".join([fill(tool.description), "", *described])
    method.__annotations__ = {item.name: item.annotation for item in parameters} | {"return": Document}
    method.__signature__ = tool.signature.replace(  # type: ignore[attr-defined]
        parameters=[Parameter("self", Parameter.POSITIONAL_ONLY), *parameters]
    )
    return method


class Tabulite:
    """Each method returns its tool's result as a dict, or raises `TabuliteError`. Long work is waited for.

    `source_dir` is a folder or a list of them. Folders that are not given, and all other settings, come from the
    `TABULITE_*` variables. The work is done in child processes, which `close`, a `with` block or the end of the
    program stops.
    """

    def __init__(
        self,
        source_dir: SourceDirs | None = None,
        workspace_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self._runtime = Runtime(load_config(source_dir, workspace_dir))
        weakref.finalize(self, self._runtime.close)
        self._offering = load_offering(self._runtime)

    list_sources = _method(sources.list_sources)
    inspect_source = _method(sources.inspect_source)
    import_source = _method(sources.import_source)
    list_tables = _method(tables.list_tables)
    profile_table = _method(tables.profile_table)
    profile_column = _method(tables.profile_column)
    sample_table = _method(tables.sample_table)
    find_values = _method(tables.find_values)
    query_sql = _method(queries.query_sql)
    export_query = _method(queries.export_query)
    plot_query = _method(charts.plot_query)
    export_report = _method(reports.export_report)
    query_file = _method(queries.query_file)
    transform_table = _method(operations.transform_table)
    validate_table = _method(operations.validate_table)
    diff_tables = _method(operations.diff_tables)
    save_table = _method(keeping.save_table)
    refresh_tables = _method(keeping.refresh_tables)
    set_note = _method(keeping.set_note)
    delete_table = _method(tables.delete_table)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Document:
        """Run the tool `name`. `arguments` is a mapping or its JSON text, as a model's API hands them over."""
        tool = self._offering.tool(name)
        try:
            return tool.run(Call(self._runtime), tool.read_arguments(arguments))
        except TabuliteError as error:
            if self._offering.is_locked:
                raise without_absolute_paths(error, self._runtime.config) from None
            raise

    def tool_schemas(self, format: SchemaFormat = "mcp") -> list[dict[str, Any]]:
        """The tools' definitions, ready for the `tools` parameter of a model's API. `call` runs what it asks for."""
        return tool_schemas(self._offering.tools, format)

    def langchain_tools(self) -> "list[BaseTool]":
        """The tools for LangChain. Each returns JSON text, a failure too. This needs the `langchain` extra."""
        from tabulite_mcp.tools.adapters.langchain import langchain_tools

        return langchain_tools(self._offering.tools, self.call, self._runtime.config.max_result_chars)

    def close(self) -> None:
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
