"""JSON and JSON Lines as records: finding the objects, and spreading each over dotted columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.reading.readers.json_stream import JsonStream, json_text, too_deep
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened, Records, choose
from tabulite_mcp.reading.text.lines import open_text
from tabulite_mcp.reading.text.scan import choose_encoding

_MAX_NOTED_KEYS = 1000


@contextmanager
def open_json(file: Path, label: str, encoding: str | None, sheet: str | None) -> Iterator[Opened]:
    with file.open("rb") as start:
        encoding = choose_encoding(b"", encoding or json.detect_encoding(start.read(4)))
    arrays, others = _classify_keys(file, encoding) if label == "json" else ([], [])
    if sheet is not None:
        sheet = choose("array", arrays, sheet)
    elif len(arrays) > 1:
        raise ChoiceNeeded("array", [{"name": name} for name in arrays])
    elif arrays:
        sheet = arrays[0]
    with open_text(file, encoding) as text:
        stream, columns = JsonStream(text), _Columns()
        values = _top_values(stream) if sheet is None else _wrapped_values(stream, sheet)
        records = Records(columns.names, columns.rows(stream, values), encoding, columns.parent_only)
        if sheet is not None and others:
            message = (
                f"The rows are the objects under '{shorten(sheet)}'. Set aside the keys beside it: "
                f"{examples(others, 8)}. If the whole object is one row, rename the file to end in .jsonl."
            )
            records.warnings.append(Notice(code="title_rows", message=message))
        yield Opened(label, records, sheet)


def _classify_keys(file: Path, encoding: str) -> tuple[list[str], list[str]]:
    """In a file that is one object: the keys that hold arrays of objects, and the keys that hold anything else."""
    arrays: list[str] = []
    others: list[str] = []
    with open_text(file, encoding) as text:
        stream = JsonStream(text)
        if stream.peek() == "{":
            for name in _leaves(stream):
                noted = arrays if _skip(stream) else others
                if len(noted) < _MAX_NOTED_KEYS:
                    noted.append(name)
        return ([], []) if stream.peek() else (arrays, others)


def _leaves(stream: JsonStream, prefix: str = "", depth: int = 0) -> Iterator[str]:
    """Walk nested objects, yielding the dotted name of each value that is not an object.

    The stream then stands at that value, which the caller must read before asking for the next name.
    """
    if depth >= MAX_JSON_DEPTH:
        raise too_deep()
    for _ in stream.items("}"):
        name = prefix + _storable(stream.key())
        if stream.peek() == "{":
            yield from _leaves(stream, f"{name}.", depth + 1)
        else:
            yield name


def _skip(stream: JsonStream) -> bool:
    """Passes over a value, and tells whether it was an array with objects."""
    if stream.peek() != "[":
        stream.value()
        return False
    return sum(isinstance(stream.value(), tuple) for _ in stream.items("]")) > 0


def _wrapped_values(stream: JsonStream, wanted: str) -> Iterator[Any]:
    """The items of the array under the dotted key `wanted`, as in `{"data": {"rows": [...]}}`."""
    stream.peek()
    for name in _leaves(stream):
        if name == wanted and stream.peek() == "[":
            yield from (stream.value() for _ in stream.items("]"))
        else:
            _skip(stream)


def _top_values(stream: JsonStream) -> Iterator[Any]:
    """Each top-level value of the file, with arrays replaced by their items."""
    while char := stream.peek():
        if char == "[":
            yield from (stream.value() for _ in stream.items("]"))
        else:
            yield stream.value()


def _storable(key: str) -> str:
    """The key with any lone surrogate written as an escape. JSON allows those, but UTF-8 cannot hold them."""
    return key.encode(errors="backslashreplace").decode()


@dataclass(slots=True)
class _Key:
    """A node in the tree of keys seen so far.

    `{"a.b": 1}` and `{"a": {"b": 2}}` have the same dotted name, but are different nodes and get a column each.
    """

    name: str
    column: int | None = None
    has_value: bool = False
    last_row: int = -1  # The last row that had this key, which reveals a repeat within one object.
    children: "dict[str, _Key]" = field(default_factory=dict)
    repeat: "_Key | None" = None  # The same key, for when one object has it again.


class _Columns:
    """Flattens objects into rows, adding a column whenever a new key appears."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.parent_only: set[int] = set()
        self._keys: list[_Key] = []
        self._root = _Key("")

    def rows(self, stream: JsonStream, values: Iterator[Any]) -> Iterator[list[str | None]]:
        for number, value in enumerate(values):
            if type(value) is not tuple:
                raise TabuliteError(
                    "unsupported_format",
                    f"Record {number + 1} (line {stream.line()}) is {shorten(json_text(value, 0), 40)}, not an "
                    'object. Each row must be a JSON object, such as {"id": 1}. Mend it, or save the data as CSV.',
                )
            row: list[str | None] = [None] * len(self.names)
            self._spread(value, self._root, row, number, 1)
            yield row or [None]
        self.parent_only.update(index for index, key in enumerate(self._keys) if key.children and not key.has_value)

    def _spread(self, pairs: Any, parent: _Key, row: list[str | None], number: int, depth: int) -> None:
        """Put an object's values into `row`, which is row `number`. `pairs` is the object, as (key, value) tuples."""
        if depth > MAX_JSON_DEPTH:
            raise too_deep()
        known = parent.children
        for name, value in pairs:
            if (key := known.get(name)) is None:
                key = known[name] = _Key(_storable(name if depth == 1 else f"{parent.name}.{name}"))
            while key.last_row == number:
                key.repeat = key.repeat or _Key(key.name)
                key = key.repeat
            key.last_row = number
            if type(value) is tuple and value:
                self._spread(value, key, row, number, depth + 1)
                continue
            if key.column is None:
                key.column = self._add(key)
                row.append(None)
            if value is not None:
                key.has_value = True
                row[key.column] = value if isinstance(value, str) else json_text(value, depth)

    def _add(self, key: _Key) -> int:
        if len(self.names) == MAX_COLUMNS:
            raise TabuliteError(
                "limit_exceeded",
                f"The objects have more than the limit of {MAX_COLUMNS} different keys, such as "
                f"'{shorten(key.name)}'. If keys are ids or dates, export those as values in an array of objects.",
            )
        self.names.append(key.name)
        self._keys.append(key)
        return len(self.names) - 1
