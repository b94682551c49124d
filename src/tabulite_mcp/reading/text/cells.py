"""What a cell or a row looks like. These are loose hints for finding the table; the profiler decides types."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tabulite_mcp.casting import FORMATTED_REALS
from tabulite_mcp.casting.dates import MONTH_NAME
from tabulite_mcp.casting.numbers import CURRENCY

Rows = list[list[str]]

_LONGEST_VALUE = 200
_JUDGED_COLUMNS = 200
_DIGITS = r"[.,]?[0-9](?:[.,'’\s]?[0-9])*\.?(?:[eE][+-]?[0-9]+)?"
_KINDS = {
    "missing": re.compile(r"[-–—=+:*?._]*|n/?a|#n/a|nan|null|none|\\n", re.IGNORECASE),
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
    """One of the kinds above, or `text`."""
    cell = cell.strip()
    return "text" if len(cell) > _LONGEST_VALUE else _kind(cell)


@lru_cache(maxsize=1 << 14)
def _kind(cell: str) -> str:
    return next((name for name, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def is_number(text: str) -> bool:
    """Stricter than `kind`: whether some cast reads it."""
    return any(cast.read(text) is not None for cast in FORMATTED_REALS)


def usual_kind(cells: Iterable[str]) -> str:
    """The kind of most cells that are not missing; `text` when no other kind has a clear lead."""
    counts = Counter(map(kind, cells))
    del counts["missing"]
    return next((name for name, count in counts.items() if count >= 0.6 * counts.total()), "text")


def value_columns(rows: Rows) -> dict[int, str]:
    """The columns that hold numbers, dates and the like, each with its kind."""
    width = min(max(map(len, rows), default=0), _JUDGED_COLUMNS)
    kinds = {index: usual_kind(column(rows, index)) for index in range(width)}
    return {index: usual for index, usual in kinds.items() if usual != "text"}


def column(rows: Rows, index: int) -> list[str]:
    return [at(row, index) for row in rows]


def at(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def filled(row: list[str]) -> int:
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
