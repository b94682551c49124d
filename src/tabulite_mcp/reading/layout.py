"""The layout of a file, settled from its first lines and the caller's options."""

import csv
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.limits import MAX_COLUMNS
from tabulite_mcp.notices import Notice, counted, examples
from tabulite_mcp.reading import header
from tabulite_mcp.reading.cells import row_text
from tabulite_mcp.reading.dialect import choose_dialect, declared_delimiter
from tabulite_mcp.reading.lines import is_blank, lines, open_text, quoting_error, records
from tabulite_mcp.reading.options import EXTENSIONS, Dialect, ReadOptions
from tabulite_mcp.reading.scan import choose_encoding

_HEAD_LINES = 400
_HEAD_CHARS = 1 << 20
# How files that are no text at all begin, whatever they are called.
_BINARY_STARTS = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"\x1f\x8b",
    b"%PDF-",
    b"PAR1\x15",
    b"SQLite format 3\0",
)


@dataclass(frozen=True)
class Layout:
    encoding: str
    dialect: Dialect
    skipped_lines: int  # Lines above the table.
    titles: int  # The records among them that are not blank,
    blanks: int  # and those that are.
    has_header: bool
    first_row: list[str]
    warnings: list[Notice]
    cautions: list[Notice]

    def options(self) -> dict[str, Any]:
        """The read options that give this layout."""
        return {
            "encoding": self.encoding,
            "delimiter": self.dialect.delimiter + " " * self.dialect.spaced,
            "quote": self.dialect.quote,
            "escape": self.dialect.escape,
            "header": self.has_header,
            "skip_rows": self.skipped_lines,
        }


def require_text_table(path: str, file: Path) -> None:
    with file.open("rb") as stream:
        is_binary = stream.read(16).startswith(_BINARY_STARTS)
    if is_binary or not path.lower().endswith(EXTENSIONS):
        raise TabuliteError(
            "unsupported_format",
            f"'{path}' is not a delimited text file ({', '.join(EXTENSIONS)}). Save or export it as CSV.",
        )


def too_many_columns(count: int, line: int) -> TabuliteError:
    return TabuliteError(
        "limit_exceeded",
        f"Line {line} has {count} columns; the limit is {MAX_COLUMNS}. Check the delimiter option, or split the file.",
    )


def detect_layout(file: Path, evidence: bytes, options: ReadOptions) -> Layout:
    encoding = choose_encoding(evidence, options.encoding)
    skipped, blanks, declared, head = _read_head(file, encoding, options.skip_rows)
    titles = skipped - blanks
    dialect = choose_dialect(head, options, declared)
    rows, starts, blanks_before = _parse_head(head, dialect, skipped)
    if not rows:
        raise TabuliteError(
            "empty_source",
            "The file has no rows" + (" after skip_rows. Lower it." if options.skip_rows else ". Export it again."),
        )
    first = 0
    if options.skip_rows is None:
        after_blank = [later > earlier for earlier, later in zip([0, *blanks_before], blanks_before, strict=False)]
        first = header.count_titles(rows, after_blank)
    row, body, skipped = rows[first], rows[first + 1 :], skipped + starts[first]
    has_header = header.is_header(row, body) if options.header is None else options.header

    warnings, cautions = [], []
    if not options.encoding and not encoding.startswith("utf"):
        warnings.append(_guessed_encoding(evidence, encoding, dialect))
    if first:
        shown = examples(row_text(title, dialect.delimiter) for title in rows[:first])
        message = (
            f"Set aside {counted(first, 'row')} above the table: {shown}. The table starts at line "
            f"{skipped + 1}. If that is wrong, pass skip_rows: the number of lines above the header."
        )
        warnings.append(Notice(code="title_rows", message=message))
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
            f"WHERE rowid > 1, or pass skip_rows={skipped + 1} if it is the real header."
        )
        cautions.append(Notice(code="title_rows", message=message))
    blanks += blanks_before[first]
    return Layout(encoding, dialect, skipped, titles + first, blanks, has_header, row, warnings, cautions)


def _read_head(file: Path, encoding: str, skip_rows: int | None) -> tuple[int, int, str | None, list[str]]:
    """The lines skipped, the blank ones among them, a declared delimiter, and the lines that follow."""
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
            content += bool(line.strip(" \t\r\n,;|"))
            if content >= _HEAD_LINES or (size > _HEAD_CHARS and content > 2) or size > 8 * _HEAD_CHARS:
                break
    if (widest := min(max(line.count(mark) for mark in ",;\t|") for line in head or [""])) > 50 * MAX_COLUMNS:
        raise too_many_columns(widest + 1, skipped + 1)
    return skipped, blanks, declared, head


def _parse_head(head: list[str], dialect: Dialect, skipped: int) -> tuple[list[list[str]], list[int], list[int]]:
    """The rows that are not blank; for each, the lines and the blank records that come before it."""
    rows, starts, blanks_before = [], [], []
    reader, start, blanks = records(head, dialect, strict=False), 0, 0
    try:
        for row in islice(reader, len(head)):
            if len(row) > MAX_COLUMNS + 1 and not is_blank(row[MAX_COLUMNS:]):
                raise too_many_columns(len(row), skipped + start + 1)
            if is_blank(row):
                blanks += 1
            else:
                rows.append(row)
                starts.append(start)
                blanks_before.append(blanks)
            start = reader.line_num
    except csv.Error as error:
        raise quoting_error(error, skipped + start + 1) from None
    return rows, starts, blanks_before


def _guessed_encoding(evidence: bytes, encoding: str, dialect: Dialect) -> Notice:
    text = evidence.decode(encoding, "ignore")
    cells = (cell for line in text.splitlines() if not line.isascii() for cell in line.split(dialect.delimiter))
    shown = examples(dict.fromkeys(cell.strip('" ') for cell in cells if not cell.isascii()), most=4, length=40)
    return Notice(
        code="guessed_encoding",
        message=f"The file is not UTF-8, and {encoding} is a guess. Check that these read correctly: {shown}. "
        "If not, import again with the encoding option and replace=true.",
    )
