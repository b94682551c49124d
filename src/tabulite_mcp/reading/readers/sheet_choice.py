"""Which sheet of a workbook to read: the one that is named, or the only one that is neither empty nor notes."""

import re
from collections.abc import Callable

from python_calamine import CalamineWorkbook, SheetTypeEnum

from tabulite_mcp.common.limits import MAX_WORKBOOK_BYTES
from tabulite_mcp.reading.readers.archives import require_safe_expansion
from tabulite_mcp.reading.readers.sheet_survey import Survey
from tabulite_mcp.reading.tables import ChoiceNeeded, choose, no_rows
from tabulite_mcp.specs.options import ReadOptions

_MOST_NOTE_ROWS, _MOST_NOTE_COLUMNS = 100, 26
_SENTENCE_WORDS = 5
_NOTES_NAME = re.compile(
    r"[\W\d_]*(?:(?:foot)?notes?|read[ _]?me|about|info(?:rmation)?|instructions?|cover(?: ?(?:sheet|page))?|contents"
    r"|intro(?:duction)?|disclaimer|metadata|methodology|help|hinweise?|erläuterungen|notas|lisez-moi|toelichting)\W*",
    re.IGNORECASE,
)


def choose_sheet(
    book: CalamineWorkbook, options: ReadOptions, survey_of: Callable[[str], Survey], stored_size: int
) -> tuple[str, Survey, list[str]]:
    """The sheet's name and survey, and the names of the pages of notes that were passed over."""
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        names = [choose("sheet", names, options.sheet)]
    elif options.range and ":" not in options.range and len(names) > 1:  # It may name one of Excel's tables.
        for name in names:
            survey = survey_of(name)
            if options.range.strip().casefold() in map(str.casefold, survey.facts.named_tables):
                return name, survey, []
    tables: dict[str, Survey] = {}
    notes: dict[str, Survey] = {}
    for name in names:
        if len(tables) < 2 and (survey := survey_of(name)).rows:
            may_be_notes = len(names) > 1 and survey.rows <= _MOST_NOTE_ROWS and survey.columns <= _MOST_NOTE_COLUMNS
            if may_be_notes:
                require_safe_expansion(stored_size, survey.repeated_chars, MAX_WORKBOOK_BYTES)
            (notes if may_be_notes and _is_notes(book, name) else tables)[name] = survey
    if len(found := tables or notes) > 1:
        raise ChoiceNeeded("sheet", [{"name": name} for name in names])
    if not found:
        raise no_rows()
    name = next(iter(found))
    return name, found[name], [other for other in notes if other != name]


def _is_notes(book: CalamineWorkbook, name: str) -> bool:
    """Whether a sheet is lines of prose, or is named as notes and holds no more than labels with a value each."""
    filled = ([cell for cell in row if cell != ""] for row in book.get_sheet_by_name(name).to_python())
    rows = [row for row in filled if row]
    labels = [row[0] for row in rows if isinstance(row[0], str)]
    widest = max(map(len, rows), default=0)
    if _NOTES_NAME.fullmatch(name):
        amounts = sum(isinstance(row[-1], int | float) for row in rows)
        return widest <= 2 and 2 * len(labels) > len(rows) >= 2 * amounts
    sentences = sum(len(label.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS for label in labels)
    return widest == 1 and len(labels) == len(rows) <= 2 * sentences
