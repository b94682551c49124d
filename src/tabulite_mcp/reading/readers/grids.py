"""The cells of an HTML table or an XML sheet, written out as CSV so that they are judged like any sheet."""

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SHEET_CELLS
from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.readers.archives import require_safe_expansion
from tabulite_mcp.reading.readers.markup import Markup
from tabulite_mcp.reading.sheet_facts import Area, Runs, SheetFacts
from tabulite_mcp.reading.tables import Text, no_rows
from tabulite_mcp.reading.text.table import sheet_table
from tabulite_mcp.specs.options import ReadOptions

# A number with any sign, currency or unit. A date such as 31.01.2025 or a code such as A17 is not one.
_AMOUNT = re.compile(
    r"(?:[A-Z]{3}\s|[A-Z]{0,2}\$|kr)?[^\w]{0,4}\d+(?:[\s,.'’]\d{2,3})*(?:[.,]\d+)?[^\w]{0,4}(?:[^\W\d]{1,3}\.?)?"
)
_DOTTED_DATE = re.compile(r"\d+\.\d\d\.\d+")


def require_cells(count: int) -> None:
    if count > MAX_SHEET_CELLS:
        message = f"The file's tables span more than the limit of {MAX_SHEET_CELLS:,} cells. Save the data as CSV."
        raise TabuliteError("limit_exceeded", message)


@dataclass
class Grid:
    """`rows` may differ in length. A merged cell's value is in its first place only."""

    name: str = ""
    rows: list[list[str]] = field(default_factory=list)
    merges: list[Area] = field(default_factory=list)
    hidden_rows: Runs[bool] = field(default_factory=Runs)
    warnings: list[Notice] = field(default_factory=list)

    def put(self, row: int, column: int, value: str) -> None:
        if row >= len(self.rows) or column >= len(self.rows[row]):
            require_cells(max(row + 1, len(self.rows)) * (column + 1))
            self.rows.extend([] for _ in range(row + 1 - len(self.rows)))
            self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
        self.rows[row][column] = value

    def as_table(self, source: Markup, options: ReadOptions, folder: Path) -> Text:
        if not self.rows:
            raise no_rows()
        width = max(map(len, self.rows))
        require_cells(len(self.rows) * width)
        self._fill_labels(source.file.stat().st_size)
        left = min(next((index for index, cell in enumerate(row) if cell), width) for row in self.rows)
        file, skipped = folder / "sheet.csv", options.skip_rows or 0
        with file.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out)
            for number, row in enumerate(self.rows):
                cells = (row + [""] * (width - len(row)))[left:]
                # `skip_rows` counts lines, so each row that it skips must be one line.
                writer.writerow([" ".join(cell.split()) for cell in cells] if number < skipped else cells)
                if not number % 1024:
                    require_space(folder)
        table = sheet_table(file, SheetFacts(merges=self.merges, left=left, hidden_rows=self.hidden_rows), options)
        table.layout.warnings.extend(source.warnings + self.warnings)
        return table

    def _fill_labels(self, file_size: int) -> None:
        """A label merged down a column belongs to each of its rows. An amount counts once."""
        amounts, copied = [], 0
        for top, left, bottom, right in self.merges:
            if top == bottom or left != right or top >= len(self.rows) or left >= len(self.rows[top]):
                continue
            value = self.rows[top][left]
            if len(value) < 40 and _AMOUNT.fullmatch(value) and not _DOTTED_DATE.fullmatch(value):
                amounts.append(value)
            elif value:
                for row in range(top + 1, min(bottom + 1, len(self.rows))):
                    self.put(row, left, value)
                    copied += len(value)
                require_safe_expansion(file_size, copied)
        if amounts:
            message = (
                f"Found {counted(len(amounts), 'number')} merged down several rows: {examples(amounts)}. Each is in "
                "its first row only, so that it counts once. If they are labels, such as years, fill them down."
            )
            self.warnings.append(Notice(code="merged_cells", message=message))
