"""Telling the notes under a table from its last rows."""

import re
from typing import NamedTuple

from tabulite_mcp.reading.text.cells import Rows, at, filled, is_prose, is_rule, kind

# How notes begin: "Source:", "Generated on …", "© 2025", "End of report", a database shell's "(42 rows)", "Total
# rows", a Markdown fence, or the Ctrl-Z that ends a DOS file.
_NOTE_START = re.compile(
    r"(?:(?:data )?sources?|notes?|footnotes?|disclaimer|quelle|hinweis|stand|fuente|fonte|bron)\s*[0-9]?\s*:"
    r"|(?:foot)?notes$|(?:report )?(?:generated|exported|printed|downloaded|last updated)(?::| (?:on|at|by|from)\b)"
    r"|copyright (?:\(c\)|©|[0-9])|©|end of (?:report|file|data|list|statement)\b|eof$"
    r"|\([0-9]+ (?:rows?|records?)\b|[0-9]+ (?:rows?|records?) (?:selected|returned|affected|in set)"
    r"|total(?: (?:rows|records)\b|:? +\W?[0-9])|(?:record|row) count\b|```|\x1a",
    re.IGNORECASE,
)
# "* Provisional figures" or "(1) Estimated". Data can begin like this too, so it is weaker evidence.
_FOOTNOTE = re.compile(r"[#*†]+ ?\w+ \w|[(\[]?[0-9][)\]] \w")


class Row(NamedTuple):
    line: int
    cells: list[str]
    after_gap: bool  # Whether more blank lines are above it than the file usually has between rows.


class Table(NamedTuple):
    """What the first rows showed of the table."""

    width: int
    kinds: dict[int, str]  # Of the columns that hold numbers, dates and the like.


def split_notes(tail: list[Row], table: Table) -> tuple[int, int]:
    """How many of the last rows are certainly notes, and how many above those may be. A doubtful row is kept."""
    start = len(tail)
    while start > 1 and may_be_note(tail[start - 1].cells, table):
        start -= 1
    data = [row.cells for row in tail[:start]]
    end = next((index for index in range(start, len(tail)) if _opens_notes(tail[index], data, table)), len(tail))
    doubt = next((index for index in range(start, end) if _is_out_of_place(tail[index], data, table)), end)
    if doubt < end < len(tail) and tail[doubt].after_gap:  # The heading of a block of notes.
        end = doubt
    return len(tail) - end, end - doubt


def may_be_note(cells: list[str], table: Table) -> bool:
    """Whether a row could be a note: it starts like one, or has only a little text and none of the table's values."""
    if _note_prefix(cells) and (filled(cells) == 1 or is_prose(cells) or filled(cells) == 2 < table.width):
        return True
    if table.width == 1 or any(kind(at(cells, index)) == usual for index, usual in table.kinds.items()):
        return False
    is_pair = filled(cells) == 2 < table.width and bool(table.kinds)
    return (filled(cells) == 1 and kind(_text(cells)) == "text") or is_prose(cells) or is_pair


def _text(cells: list[str]) -> str:
    return ",".join(cell[:500] for cell in cells).strip(", \t")


def _note_prefix(cells: list[str]) -> str:
    """The words that mark the row as a note, such as `source:`, if it has any."""
    first = next((cell.strip() for cell in cells if cell.strip()), "")
    if is_rule(cells) and filled(cells) == 1:
        return first[0]
    match = _NOTE_START.match(first)
    return match[0].lower() if match else ""


def _extra_words(cells: list[str], data: Rows) -> int:
    """How many more words the row has than the wordiest cell of the column where it starts."""
    index = next((index for index, cell in enumerate(cells) if cell.strip()), 0)
    return len(_text(cells).split()) - max(len(at(row, index)[:500].split()) for row in data)


def _opens_notes(row: Row, data: Rows, table: Table) -> bool:
    """Whether the notes certainly begin at this row. `data` is the rows above, which are known to be data."""
    cells = row.cells
    if (prefix := _note_prefix(cells)) and prefix not in map(_note_prefix, data):
        return table.width > 1 or row.after_gap or bool(table.kinds) or cells[0] in ("```", "\x1a")
    if table.width == 1 or not (filled(cells) == 1 or is_prose(cells)) or " " not in _text(cells):
        return False
    if is_prose(cells) and any(map(is_prose, data)):
        return False
    is_short = len(cells) < table.width and all(len(other) >= table.width for other in data)
    is_under_values = 0 in table.kinds and bool(cells[0].strip())  # Text in a column of numbers or dates.
    if _FOOTNOTE.match(cells[0]) and not any(_FOOTNOTE.match(other[0]) for other in data):
        return row.after_gap or is_short or is_under_values or all(filled(other) > 1 for other in data)
    # The weaker the other signs, the wordier the row must be.
    extra = _extra_words(cells, data)
    if row.after_gap:
        return is_under_values or extra >= 2 or (is_short and extra >= 1)
    return (is_under_values and (is_short or extra >= 3)) or (is_short and extra >= 4)


def _is_out_of_place(row: Row, data: Rows, table: Table) -> bool:
    """Whether a row that is not certainly a note deserves a warning: it is emptier than any data row, and is set
    apart or wordy.
    """
    if table.width == 1 or len(data) < 2 or any(filled(other) <= filled(row.cells) < table.width for other in data):
        return False
    return row.after_gap or (filled(row.cells) == 1 and _extra_words(row.cells, data) >= (1 if 0 in table.kinds else 3))


def is_heading(cells: list[str], table: Table) -> bool:
    """Whether a row amid the data has names where the table has values, as the header of another table does."""
    names = [cell for cell in cells if cell.strip()]
    covers_values = any(at(cells, index).strip() for index in table.kinds)
    return covers_values and len(set(names)) == len(names) > 1 and all(kind(cell) == "text" for cell in names)
