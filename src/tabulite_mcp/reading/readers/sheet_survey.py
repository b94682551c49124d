"""What a first pass over a sheet finds: all that a user sees in it but calamine, our workbook reader, leaves out.

That is zero padding (`00123`), error values (`#DIV/0!`), formulas that were never calculated, dates before 1900, and
the sheet's facts. The same pass measures the sheet, since calamine holds its whole rectangle in memory, empty cells
too. Each format has a module that makes the pass.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import IO
from xml.parsers import expat

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELLS
from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, Style, early_date, padded
from tabulite_mcp.reading.sheet_facts import SheetFacts

Attributes = dict[str, str]


class CellTexts:
    """A text for some cells. To save memory each is stored once, and each column is an array of indexes."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {"": 0}
        self._texts = [""]
        self._by_column: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))

    def __bool__(self) -> bool:
        return bool(self._by_column)

    def put(self, row: int, column: int, text: str) -> None:
        if text not in self._numbers:
            self._numbers[text] = len(self._texts)
            self._texts.append(text)
        codes = self._by_column[column]
        codes.frombytes(bytes(codes.itemsize * max(row + 1 - len(codes), 0)))  # Extend with zeros to this row.
        codes[row] = self._numbers[text]

    def in_row(self, row: int) -> Iterator[tuple[int, str]]:
        for column, codes in self._by_column.items():
            if row < len(codes) and codes[row]:
                yield column, self._texts[codes[row]]


class Survey:
    """A sheet's size and facts, and the cells that calamine would not give as they are shown."""

    def __init__(self, epoch: datetime = EPOCH_1900) -> None:
        self.facts = SheetFacts(left=MAX_SHEET_CELLS)
        self.rows = self.columns = 0
        self.repeated_chars = 0  # The size, once written out, of text that the file stores once for many cells.
        self.stand_ins = CellTexts()  # The formulas whose saved 0 is no result.
        self._shown, self._paddings = CellTexts(), CellTexts()
        self._epoch = epoch

    @property
    def is_within_cell_limit(self) -> bool:
        return self.rows * self.columns <= MAX_SHEET_CELLS

    def note(self, row: int, column: int, shown: str = "") -> None:
        """Note a cell that is not empty, and any text to use in place of calamine's. Both numbers count from 0."""
        if row >= self.rows:
            self.rows = row + 1
        if column >= self.columns:
            self.columns = column + 1
        if column < self.facts.left:
            self.facts.left = column
        if shown and self.is_within_cell_limit:
            self._shown.put(row, column, shown)

    def note_number(self, row: int, column: int, value: str | float, style: Style) -> None:
        is_early = (style.is_date or style.is_time) and float(value) < 1
        self.note(row, column, early_date(float(value), style, self._epoch) if is_early else "")
        if style.currency:
            self.facts.currencies[column].add(row, style.currency)
        elif style.padding and self.is_within_cell_limit:
            self._paddings.put(row, column, style.padding)

    def note_text(self, row: int, column: int, style: Style) -> None:
        self.note(row, column)
        if style.indent:
            self.facts.indents[column].add(row, style.indent)

    def note_uncalculated(self, row: int, column: int, formula: str) -> None:
        self.note(row, column, formula)
        self.facts.missing_results[column].add(row, True)

    def require_within_cell_limit(self) -> None:
        if not self.is_within_cell_limit:
            raise TabuliteError(
                "limit_exceeded",
                f"A sheet spans {self.rows} rows and {self.columns} columns; the limit is {MAX_SHEET_CELLS:,} "
                "cells. Delete any stray cell far from the table, or save the sheet as CSV.",
            )

    def restore(self, number: int, row: list[str]) -> None:
        """Make row `number`, which starts at column A, as the user sees it."""
        row += [""] * (self.columns - len(row))
        if self._paddings:
            for column, pattern in self._paddings.in_row(number):
                row[column] = padded(row[column], pattern)
        for texts in filter(None, (self._shown, self.stand_ins)):
            for column, text in texts.in_row(number):
                row[column] = text


def parse_xml(
    stream: IO[bytes], start: Callable[[str, Attributes], None] | None, end: Callable[[str], None], texts: list[str]
) -> None:
    """Stream XML, calling `start` and `end` for each element and appending its text to `texts`."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, texts.append
    parser.ParseFile(stream)
