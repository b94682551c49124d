"""The first pass over a sheet of an .xlsx file."""

import datetime
import re
from array import array
from functools import cache

from tabulite_mcp.reading.readers.sheet_package import Package
from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, EPOCH_1904, Style, style_of
from tabulite_mcp.reading.readers.sheet_survey import Attributes, CellTexts, Survey, parse_xml
from tabulite_mcp.reading.sheet_facts import Area

_TRUE = ("1", "true")
_PLAIN = Style()


class XlsxBook:
    """What all the sheets of a workbook share."""

    def __init__(self, package: Package) -> None:
        self._package = package
        book, links = package.xml("xl/workbook.xml"), package.links("xl/workbook.xml")
        self._parts = {
            sheet.get("name"): links.get(link, "")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.attrib.items()
            if key.endswith("}id")
        }
        settings = {key: value for element in book for key, value in element.attrib.items()}
        # A program that cannot calculate asks Excel to do so when it opens the file.
        asks_to_calculate = settings.get("fullCalcOnLoad") in _TRUE
        # XlsxWriter and its relatives pose as this build of Excel. They count days before 1900 from a day later.
        is_xlsxwriter = settings.get("rupBuild") == "4505" and (asks_to_calculate or settings.get("calcOnSave") == "0")
        self._may_lack_results = asks_to_calculate or is_xlsxwriter
        is_1904 = settings.get("date1904") in _TRUE
        self._epoch = EPOCH_1904 if is_1904 else EPOCH_1900 + datetime.timedelta(days=is_xlsxwriter)
        self._styles, self._lengths = _styles(package), _shared_lengths(package)

    def survey(self, sheet: str) -> Survey:
        part, survey = self._parts[sheet], Survey(self._epoch)
        for table in map(self._package.xml, self._package.links(part, "/table").values()):
            if "ref" in table.attrib:
                survey.facts.named_tables[table.get("displayName", "")] = _area(table.attrib["ref"])
        zeros = _Zeros(survey) if self._may_lack_results else None
        self._read_cells(part, survey, zeros)
        if zeros:
            zeros.settle()
        return survey

    def _read_cells(self, part: str, survey: Survey, zeros: "_Zeros | None") -> None:
        """In the XML, `c` is a cell, `f` its formula, and `v` or `is` its value.

        A cell's attributes are `r` (its place, such as B7), `s` (its style) and `t` (its type: `n` number, `e` error,
        `s` shared string).
        """
        styles, lengths, facts = self._styles, self._lengths, survey.facts
        row = column = -1
        cell: Attributes = {}
        texts: list[str] = []
        formula: str | None = None
        value: str | None = None

        def start(tag: str, attributes: Attributes) -> None:
            nonlocal row, column, cell, formula, value
            texts.clear()
            if tag == "c":
                cell, formula, value = attributes, None, None
                if place := attributes.get("r"):
                    letters = place.rstrip("0123456789")
                    row, column = int(place[len(letters) :]) - 1, _column_number(letters)
                else:
                    column += 1
            elif tag == "v":
                return
            elif tag == "row":
                row, column = int(attributes.get("r", row + 2)) - 1, -1
                if attributes.get("hidden") in _TRUE:
                    facts.hidden_rows.add(row, True)
                if level := int(attributes.get("outlineLevel") or 0):
                    facts.outline_levels.add(row, level)
            elif tag == "f" and zeros and attributes.get("t") == "array" and "ref" in attributes:
                zeros.note_array(_area(attributes["ref"]))
            elif tag == "mergeCell" and attributes.get("ref"):
                facts.merges.append(_area(attributes["ref"]))
            elif tag == "col" and attributes.get("hidden") in _TRUE:
                first = int(attributes.get("min", 1))
                facts.hidden_columns.add(first - 1, True, int(attributes.get("max", first)) - first + 1)
            elif ":" in tag:
                start(tag.rpartition(":")[2], attributes)

        def end(tag: str) -> None:
            nonlocal formula, value
            if tag == "v" or tag == "is":
                value = "".join(texts)
            elif tag == "c":
                kind = cell.get("t", "n")
                if formula is not None and (value is None or (not value and kind == "n")):
                    survey.note_uncalculated(row, column, f"={formula}")
                elif value is not None:
                    style = styles.get(cell.get("s", "0"), _PLAIN)
                    if style is _PLAIN or kind == "e":
                        survey.note(row, column, value if kind == "e" else "")
                    elif kind == "n" and value:
                        survey.note_number(row, column, value, style)
                    else:
                        survey.note_text(row, column, style)
                    if kind == "s" and value:
                        survey.repeated_chars += lengths[int(value)]
                    if zeros and (formula is not None or zeros.array_bottoms):
                        zeros.note(row, column, formula, kind == "n" and value in ("0", "0.0"))
            elif tag == "f":
                formula = "".join(texts)
            elif ":" in tag:
                end(tag.rpartition(":")[2])

        with self._package.open(part) as stream:
            parse_xml(stream, start, end, texts)


class _Zeros:
    """Tells whether the 0 saved with a formula is its result, in a workbook that may never have been calculated."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._calculated: set[int] = set()  # The columns in which some formula has another result.
        self.array_bottoms: dict[int, int] = {}  # By column. An array formula is saved only in its first cell.

    def note_array(self, area: Area) -> None:
        self.array_bottoms.update(dict.fromkeys(range(area.left, area.right + 1), area.bottom))

    def note(self, row: int, column: int, formula: str | None, is_zero: bool) -> None:
        if formula is None and row > self.array_bottoms.get(column, -1):
            return
        if not is_zero:
            self._calculated.add(column)
        elif self._survey.is_within_cell_limit:
            self._survey.facts.doubtful_zeros[column].add(row, True)
            if not self._calculated:
                self._survey.stand_ins.put(row, column, f"={formula or ''}")

    def settle(self) -> None:
        """If every result is 0, none is real. Otherwise only a column of nothing but zeros stays in doubt."""
        facts = self._survey.facts
        if self._calculated:
            self._survey.stand_ins = CellTexts()
            for column in self._calculated:
                facts.doubtful_zeros.pop(column, None)
        else:
            while facts.doubtful_zeros:
                column, rows = facts.doubtful_zeros.popitem()
                facts.missing_results[column].extend(rows)


@cache
def _column_number(letters: str) -> int:
    """0 for column A, 26 for AA."""
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters.upper()))) - 1


def _area(reference: str) -> Area:
    """The area of `A1:C2`, or of `A1`."""
    corners = re.findall(r"([A-Za-z]{1,3})\$?([0-9]+)", reference)
    rows, columns = [int(row) - 1 for _, row in corners], [_column_number(letters) for letters, _ in corners]
    return Area(min(rows), min(columns), max(rows), max(columns))


def _styles(package: Package) -> dict[str, Style]:
    """The styles that are not plain, by the number with which cells name them."""
    root = package.xml("xl/styles.xml")
    defined = root.iterfind("{*}numFmts/{*}numFmt")
    formats = {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in defined}
    style = cache(lambda number, indent: style_of(int(number or 0), formats, int(indent or 0)))
    found = {}
    for index, each in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        indent = next((alignment.get("indent") for alignment in each.iterfind("{*}alignment")), None)
        found[str(index)] = style(each.get("numFmtId"), indent)
    return {index: each for index, each in found.items() if each != _PLAIN}


def _shared_lengths(package: Package) -> "array[int]":
    """The length of each text in the table of shared strings."""
    lengths = array("Q")
    texts: list[str] = []

    def end(tag: str) -> None:
        if tag == "si" or tag.endswith(":si"):
            lengths.append(sum(map(len, texts)))
            texts.clear()

    for part in (name for name in package.members if name.endswith("sharedstrings.xml")):
        with package.open(part) as stream:
            parse_xml(stream, None, end, texts)
    return lengths
