"""A subcommand for each tool, made from the tool's definition."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tabulite_mcp.cli.options import Shared
from tabulite_mcp.tools.builtin import NOT_INSTALLED, TOOLS
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.tools.offering import BUILT_IN

_TYPES: dict[str, Any] = {"string": str, "integer": int, "boolean": bool, "array": list[str]}
_OPTIONAL_ARGUMENTS = {("import_source", "path")}  # Positional, though they may be left out.


def add_tool_commands(app: typer.Typer) -> None:
    for tool in TOOLS.values():
        command = _command(tool.in_full)
        is_hidden = tool.name in NOT_INSTALLED  # A hidden command still runs, and says what to install.
        app.command(tool.command, help=tool.description, short_help=tool.title, hidden=is_hidden)(command)
        for alias in {tool.name, tool.name.replace("_", "-")} - {tool.command}:
            app.command(alias, help=tool.description, hidden=True)(command)


def _command(tool: Tool[Any]) -> Callable[..., None]:
    def run(
        context: typer.Context,
        as_json: bool,
        source: list[str] | None,
        workspace: str | None,
        connect: list[str] | None,
        **arguments: Any,
    ) -> None:
        shared = Shared(as_json, source, workspace, connect).within(context)
        with shared.calling() as call:
            BUILT_IN.tool(tool.name)  # Raises if it needs an extra.
            document = tool.run(call, {name: _unwrap_json_list(value) for name, value in arguments.items()})
        shared.show(document, tool.name)

    parameters = [
        inspect.signature(run).parameters["context"],
        *(_parameter(tool, name) for name in tool.signature.parameters),
        *inspect.signature(Shared).parameters.values(),
    ]
    run.__signature__ = inspect.Signature([item.replace(kind=item.KEYWORD_ONLY) for item in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in parameters}
    return run


def _unwrap_json_list(value: Any) -> Any:
    """Undo Typer's list around a repeatable option that was given once as JSON, like `--key '["a", "b"]'`."""
    return value[0] if isinstance(value, list) and len(value) == 1 and re.match(r'\s*\[\s*"', value[0]) else value


def _parameter(tool: Tool[Any], name: str) -> inspect.Parameter:
    parameter, schema = tool.signature.parameters[name], tool.input_schema["properties"][name]
    kind, words = _TYPES[schema["type"]], schema["description"]
    metavar = "JSON" if schema.get("items", {}).get("type") == "object" else None
    if parameter.default is parameter.empty:
        return parameter.replace(annotation=Annotated[kind, typer.Argument(help=words)])
    if (tool.name, name) in _OPTIONAL_ARGUMENTS:
        return parameter.replace(annotation=Annotated[kind | None, typer.Argument(help=words)])
    return parameter.replace(annotation=Annotated[kind | None, typer.Option(help=words, metavar=metavar)])
