"""What a user sees in a sheet and calamine leaves out: zero padding, error values, formulas never worked out.

The same pass measures the sheet, since calamine holds its whole rectangle in memory, empty cells too.
"""

import io
import posixpath
import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELLS
from tabulite_mcp.reading.tables import damaged

_PADDING = re.compile(r"0[-0 ]*0")
_Attributes = dict[str, str]


class Look:
    """A cell's mark is either a padding pattern such as `00000`, or the text that stands in for a missing value."""

    def __init__(self) -> None:
        self.rows = self.columns = 0
        self.left = MAX_SHEET_CELLS  # The first column in use.
        self.repeated_chars = 0  # Of text that the file holds once for many cells.
        self._codes: dict[str, int] = {"": 0}
        self._marks = [""]
        self._by_column: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))

    def note(self, row: int, column: int, mark: str = "") -> None:
        """Note a cell that is not empty. Both numbers count from 0."""
        if row >= self.rows:
            self.rows = row + 1
        if column >= self.columns:
            self.columns = column + 1
        if column < self.left:
            self.left = column
        if mark and self.rows * self.columns <= MAX_SHEET_CELLS:
            if mark not in self._codes:
                self._codes[mark] = len(self._marks)
                self._marks.append(mark)
            codes = self._by_column[column]
            codes.frombytes(bytes(codes.itemsize * max(row + 1 - len(codes), 0)))
            codes[row] = self._codes[mark]

    def require_modest(self) -> None:
        if self.rows * self.columns > MAX_SHEET_CELLS:
            raise TabuliteError(
                "limit_exceeded",
                f"A sheet spans {self.rows} rows and {self.columns} columns; the limit is {MAX_SHEET_CELLS:,} "
                "cells. Delete any stray cell far from the table, or save the sheet as CSV.",
            )

    def restore(self, number: int, row: list[str]) -> list[str]:
        row += [""] * (self.columns - len(row))
        for column, codes in self._by_column.items():
            if number < len(codes) and (mark := self._marks[codes[number]]):
                row[column] = _padded(row[column], mark) if mark[0] == "0" else row[column] or mark
        return row[self.left :]


def _padded(text: str, pattern: str) -> str:
    if not text.isdecimal():
        return text
    places = pattern.count("0")
    digits = text.zfill(places)
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])


def _padding(number_format: str) -> str:
    """`00000-0000` for the format `00000\\-0000;@`; empty for a format that is not a row of zeros."""
    bare = re.sub(r'\[\$-[^\]]*\]|[\\"]', "", number_format.partition(";")[0])
    return bare if _PADDING.fullmatch(bare) else ""


def _parse(
    stream: IO[bytes], start: Callable[[str, _Attributes], None] | None, end: Callable[[str], None], texts: list[str]
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, texts.append
    parser.ParseFile(stream)


@cache
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


@cache
def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters.upper()))) - 1


def _xlsx_parts(archive: zipfile.ZipFile, sheet: str) -> tuple[str, dict[str, str]]:
    """The member that holds a sheet, and the padding of each cell style that has one."""
    members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def elements(member: str, path: str) -> list[ElementTree.Element]:
        return ElementTree.fromstring(archive.read(members[member])).findall(path) if member in members else []

    entry = {each.get("name"): each for each in elements("xl/workbook.xml", "{*}sheets/{*}sheet")}[sheet]
    targets = {each.get("Id"): each.attrib["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
    target = targets[next((value for key, value in entry.attrib.items() if key.endswith("}id")), None)]
    paddings = {
        each.get("numFmtId"): _padding(each.get("formatCode", ""))
        for each in elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
    }
    styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/{*}xf"))
    member = posixpath.normpath(target.lstrip("/") if target.startswith(("/", "xl/")) else f"xl/{target}")
    return members[member.lower()], {str(index): paddings.get(each.get("numFmtId"), "") for index, each in styles}


def shared_lengths(archive: zipfile.ZipFile) -> "array[int]":
    """The length of each text in an xlsx file's table of shared strings."""
    lengths = array("Q")
    texts: list[str] = []

    def end(tag: str) -> None:
        if _local(tag) == "si":
            lengths.append(sum(map(len, texts)))
            texts.clear()

    for member in (name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")):
        with archive.open(member) as stream:
            _parse(stream, None, end, texts)
    return lengths


def of_xlsx(archive: zipfile.ZipFile, lengths: "array[int]", sheet: str) -> Look:
    member, paddings = _xlsx_parts(archive, sheet)
    look = Look()
    row = column = -1
    cell: _Attributes = {}
    texts: list[str] = []
    formula: str | None = None
    value: str | None = None

    def start(tag: str, attributes: _Attributes) -> None:
        nonlocal row, column, cell, formula, value
        texts.clear()
        if (tag := _local(tag)) == "c":
            cell, formula, value = attributes, None, None
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                row, column = int(place[len(letters) :]) - 1, _column_number(letters)
            else:
                column += 1
        elif tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1

    def end(tag: str) -> None:
        nonlocal formula, value
        if (tag := _local(tag)) == "v" or tag == "is":
            value = "".join(texts)
        elif tag == "f":
            formula = "".join(texts)
        elif tag == "c":
            kind = cell.get("t", "n")
            if formula is not None and (value is None or (not value and kind == "n")):
                look.note(row, column, f"={formula}")
            elif value is not None:
                padding = paddings.get(cell.get("s", "0"), "") if kind == "n" else ""
                look.note(row, column, value if kind == "e" else padding)
                if kind == "s" and value:
                    look.repeated_chars += lengths[int(value)]

    with archive.open(member) as stream:
        _parse(stream, start, end, texts)
    return look


def of_ods(archive: zipfile.ZipFile) -> dict[str, Look]:
    """Every sheet's, since calamine loads them all. A cell carries the text that it shows."""
    found: dict[str, Look] = {}
    look = Look()
    row = column = 0
    height, chars = 1, 0
    cell: _Attributes = {}
    texts: list[str] = []

    def start(tag: str, attributes: _Attributes) -> None:
        nonlocal look, row, column, height, cell, chars
        if tag == "table:table":
            look = found[attributes.get("table:name", "")] = Look()
            row = 0
        elif tag == "table:table-row":
            column, height = 0, int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            cell, chars = attributes, len(attributes.get("office:string-value", ""))
            texts.clear()
        elif tag == "text:p":
            chars += sum(map(len, texts))
            texts.clear()
        elif tag == "text:s":
            chars += int(attributes.get("text:c", 1))

    def end(tag: str) -> None:
        nonlocal row, column
        if tag == "table:table-row":
            row += height
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            width = int(cell.get("table:number-columns-repeated", 1))
            if "office:value-type" in cell or "office:value" in cell or "table:formula" in cell:
                look.note(row, column)
                look.repeated_chars += (chars + sum(map(len, texts))) * height * width
                look.note(row + height - 1, column + width - 1)
                look.require_modest()
                if mark := _ods_mark(cell, "".join(texts).strip()):
                    for offset in range(height * width):
                        look.note(row + offset // width, column + offset % width, mark)
            column += width

    with archive.open("content.xml") as stream:
        _parse(stream, start, end, texts)
    return found


def _ods_mark(cell: _Attributes, shown: str) -> str:
    if cell.get("calcext:value-type") == "error":
        return shown
    if "office:value-type" not in cell:
        return cell.get("table:formula", "").removeprefix("of:")
    is_padded = shown.startswith("0") or "-" in shown
    return _padding(re.sub("[0-9]", "0", shown)) if cell["office:value-type"] == "float" and is_padded else ""


def of_xls(file: Path, sheet: str) -> Look:
    import xlrd

    look = Look()
    try:
        book = xlrd.open_workbook(file, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True)
        with book:
            cells = book.sheet_by_name(sheet)
    except Exception as error:  # xlrd meets damage with errors of every kind.
        raise damaged("a workbook", error) from None
    paddings = {key: _padding(each.format_str or "") for key, each in book.format_map.items()}
    for row in range(cells.nrows):
        for column, cell in enumerate(cells.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                look.note(row, column, paddings.get(book.xf_list[cell.xf_index].format_key, ""))
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                look.note(row, column, xlrd.error_text_from_code.get(cell.value, "#ERROR"))
            elif cell.ctype not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                look.note(row, column)
    return look
