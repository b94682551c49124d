"""The `tabulite` command: a subcommand per tool, made from the tool's definition."""

import inspect
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any

import typer

from tabulite_mcp import display, transform
from tabulite_mcp.adapters.schemas import SchemaFormat, tool_schemas
from tabulite_mcp.cli import reports
from tabulite_mcp.cli.ask import ask
from tabulite_mcp.cli.demo import demo
from tabulite_mcp.cli.options import AsJson, Queries, Source, Workspace, reporting
from tabulite_mcp.config import load_config
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.offering import BUILT_IN
from tabulite_mcp.results import Document, dumps
from tabulite_mcp.runtime.calls import Call, Runtime
from tabulite_mcp.saved import load_offering
from tabulite_mcp.tools import NOT_INSTALLED, TOOLS
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.version import VERSION

_TYPES: dict[str, Any] = {"string": str, "integer": int, "boolean": bool, "array": list[str]}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(VERSION)
        raise typer.Exit


def _root(
    context: typer.Context,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Import big CSV files and query them in read-only SQL."""
    context.obj = as_json, source, workspace


@contextmanager
def _calling(as_json: bool, source: str | None, workspace: str | None, queries: str | None = None) -> Iterator[Call]:
    with (
        reporting(as_json),
        closing(Runtime(load_config(source, workspace, queries=queries))) as runtime,
        display.progress_bar() as report,
    ):
        yield Call(runtime, report)


def _print(as_json: bool, document: Document, tool: str = "") -> None:
    if as_json:
        print(dumps(document))
    else:
        display.show(reports.flatten(tool, document))


def _command(tool: Tool[Any]) -> Callable[..., None]:
    def run(context: typer.Context, as_json: bool, source: str | None, workspace: str | None, **arguments: Any) -> None:
        # The shared options may stand before the subcommand or after it.
        as_json, source, workspace = as_json or context.obj[0], source or context.obj[1], workspace or context.obj[2]
        with _calling(as_json, source, workspace) as call:
            document = BUILT_IN.tool(tool.name).run(call, _with_objects(tool, arguments))
        _print(as_json, document, tool.name)

    shared = list(inspect.signature(_root).parameters.values())[:-1]
    parameters = [*(_parameter(tool, name) for name in tool.signature.parameters), *shared]
    run.__signature__ = inspect.Signature([item.replace(kind=item.KEYWORD_ONLY) for item in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in parameters}
    return run


def _holds_objects(schema: dict[str, Any]) -> bool:
    return bool(schema.get("items", {}).get("type") == "object")


def _with_objects(tool: Tool[Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """A list of objects is typed as JSON: one list, or the option repeated with an object each."""
    parsed = dict(arguments)
    for name, schema in tool.input_schema["properties"].items():
        if _holds_objects(schema) and arguments[name]:
            try:
                items = [json.loads(text) for text in arguments[name]]
            except ValueError as error:
                raise TabuliteError(
                    "invalid_argument", f"--{name} takes a JSON object or list, quoted for the shell: {error}."
                ) from None
            parsed[name] = [part for item in items for part in (item if isinstance(item, list) else [item])]
    return parsed


def _parameter(tool: Tool[Any], name: str) -> inspect.Parameter:
    parameter, schema = tool.signature.parameters[name], tool.input_schema["properties"][name]
    kind, words = _TYPES[schema["type"]], schema["description"]
    metavar = "JSON" if _holds_objects(schema) else None
    if parameter.default is parameter.empty:
        return parameter.replace(annotation=Annotated[kind, typer.Argument(help=words)])
    return parameter.replace(annotation=Annotated[kind | None, typer.Option(help=words, metavar=metavar)])


def _tools(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print their definitions as a JSON list.")] = False,
    format: Annotated[
        SchemaFormat | None, typer.Option(help="Whose spelling of them to print. Implies --json.")
    ] = None,
) -> None:
    """List the tools, or print their definitions for an MCP client or a model's API."""
    if as_json or format or context.obj[0]:
        print(dumps(tool_schemas(BUILT_IN.tools, format or "mcp")))
        return
    rows = [[tool.name, tool.command, tool.title, ", ".join(tool.usage)] for tool in BUILT_IN.tools]
    display.show({"columns": ["tool", "command", "purpose", "parameters"], "rows": rows})


def _check(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(help="The same as --queries.")] = None,
    queries: Queries = None,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
) -> None:
    """Check a saved-queries file as the server does at its start, and list what it adds."""
    as_json = as_json or context.obj[0]
    with _calling(as_json, source or context.obj[1], workspace or context.obj[2], file or queries) as call:
        if call.config.queries is None:
            raise TabuliteError("invalid_argument", "Name the file with --queries or TABULITE_QUERIES.")
        offering = load_offering(call.runtime)
    added = {
        "tools": [tool.name for tool in offering.tools if tool not in BUILT_IN.tools],
        "resources": [resource.uri for resource in offering.resources if resource not in BUILT_IN.resources],
        "prompts": [prompt.name for prompt in offering.prompts if prompt not in BUILT_IN.prompts],
    }
    _print(as_json, {"status": "ok", **added})


def _call(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The tool's name.")],
    arguments: Annotated[str, typer.Argument(help="Its arguments, as a JSON object.")] = "{}",
    queries: Queries = None,
    as_json: AsJson = False,
) -> None:
    """Call any tool by name, a saved query too."""
    as_json = as_json or context.obj[0]
    with _calling(as_json, context.obj[1], context.obj[2], queries) as call:
        tool = load_offering(call.runtime).tool(name)
        document = tool.run(call, tool.read_arguments(arguments))
    _print(as_json, document, name)


def _steps() -> None:
    """List the steps that `tabulite transform --steps` takes."""
    display.show({"steps": [dict(zip(("op", "keys", "meaning"), step, strict=True)) for step in transform.manual()]})


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
    app.callback()(_root)
    for tool in TOOLS.values():
        command = _command(tool)  # That of a tool which is not installed says how to get it.
        app.command(tool.command, help=tool.description, short_help=tool.title, hidden=tool.name in NOT_INSTALLED)(
            command
        )
        for alias in {tool.name, tool.name.replace("_", "-")} - {tool.command}:
            app.command(alias, help=tool.description, hidden=True)(command)
    app.command("ask", short_help="Answer a question, and show the work")(ask)
    app.command("demo", short_help="Answer a few questions about made-up data")(demo)
    app.command("tools", short_help="List the tools")(_tools)
    app.command("steps", short_help="List the steps of transform")(_steps)
    app.command("check", short_help="Check a saved-queries file")(_check)
    app.command("call", short_help="Call a tool or saved query by name")(_call)
    app()
