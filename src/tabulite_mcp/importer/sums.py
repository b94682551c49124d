"""Testing whether a row of the draft adds up other rows."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from tabulite_mcp.casting import FORMATTED_REALS, Cast
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.reading.text.cells import Rows, at, column, kind, usual_kind

HEAD_ROWS = 200
_CELLS_IN_MEMORY = 1_000_000
_LONGEST_CELL = 200
_SUMMED_COLUMNS = 20
_HUGE = 1e200  # Sums of smaller numbers never overflow.


@dataclass
class Groups:
    """Rows amid the table that total other rows or, unless `is_certain`, may do so. The keys are rowids."""

    runs: dict[int, range] = field(default_factory=dict)  # The rows that each one totals. Empty if that is not known.
    is_certain: bool = False
    labels: dict[int, tuple[int, str]] = field(default_factory=dict)  # The column and name, if only the total has it.
    is_complete: bool = True  # False if only the first of many were judged.


class Sums:
    """The draft's rows and their sums. It is valid until a row is deleted.

    The first rows are kept in memory, so a small table needs no more SQL.
    """

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._known = self._fetch(0, HEAD_ROWS)
        self.count = len(self._known) if len(self._known) < HEAD_ROWS else builder.row_count()
        self.head = self._known
        first = self.head[:50]
        self.text_columns = [index for index in range(builder.width) if usual_kind(column(first, index)) != "number"]
        self._single: dict[int, list[str]] = {}
        self._left_out: list[int] = []
        self._running: dict[tuple[int, Cast], list[list[float]]] = {}
        self._asked: dict[tuple[int, Cast, range], tuple[float, float, float]] = {}

    @property
    def is_in_memory(self) -> bool:
        return len(self._known) == self.count

    def load(self) -> None:
        """Bring the whole table into memory, if it is not too large."""
        if not self.is_in_memory and self.count * self.builder.width <= _CELLS_IN_MEMORY:
            self._known, self._running = self._fetch(0, self.count), {}

    def rows(self, start: int, stop: int) -> Rows:
        """Rows with NULL as empty text, and long cells cut short."""
        if min(stop, self.count) <= len(self._known):
            return self._known[max(start, 0) : stop]
        return self._fetch(start, stop)

    def row(self, rowid: int) -> list[str]:
        if rowid < len(self._known):
            return self._known[rowid]
        if rowid not in self._single:
            self._single[rowid] = self._fetch(rowid, rowid + 1)[0]
        return self._single[rowid]

    def leave_out(self, rowids: Iterable[int]) -> None:
        """From now on these rows, and no others, have no part in sums, since they are totals themselves."""
        self._left_out = sorted(rowids)

    def also_leave_out(self, rowid: int) -> None:
        if self.size(range(rowid, rowid + 1)):
            insort(self._left_out, rowid)

    def size(self, run: range) -> int:
        """How many of these rows have a part in sums."""
        return len(run) - len(self._left_out_of(run))

    def adds_up(self, index: int, cell: str, run: range, within: float = 0) -> bool:
        """Whether `cell` is the sum of column `index` over `run`, to the precision that it is written in.

        `within` allows a further difference, as a share of the cell's value.
        """
        tried = set()
        for cast in FORMATTED_REALS:
            if (mark := cast.decimal_mark) in tried or (value := cast.read(cell)) is None:
                continue
            tried.add(mark)
            total, size, count = self._sum(index, cast, run)
            inner = [number for at in self._left_out_of(run) if (number := _number(cast, self.row(at)[index]))]
            total, count, wanted = total - sum(inner), count - len(inner), float(value)
            if count <= 0:
                continue
            decimals = len(re.findall("[0-9]", cell.partition(mark)[2])) + 2 * ("%" in cell)
            # Allow half a unit in the last place, and more for decimals, since each row may have been rounded after
            # the total was taken. Below, that is capped at 0.5% of the total, plus the error of adding floats.
            slack = 10.0**-decimals * (0.5 + (count**0.5 / 2 if decimals else 0))
            noise = min(size * 1e-13, max(abs(wanted) * 1e-6, 1e-3))
            if abs(total - wanted) <= min(slack, abs(wanted) * 0.005) + noise + abs(wanted) * within:
                return True
        return False

    def is_between_most_and_sum(self, index: int, cell: str, run: range) -> bool:
        """Whether `cell` is above each of the column's numbers in `run`, and clearly below their sum."""
        cast = next((cast for cast in FORMATTED_REALS if cast.read(cell) is not None), FORMATTED_REALS[0])
        left_out = set(self._left_out)
        values = [_number(cast, self.row(rowid)[index]) for rowid in run if rowid not in left_out]
        return max(values, default=0) < _number(cast, cell) < 0.98 * sum(values)

    def matching(self, rowid: int, run: range) -> list[int]:
        """The columns in which this row is the sum of `run`. Zeros prove nothing, so they are not tried."""
        row = self.row(rowid)
        amounts = nonzero_in(row)[-(_SUMMED_COLUMNS if self.is_in_memory else 4) :]
        return [index for index in amounts if self.adds_up(index, row[index], run)]

    def says_more(self, rowid: int, run: range, label: int) -> bool:
        """Whether a total has a text that its rows lack, or a number where they have none, besides its label."""
        for index, cell in enumerate(self.row(rowid)):
            if index != label and (own := kind(cell)) != "missing" and cell.strip("0.,"):
                cells = (self.row(other)[index] for other in run)
                if not (any(cells) if own == "number" else cell in cells):
                    return True
        return False

    def _left_out_of(self, run: range) -> list[int]:
        return self._left_out[bisect_left(self._left_out, run.start) : bisect_left(self._left_out, run.stop)]

    def _sum(self, index: int, cast: Cast, run: range) -> tuple[float, float, float]:
        """Of a column's numbers in these rows: their sum, the size of all that was added, and how many are not zero."""
        if run.stop <= len(self._known):
            if (index, cast) not in self._running:
                values = [_number(cast, row[index]) for row in self._known]
                parts: list[Iterable[float]] = [values, map(abs, values), map(bool, values)]
                self._running[index, cast] = [list(accumulate(part, initial=0.0)) for part in parts]
            totals, sizes, counts = self._running[index, cast]
            return totals[run.stop] - totals[run.start], sizes[run.stop], counts[run.stop] - counts[run.start]
        if (index, cast, run) not in self._asked:
            self._asked[index, cast, run] = self.builder.one(
                "SELECT coalesce(fsum(x), 0), coalesce(sum(abs(x)), 0), count(nullif(x, 0)) FROM (SELECT "
                f"{cast.duckdb(f'c{index}')} AS x FROM {TABLE} WHERE rowid >= {run.start} AND rowid < {run.stop}) "
                f"WHERE abs(x) < {_HUGE}"
            )
        return self._asked[index, cast, run]

    def _fetch(self, start: int, stop: int) -> Rows:
        return [[(cell or "")[:_LONGEST_CELL] for cell in row] for row in self.builder.rows(start, stop)]


def _number(cast: Cast, cell: str) -> float:
    value = float(cast.read(cell) or 0)
    return value if abs(value) < _HUGE else 0


def amounts_in(row: list[str]) -> list[int]:
    """The columns where the row has a number. Zeros count only when it has no other."""
    figures = [index for index, cell in enumerate(row) if kind(cell) == "number"]
    return ([index for index in figures if re.search("[1-9]", row[index])] or figures)[:_SUMMED_COLUMNS]


def nonzero_in(row: list[str]) -> list[int]:
    return [index for index in amounts_in(row) if re.search("[1-9]", row[index])]


def digits_in(row: list[str], columns: Iterable[int]) -> int:
    """How many significant digits these cells have. 1, 2, 3 add up by chance; many digits do not."""
    return sum(len(re.sub("[^0-9]", "", at(row, index)).strip("0")) for index in columns)
