"""A first pass over a sheet, for what a user sees in it but calamine, our workbook reader, leaves out.

That is zero padding (`00123`), error values (`#DIV/0!`), and formulas that were never calculated. The same pass
measures the sheet, since calamine holds its whole rectangle in memory, empty cells too.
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
from tabulite_mcp.reading.sheet_facts import Area, SheetFacts
from tabulite_mcp.reading.tables import damaged

_PADDING = re.compile(r"0[-0 ]*0")  # A number format of zeros alone, such as 00000 or 000-00-0000.
_Attributes = dict[str, str]


class Survey:
    """A sheet's size, and a "mark" for each cell that calamine would not give as it is shown.

    A mark is either a padding pattern such as `00000`, or the text to use if calamine gives none, such as `#N/A`.
    """

    def __init__(self) -> None:
        self.facts = SheetFacts()
        self.rows = self.columns = 0
        self.left = MAX_SHEET_CELLS  # The first column in use.
        self.repeated_chars = 0  # The size, once written out, of text that the file stores once for many cells.
        # To save memory each mark is stored once, and each column is an array of indexes into `_marks`.
        self._mark_numbers: dict[str, int] = {"": 0}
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
            if mark not in self._mark_numbers:
                self._mark_numbers[mark] = len(self._marks)
                self._marks.append(mark)
            codes = self._by_column[column]
            codes.frombytes(bytes(codes.itemsize * max(row + 1 - len(codes), 0)))  # Extend with zeros to this row.
            codes[row] = self._mark_numbers[mark]

    def require_within_cell_limit(self) -> None:
        if self.rows * self.columns > MAX_SHEET_CELLS:
            raise TabuliteError(
                "limit_exceeded",
                f"A sheet spans {self.rows} rows and {self.columns} columns; the limit is {MAX_SHEET_CELLS:,} "
                "cells. Delete any stray cell far from the table, or save the sheet as CSV.",
            )

    def restore(self, number: int, row: list[str]) -> list[str]:
        """Row `number` as the user sees it: with its marks applied, and without the empty columns on the left."""
        row += [""] * (self.columns - len(row))
        for column, codes in self._by_column.items():
            if number < len(codes) and (mark := self._marks[codes[number]]):
                row[column] = _padded(row[column], mark) if mark[0] == "0" else row[column] or mark
        return row[self.left :]


def _padded(text: str, pattern: str) -> str:
    """`1234` in the pattern `000-000` is `001-234`."""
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
    """Stream XML, calling `start` and `end` for each element and appending its text to `texts`."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, texts.append
    parser.ParseFile(stream)


@cache
def _local(tag: str) -> str:
    """A tag without its namespace prefix."""
    return tag.rpartition(":")[2]


@cache
def _column_number(letters: str) -> int:
    """0 for column A, 26 for AA."""
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters.upper()))) - 1


def _area(reference: str) -> Area:
    """The area of `A1:C2`, or of `A1`."""
    corners = re.findall(r"([A-Za-z]{1,3})\$?([0-9]+)", reference)
    rows, columns = [int(row) - 1 for _, row in corners], [_column_number(letters) for letters, _ in corners]
    return Area(min(rows), min(columns), max(rows), max(columns))


def _named_tables(archive: zipfile.ZipFile, member: str) -> dict[str, Area]:
    folder, name = posixpath.split(member)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    targets = [
        each.attrib["Target"]
        for each in ElementTree.fromstring(archive.read(links))
        if each.get("Type", "").endswith("/table")
    ]
    paths = (posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets)
    tables = [ElementTree.fromstring(archive.read(path)) for path in paths if path in archive.namelist()]
    return {each.get("displayName", ""): _area(each.attrib["ref"]) for each in tables}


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


def of_xlsx(archive: zipfile.ZipFile, lengths: "array[int]", sheet: str) -> Survey:
    """Survey one sheet. `lengths` comes from `shared_lengths`.

    In the XML, `c` is a cell, `f` its formula, and `v` or `is` its value. A cell's attributes are `r` (its place,
    such as B7), `s` (its style) and `t` (its type: `n` number, `e` error, `s` shared string).
    """
    member, paddings = _xlsx_parts(archive, sheet)
    survey = Survey()
    survey.facts.named_tables = _named_tables(archive, member)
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
        elif tag == "mergeCell":
            survey.facts.merges.append(_area(attributes["ref"]))

    def end(tag: str) -> None:
        nonlocal formula, value
        if (tag := _local(tag)) == "v" or tag == "is":
            value = "".join(texts)
        elif tag == "f":
            formula = "".join(texts)
        elif tag == "c":
            kind = cell.get("t", "n")
            if formula is not None and (value is None or (not value and kind == "n")):
                survey.note(row, column, f"={formula}")
            elif value is not None:
                padding = paddings.get(cell.get("s", "0"), "") if kind == "n" else ""
                survey.note(row, column, value if kind == "e" else padding)
                if kind == "s" and value:
                    survey.repeated_chars += lengths[int(value)]

    with archive.open(member) as stream:
        _parse(stream, start, end, texts)
    return survey


def of_ods(archive: zipfile.ZipFile) -> dict[str, Survey]:
    """Survey every sheet, since calamine loads them all. In this format a cell holds the text that it shows."""
    found: dict[str, Survey] = {}
    survey = Survey()
    row = column = 0
    height, chars = 1, 0
    cell: _Attributes = {}
    texts: list[str] = []

    def start(tag: str, attributes: _Attributes) -> None:
        nonlocal survey, row, column, height, cell, chars
        if tag == "table:table":
            survey = found[attributes.get("table:name", "")] = Survey()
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
                survey.note(row, column)
                survey.repeated_chars += (chars + sum(map(len, texts))) * height * width
                survey.note(row + height - 1, column + width - 1)
                survey.require_within_cell_limit()
                if mark := _ods_mark(cell, "".join(texts).strip()):
                    for offset in range(height * width):
                        survey.note(row + offset // width, column + offset % width, mark)
            column += width

    with archive.open("content.xml") as stream:
        _parse(stream, start, end, texts)
    return found


def _ods_mark(cell: _Attributes, shown: str) -> str:
    """A cell's mark: its error, its uncalculated formula, or the padding that its shown text implies."""
    if cell.get("calcext:value-type") == "error":
        return shown
    if "office:value-type" not in cell:
        return cell.get("table:formula", "").removeprefix("of:")
    is_padded = shown.startswith("0") or "-" in shown
    return _padding(re.sub("[0-9]", "0", shown)) if cell["office:value-type"] == "float" and is_padded else ""


def of_xls(file: Path, sheet: str) -> Survey:
    import xlrd

    survey = Survey()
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
                survey.note(row, column, paddings.get(book.xf_list[cell.xf_index].format_key, ""))
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                survey.note(row, column, xlrd.error_text_from_code.get(cell.value, "#ERROR"))
            elif cell.ctype not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                survey.note(row, column)
    return survey
