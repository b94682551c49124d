"""Typed values as text, and nested objects of any format as records with the dotted columns that JSON gives."""

import datetime
import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.readers.archives import require_safe_expansion
from tabulite_mcp.reading.readers.json_rows import records_of
from tabulite_mcp.reading.readers.json_stream import Number
from tabulite_mcp.reading.tables import Records, damaged

Pairs = tuple[tuple[str, Any], ...]  # An object, as the JSON reader holds it.
Row = Sequence[str | None]


class BoundedFile(io.BufferedReader):
    """For a decoder that trusts the lengths in a file. A damaged one can ask for gigabytes, which `read` would take."""

    def __init__(self, file: Path) -> None:
        super().__init__(io.FileIO(file))
        self._size = file.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self._size))


def records_within(objects: Iterator[Pairs], stored_size: int, encoding: str | None = None) -> Records:
    records = records_of(objects, encoding)
    records.rows = within_expansion(records.rows, stored_size)
    return records


def within_expansion(rows: Iterator[Row], stored_size: int) -> Iterator[Row]:
    """The rows, as long as their text stays within what a file of `stored_size` bytes may unpack to."""
    size = 0
    for row in rows:
        size += len(row) + sum(map(len, filter(None, row)))
        require_safe_expansion(stored_size, size)
        yield row


@contextmanager
def blaming_the_file(what: str) -> Iterator[None]:
    """Report a decoder's failure as a damaged file. On bad bytes, decoders raise errors of nearly every class."""
    try:
        yield
    except (TabuliteError, MemoryError):
        raise
    except Exception as error:
        raise damaged(what, str(error) or "it ends too soon") from None


def scalar(value: Any) -> Any:
    """A value that is not nested, in the form that the JSON reader gives, and with the text that Parquet gives."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return Number(repr(value) if isinstance(value, float) else int(value))
    if isinstance(value, Decimal):
        return Number(format(value, "f"))
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return f"{value.astimezone(datetime.UTC).replace(tzinfo=None)}+00"
    return str(value)


def widened(single: float) -> float:
    """The shortest number that gives the same 32-bit float: 0.1, and not 0.10000000149011612."""
    stored = struct.pack("f", single)
    shorter = (float(f"{single:.{digits}g}") for digits in range(6, 10))
    return next((each for each in shorter if struct.pack("f", each) == stored), single)
