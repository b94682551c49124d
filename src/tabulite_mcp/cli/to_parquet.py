"""`tabulite to-parquet`: files as Parquet parts for Trino, whose own CSV reader loses data without an error."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tabulite_mcp.cli import display
from tabulite_mcp.cli.options import AsJson, Shared, Source, Workspace
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import stage_of
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, examples
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.sqltext import identifier, literal
from tabulite_mcp.common.workspace import sweep_scratch
from tabulite_mcp.security import find_source, split_pattern
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.requests import ConvertFile
from tabulite_mcp.tools.runtime.calls import Call


def to_parquet(
    context: typer.Context,
    glob: Annotated[str, typer.Argument(help="The files, in quotes: here, or else in the source folder.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the parts go. Trino reads all that is in it.")],
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252.")] = None,
    delimiter: Annotated[str | None, typer.Option(help="A character, or tab.")] = None,
    header: Annotated[bool | None, typer.Option(help="Is there a header?")] = None,
    skip_rows: Annotated[int | None, typer.Option(min=0, help="Lines above the header.")] = None,
    null_markers: Annotated[list[str] | None, typer.Option(help="A value that means missing. Repeat it.")] = None,
    as_json: AsJson = False,
    source: Source = None,
    workspace: Workspace = None,
) -> None:
    """Write each file as a Parquet part of text, and print the CREATE TABLE for Trino. Run it again to go on after
    an interruption, or to take in new and changed files."""
    shared, folder = Shared(as_json, source, workspace).within(context), folder.expanduser().resolve()
    options = ReadOptions(encoding, delimiter, header=header, skip_rows=skip_rows, null_markers=null_markers)
    with shared.calling() as call:
        files = [(path, file) for path, file in _find(call.config, glob) if file.parent != folder]
        if not files or folder.is_file():
            raise TabuliteError("invalid_argument", "DIR must be a folder of its own, apart from the files.")
        sweep_scratch(folder)
        outcomes = []
        for number, (path, file) in enumerate(files):
            step = Call(call.runtime, stage_of(call.report, *(100 * n / len(files) for n in (number, number + 1))))
            try:
                outcomes.append({"file": path} | step.write(ConvertFile(path, file, folder, options)))
            except TabuliteError as error:
                outcomes.append({"file": path, "status": "failed"} | error.document())
                sweep_scratch(folder)  # In case its worker died.
    document = _summary(outcomes, folder)
    if shared.as_json:
        shared.show(document)
    else:
        _print(document)
    if document["status"] == "failed":
        raise typer.Exit(1)


def _find(config: Config, glob: str) -> list[tuple[str, Path]]:
    """Each file's path within the glob's fixed folder, and its place."""
    try:
        return find_source(*split_pattern(Path(glob).expanduser().absolute())).files
    except TabuliteError as error:
        if error.code != "source_not_found" or Path(glob).expanduser().is_absolute():
            raise
    return find_source(config.folder_of(glob), glob).files


def _summary(outcomes: list[Document], folder: Path) -> Document:
    done = [outcome for outcome in outcomes if outcome["status"] != "failed"]
    columns = list(dict.fromkeys(name for outcome in done for name in outcome["columns"]))
    warnings = list(_doubts(done, columns, folder))
    for outcome in done:
        del outcome["columns"]
    document: Document = {"warnings": warnings} if warnings else {}
    document |= {"status": "done" if len(done) == len(outcomes) else "failed", "files": outcomes}
    document["row_count"] = sum(outcome["rows"] for outcome in done)
    if document["status"] == "done":  # A table over only some of the files would answer wrongly.
        name = re.sub("[^a-z0-9]+", "_", folder.name.lower()).strip("_") or "data"
        listed = ",\n".join(f"  {identifier(column)} varchar" for column in columns)
        place = literal(f"file://{folder.as_posix()}")
        document["create_table"] = (
            f"CREATE TABLE {identifier(name)} (\n{listed}\n) WITH (format = 'PARQUET', external_location = {place})"
        )
    return document


def _doubts(done: list[Document], columns: list[str], folder: Path) -> Iterator[Notice]:
    for column in columns:
        if lacking := [outcome["file"] for outcome in done if column not in outcome["columns"]]:
            message = f"The column '{column}' is not in {examples(lacking)}, so it is NULL in those rows."
            yield Notice(code="uneven_files", message=message)
    parts = {outcome["part"] for outcome in done}
    if others := sorted(item.name for item in folder.glob("[!._]*") if item.name not in parts):
        message = f"Trino will also read {examples(others)}, which this run did not make. Delete what is out of date."
        yield Notice(code="other_tables", message=message)


def _print(document: Document) -> None:
    console = display.output()
    rows = [[item["file"], item["status"], item.get("rows", ""), item.get("part", "")] for item in document["files"]]
    console.print(display.table(["file", "status", "rows", "part"], rows))
    for item in document["files"]:
        if "error" in item:
            console.print(display.text(f"Error in {item['file']}: {item['error']['message']}", "red"))
        for warning in item.get("warnings", ()):
            console.print(display.warning_line(warning | {"message": f"In {item['file']}: {warning['message']}"}))
    for warning in document.get("warnings", ()):
        console.print(display.warning_line(warning))
    ending = document.get("create_table", "Mend the files that failed, and run this again. The others are kept")
    console.print(
        display.text(f"{document['row_count']:,} rows.\n\n{ending}{';' if 'create_table' in document else '.'}"),
        soft_wrap=True,
    )
