"""Whether spaces separate the columns of a file with no other delimiter, or just the words of its one column."""

import re

from tabulite_mcp.reading.text.cells import Rows, column, is_number, kind, value_columns
from tabulite_mcp.reading.text.lines import JUDGED_ROWS, first_rows
from tabulite_mcp.reading.text.marks import Dialect

# The last word of a header such as "Customer name" or "Order no.", which is one column's name and not two.
_NAME_ENDING = re.compile(r"(?:name|number|no\.?|nr\.?|code|id|address|title|phone|version)\W*$", re.IGNORECASE)


def spaces_part_columns(head: list[str], quote: str, escape: str) -> bool:
    """Whether spaces certainly separate columns.

    The rows must split evenly, and either have a header of quoted names or give two columns of numbers or dates.
    """
    lines = [line.strip() for line in head if not line.startswith("#")]
    rows = first_rows(lines, Dialect(" ", quote, escape, spaced=True))
    widths = set(map(len, rows[1:]))
    if len(widths) != 1 or widths == {1} or not 0 <= len(rows[1]) - len(rows[0]) <= 1 or _are_single_values(rows):
        return False
    amounts = sum(usual in ("number", "date") for usual in value_columns(rows[1:]).values())
    return amounts >= 2 or (bool(quote) and lines[0].startswith(quote) and len(rows[0]) > 1)


def may_be_columns(table: Rows) -> bool:
    """Whether a table read as one column may really be several, separated by spaces. This only leads to a warning."""
    lines = [row[0].strip() for row in table[:JUDGED_ROWS]]
    rows = [line.split() for line in lines]
    width, least = len(rows[0]), 0.8 * len(rows)
    if len(rows) < 3 or width < 2 or _are_single_values(rows):
        return False
    # Runs of spaces suggest aligned columns.
    if "  " in lines[0] and sum("  " in line for line in lines) >= least:
        return True
    even = [row for row in rows if len(row) == width]
    if len(even) < least or (width < 4 and _NAME_ENDING.search(lines[0]) and not _NAME_ENDING.fullmatch(rows[0][0])):
        return False
    # A piece that never changes is a unit or part of a name.
    varied = sum(len(set(column(even[1:], index))) > 1 for index in range(width))
    return varied > 2 or (varied == 2 and bool(value_columns(even[1:])))


def _are_single_values(rows: Rows) -> bool:
    """Whether each line is one value with spaces in it: `1 234 567`, `2025-01-31 10:00` or `+47 22 33 44 55`."""
    lines = [" ".join(row) for row in rows[1:]]
    if all(is_number(line) or kind(line) == "date" for line in lines):
        return True
    is_named_once = len(rows[0]) < 4 and _NAME_ENDING.search(rows[0][-1]) and not _NAME_ENDING.fullmatch(rows[0][0])
    return all(
        re.fullmatch(r"[-+()/0-9 ]+", line) and (is_named_once or re.match(r"\+|0[0-9]", line)) for line in lines
    )
