"""A report as a workbook: a sheet for each section, and a last one that says how they were made."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from xlsxwriter.format import Format

from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.database.session import Session
from tabulite_mcp.exporter.sheets import Book, Sheet, excel_length
from tabulite_mcp.worker.charts.fields import is_number
from tabulite_mcp.worker.reports.columns import ReportColumn
from tabulite_mcp.worker.reports.gathering import Gathered, blaming
from tabulite_mcp.worker.reports.origins import CASTS, HEADING, Fact
from tabulite_mcp.worker.reports.sheet_charts import CHART_COLUMNS, SheetChart

_LONGEST_NAME = 31
_NOT_IN_NAMES = re.compile(r"[\[\]:*?/\\\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
_WIDEST = 60  # Characters. Longer text wraps.
_FILTER_BUTTON = 3
_LINE = 15  # Points.
_LINES_ABOVE = 8  # Of a section's text. They are frozen with the header, so more would fill the screen.
_LINES_IN_A_ROW = 25  # A row is at most 409 points high.
_FACT_WIDTH = 110
_MEASURED_ROWS = 5000
_RIGHT = {"align": "right", "indent": 2}  # Clear of the filter's button, and of any text in the next column.
_CAUTION = "#fff2cc"


def write_workbook(
    session: Session, file: Path, title: str, made: str, sections: list[tuple[Gathered, list[Fact]]]
) -> list[str]:
    """Returns the names of the sections' sheets."""
    taken = {HEADING.casefold(), "history"}  # Excel keeps that name for itself.
    names = [_sheet_name(gathered.section.title, taken) for gathered, _ in sections]
    with ExitStack() as cleanup:
        book = Book(file, cleanup)
        book.workbook.set_properties({"title": title})
        for number, (name, (gathered, _)) in enumerate(zip(names, sections, strict=True), 1):
            with blaming(number, gathered.section):
                _SectionSheet(book, name, gathered).write(session)
        _write_origins(book, title, made, sections, names)
        book.close()
    return names


def _sheet_name(title: str, taken: set[str]) -> str:
    """A name that Excel allows and that is not in `taken`, to which it is added."""
    stem = _NOT_IN_NAMES.sub(" ", title).strip(" '") or "Section"
    for number in count(1):
        ending, name = f" ({number})" if number > 1 else "", stem[:_LONGEST_NAME]
        while excel_length(name + ending) > _LONGEST_NAME:
            name = name[:-1]
        name = name.rstrip(" '") + ending
        if name.casefold() not in taken:
            break
    taken.add(name.casefold())
    return name


class _SectionSheet:
    """The table is at the left, under any text. To its right are the chart, and any cells that the chart needs."""

    def __init__(self, book: Book, name: str, gathered: Gathered) -> None:
        self._book, self._gathered = book, gathered
        self._sheet = Sheet(book, name, gathered.names)
        self._widths = _widths(gathered)
        self._styles = [
            self._style(column, wraps=width > _WIDEST)
            for column, width in zip(gathered.columns, self._widths, strict=True)
        ]

    def write(self, session: Session) -> None:
        sheet, gathered, worksheet = self._sheet, self._gathered, self._sheet.worksheet
        for index, width in enumerate(self._widths):
            worksheet.set_column(index, index, min(width, _WIDEST))
        self._write_text()
        top, right = sheet.row, len(gathered.columns) + 1
        sheet.require_room(gathered.row_count)
        chart = SheetChart(gathered, sheet, top, right + CHART_COLUMNS + 1) if gathered.choice else None
        beside = iter(chart.cells if chart else ())

        def write_beside() -> bool:
            cells = next(beside, ())
            for index, value, column in cells:
                self._write(index, value, self._style(column) if sheet.row > top else self._header(column))
            return bool(cells)

        for index, column in enumerate(gathered.columns):
            sheet.text(index, column.name, self._header(column))
        write_beside()
        for batch in gathered.batches():
            session.deadline.check()
            for row in batch:
                sheet.row += 1
                for index, value in enumerate(row):
                    self._write(index, value, self._styles[index])
                write_beside()
            self._book.require_space()
            session.report(sheet.row, None, f"{sheet.row:,} rows of {worksheet.name} written")
        sheet.row += 1
        while write_beside():
            sheet.row += 1
        worksheet.freeze_panes(top + 1, 0)
        worksheet.autofilter(top, 0, top + gathered.row_count, len(gathered.columns) - 1)
        free = top + 1 + (len(chart.cells) if chart and chart.is_grid else 0)
        below = free + self._flag_warnings(free, right)
        if chart:
            chart.insert(below, right)
        _set_up_printing(sheet, is_wide=bool(chart or gathered.warnings) or sum(self._widths) > 90)
        worksheet.repeat_rows(top)
        gathered.remarks += sheet.notes

    def _write_text(self) -> None:
        """The title and the text, if there is any text. Without it the header is the first row, as programs expect."""
        sheet, section = self._sheet, self._gathered.section
        if not section.text:
            return
        sheet.text(0, section.title, self._book.style(bold=True, font_size=14))
        sheet.row += 1
        widths = [min(width, _WIDEST) for width in self._widths]
        while sum(widths) < 80 or len(widths) < 2:
            widths.append(8)  # As wide as an empty column.
        span = next((end for end in range(2, len(widths)) if sum(widths[:end]) > 130), len(widths))
        text = section.text
        if (lines := _line_count(text, sum(widths[:span]))) > _LINES_ABOVE:
            text = next(_in_pieces(text, sum(widths[:span]), _LINES_ABOVE - 1)) + f"…\n(In full on '{HEADING}'.)"
        style = self._book.style(text_wrap=True, valign="top")
        sheet.worksheet.set_row(sheet.row, _LINE * min(lines, _LINES_ABOVE) + 6)
        sheet.worksheet.merge_range(sheet.row, 0, sheet.row, span - 1, "", style)
        sheet.text(0, text, style)
        sheet.row += 1

    def _flag_warnings(self, row: int, column: int) -> int:
        """A box, and no cell, so that the table stays a plain one. Returns how many rows it covers."""
        if not self._gathered.warnings:
            return 0
        self._sheet.worksheet.set_tab_color("#e69f00")
        box = {"width": 64 * CHART_COLUMNS, "height": 32, "y_offset": 4, "fill": {"color": _CAUTION}}
        text = f"These figures come with a warning. Read it on the sheet '{HEADING}'."
        self._sheet.worksheet.insert_textbox(row, column, text, box | {"object_position": 3})
        return 2

    def _write(self, index: int, value: Any, style: Format) -> None:
        if isinstance(value, str):
            self._sheet.text(index, value, style)
        elif isinstance(value, bool):
            self._sheet.boolean(index, value)
        elif isinstance(value, datetime.date):
            self._sheet.date(index, value, style)
        elif value is not None:
            self._sheet.number(index, value, style)

    def _style(self, column: ReportColumn, wraps: bool = False) -> Format:
        if column.format:
            return self._book.style(num_format=column.format.code, valign="top", **_RIGHT)
        return self._book.style(text_wrap=wraps, valign="top")

    def _header(self, column: ReportColumn) -> Format:
        return self._book.style(bold=True, bg_color="#eef1f5", bottom=1, **(_RIGHT if column.format else {}))


def _widths(gathered: Gathered) -> list[int]:
    """Text is measured in the first rows. Numbers are in all, since one that is wider than its column shows as ###."""
    widths = [_width(column.name) + (0 if column.format else _FILTER_BUTTON) for column in gathered.columns]
    numeric = [index for index, column in enumerate(gathered.columns) if isinstance(column.format, NumberFormat)]
    seen = 0
    for batch in gathered.spool.batches():
        for index in range(len(widths)) if seen < _MEASURED_ROWS else numeric:
            column = gathered.columns[index]
            values: Sequence[Any] = [column.value(cell) for cell in {_hashable(row[index]) for row in batch} - {None}]
            if index in numeric and (numbers := [value for value in values if is_number(value) and value == value]):
                values = [min(numbers), max(numbers), *(value for value in values if isinstance(value, str))]
            widths[index] = max([widths[index], *(_width(column.text(value)) for value in values)])
        seen += len(batch)
    return [width + (5 if column.format else 2) for width, column in zip(widths, gathered.columns, strict=True)]


def _hashable(cell: Any) -> Any:
    return str(cell) if isinstance(cell, list | dict) else cell


def _width(text: str) -> int:
    """Roughly in digits, which is how Excel measures a column."""
    if text.isascii():
        return len(text) + sum(map(str.isupper, text[:_WIDEST])) // 4
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _line_count(text: str, width: int) -> int:
    """When it wraps. A line breaks between words, so some of each is lost."""
    return sum(math.ceil(_width(line) / (width * 0.95)) or 1 for line in text.split("\n"))


def _in_pieces(text: str, width: int, most_lines: int) -> Iterator[str]:
    """The text, cut so that no piece takes more than so many lines."""
    while text:
        end = most_lines * width
        while _line_count(text[:end], width) > most_lines:
            end = min(end, len(text)) * 9 // 10
        if end < len(text):
            end = text.rfind("\n", end // 2, end) + 1 or text.rfind(" ", end // 2, end) + 1 or end
        yield text[:end].removesuffix("\n")
        text = text[end:]


def _set_up_printing(sheet: Sheet, is_wide: bool) -> None:
    sheet.worksheet.fit_to_pages(1, 0)
    sheet.worksheet.set_footer("&L&A&R&P / &N")  # The sheet's name, and the page's number.
    if is_wide:
        sheet.worksheet.set_landscape()


def _write_origins(
    book: Book, title: str, made: str, sections: list[tuple[Gathered, list[Fact]]], names: list[str]
) -> None:
    sheet = Sheet(book, HEADING, ["label", "text"])
    sheet.worksheet.set_column(0, 0, 28)
    sheet.worksheet.set_column(1, 1, _FACT_WIDTH)
    sheet.worksheet.hide_gridlines(2)
    _set_up_printing(sheet, is_wide=True)
    wrapped = {"text_wrap": True, "valign": "top"}
    styles = {
        "plain": book.style(**wrapped),
        "code": book.style(**wrapped, font_name="Courier New", font_size=9),
        "warning": book.style(**wrapped, bg_color=_CAUTION),
    }
    for text, style in ((title, book.style(bold=True, font_size=14)), (made, None), (CASTS, None)):
        sheet.text(0, text, style)
        sheet.row += 1
    for name, (gathered, facts) in zip(names, sections, strict=True):
        section = gathered.section
        sheet.row += 1
        sheet.text(0, section.title, book.style(bold=True, font_size=12))
        sheet.row += 1
        for fact in [Fact("Sheet", name), *([Fact("Text", section.text)] if section.text else ()), *facts]:
            label = fact.label
            for piece in _in_pieces(fact.text, _FACT_WIDTH, _LINES_IN_A_ROW):
                lines = max(_line_count(piece, _FACT_WIDTH), _line_count(label, 28))
                sheet.worksheet.set_row(sheet.row, _LINE * lines + 2)
                sheet.text(0, label, book.style(**wrapped, font_color="#59636e"))
                sheet.text(1, piece, styles[fact.kind])
                sheet.row, label = sheet.row + 1, "(continued)"
