"""What a cell looks like. These are loose hints for finding the table; the profiler decides types."""

import re
from collections import Counter
from collections.abc import Iterable

from tabulite_mcp.casting.dates import MONTH_NAME
from tabulite_mcp.casting.numbers import CURRENCY

_DIGITS = r"[.,]?[0-9](?:[.,'’\s]?[0-9])*\.?(?:[eE][+-]?[0-9]+)?"
_KINDS = {
    "date": re.compile(
        rf"(?:[0-9]{{1,4}}([-/.])[0-9]{{1,2}}\1[0-9]{{1,4}}"
        rf"|(?:[0-9]{{1,2}}[-/. ]+)?(?:{MONTH_NAME})[-/., ]+[0-9][0-9, ]*)"
        r"(?:[T ,]+[0-9]{1,2}:[0-9].*)?"
    ),
    "number": re.compile(rf"[-+−(]?(?:{CURRENCY})?\s*[-+−(]?{_DIGITS}\s*(?:{CURRENCY}|%)?[-)]?"),
    "time": re.compile(r"[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[AaPp][Mm])?"),
    "flag": re.compile("true|false|yes|no", re.IGNORECASE),
    "email": re.compile(r"[^@\s,;|]+@[^@\s,;|]+"),
    "url": re.compile(r"https?://[^\s,;|]+"),
}
_MISSING = {"", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}


def kind(cell: str) -> str:
    """One of the kinds above, `missing`, or `text`."""
    cell = cell.strip()
    if cell.lower() in _MISSING:
        return "missing"
    if len(cell) > 200:
        return "text"
    return next((name for name, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def usual_kind(cells: Iterable[str]) -> str:
    """The kind of most cells that are not missing; `text` when no other kind has a clear lead."""
    counts = Counter(map(kind, cells))
    del counts["missing"]
    return next((name for name, count in counts.items() if count >= 0.6 * counts.total()), "text")


def filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def at(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""


def row_text(row: list[str], delimiter: str = ",") -> str:
    """A row as a message shows it."""
    return delimiter.join(row).rstrip(delimiter + " ")
