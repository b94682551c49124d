"""Wording the warnings about what was guessed of a file's layout, each with the option that overrules it."""

import re

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.reading.text.cells import Rows, row_text
from tabulite_mcp.reading.text.marks import Dialect


def encoding(evidence: bytes, name: str) -> Notice:
    # Show each value from up to 20 characters before its first non-ASCII one.
    values = re.findall(r"[^\n|]{0,20}[^\0-\x7f][^\n|]*", evidence.decode(name, "ignore"))
    shown = examples(dict.fromkeys(value.strip(" ") for value in values), most=4, length=40)
    return Notice(
        code="guessed_encoding",
        message=f"The file is not UTF-8, and {name} is a guess. Check that these read correctly: {shown}. "
        "If not, import again with the encoding option and replace=true.",
    )


def titles(rows: Rows, dialect: Dialect, line: int) -> Notice:
    shown = examples(row_text(title, dialect.delimiter) for title in rows)
    message = (
        f"Set aside {counted(len(rows), 'row')} above the table: {shown}. The table starts at line "
        f"{line}. If that is wrong, pass skip_rows: the number of lines above the header."
    )
    return Notice(code="title_rows", message=message)


def one_column(rows: Rows) -> Notice:
    message = (
        f"Read as one column, but spaces may part several: {examples(cells[0] for cells in rows)}. If "
        'they do, import again with delimiter="space" and replace=true; values that hold spaces then need quotes.'
    )
    return Notice(code="one_column", message=message)


def no_header(row: list[str], dialect: Dialect) -> Notice:
    message = (
        f"The first row ({examples([row_text(row, dialect.delimiter)])}) looks like the data below it, so "
        "it is kept as data and the columns are named column_1, column_2 … If it is the header, pass "
        "header=true."
    )
    return Notice(code="no_header", message=message)


def joined_header(count: int, names: list[str], last: list[str], dialect: Dialect) -> Notice:
    message = (
        f"Read {count} rows as the header, down to {examples([row_text(last, dialect.delimiter)])}, which gives names "
        f"such as {examples([max(names, key=len)])}. If that is wrong, pass header_rows: the number of its rows."
    )
    return Notice(code="title_rows", message=message)


def second_header(row: list[str], dialect: Dialect, header_rows: int, lines_above: int) -> Notice:
    message = (
        f"The row under the header ({examples([row_text(row, dialect.delimiter)])}) looks like units "
        "or a second header, but was kept as data, so COUNT(*) counts it. Leave it out with "
        f"WHERE rowid > 1 (in the default dialect), or import again with replace=true and header_rows={header_rows + 1}"
        f" to add it to the names, header_rows={header_rows} if it is data, or skip_rows={lines_above} if it is the "
        "real header."
    )
    return Notice(code="title_rows", message=message)
