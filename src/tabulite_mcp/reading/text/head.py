"""The first lines of a file, from which its layout is guessed."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, repeat
from pathlib import Path
from typing import NamedTuple, TextIO

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.cells import Rows
from tabulite_mcp.reading.text.dialect import declared_delimiter
from tabulite_mcp.reading.text.lines import is_blank, line_blocks, lines, open_text, quoting_error, records
from tabulite_mcp.reading.text.marks import Dialect
from tabulite_mcp.reading.text.titles import COMMENT

MOST_CELLS = 50 * MAX_COLUMNS  # Some programs pad rows with thousands of empty cells.
HEAD_LINES = 400
_HEAD_CHARS = 1 << 20


class Head(NamedTuple):
    lines: list[str]
    skipped_lines: int
    skipped_rows: int  # The records in those lines.
    skipped_blanks: int
    declared: str | None  # The delimiter of a `sep=` line.
    is_whole: bool  # Whether the file ends here.
    folded: dict[int, int]  # By the index of a blank line, how many more like it follow, which `lines` leaves out.

    def line_number(self, index: int) -> int:
        return self.skipped_lines + index + 1 + sum(count for at, count in self.folded.items() if at < index)


class Parsed(NamedTuple):
    """The rows of a head that are not blank."""

    rows: Rows
    starts: list[int]  # For each, the number of the head's lines above it.
    numbers: list[int]  # For each, the number of the file's records above it.

    def rewritten(self, change: Callable[[list[str]], list[str]]) -> "Parsed":
        """With each row changed, and without those that are then blank."""
        rows = list(map(change, self.rows))
        kept = [not is_blank(row) for row in rows]
        return Parsed(list(compress(rows, kept)), list(compress(self.starts, kept)), list(compress(self.numbers, kept)))


def too_many_columns(count: int, line: int) -> TabuliteError:
    return TabuliteError(
        "limit_exceeded",
        f"Line {line} has {count} columns; the limit is {MAX_COLUMNS}. Check the delimiter option, or split the file. "
        "In a sheet, delete any stray cell far from the table, or give the table's cells as the range option.",
    )


def read_head(file: Path, encoding: str, skip_rows: int | None) -> Head:
    skipped = blanks = size = content = 0
    declared, is_whole = None, True
    head: list[str] = []
    folded: dict[int, int] = {}
    with open_text(file, encoding) as stream:
        for number, line, count in _folded_lines(stream, skip_rows or 0):
            if number == 1:
                declared = declared_delimiter(line)
            if number <= (skip_rows or 0) or (number == 1 and declared):
                skipped, blanks = skipped + 1, blanks + (not line.strip())
                continue
            if count > 1:
                folded[len(head)] = count - 1
            head.append(line)
            size += len(line) * count
            # Lines of nothing but delimiters, and comments at the top, do not count towards the lines that we need.
            content += bool(line.strip(" \t\r\n,;|")) and not (content == 0 and COMMENT.match(line))
            if content >= HEAD_LINES or (size > _HEAD_CHARS and content > 2) or size > 8 * _HEAD_CHARS:
                is_whole = False
                break
    # Refused before parsing, which would hold millions of cells for each delimiter tried.
    fewest_delimiters = min(max(line.count(mark) for mark in ",;\t|") for line in head or [""])
    if fewest_delimiters > MOST_CELLS:
        raise too_many_columns(fewest_delimiters + 1, skipped + 1)
    return Head(head, skipped, skipped, blanks, declared, is_whole, folded)


def _folded_lines(stream: TextIO, unfolded: int) -> Iterator[tuple[int, str, int]]:
    """Each line's number, its text, and how many lines it stands for. Below line `unfolded`, a whole block of blank
    lines is given as one.
    """
    number = 1
    for block in filter(None, line_blocks(stream)):
        if number > unfolded and not block[0].strip(" \r\n") and block.count(block[0]) == len(block):
            yield number, block[0], len(block)
        else:
            yield from zip(range(number, number + len(block)), block, repeat(1))
        number += len(block)


def head_from_row(file: Path, encoding: str, dialect: Dialect, top: int, least_lines: int) -> Head:
    """The head that starts below `top` records, and below `least_lines` lines."""
    skipped = rows = blanks = 0
    with open_text(file, encoding) as stream:
        for row, end in lenient_records(lines(stream), dialect, 0):
            if rows >= top and skipped >= least_lines:
                break
            skipped, rows, blanks = end, rows + 1, blanks + is_blank(row)
    return read_head(file, encoding, skipped)._replace(skipped_rows=rows, skipped_blanks=blanks)


def parse_head(head: Head, dialect: Dialect, window: Area | None = None) -> Parsed:
    parsed, start, number = Parsed([], [], []), 0, head.skipped_rows
    for row, end in lenient_records(head.lines, dialect, head.skipped_lines):
        if window and number > window.bottom:
            break
        cells = row[window.left : window.right + 1] if window else row
        if len(cells) > MAX_COLUMNS and not is_blank(cells[MAX_COLUMNS:]):
            raise too_many_columns(len(cells), head.line_number(start))
        if not is_blank(cells):
            parsed.rows.append(cells)
            parsed.starts.append(start)
            parsed.numbers.append(number)
        start, number = end, number + 1 + head.folded.get(start, 0)
    return parsed


def lenient_records(source: Iterable[str], dialect: Dialect, skipped: int) -> Iterator[tuple[list[str], int]]:
    """Each record, with the line it ends on. A stray quote in a leading comment does not reach the next line."""
    rest, end = iter(source), 0
    try:
        for line in rest:
            if not COMMENT.match(line):
                comments, reader = end, records(chain([line], rest), dialect, strict=False)
                for row in reader:
                    yield row, (end := comments + reader.line_num)
                return
            yield next(records([line], dialect, strict=False), []), (end := end + 1)
    except csv.Error as error:
        raise quoting_error(error, skipped + end + 1) from None
