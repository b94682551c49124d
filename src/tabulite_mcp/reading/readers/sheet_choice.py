"""Which sheet of a workbook to read: the one that is named, or the only one that is neither empty nor notes."""

import re
from contextlib import closing

from tabulite_mcp.reading.readers.sheet_survey import Book, Survey
from tabulite_mcp.reading.tables import ChoiceNeeded, choose, no_rows
from tabulite_mcp.reading.text.cells import Rows
from tabulite_mcp.specs.options import ReadOptions

_MOST_NOTE_ROWS, _MOST_NOTE_COLUMNS = 100, 26
_SENTENCE_WORDS = 5
# Numbers and booleans as the readers write them, and then those or a date or time.
_STORED_NUMBER = re.compile(r"-?\d+(?:\.\d*[1-9])?(?:e[-+]\d+)?|true|false")
_STORED_VALUE = re.compile(rf"{_STORED_NUMBER.pattern}|\d{{4}}-\d\d-\d\d[ \d:.]*|-?\d+:\d\d:[\d.]+")
_NOTES_NAME = re.compile(
    r"[\W\d_]*(?:(?:foot)?notes?|read[ _]?me|about|info(?:rmation)?|instructions?|cover(?: ?(?:sheet|page))?|contents"
    r"|intro(?:duction)?|disclaimer|metadata|methodology|help|hinweise?|erläuterungen|notas|lisez-moi|toelichting)\W*",
    re.IGNORECASE,
)


def choose_sheet(book: Book, options: ReadOptions) -> tuple[str, list[str]]:
    """The sheet's name, and the names of the pages of notes that were passed over."""
    names = book.names
    if options.sheet is not None:
        return choose("sheet", names, options.sheet), []
    if len(names) == 1:
        return names[0], []
    if options.range and ":" not in options.range:  # It may name one of Excel's tables.
        for name in names:
            if options.range.strip().casefold() in map(str.casefold, book.named_tables(name)):
                return name, []
    tables: list[str] = []
    notes: list[str] = []
    for name in names:
        if len(tables) < 2 and (rows := _small_sheet(book, name)) != []:
            (notes if rows and _is_notes(name, rows) else tables).append(name)
    if len(found := tables or notes) > 1:
        raise ChoiceNeeded("sheet", [{"name": name} for name in names])
    if not found:
        raise no_rows()
    return found[0], [other for other in notes if other != found[0]]


def _small_sheet(book: Book, name: str) -> Rows | None:
    """The sheet's rows, or None as soon as it is too large for a page of notes."""
    survey, found = Survey(), {}
    with closing(book.rows(name, survey)) as rows:
        for number, cells in rows:
            if not 0 <= number < _MOST_NOTE_ROWS or survey.columns > _MOST_NOTE_COLUMNS:
                return None
            found[number] = cells
    return list(found.values())


def _is_notes(name: str, sheet: Rows) -> bool:
    """Whether a sheet is lines of prose, or is named as notes and holds no more than labels with a value each."""
    rows = [filled for row in sheet if (filled := list(filter(None, row)))]
    labels = [row[0] for row in rows if not _STORED_VALUE.fullmatch(row[0])]
    widest = max(map(len, rows), default=0)
    if _NOTES_NAME.fullmatch(name):
        amounts = sum(bool(_STORED_NUMBER.fullmatch(row[-1])) for row in rows)
        return widest <= 2 and 2 * len(labels) > len(rows) >= 2 * amounts
    sentences = sum(len(label.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS for label in labels)
    return widest == 1 and len(labels) == len(rows) <= 2 * sentences
