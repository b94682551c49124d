"""Exporting a result as a workbook of one sheet, in which each cell has its own type."""

from collections.abc import Sequence
from contextlib import ExitStack
from decimal import Decimal
from typing import Any

from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.exporter.sheets import Book, Sheet, day_number
from tabulite_mcp.exporter.sink import Sink, Target, as_moment, as_text, plain_type


class XlsxSink(Sink):
    def __init__(self, target: Target, cleanup: ExitStack) -> None:
        super().__init__(target)
        self._book = Book(target.file, cleanup)
        self._sheet = Sheet(self._book, "data", target.columns)
        self._whole, self._date, self._second, self._millisecond = (
            self._book.style(num_format=code)
            for code in ("0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000")
        )
        self._types = list(map(plain_type, target.types))
        self._sheet.worksheet.freeze_panes(1, 0)
        for index, name in enumerate(target.columns):
            # A date or a number that is wider than its column shows as ###.
            width = min(max(len(name) + 2, 23 if self._types[index] == "TIMESTAMP" else 17), 40)
            self._sheet.worksheet.set_column(index, index, width)
            self._sheet.text(index, name, self._book.style(bold=True))

    def write(self, batch: Sequence[Row]) -> int:
        self._sheet.require_room(len(batch))
        for row in batch:
            self._sheet.row += 1
            for index, cell in enumerate(row):
                if cell is not None:
                    self._cell(index, cell)
        return self._book.require_space() + 1

    def end(self) -> None:
        self._book.close()
        self.notes += self._sheet.notes

    def _cell(self, index: int, cell: Any) -> None:
        kind = self._types[index]
        if isinstance(cell, str):
            if kind in ("DATE", "TIMESTAMP"):
                self._date_cell(index, cell, kind == "TIMESTAMP")
            else:
                self._sheet.text(index, cell)
        elif isinstance(cell, bool) or (kind == "BOOLEAN" and cell in (0, 1)):
            self._sheet.boolean(index, bool(cell))
        elif isinstance(cell, int | float | Decimal):  # Excel's general format shows 12 digits as 1.23457E+11.
            self._sheet.number(index, cell, self._whole if isinstance(cell, int) else None)
        else:
            self._sheet.text(index, as_text(cell))

    def _date_cell(self, index: int, cell: str, with_time: bool) -> None:
        moment = as_moment(cell, with_time)
        if moment is None or (number := day_number(moment)) is None:
            self._sheet.keep_as_text(index, cell)
        else:
            style = self._millisecond if moment.microsecond else self._second if with_time else self._date
            self._sheet.number(index, number, style)
