"""What a workbook says of a sheet besides its cells' values. Rows and columns count from 0, at cell A1."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Area(NamedTuple):
    """A rectangle of cells, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class SheetFacts:
    merges: list[Area] = field(default_factory=list)
    named_tables: dict[str, Area] = field(default_factory=dict)  # Excel's own tables.
    left: int = 0  # The sheet's column that is the first of its CSV. Those before it are empty.
