"""Whether a row names the columns below it.

The main evidence is the value columns (numbers, dates and the like). Above one of those, a cell is a "label" if it is
of another kind, as `price` is above 3.50, and a "value" if it is of the same kind. `body` is the rows below.
"""

import re
from collections import Counter
from itertools import chain, pairwise

from tabulite_mcp.reading.text.cells import Rows, at, column, kind, usual_kind, value_columns

_BODY_ROWS = 100
_RECENT_YEARS = range(2001, 2036)
_YEAR = re.compile(r"\s*(?:1[89]|2[01])[0-9]{2}\s*")  # 1800 to 2199.
# A survey question used as a header: "How old are you?", "Your name:", "Please describe …", "Q3. …".
_PROMPT = re.compile(r"\?|:\s*$|^\W*(?:please|describe|tell us|Q?[0-9]+[.):])", re.IGNORECASE)
# Words that are common as column names and rare as values. They decide only when the values do not.
_HEADER_WORD = re.compile(
    r"(?:(?:first|last|full|user)[ _]?)?name|[a-z]+_(?:id|name|code|date)|id|code|iso|sku|key|value|label|title|type"
    r"|category|description|status|date|time|timestamp|year|month|country|region|state|city|address|e-?mail"
    r"|product|item|customer|amount|price|quantity|qty|count|datum|betrag|land|nom|pays|nombre|fecha",
    re.IGNORECASE,
)
# What people type where a figure is missing.
_PLACEHOLDER = re.compile(
    r"pending|unknown|missing|tb[acd]|n\.? ?[ad]\.?|nil|closed|cancell?ed|absent|error|free"
    r"|#[A-Z/0]+[!?]|not (?:\w+ )?(?:known|available|applicable|given|set)|see (?:notes?|below|above)",
    re.IGNORECASE,
)


def is_names(row: list[str]) -> bool:
    """Whether every cell could name a column: it is a word, a year or a date, and no stand-in for a figure."""
    return all(
        (kind(cell) in ("text", "missing", "date", "flag") or _YEAR.fullmatch(cell))
        and not _PLACEHOLDER.fullmatch(cell.strip())
        for cell in row[:200]
    )


def header_words(row: list[str]) -> int:
    """How many cells are typical column names, such as `id` or `price`."""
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
    """Whether the values show that `row` is a header: it names value columns, and they begin right under it.

    Unlike `is_header`, this is false when there is no evidence, as in a table of text alone.
    """
    labels, values = _labels_and_values(row, body)
    if not (labels or values) or (values and not _numbers_are_names(row, body, labels, values)):
        return False
    kinds = value_columns(body)
    under = (
        [kind(at(other, index)) == kinds[index] for index in labels + values if kind(at(other, index)) != "missing"]
        for other in body
    )
    # In the first row that has any of those cells, most must be of their column's kind.
    first = next(matches for matches in under if matches)
    return 2 * sum(first) > len(first)


def is_second_header(row: list[str], body: Rows) -> bool:
    """Whether the row under the header holds units or more names, where the rows below hold values."""
    if len(body) > 1 and (_numbers_the_columns(row, body) or _asks_questions(row, body)):
        return True
    labels, values = _labels_and_values(row, body[:_BODY_ROWS])
    if len(body) < 2 or values:
        return False
    if not labels:  # A dash stands for "no unit".
        return {cell.strip() for cell in row} == {"", "-"} and bool(value_columns(body[:_BODY_ROWS]))
    is_unit = re.fullmatch(r"\s*[(\[].*[)\]]\s*", row[labels[0]])
    return len({row[index] for index in labels}) > 1 or not row[0].strip() or bool(is_unit or header_words(row))


def _numbers_the_columns(row: list[str], body: Rows) -> bool:
    """Whether the row is `1, 2, 3` or `(1), (2), (3)`, as in official statistics, also above a column of text."""
    is_count = [cell.strip("() ") for cell in row] == [str(number) for number in range(1, len(row) + 1)]
    return is_count and len(row) > 2 and "text" in (usual_kind(column(body[:_BODY_ROWS], index)) for index in (0, 1))


def _asks_questions(row: list[str], body: Rows) -> bool:
    """Whether most cells are questions, and none of those below them is."""
    asking = [index for index, cell in enumerate(row) if cell.rstrip().endswith("?") and " " in cell]
    is_answered = not any(at(other, index).rstrip().endswith("?") for index in asking for other in body[:_BODY_ROWS])
    return len(asking) > max(1, len(row) / 2) and is_answered


def _labels_and_values(row: list[str], body: Rows) -> tuple[list[int], list[int]]:
    """The indexes of the value columns where `row` has a label, and of those where it has one more value."""
    labels, values = [], []
    for index, usual in value_columns(body).items():
        cell = at(row, index)
        if kind(cell) == usual:
            values.append(index)
        elif kind(cell) != "missing" and cell not in column(body, index):
            labels.append(index)
    return labels, values


def _numbers_are_names(row: list[str], body: Rows, labels: list[int], values: list[int]) -> bool:
    """Whether cells that could be data are column names, as in `country,2022,2023` or `model,36,38,40`."""
    cells, words = [row[index].strip() for index in values], header_words(row)
    if len(labels) > len(values) or words > 1 or (words and labels):
        return True
    if not all(re.fullmatch("[0-9]{1,9}%?", cell) for cell in cells):
        return False
    numbers = [int(cell.rstrip("%")) for cell in cells]
    # Numbers that name columns are in order, rising or falling.
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    columns = [[cell.strip() for cell in column(body, index) if kind(cell) == "number"] for index in values]
    below = list(chain.from_iterable(columns))
    if all(_YEAR.fullmatch(cell) for cell in cells):
        is_lone_amount = len(row) == 1 and _has_year_sized_amounts(columns[0])
        return bool(words) or (
            _years_stand_out(numbers, columns) and not is_lone_amount and not _words_are_values(row, body)
        )
    # pandas numbers unnamed columns 0, 1, 2 … Believe that if the row starts with the blank cell above an index
    # column, or if no number below it is a plain integer.
    if numbers == list(range(len(numbers))):
        has_corner = not row[0].strip() and all(column(body, 0))
        if has_corner or (len(numbers) == len(row) > 1 and not any(map(str.isdigit, below))):
            return True
    return len(numbers) > 2 and bool(words or labels)


def _years_stand_out(years: list[int], columns: list[list[str]]) -> bool:
    """Whether numbers that look like years are column names. `columns` holds the numbers under each.

    Three or more consecutive years are. Years above more years are data.
    """
    if len(years) > 2 and abs(years[-1] - years[0]) == len(years) - 1:
        return True
    of_years = [below for below in columns if all(map(_YEAR.fullmatch, below))]
    if of_years == columns or any(len(below) > 2 for below in of_years):
        return False
    if len(years) > 1:
        return True
    # A single "year" may be an amount: 1850 above 350 and 4100 is one. A recent year such as 2024 is taken for a
    # name, unless most of the amounts below are close to it.
    is_among_close_amounts = (
        2 * sum(cell.isdecimal() and 1500 <= int(cell[:5]) <= 2500 for cell in columns[0]) > len(columns[0]) > 2
    )
    return (years[0] in _RECENT_YEARS and not is_among_close_amounts) or not _has_year_sized_amounts(columns[0])


def _has_year_sized_amounts(below: list[str]) -> bool:
    return any(cell.isdecimal() and 3 <= len(cell) <= 5 for cell in below)


def _words_are_values(row: list[str], body: Rows) -> bool:
    """Whether more of the row's cells look like the text below them than stand out from it."""
    cells = [(index, cell) for index, cell in enumerate(row[:200]) if not _YEAR.fullmatch(cell)]
    votes = Counter(_text_vote(cell, column(body, index)) for index, cell in cells)
    return votes["data"] > votes["header"]


def _text_vote(cell: str, below: list[str]) -> str:
    """What a cell above a column of text suggests its row is: `data`, `header` or `unsure`."""
    values = Counter(value for value in below if value.strip())
    # Checkbox columns repeat their header or are blank, so a repeat does not prove that this row is data.
    is_checkbox = list(values) == [cell] and values.total() < len(below)
    if is_checkbox:
        return "unsure"
    # The cell occurs again below. A typical column name must do so twice to count as data.
    if values[cell] > header_words([cell]):
        return "data"
    if not cell.strip() or values.total() < 3:
        return "unsure"
    if header_words([cell]) and not values[cell]:
        return "header"
    if _is_sentence(cell) and 2 * sum(map(_is_sentence, values.elements())) > values.total():
        return "data"
    # In a column of codes such as INV-001 or DE, the cell is data if it has the same shape.
    shape, count = Counter(map(_shape, values.elements())).most_common(1)[0]
    if count >= 0.9 * values.total() and ("9" in shape or (values.total() > 4 and shape in ("AA", "AAA"))):
        return "data" if _shape(cell) == shape else "header"
    # In a column of a few categories, a cell that is none of them is a name.
    return "header" if len(values) <= values.total() / 4 and not values[cell] else "unsure"


def _is_sentence(cell: str) -> bool:
    """Whether the cell is a statement, as in a review or message. A survey's question is not: it may be a header."""
    words = cell[:500].split()
    return len(words) >= 4 and not _PROMPT.search(cell[:500]) and (len(words) >= 8 or words[-1][-1] in ".!")


def _shape(cell: str) -> str:
    """The pattern of a code: `INV-001` gives `INV-9`, and `DE` gives `AA`."""
    return "A" * len(cell) if re.fullmatch("[A-Z]{2,3}", cell) else re.sub("[0-9]+", "9", cell[:200])
