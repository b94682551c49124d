"""What the subcommands share: their options, their runtime, and how they print and fail."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Annotated

import typer

from tabulite_mcp.cli import display, reports
from tabulite_mcp.common.config import load_config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.tools.runtime.calls import Call, Runtime

AsJson = Annotated[bool, typer.Option("--json", help="Print the JSON result.")]
Source = Annotated[list[str] | None, typer.Option(metavar="DIR", help="Folder of data files. Repeat it for more.")]
Workspace = Annotated[str | None, typer.Option(metavar="DIR", help="Folder for the databases and exports.")]
Connect = Annotated[
    list[str] | None, typer.Option(metavar="NAME=URL", help="A postgresql:// or trino:// server. Repeat it for more.")
]
Queries = Annotated[str | None, typer.Option(metavar="FILE", help="TOML file of saved queries.")]


@dataclass(frozen=True)
class Shared:
    """The options that may be given before or after the subcommand."""

    as_json: AsJson = False
    source: Source = None
    workspace: Workspace = None
    connect: Connect = None

    def within(self, context: typer.Context) -> "Shared":
        """These options, combined with those given before the subcommand."""
        outer: Shared = context.obj
        return Shared(
            self.as_json or outer.as_json,
            self.source or outer.source,
            self.workspace or outer.workspace,
            self.connect or outer.connect,
        )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Print any `TabuliteError` that the block raises, and exit with status 1."""
        try:
            yield
        except TabuliteError as error:
            if self.as_json:
                print(dumps(error.document()))
            else:
                display.show_error(error)
            raise typer.Exit(1) from None

    @contextmanager
    def calling(self, queries: str | None = None) -> Iterator[Call]:
        """A `Call` for running tools, with a progress bar. Errors are reported, and the workers stopped at the end."""
        with (
            self.reporting(),
            closing(
                Runtime(load_config(self.source, self.workspace, queries=queries, connect=self.connect))
            ) as runtime,
            display.progress_bar() as report,
        ):
            yield Call(runtime, report)

    def show(self, document: Document, tool: str = "") -> None:
        if self.as_json:
            print(dumps(document))
        else:
            display.show(reports.flatten(tool, document))
