"""`tabulite demo`. The MCP SDK takes a second to import, so it is loaded only when this runs."""

import os

import typer

from tabulite_mcp.cli.options import Shared
from tabulite_mcp.common.errors import TabuliteError


def demo() -> None:
    """Show a plausible query on made-up data, its wrong number, and the warning that mends it. It works in a scratch
    folder, and ignores your folders and settings."""
    from tabulite_mcp.cli.demo.run import run_demo

    for name in [name for name in os.environ if name.startswith("TABULITE_")]:
        del os.environ[name]  # Otherwise the demo's server would inherit it, and might load the user's saved queries.
    with Shared().reporting():
        try:
            is_answered = run_demo()
        except KeyboardInterrupt:
            raise TabuliteError("cancelled", "The demo was stopped.") from None
    raise typer.Exit(0 if is_answered else 1)
