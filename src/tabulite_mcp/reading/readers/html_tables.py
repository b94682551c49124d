"""The tables of a web page, with each cell as a browser shows it."""

import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_ROW_BYTES, MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from tabulite_mcp.common.notices import Notice, counted, examples, shorten
from tabulite_mcp.reading.readers.grids import Grid, require_cells
from tabulite_mcp.reading.readers.markup import Markup, markup_of
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened, choose, damaged, oversized_row
from tabulite_mcp.specs.options import ReadOptions

_SECTIONS = ("thead", "tbody", "tfoot")
_STRUCTURE = frozenset(("table", "caption", "tr", "td", "th", *_SECTIONS))
_BREAKS = frozenset(("br", "p", "div", "li", "dt", "dd", "hr", "option", "h1", "h2", "h3", "h4", "h5", "h6"))
_NEVER_CLOSED = ("br", "hr", "img", "input", "col", "meta", "link", "wbr")
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_BREAK = "\0"  # Stands for a line break in a cell until its white space has been collapsed.

_Attributes = dict[str, str | None]
_Cell = tuple[str, int, int]  # Its text, and how many rows and columns it spans.


def open_html(file: Path, options: ReadOptions, folder: Path) -> Opened:
    markup = markup_of(file, options.encoding)
    grids = _tables(markup)
    if options.sheet is not None:
        name = choose("table", [grid.name for grid in grids], options.sheet)
        grid = next(grid for grid in grids if grid.name == name)
    else:
        grid = _only_table(grids)
    return Opened("html", grid.as_table(markup, options, folder), grid.name if len(grids) > 1 else None)


def _tables(markup: Markup) -> list[Grid]:
    """Those that have any text, each named by its caption, its id or its number."""
    page = _Page()
    for block in markup.blocks():
        page.feed(block)
        if len(page.rawdata) > MAX_ROW_BYTES:
            raise oversized_row()
    page.finish()
    grids = [grid for grid in page.grids if grid.rows]
    if not grids:
        message = "The file is a web page with no <table> of text. Export the data again, as CSV or a workbook."
        raise TabuliteError("source_unreadable", message)
    uses = Counter(grid.name for grid in grids)
    for number, grid in enumerate(grids, 1):
        if not grid.name or uses[grid.name] > 1:
            grid.name = f"{grid.name} {number}".strip()
    return grids


def _only_table(grids: list[Grid]) -> Grid:
    """Pages are laid out with tables of one row or one column, so those do not count beside a real one."""
    real = [grid for grid in grids if not _is_strip(grid)] or grids
    if len(real) > 1:
        raise ChoiceNeeded("table", [{"name": g.name, "rows": len(g.rows), "starts": _start(g)} for g in grids])
    if others := [grid for grid in grids if grid is not real[0]]:
        shown = "; ".join(f"{examples([grid.name])} ({_start(grid)})" for grid in others[:3])
        message = f"Passed over {counted(len(others), 'table')} of one row or column: {shown}. sheet picks one."
        real[0].warnings.append(Notice(code="other_tables", message=message))
    return real[0]


def _is_strip(grid: Grid) -> bool:
    filled = [count for row in grid.rows if (count := len(row) - row.count(""))]
    return len(filled) < 2 or max(filled) < 2


def _start(grid: Grid) -> str:
    return shorten(", ".join(filter(None, next(row for row in grid.rows if row))))


def _span(attributes: _Attributes, name: str, most: int) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", attributes.get(name) or "")
    return min(int(digits[1]), most) if digits else 1


def _is_hidden(attributes: _Attributes) -> bool:
    return "hidden" in attributes or bool(_HIDDEN.search(attributes.get("style") or ""))


class _HiddenRow(list[_Cell]):
    """A row that a browser does not show."""


class _Table:
    """A table that is being read. As HTML allows, a cell or row also ends where the next begins."""

    def __init__(self, name: str) -> None:
        self.grid = Grid(name)
        self.parts: list[str] | None = None  # The text of the open cell or caption.
        self._spans: tuple[int, int] | None = None  # Those of the open cell. None for a caption.
        self._section: list[list[_Cell]] = []
        self._footer: list[list[_Cell]] = []
        self._rows = self._section  # Whichever of the two is open.
        self._in_row, self._in_hidden_section, self._height = False, False, 0

    def start(self, tag: str, attributes: _Attributes) -> None:
        self.end(tag)
        self._in_hidden_section |= tag in _SECTIONS and _is_hidden(attributes)
        if tag == "tfoot":
            self._rows = self._footer
        elif tag == "caption":
            self.parts, self._spans = [], None
        elif tag not in _SECTIONS:
            if not self._in_row:
                is_hidden = self._in_hidden_section or (tag == "tr" and _is_hidden(attributes))
                self._rows.append(_HiddenRow() if is_hidden else [])
                self._in_row = True
            if tag != "tr":
                self.parts, self._spans = [], (1, 1)
                if attributes:
                    down = _span(attributes, "rowspan", MAX_SHEET_ROWS) or MAX_SHEET_ROWS
                    self._spans = down, _span(attributes, "colspan", MAX_SHEET_COLUMNS) or 1

    def end(self, tag: str) -> None:
        if self.parts is not None:
            lines = _SPACES.sub(" ", "".join(self.parts)).split(_BREAK)
            text = "\n".join(filter(None, map(str.strip, lines)))
            if self._spans:
                self._rows[-1].append((text, *self._spans))
            elif text:
                self.grid.name = " ".join(text.split())[:60].strip()
            self.parts = None
        self._in_row = self._in_row and tag in ("td", "th")
        if tag in _SECTIONS or tag == "table":
            self._place(self._section)
            self._rows, self._in_hidden_section = self._section, False
        if tag == "table":  # The footer is shown last, wherever it was written.
            self._place(self._footer)

    def _place(self, section: list[list[_Cell]]) -> None:
        """Put each cell in the next place that no cell from above covers. No cell reaches past its section."""
        last = self._height + len(section) - 1
        covered: dict[int, Area] = {}  # The latest merged cell that starts in each column.
        for row, cells in enumerate(section, self._height):
            column = 0
            if isinstance(cells, _HiddenRow):
                self.grid.hidden_rows.add(row, True)
            for text, down, across in cells:
                while (above := covered.get(column)) and above.bottom >= row:
                    column = above.right + 1
                if text:
                    self.grid.put(row, column, text)
                if down > 1 or across > 1:
                    covered[column] = area = Area(row, column, min(row + down - 1, last), column + across - 1)
                    self.grid.merges.append(area)
                column += across
        self._height = last + 1
        section.clear()


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.grids: list[Grid] = []
        self._open: list[_Table] = []  # From the outermost table to the innermost.
        self._hidden: list[str] = []  # The tag whose text is not shown, once for each such element that is open.
        self._raised = False  # Whether a superscript has just begun.
        self._cells = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag in _STRUCTURE:
            self._hidden.clear()
            if tag == "table":
                self._open.append(_Table(attributes.get("id") or ""))
                self.grids.append(self._open[-1].grid)
            elif self._open:
                self._open[-1].start(tag, attributes)
        elif self._hidden:
            self._hidden += [tag] * (tag == self._hidden[0])
        elif tag in ("script", "style") or _is_hidden(attributes):
            self._hidden += [tag] * (tag not in _NEVER_CLOSED)
        elif tag in _BREAKS:
            self.handle_data(_BREAK)
        elif tag == "sup":
            self._raised = True

    def handle_endtag(self, tag: str) -> None:
        self._raised = False
        if tag in _STRUCTURE and self._open:
            self._hidden.clear()
            self._end_table() if tag == "table" else self._open[-1].end(tag)
        elif tag in ("body", "html") and len(self._open) == 1:
            self._end_table()
        elif self._hidden and tag == self._hidden[0]:
            self._hidden.pop()
        elif tag in _BREAKS:
            self.handle_data(_BREAK)

    def handle_data(self, data: str) -> None:
        if self._open and not self._hidden and (parts := self._open[-1].parts) is not None:
            # A footnote's number or an exponent must not join the digits before it.
            is_joined = self._raised and data[:1].isdigit() and parts and parts[-1][-1:].isdigit()
            parts.append("^" + data if is_joined else data)
            self._raised = False

    def finish(self) -> None:
        self.close()
        if self._open:
            raise damaged("a whole web page", "it ends inside a table")

    def _end_table(self) -> None:
        table = self._open.pop()
        table.end("table")
        grid = table.grid
        self._cells += sum(map(len, grid.rows))
        require_cells(self._cells)
        if self._open and self._open[-1].parts is not None and _is_strip(grid):  # It only lays out that cell's text.
            self.handle_data(_BREAK.join(["", *(" ".join(row) for row in grid.rows), ""]))
            grid.rows.clear()
