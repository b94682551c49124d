"""What the subcommands share: their options, and how they fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from tabulite_mcp import display
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.results import dumps

AsJson = Annotated[bool, typer.Option("--json", help="Print the JSON result.")]
Source = Annotated[str | None, typer.Option(metavar="DIR", help="Folder of data files.")]
Workspace = Annotated[str | None, typer.Option(metavar="DIR", help="Folder for the databases and exports.")]
Queries = Annotated[str | None, typer.Option(metavar="FILE", help="TOML file of saved queries.")]


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    try:
        yield
    except TabuliteError as error:
        if as_json:
            print(dumps(error.document()))
        else:
            display.show_error(error)
        raise typer.Exit(1) from None
