"""BSON documents, one after another as mongodump writes them, as records."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bson
from bson import json_util
from bson.codec_options import CodecOptions, DatetimeConversion

from tabulite_mcp.reading.readers.json_stream import Number
from tabulite_mcp.reading.readers.objects import BoundedFile, Pairs, blaming_the_file, records_within, scalar
from tabulite_mcp.reading.tables import Opened

_OPTIONS: CodecOptions[dict[str, Any]] = CodecOptions(
    tz_aware=True,
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    unicode_decode_error_handler="backslashreplace",
)
# Types that have no plain text. They get the fields of MongoDB's Extended JSON.
_COMPOUND = (bson.DBRef, bson.Regex, bson.Timestamp, bson.MinKey, bson.MaxKey, bson.DatetimeMS)


@contextmanager
def open_bson(file: Path, stored_size: int) -> Iterator[Opened]:
    def objects() -> Iterator[Pairs]:
        with blaming_the_file("a BSON file"):
            yield from map(_converted, bson.decode_file_iter(stream, _OPTIONS))

    with BoundedFile(file) as stream:
        yield Opened("bson", records_within(objects(), stored_size))


def _converted(value: Any) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return tuple((key, _converted(item)) for key, item in value.items())
    if isinstance(value, list):
        return [_converted(item) for item in value]
    if isinstance(value, bson.Decimal128):
        return Number(value)
    if isinstance(value, bson.Binary) and value.subtype == bson.binary.UUID_SUBTYPE:
        return str(value.as_uuid())
    return _converted(json_util.default(value)) if isinstance(value, _COMPOUND) else scalar(value)
