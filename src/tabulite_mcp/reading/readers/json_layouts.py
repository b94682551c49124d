"""Rows from JSON that has no object for each: arrays of cells, or one value for each column."""

import marshal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, counted, examples, shorten
from tabulite_mcp.reading.readers.json_outline import Part
from tabulite_mcp.reading.readers.json_stream import JsonStream, cell_text, json_text, storable
from tabulite_mcp.reading.tables import Records, require_width
from tabulite_mcp.reading.text.header import is_header

_JUDGED_ROWS = 100
_HELD_CHARS = 1 << 22  # Of all the columns together, while they are turned into rows.
_CELL_CHARS = 16  # What holding a cell costs, besides its text.

_Row = list[str | None]


@dataclass
class LaidOut(Records):
    """Records whose layout was worked out, and so is part of how the file was read."""

    layout: str = ""
    has_header: bool | None = None

    def options(self) -> dict[str, Any]:
        header = {} if self.has_header is None else {"header": self.has_header}
        return super().options() | {"json_layout": self.layout} | header


def from_arrays(
    stream: JsonStream,
    arrays: Iterator[Any],
    header: bool | None,
    fields: list[str] | None = None,
    labels: Iterator[Any] | None = None,
) -> Records:
    """A row for each array. The columns are named by `fields`, or else by the first row if that is a header."""
    rows = _cells(stream, arrays)
    records = LaidOut([], rows, layout="arrays")
    if fields is None:
        start = _first_rows(rows)
        first, *body = [[shorten(cell or "", 500) for cell in row] for row in start]
        records.has_header = is_header(first, body) if header is None else header
        numbered = [f"column_{number}" for number in range(1, len(first) + 1)]
        fields = [cell or "" for cell in start.pop(0)] if records.has_header else numbered
        rows = chain(start, rows)
        if not records.has_header and header is None:
            message = (
                f"The first row ({examples([', '.join(first)])}) looks like the data below it, so it is kept as data "
                "and the columns are named column_1, column_2 … If it is the header, pass header=true."
            )
            records.warnings.append(Notice(code="no_header", message=message))
    records.names = [storable(name) for name in fields]
    if labels:
        records.names.insert(0, _index_name(fields))
        rows = ([cell_text(label), *row] for label, row in zip(labels, rows, strict=False))
    records.rows = _widening(records, rows)
    return records


def _cells(stream: JsonStream, arrays: Iterator[Any]) -> Iterator[_Row]:
    for number, array in enumerate(arrays, 1):
        if type(array) is not list:
            raise TabuliteError(
                "unsupported_format",
                f"Record {number} (line {stream.line()}) is {shorten(json_text(array, 0), 40)}, not an array like "
                "the other rows. Mend it, or save the data as CSV.",
            )
        require_width(len(array))
        yield [cell if isinstance(cell, str) else cell_text(cell) for cell in array]


def _first_rows(rows: Iterator[_Row]) -> list[_Row]:
    start, size = [], 0
    for row in islice(rows, _JUDGED_ROWS):
        start.append(row)
        if (size := size + sum(map(len, filter(None, row)))) > _HELD_CHARS:
            break
    return start


def _widening(records: Records, rows: Iterator[_Row]) -> Iterator[_Row]:
    """The rows, with a column added for each cell that has none, and a warning if their lengths differ."""
    names, width = records.names, len(records.names)
    uneven = first = 0
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            uneven, first = uneven + 1, first or number
            names += [f"column_{position + 1}" for position in range(len(names), len(row))]
            require_width(len(names))
        yield row or [None]
    if uneven:
        message = (
            f"The table has {counted(width, 'column')}, but {counted(uneven, 'row')} had another number of values, "
            f"first row {first}. Missing ones are NULL, and extra ones got columns of their own. Check that the "
            "values are in the right columns."
        )
        records.warnings.append(Notice(code="ragged_rows", message=message))


def _index_name(names: list[str]) -> str:
    return "_index" if "index" in map(str.lower, names) else "index"


def from_columns(stream: JsonStream, columns: list[Part], folder: Callable[[], Path] | None) -> Records:
    """The rows of `columns`, which are arrays of one length, or objects with the same keys, in the next object."""
    require_width(len(columns))
    names = [storable(column.key) for column in columns]
    has_labels = columns[0].kind == "object" and not columns[0].is_numbered
    wanted = {column.place[-1] for column in columns}
    chunk_chars = _HELD_CHARS // (len(columns) + 1)

    def rows() -> Iterator[tuple[str | None, ...]]:
        with SpooledTemporaryFile(_HELD_CHARS, dir=str(folder()) if folder else None) as spool:
            stored: list[_Spooled] = []
            stream.peek()
            for position, _ in enumerate(stream.items("}")):
                stream.key()
                if position not in wanted:
                    stream.skip()
                    continue
                labels = _Spooled(spool, chunk_chars) if has_labels and not stored else None
                column = _Spooled(spool, chunk_chars)
                stored += [labels, column] if labels else [column]
                for label, value in stream.pairs() if stream.peek() == "{" else enumerate(stream.values()):
                    column.add(cell_text(value))
                    if labels:
                        labels.add(str(label))
            yield from zip(*stored, strict=False)

    return LaidOut([_index_name(names), *names] if has_labels else names, rows(), layout="columns")


class _Spooled:
    """A column that waits in a scratch file, with only one chunk of it in memory."""

    def __init__(self, spool: IO[bytes], chunk_chars: int) -> None:
        self._spool, self._chunk_chars = spool, chunk_chars
        self._chunks: list[tuple[int, int]] = []  # Where each starts, and its size.
        self._cells: _Row = []
        self._chars = 0

    def add(self, cell: str | None) -> None:
        self._cells.append(cell and str(cell))
        self._chars += len(cell or "") + _CELL_CHARS
        if self._chars > self._chunk_chars:
            self._chunks.append((self._spool.tell(), self._spool.write(marshal.dumps(self._cells))))
            self._cells, self._chars = [], 0

    def __iter__(self) -> Iterator[str | None]:
        for offset, size in self._chunks:
            self._spool.seek(offset)
            yield from marshal.loads(self._spool.read(size))
        yield from self._cells
