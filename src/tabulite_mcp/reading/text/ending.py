"""Ending a table where the next one begins. This watches the rows go by, so a file of one table is read once."""

from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.head import lenient_records
from tabulite_mcp.reading.text.layout import Layout
from tabulite_mcp.reading.text.lines import is_blank, lines, open_text
from tabulite_mcp.reading.text.neighbours import (
    JUDGED_GAPS,
    ROWS_AHEAD,
    SAMPLE_ROWS,
    Numbered,
    find_tables,
    next_header,
)
from tabulite_mcp.reading.text.ranges import overlap

# The line where a record starts, its cells, and whether it follows a gap: more blank lines than the file usually has
# between rows.
Record = tuple[int, list[str], bool]

_SAMPLE_CHARS = 200  # Of each cell that is kept for comparison.
_MOST_TABLES = 200


def until_next_table(
    batches: Iterator[list[Record]], file: Path, layout: Layout, skip_footer: int | None, account: Account
) -> Iterator[list[Record]]:
    """The batches down to the next table. The rows from there on are counted in `account`, and their tables noted."""
    table, gaps = list(layout.tiers), 0
    waiting: list[Record] = []
    for batch in chain(batches, [None]):
        rows = waiting + (batch or [])
        after_gap = list(map(itemgetter(2), rows))
        ready = len(rows)
        for index in [index for index, gap in enumerate(after_gap) if gap] if any(after_gap) else []:
            if gaps >= JUDGED_GAPS:
                break
            if batch is not None and index + ROWS_AHEAD > len(rows):
                ready = index
                break
            gaps += 1
            ahead, sample = slice(index, index + ROWS_AHEAD), table + _sample(rows[:index], len(table))
            has_rows = len(sample) > layout.header_rows  # A header alone is no table.
            if has_rows and next_header([cells for _, cells, _ in rows[ahead]], after_gap[ahead], sample) is not None:
                yield rows[:index]
                yield _leave_out(chain(rows[index:], chain.from_iterable(batches)), file, layout, skip_footer, account)
                return
        table += _sample(rows[:ready], len(table))
        yield rows[:ready]
        waiting = rows[ready:]


def _sample(rows: list[Record], taken: int) -> list[list[str]]:
    return [[cell[:_SAMPLE_CHARS] for cell in cells[:200]] for _, cells, _ in rows[: max(SAMPLE_ROWS - taken, 0)]]


def _leave_out(
    rest: Iterator[Record], file: Path, layout: Layout, skip_footer: int | None, account: Account
) -> list[Record]:
    """Set aside the rows of the other tables. If `skip_footer` covers them all, return them to be that footer."""
    first = list(islice(rest, (skip_footer or 0) + 1))
    if len(first) <= (skip_footer or 0):
        return first
    count = len(first) + sum(1 for _ in rest)
    account.outside += count
    account.is_cut_short = True
    last = layout.top

    def below() -> Iterator[Numbered]:
        nonlocal last
        left, line = layout.window.left if layout.window else 0, 1
        with open_text(file, layout.encoding) as stream:
            for number, (row, end) in enumerate(lenient_records(lines(stream), layout.dialect, 0)):
                if not is_blank(cells := layout.cut(row)):
                    if line >= first[0][0]:
                        yield number, [""] * left + cells
                    else:
                        last = number
                line = end + 1

    found = list(islice(find_tables(below(), layout.spacing), _MOST_TABLES))
    account.others += [area for area in found if not any(overlap(area, other) for other in account.others)]
    account.area = account.area._replace(bottom=last)
    return []
