"""Exporting Excel workbooks.

Each cell has its own type, and a number or date that Excel would alter is written as text.
"""

import datetime
import math
from collections.abc import Sequence
from contextlib import ExitStack
from decimal import Decimal
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELL_CHARS, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from tabulite_mcp.common.notices import counted, examples, shorten
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.sink import Sink, Target, as_datetime, as_text

_EXCEL_DIGITS = 15
_EPOCH = datetime.datetime(1899, 12, 30)
_FIRST_DAY = datetime.datetime(1900, 3, 1)  # Before it, Excel's calendar is a day off or does not exist.
_DAY = datetime.timedelta(days=1)
_CELL_BYTES = 60  # Roughly the XML around each value.


class _FullPrecision(float):
    """A float that is written with all its digits. XlsxWriter would write 16, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


def _too_big(what: str, remedy: str) -> TabuliteError:
    return TabuliteError("limit_exceeded", f"{what}, so no file was written. {remedy}, or export as .csv or .parquet.")


class XlsxSink(Sink):
    def __init__(self, target: Target, cleanup: ExitStack) -> None:
        super().__init__(target)
        if len(target.columns) > MAX_SHEET_COLUMNS:
            what = f"The result has {len(target.columns):,} columns and a sheet holds {MAX_SHEET_COLUMNS:,}"
            raise _too_big(what, "Select fewer")
        options = {"constant_memory": True, "tmpdir": str(target.file.parent), "use_zip64": True}
        self._book = Workbook(str(target.file), options)
        self._sheet = self._book.add_worksheet("data")
        cleanup.callback(lambda: self._sheet.row_data_fh.close())  # After a failure it would stay open.
        self._whole, self._date, self._second, self._millisecond = (
            self._book.add_format({"num_format": code})
            for code in ("0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000")
        )
        self._row = self._size = self._kept_as_text = 0
        self._columns_with_text: dict[str, None] = {}
        self._types = [(kind or "").partition("_")[0].removesuffix(" WITH TIME ZONE") for kind in target.types]
        self._sheet.freeze_panes(1, 0)
        bold = self._book.add_format({"bold": True})
        for index, name in enumerate(target.columns):
            # A date or a number that is wider than its column shows as ###.
            self._sheet.set_column(
                index, index, min(max(len(name) + 2, 23 if self._types[index] == "TIMESTAMP" else 17), 40)
            )
            self._text(index, name, bold)

    def write(self, batch: Sequence[Row]) -> int:
        if self._row + len(batch) >= MAX_SHEET_ROWS:
            what = f"The result has more than the {MAX_SHEET_ROWS - 1:,} rows that a sheet holds under its header"
            raise _too_big(what, "Filter or aggregate it")
        before = self._size
        for row in batch:
            self._row += 1
            for index, cell in enumerate(row):
                if cell is not None:
                    self._cell(index, cell)
        self._size += _CELL_BYTES * len(batch) * len(self._types)
        require_space(self.target.file.parent, self._size - before)
        return self._size - before

    def end(self) -> None:
        require_space(self.target.file.parent, 2 * self._size)  # The sheet is copied once, then zipped.
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        if self._kept_as_text:
            self.notes.append(
                f"Wrote {counted(self._kept_as_text, 'value')} in {examples(self._columns_with_text)} as text, which "
                "Excel would alter as numbers or dates (over 15 digits, before March 1900, under a millisecond)."
            )

    def _cell(self, index: int, cell: Any) -> None:
        kind = self._types[index]
        if isinstance(cell, str):
            if kind in ("DATE", "TIMESTAMP"):
                self._date_cell(index, cell, kind == "TIMESTAMP")
            else:
                self._text(index, cell)
        elif isinstance(cell, bool) or (kind == "BOOLEAN" and cell in (0, 1)):
            self._sheet.write_boolean(self._row, index, bool(cell))
        elif not isinstance(cell, int | float | Decimal):
            self._text(index, as_text(cell))
        elif not _fits_a_number(cell):
            self._keep_as_text(index, cell)
        elif isinstance(cell, int):  # Excel's general format shows 12 digits as 1.23457E+11.
            self._sheet.write_number(self._row, index, cell, self._whole)
        else:
            self._sheet.write_number(self._row, index, _FullPrecision(cell))

    def _date_cell(self, index: int, cell: str, with_time: bool) -> None:
        moment = as_datetime(cell.removesuffix("+00").ljust(26 if "." in cell else 0, "0"), with_time)
        if moment is None or moment < _FIRST_DAY or moment.microsecond % 1000:
            self._keep_as_text(index, cell)
        else:
            style = self._millisecond if moment.microsecond else self._second if with_time else self._date
            self._sheet.write_number(self._row, index, _FullPrecision((moment - _EPOCH) / _DAY), style)

    def _keep_as_text(self, index: int, cell: Any) -> None:
        self._kept_as_text += 1
        self._columns_with_text[self.target.columns[index]] = None
        self._text(index, as_text(cell))

    def _text(self, index: int, text: str, style: Any = None) -> None:
        # Excel counts UTF-16 units, and a character such as an emoji takes two.
        if (
            2 * len(text) > MAX_SHEET_CELL_CHARS
            and (length := len(text.encode("utf-16-le")) // 2) > MAX_SHEET_CELL_CHARS
        ):
            what = (
                f"Row {self._row} of '{shorten(self.target.columns[index])}' has {length:,} characters and a cell "
                f"holds {MAX_SHEET_CELL_CHARS:,}"
            )
            raise _too_big(what, "Shorten it with substr()")
        self._size += len(text)
        self._sheet.write_string(self._row, index, text, style)


def _fits_a_number(cell: int | float | Decimal) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell) and (not cell or 2.2251e-308 <= abs(cell) < 1e308)
    digits = format(cell, "f").strip("-0").replace(".", "").strip("0") if isinstance(cell, Decimal) else ""
    return abs(cell) < 10**_EXCEL_DIGITS and len(digits) <= _EXCEL_DIGITS
