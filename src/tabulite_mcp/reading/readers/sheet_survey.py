"""What the reader of each workbook format gives: a sheet's rows as text, and what it learns of the sheet on the way."""

from collections import defaultdict
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Protocol

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from tabulite_mcp.reading.readers.archives import require_safe_expansion
from tabulite_mcp.reading.readers.sheet_styles import Style
from tabulite_mcp.reading.sheet_facts import Area, SheetFacts

Attributes = dict[str, str]
# The rows that have a cell in use, each with its number from 0. Their cells start at column A, and may stop short.
SheetRows = Generator[tuple[int, list[str]]]

_LAST_ROW, _LAST_COLUMN = 1 << 24, 1 << 14  # LibreOffice's largest sheet, which is larger than Excel's.


@dataclass
class Survey:
    """A sheet's width and facts, which are complete when its rows run out."""

    facts: SheetFacts = field(default_factory=lambda: SheetFacts(left=_LAST_COLUMN))
    columns: int = 0
    # By row and then column, the formulas whose saved 0 is no result.
    stand_ins: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    # Set between two rows, it tells the reader to skip the others, and only finish the facts that stand after them.
    has_enough: bool = False

    def use_column(self, column: int) -> None:
        if not 0 <= column < _LAST_COLUMN:
            raise ValueError("a cell lies outside the sheet")
        if column >= self.columns:
            self.columns = column + 1
        if column < self.facts.left:
            self.facts.left = column

    def put(self, cells: list[str], column: int, text: str) -> None:
        """Set a cell of a row, lengthening the row if need be."""
        self.use_column(column)
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def note_style(self, row: int, column: int, style: Style, is_number: bool) -> None:
        if is_number and style.currency:
            self.facts.currencies[column].add(row, style.currency)
        elif not is_number and style.indent:
            self.facts.indents[column].add(row, style.indent)


class Book(Protocol):
    @property
    def names(self) -> list[str]:
        """Of the sheets that hold cells, and not a chart or macros."""

    def named_tables(self, sheet: str) -> dict[str, Area]: ...

    def rows(self, sheet: str, survey: Survey) -> SheetRows: ...


def size_check(stored_size: int) -> Callable[[int], None]:
    """A function that refuses a sheet with so many characters. A small file can give one long text to many cells."""
    return lambda chars: require_safe_expansion(stored_size, chars, MAX_WORKBOOK_BYTES)


def require_within_sheet(top: int, bottom: int) -> None:
    if top < 0 or bottom >= _LAST_ROW:
        raise ValueError("a cell lies outside the sheet")


def require_within_cell_limit(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise TabuliteError(
            "limit_exceeded",
            f"A sheet spans at least {rows} rows and {columns} columns; the limit is {MAX_SHEET_CELLS:,} "
            "cells. Delete any stray cell far from the table, or save the sheet as CSV.",
        )
