"""The layout of a file, settled from its first lines and the caller's options."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.formats import DELIMITED
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.fingerprints import Export
from tabulite_mcp.reading.formulas import unescaped
from tabulite_mcp.reading.text import header
from tabulite_mcp.reading.text.cells import Rows, filled, is_rule, row_text, value_columns
from tabulite_mcp.reading.text.dialect import choose_dialect, declared_delimiter
from tabulite_mcp.reading.text.lines import is_blank, lines, open_text, quoting_error, records
from tabulite_mcp.reading.text.marks import Dialect
from tabulite_mcp.reading.text.scan import choose_encoding
from tabulite_mcp.reading.text.spaces import may_be_columns
from tabulite_mcp.reading.text.titles import COMMENT, count_titles
from tabulite_mcp.specs.options import ReadOptions

MOST_CELLS = 50 * MAX_COLUMNS  # Some programs pad rows with thousands of empty cells.
_HEAD_LINES = 400
_HEAD_CHARS = 1 << 20
# How files that are no text at all begin, whatever they are called.
_BINARY_STARTS = (
    b"PK\x03\x04",  # zip, xlsx, ods
    b"\xd0\xcf\x11\xe0",  # xls
    b"\x1f\x8b",  # gzip
    b"\x28\xb5\x2f\xfd",  # Zstandard
    b"\xfd7zXZ\0",  # xz
    b"%PDF-",
    b"PAR1\x15",  # Parquet
    b"SQLite format 3\0",
)


@dataclass(frozen=True)
class Layout:
    """How to read a text file: its encoding and dialect, and where its table starts."""

    encoding: str
    dialect: Dialect
    skipped_lines: int  # Lines above the table.
    titles: int  # Records set aside above the data.
    blanks: int  # Blank records above the table.
    has_header: bool
    is_ruled: bool  # Whether a row of dashes underlines the header.
    first_row: list[str]
    spacing: int  # Blank records between any two rows; 1 in a double-spaced file.
    kinds: dict[int, str]  # Of the columns that hold numbers, dates and the like.
    warnings: list[Notice]  # Reported by the import.
    cautions: list[Notice]  # Also repeated by every query on the table.
    export: Export | None = None  # How we wrote the file, if it is known as our own.

    @property
    def is_escaped(self) -> bool:
        return self.export is not None and self.export.is_escaped

    def options(self) -> dict[str, Any]:
        """The read options that give this layout."""
        return {
            "encoding": self.encoding,
            "delimiter": self.dialect.delimiter + " " * self.dialect.spaced,
            "quote": self.dialect.quote,
            "escape": self.dialect.escape,
            "header": self.has_header,
            "skip_rows": self.skipped_lines,
        } | ({"unescaped": True} if self.is_escaped else {})


def require_text_table(path: str, file: Path) -> None:
    with file.open("rb") as stream:
        is_binary = stream.read(16).startswith(_BINARY_STARTS)
    if is_binary:
        raise TabuliteError(
            "unsupported_format",
            f"'{path}' is not a delimited text file ({', '.join(DELIMITED.extensions)}). Give it the extension of "
            "its real format, or export it as CSV.",
        )


def too_many_columns(count: int, line: int) -> TabuliteError:
    return TabuliteError(
        "limit_exceeded",
        f"Line {line} has {count} columns; the limit is {MAX_COLUMNS}. Check the delimiter option, or split the file.",
    )


def detect_layout(file: Path, evidence: bytes, options: ReadOptions, export: Export | None = None) -> Layout:
    """Guess whatever `options` leave open. `evidence` is the sample of bytes from `scan` that shows the encoding."""
    if export:
        options = _as_exported(options, export)
    encoding = choose_encoding(evidence, options.encoding)
    skipped, skipped_blanks, declared, head = _read_head(file, encoding, options.skip_rows)
    dialect = choose_dialect(head, options, declared)
    rows, starts, blanks = _parse_head(head, dialect, skipped)
    if not rows:
        raise TabuliteError(
            "empty_source",
            "The file has no rows" + (" after skip_rows. Lower it." if options.skip_rows else ". Export it again."),
        )
    spacing = min(blanks[1:]) if len(rows) > 2 else 0
    first = count_titles(rows, [count > spacing for count in blanks]) if options.skip_rows is None else 0
    row, body, line = rows[first], rows[first + 1 :], skipped + starts[first] + 1
    has_header = header.is_header(row, body) if options.header is None else options.header
    is_ruled = has_header and bool(body) and is_rule(body[0]) and not blanks[first + 1]
    body = body[is_ruled:]

    warnings, cautions = [], []
    if not options.encoding and not encoding.startswith("utf"):
        warnings.append(_guessed_encoding(evidence, encoding))
    if first:
        shown = examples(row_text(title, dialect.delimiter) for title in rows[:first])
        message = (
            f"Set aside {counted(first, 'row')} above the table: {shown}. The table starts at line "
            f"{line}. If that is wrong, pass skip_rows: the number of lines above the header."
        )
        warnings.append(Notice(code="title_rows", message=message))
    if options.delimiter is None and all(len(cells) == 1 for cells in rows) and may_be_columns(rows[first:]):
        message = (
            f"Read as one column, but spaces may part several: {examples(cells[0] for cells in rows[first:])}. If "
            'they do, import again with delimiter="space" and replace=true; values that hold spaces then need quotes.'
        )
        warnings.append(Notice(code="one_column", message=message))
    if is_ruled:
        warnings.append(Notice(code="title_rows", message="Set aside 1 row of dashes that underlines the header."))
    if not has_header and options.header is None:
        message = (
            f"The first row ({examples([row_text(row, dialect.delimiter)])}) looks like the data below it, so "
            "it is kept as data and the columns are named column_1, column_2 … If it is the header, pass "
            "header=true."
        )
        warnings.append(Notice(code="no_header", message=message))
    if has_header and body and header.is_second_header(body[0], body[1:]):
        message = (
            f"The row under the header ({examples([row_text(body[0], dialect.delimiter)])}) looks like units "
            "or a second header, but was kept as data, so COUNT(*) counts it. Leave it out with "
            f"WHERE rowid > 1 (in the default dialect), or pass skip_rows={line} if it is the real header."
        )
        cautions.append(Notice(code="title_rows", message=message))
    if has_header and _has_row_names(row, body, head[starts[first] :], dialect):
        row = ["", *row]
    return Layout(
        encoding=encoding,
        dialect=dialect,
        skipped_lines=line - 1,
        titles=skipped - skipped_blanks + first + is_ruled,
        blanks=skipped_blanks + sum(blanks[: first + 1]),
        has_header=has_header,
        is_ruled=is_ruled,
        first_row=unescaped(row) if export and export.is_escaped else row,
        spacing=spacing,
        kinds=value_columns([other for other in body[:100] if filled(other) > 1] or body[:100]),
        warnings=warnings,
        cautions=cautions,
        export=export,
    )


def _as_exported(options: ReadOptions, export: Export) -> ReadOptions:
    """Fill in the options that the caller left open with those that we wrote the file with."""
    known: dict[str, Any] = {
        "encoding": "utf-8",
        "delimiter": export.delimiter,
        "quote": '"',
        "escape": "",
        "header": True,
        "skip_rows": 0,
    }
    return replace(options, **{name: value for name, value in known.items() if getattr(options, name) is None})


def _has_row_names(names: list[str], body: Rows, lines: list[str], dialect: Dialect) -> bool:
    """Whether R's `write.table` wrote this: each row starts with a quoted name, for which the header has no cell."""
    return (
        bool(body and dialect.quote)
        and all(len(row) == len(names) + 1 and row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
        and all(line.startswith(dialect.quote) for line in lines[:2])
        and not all(cell.startswith(dialect.quote) for cell in lines[1].split(dialect.delimiter))
    )


def _read_head(file: Path, encoding: str, skip_rows: int | None) -> tuple[int, int, str | None, list[str]]:
    """Read the lines from which the layout is guessed.

    Returns how many lines were skipped, how many of those were blank, the delimiter of a `sep=` line, and the lines.
    """
    skipped = blanks = size = content = 0
    declared, head = None, []
    with open_text(file, encoding) as stream:
        for number, line in enumerate(lines(stream), 1):
            if number == 1:
                declared = declared_delimiter(line)
            if number <= (skip_rows or 0) or (number == 1 and declared):
                skipped, blanks = skipped + 1, blanks + (not line.strip())
                continue
            head.append(line)
            size += len(line)
            # Lines of nothing but delimiters, and comments at the top, do not count towards the lines that we need.
            content += bool(line.strip(" \t\r\n,;|")) and not (content == 0 and COMMENT.match(line))
            if content >= _HEAD_LINES or (size > _HEAD_CHARS and content > 2) or size > 8 * _HEAD_CHARS:
                break
    # Refused before parsing, which would hold millions of cells for each delimiter tried.
    fewest_delimiters = min(max(line.count(mark) for mark in ",;\t|") for line in head or [""])
    if fewest_delimiters > MOST_CELLS:
        raise too_many_columns(fewest_delimiters + 1, skipped + 1)
    return skipped, blanks, declared, head


def _parse_head(head: list[str], dialect: Dialect, skipped: int) -> tuple[Rows, list[int], list[int]]:
    """The rows that are not blank; for each, the number of lines above it, and of blank records right above it."""
    rows, starts, blanks_above = [], [], []
    start = blanks = 0
    try:
        for row, end in _head_records(head, dialect):
            if len(row) > MAX_COLUMNS and not is_blank(row[MAX_COLUMNS:]):
                raise too_many_columns(len(row), skipped + start + 1)
            if is_blank(row):
                blanks += 1
            else:
                rows.append(row)
                starts.append(start)
                blanks_above.append(blanks)
                blanks = 0
            start = end
    except csv.Error as error:
        raise quoting_error(error, skipped + start + 1) from None
    return rows, starts, blanks_above


def _head_records(head: list[str], dialect: Dialect) -> Iterator[tuple[list[str], int]]:
    """Each record, with the line it ends on. A stray quote in a leading comment does not reach the next line."""
    comments = next((index for index, line in enumerate(head) if not COMMENT.match(line)), 0)
    for number, line in enumerate(head[:comments], 1):
        yield next(records([line], dialect, strict=False), []), number
    reader = records(head[comments:], dialect, strict=False)
    for row in reader:
        yield row, comments + reader.line_num


def _guessed_encoding(evidence: bytes, encoding: str) -> Notice:
    # Show each value from up to 20 characters before its first non-ASCII one.
    values = re.findall(r"[^\n|]{0,20}[^\0-\x7f][^\n|]*", evidence.decode(encoding, "ignore"))
    shown = examples(dict.fromkeys(value.strip(" ") for value in values), most=4, length=40)
    return Notice(
        code="guessed_encoding",
        message=f"The file is not UTF-8, and {encoding} is a guess. Check that these read correctly: {shown}. "
        "If not, import again with the encoding option and replace=true.",
    )
