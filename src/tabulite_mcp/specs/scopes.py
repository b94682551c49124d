"""Which part of a table an import's caution concerns, so that a query that leaves that part alone is spared it.

Rows are described by their cells and not by their positions, since only one of the dialects has a rowid.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tabulite_mcp.common.sqltext import literal


class Cell(NamedTuple):
    """A test of one cell. Its SQL is valid in both dialects, and never gives NULL."""

    column: str
    value: str | None  # None stands for an empty cell.
    is_word: bool = False  # Whether `value` is a lower-case word anywhere in the cell, and not the whole cell.

    def sql(self, operand: str, passes: bool, fold: str) -> str:
        if self.value is None:
            return f"{operand} IS {'' if passes else 'NOT '}NULL"
        if self.is_word:
            return f"instr({fold}(coalesce({operand}, '')), {literal(self.value)}) {'>' if passes else '='} 0"
        return f"coalesce({operand}, '') {'=' if passes else '<>'} {literal(self.value)}"


@dataclass(frozen=True)
class Scope:
    """The caution matters to a query that selects one of `rows` and reads one of `columns`. An empty list means any."""

    rows: list[list[Cell]] = field(default_factory=list)  # A row is meant if it passes all the tests of one list.
    row_count: int = 0  # How many rows are meant. If the finished table has another number, the scope is not trusted.
    columns: list[str] = field(default_factory=list)

    def matching(self, operand: Callable[[str], str], fold: str = "FOLD") -> str:
        """A condition that selects the rows. `operand` gives the SQL for a column's name."""
        each = (" AND ".join(cell.sql(operand(cell.column), True, fold) for cell in cells) for cells in self.rows)
        return " OR ".join(f"({tests})" for tests in each) or "1 = 1"

    def excluding(self, operand: Callable[[str], str]) -> str:
        """A condition that leaves the rows out."""
        each = ([cell.sql(operand(cell.column), False, "FOLD") for cell in cells] for cells in self.rows)
        return " AND ".join(tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})" for tests in each)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Scope":
        return cls(
            [[Cell(*cell) for cell in cells] for cells in fields["rows"]], fields["row_count"], fields["columns"]
        )
