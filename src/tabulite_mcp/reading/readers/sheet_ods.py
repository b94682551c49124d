"""The sheets of an OpenDocument file. In this format a cell holds both its value and the text that it shows."""

import re
from collections.abc import Callable, Iterator
from xml.parsers import expat

from tabulite_mcp.reading.readers.sheet_package import Package
from tabulite_mcp.reading.readers.sheet_styles import iso_text, number_text, padded, padding
from tabulite_mcp.reading.readers.sheet_survey import Attributes, SheetRows, Survey, require_within_cell_limit
from tabulite_mcp.reading.sheet_facts import Area

_BLOCK = 1 << 16
_CELLS = ("table:table-cell", "table:covered-table-cell")
_HIDDEN = ("collapse", "filter")
_BREAKS = {"text:tab": "\t", "text:line-break": "\n"}
_ASIDES = ("office:annotation", "draw:frame", "draw:custom-shape", "table:shapes")  # Their text is not a cell's.
_TIME = re.compile(r"(-?)PT(\d{1,9})H([0-5]?\d)M([0-5]?\d)(\.\d+)?S")


class OdsBook:
    """All sheets are in one part, so each is reached by parsing those before it."""

    def __init__(self, package: Package, require_size: Callable[[int], None]) -> None:
        self._package, self._require_size = package, require_size
        self.names: list[str] = []

        def start(tag: str, attributes: Attributes) -> None:
            if tag == "table:table" and "table:name" in attributes:
                self.names.append(attributes["table:name"])

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        with package.open("content.xml") as stream:
            parser.ParseFile(stream)

    def named_tables(self, sheet: str) -> dict[str, Area]:
        return {}

    def rows(self, sheet: str, survey: Survey) -> SheetRows:
        reader = _Sheet(sheet, survey, self._require_size)
        with self._package.open("content.xml") as stream:
            while not reader.is_done and (block := stream.read(_BLOCK)):
                reader.parser.Parse(block)
                for row in reader.take_rows():
                    yield row
                    if survey.has_enough:
                        return


class _Sheet:
    """Collects one sheet's rows from the blocks that `parser` is given."""

    def __init__(self, name: str, survey: Survey, require_size: Callable[[int], None]) -> None:
        self._name, self._survey, self._require_size = name, survey, require_size
        self.parser, self.is_done = expat.ParserCreate(), False
        self.parser.buffer_text, self.parser.StartElementHandler = True, self._seek
        self._ready: list[tuple[range, list[str]]] = []
        self._row = self._column = self._level = self._asides = self._rows_in_use = self._chars = 0
        self._height = 1  # How many times the row is repeated.
        self._cells: list[str] = []
        self._cell: Attributes = {}
        self._texts: list[str] = []  # Of the cell's paragraphs, each after a line break.

    def take_rows(self) -> Iterator[tuple[int, list[str]]]:
        ready, self._ready = self._ready, []
        return ((number, cells) for numbers, cells in ready for number in numbers)

    def _seek(self, tag: str, attributes: Attributes) -> None:
        if tag == "table:table" and attributes.get("table:name") == self._name and not self.is_done:
            self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end

    def _start(self, tag: str, attributes: Attributes) -> None:
        facts = self._survey.facts
        if self._asides or tag in _ASIDES:
            self._asides += 1
        elif tag in _CELLS:
            self._cell = attributes
            self._texts.clear()
        elif tag == "text:p":
            self._texts.append("\n")
            self.parser.CharacterDataHandler = self._texts.append
        elif tag == "table:table-row":
            self._column, self._height = 0, int(attributes.get("table:number-rows-repeated", 1))
            if attributes.get("table:visibility") in _HIDDEN:
                facts.hidden_rows.add(self._row, True, self._height)
            if self._level:
                facts.outline_levels.add(self._row, self._level, self._height)
        elif tag == "text:s":
            self._count_chars(count := max(int(attributes.get("text:c", 1)), 0))
            self._texts.append(" " * count)
        elif tag in _BREAKS:
            self._texts.append(_BREAKS[tag])
        elif tag == "table:table-row-group":
            self._level += 1
        elif tag == "table:table-column":
            width = int(attributes.get("table:number-columns-repeated", 1))
            if attributes.get("table:visibility") in _HIDDEN:
                facts.hidden_columns.add(self._column, True, width)
            self._column += width

    def _end(self, tag: str) -> None:
        if self._asides:
            self._asides -= 1
        elif tag in _CELLS:
            self._end_cell()
        elif tag == "text:p":
            self.parser.CharacterDataHandler = None
        elif tag == "table:table-row":
            if self._cells:
                self._ready.append((range(self._row, self._row + self._height), self._cells))
                self._rows_in_use += self._height
            self._row, self._cells = self._row + self._height, []
        elif tag == "table:table-row-group":
            self._level -= 1
        elif tag == "table:table":
            self.is_done, self.parser.StartElementHandler, self.parser.EndElementHandler = True, self._seek, None

    def _end_cell(self) -> None:
        cell, row, left, facts = self._cell, self._row, self._column, self._survey.facts
        self._column += int(cell.get("table:number-columns-repeated", 1))
        if "office:value-type" in cell or "office:value" in cell or "table:formula" in cell:
            require_within_cell_limit(self._rows_in_use + self._height, self._column)
            # A result of "" has an empty paragraph.
            is_uncalculated = not (self._texts or "office:value-type" in cell or "office:value" in cell)
            text = cell["table:formula"].removeprefix("of:") if is_uncalculated else _text(cell, "".join(self._texts))
            if (copies := self._height * (self._column - left)) > 1:
                self._count_chars(len(text) * copies)
            for column in range(left, self._column):
                self._survey.put(self._cells, column, text)
                if is_uncalculated:
                    facts.missing_results[column].add(row, True, self._height)
                elif currency := cell.get("office:currency"):
                    facts.currencies[column].add(row, currency, self._height)
        if "table:number-rows-spanned" in cell or "table:number-columns-spanned" in cell:
            down, across = (int(cell.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down * across > 1:
                facts.merges.append(Area(row, left, row + down - 1, left + across - 1))

    def _count_chars(self, count: int) -> None:
        """Count text that the file gives as a number of repeats, before it is made."""
        self._chars += count
        self._require_size(self._chars)


def _text(cell: Attributes, paragraphs: str) -> str:
    """A cell's text: its value, with the padding that its shown text implies."""
    kind, shown = cell.get("office:value-type"), paragraphs.strip()
    if cell.get("calcext:value-type") == "error":
        return shown
    if "office:value" in cell:
        text = number_text(float(cell["office:value"]))
        is_padded = kind == "float" and (shown.startswith("0") or "-" in shown)
        return padded(text, pattern) if is_padded and (pattern := padding(re.sub("[0-9]", "0", shown))) else text
    if "office:date-value" in cell:
        return iso_text(cell["office:date-value"])
    if "office:time-value" in cell:
        if not (time := _TIME.fullmatch(cell["office:time-value"])):
            return cell["office:time-value"]
        text = "{}{:0>2}:{:0>2}:{:0>2}{}".format(*time.groups(""))
        return text if time[1] or int(time[2]) > 23 else iso_text(text)
    if "office:boolean-value" in cell:
        return "true" if cell["office:boolean-value"].lower() == "true" else "false"
    return cell.get("office:string-value", paragraphs[1:] if kind == "string" else "")
