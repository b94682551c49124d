"""What a cell or a row looks like. These are loose hints for finding the table; the profiler decides types."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tabulite_mcp.casting import FORMATTED_REALS
from tabulite_mcp.casting.dates import MONTH_NAME
from tabulite_mcp.casting.numbers import CURRENCY

Rows = list[list[str]]

_LONGEST_VALUE = 200  # A longer cell is text, without a test.
_JUDGED_COLUMNS = 200
# Digits with any grouping and decimal marks, and an optional exponent: 1,234.5 or 1 234,5 or .5e3.
_DIGITS = r"[.,]?[0-9](?:[.,'’\s]?[0-9])*\.?(?:[eE][+-]?[0-9]+)?"
# Tried in this order; the first that matches the whole cell wins.
_KINDS = {
    "missing": re.compile(r"[-–—=+:*?._]*|n/?a|#n/a|nan|null|none|\\n", re.IGNORECASE),
    # 31/01/2025 or 2025-01-31; a period such as 2025-01, 2025M01 or 2025 Q1; 31 Jan 2025. A time may follow.
    "date": re.compile(
        rf"(?:[0-9]{{1,4}}([-/.])[0-9]{{1,2}}\1[0-9]{{1,4}}|[12][0-9]{{3}}(?:[-/M][01][0-9]|[- ]?Q[1-4])"
        rf"|(?:[0-9]{{1,2}}[-/. ]+)?(?:{MONTH_NAME})[-/., ]+[0-9][0-9, ]*)"
        r"(?:[T ,]+[0-9]{1,2}:[0-9].*)?"
    ),
    "number": re.compile(rf"[-+−–(]?(?:{CURRENCY})?\s*[-+−–(]?{_DIGITS}\s*(?:{CURRENCY}|%)?[-)]?"),
    "time": re.compile(r"[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[AaPp][Mm])?"),
    "flag": re.compile("true|false|yes|no", re.IGNORECASE),
    "email": re.compile(r"[^@\s,;|]+@[^@\s,;|]+"),
    "url": re.compile(r"https?://[^\s,;|]+"),
    "hash": re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){4,}", re.IGNORECASE),
}


def kind(cell: str) -> str:
    """What the cell looks like: a key of `_KINDS`, such as `number` or `date`, or else `text`."""
    cell = cell.strip()
    return "text" if len(cell) > _LONGEST_VALUE else _kind(cell)


@lru_cache(maxsize=1 << 14)
def _kind(cell: str) -> str:
    return next((name for name, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def is_number(text: str) -> bool:
    """Whether some number format reads the text. This is stricter than `kind`, which also accepts `1,2,3`."""
    return any(cast.read(text) is not None for cast in FORMATTED_REALS)


def usual_kind(cells: Iterable[str]) -> str:
    """The kind of at least 60% of the cells that are not missing, or `text` if there is no such kind."""
    counts = Counter(map(kind, cells))
    del counts["missing"]
    return next((name for name, count in counts.items() if count >= 0.6 * counts.total()), "text")


def value_columns(rows: Rows) -> dict[int, str]:
    """The kind of each column that is not text, by index: `{1: "date", 3: "number"}`.

    This package calls these "value columns". They are the best evidence of where a table starts and ends, since a
    header, title or note has text where they have numbers or dates.
    """
    width = min(max(map(len, rows), default=0), _JUDGED_COLUMNS)
    kinds = {index: usual_kind(column(rows, index)) for index in range(width)}
    return {index: usual for index, usual in kinds.items() if usual != "text"}


def column(rows: Rows, index: int) -> list[str]:
    return [at(row, index) for row in rows]


def at(row: list[str], index: int) -> str:
    """The cell at `index`, or an empty one if the row is shorter."""
    return row[index] if index < len(row) else ""


def filled(row: list[str]) -> int:
    """The number of cells that are not blank."""
    return sum(1 for cell in row if cell.strip())


def extent(row: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)


def is_prose(row: list[str]) -> bool:
    """Whether the row is one phrase that its own commas have split: `Sales by day, region`."""
    rest = row[1 : extent(row)]
    return bool(rest) and not row[0].startswith(" ") and all(re.match(r" \S", cell) for cell in rest)


def is_rule(row: list[str]) -> bool:
    """Whether the row is a drawn line, as database shells print under a header."""
    text = "".join(row)
    return not text.strip("-=_+:| ") and any(re.search("[-=_]{3}", cell) for cell in row)


def row_text(row: list[str], delimiter: str = ",") -> str:
    """A row as a message shows it."""
    return delimiter.join(row).rstrip(delimiter + " ")
