"""Refusing an oversized record before `csv` has built it. That module limits a cell, but not how many there are."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TextIO

from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.reading.text.layout import MOST_CELLS, too_many_columns
from tabulite_mcp.reading.text.lines import line_blocks, row_too_long
from tabulite_mcp.reading.text.marks import Dialect

_CHECKED_CHARS = 1 << 20


def bounded_lines(stream: TextIO, dialect: Dialect, record_start: Callable[[], int]) -> Iterator[str]:
    """`record_start` gives the line at which the reader's unfinished or next record starts."""

    def blocks() -> Iterator[list[str]]:
        count = unchecked = unfinished = start = 0
        for block in filter(None, line_blocks(stream)):
            count += len(block)
            yield block[:-1]
            if len(last := block[-1]) > MOST_CELLS and record_start() == count and _too_many(dialect).match(last):
                raise too_many_columns(last.count(dialect.delimiter) + 1, count)
            yield [last]
            unchecked += sum(map(len, block))
            if unchecked > _CHECKED_CHARS:
                before, start = start, record_start()
                is_same_record = before == start and start <= count
                unfinished = unfinished + unchecked if is_same_record else 0
                unchecked = 0
                if unfinished > MAX_ROW_BYTES:
                    raise row_too_long(start)

    return chain.from_iterable(blocks())


def _too_many(dialect: Dialect) -> re.Pattern[str]:
    mark, quote, escape = map(re.escape, (dialect.delimiter, dialect.quote, dialect.escape))
    escaped = f"|{escape}." if escape else ""
    quoted = f"(?: *{quote}(?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+)?+" if quote else ""
    return re.compile(f"(?:{quoted}(?:[^{mark}{escape}]++{escaped})*+{mark}){{{MOST_CELLS}}}", re.DOTALL)
