"""Choosing the delimiter, the quote and the escape from the first lines of a file."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.reading.cells import filled, kind
from tabulite_mcp.reading.lines import is_blank, records
from tabulite_mcp.reading.options import Dialect, ReadOptions

_DELIMITERS = "\t;|,"  # Rarest in running text first, which settles ties.
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "bar": "|", "space": " "}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_LEFTOVER = re.compile(r"[\t;|]|,(?! )")


def declared_delimiter(line: str) -> str | None:
    """The delimiter named by Excel's `sep=;` line."""
    match = _SEP_LINE.fullmatch(line)
    return match[1] if match else None


def choose_dialect(head: list[str], options: ReadOptions, declared: str | None) -> Dialect:
    given = options.delimiter and _NAMED.get(options.delimiter.lower(), options.delimiter)
    quote = _guess_quote(head) if options.quote is None else options.quote
    escape = "" if options.escape in (None, quote) else str(options.escape)
    if given is None:
        dialect = Dialect(declared or _guess_delimiter(head, quote, escape), quote, escape)
        dialect = replace(dialect, spaced=_is_spaced(head, dialect))
    else:
        spaced = len(given) == 2 and given[1] == " "
        dialect = Dialect(given[0] if spaced else given, quote, escape, spaced)
    marks = [mark for mark in (dialect.delimiter, quote, escape) if mark]
    if not dialect.delimiter or len(set("".join(marks)) - set("\r\n\0")) != len(marks) or max(map(len, marks)) > 1:
        raise TabuliteError(
            "invalid_argument",
            "delimiter, quote and escape must be three different single characters, none a line end. "
            'quote and escape may be "" for none, and delimiter may be "tab".',
        )
    if options.escape is None and quote and "\\" not in marks and any("\\" + quote in line for line in head):
        escaped = replace(dialect, escape="\\")
        if _lines_read(head, escaped) > _lines_read(head, dialect):
            return escaped
    return dialect


def _guess_quote(head: list[str]) -> str:
    first = next((line.strip() for line in head if line.strip()), "")
    return "'" if re.fullmatch(r"'[^']*'(?:[,;\t|] ?'[^']*')+", first) else '"'


def _lines_read(head: list[str], dialect: Dialect) -> int:
    """How far a strict reading gets."""
    reader, good = records(head, dialect), 0
    try:
        for _ in reader:
            good = reader.line_num
    except csv.Error:
        pass
    return good


def _rows(head: list[str], dialect: Dialect) -> list[list[str]]:
    rows = [row for row in islice(records(head, dialect, strict=False), 300) if not is_blank(row)]
    return [row for row in rows if not row[0].startswith("# ")] or rows


def _guess_delimiter(head: list[str], quote: str, escape: str) -> str:
    usable = [mark for mark in _DELIMITERS if mark not in (quote, escape)]
    tables = {mark: _rows(head, Dialect(mark, quote, escape, spaced=True)) for mark in usable}
    splitting = {mark: rows for mark, rows in tables.items() if _splits(head, mark, rows)}
    if not splitting:
        # One column. A comma will do unless values contain one, as in `3,50` or `Smith, John`.
        unused = (mark for mark in reversed(usable) if all(len(row) == 1 for row in tables[mark]))
        return max(unused, key=lambda mark: mark in ",\t", default="\x1f")
    starts = {mark: _table_start(rows) for mark, rows in splitting.items()}

    def score(mark: str) -> float:
        rows = splitting[mark][starts[mark] :]
        steadiness = Counter(map(len, rows)).most_common(1)[0][1] / len(rows)
        used = sum(len(row) - 1 for row in rows)
        leftover = sum(len(_LEFTOVER.findall(cell[:200])) for row in rows for cell in row if kind(cell) == "text")
        splits_header = starts[mark] == min(starts.values())
        return steadiness + 0.5 * used / (used + leftover) + 0.75 * splits_header

    return max(splitting, key=score)


def _table_start(rows: list[list[str]]) -> int:
    """The first of a run of rows that are split. Titles with a comma in them make no such run."""
    for start, row in enumerate(rows):
        run = rows[start : start + 6]
        usual = Counter(map(len, rows[start:])).most_common(1)[0][0]
        if len(row) > 1 and (all(len(other) > 1 for other in run) or (start == 0 and len(row) == usual > 2)):
            return start
    return next(start for start, row in enumerate(rows) if len(row) > 1)


def _splits(head: list[str], mark: str, rows: list[list[str]]) -> bool:
    """Whether `mark` separates columns, as opposed to occurring inside the values of one column."""
    split = [row for row in rows if len(row) > 1]
    if not split:
        return False
    if len(rows[0]) > 1:
        return not (mark == "," and len(split) < len(rows) and all(kind(",".join(row)) == "number" for row in rows))
    below = rows[rows.index(split[0]) :]
    if len(split) < max(2, 0.6 * len(below)):
        return False
    if mark == ",":
        # Under a lone heading, `3,50` and `Smith, John` are values. A table would have a header of its own.
        if sum(kind(",".join(row)) == "number" for row in split) >= 0.9 * len(split):
            return False
        prose = all(line.count(",") == line.count(", ") for line in head)
        if prose and all(kind(cell) != "number" for row in split for cell in row[1:]):
            return False
    return filled(split[0]) > 0


def _is_spaced(head: list[str], dialect: Dialect) -> bool:
    """Whether the writer put a space after every delimiter, in the header too."""
    if dialect.delimiter in " \t":
        return False
    rows = _rows(head, replace(dialect, spaced=False))
    table = [row for row in rows if len(row) > 1]
    # Inside quotes that follow a space, the plain reading splits too: those pieces prove nothing.
    plain = [row for row in table if not dialect.quote or dialect.quote not in "".join(row)]
    first_is_spaced = bool(table) and all(cell.startswith(" ") for cell in table[0][1:2])
    return (
        len(table) > 1
        and first_is_spaced
        and all(cell.startswith(" ") or not cell for row in plain for cell in row[1:])
    )
