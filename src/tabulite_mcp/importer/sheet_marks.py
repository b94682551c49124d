"""What a sheet's facts mean for the rows and columns that were loaded from it."""

from dataclasses import dataclass, field

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.importer.columnar import Builder
from tabulite_mcp.reading.tables import Text
from tabulite_mcp.specs.scopes import Scope


@dataclass
class Marks:
    depths: dict[int, int] = field(default_factory=dict)  # By rowid, the outline level or indent of rows that have one.
    warnings: list[Notice] = field(default_factory=list)
    cautions: list[tuple[Notice, Scope | None]] = field(default_factory=list)


def sheet_marks(builder: Builder, text: Text, names: list[str]) -> Marks:
    """Call it before any row is deleted from the draft."""
    return Marks()
