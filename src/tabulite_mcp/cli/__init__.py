"""The `tabulite` command."""

import io
import sys
from typing import Annotated

import typer

from tabulite_mcp.cli import offered
from tabulite_mcp.cli.ask import ask
from tabulite_mcp.cli.demo.command import demo
from tabulite_mcp.cli.options import AsJson, Connect, Shared, Source, Workspace
from tabulite_mcp.cli.to_parquet import to_parquet
from tabulite_mcp.cli.tool_commands import add_tool_commands
from tabulite_mcp.common.version import VERSION


def _show_version(wanted: bool) -> None:
    if wanted:
        print(VERSION)
        raise typer.Exit


def _root(
    context: typer.Context,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
    connect: Connect = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Import big CSV files and query them in read-only SQL."""
    context.obj = Shared(as_json, source, workspace, connect)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
    app.callback()(_root)
    add_tool_commands(app)
    app.command("ask", short_help="Answer a question, and show the work")(ask)
    app.command("demo", short_help="See a wrong number caught, on made-up data")(demo)
    app.command("to-parquet", short_help="Write files as Parquet parts for Trino")(to_parquet)
    app.command("tools", short_help="List the tools")(offered.tools)
    app.command("steps", short_help="List the steps of transform")(offered.steps)
    app.command("check", short_help="Check a saved-queries file")(offered.check)
    app.command("call", short_help="Call a tool or saved query by name")(offered.call_tool)
    app()
