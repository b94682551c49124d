"""Choosing the delimiter, the quote and the escape from the first lines of a file."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.text.cells import Rows, is_number, is_prose, kind
from tabulite_mcp.reading.text.header import header_words, is_names, is_visible_header
from tabulite_mcp.reading.text.lines import first_rows, records
from tabulite_mcp.reading.text.marks import Dialect
from tabulite_mcp.reading.text.spaces import spaces_part_columns
from tabulite_mcp.reading.text.titles import COMMENT
from tabulite_mcp.specs.options import ReadOptions

_DELIMITERS = "\t;|,"  # Rarest in running text first, which settles ties.
# Words that the `delimiter` option accepts. A delimiter followed by a space, such as ", ", also swallows the spaces
# after it. So "space" is two spaces, and reads aligned columns.
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "bar": "|", "space": "  "}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_NO_DELIMITER = "\x1f"  # ASCII's unit separator, for one column whose values hold the usual delimiters.
# Inside a cell, this hints that the row was split at the wrong character. A comma and a space is just prose.
_OTHER_DELIMITER = re.compile(r"[\t;|]|,(?! )")


def declared_delimiter(line: str) -> str | None:
    """The delimiter named by Excel's `sep=;` line."""
    match = _SEP_LINE.fullmatch(line)
    return match[1] if match else None


def choose_dialect(head: list[str], options: ReadOptions, declared: str | None) -> Dialect:
    """The caller's options, with the rest guessed from `head`, the file's first lines.

    `declared` is the delimiter of a `sep=` line, if the file has one.
    """
    comments = next((index for index, line in enumerate(head) if line.strip() and not COMMENT.match(line)), 0)
    # The last comment may be the header, unless its quotes do not pair up.
    keeps_last_comment = comments > 0 and head[comments - 1].count('"') % 2 == 0
    head = head[comments - 1 if keeps_last_comment else comments :]
    given = options.delimiter and _NAMED_DELIMITERS.get(options.delimiter.lower(), options.delimiter)
    quote = _guess_quote(head) if options.quote is None else options.quote
    escape = "" if options.escape in (None, quote) else str(options.escape)
    spaced = given is not None and given[1:] == " "
    delimiter = (declared or "") if given is None else given[0] if spaced else given
    marks = [mark for mark in (delimiter, quote, escape) if mark]
    usable_chars = set("".join(marks)) - set("\r\n\0")
    if given == "" or len(usable_chars) != len(marks) or any(len(mark) > 1 for mark in marks):
        raise TabuliteError(
            "invalid_argument",
            "delimiter, quote and escape must be three different single characters, none a line end. "
            'quote and escape may be "" for none, and delimiter may be "tab".',
        )
    dialect = Dialect(delimiter or _guess_delimiter(head, quote, escape), quote, escape, spaced)
    if given is None and _is_spaced(head, dialect):
        dialect = replace(dialect, spaced=True)
    # Single quotes and backslash escapes are rare, so each is chosen only if the file reads better with it.
    may_be_single = options.quote is None and "'" not in marks and _opens_cells("'", head, dialect)
    if may_be_single and _mends_rows(head, dialect, replace(dialect, quote="'")):
        dialect = replace(dialect, quote="'")
    if options.escape is None and quote and "\\" not in marks and any("\\" + dialect.quote in line for line in head):
        escaped = replace(dialect, escape="\\")
        if _lines_read(head, escaped) > _lines_read(head, dialect):
            return escaped
    return dialect


def _guess_quote(head: list[str]) -> str:
    """A single quote if every cell of the first line is in single quotes, as in `'id','name'`; else a double one."""
    first = next((line.strip() for line in head if line.strip()), "")
    return "'" if re.fullmatch(r"'[^']*'(?:[,;\t|] ?'[^']*')+", first) else '"'


def _opens_cells(quote: str, head: list[str], dialect: Dialect) -> bool:
    return any(cell.lstrip(" ").startswith(quote) for row in first_rows(head, dialect) for cell in row)


def _lines_read(head: list[str], dialect: Dialect) -> int:
    """How many lines of `head` a strict reader gets through before a quoting error."""
    reader, good = records(head, dialect), 0
    with suppress(csv.Error):
        for _ in reader:
            good = reader.line_num
    return good


def _regularity(rows: Rows) -> float:
    """The share of rows that are split into the commonest number of cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) / max(len(rows), 1)


def _mends_rows(head: list[str], usual: Dialect, other: Dialect) -> bool:
    """Whether rows that are ragged when read the usual way are all regular when read the other.

    A single column is not ragged, though another quote may split each of its values in two.
    """
    before, after = first_rows(head, usual), first_rows(head, other)
    is_mended = len(before) == len(after) and 0 < _regularity(before) < _regularity(after) == 1
    return is_mended and _lines_read(head, other) == len(head)


def _guess_delimiter(head: list[str], quote: str, escape: str) -> str:
    """Split the first lines at each usual delimiter, and choose the one whose result looks most like a table."""
    usable = [mark for mark in _DELIMITERS if mark not in (quote, escape)]
    readings = {mark: first_rows(head, Dialect(mark, quote, escape)) for mark in usable}
    spans = {mark: _table_span(rows) for mark, rows in readings.items() if _separates_columns(mark, rows)}
    # If only commas split rows, but not the first row, they may belong to numbers such as 1,234. Try spaces.
    is_undecided = not spans or (list(spans) == [","] and len(readings[","][0]) == 1)
    if is_undecided and " " not in (quote, escape) and spaces_part_columns(head, quote, escape):
        return " "
    if not spans:
        # One column. A comma will do unless values contain one, as in `3,50` or `Smith, John`.
        unused = (mark for mark in ",\t" if mark in usable and all(len(row) == 1 for row in readings[mark]))
        return next(unused, _NO_DELIMITER)
    # A mark inside the values of one column, as in `a;b;c`, splits the rows too, but not the header.
    earliest = min((span.start for span in spans.values() if len(span) > 1), default=0)

    def score(mark: str) -> float:
        """Higher for rows of equal width, for cells that are clean numbers or dates, and for a split header."""
        rows, span = readings[mark], spans[mark]
        cells = [cell for row in rows[span.start : span.start + 50] for cell in row[:50]]
        texts = [cell for cell in cells if kind(cell) == "text"]
        leftover = sum(1 for cell in texts if _OTHER_DELIMITER.search(cell[:200]))
        neatness = 1 - (len(texts) + leftover) / (2 * len(cells))
        splits_header = span.start == earliest and (len(span) > 1 or len(rows) == 1)
        return _regularity(rows[span.start :]) + 0.5 * neatness + 0.75 * splits_header

    return max(spans, key=score)


def _table_span(rows: Rows) -> range:
    """The indexes of the rows that form the table, up to the last row with several cells.

    It starts at the first such row that the next five bear out, which skips a title that happens to hold a comma.
    """
    split = [index for index, row in enumerate(rows) if len(row) > 1]
    last = split[-1]
    for start in split:
        following = rows[start + 1 : min(start + 6, last + 1)]
        # Section headings and short rows may break the run, but then the rows are as wide as the header.
        as_wide = sum(len(row) == len(rows[start]) for row in following)
        if all(len(row) > 1 for row in following) or (2 * as_wide > len(following) and not is_prose(rows[start])):
            break
    return range(start, last + 1)


def _separates_columns(mark: str, rows: Rows) -> bool:
    """Whether `mark` separates columns, as opposed to occurring inside the values of one column."""
    split = [row for row in rows if len(row) > 1]
    if not split:
        return False
    # In a single column of amounts such as 3,50 the comma is a decimal mark.
    are_numbers = mark == "," and sum(is_number(",".join(row)) for row in split) >= 0.9 * len(split)
    if len(rows[0]) > 1:
        return not (are_numbers and len(split) < len(rows))
    # The first row is one cell. Either it is the header of a single column whose values contain `mark`, or it is a
    # title, and then the rows below should have a header of their own or a regular width.
    span = _table_span(rows)
    table = rows[span.start : span.stop]
    if len(table) < 2 or are_numbers:
        return False
    if header_words(table[0]) or (not is_prose(table[0]) and is_visible_header(table[0], table[1:11])):
        return True
    is_text = all(kind(cell) != "number" for row in split for cell in row[1:50])
    if is_text and (header_words(rows[0]) or sum(map(is_prose, split)) >= 0.9 * len(split)):
        return False
    # Under a row of names, a regular start is enough: a table of another width may follow.
    regular = table[:4] if is_names(table[0]) and not is_text else table
    return _regularity(rows[span.start :]) >= 0.7 or (len(table) > 3 and _regularity(regular) == 1)


def _is_spaced(head: list[str], dialect: Dialect) -> bool:
    """Whether the writer put a space after every delimiter, in the header too."""
    if dialect.delimiter in " \t":
        return dialect.delimiter == " "
    table = [row for row in first_rows(head, dialect) if len(row) > 1]
    # Leave out rows with quotes. Read without `spaced`, a quoted cell after a space is split at its own delimiters.
    plain = [row for row in table if not dialect.quote or dialect.quote not in "".join(row)]
    is_padded = all(cell.startswith(" ") or not cell for row in plain for cell in row[1:])
    if len(table) > 1 and table[0][1].startswith(" ") and is_padded:
        return True
    return _mends_rows(head, dialect, replace(dialect, spaced=True))
