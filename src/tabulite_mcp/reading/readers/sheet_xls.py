"""The first pass over a sheet of an .xls file."""

import io
from functools import cache
from pathlib import Path

import xlrd

from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, EPOCH_1904, Style, style_of
from tabulite_mcp.reading.readers.sheet_survey import Survey
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.tables import damaged


def survey_xls(file: Path, sheet: str) -> Survey:
    try:
        book = xlrd.open_workbook(file, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True)
        with book:
            cells = book.sheet_by_name(sheet)
    except Exception as error:  # xlrd meets damage with errors of every kind.
        raise damaged("a workbook", error) from None
    survey = Survey(EPOCH_1904 if book.datemode else EPOCH_1900)
    formats = {key: each.format_str or "" for key, each in book.format_map.items()}

    @cache
    def style(index: int) -> Style:
        return style_of(book.xf_list[index].format_key, formats, book.xf_list[index].alignment.indent_level)

    for row in range(cells.nrows):
        for column, kind in enumerate(cells.row_types(row)):
            if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                survey.note_number(row, column, cells.cell_value(row, column), style(cells.cell_xf_index(row, column)))
            elif kind == xlrd.XL_CELL_ERROR:
                survey.note(row, column, xlrd.error_text_from_code.get(cells.cell_value(row, column), "#ERROR"))
            elif kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                survey.note_text(row, column, style(cells.cell_xf_index(row, column)))
    facts = survey.facts
    facts.merges = [Area(top, left, bottom - 1, right - 1) for top, bottom, left, right in cells.merged_cells]
    for row, info in cells.rowinfo_map.items():
        if info.hidden:
            facts.hidden_rows.add(row, True)
        if info.outline_level:
            facts.outline_levels.add(row, info.outline_level)
    for column, info in cells.colinfo_map.items():
        if info.hidden:
            facts.hidden_columns.add(column, True)
    return survey
