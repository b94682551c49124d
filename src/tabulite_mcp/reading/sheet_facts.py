"""What a workbook says of a sheet besides its cells' values. Rows and columns count from 0, at cell A1."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Area(NamedTuple):
    """A rectangle of cells, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


class Runs(Generic[T]):
    """A value for some rows or columns. Neighbours with the same value are stored once."""

    def __init__(self) -> None:
        self.values: list[T] = []
        self._starts, self._stops = array("q"), array("q")

    def __bool__(self) -> bool:
        return bool(self.values)

    def add(self, start: int, value: T, count: int = 1) -> None:
        if self.values and self._stops[-1] == start and self.values[-1] == value:
            self._stops[-1] += count
        else:
            self.values.append(value)
            self._starts.append(start)
            self._stops.append(start + count)

    def extend(self, other: "Runs[T]") -> None:
        self.values += other.values
        self._starts += other._starts
        self._stops += other._stops

    def among(self, numbers: Sequence[int]) -> Iterator[tuple[int, T]]:
        """The index and value of each of the ascending `numbers` that has a value."""
        for start, stop, value in zip(self._starts, self._stops, self.values, strict=True):
            for index in range(bisect_left(numbers, start), bisect_left(numbers, stop)):
                yield index, value


@dataclass
class SheetFacts:
    merges: list[Area] = field(default_factory=list)
    named_tables: dict[str, Area] = field(default_factory=dict)  # Excel's own tables.
    left: int = 0  # The sheet's column that is the first of its CSV. Those before it are empty.
    hidden_rows: Runs[bool] = field(default_factory=Runs)
    hidden_columns: Runs[bool] = field(default_factory=Runs)
    outline_levels: Runs[int] = field(default_factory=Runs)
    # The rest are by column, and then by row.
    indents: defaultdict[int, Runs[int]] = field(default_factory=lambda: defaultdict(Runs))
    currencies: defaultdict[int, Runs[str]] = field(default_factory=lambda: defaultdict(Runs))
    # Formulas with no saved result, and those whose 0 may only stand in for one.
    missing_results: defaultdict[int, Runs[bool]] = field(default_factory=lambda: defaultdict(Runs))
    doubtful_zeros: defaultdict[int, Runs[bool]] = field(default_factory=lambda: defaultdict(Runs))
    merged_numbers: defaultdict[int, Runs[bool]] = field(default_factory=lambda: defaultdict(Runs))  # Rows left empty.
