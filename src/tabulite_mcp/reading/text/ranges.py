"""Ranges of cells as a spreadsheet writes them: `A3:F17`, or `A3:F` for all rows from the third."""

import re
import sys

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import examples
from tabulite_mcp.reading.sheet_facts import Area

OPEN_END = sys.maxsize  # The bottom of a range that runs to the last row.
_CORNER = r"\$?([A-Z]{1,3})(?:\$?([1-9][0-9]{0,11}))?"
_RANGE = re.compile(f"{_CORNER} *: *{_CORNER}")


def parse_range(text: str, named: dict[str, Area]) -> Area:
    """The area of a range, or of the table in `named` that has this name."""
    for name, area in named.items():
        if name.casefold() == text.strip().casefold():
            return area
    if match := _RANGE.fullmatch(text.strip().upper()):
        left, top, right, bottom = match.groups()
        area = Area(int(top or 1) - 1, _index(left), int(bottom) - 1 if bottom else OPEN_END, _index(right))
        if area.top <= area.bottom and area.left <= area.right:
            return area
    names = f", or one of this sheet's tables: {examples(named, 20)}" if named else ""
    raise TabuliteError(
        "invalid_argument",
        f"Cannot read the range {examples([text])}. Give its top left and bottom right cells, such as A3:F17, or "
        f"A3:F for all rows from the third{names}.",
    )


def without_margin(area: Area, margin: int) -> Area:
    """An area of a sheet, as it lies in a CSV that leaves out the sheet's first `margin` columns."""
    return area._replace(left=max(area.left - margin, 0), right=max(area.right - margin, -1))


def range_text(area: Area, margin: int = 0) -> str:
    bottom = "" if area.bottom == OPEN_END else area.bottom + 1
    return f"{_letters(area.left + margin)}{area.top + 1}:{_letters(area.right + margin)}{bottom}"


def overlap(one: Area, other: Area) -> bool:
    return one.top <= other.bottom and other.top <= one.bottom and one.left <= other.right and other.left <= one.right


def _index(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)
