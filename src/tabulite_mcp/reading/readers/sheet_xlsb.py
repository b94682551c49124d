"""The sheets of an .xlsb file, whose parts are series of binary records. See Microsoft's [MS-XLSB]."""

from collections.abc import Iterator
from struct import unpack, unpack_from

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.readers.sheet_package import OTHER_SHEETS, Package
from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, EPOCH_1904, Style, shown_number, style_of
from tabulite_mcp.reading.readers.sheet_survey import SheetRows, Survey
from tabulite_mcp.reading.sheet_facts import Area

# The types of record.
_ROW, _SHORT_NUMBER, _SHARED_TEXT, _SHARED_ITEM, _FORMAT, _STYLE, _COLUMNS = 0, 2, 7, 19, 44, 47, 60
_SETTINGS, _SHEET, _MERGE, _CELL_STYLES = 153, 156, 176, 617
_CELLS = range(2, 12)
_NUMBERS, _ERRORS, _BOOLEANS = (_SHORT_NUMBER, 5, 9), (3, 11), (4, 10)  # The last of each is a formula's result.
_UNREAD_CELLS = (*range(13, 19), 62)  # Cells without a column, and rich text, which Excel does not write.
_ERROR_TEXTS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}


class XlsbBook:
    """What all the sheets of a workbook share."""

    def __init__(self, package: Package) -> None:
        self._package, self._epoch = package, EPOCH_1900
        self._parts: dict[str, str] = {}
        links, others = package.links("xl/workbook.bin"), package.links("xl/workbook.bin", OTHER_SHEETS)
        for kind, data in _records(package.read("xl/workbook.bin")):
            if kind == _SETTINGS and data[0] & 1:
                self._epoch = EPOCH_1904
            elif kind == _SHEET:
                link, end = _text(data, 8)
                if link and link not in others:
                    self._parts[_text(data, end)[0]] = links.get(link, "")
        self.names = list(self._parts)
        shared = _records(package.read("xl/sharedstrings.bin"))
        self._strings = [_text(data, 1)[0] for kind, data in shared if kind == _SHARED_ITEM]
        self._styles = _styles(package)

    def named_tables(self, sheet: str) -> dict[str, Area]:
        return {}

    def rows(self, sheet: str, survey: Survey) -> SheetRows:
        row, plain = 0, Style()
        cells: list[str] = []
        for kind, data in _records(self._package.read(self._parts[sheet])):
            if kind in _CELLS:
                if survey.has_enough:
                    continue
                column, number = unpack_from("<II", data)
                style = self._styles.get(number & 0xFFFFFF, plain)
                survey.put(cells, column, self._cell_text(kind, data, style))
                if kind not in _ERRORS:
                    survey.note_style(row, column, style, kind in _NUMBERS)
            elif kind == _ROW:
                if cells:
                    yield row, cells
                cells = []
                row, flags = unpack_from("<I7xB", data)
                if flags & 0x10:
                    survey.facts.hidden_rows.add(row, True)
                if flags & 7:
                    survey.facts.outline_levels.add(row, flags & 7)
            elif kind == _MERGE:
                top, bottom, left, right = unpack_from("<4I", data)
                survey.facts.merges.append(Area(top, left, bottom, right))
            elif kind == _COLUMNS and data[16] & 1:
                first, last = unpack_from("<II", data)
                survey.facts.hidden_columns.add(first, True, last - first + 1)
            elif kind in _UNREAD_CELLS:
                message = "This .xlsb file stores cells in a form that cannot be read. Save it as .xlsx."
                raise TabuliteError("unsupported_format", message)
        if cells:
            yield row, cells

    def _cell_text(self, kind: int, data: bytes, style: Style) -> str:
        if kind in _NUMBERS:
            value = _short_number(data[8:12]) if kind == _SHORT_NUMBER else unpack_from("<d", data, 8)[0]
            return shown_number(value, style, self._epoch)
        if kind == _SHARED_TEXT:
            return self._strings[int.from_bytes(data[8:12], "little")]
        if kind in _ERRORS:
            return _ERROR_TEXTS.get(data[8], "#ERROR")
        if kind in _BOOLEANS:
            return "true" if data[8] else "false"
        return _text(data, 8)[0]


def _records(part: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record's type and data. Its type and size come first, 7 bits to a byte. The eighth means "more"."""
    at = 0
    while at < len(part):
        kind, size = part[at], 0
        if kind > 127:
            at += 1
            kind += (part[at] << 7) - 128
        for shift in (0, 7, 14, 21):
            at += 1
            size |= (part[at] & 127) << shift
            if part[at] < 128:
                break
        at += 1 + size
        if at > len(part):
            raise ValueError("a record is cut short")
        yield kind, part[at - size : at]


def _text(data: bytes, at: int) -> tuple[str, int]:
    """The text that starts at `at`, and where it ends."""
    end = at + 4 + 2 * max(unpack_from("<i", data, at)[0], 0)
    return data[at + 4 : end].decode("utf-16-le", "replace"), end


def _short_number(data: bytes) -> float:
    """30 bits of an integer or a float. The other two tell which it is, and whether it counts hundredths."""
    (bits,) = unpack("<i", data)
    value: float = bits >> 2 if bits & 2 else unpack("<d", (bits >> 2 << 34).to_bytes(8, "little", signed=True))[0]
    return value / 100 if bits & 1 else value


def _styles(package: Package) -> dict[int, Style]:
    formats: dict[int, str] = {}
    styles: list[Style] = []
    for kind, data in _records(package.read("xl/styles.bin")):
        if kind == _FORMAT:
            formats[unpack_from("<H", data)[0]] = _text(data, 2)[0]
        elif kind == _CELL_STYLES:  # Those before it are the named styles.
            styles.clear()
        elif kind == _STYLE:
            number, indent = unpack_from("<2xH7xB", data)
            styles.append(style_of(number, formats, indent))
    return dict(enumerate(styles))
