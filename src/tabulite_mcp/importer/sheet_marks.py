"""What a sheet's facts mean for the rows and columns that were loaded from it."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from tabulite_mcp.common.notices import Notice, WarningCode, counted, examples
from tabulite_mcp.importer.columnar import Builder
from tabulite_mcp.importer.scopes import scope_of_rows
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.reading.readers.sheet_styles import SIDES, distinct_currencies
from tabulite_mcp.reading.sheet_facts import Runs, SheetFacts
from tabulite_mcp.reading.tables import Text
from tabulite_mcp.reading.text.general import row_numbers
from tabulite_mcp.specs.scopes import Scope

_Caution = tuple[Notice, Scope | None]
_NAMED = 5  # How many rows, columns or currencies a message names.
_LONGEST_REMEDY = 400
_RECALCULATE = "Open the workbook in a spreadsheet program, recalculate and save it, and import it with replace=true."


@dataclass
class Marks:
    depths: dict[int, int] = field(default_factory=dict)  # By rowid, the outline level or indent of rows that have one.
    warnings: list[Notice] = field(default_factory=list)
    cautions: list[_Caution] = field(default_factory=list)


def sheet_marks(builder: Builder, text: Text, names: list[str]) -> Marks:
    """Call it before any row is deleted from the draft."""
    if text.sheet is None:
        return Marks()
    table = _Table(builder, text, text.sheet, names)
    cautions = [*_missing_results(table), *_mixed_currencies(table), *_hidden_rows(table), *_hidden_columns(table)]
    return Marks(_depths(table), list(_merged_numbers(table)), cautions)


@dataclass
class _Table:
    """The draft, and where it lies in its sheet."""

    builder: Builder
    text: Text
    facts: SheetFacts
    names: list[str]

    @property
    def columns(self) -> range:
        window = self.text.layout.window
        left = self.facts.left + (window.left if window else 0)
        return range(left, left + len(self.names))

    @cached_property
    def rows(self) -> Sequence[int]:
        """By rowid, the sheet's row. This reads the text again, so ask only if some fact needs it."""
        return array("q", islice(row_numbers(self.text.file, self.text.layout), self.builder.row_count()))

    def counts(self, by_column: Mapping[int, Runs[bool]]) -> dict[str, int]:
        """By name, the columns that have some of these cells in the table, and how many."""
        found = {
            name: sum(1 for _ in by_column[column].among(self.rows))
            for name, column in zip(self.names, self.columns, strict=True)
            if column in by_column
        }
        return {name: count for name, count in found.items() if count}


def _depths(table: _Table) -> dict[int, int]:
    """Each row's outline level plus the indent of its label, counted from the shallowest row."""
    facts = table.facts
    depths = Counter(dict(facts.outline_levels.among(table.rows)) if facts.outline_levels else {})
    for column in table.columns:
        if column in facts.indents and (indents := dict(facts.indents[column].among(table.rows))):
            depths.update(indents)
            break
    least = min(depths.values()) if depths and len(depths) == len(table.rows) else 0
    return {rowid: depth - least for rowid, depth in depths.items() if depth > least}


def _of_columns(code: WarningCode, message: str, names: list[str]) -> _Caution:
    return Notice(code=code, message=message), Scope(columns=names)


def _missing_results(table: _Table) -> Iterator[_Caution]:
    if found := table.counts(table.facts.missing_results):
        message = (
            f"The workbook has no saved result for {counted(sum(found.values()), 'formula')} in "
            f"{examples(found, _NAMED)}, so those cells hold the formula and not its value. {_RECALCULATE} Or do the "
            "calculation in SQL."
        )
        yield _of_columns("missing_results", message, [*found])
    if found := table.counts(table.facts.doubtful_zeros):
        message = (
            f"Every formula in {examples(found, _NAMED)} has the saved result 0, which may only be a stand-in, since "
            f"the workbook asks to be recalculated. {_RECALCULATE}"
        )
        yield _of_columns("missing_results", message, [*found])


def _mixed_currencies(table: _Table) -> Iterator[_Caution]:
    for name, column in zip(table.names, table.columns, strict=True):
        runs = table.facts.currencies.get(column)
        if not runs or len(distinct_currencies(set(runs.values))) < 2:
            continue
        first_rows: dict[str, int] = {}
        for rowid, currency in runs.among(table.rows):
            first_rows.setdefault(currency, table.rows[rowid] + 1)
        if len(distinct_currencies(set(first_rows))) > 1:
            shown = ", ".join(f"{examples([sign])} in row {row}" for sign, row in islice(first_rows.items(), _NAMED))
            what = "debits and credits" if first_rows.keys() >= SIDES else "different currencies"
            message = (
                f"The cell formats of {examples([name])} show {what}, such as {shown} of the sheet. The table holds "
                "only the numbers, so do not add or compare them. Put those marks in a column of their own, clear the "
                "formats, and import again with replace=true."
            )
            yield _of_columns("mixed_units", message, [name])


def _hidden_rows(table: _Table) -> Iterator[_Caution]:
    hidden = table.facts.hidden_rows
    if not hidden or not (rowids := sorted({rowid for rowid, _ in hidden.among(table.rows)})):
        return
    scope = scope_of_rows(table.builder, table.names, rowids)
    if scope and len(condition := scope.excluding(sql_name)) <= _LONGEST_REMEDY:
        remedy = f"use WHERE {condition}"
    else:
        remedy = "filter as the sheet does, or copy the visible rows to a new sheet"
    numbers = ", ".join(str(table.rows[rowid] + 1) for rowid in rowids[:_NAMED]) + " …" * (len(rowids) > _NAMED)
    message = (
        f"The table includes {counted(len(rowids), 'row')} that the sheet hides or filters out ({numbers}). "
        f"For only the rows that it shows, {remedy}."
    )
    yield Notice(code="hidden_cells", message=message), scope


def _hidden_columns(table: _Table) -> Iterator[_Caution]:
    indexes = sorted({index for index, _ in table.facts.hidden_columns.among(table.columns)})
    if names := [table.names[index] for index in indexes]:
        message = (
            f"The table includes {counted(len(names), 'column')} that the sheet hides: {examples(names, _NAMED)}. "
            "Hidden columns may hold old or working figures."
        )
        yield _of_columns("hidden_cells", message, names)


def _merged_numbers(table: _Table) -> Iterator[Notice]:
    if found := table.counts(table.facts.merged_numbers):
        message = (
            f"Numbers in {examples(found, _NAMED)} are merged down rows. Each counts once, in its first row, which "
            f"leaves {counted(sum(found.values()), 'cell')} NULL. If they are labels and not amounts, a filter or "
            "group on them misses those rows: unmerge and fill them in the workbook."
        )
        yield Notice(code="merged_cells", message=message)
