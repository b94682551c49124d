"""JSON and JSON Lines as records: choosing the table, and spreading each object over dotted columns."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from tabulite_mcp.common.notices import Notice, examples, shorten
from tabulite_mcp.reading.readers.json_layouts import LaidOut, from_arrays, from_columns
from tabulite_mcp.reading.readers.json_outline import Part, outline
from tabulite_mcp.reading.readers.json_stream import JsonStream, cell_text, json_text, storable, too_deep
from tabulite_mcp.reading.readers.json_tables import Found, find_tables, set_aside
from tabulite_mcp.reading.tables import ChoiceNeeded, Opened, Records, choose
from tabulite_mcp.reading.text.lines import open_text
from tabulite_mcp.reading.text.scan import choose_encoding

_AS_ONE_ROW = "If the whole object is one row, rename the file to end in .jsonl."


@contextmanager
def open_json(
    file: Path,
    label: str,
    encoding: str | None,
    sheet: str | None,
    header: bool | None = None,
    folder: Callable[[], Path] | None = None,
) -> Iterator[Opened]:
    """`folder` gives a scratch folder, which only a large table that is stored by column needs."""
    with file.open("rb") as start:
        encoding = choose_encoding(b"", encoding or json.detect_encoding(start.read(4)))
    with ExitStack() as opened:

        def stream_at(*place: int) -> JsonStream:
            stream = JsonStream(opened.enter_context(open_text(file, encoding)))
            stream.go_to(place)
            return stream

        table, warnings = _choose_table(outline(stream_at()) if label == "json" else None, sheet)
        if table is None:
            records = _from_top(stream_at(), header)
        elif table.layout == "arrays":
            labels = stream_at(*table.index.place).values() if table.index else None
            stream = stream_at(*table.part.place)
            records = from_arrays(stream, stream.values(), header, table.fields, labels)
        elif table.layout == "columns":
            records = from_columns(stream_at(*table.part.place), table.columns, folder)
        else:
            records = _from_objects(stream_at(*table.part.place), table)
        if header is False and not (isinstance(records, LaidOut) and records.has_header is False):
            message = "The option header does not apply, since this JSON names its own columns. Leave it out."
            raise TabuliteError("invalid_argument", message)
        records.encoding = encoding
        records.warnings += warnings
        yield Opened(label, records, (table and table.name) or None)


def records_of(objects: Iterator[Any], encoding: str | None = None, stream: JsonStream | None = None) -> Records:
    """A row for each object, which is a tuple of (key, value) pairs. `stream` gives the line for an error."""
    columns = _Columns()
    return Records(columns.names, columns.rows(stream, objects), encoding, columns.parent_only)


def _choose_table(root: Part | None, sheet: str | None) -> tuple[Found | None, list[Notice]]:
    """The table to read from a file that is one object. None means that each top-level value is a row."""
    likely, every = find_tables(root) if root else ([], [])
    named = [table for table in every if table.name]
    offered = [table for table in likely if table.name] if sheet == "*" else named
    if sheet is not None and (offered or sheet != "*"):
        name = choose("array", [table.name for table in offered], sheet)
        likely = [table for table in named if table.name == name]
    if len(likely) > 1:
        raise ChoiceNeeded("array", [{"name": table.name} for table in likely])
    if not (root and likely):
        return None, _possible_tables([table for table in named if table.may_be_meant])
    table = likely[0]
    if not (others := list(islice(set_aside(root, table), 8))):
        return table, []
    what = "objects" if table.layout in ("objects", "keyed") else "values"
    where = f"under '{shorten(table.name)}'" if table.name else "under each key"
    if table.columns and table.columns[0].kind == "array":
        what, where = "items", f"of {examples((storable(column.key) for column in table.columns), 8)}"
    message = f"The rows are the {what} {where}. Set aside the keys beside it: {examples(others, 8)}. {_AS_ONE_ROW}"
    return table, [Notice(code="title_rows", message=message)]


def _possible_tables(tables: list[Found]) -> list[Notice]:
    shown = ", ".join(f"'{shorten(table.name)}' ({table.rows} rows)" for table in tables[:5])
    shown += " and others" * (len(tables) > 5)
    message = (
        f"Read the whole object as one row, but it may hold a table: {shown}. To read one, name it with the sheet "
        f"option. {_AS_ONE_ROW}"
    )
    return [Notice(code="other_tables", message=message)] if tables else []


def _from_top(stream: JsonStream, header: bool | None) -> Records:
    """The rows of a file that is one array, or one value after another."""
    values = _top_values(stream)
    first = list(islice(values, 1))
    values = chain(first, values)
    if first and type(first[0]) is list and any(type(cell) is not tuple for cell in first[0]):
        return from_arrays(stream, values, header)
    return records_of(values, stream=stream)


def _top_values(stream: JsonStream) -> Iterator[Any]:
    """Each top-level value of the file, with arrays replaced by their items, unless each array is a row."""
    is_first = True
    while char := stream.peek():
        if char != "[":
            yield stream.value()
            continue
        items = stream.values()
        start = list(islice(items, 1))
        if is_first and start and not isinstance(start[0], list | tuple):
            row = [*start, *islice(items, MAX_COLUMNS)]
            if len(row) <= MAX_COLUMNS and stream.peek() == "[":
                yield row
                while stream.peek():
                    yield stream.value()
                return
            start = row
        is_first = False
        yield from chain(start, items)


def _from_objects(stream: JsonStream, table: Found) -> Records:
    if table.layout == "pairs":
        rows = ([key, cell_text(value)] for key, value in stream.pairs())
        return LaidOut(["key", "value"], rows, layout="keyed")
    if table.layout == "objects":
        return records_of(stream.values(), stream=stream)
    taken = {value.key.lower() for record in table.part.members for value in record.members}
    name = "_key" if "key" in taken else "key"
    objects = (((name, key), *(value or ())) for key, value in stream.pairs() if value is None or type(value) is tuple)
    records = records_of(objects)
    return LaidOut(records.names, records.rows, parent_only=records.parent_only, layout="keyed")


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

    def rows(self, stream: JsonStream | None, values: Iterator[Any]) -> Iterator[list[str | None]]:
        for number, value in enumerate(values):
            if stream and type(value) is not tuple:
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
                key = known[name] = _Key(storable(name if depth == 1 else f"{parent.name}.{name}"))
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
