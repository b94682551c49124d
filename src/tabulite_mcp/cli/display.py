"""Results for a person at a terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.pages.cells import is_numeric, visible


def text(value: Any, style: str = "") -> Text:
    """A value for printing. It is never read as Rich markup, and control characters are shown escaped."""
    return Text(visible(value), "dim" if value is None else style)


def table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD)
    for index, name in enumerate(names):
        grid.add_column(text(name), justify="right" if is_numeric(rows, index) else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(text, row))
    return grid


def warning_line(warning: Document) -> Text:
    suggestion = f" Suggested SQL: {warning['suggested_sql']}" if "suggested_sql" in warning else ""
    return text(f"Warning ({warning['code']}): {warning['message']}{suggestion}", "yellow")


def output() -> Console:
    """Standard output. Lines are wrapped only for a terminal."""
    console = Console()
    if not console.is_terminal:
        console.width = 10_000
    return console


def show(document: Document) -> None:
    console = output()
    rest = dict(document)
    for warning in rest.pop("warnings", []):
        console.print(warning_line(warning))
    if "rows" in rest:
        console.print(table(rest.pop("columns"), rest.pop("rows")))
    for key, value in rest.items():
        if isinstance(value, dict) and list(value) == ["columns", "rows"] and isinstance(value["rows"], list):
            console.print(text(f"{key}:", "bold"))
            console.print(table(value["columns"], value["rows"]))
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            names = list(dict.fromkeys(name for item in value for name in item))
            console.print(table(names, [[_or_blank(item.get(name)) for name in names] for item in value]))
        else:
            console.print(Text(f"{key}: ", "bold") + text(value))


def _or_blank(value: Any) -> Any:
    return "" if value is None else value


def show_error(error: TabuliteError) -> None:
    Console(stderr=True).print(text(f"Error ({error.code}): {error.message}", "red"), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Report]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda done, total, message: bar.update(
            task, completed=done, total=total, description=message, visible=True
        )
