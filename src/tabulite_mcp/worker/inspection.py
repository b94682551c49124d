"""inspect_source: how a source would be read, from its first rows. Nothing is stored."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tabulite_mcp.common import formats
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, shorten
from tabulite_mcp.common.results import Document, Result, dumps, noted, page, take
from tabulite_mcp.database.session import Session
from tabulite_mcp.reading.fingerprints import Fingerprints
from tabulite_mcp.reading.formulas import kept_apostrophes
from tabulite_mcp.reading.names import column_names
from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.tables import ChoiceNeeded, Records, Text
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.cells import at
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.reading.text.ranges import overlap, range_text
from tabulite_mcp.reading.text.remarks import remarks
from tabulite_mcp.reading.union import Union, by_file
from tabulite_mcp.security import Source, find_source
from tabulite_mcp.specs.options import ReadOptions
from tabulite_mcp.specs.requests import InspectSource

_SCANNED_BYTES = 256 << 20
_SEARCHED_BYTES = 4 << 20  # A file up to this size is searched to its end for more tables.
_LISTED_TABLES = 30
_READ_ROWS = 200
_SHOWN_ROWS = 5
_READ_FILES = 10


@dataclass
class _Preview:
    names: list[str]
    rows: Sequence[Sequence[str | None]]
    warnings: list[Notice]
    facts: Document = field(default_factory=dict)
    declared_types: list[str] = field(default_factory=list)


def inspect_source(session: Session, request: InspectSource) -> Result:
    config, offset = session.config, request.offset
    source = find_source(config.folder_of(request.path), request.path)
    body: Document = {"path": source.path, "size_bytes": source.size()}
    of_file = partial(_of_file, request.options, session.scratch, Fingerprints(config.workspace_dir))
    try:
        preview = _of_glob(source, of_file) if source.is_glob else of_file(*source.files[0])
    except ChoiceNeeded as needed:
        body |= formats.describe(source.path) | {"encoding": None, "delimiter": None, "columns": [], "rows": []}
        body["note"] = f"Name one {needed.noun} with the sheet option, to preview or import it."
        key, choices = f"{needed.noun}s", needed.choices[offset:]
        fitted = page(lambda room: (_fitted(room // 2, item) for item in choices), lambda shown: {key: shown}, offset)
        return Result(body).add(fitted)

    # Page over whole columns, each a name with its type and cells, then turn them back into rows.
    lists = [preview.names, *([preview.declared_types] if preview.declared_types else [])]
    lines = [*lists, *preview.rows[: _SHOWN_ROWS if config.max_result_chars >= 2000 else 1]]

    def as_rows(columns: list[Any]) -> Document:
        names, *rows = ([column[number] for column in columns] for number in range(len(lines)))
        types = {"declared_types": rows.pop(0)} if preview.declared_types else {}
        return {"columns": names, **types, "rows": rows}

    columns = page(lambda _: islice(zip(*lines, strict=True), offset, None), as_rows, offset)
    return Result(body | preview.facts, preview.warnings).add(columns)


def _fitted(room: int, choice: Document) -> Document:
    """Shorten the column list in a database table's description until it fits in `room` characters."""
    if len(dumps(choice)) <= room or "columns" not in choice:
        return choice
    count = len(choice["columns"]) + choice.get("more_columns", 0)
    shown = take(choice["columns"], room - len(dumps(choice["name"])) - 50)
    return {"name": choice["name"], "columns": shown, "more_columns": count - len(shown)}


def _of_file(asked: ReadOptions, scratch: Path | None, fingerprints: Fingerprints, path: str, file: Path) -> _Preview:
    with open_table(path, file, asked, scratch, _SCANNED_BYTES, fingerprints.find(file)) as opened:
        table = opened.table
        preview = _of_text(table, asked.skip_footer) if isinstance(table, Text) else _of_records(table)
    sheet = {} if opened.sheet is None else {"sheet": opened.sheet}
    preview.facts = formats.describe(path) | {"format": opened.format} | sheet | table.options() | preview.facts
    return preview


def _of_text(text: Text, skip_footer: int | None) -> _Preview:
    layout, account = text.layout, Account.start(text.layout)
    with closing(read_rows(text.file, layout, skip_footer, account, silent)) as reader:
        rows = [[shorten(cell, 100) for cell in row] for row in islice(reader, _READ_ROWS)]
    if len(rows) == _READ_ROWS and not text.rows_read and text.file.stat().st_size <= _SEARCHED_BYTES:
        whole = Account.start(layout)
        with suppress(TabuliteError):  # A fault further down is for the import to report.
            deque(read_rows(text.file, layout, skip_footer, whole, silent), maxlen=0)
        account.area, account.others = whole.area, whole.others
    width = account.widest
    least = width if account.long.count else 1  # The reader is ahead of `rows`, and may have met a longer one.
    while width > least and not at(account.header, width - 1).strip() and not any(at(row, width - 1) for row in rows):
        width -= 1
    names, renamed = column_names(account.header, width)
    of_footer, of_rows = remarks(account, names, announce_footer=skip_footer is None)
    warnings = [*layout.warnings, *renamed, *of_footer, *layout.cautions, *of_rows]
    if text.may_be_escaped:
        warnings += kept_apostrophes(chain(account.header, *rows))
    shown = [[at(row, index) for index in range(width)] for row in rows[:_SHOWN_ROWS]]
    return _Preview(names, shown, warnings, _tables(text, account) | _unseen(text))


def _unseen(text: Text) -> Document:
    if not text.rows_read:
        return {}
    return noted(
        f"Only the sheet's first {text.rows_read:,} rows were read. The import reads all, and may find more columns, "
        "other tables, totals or formula results further down."
    )


def _tables(text: Text, account: Account) -> Document:
    """The ranges of the tables, if there are several or the workbook names any."""
    named = {area: name for name, area in text.sheet.named_tables.items()} if text.sheet else {}
    found = [account.area, *account.others] if account.others else []
    in_sheet = [area._replace(left=area.left + account.margin, right=area.right + account.margin) for area in found]
    areas = sorted([*named, *(area for area in in_sheet if not any(overlap(area, each) for each in named))])
    listed = [
        {"range": range_text(area)} | ({"name": shorten(named[area], 100)} if area in named else {})
        for area in areas[:_LISTED_TABLES]
    ]
    more = {"more_tables": len(areas) - len(listed)} if len(areas) > len(listed) else {}
    return {"tables": listed} | more if listed else {}


def _of_records(records: Records) -> _Preview:
    rows = [[cell and shorten(cell, 100) for cell in row] for row in islice(records.rows, _READ_ROWS)]
    kept = records.kept()
    names, renamed = column_names([records.names[index] for index in kept], len(kept))
    shown = [[row[index] if index < len(row) else None for index in kept] for row in rows[:_SHOWN_ROWS]]
    types = [shorten(kind, 100) for kind in records.declared_types]
    return _Preview(names, shown, records.warnings + renamed, records.keys, types)


def _of_glob(source: Source, of_file: Callable[[str, Path], _Preview]) -> _Preview:
    """Preview a glob's first files as one table. The format and read options reported are the first file's."""
    union, parts = Union(source), []
    for path, file in source.files:
        with union.reading(path):
            part = of_file(path, file)
            parts.append((path, part, union.add(path, part.names)))
        if len(parts) == _READ_FILES:
            break
    names = union.names()
    rows = [
        [*map(dict(zip(positions, row, strict=True)).get, range(len(names) - 1)), path]
        for path, part, positions in parts
        for row in part.rows
    ]
    warnings = (
        union.cautions()
        + union.warnings()
        + by_file((path, notice) for path, part, _ in parts for notice in part.warnings)
    )
    return _Preview(names, rows, warnings, {"files": len(source.files), "files_read": len(parts)} | parts[0][1].facts)
