"""Merged cells: a label holds for all its rows, an amount counts once, and what a merge hides is not read."""

import re
from typing import NamedTuple

from tabulite_mcp.reading.sheet_facts import Area, SheetFacts
from tabulite_mcp.reading.text.cells import kind

# The headings of numbers that name something, and are no amounts.
_LABEL_HEADING = re.compile(
    r"(?:.*[ _-])?(?:id|no|nr|number|code|zip|sku)\.?|.*#|(?:fiscal )?(?:year|quarter|month|week)|order|invoice",
    re.IGNORECASE,
)


class _Cover(NamedTuple):
    """What a merge does to one of its columns, down to the row `bottom`."""

    bottom: int
    label: str = ""
    is_amount: bool = False


class Merges:
    """Applies a sheet's merges to its rows, which come in order and start at column A. Empty ones may be left out."""

    def __init__(self, facts: SheetFacts) -> None:
        self._facts = facts
        self._waiting = sorted(facts.merges, key=lambda area: area.top)[::-1]  # The next to start is last.
        self._covers: dict[int, _Cover] = {}
        # For each column with a merge down rows, the latest text above. Over numbers, that is their heading.
        self._headings = {area.left: "" for area in facts.merges if area.bottom > area.top}

    def apply(self, number: int, row: list[str]) -> None:
        covers = self._covers = {column: cover for column, cover in self._covers.items() if cover.bottom >= number}
        above = list(covers.items())
        for column in covers:
            row[column] = ""
        while self._waiting and self._waiting[-1].top <= number:
            if (area := self._waiting.pop()).bottom < number:
                continue
            for column in range(area.left, min(area.right + 1, len(row))):
                if column in covers:  # Merges that overlap, which Excel never writes.
                    break
                if (number, column) == (area.top, area.left):
                    covers[column] = self._first_cover(area, row[column])
                else:
                    covers[column], row[column] = _Cover(area.bottom), ""
        if not any(row):  # A row with nothing of its own only makes the one above taller.
            return
        for column, cover in above:
            row[column] = cover.label
            if cover.is_amount:
                self._facts.merged_numbers[column].add(number, True)
        for column in self._headings:
            if column < len(row) and row[column][:1].isalpha():
                self._headings[column] = row[column]

    def _first_cover(self, area: Area, text: str) -> _Cover:
        if area.bottom <= area.top or kind(text) != "number":
            return _Cover(area.bottom, text)
        heading = self._headings[area.left][-100:].strip()
        is_padded = text.startswith("0") and len(text) > 1
        is_label = text.isdecimal() and (is_padded or _LABEL_HEADING.fullmatch(heading))
        return _Cover(area.bottom, text) if is_label else _Cover(area.bottom, is_amount=True)
