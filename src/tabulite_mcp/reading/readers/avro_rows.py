"""An Avro container file as records."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fastavro

from tabulite_mcp.reading.readers.json_stream import json_text
from tabulite_mcp.reading.readers.objects import BoundedFile, Pairs, blaming_the_file, records_within, scalar, widened
from tabulite_mcp.reading.tables import Opened

_WHAT = "an Avro file"
_EPOCH = datetime.datetime(1970, 1, 1)
_NANOSECOND_ZONES = {"timestamp-nanos": "+00", "local-timestamp-nanos": ""}  # fastavro leaves these as numbers.


@contextmanager
def open_avro(file: Path, stored_size: int) -> Iterator[Opened]:
    def objects() -> Iterator[Pairs]:
        with blaming_the_file(_WHAT):
            reader = fastavro.reader(stream)
            named: dict[str, Any] = {}
            schema = fastavro.parse_schema(reader.writer_schema, named)
            for each in reader:
                value = _converted(each, schema, named, is_column=True)
                yield value if type(value) is tuple else (("value", value),)

    with BoundedFile(file) as stream:
        yield Opened("avro", records_within(objects(), stored_size))


def _converted(value: Any, schema: Any, named: dict[str, Any], is_column: bool = False) -> Any:
    """The schema tells what the value cannot: a map from a record, and a float from a double."""
    if value is None or type(value) is str:
        return value
    if isinstance(schema, list):  # A union.
        branches = [branch for branch in schema if branch != "null"]
        if len(branches) > 1:
            branches = [each for each in branches if _fits(value, each, named)]
        schema = branches[0] if branches else {}
    if isinstance(schema, str):
        schema = named.get(schema) or {"type": schema}
    if isinstance(value, list):
        return [_converted(item, schema.get("items", {}), named) for item in value]
    if isinstance(value, dict):
        if "fields" in schema:
            fields = [(each["name"], each["type"]) for each in schema["fields"]]
            return tuple((name, _converted(value[name], kind, named, is_column)) for name, kind in fields)
        pairs = tuple((key, _converted(item, schema.get("values", {}), named)) for key, item in value.items())
        return json_text(pairs, 0) if is_column else pairs  # A map's keys are data, and make no columns.
    if type(value) is int and (zone := _NANOSECOND_ZONES.get(schema.get("logicalType"))) is not None:
        seconds, nanoseconds = divmod(value, 10**9)
        return f"{_EPOCH + datetime.timedelta(seconds=seconds)}.{nanoseconds:09}{zone}"
    return scalar(widened(value) if schema.get("type") == "float" else value)


def _fits(value: Any, schema: Any, named: dict[str, Any]) -> bool:
    """Whether a value is surely of this branch of a union. A plain value needs no branch."""
    schema = named.get(schema, {}) if isinstance(schema, str) else schema
    if isinstance(value, dict) and "fields" in schema:
        return list(value) == [each["name"] for each in schema["fields"]]
    return isinstance(value, dict if "values" in schema else list if "items" in schema else ())
