"""Which cells of a sheet or file are the table to read, as far as its first lines and the caller's `range` tell."""

from dataclasses import dataclass, field

from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.cells import extent, filled
from tabulite_mcp.reading.text.head import Parsed
from tabulite_mcp.reading.text.neighbours import find_tables, tables_among_titles
from tabulite_mcp.reading.text.ranges import OPEN_END, overlap


@dataclass(frozen=True)
class Place:
    window: Area | None = None  # The cells to read, if not all.
    is_given: bool = False  # Whether the caller chose them.
    others: list[Area] = field(default_factory=list)  # The tables seen outside them.


def among_named(named: list[Area], parsed: Parsed, spacing: int) -> Place:
    """The first of the several tables that a workbook declares on a sheet."""
    first, *others = sorted(named)
    found = find_tables(zip(parsed.numbers, parsed.rows, strict=True), spacing)
    others += [area for area in found if area.bottom > area.top and not any(overlap(area, each) for each in named)]
    return Place(first, others=sorted(others))


def among_rows(parsed: Parsed, first: int, spacing: int, is_whole: bool) -> Place:
    """The table whose header is at index `first`, or the leftmost of those that stand side by side there."""
    rows = list(zip(parsed.numbers, parsed.rows, strict=True))
    # Tables side by side leave empty cells between them. A full header spares a clean file the search.
    near = parsed.rows[first]
    if filled(near) < max(map(extent, parsed.rows[first : first + 20])) or any(len(row) > len(near) for _, row in rows):
        # A table that starts higher than its neighbour was taken for titles.
        start = first
        while start and rows[start][0] - rows[start - 1][0] == 1 and filled(rows[start - 1][1]) > 1:
            start -= 1
        own, *others = list(find_tables(rows[start:], spacing)) or [Area(0, 0, 0, 0)]
        if any(area.top <= own.bottom for area in others):
            if not is_whole:
                own, *others = (_open_ended(area, rows[-1][0]) for area in (own, *others))
            return Place(own, others=tables_among_titles(rows[:start], spacing) + others)
    return Place(others=tables_among_titles(rows[:first], spacing) if first > 2 else [])


def _open_ended(area: Area, last_seen: int) -> Area:
    return area._replace(bottom=OPEN_END) if area.bottom == last_seen else area
