"""The sheets of an .xlsx file.

In a sheet's XML, `c` is a cell, `f` its formula, and `v` or `is` its value. A cell's attributes are `r` (its place,
such as B7), `s` (its style) and `t` (its type: `n` number, `s` shared string, `e` error, and others).
"""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple
from xml.etree.ElementTree import tostring
from xml.parsers import expat

from tabulite_mcp.reading.readers.sheet_package import OTHER_SHEETS, Package
from tabulite_mcp.reading.readers.sheet_styles import (
    EPOCH_1900,
    EPOCH_1904,
    Style,
    iso_text,
    number_text,
    shown_number,
    style_of,
)
from tabulite_mcp.reading.readers.sheet_survey import Attributes, SheetRows, Survey
from tabulite_mcp.reading.readers.sheet_xml import (
    LongPart,
    SharedStrings,
    attributes_of,
    cleaned,
    element,
    plain_text,
    rich_text,
)
from tabulite_mcp.reading.sheet_facts import Area

_TRUE = ("1", "true")
_ZERO = ("0", "0.0")
_PLAIN = Style()
_REMEMBERED_DATES = 1 << 12
_SHORT_FRACTION = re.compile(r"-?[1-9][0-9]*+\.[0-9]*[1-9]")
_CELL_OR_ROW = re.compile(
    r"""<(?:
        # A plain cell: its column, its row, the rest of its opening tags, its formula and its value.
        c[ ]r="([A-Z]++)([0-9]++)" ([^>]*+>(?:<is><t[^>]*+>|))
        (?:<v>(?!\s) | (<f[^<]*+(?:</f>|))<v>(?!\s) | ) ([^<]++) </(?:v></c> | t></is></c>)
        # Empty cells and plain rows are passed over, unless what follows does not give its own place.
        | (?!row[ ]r="(?![^>]*hidden(?!="[0f]))(?![^>]*outlineLevel(?!="0"))
             [^>]*+>(?:<c[ ]r=|<row[ ]r=|</row><row[ ]r=))
          (?!c[ ]r="[^>/]*+/>(?:<c[ ]r=|</row>))
        # Any other row or cell, or a comment. What is left open or has a prefix of its own will fail to parse.
        (row\b[^<>]*+> | c\b[^<>]*/> | c\b.*?(?:</c\s*>|\Z) | !--.*?(?:-->|\Z) | \w++:c\b)
    )""",
    re.VERBOSE | re.DOTALL,
)


class _Kind(NamedTuple):
    """How to read the cells that have one type and style."""

    text_of: Callable[[str], str]  # From the value as it is written.
    noted_style: Style | None  # Their style, if it adds to the sheet's facts.
    is_number: bool


_PlacedKind = tuple[int, Callable[[str], str], Style | None, bool]  # A column, and then a `_Kind`.


class XlsxBook:
    """What all the sheets of a workbook share."""

    def __init__(self, package: Package) -> None:
        self._package = package
        book, links = package.xml("xl/workbook.xml"), package.links("xl/workbook.xml")
        others = package.links("xl/workbook.xml", OTHER_SHEETS)
        self._parts = {
            sheet.get("name", ""): links.get(link, "")
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.attrib.items()
            if key.endswith("}id") and link and link not in others
        }
        self.names = list(self._parts)
        settings = {key: value for element in book for key, value in element.attrib.items()}
        # A program that cannot calculate asks Excel to do so when it opens the file.
        asks_to_calculate = settings.get("fullCalcOnLoad") in _TRUE
        # XlsxWriter and its relatives pose as this build of Excel. They count days before 1900 from a day later.
        is_xlsxwriter = settings.get("rupBuild") == "4505" and (asks_to_calculate or settings.get("calcOnSave") == "0")
        self._may_lack_results = asks_to_calculate or is_xlsxwriter
        is_1904 = settings.get("date1904") in _TRUE
        self._epoch = EPOCH_1904 if is_1904 else EPOCH_1900 + datetime.timedelta(days=is_xlsxwriter)
        self._styles, self._strings = _styles(package), SharedStrings(package)

    def named_tables(self, sheet: str) -> dict[str, Area]:
        tables = map(self._package.xml, self._package.links(self._parts[sheet], "/table").values())
        return {table.get("displayName", ""): _area(table.attrib["ref"]) for table in tables if "ref" in table.attrib}

    def rows(self, sheet: str, survey: Survey) -> SheetRows:
        zeros = _Zeros(survey) if self._may_lack_results else None
        with self._package.open(self._parts[sheet]) as stream:
            part = LongPart(stream, "sheetData", "row")
            yield from _Cells(survey, cache(self._kind), zeros).rows(part.blocks())
            _note_outer_facts(part, survey)
        if zeros:
            zeros.settle()

    def _kind(self, cell_type: str | None, style_number: str) -> _Kind:
        style = self._styles.get(style_number, _PLAIN)
        if cell_type in (None, "n"):
            text_of = _plain_number
            if style.is_moment or style.is_duration or style.padding:
                text_of = lru_cache(_REMEMBERED_DATES)(lambda value: shown_number(float(value), style, self._epoch))
            return _Kind(text_of, style if style.currency else None, True)
        texts: dict[str | None, Callable[[str], str]] = {
            "s": self._strings.text,
            "inlineStr": plain_text,
            "str": partial(plain_text, keeps_spaces=True),
            "b": lambda value: "false" if value.strip() in ("0", "false") else "true",
            "d": iso_text,
            "e": str,
        }
        return _Kind(texts[cell_type], style if style.indent and cell_type != "e" else None, False)


class _Cells:
    """Reads the rows of one sheet."""

    def __init__(self, survey: Survey, kind: Callable[[str | None, str], _Kind], zeros: "_Zeros | None") -> None:
        self._survey, self._kind, self._zeros = survey, kind, zeros

    def rows(self, blocks: Iterator[str]) -> SheetRows:
        """Every cell passes through this loop, so a plain one takes few steps."""
        survey, zeros = self._survey, self._zeros
        known: defaultdict[str, dict[str, _PlacedKind]] = defaultdict(dict)  # What `_look_up` gave.
        arrays = zeros.array_bottoms if zeros else {}
        row = column = -1  # The place of the latest cell or row.
        number, written_number = -1, ""  # Of the row that `cells` holds.
        cells: list[str] = []
        for _, letters, digits, opening, formula, value, other in chain.from_iterable(map(_matches, blocks)):
            if digits != written_number:  # A new row begins, or this is no plain cell.
                if other:
                    row, column, text = self._read_other("<" + other, row, column)
                    written_number = ""
                    if text is None:
                        continue
                else:
                    row, written_number = int(digits) - 1, digits
                if row != number:
                    if cells:
                        yield number, cells
                        if survey.has_enough:
                            return
                    number, cells = row, [""] * survey.columns
                if other:
                    survey.put(cells, column, text or "")
                    continue
            try:
                column, text_of, style, is_number = known[letters][opening]
            except KeyError:
                column, text_of, style, is_number = known[letters][opening] = self._look_up(letters, opening)
                survey.put(cells, column, "")
            cells[column] = text_of(value)
            if style:
                survey.note_style(row, column, style, is_number)
            if (formula or arrays) and zeros:
                zeros.note(row, column, formula or "", is_number and value in _ZERO)
        if cells:
            yield number, cells

    def _look_up(self, letters: str, opening: str) -> _PlacedKind:
        found = attributes_of(opening)
        kind = self._kind("inlineStr" if "<is>" in opening else found.get("t"), found.get("s", "0"))
        if "<is>" in opening and found.get("xml:space") == "preserve":
            kind = kind._replace(text_of=partial(plain_text, keeps_spaces=True))
        return _column_number(letters), *kind

    def _read_other(self, xml: str, row: int, column: int) -> tuple[int, int, str | None]:
        """The place of a row or cell that follows `row` and `column`, and the text of a cell that is in use."""
        facts = self._survey.facts
        if xml.startswith("<!--") and xml.endswith("-->"):
            return row, column, None
        found = attributes_of(xml[: xml.find(">")])
        if xml.startswith("<row"):
            row = int(found.get("r", row + 2)) - 1
            if found.get("hidden") in _TRUE:
                facts.hidden_rows.add(row, True)
            if level := int(found.get("outlineLevel") or 0):
                facts.outline_levels.add(row, level)
            return row, -1, None
        if place := found.get("r"):
            letters = place.rstrip("0123456789")
            row, column = int(place[len(letters) :]) - 1, _column_number(letters)
        else:
            column += 1
        return row, column, self._read_cell(xml, row, column)

    def _read_cell(self, xml: str, row: int, column: int) -> str | None:
        cell = element(xml)
        kind = self._kind(cell.get("t"), cell.get("s", "0"))
        formula, value, inline = cell.findtext("f"), cell.findtext("v"), cell.find("is")
        if inline is not None:
            value = text = rich_text(inline)
        elif formula is not None and (value is None or (not value and kind.is_number)):
            self._survey.facts.missing_results[column].add(row, True)
            return f"={formula}"
        elif value is None:
            return None
        elif cell.get("t") in ("str", "inlineStr"):
            text = cleaned(value, keeps_spaces=True)
        else:
            text = value.strip() and kind.text_of(value.strip())
        if kind.noted_style and (value or not kind.is_number):
            self._survey.note_style(row, column, kind.noted_style, kind.is_number)
        if self._zeros:
            written = "" if formula is None else tostring(cell.findall("f")[0], "unicode").strip()
            self._zeros.note(row, column, written, kind.is_number and value in _ZERO)
        return text


def _matches(block: str) -> Iterator[tuple[str, ...]]:
    """For each cell or row, the text before it and the pattern's groups. This makes fewer objects than `findall`."""
    return zip(*[iter(_CELL_OR_ROW.split(block))] * (_CELL_OR_ROW.groups + 1), strict=False)


def _plain_number(value: str) -> str:
    """Most numbers are written just as they are shown."""
    if len(value) < 16 and ((value.isdecimal() and value[0] != "0") or _SHORT_FRACTION.fullmatch(value)):
        return value
    try:
        return number_text(float(value))
    except ValueError:  # Some programs give text no type.
        return plain_text(value)


def _note_outer_facts(part: LongPart, survey: Survey) -> None:
    """Hidden columns stand before the rows, and merges after them."""

    def start(tag: str, attributes: Attributes) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "mergeCell" and attributes.get("ref"):
            survey.facts.merges.append(_area(attributes["ref"]))
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            first = int(attributes.get("min", 1))
            survey.facts.hidden_columns.add(first - 1, True, int(attributes.get("max", first)) - first + 1)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for block in chain([part.head], part.tail()):
        parser.Parse(block)
    parser.Parse(b"", True)


class _Zeros:
    """Tells whether the 0 saved with a formula is its result, in a workbook that may never have been calculated."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._calculated: set[int] = set()  # The columns in which some formula has another result.
        self.array_bottoms: dict[int, int] = {}  # By column. An array formula is saved only in its first cell.

    def note(self, row: int, column: int, formula: str, is_zero: bool) -> None:
        """`formula` is the XML of the cell's formula, if it has one."""
        tag, _, text = formula.removesuffix("</f>").partition(">")
        if "array" in tag and "ref" in (found := attributes_of(tag)):
            area = _area(found["ref"])
            self.array_bottoms.update(dict.fromkeys(range(area.left, area.right + 1), area.bottom))
        if not formula and row > self.array_bottoms.get(column, -1):
            return
        if not is_zero:
            self._calculated.add(column)
            return
        self._survey.facts.doubtful_zeros[column].add(row, True)
        if not self._calculated:
            self._survey.stand_ins[row][column] = f"={plain_text(text, keeps_spaces=True)}"

    def settle(self) -> None:
        """If every result is 0, none is real. Otherwise only a column of nothing but zeros stays in doubt."""
        facts = self._survey.facts
        if self._calculated:
            self._survey.stand_ins.clear()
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
