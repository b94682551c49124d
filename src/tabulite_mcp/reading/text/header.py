"""Whether a row names the columns below it."""

import re
from collections import Counter
from itertools import chain, pairwise

from tabulite_mcp.reading.text.cells import Rows, at, column, kind, value_columns

_BODY_ROWS = 100
_RECENT_YEARS = range(2001, 2036)
_YEAR = re.compile(r"\s*(?:1[89]|2[01])[0-9]{2}\s*")
_PROMPT = re.compile(r"\?|:\s*$|^\W*(?:please|describe|tell us|Q?[0-9]+[.):])", re.IGNORECASE)
# Common as the name of a column and rare as a value. They only settle what the values leave open.
_HEADER_WORD = re.compile(
    r"(?:(?:first|last|full|user)[ _]?)?name|[a-z]+_(?:id|name|code|date)|id|code|iso|sku|key|value|label|title|type"
    r"|category|description|status|date|time|timestamp|year|month|country|region|state|city|address|e-?mail"
    r"|product|item|customer|amount|price|quantity|qty|count|datum|betrag|land|nom|pays|nombre|fecha",
    re.IGNORECASE,
)


def header_words(row: list[str]) -> int:
    return sum(1 for cell in row if _HEADER_WORD.fullmatch(cell.strip()))


def is_header(row: list[str], body: Rows) -> bool:
    """A first row is a header unless it looks like the data below it."""
    body = [other for other in body if other != row] or body
    labels, values = _labels_and_values(row, body[:_BODY_ROWS])
    if values:
        return _numbers_are_names(row, body, labels, values)
    if labels:
        return True
    figures = [cell for cell in row if kind(cell) in ("number", "date")]
    if figures and (not body or all(kind(cell) != "text" for cell in row)):
        return bool(header_words(row)) or all(_YEAR.fullmatch(cell) for cell in figures)
    return not _words_are_values(row, body)


def is_visible_header(row: list[str], body: Rows) -> bool:
    """Whether `row` is plainly a header: it names columns of values, which begin right under it."""
    labels, values = _labels_and_values(row, body)
    if not (labels or values) or (values and not _numbers_are_names(row, body, labels, values)):
        return False
    kinds = value_columns(body)
    under = (
        [kind(at(other, index)) == kinds[index] for index in labels + values if kind(at(other, index)) != "missing"]
        for other in body
    )
    first = next(matches for matches in under if matches)
    return 2 * sum(first) > len(first)


def is_second_header(row: list[str], body: Rows) -> bool:
    """Whether the row under the header holds units or more names, where the rows below hold values."""
    labels, values = _labels_and_values(row, body[:_BODY_ROWS])
    if len(body) < 2 or values:
        return False
    if not labels:  # A dash stands for "no unit".
        return {cell.strip() for cell in row} == {"", "-"} and bool(value_columns(body[:_BODY_ROWS]))
    is_unit = re.fullmatch(r"\s*[(\[].*[)\]]\s*", row[labels[0]])
    return len({row[index] for index in labels}) > 1 or not row[0].strip() or bool(is_unit or header_words(row))


def _labels_and_values(row: list[str], body: Rows) -> tuple[list[int], list[int]]:
    """Of the columns of values, those where the row's cell stands out and those where it is one more value."""
    labels, values = [], []
    for index, usual in value_columns(body).items():
        cell = at(row, index)
        if kind(cell) == usual:
            values.append(index)
        elif kind(cell) != "missing" and cell not in column(body, index):
            labels.append(index)
    return labels, values


def _numbers_are_names(row: list[str], body: Rows, labels: list[int], values: list[int]) -> bool:
    """Whether cells that could be values name their columns, as years, sizes and positions do."""
    cells, words = [row[index].strip() for index in values], header_words(row)
    if len(labels) > len(values) or words > 1 or (words and labels):
        return True
    if not all(re.fullmatch("[0-9]{1,9}%?", cell) for cell in cells):
        return False
    numbers = [int(cell.rstrip("%")) for cell in cells]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    columns = [[cell.strip() for cell in column(body, index) if kind(cell) == "number"] for index in values]
    below = list(chain.from_iterable(columns))
    if all(_YEAR.fullmatch(cell) for cell in cells):
        is_lone = len(row) == 1 and _has_like_amounts(columns[0])
        return bool(words) or (_years_stand_out(numbers, columns) and not is_lone and not _words_are_values(row, body))
    # A data frame without names counts its columns from 0, beside a blank corner or above fractions.
    if numbers == list(range(len(numbers))):
        has_corner = not row[0].strip() and all(column(body, 0))
        if has_corner or (len(numbers) == len(row) > 1 and not any(map(str.isdigit, below))):
            return True
    return len(numbers) > 2 and bool(words or labels)


def _years_stand_out(years: list[int], columns: list[list[str]]) -> bool:
    if len(years) > 2 and abs(years[-1] - years[0]) == len(years) - 1:
        return True
    of_years = [below for below in columns if all(map(_YEAR.fullmatch, below))]
    if of_years == columns or any(len(below) > 2 for below in of_years):
        return False
    if len(years) > 1:
        return True
    # One 2000 or 1850 above 350 and 4100 is an amount like them, and so is 2024 among amounts that close in on it.
    is_amid = 2 * sum(cell.isdecimal() and 1500 <= int(cell[:5]) <= 2500 for cell in columns[0]) > len(columns[0]) > 2
    return (years[0] in _RECENT_YEARS and not is_amid) or not _has_like_amounts(columns[0])


def _has_like_amounts(below: list[str]) -> bool:
    return any(cell.isdecimal() and 3 <= len(cell) <= 5 for cell in below)


def _words_are_values(row: list[str], body: Rows) -> bool:
    cells = [(index, cell) for index, cell in enumerate(row[:200]) if not _YEAR.fullmatch(cell)]
    votes = Counter(_text_vote(cell, column(body, index)) for index, cell in cells)
    return votes["data"] > votes["header"]


def _text_vote(cell: str, below: list[str]) -> str:
    """Whether a cell above a column of text repeats its values or their shape, or stands out from them."""
    values = Counter(value for value in below if value.strip())
    is_ticked = list(values) == [cell] and values.total() < len(below)  # A form writes Vegan under Vegan, or nothing.
    if is_ticked:
        return "unsure"
    if values[cell] > header_words([cell]):
        return "data"
    if not cell.strip() or values.total() < 3:
        return "unsure"
    if header_words([cell]) and not values[cell]:
        return "header"
    if _is_sentence(cell) and 2 * sum(map(_is_sentence, values.elements())) > values.total():
        return "data"
    shape, count = Counter(map(_shape, values.elements())).most_common(1)[0]
    if count >= 0.9 * values.total() and ("9" in shape or (values.total() > 4 and shape in ("AA", "AAA"))):
        return "data" if _shape(cell) == shape else "header"
    return "header" if len(values) <= values.total() / 4 and not values[cell] else "unsure"


def _is_sentence(cell: str) -> bool:
    """A statement, as reviews and messages hold. The long headers of a survey ask or introduce."""
    words = cell[:500].split()
    return len(words) >= 4 and not _PROMPT.search(cell[:500]) and (len(words) >= 8 or words[-1][-1] in ".!")


def _shape(cell: str) -> str:
    return "A" * len(cell) if re.fullmatch("[A-Z]{2,3}", cell) else re.sub("[0-9]+", "9", cell[:200])
