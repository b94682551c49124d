"""Lines and records of a text file, with errors that name the line and the option that helps."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.reading.text.cells import Rows, is_rule
from tabulite_mcp.reading.text.marks import Dialect

if TYPE_CHECKING:
    from _csv import Reader

JUDGED_ROWS = 300  # How many rows a guess at the dialect looks at.
_BLOCK_CHARS = 1 << 16
# Stands in for bytes that do not decode, so that their line can be found. Valid text has no lone surrogate.
_UNDECODABLE = "\udfff"
codecs.register_error("tabulite_mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))
csv.field_size_limit(MAX_ROW_BYTES)


@contextmanager
def open_text(file: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with file.open(encoding=encoding, newline="") as stream:
            yield stream
    except UnicodeError:
        raise TabuliteError(
            "bad_encoding",
            f"Line {_undecodable_line(file, encoding)} has bytes that are not valid {encoding}. Pass the "
            "file's real encoding as the encoding option (cp1252, latin-1, utf-16, shift_jis …), or save "
            "the file as UTF-8.",
        ) from None


def _undecodable_line(file: Path, encoding: str) -> int:
    with file.open(encoding=encoding, errors="tabulite_mark", newline="") as stream:
        try:
            return next((number for number, line in enumerate(lines(stream), 1) if _UNDECODABLE in line), 1)
        except UnicodeError:  # UTF-16 without its byte-order mark.
            return 1


def lines(stream: TextIO) -> Iterator[str]:
    """The lines of `stream`, without a byte-order mark. A line over the size limit is refused before it is all read."""
    return chain.from_iterable(line_blocks(stream))


def line_blocks(stream: TextIO) -> Iterator[list[str]]:
    """The same lines in lists of about 64 KB, which is faster than checking them one at a time."""
    count = 0
    while text := stream.read(_BLOCK_CHARS) + stream.readline(MAX_ROW_BYTES + 1):
        block = io.StringIO(text if count else text.removeprefix("\ufeff"), newline="").readlines()
        count += len(block)
        if block and len(block[-1]) > MAX_ROW_BYTES:
            raise row_too_long(count)
        yield block


def row_too_long(line: int) -> TabuliteError:
    return TabuliteError(
        "limit_exceeded",
        f"The row at line {line} is longer than the limit of {MAX_ROW_BYTES >> 20} MB. If a quote there is "
        'never closed, mend it, or pass quote="" to read quotes as ordinary characters.',
    )


def records(source: Iterable[str], dialect: Dialect, strict: bool = True) -> "Reader":
    if dialect.escape:
        source = _guard_literal_escapes(source, dialect)
    return csv.reader(
        source,
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape or None,
        skipinitialspace=dialect.spaced,
        strict=strict,
    )


def first_rows(head: list[str], dialect: Dialect) -> Rows:
    """The rows to judge a dialect by: read leniently, and neither blank nor drawn lines."""
    rows = (row for row in records(head, dialect, strict=False) if not is_blank(row) and not is_rule(row))
    return list(islice(rows, JUDGED_ROWS))


def _guard_literal_escapes(source: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """Double each escape character that escapes nothing.

    `csv` drops an escape before any character, which would turn C:\\temp into C:temp.
    """
    special = dialect.escape + dialect.quote + dialect.delimiter
    pair = re.compile(f"{re.escape(dialect.escape)}(.?)", re.DOTALL)

    def guard(match: re.Match[str]) -> str:
        return match[0] if match[1] and match[1] in special else dialect.escape + match[0]

    return (pair.sub(guard, line) for line in source)


def quoting_error(error: csv.Error, line: int) -> TabuliteError:
    if "field limit" in str(error):
        return row_too_long(line)
    fault = "a quote is opened and never closed" if "end of data" in str(error) else "text follows a closing quote"
    return TabuliteError(
        "bad_quoting",
        f"Broken quoting in the row that starts at line {line}: {fault}. If quotes are ordinary characters "
        'in this file, pass quote="". If a backslash escapes them, pass escape="\\\\". Otherwise mend that '
        "line. Nothing was imported.",
    )


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()
