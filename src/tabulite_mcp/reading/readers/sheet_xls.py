"""The sheets of an .xls file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import xlrd

from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, EPOCH_1904, Style, shown_number, style_of
from tabulite_mcp.reading.readers.sheet_survey import SheetRows, Survey
from tabulite_mcp.reading.sheet_facts import Area, SheetFacts
from tabulite_mcp.reading.tables import damaged, protected


class XlsBook:
    """What all the sheets of a workbook share."""

    def __init__(self, file: Path) -> None:
        with _blaming_the_file():
            self._book = xlrd.open_workbook(
                file_contents=file.read_bytes(),
                logfile=io.StringIO(),
                formatting_info=True,
                on_demand=True,
                ragged_rows=True,
            )
        self.names: list[str] = self._book.sheet_names()
        self._epoch = EPOCH_1904 if self._book.datemode else EPOCH_1900
        self._formats = {key: each.format_str or "" for key, each in self._book.format_map.items()}

    def named_tables(self, sheet: str) -> dict[str, Area]:
        return {}

    def rows(self, sheet: str, survey: Survey) -> SheetRows:
        with _blaming_the_file():
            loaded = self._book.sheet_by_name(sheet)
        _note_facts(loaded, survey.facts)
        style_at = cache(self._style)
        for row in range(loaded.nrows):
            cells: list[str] = []
            for column, (kind, value) in enumerate(zip(loaded.row_types(row), loaded.row_values(row), strict=True)):
                if kind == xlrd.XL_CELL_ERROR:
                    survey.put(cells, column, xlrd.error_text_from_code.get(value, "#ERROR"))
                elif kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    style = style_at(loaded.cell_xf_index(row, column))
                    if is_number := kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                        value = shown_number(float(value), style, self._epoch)
                    elif kind == xlrd.XL_CELL_BOOLEAN:
                        value = "true" if value else "false"
                    survey.put(cells, column, value)
                    survey.note_style(row, column, style, is_number)
            if cells:
                yield row, cells
                if survey.has_enough:
                    return

    def _style(self, index: int) -> Style:
        found = self._book.xf_list[index]
        return style_of(found.format_key, self._formats, found.alignment.indent_level)


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # xlrd meets damage with errors of every kind.
        raise protected() if "encrypted" in str(error) else damaged("a workbook", error) from None


def _note_facts(cells: xlrd.sheet.Sheet, facts: SheetFacts) -> None:
    facts.merges = [Area(top, left, bottom - 1, right - 1) for top, bottom, left, right in cells.merged_cells]
    for row, info in cells.rowinfo_map.items():
        if info.hidden:
            facts.hidden_rows.add(row, True)
        if info.outline_level:
            facts.outline_levels.add(row, info.outline_level)
    for column, info in cells.colinfo_map.items():
        if info.hidden:
            facts.hidden_columns.add(column, True)
