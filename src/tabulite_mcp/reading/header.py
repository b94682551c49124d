"""Finding where the table starts, and whether its first row names the columns."""

import re
from collections import Counter
from itertools import pairwise

from tabulite_mcp.reading.cells import at, filled, kind, usual_kind

_MAX_TITLE_ROWS = 60
_BODY_ROWS = 100
_YEAR = re.compile(r"\s*(?:1[89]|2[01])[0-9]{2}\s*")
_COMMENT = re.compile(r"#+(?:\s|$)|//|```")

Rows = list[list[str]]


def count_titles(rows: Rows, after_blank: list[bool]) -> int:
    """How many of `rows`, which are not blank, stand above the table."""
    if len(rows) < 2:
        return 0
    width = _usual_width(rows)
    if width == 1:
        return _titles_of_one_column(rows, after_blank)
    last = min(len(rows) - 1, _MAX_TITLE_ROWS)
    start = 0
    while start < last and _is_comment(rows, start, width):
        start += 1
    # Below any titles stands a row that labels columns of numbers or dates, and is fuller than they are.
    for index in range(start, last):
        row, above = rows[index], rows[start:index]
        if not _labels_values(row, rows[index + 1 :]) or filled(row) < 2:
            continue
        below = rows[index + 1]
        if _labels_values(below, rows[index + 2 :]) and _names(below) > _names(row) + (not row[0].strip()):
            continue
        is_fullest = all(_names(other) < _names(row) for other in above)
        if (is_fullest and filled(row) > width / 2) or after_blank[index] or all(filled(o) == 1 for o in above):
            return index
        break
    # Without such a row, only a lone cell is known for a title.
    index = start
    while index < last and filled(rows[index]) == 1 and _is_lone_title(rows, after_blank, index, width):
        index += 1
    for gap in range(index + 1, last):
        if filled(rows[gap - 1]) > max(2, width / 2) or filled(rows[gap - 1]) >= width:
            break
        if after_blank[gap] and filled(rows[gap]) >= width and all(kind(cell) == "text" for cell in rows[gap][:width]):
            return gap
    return index


def _usual_width(rows: Rows) -> int:
    """Up to the last cell that is filled, in the fuller rows of the table's lower part."""
    extents = sorted(max(index for index, cell in enumerate(row, 1) if cell.strip()) for row in rows[len(rows) // 3 :])
    width = extents[len(extents) * 3 // 4]
    return width if width > 1 else min(2, max(map(filled, rows)))


def _names(row: list[str]) -> int:
    return len({cell.strip() for cell in row} - {""})


def _titles_of_one_column(rows: Rows, after_blank: list[bool]) -> int:
    # Blank lines between values are common here, so a gap alone does not end a title.
    for index in range(min(len(rows) - 1, 6) - 1, 0, -1):
        if after_blank[index] and _labels_values(rows[index], rows[index + 1 :]):
            return index if all(kind(row[0]) == "text" for row in rows[:index]) else 0
    return next((index for index, row in enumerate(rows[:-1]) if not re.match(r"# \w+ |```", row[0])), 0)


def _is_comment(rows: Rows, index: int, width: int) -> bool:
    """`# exported today` is a comment; `#,name` and `# of items,name` are headers."""
    row = rows[index]
    if not _COMMENT.match(row[0]):
        return False
    following = rows[index + 1]
    if _COMMENT.match(following[0]):
        return not _COMMENT.match(rows[-1][0]) or filled(row) == 1
    return filled(row) == 1 or (len(row) < width and len(following) >= width and row[0].strip() != "#")


def _is_lone_title(rows: Rows, after_blank: list[bool], index: int, width: int) -> bool:
    row = rows[index]
    if len(row) == 1 or after_blank[index + 1]:
        return True
    # Padded to the table's width, it may be a header with blank names. Then data follows it.
    following = next((other for other in rows[index + 1 :] if filled(other) > 1), [])
    all_text = all(kind(cell) == "text" for cell in following[:width])
    return bool(row[0].strip()) and (" " in row[0].strip() or (width > 2 and all_text))


def _typed_columns(row: list[str], body: Rows) -> list[tuple[str, str, list[str]]]:
    """For each column of numbers, dates and the like: the row's cell, the kind, and the cells below."""
    columns = ((cell, [at(other, index) for other in body[:_BODY_ROWS]]) for index, cell in enumerate(row))
    return [(cell, usual, below) for cell, below in columns if (usual := usual_kind(below)) != "text"]


def _labels_values(row: list[str], body: Rows) -> bool:
    """Whether `row` is visibly a header: labels or years above columns of values."""
    typed = [column for column in _typed_columns(row, body) if column[0].strip()]
    if not typed:
        return False
    labels = sum(kind(cell) not in (usual, "missing") and cell not in below for cell, usual, below in typed)
    return labels > len(typed) / 2 or _is_years(typed)


def _is_years(typed: list[tuple[str, str, list[str]]]) -> bool:
    numeric = [(cell, below) for cell, usual, below in typed if kind(cell) == usual]
    if not numeric or not all(_YEAR.fullmatch(cell) for cell, _ in numeric):
        return False
    steps = {int(later) - int(earlier) for (earlier, _), (later, _) in pairwise(numeric)}
    if steps in ({1}, {-1}) and len(numeric) > 2:
        return True
    ordered = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return ordered and not all(_YEAR.fullmatch(cell) or not cell for _, below in numeric for cell in below[:3])


def is_header(row: list[str], body: Rows) -> bool:
    """A first row is a header unless it looks like the data below it."""
    if not body:
        return any(kind(cell) == "text" for cell in row) or all(_YEAR.fullmatch(cell) for cell in row)
    body = [other for other in body if other != row] or body
    typed = [column for column in _typed_columns(row, body) if kind(column[0]) != "missing"]
    if typed:
        has_label = any(kind(cell) != usual and cell not in below for cell, usual, below in typed)
        return has_label or _is_years(typed)
    if any(kind(cell) in ("number", "date") for cell in row) and all(kind(cell) != "text" for cell in row):
        return all(_YEAR.fullmatch(cell) for cell in row if cell.strip())
    votes = Counter(_text_vote(cell, [at(other, index) for other in body]) for index, cell in enumerate(row))
    return not votes["data"] or votes["header"] > 0


def _text_vote(cell: str, below: list[str]) -> str:
    """Whether a cell above a column of text repeats its values or their shape, or stands out from them."""
    values = Counter(value for value in below if value.strip())
    if not cell.strip() or values.total() < 3:
        return "unsure"
    if values[cell] >= 2:
        return "data"
    shape, count = Counter(map(_shape, values.elements())).most_common(1)[0]
    if "9" in shape and count >= 0.9 * values.total():
        return "data" if _shape(cell) == shape else "header"
    return "header" if len(values) <= values.total() / 4 and not values[cell] else "unsure"


def _shape(cell: str) -> str:
    return re.sub("[0-9]+", "9", cell[:200])


def is_second_header(row: list[str], body: Rows) -> bool:
    """Whether the row under the header holds units or more names, where the rows below hold values."""
    typed = [(cell, usual, below) for cell, usual, below in _typed_columns(row, body) if kind(cell) != "missing"]
    if len(body) < 2 or not typed or any(kind(cell) == usual or cell in below for cell, usual, below in typed):
        return False
    return len(typed) > 1 or not row[0].strip() or bool(re.fullmatch(r"\s*[(\[].*[)\]]\s*", typed[0][0]))
