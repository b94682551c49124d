"""Whether spaces part the columns of a file that has no other delimiter, or only the words of its one column."""

import re

from tabulite_mcp.reading.text.cells import Rows, column, is_number, kind, value_columns
from tabulite_mcp.reading.text.lines import JUDGED_ROWS, first_rows
from tabulite_mcp.reading.text.marks import Dialect

# The end of a name of two or three words, as opposed to the last of several names.
_ONE_NAME = re.compile(r"(?:name|number|no\.?|nr\.?|code|id|address|title|phone|version)\W*$", re.IGNORECASE)


def spaces_part_columns(head: list[str], quote: str, escape: str) -> bool:
    """Beyond doubt: the rows split evenly, under quoted names or into several columns of values."""
    lines = [line.strip() for line in head if not line.startswith("#")]
    rows = first_rows(lines, Dialect(" ", quote, escape, spaced=True))
    widths = set(map(len, rows[1:]))
    if len(widths) != 1 or widths == {1} or not 0 <= len(rows[1]) - len(rows[0]) <= 1 or _are_single_values(rows):
        return False
    amounts = sum(usual in ("number", "date") for usual in value_columns(rows[1:]).values())
    return amounts >= 2 or (bool(quote) and lines[0].startswith(quote) and len(rows[0]) > 1)


def may_be_columns(table: Rows) -> bool:
    """Whether the one cell of each row looks like several, though not beyond doubt."""
    lines = [row[0].strip() for row in table[:JUDGED_ROWS]]
    rows = [line.split() for line in lines]
    width, least = len(rows[0]), 0.8 * len(rows)
    if len(rows) < 3 or width < 2 or _are_single_values(rows):
        return False
    if "  " in lines[0] and sum("  " in line for line in lines) >= least:
        return True
    even = [row for row in rows if len(row) == width]
    if len(even) < least or (width < 4 and _ONE_NAME.search(lines[0]) and not _ONE_NAME.fullmatch(rows[0][0])):
        return False
    # A piece that never changes is a unit or part of a name.
    varied = sum(len(set(column(even[1:], index))) > 1 for index in range(width))
    return varied > 2 or (varied == 2 and bool(value_columns(even[1:])))


def _are_single_values(rows: Rows) -> bool:
    """Amounts in groups of three, dates with times, and phone numbers."""
    lines = [" ".join(row) for row in rows[1:]]
    if all(is_number(line) or kind(line) == "date" for line in lines):
        return True
    is_named_once = len(rows[0]) < 4 and _ONE_NAME.search(rows[0][-1]) and not _ONE_NAME.fullmatch(rows[0][0])
    return all(
        re.fullmatch(r"[-+()/0-9 ]+", line) and (is_named_once or re.match(r"\+|0[0-9]", line)) for line in lines
    )
