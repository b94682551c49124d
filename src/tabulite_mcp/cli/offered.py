"""Subcommands about what a server offers: its tools, the steps of a transform, and saved queries."""

from typing import Annotated

import typer

from tabulite_mcp.cli import display
from tabulite_mcp.cli.options import AsJson, Connect, Queries, Shared, Source, Workspace
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import dumps
from tabulite_mcp.specs import steps as transform
from tabulite_mcp.tools.adapters.schemas import SchemaFormat, tool_schemas
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.saved import load_offering
from tabulite_mcp.tools.saved.entries import SavedTool


def tools(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print their definitions as a JSON list.")] = False,
    format: Annotated[
        SchemaFormat | None, typer.Option(help="Whose spelling of them to print. Implies --json.")
    ] = None,
) -> None:
    """List the tools, or print their definitions for an MCP client or a model's API."""
    if as_json or format or context.obj.as_json:
        print(dumps(tool_schemas(BUILT_IN.tools, format or "mcp")))
        return
    rows = [[tool.name, tool.command, tool.title, ", ".join(tool.usage)] for tool in BUILT_IN.tools]
    display.show({"columns": ["tool", "command", "purpose", "parameters"], "rows": rows})


def check(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(help="The same as --queries.")] = None,
    queries: Queries = None,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
    connect: Connect = None,
) -> None:
    """Check a saved-queries file as the server does at its start, and list what it adds."""
    shared = Shared(as_json, source, workspace, connect).within(context)
    with shared.calling(file or queries) as call:
        if call.config.queries is None:
            raise TabuliteError("invalid_argument", "Name the file with --queries or TABULITE_QUERIES.")
        offering = load_offering(call.runtime)
    added = {
        "tools": [tool.name for tool in offering.tools if isinstance(tool, SavedTool)],
        "resources": [resource.uri for resource in offering.resources if resource not in BUILT_IN.resources],
        "prompts": [prompt.name for prompt in offering.prompts if prompt not in BUILT_IN.prompts],
    }
    shared.show({"status": "ok", **added})


def call_tool(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The tool's name.")],
    arguments: Annotated[str, typer.Argument(help="Its arguments, as a JSON object.")] = "{}",
    queries: Queries = None,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
    connect: Connect = None,
) -> None:
    """Call any tool by name, a saved query too."""
    shared = Shared(as_json, source, workspace, connect).within(context)
    with shared.calling(queries) as call:
        tool = load_offering(call.runtime).tool(name)
        document = tool.run(call, tool.read_arguments(arguments))
    shared.show(document, name)


def steps() -> None:
    """List the steps that `tabulite transform --steps` takes."""
    display.show({"steps": [dict(zip(("op", "keys", "meaning"), step, strict=True)) for step in transform.manual()]})
