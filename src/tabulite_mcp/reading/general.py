"""The general reader: strict `csv` over any file, accounting for every record."""

import csv
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tabulite_mcp.limits import MAX_COLUMNS
from tabulite_mcp.progress import Report
from tabulite_mcp.reading.cells import row_text
from tabulite_mcp.reading.layout import Layout, too_many_columns
from tabulite_mcp.reading.lines import is_blank, lines, open_text, quoting_error, records
from tabulite_mcp.reading.notes import Row, count_notes, is_doubtful_note

_TAIL_ROWS = 60
_REPORT_EVERY = 20_000


@dataclass
class Tally:
    """How many rows had some fault, and the lines of the first few."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.lines) < 5:
            self.lines.append(line)

    def __str__(self) -> str:
        numbers = ", ".join(map(str, self.lines)) + (" …" if self.count > len(self.lines) else "")
        return f"line {numbers}" if self.count == 1 else f"lines {numbers}"


@dataclass
class Account:
    """What a reader met from the table's first row on."""

    header: list[str]  # Empty when the file has none.
    width: int  # Of the header, or of the first row.
    widest: int
    records: int = 0  # Below the header, counted as they are parsed.
    rows: int = 0
    blank: int = 0
    footer: list[str] = field(default_factory=list)  # The rows set aside below the table.
    doubtful_note: str | None = None
    short: Tally = field(default_factory=Tally)
    long: Tally = field(default_factory=Tally)
    merged: Tally = field(default_factory=Tally)

    @classmethod
    def start(cls, layout: Layout) -> "Account":
        width = min(len(layout.first_row), MAX_COLUMNS)
        return cls(layout.first_row if layout.has_header else [], width, width)


def read_rows(
    file: Path, layout: Layout, skip_footer: int | None, account: Account, report: Report
) -> Generator[list[str]]:
    """The data rows, each at least as wide as the header. `account` is complete when they run out."""
    width, delimiter = account.width, layout.dialect.delimiter
    # A header may end in a delimiter that the rows lack; they are not short for that.
    needed = max((index for index, cell in enumerate(layout.first_row, 1) if cell.strip()), default=1)

    def fit(line: int, cells: list[str]) -> list[str]:
        if len(cells) < width:
            if len(cells) < needed:
                account.short.add(line)
            return cells + [""] * (width - len(cells))
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise too_many_columns(len(cells), line)
        if len(cells) > width:
            account.long.add(line)
            account.widest = max(account.widest, len(cells))
        return cells

    held: deque[tuple[int, list[str], bool]] = deque()
    hold = _TAIL_ROWS if skip_footer is None else skip_footer
    for row in _records(file, layout, account, report):
        held.append(row)
        if len(held) > hold:
            line, cells, _ = held.popleft()
            account.rows += 1
            yield cells if len(cells) == width else fit(line, cells)

    tail = [Row(*row) for row in held]
    kept = len(tail) - count_notes(tail, needed) if skip_footer is None else 0
    account.footer = [row_text(row.cells, delimiter) for row in tail[kept:]]
    if is_doubtful_note(tail[:kept], needed):
        account.doubtful_note = row_text(tail[kept - 1].cells, delimiter)
    for line, cells, _ in tail[:kept]:
        account.rows += 1
        yield fit(line, cells)


def _records(file: Path, layout: Layout, account: Account, report: Report) -> Iterator[tuple[int, list[str], bool]]:
    """Each record below the header that is not blank: its line, its cells, and whether it follows a blank."""
    size, skipped, width = file.stat().st_size, layout.skipped_lines, account.width
    with open_text(file, layout.encoding) as stream:
        reader = records(islice(lines(stream), skipped, None), layout.dialect)
        end, after_blank = 0, False
        try:
            if layout.has_header:
                account.header, end = next(reader, []), reader.line_num
            for account.records, cells in enumerate(reader, 1):
                line, spanned, end = skipped + end + 1, reader.line_num - end, reader.line_num
                if account.records % _REPORT_EVERY == 0:
                    report(stream.buffer.tell(), size, "Reading rows")
                # In a single column, `""` is how a writer marks an empty value.
                if not (cells and cells[0].strip()) and is_blank(cells) and not (width == 1 and cells == [""]):
                    account.blank += 1
                    after_blank = True
                    continue
                if spanned > 1 and _swallowed_rows(cells, spanned, width, layout.dialect.delimiter):
                    account.merged.add(line)
                yield line, cells, after_blank
                after_blank = False
        except csv.Error as error:
            raise quoting_error(error, skipped + end + 1) from None


def _swallowed_rows(cells: list[str], spanned: int, width: int, delimiter: str) -> bool:
    """Whether each line of a record has a whole row's delimiters, as when two stray quotes pair up."""
    if width < 2:
        return False
    text = delimiter.join(cells)
    pieces = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if len(pieces) != spanned or any(piece.count(delimiter) != width - 1 for piece in pieces):
        return False
    return all(f"{delimiter} " not in cell for cell in cells)
