"""The first pass over the sheets of an OpenDocument file. In this format a cell holds the text that it shows."""

import re
import zipfile
from itertools import product

from tabulite_mcp.reading.readers.sheet_styles import Style, padding
from tabulite_mcp.reading.readers.sheet_survey import Attributes, Survey, parse_xml
from tabulite_mcp.reading.sheet_facts import Area

_CELLS = ("table:table-cell", "table:covered-table-cell")
_HIDDEN = ("collapse", "filter")


def survey_ods(archive: zipfile.ZipFile) -> dict[str, Survey]:
    """Survey every sheet, since calamine loads them all."""
    found: dict[str, Survey] = {}
    survey = Survey()
    row = column = level = chars = 0
    height, has_text = 1, False
    cell: Attributes = {}
    texts: list[str] = []

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal survey, row, column, level, height, cell, chars, has_text
        if tag in _CELLS:
            cell, chars, has_text = attributes, len(attributes.get("office:string-value", "")), False
            texts.clear()
        elif tag == "text:p":
            chars, has_text = chars + sum(map(len, texts)), True
            texts.clear()
        elif tag == "table:table-row":
            column, height = 0, int(attributes.get("table:number-rows-repeated", 1))
            if attributes.get("table:visibility") in _HIDDEN:
                survey.facts.hidden_rows.add(row, True, height)
            if level:
                survey.facts.outline_levels.add(row, level, height)
        elif tag == "text:s":
            chars += int(attributes.get("text:c", 1))
        elif tag == "table:table-row-group":
            level += 1
        elif tag == "table:table-column":
            width = int(attributes.get("table:number-columns-repeated", 1))
            if attributes.get("table:visibility") in _HIDDEN:
                survey.facts.hidden_columns.add(column, True, width)
            column += width
        elif tag == "table:table":
            survey = found[attributes.get("table:name", "")] = Survey()
            row = column = 0

    def end(tag: str) -> None:
        nonlocal row, column, level
        if tag in _CELLS:
            width = int(cell.get("table:number-columns-repeated", 1))
            if "office:value-type" in cell or "office:value" in cell or "table:formula" in cell:
                survey.note(row, column)
                survey.repeated_chars += (chars + sum(map(len, texts))) * height * width
                if height * width > 1:
                    survey.note(row + height - 1, column + width - 1)
                survey.require_within_cell_limit()
                if cell.get("office:value-type") != "string" or cell.get("calcext:value-type") == "error":
                    shown = "".join(texts).strip() if has_text else None
                    _note_cells(survey, range(row, row + height), range(column, column + width), cell, shown)
            if "table:number-rows-spanned" in cell or "table:number-columns-spanned" in cell:
                down, across = (int(cell.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
                if down * across > 1:
                    survey.facts.merges.append(Area(row, column, row + down - 1, column + across - 1))
            column += width
        elif tag == "table:table-row":
            row += height
        elif tag == "table:table-row-group":
            level -= 1

    with archive.open("content.xml") as stream:
        parse_xml(stream, start, end, texts)
    return found


def _note_cells(survey: Survey, rows: range, columns: range, cell: Attributes, shown: str | None) -> None:
    """Note a repeated cell's error, uncalculated formula or currency, or the padding that its shown text implies."""
    kind = cell.get("office:value-type")
    if cell.get("calcext:value-type") == "error":
        for row, column in product(rows, columns):
            survey.note(row, column, shown or "")
    elif kind is None and shown is None and "office:value" not in cell:  # A result of "" has an empty paragraph.
        for row, column in product(rows, columns):
            survey.note_uncalculated(row, column, cell["table:formula"].removeprefix("of:"))
    elif currency := cell.get("office:currency"):
        for column in columns:
            survey.facts.currencies[column].add(rows.start, currency, len(rows))
    elif kind == "float" and shown and (shown.startswith("0") or "-" in shown):
        style = Style(padding(re.sub("[0-9]", "0", shown)))
        for row, column in product(rows, columns):
            survey.note_number(row, column, shown, style)
