"""Finding where the table starts, below any comments, preamble and titles."""

import re

from tabulite_mcp.reading.text.cells import Rows, at, column, extent, filled, is_prose, kind, usual_kind, value_columns
from tabulite_mcp.reading.text.header import header_words, is_visible_header

# "# text", "##", a lone "#", "// text" or a Markdown fence. Not "#1" or "#ff0000", which may be data.
COMMENT = re.compile(r"#+\s|##|#$|//\s|```")
_MAX_TITLE_ROWS = 60
_MAX_SUMMARY_ROWS = 15  # The most rows of several cells in a block that only introduces the table.
_NEAR_ROWS = 10  # How many rows below a possible header are compared with it.


def count_titles(rows: Rows, after_gap: list[bool]) -> int:
    """How many of `rows` stand above the table. None is blank; `after_gap` tells which had a gap above them."""
    comments = _count_comments(rows)
    rows, after_gap = rows[comments:], after_gap[comments:]
    if all(filled(row) == 1 for row in rows):
        return comments + _titles_of_one_column(rows, after_gap)
    searched = range(min(len(rows) - 1, _MAX_TITLE_ROWS))
    headers = [index for index in searched if _heads_table(rows, index)]
    start = 0
    # First skip whole blocks of preamble. A new block begins after a gap, or at a header that has more typical column
    # names than the first row of the block so far.
    for block in searched[1:]:
        if after_gap[block] or (block in headers and _words_over_values(rows[block:]) > header_words(rows[start])):
            header = next((index for index in headers if block <= index < block + 4), None)
            if _is_preamble(rows[start:block], rows[header or block :], header is not None):
                start = block
    # Then skip single title rows, down to the header.
    header = next((index for index in headers if index >= start), None)
    while start in searched and start != header:
        if header is None:
            is_title = _is_title_without_header(rows[start], rows[start + 1 :])
        else:
            is_title = _is_title_above_header(rows[start], rows[header:])
        if not is_title:
            break
        start += 1
    return comments + start


def _usual_width(rows: Rows) -> int:
    """The width that two thirds of the rows do not exceed."""
    return sorted(map(extent, rows))[len(rows) * 2 // 3]


def _count_comments(rows: Rows) -> int:
    """How many of the first rows are comments.

    `# exported today` is a comment. `#,name`, `# of items,name` and `#ff0000,red` belong to the table.
    """
    count = next((index for index, row in enumerate(rows) if not row[0].startswith(("#", "//", "```"))), len(rows))
    below = rows[count:]
    width = max(map(extent, (below or rows)[:_NEAR_ROWS]))
    if width == 1:
        count = next((index for index, row in enumerate(rows) if not COMMENT.match(row[0])), 0)
        # Directly above numbers or dates, the last comment is their header.
        return count - 1 if count and kind(rows[count][0]) != "text" else count

    def fits(row: list[str]) -> bool:
        return filled(row) > 1 and len(row) >= width and not is_prose(row)

    if fits(rows[0]) and not COMMENT.match(rows[0][0]):
        return 0
    while count and (count == len(rows) or fits(rows[count - 1])):
        count -= 1
    return count


def _titles_of_one_column(rows: Rows, after_gap: list[bool]) -> int:
    """How many rows are titles in a file of one column.

    Blank lines between values are common there, so a header needs two of three signs: a gap above it, numbers or
    dates below it, and a typical column name.
    """
    for index in range(1, min(len(rows) - 1, 6)):
        title, row = "".join(rows[index - 1]).strip(), rows[index]
        if kind(title) != "text" or header_words([title]) or not (" " in title or header_words(row)):
            break
        names_values = is_visible_header(row, rows[index + 1 : index + 1 + _NEAR_ROWS])
        if after_gap[index] + names_values + header_words(row) >= 2:
            return index
    return 0


def _heads_table(rows: Rows, index: int) -> bool:
    """Whether the row at `index` is clearly a header: as wide as the rows below, and naming their values."""
    row, body = rows[index], rows[index + 1 : index + 1 + _NEAR_ROWS]
    is_wide = extent(row) >= _usual_width(body) and filled(row) >= max(2, extent(row) / 2)
    return is_wide and row not in rows[:index] and is_visible_header(row, body)


def _is_preamble(above: Rows, table: Rows, has_visible_header: bool) -> bool:
    """Whether a block of rows only introduces the table below it, as a bank's account details do."""
    header, body = table[0], table[1:]
    details = [row for row in above if filled(row) > 1]
    is_wider = all(filled(row) < filled(header) for row in details)
    if not has_visible_header:
        is_full = filled(header) >= _usual_width(table) and all(kind(cell) in ("text", "missing") for cell in header)
        return is_full and is_wider and len(details) <= _MAX_SUMMARY_ROWS and all(filled(row) <= 2 for row in details)
    if details and not is_wider and header_words(details[0]) >= max(1, header_words(header)):
        return False
    kinds = value_columns(body[:_NEAR_ROWS])
    # If most rows of the block look like the table's rows, the block is data.
    alike = sum(
        extent(row) == extent(header) and all(kind(at(row, index)) == usual for index, usual in kinds.items())
        for row in details[1:]
    )
    if 2 * alike > len(details[1:]):
        return False
    return len(details) <= len(body) or (is_wider and len(details) <= _MAX_SUMMARY_ROWS)


def _words_over_values(table: Rows) -> int:
    """How many typical column names the first row has above numbers or dates.

    Those above text do not count, since they may be data, like the keys in a table of settings.
    """
    return header_words([at(table[0], index) for index in value_columns(table[1 : 1 + _NEAR_ROWS])])


def _is_title_above_header(row: list[str], table: Rows) -> bool:
    """Whether `row` is a title of `table`, and not its real header with a row of units below."""
    header = table[0]
    return (
        _count_names(row) < _count_names(header)
        or (row[0].startswith("#") and not header_words(row[1:]))
        or (is_prose(row) and not is_prose(header))
        or _is_key_value_pair(row)
        or (_words_over_values(table) > 0 and (not header_words(row) or any(kind(cell) == "number" for cell in row)))
    )


def _count_names(row: list[str]) -> int:
    """The number of different names in a row. A blank first cell counts too, if it is the only blank one."""
    has_corner = not row[0].strip() and filled(row) == len(row) - 1
    return len({cell.strip() for cell in row} - {""}) + has_corner


def _is_key_value_pair(row: list[str]) -> bool:
    """Whether the row is like `Account:,12345`."""
    return filled(row) == 2 and row[0].rstrip().endswith(":") and not row[extent(row) - 1].rstrip().endswith(":")


def _is_title_without_header(row: list[str], below: Rows) -> bool:
    """Whether `row` is a title, in a table whose values reveal no header: it is all text, or has no header."""
    following = next((other for other in below if filled(other) > 1), below[0])
    all_text = all(kind(cell) == "text" for cell in following[: extent(following)] if cell)
    if filled(row) == 1:
        # Padded to the table's width, it may be a header with blank names. Then data follows it.
        if len(row) == 1:
            return kind(row[0]) != "number" or all_text
        is_phrase = " " in "".join(row).strip()
        return all_text and (is_phrase or header_words(following) > 0 or (filled(following) > 2 and bool(row[0])))
    if _is_key_value_pair(row):
        return usual_kind(column(below, 0)) != "text" or not below[-1][0].rstrip().endswith(":")
    width = _usual_width(below)
    full = next((other for other in below if filled(other) >= width and not is_prose(other)), None)
    if full is None:
        return False
    is_narrow = filled(row) == 2 < width
    if is_prose(row) or is_narrow or row[0].startswith("#"):
        return header_words(full) > header_words(row) or (is_prose(row) and len(row) != len(full) and all_text)
    return False
