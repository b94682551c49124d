"""Refusing an oversized record before `csv` builds it. `csv` limits the size of a cell, but not of a record."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TextIO

from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.reading.text.head import MOST_CELLS, too_many_columns
from tabulite_mcp.reading.text.lines import line_blocks, row_too_long
from tabulite_mcp.reading.text.marks import Dialect

_CHARS_BETWEEN_CHECKS = 1 << 20


def bounded_lines(
    stream: TextIO, dialect: Dialect, record_start: Callable[[], int], watch: Callable[[str], None]
) -> Iterator[str]:
    """The lines of `stream`. Raises `limit_exceeded` for a record that is too long or has too many cells.

    `record_start` gives the line at which the reader's unfinished or next record starts. `watch` is shown the text
    before the reader is.
    """

    def blocks() -> Iterator[list[str]]:
        lines_read = unchecked_chars = record_chars = start = 0
        for block in filter(None, line_blocks(stream)):
            lines_read += len(block)
            watch(text := "".join(block))
            yield block[:-1]
            # A line longer than a block always ends its block, so only the last line needs the test.
            last = block[-1]
            if len(last) > MOST_CELLS and record_start() == lines_read and _too_many_cells_pattern(dialect).match(last):
                raise too_many_columns(last.count(dialect.delimiter) + 1, lines_read)
            yield [last]
            unchecked_chars += len(text)
            if unchecked_chars > _CHARS_BETWEEN_CHECKS:
                # A record that was already open at the previous check has grown by all that was read since.
                before, start = start, record_start()
                is_same_record = before == start and start <= lines_read
                record_chars = record_chars + unchecked_chars if is_same_record else 0
                unchecked_chars = 0
                if record_chars > MAX_ROW_BYTES:
                    raise row_too_long(start)

    return chain.from_iterable(blocks())


def _too_many_cells_pattern(dialect: Dialect) -> re.Pattern[str]:
    """Matches a line that starts with `MOST_CELLS` cells. Quoted and escaped delimiters do not end a cell."""
    mark, quote, escape = map(re.escape, (dialect.delimiter, dialect.quote, dialect.escape))
    escaped = f"|{escape}." if escape else ""
    quoted = f"(?: *{quote}(?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+)?+" if quote else ""
    return re.compile(f"(?:{quoted}(?:[^{mark}{escape}]++{escaped})*+{mark}){{{MOST_CELLS}}}", re.DOTALL)
