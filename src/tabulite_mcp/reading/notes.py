"""Telling the notes under a table from its last rows."""

import re
from typing import NamedTuple

from tabulite_mcp.reading.cells import filled, kind, usual_kind

_NOTE_START = re.compile(
    r"(?:sources?|notes?|quelle|hinweis|fuente|fonte|data source|disclaimer|footnotes?)\s*[0-9]?\s*:"
    r"|(?:generated|exported|printed|downloaded|report (?:generated|run)|last updated|copyright|end of)\b"
    r"|\(?[0-9]+ (?:rows?|records?)\b|[#*†©]+\s|\*\w|```|\x1a",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    cells: list[str]
    after_blank: bool


def count_notes(tail: list[Row], width: int) -> int:
    """How many of the last rows are certainly notes. A row that may be data is data."""
    start = len(tail)
    while start > 1 and may_be_note(tail[start - 1].cells, width):
        start -= 1
    for index in range(start, len(tail)):
        if _opens_notes(tail[index], [row.cells for row in tail[:index]], width):
            return len(tail) - index
    return 0


def may_be_note(cells: list[str], width: int) -> bool:
    first = cells[0].strip()
    if width == 1 or not first:
        return bool(_NOTE_START.match(first))
    if filled(cells) == 1:
        return kind(first) == "text"
    # A note's own commas split it, or it is a label with its value.
    is_prose = all(cell.startswith(" ") or not cell for cell in cells[1:])
    return bool(_NOTE_START.match(first)) and (is_prose or filled(cells) < width)


def _opens_notes(row: Row, above: list[list[str]], width: int) -> bool:
    first = row.cells[0].strip()
    if _NOTE_START.match(first) and not any(_NOTE_START.match(cells[0].strip()) for cells in above):
        return width > 1 or row.after_blank or first == "```"
    if width == 1 or " " not in first or any(filled(cells) == 1 for cells in above):
        return False
    under_values = usual_kind(cells[0] for cells in above) != "text"
    return (
        under_values
        or (row.after_blank and not any(" " in cells[0].strip() for cells in above))
        or (row.after_blank and (len(row.cells) == 1 or len(first.split()) > 3))
    )


def is_doubtful_note(tail: list[Row], width: int) -> bool:
    """Whether the last row, though kept, is a lone sentence under full rows."""
    if width == 1 or len(tail) < 3 or any(filled(row.cells) == 1 for row in tail[:-1]):
        return False
    cells = tail[-1].cells
    longest = max(len(row.cells[0].split()) for row in tail[:-1])
    return filled(cells) == 1 and (tail[-1].after_blank or len(cells[0].split()) > longest + 1)
