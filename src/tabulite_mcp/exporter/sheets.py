"""Writing a workbook row by row, in flat memory. A number or date that Excel would alter is written as text."""

import datetime
import math
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELL_CHARS, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from tabulite_mcp.common.notices import counted, examples, shorten
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.exporter.sink import as_text

EXCEL_DIGITS = 15
_EPOCH = datetime.datetime(1899, 12, 30)
_FIRST_DAY = datetime.datetime(1900, 3, 1)  # Before it, Excel's calendar is a day off or does not exist.
_DAY = datetime.timedelta(days=1)
_CELL_BYTES = 60  # Roughly the XML around each value.


class _FullPrecision(float):
    """A float that is written with all its digits. XlsxWriter would write 16, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


class Book:
    def __init__(self, file: Path, cleanup: ExitStack) -> None:
        """`file` is alone in a scratch folder, where the sheets wait until they are zipped."""
        options = {"constant_memory": True, "tmpdir": str(file.parent), "use_zip64": True}
        self.workbook = Workbook(str(file), options)
        self.size = 0  # Roughly the bytes of all sheets so far.
        self._folder, self._size_checked = file.parent, 0
        self._styles: dict[str, Format] = {}
        cleanup.callback(self._close_sheets)

    def style(self, **properties: Any) -> Format:
        key = repr(properties)
        if key not in self._styles:
            self._styles[key] = self.workbook.add_format(properties)
        return self._styles[key]

    def require_space(self) -> int:
        """Call it after each batch of rows. Returns their size."""
        added, self._size_checked = self.size - self._size_checked, self.size
        require_space(self._folder, added)
        return added

    def close(self) -> None:
        require_space(self._folder, 2 * self.size)  # Each sheet is copied once, then zipped.
        try:
            self.workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None

    def _close_sheets(self) -> None:
        """After a failure their files would stay open."""
        for sheet in self.workbook.worksheets():
            sheet.row_data_fh.close()


class Sheet:
    """Cells are written into `row`, which only moves down."""

    def __init__(self, book: Book, name: str, columns: list[str]) -> None:
        if len(columns) > MAX_SHEET_COLUMNS:
            what = f"The result has {len(columns):,} columns and a sheet holds {MAX_SHEET_COLUMNS:,}"
            raise _too_big(what, "Select fewer")
        self.book, self.columns = book, columns
        self.worksheet = book.workbook.add_worksheet(name)
        self.row = 0
        self._kept_as_text = 0
        self._columns_with_text: dict[str, None] = {}

    @property
    def notes(self) -> list[str]:
        note = (
            f"Wrote {counted(self._kept_as_text, 'value')} in {examples(self._columns_with_text)} as text, which "
            "Excel would alter as numbers or dates (over 15 digits, before March 1900, under a millisecond)."
        )
        return [note] if self._kept_as_text else []

    def require_room(self, rows: int) -> None:
        """Raise unless so many more rows fit below `row`."""
        if self.row + rows >= MAX_SHEET_ROWS:
            what = f"The result has more than the {MAX_SHEET_ROWS - 1:,} rows that a sheet holds under its header"
            raise _too_big(what, "Filter or aggregate it")

    def number(self, index: int, number: int | float | Decimal, style: Format | None) -> None:
        if _fits_a_number(number):
            self.book.size += _CELL_BYTES
            self.worksheet.write_number(
                self.row, index, number if isinstance(number, int) else _FullPrecision(number), style
            )
        else:
            self.keep_as_text(index, number)

    def date(self, index: int, date: datetime.date, style: Format | None) -> None:
        if (number := day_number(date)) is None:
            self.keep_as_text(index, date)
        else:
            self.number(index, number, style)

    def boolean(self, index: int, value: bool) -> None:
        self.book.size += _CELL_BYTES
        self.worksheet.write_boolean(self.row, index, value)

    def keep_as_text(self, index: int, cell: Any) -> None:
        """For a number or a date that Excel would alter."""
        self._kept_as_text += 1
        self._columns_with_text[self._name(index)] = None
        self.text(index, as_text(cell))

    def text(self, index: int, text: str, style: Format | None = None) -> None:
        if 2 * len(text) > MAX_SHEET_CELL_CHARS and (length := excel_length(text)) > MAX_SHEET_CELL_CHARS:
            what = (
                f"Row {self.row} of '{shorten(self._name(index))}' has {length:,} characters and a cell "
                f"holds {MAX_SHEET_CELL_CHARS:,}"
            )
            raise _too_big(what, "Shorten it with substr()")
        self.book.size += _CELL_BYTES + len(text)
        self.worksheet.write_string(self.row, index, text, style)

    def _name(self, index: int) -> str:
        return self.columns[index] if index < len(self.columns) else "the chart's cells"


def excel_length(text: str) -> int:
    """Excel counts UTF-16 units, and a character such as an emoji takes two."""
    return len(text.encode("utf-16-le")) // 2


def day_number(date: datetime.date) -> float | None:
    """The number by which Excel stores a date or a moment. None if it has none that is exact."""
    moment = date if isinstance(date, datetime.datetime) else datetime.datetime.combine(date, datetime.time())
    return None if moment < _FIRST_DAY or moment.microsecond % 1000 else (moment - _EPOCH) / _DAY


def _too_big(what: str, remedy: str) -> TabuliteError:
    return TabuliteError("limit_exceeded", f"{what}, so no file was written. {remedy}, or export as .csv or .parquet.")


def _fits_a_number(cell: int | float | Decimal) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell) and (not cell or 2.2251e-308 <= abs(cell) < 1e308)
    if isinstance(cell, Decimal) and not cell.is_finite():
        return False
    digits = format(cell, "f").strip("-0").replace(".", "").strip("0") if isinstance(cell, Decimal) else ""
    return abs(cell) < 10**EXCEL_DIGITS and len(digits) <= EXCEL_DIGITS
