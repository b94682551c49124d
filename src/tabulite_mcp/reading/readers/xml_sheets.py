"""Excel's XML Spreadsheet 2003, which reporting tools write under the extensions .xls and .xml."""

import re
from decimal import Decimal
from pathlib import Path

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.readers.grids import Grid, require_cells
from tabulite_mcp.reading.readers.markup import markup_of, parse_xml
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened, choose, damaged, no_rows
from tabulite_mcp.specs.options import ReadOptions

_NO_DATE = "1899-12-31T"  # The day of a cell that holds only a time.
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(?:E[-+]?[0-9]{1,2})?", re.I)


def open_xml_sheet(file: Path, options: ReadOptions, folder: Path) -> Opened:
    markup, book = markup_of(file, options.encoding), _Workbook()
    for _ in parse_xml(markup, book):
        pass
    if options.sheet is not None:
        name = choose("sheet", [sheet.name for sheet in book.sheets], options.sheet)
        found = [sheet for sheet in book.sheets if sheet.name == name]
    elif not (found := [sheet for sheet in book.sheets if sheet.rows]):
        raise no_rows()
    elif len(found) > 1:
        raise ChoiceNeeded("sheet", [{"name": sheet.name} for sheet in found])
    return Opened("xml2003", found[0].as_table(markup, options, folder), found[0].name)


def _number(attributes: dict[str, str], name: str, default: int = 0) -> int:
    text = attributes.get(name, "").strip()
    if text and not (text.isdecimal() and len(text) < 10):
        raise damaged("a workbook", f"it has {name}={examples([text])}")
    return int(text) if text else default


def _shown(text: str, kind: str, number_format: str) -> str:
    """A cell's text, as the same cell of an .xlsx gives it."""
    if kind == "Boolean":
        return {"1": "true", "0": "false"}.get(text, text)
    if kind == "DateTime":
        text = text.removesuffix(".000")
        if text.startswith(_NO_DATE):
            return text.removeprefix(_NO_DATE)
        return text.removesuffix("T00:00:00").replace("T", " ")
    if kind == "Number" and _FRACTION.fullmatch(text):  # Excel writes 1.1 as 1.1000000000000001.
        return format(Decimal(f"{float(text):.15g}"), "f")
    if kind == "Number" and text.isdecimal() and number_format and not number_format.strip("0"):
        return text.zfill(len(number_format))
    return text


class _Workbook:
    def __init__(self) -> None:
        self.sheets: list[Grid] = []
        self._formats: dict[str, str] = {}  # The number format of each style.
        self._style = self._kind = ""
        self._cell: dict[str, str] = {}
        self._parts: list[str] = []
        self._row = self._next_row = self._column = self._next_column = self._cells = 0
        self._in_data = self._in_comment = False
        self._hidden = 0
        self._unsaved: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        own = {name.rpartition(":")[2]: value for name, value in attributes.items()}
        if tag == "Cell":
            self._cell, self._kind, self._parts = own, "", []
            self._column = max(_number(own, "Index") - 1, self._next_column)
        elif tag == "Data" and not self._in_comment:
            self._in_data, self._kind = True, own.get("Type", "String")
        elif tag in ("Row", "Column"):
            count = 1 + _number(own, "Span")
            self._hidden += count * (own.get("Hidden") == "1")
            if tag == "Row":
                self._row = max(_number(own, "Index") - 1, self._next_row)
                self._next_row, self._next_column = self._row + count, 0
        elif tag == "Comment":
            self._in_comment = True
        elif tag == "Worksheet":
            self.sheets.append(Grid(own.get("Name") or f"Sheet{len(self.sheets) + 1}"))
            self._next_row, self._hidden, self._unsaved = 0, 0, []
        elif tag == "Style":
            self._style = own.get("ID", "")
        elif tag == "NumberFormat":
            self._formats[self._style] = own.get("Format", "")[:30]

    def text(self, text: str) -> None:
        if self._in_data:
            self._parts.append(text)

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "Data":
            self._in_data = False
        elif tag == "Comment":
            self._in_comment = False
        elif tag == "Cell" and self.sheets:
            self._end_cell(self.sheets[-1])
        elif tag == "Worksheet":
            self._end_sheet(self.sheets[-1])

    def _end_cell(self, sheet: Grid) -> None:
        cell, row, column = self._cell, self._row, self._column
        value = _shown("".join(self._parts), self._kind, self._formats.get(cell.get("StyleID", ""), ""))
        if not value and self._kind != "String" and (value := cell.get("Formula", "")):
            self._unsaved.append(value)
        if value:
            self._cells += column + 1 - (len(sheet.rows[row]) if row < len(sheet.rows) else len(sheet.rows) - row)
            require_cells(self._cells)
            sheet.put(row, column, value)
        down, across = _number(cell, "MergeDown"), _number(cell, "MergeAcross")
        if down or across:
            sheet.merges.append(Area(row, column, row + down, column + across))
        self._next_column = column + across + 1

    def _end_sheet(self, sheet: Grid) -> None:
        if self._hidden:
            message = f"The sheet hides {self._hidden} of its rows or columns. They were read like the others."
            sheet.warnings.append(Notice(code="hidden_cells", message=message))
        if self._unsaved:
            message = (
                f"No result is saved for {counted(len(self._unsaved), 'formula')}, such as "
                f"{examples(self._unsaved, 1)}. Open the file in a spreadsheet, save it as .xlsx, and import that."
            )
            sheet.warnings.append(Notice(code="missing_results", message=message))
