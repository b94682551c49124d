"""Walking through JSON text while holding only one value at a time.

Values are decoded by the standard library into a form that loses nothing: a number is its own digits, and
an object is a tuple of pairs, so that a repeated key keeps both values.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, TextIO

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_JSON_DEPTH, MAX_ROW_BYTES
from tabulite_mcp.reading.tables import damaged

_BLOCK_CHARS = 1 << 18
_NEAR_END = 32  # A token that ends or fails this near the end of a block may go on in the next.
_CONTENT = re.compile(r"[^ \t\r\n\ufeff\x1e]")  # Skips white space, byte-order marks and record separators.


class Number(str):
    """A JSON number, kept as the text that it was written in."""

    __slots__ = ()


_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=Number, parse_float=Number, parse_constant=Number)
# Finds where a long value ends while keeping little of it, since it may yet prove too long.
_SKIMMER = json.JSONDecoder(object_pairs_hook=len, parse_int=bool, parse_float=bool)


def too_deep() -> TabuliteError:
    message = f"The JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels. Export a flatter form of it."
    return TabuliteError("limit_exceeded", message)


def storable(key: str) -> str:
    """The key with any lone surrogate written as an escape. JSON allows those, but UTF-8 cannot hold them."""
    return key.encode(errors="backslashreplace").decode()


def cell_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json_text(value, 1)


def json_text(value: Any, depth: int) -> str:
    """A decoded value as compact JSON again."""
    if type(value) is str:
        return json.encoder.encode_basestring(value)
    if type(value) is Number:
        return value
    if not isinstance(value, list | tuple):
        return json.dumps(value)
    if depth >= MAX_JSON_DEPTH:
        raise too_deep()
    if isinstance(value, list):
        return "[" + ",".join([json_text(item, depth + 1) for item in value]) + "]"
    return "{" + ",".join([f"{json_text(key, 0)}:{json_text(item, depth + 1)}" for key, item in value]) + "}"


class JsonStream:
    """A cursor over JSON text, which is read from the file a block at a time."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text, self._at = "", 0
        self._lines_before = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (found := _CONTENT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        """Decode the next value and move past it.

        If it may run past the text read so far, read more and decode again. A long value is only skimmed until its
        end is found, and then decoded once.
        """
        self.peek()
        decoder = _DECODER
        while True:
            try:
                value, end = decoder.raw_decode(self._text, self._at)
            except RecursionError:
                raise too_deep() from None
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or len(self._text) - error.pos < _NEAR_END
                if not (may_go_on and self._read_more()):
                    raise self.fault(error.msg.removesuffix(" at").removesuffix(" starting"), error.pos) from None
                decoder = _SKIMMER if len(self._text) - self._at > 4 * _BLOCK_CHARS else decoder
                continue
            if len(self._text) - end >= _NEAR_END or not self._read_more():
                if decoder is _DECODER:
                    self._at = end
                    return value
                decoder = _DECODER

    def items(self, closing: str) -> Iterator[None]:
        """Enters an array or object, and stops at each of its items, which the caller must then read."""
        self._at += 1
        if self.peek() == closing:
            self._at += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def values(self) -> Iterator[Any]:
        """The items of the array that comes next."""
        self.peek()
        return (self.value() for _ in self.items("]"))

    def pairs(self) -> Iterator[tuple[str, Any]]:
        """The keys and values of the object that comes next."""
        self.peek()
        return ((self.key(), self.value()) for _ in self.items("}"))

    def skip(self) -> None:
        """Pass over a value of any length, whose depth is known to be within the limit."""
        opening = self.peek()
        if opening == "{":
            for _ in self.items("}"):
                self.key()
                self.skip()
        elif opening == "[":
            deque(self.values(), maxlen=0)
        else:
            self.value()

    def go_to(self, place: tuple[int, ...]) -> None:
        """Move to a value in nested objects, given the position of each key on the way."""
        for wanted in place:
            self.peek()
            for position, _ in enumerate(self.items("}")):
                self.key()
                if position == wanted:
                    break
                self.skip()

    def key(self) -> str:
        if self.peek() != '"':
            raise self.fault("Expecting a key in double quotes")
        key = str(self.value())
        self._take(":")
        return key

    def line(self, position: int | None = None) -> int:
        return self._lines_before + self._text.count("\n", 0, self._at if position is None else position) + 1

    def fault(self, reason: str, position: int | None = None) -> TabuliteError:
        position = self._at if position is None else position
        found = self._text[position : position + 30].strip().partition("\n")[0]
        where = f"where it has '{found}'" if found else "where it ends"
        return damaged("valid JSON", f"{reason} at line {self.line(position)}, {where}")

    def _take(self, allowed: str) -> str:
        if not (char := self.peek()) or char not in allowed:
            raise self.fault("Expecting " + " or ".join(map(repr, allowed)))
        self._at += 1
        return char

    def _read_more(self) -> bool:
        """Drop the text already consumed and read more. False at the end of the file."""
        held = len(self._text) - self._at
        if held > MAX_ROW_BYTES:
            raise TabuliteError(
                "limit_exceeded",
                f"The JSON value at line {self.line()} is longer than the limit of {MAX_ROW_BYTES >> 20} MB for "
                "a row. Export the records as an array of objects, or as JSON Lines.",
            )
        # Doubling what is held keeps the retries of a long value few.
        block = self._stream.read(max(_BLOCK_CHARS, min(held, MAX_ROW_BYTES + 1 - held)))
        if block:
            self._lines_before = self.line() - 1
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)
