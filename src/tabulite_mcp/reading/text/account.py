"""What a reader found in a text file, from which the import's receipt and warnings are made."""

from dataclasses import dataclass, field
from typing import Any

from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.cells import extent
from tabulite_mcp.reading.text.layout import Layout
from tabulite_mcp.reading.text.ranges import OPEN_END


@dataclass
class Tally:
    """How many rows had some fault, and the lines of the first few."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.lines) < 5:
            self.lines.append(line)

    def __str__(self) -> str:
        numbers = ", ".join(map(str, self.lines)) + (" …" if self.count > len(self.lines) else "")
        return f"line {numbers}" if self.count == 1 else f"lines {numbers}"


@dataclass
class Account:
    """What a reader found in the table: its size, the rows that it set aside, and the rows with faults."""

    header: list[str]  # Empty when the file has none.
    width: int  # Of the header, or of the first row.
    widest: int  # The most cells in any row.
    area: Area  # Where the table is.
    others: list[Area]  # The other tables in the sheet or file.
    margin: int  # As in `Layout`.
    records: int = 0  # Below the header, counted as they are parsed.
    blank: int = 0
    outside: int = 0  # Records set aside: those below the table's end, and repeats of a header of several rows.
    repeats: int = 0  # Those of them that repeat the header.
    is_cut_short: bool = False  # Whether the reader stopped at another table.
    has_wrapped: bool = False  # Whether a cell was written as `="007"`.
    footer: list[str] = field(default_factory=list)  # The rows set aside below the table.
    doubtful_notes: list[str] = field(default_factory=list)  # Last rows that were kept, but may be notes.
    last_short: list[int | None] = field(default_factory=list)  # For each of the last rows, its line if it is short.
    short: Tally = field(default_factory=Tally)  # Rows with too few cells.
    long: Tally = field(default_factory=Tally)  # Rows with extra cells.
    merged: Tally = field(default_factory=Tally)  # Rows that may be several, joined by stray quotes.
    headings: Tally = field(default_factory=Tally)  # Rows that may be the header of another table.

    @classmethod
    def start(cls, layout: Layout) -> "Account":
        width = min(len(layout.first_row), MAX_COLUMNS)
        area = layout.window or Area(layout.top, 0, OPEN_END, max(extent(layout.first_row), 1) - 1)
        return cls(
            layout.first_row if layout.has_header else [], width, width, area, list(layout.place.others), layout.margin
        )

    def options(self) -> dict[str, Any]:
        """What only the rows showed of how the file is read. It joins the resolved options."""
        return {
            name: True for name, holds in (("cut_short", self.is_cut_short), ("unwrapped", self.has_wrapped)) if holds
        }

    def set_aside(self, last_rows: list[str]) -> None:
        """Move the last rows that were read to the footer, and stop counting any of them as short rows."""
        self.footer[:0] = last_rows
        self.doubtful_notes.clear()
        for line in filter(None, self.last_short[-len(last_rows) :]):
            self.short.count -= 1
            self.short.lines = [other for other in self.short.lines if other != line]
