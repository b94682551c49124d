"""Result documents: one compact JSON text, kept within the size that clients pass on whole."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, shorten

Document = dict[str, Any]

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
SURROGATE = re.compile("[\ud800-\udfff]")
_TERMINAL_CONTROL = re.compile("[\x7f-\x9f]")  # JSON itself escapes only the lower ones.
_WARNING_SHARE = 0.45


def dumps(value: object) -> str:
    # A lone surrogate cannot be sent as UTF-8, and would end a stdio session.
    text = SURROGATE.sub("\ufffd", _ENCODER.encode(value))
    return _TERMINAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_value(value: Any) -> Any:
    """An engine's value as JSON holds it, without loss. What JSON has no number for becomes text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Decimal):
        if value.as_tuple().exponent == 0:
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, dict):
        return {str(json_value(key)): json_value(item) for key, item in value.items()}
    return str(value)


def with_warnings(warnings: Iterable[Notice], body: Document, budget: int) -> Document:
    """`body` behind its warnings. When they would crowd it out, repeats of a code are summed up."""
    distinct = list({(item["code"], item["message"]): item for item in warnings}.values())
    room = int(budget * _WARNING_SHARE)
    if len(dumps(distinct)) > room:
        by_code: dict[str, list[Notice]] = {}
        for item in distinct:
            by_code.setdefault(item["code"], []).append(item)
        length = max(room // len(by_code) - 70, 20)
        distinct = [_summary(same, length) for same in by_code.values()]
    return {"warnings": distinct, **body} if distinct else body


def _summary(same: list[Notice], length: int) -> Notice:
    shown = [shorten(same[0]["message"], length)]
    for item in same[1:]:
        if sum(map(len, shown)) + len(item["message"]) > length * 0.9:
            break
        shown.append(item["message"])
    if len(shown) < len(same):
        shown.append(f"({len(same) - len(shown)} more like this.)")
    return Notice(code=same[0]["code"], message=" ".join(shown))


def take(items: Iterable[Any], room: int) -> list[Any]:
    """The leading items that fit `room` characters as a JSON array's contents."""
    taken = []
    for item in items:
        room -= len(dumps(item)) + 1
        if room < 0:
            break
        taken.append(item)
    return taken


def paged(
    document: Document,
    key: str,
    items: Sequence[Any],
    offset: int,
    budget: int,
    describe: Callable[[Any], Any] = lambda item: item,
) -> Document:
    """`document` with as many `items` from `offset` on as fit, and `next_offset` if some are left."""
    room = budget - len(dumps(document | {key: [], "next_offset": len(items)}))
    rest = items[offset:]
    page = take(map(describe, rest), room) or [describe(item) for item in rest[:1]]
    following = {"next_offset": offset + len(page)} if len(page) < len(rest) else {}
    return document | {key: page} | following


def within(document: Document, budget: int) -> Document:
    """The last resort for a document that is still too long: its longest texts are cut, and flagged."""
    length = budget
    fitted = document
    is_error = "error" in document
    while len(dumps(fitted)) > budget:
        length = length * 3 // 4
        if length < 24:
            raise TabuliteError(
                "limit_exceeded",
                f"The result does not fit in {budget} characters. Raise TABULITE_MAX_RESULT_CHARS.",
            )
        fitted = _cut_error(document, length) if is_error else _cut(document, length) | {"truncated": True}
    return fitted


def _cut_error(document: Document, length: int) -> Document:
    """A message ends in its remedy, so it loses its middle."""
    message = document["error"]["message"]
    if len(message) <= length:
        return document
    return {"error": document["error"] | {"message": f"{message[: length // 2]}…{message[-(length // 2) :]}"}}


def _cut(value: Any, length: int) -> Any:
    if isinstance(value, str):
        return shorten(value, length)
    if isinstance(value, list):
        return [_cut(item, length) for item in value]
    if isinstance(value, dict):
        return {key: _cut(item, length) for key, item in value.items()}
    return value
