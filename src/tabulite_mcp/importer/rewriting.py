"""Writing rows in the one form that DuckDB is sure to read exactly: UTF-8, commas, every cell quoted."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import cast

from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.tables import oversized_row

# Larger batches are slower: they outlive the garbage collector's young generations.
_BATCH_ROWS = 400
_BATCH_CHARS = 1 << 20
_LONG_ROW = 1 << 13  # In characters.

NULL_CELL = "N"  # Written unquoted, so it cannot be confused with a cell that says "N".

Row = Sequence[str | None]


@dataclass
class Rewritten:
    """Measurements of the written rows, from which DuckDB's reader options and memory limit are set."""

    rows: int = 0
    widest: int = 0  # In cells.
    longest: int = 0  # In characters.
    is_multiline: bool = False
    long_rows_chars: int = 0  # In the batches whose rows are long on average.


def rewrite(rows: Iterable[Row], file: Path, exact: bool) -> Rewritten:
    """Write `rows` to `file`. NULL is written as empty text or, when `exact`, as `NULL_CELL`."""
    written, remaining, batch_rows = Rewritten(), iter(rows), 1
    with file.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        while batch := list(islice(remaining, batch_rows)):
            lines = _exact_lines(batch) if exact else _lines_without_outer_quotes(batch)
            longest = max(map(len, lines))
            if longest > MAX_ROW_BYTES and any(sum(map(len, filter(None, row))) > MAX_ROW_BYTES for row in batch):
                raise oversized_row()
            text = "\n".join(lines) + "\n" if exact else '"' + '"\n"'.join(lines) + '"\n'
            written.rows += len(batch)
            written.widest = max(written.widest, max(map(len, batch)))
            written.longest = max(written.longest, longest + 3)  # With two outer quotes and the line end.
            written.is_multiline = written.is_multiline or text.count("\n") != len(batch) or "\r" in text
            if len(text) > _LONG_ROW * len(batch):
                written.long_rows_chars += len(text)
            stream.write(text)
            require_space(file.parent)
            batch_rows = max(1, min(2 * batch_rows, _BATCH_ROWS, _BATCH_CHARS * len(batch) // len(text)))
    return written


def _exact_lines(batch: list[Row]) -> list[str]:
    return [
        ",".join([NULL_CELL if cell is None else '"' + cell.replace('"', '""') + '"' for cell in row]) for row in batch
    ]


def _lines_without_outer_quotes(batch: list[Row]) -> list[str]:
    """Each row without its first and last quote. A plain join is several times faster than `csv.writer`."""
    with suppress(TypeError):  # Raised by a NULL.
        lines = list(map('","'.join, cast("list[list[str]]", batch)))
        if "".join(lines).count('"') == 2 * (sum(map(len, batch)) - len(batch)):  # No cell has a quote of its own.
            return lines
    return ['","'.join([(cell or "").replace('"', '""') for cell in row]) for row in batch]
