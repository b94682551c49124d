"""Tools over the user's files."""

from typing import Annotated

from pydantic import Field

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_PASTED_BYTES
from tabulite_mcp.common.results import Document
from tabulite_mcp.security import find_source, source_stamp, split_member
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.base import Name
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.tools.builtin import parameters as p
from tabulite_mcp.tools.definition import Effects, tool
from tabulite_mcp.tools.runtime.calls import Call


@tool("List source files", "sources")
def list_sources(
    call: Call,
    pattern: Annotated[Name | None, Field(description="A glob or part of a name.")] = None,
    *,
    offset: p.Offset = 0,
) -> Document:
    """Find the user's data files (CSV, Excel spreadsheets, other datasets) in the source folder, and the tables
    imported from them."""
    return call.read(requests.ListSources(pattern, offset))


@tool("Preview a file", "inspect")
def inspect_source(
    call: Call,
    path: p.SourcePath,
    *,
    encoding: p.Encoding = None,
    delimiter: p.Delimiter = None,
    quote: p.Quote = None,
    escape: p.Escape = None,
    header: p.Header = None,
    skip_rows: p.SkipRows = None,
    skip_footer: p.SkipFooter = None,
    null_markers: p.NullMarkers = None,
    sheet: p.Sheet = None,
    offset: p.Offset = 0,
    header_rows: p.HeaderRows = None,
    range: p.Range = None,
) -> Document:
    """Preview how a file would be read: its layout, columns and first rows, or its sheets or
    tables. Not needed before import_source."""
    path, sheet = split_member(call.config.folder_of(path), path, sheet)
    options = ReadOptions(
        encoding, delimiter, quote, escape, header, skip_rows, skip_footer, null_markers, sheet, header_rows, range
    )
    return call.read(requests.InspectSource(path, options, offset))


@tool("Import a file", "import", Effects(read_only=False, destructive=True))
def import_source(
    call: Call,
    path: Annotated[str | None, Field(description="A source file or glob.")] = None,
    table: Annotated[Name | None, Field(description="Default: the file's name.")] = None,
    *,
    replace: Annotated[bool, Field(description="Replace a table of this name.")] = False,
    encoding: p.Encoding = None,
    delimiter: p.Delimiter = None,
    quote: p.Quote = None,
    escape: p.Escape = None,
    header: p.Header = None,
    skip_rows: p.SkipRows = None,
    skip_footer: p.SkipFooter = None,
    null_markers: p.NullMarkers = None,
    sheet: p.Sheet = None,
    header_rows: p.HeaderRows = None,
    range: p.Range = None,
    text: Annotated[
        Name | None, Field(description="Or a pasted table (CSV, tabs, Markdown, JSON). Needs table.")
    ] = None,
) -> Document:
    """Start here: load, open or read a data file of any size (CSV, TSV, Excel xlsx spreadsheet, JSON, Parquet,
    SQLite, DuckDB, gz, zip; a glob combines files in one table) and get its column profile, ready
    for query_sql. Every column is stored as TEXT, exactly as written; each one's recommended_cast is the SQL that
    reads it. Safe to repeat: a known file is reused. The layout is detected, so pass read options only when a warning
    or error says to. To reload, pass replace=true: earlier read options are kept, unless you give
    others. No other table is ever changed. If status is "running", repeat the same call."""
    if text is not None:
        path = path or None  # Some models fill every parameter that they do not need with "".
    if (path is None) == (text is None):
        raise TabuliteError("invalid_argument", "Give exactly one of path (a file) and text (a pasted table).")
    if path is not None:
        path, sheet = split_member(call.config.folder_of(path), path, sheet)
    options = ReadOptions(
        encoding, delimiter, quote, escape, header, skip_rows, skip_footer, null_markers, sheet, header_rows, range
    )
    if path is not None:
        return call.write(requests.ImportSource(path, table, replace, options), source_state(call, path))
    if len((text or "").encode()) > MAX_PASTED_BYTES:
        message = f"text is over the limit of {MAX_PASTED_BYTES >> 20} MB. Ask the user to save it as a file"
        raise TabuliteError("limit_exceeded", f"{message} in the source folder, and give its path.")
    if table is None:
        raise TabuliteError("invalid_argument", "text needs table, the name for the new table.")
    return call.write(requests.ImportSource("", table, replace, options, text=text))


def source_state(call: Call, path: str) -> str:
    """Text that differs whenever the file, or the set of files, that `path` names has changed."""
    root = call.config.folder_of(path)
    return source_stamp(find_source(root, split_member(root, path, None)[0]))
