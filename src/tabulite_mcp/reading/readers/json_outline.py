"""An outline of a JSON file that is one object: what its keys hold, without the values. It stays small."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from tabulite_mcp.reading.readers.json_stream import JsonStream, Number, too_deep

_MAX_PARTS = 100_000
_MAX_LATE_ARRAYS = 1000  # Arrays of objects, which are still noted when there is no room for other parts.
_SAMPLED = 20
_MAX_NAME_CHARS = 1000
_KINDS = {tuple: "object", list: "array", str: "text", Number: "number", bool: "boolean", type(None): "null"}
# Where an object that describes a field has its name, in order of preference.
_NAME_KEYS = ("fieldname", "name", "column_name", "columnname", "field", "id", "key", "title", "label", "text")

Place = tuple[int, ...]  # Where a value is: the position of each key on the way to it.


@dataclass(slots=True, eq=False)
class Part:
    """A value in the file."""

    key: str
    place: Place
    kind: str
    size: int = 0  # How many items or keys it has.
    kinds: Counter[str] = field(default_factory=Counter)  # Those of its items, without nulls.
    # Of an object:
    members: "list[Part]" = field(default_factory=list)  # The first ones, and any that hold an array of objects.
    keys_hash: int = 0
    is_numbered: bool = True  # Whether its keys are 0, 1, 2 … in order. Of an array, whether its items are.
    # Of an array:
    names: list[str] | None = None  # Its items as the names of fields, if they could be that.
    width: int = 0  # The length of its first item,
    first_keys: frozenset[str] = frozenset()  # and that item's keys, if it is an object.

    def holds_only(self, kind: str) -> bool:
        return self.kinds.keys() == {kind}

    @property
    def is_list(self) -> bool:
        """Whether it is an array of plain values."""
        return self.kind == "array" and not self.kinds.keys() & {"object", "array"}


def outline(stream: JsonStream) -> Part | None:
    """None if the file is not one object."""
    if stream.peek() != "{":
        return None
    root = _Outliner(stream).part("", ())
    return None if stream.peek() else root


class _Outliner:
    def __init__(self, stream: JsonStream) -> None:
        self._stream = stream
        self._room, self._arrays = _MAX_PARTS, 0

    def part(self, key: str, place: Place) -> Part:
        opening = self._stream.peek()
        if opening == "{":
            return self._object(Part(key, place, "object"))
        if opening == "[":
            return self._array(Part(key, place, "array"))
        return Part(key, place, _KINDS[type(self._stream.value())])

    def _object(self, part: Part) -> Part:
        if len(part.place) >= MAX_JSON_DEPTH:
            raise too_deep()
        stream = self._stream
        for position, _ in enumerate(stream.items("}")):
            key, opening = stream.key(), stream.peek()
            part.size += 1
            part.keys_hash = hash((part.keys_hash, key))
            part.is_numbered = part.is_numbered and key == str(position)
            # An object with more keys than a table has columns holds rows, which need no outline of their own.
            if position >= _SAMPLED and opening != "[" and (opening != "{" or position > MAX_COLUMNS):
                part.kinds[_KINDS[type(stream.value())]] += 1
                continue
            arrays_before = self._arrays
            member = self.part(key, (*part.place, position))
            part.kinds[member.kind] += 1
            has_room = position <= MAX_COLUMNS and (
                self._room > 0 or not part.place or (position < _SAMPLED and len(part.place) < 2)
            )
            if has_room or arrays_before < min(self._arrays, _MAX_LATE_ARRAYS):
                part.members.append(member)
                self._room -= 1
        del part.kinds["null"]
        return part

    def _array(self, part: Part) -> Part:
        names: list[str] | None = [] if self._room > 0 else None
        for position, _ in enumerate(self._stream.items("]")):
            item = self._stream.value()
            part.size += 1
            part.kinds[_KINDS[type(item)]] += 1
            part.is_numbered = part.is_numbered and item == str(position)
            if not position and isinstance(item, list | tuple):
                part.width = len(item)
                if type(item) is tuple and self._room > 0:
                    part.first_keys = frozenset(key for key, _ in item[:MAX_COLUMNS])
            if names is not None:
                name = _field_name(item) if position <= MAX_COLUMNS else None
                if name is None:
                    names = None
                else:
                    names.append(name[:_MAX_NAME_CHARS])
        del part.kinds["null"]
        part.names = names
        self._room -= (len(names or ()) + len(part.first_keys)) // 10
        self._arrays += "object" in part.kinds
        return part


def _field_name(item: Any) -> str | None:
    """The name in `"a"` or `{"name": "a"}`, or in `["Q1", "a"]`, as pandas writes a header of several rows."""
    if type(item) is tuple:
        texts = {key.lower(): value for key, value in item if type(value) is str}
        return next((texts[key] for key in _NAME_KEYS if key in texts), None)
    if type(item) is list and len(item) < 5 and all(isinstance(level, str) for level in item):
        return " ".join(item)
    return str(item) if isinstance(item, str) else None
