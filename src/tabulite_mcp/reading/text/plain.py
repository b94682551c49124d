"""The test for the fast reader: is every line of the file exactly one full row? Such a file is "plain".

DuckDB reads several times faster than `csv`, but silently misreads odd input. So it reads a file directly only when
the file's skeleton (its delimiters, quotes and line ends) proves it plain, and its row count is then checked against
the count made here. The skeleton of `1,"a, b",x` is `,",",`, or `,,` once the quoted part is dropped. In a plain file
every line has the same one.
"""

import re
from pathlib import Path

from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.sqltext import duckdb_can_name
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.cells import filled
from tabulite_mcp.reading.text.layout import Layout
from tabulite_mcp.reading.text.lines import records
from tabulite_mcp.reading.text.notes import Table, may_be_note

MAX_PLAIN_LINE = 1 << 20
_QUOTED = re.compile(rb'"[^"\r\n]*"')


def plain_account(file: Path, layout: Layout, skip_footer: int | None, report: Report) -> Account | None:
    """The account of a plain file, or None for any other."""
    dialect, account = layout.dialect, Account.start(layout)
    if (
        layout.encoding != "utf-8"
        or not duckdb_can_name(file)
        or layout.skipped_lines
        or layout.is_ruled
        or layout.header_rows > 1
        or layout.window
        or layout.is_escaped
        or skip_footer
        or dialect.delimiter not in ",;\t|"
        or (dialect.quote, dialect.escape, dialect.spaced) != ('"', "", False)
        or not 1 < account.width == len(layout.first_row)
    ):
        return None
    mark, size = dialect.delimiter.encode(), file.stat().st_size
    content_bytes = bytes(set(range(256)) - set(mark + b'"\r\n\0'))
    # Spaces between a quote and the edge of its cell, as in `a, "b"`, which DuckDB and `csv` may read differently.
    loose_quote = re.compile(rb'"(?: +(?:[%s\r\n"]|$))|(?:^|[%s\n]) +"' % (mark, mark))
    wrapped = re.compile(rb'="(?:(?<![^%s\n]=")|(?<=[%s\n]"="))' % (mark, mark))  # A cell that starts as `="007"` does.
    row_skeleton, last, count = b"", b"", 0
    with file.open("rb") as stream:
        while block := stream.read(MAX_PLAIN_LINE // 2):
            block += (rest := stream.readline(MAX_PLAIN_LINE // 2))
            if len(rest) == MAX_PLAIN_LINE // 2:
                return None
            if not row_skeleton:
                ending = b"\r\n" if block.partition(b"\n")[0].endswith(b"\r") else b"\n"
                row_skeleton = mark * (account.width - 1) + ending
            if stream.tell() == size and not block.endswith(b"\n"):
                block += ending
            skeleton = block.translate(None, content_bytes)
            if b'"' in skeleton:
                if (b' "' in block or b'" ' in block) and loose_quote.search(block):
                    return None
                if layout.unwraps and b"=" in block and wrapped.search(block):
                    return None
                skeleton = _QUOTED.sub(b"", skeleton.replace(b'""', b""))
            found = len(skeleton) // len(row_skeleton)
            if skeleton != row_skeleton * found or (ending == b"\r\n" and block.count(ending) != found):
                return None
            count += found
            last = block[block.rfind(b"\n", 0, -1) + 1 :]
            report(stream.tell(), size, "Checking rows")
    # A last row with empty cells may be a note, which only the general reader judges.
    cells = next(records([last.decode("utf-8", "replace")], dialect, strict=False), [])
    if skip_footer is None and (filled(cells) <= 1 or may_be_note(cells, Table(account.width, layout.kinds))):
        return None
    account.records = count - layout.has_header
    return account
