"""Building a tool's result: compact JSON, kept short enough that clients do not truncate it."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Self

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, by_consequence, shorten

Document = dict[str, Any]

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
SURROGATE = re.compile("[\ud800-\udfff]")
_TERMINAL_CONTROL = re.compile("[\x7f-\x9f]")  # Control characters that `json` leaves unescaped.
_MOST_DIGITS = 4300  # Python refuses to write or read a longer integer.
_WARNING_SHARE = 0.45  # The share of a result's size that its warnings may take.
_NOTE_SHARE = 0.125  # The share that each note may take.
_SHORT_NOTE = 250  # A note up to this length is never cut.


def dumps(value: object) -> str:
    # A lone surrogate cannot be sent as UTF-8, and would end a stdio session.
    text = SURROGATE.sub("\ufffd", _ENCODER.encode(value))
    return _TERMINAL_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_value(value: Any) -> Any:
    """Convert an engine's value for JSON, without loss. NaN and a decimal that no float matches become text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, Decimal):
        if not value.is_finite() or value.adjusted() >= _MOST_DIGITS:
            return format(value, "f")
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


def noted(*notes: str | None) -> Document:
    """The `note` field for these sentences, if there are any."""
    return {"note": text} if (text := " ".join(filter(None, notes))) else {}


@dataclass
class Listing:
    """A list in a result, of which as many items are shown as fit."""

    # Given the characters available, yields the items. They are read only as needed.
    items: Callable[[int], Iterable[Any]]
    # Makes the result's fields from the items shown, and from whether any were left out.
    present: Callable[[list[Any], bool], Document]
    at_least: int = 0  # This many items are shown even if they do not fit.
    shown: list[Any] = field(default_factory=list)
    is_cut: bool = False

    def fill(self, room: int) -> None:
        for item in self.items(room):
            room -= _size(item)
            if room < 0 and len(self.shown) >= self.at_least:
                self.is_cut = True
                return
            self.shown.append(item)

    def shrink_by(self, characters: int) -> None:
        """Drop items from the end until that many characters are saved."""
        while characters > 0 and len(self.shown) > self.at_least:
            characters -= _size(self.shown.pop())
            self.is_cut = True


class Result:
    """A tool's result in the making: fields that are always sent, and lists that `fit` may cut."""

    def __init__(self, fields: Document, warnings: Iterable[Notice] = ()) -> None:
        self.warnings = list(warnings)
        self.too_long: TabuliteError | None = None  # Raised if it cannot be made to fit.
        self._parts: list[Document | Listing] = [fields]

    def add(self, part: Document | Listing) -> Self:
        """Append fields or a list. If two parts have the same key, notes are joined and objects are merged."""
        self._parts.append(part)
        return self

    def add_list(self, items: Sequence[Any], field: Callable[[list[Any]], Document], flag_cut: bool = True) -> Self:
        """Append a list that may be cut short, in which case `flag_cut` adds `truncated: true`.

        `field` makes the result's fields from the items shown, as in `lambda shown: {"rows": shown}`.
        """

        def present(shown: list[Any], is_cut: bool) -> Document:
            return field(shown) | ({"truncated": True} if is_cut and flag_cut else {})

        return self.add(Listing(lambda _: items, present) if items else field([]))

    def add_page(self, key: str, items: Iterable[Any], offset: int) -> Self:
        """Append one page of a list. `items` start at `offset`; if some do not fit, `next_offset` points to them."""
        return self.add(page(lambda _: items, lambda shown: {key: shown}, offset))

    def fit(self, budget: int) -> Document:
        """The finished document, with its lists cut to fit `budget` characters of JSON.

        Each list in turn gets an equal share of the room that is left.
        """
        warnings = _condensed(by_consequence(self.warnings), int(budget * _WARNING_SHARE))
        listings = [part for part in self._parts if isinstance(part, Listing)]
        for number, listing in enumerate(listings):
            listing.fill((budget - len(dumps(self._document(warnings, budget)))) // (len(listings) - number))
        # Fields such as `truncated` take room too. Drop more items to make it, from the last list first.
        while (excess := len(dumps(document := self._document(warnings, budget))) - budget) > 0:
            spare = next((item for item in reversed(listings) if len(item.shown) > item.at_least), None)
            if spare is None:
                if self.too_long:
                    raise self.too_long
                break
            spare.shrink_by(excess)
        return document

    def _document(self, warnings: list[Notice], budget: int) -> Document:
        document: Document = {"warnings": warnings} if warnings else {}
        for part in self._parts:
            fields = part.present(part.shown, part.is_cut) if isinstance(part, Listing) else part
            for key, value in fields.items():
                if key == "note":
                    own = shorten(value, max(int(budget * _NOTE_SHARE), _SHORT_NOTE))
                    document |= noted(document.get(key), own)
                else:
                    document[key] = document.get(key, {}) | value if isinstance(value, dict) else value
        return document


def page(items: Callable[[int], Iterable[Any]], fields: Callable[[list[Any]], Document], offset: int) -> Listing:
    """A listing that adds `next_offset` when it is cut. It shows at least one item, so that paging always advances."""

    def present(shown: list[Any], is_cut: bool) -> Document:
        return fields(shown) | ({"next_offset": offset + len(shown)} if is_cut else {})

    return Listing(items, present, at_least=1)


def _size(item: Any) -> int:
    return len(dumps(item)) + 1  # With its comma.


def _condensed(warnings: list[Notice], room: int) -> list[Notice]:
    """The warnings without repeats.

    If they need more than `room` characters, those of each code are merged into one.
    """
    distinct = list({(item["code"], item["message"]): item for item in warnings}.values())
    if len(dumps(distinct)) <= room:
        return distinct
    distinct = [Notice(code=item["code"], message=item["message"]) for item in distinct]  # Suggestions go first.
    if len(dumps(distinct)) <= room:
        return distinct
    by_code: dict[str, list[Notice]] = {}
    for item in distinct:
        by_code.setdefault(item["code"], []).append(item)
    length = max(room // len(by_code) - 70, 20)  # About 70 characters go to the code, the keys and a count.
    return [_summary(same, length) for same in by_code.values()]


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
    listing = Listing(lambda _: items, lambda *_: {})
    listing.fill(room)
    return listing.shown


def within(document: Document, budget: int) -> Document:
    """The last resort for a document over `budget` characters: cut its longest texts, and set `truncated`."""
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
    """Shorten an error's message by cutting out the middle, since the end says what to do."""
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


def fitted(key: str, items: list[Any], room: int) -> Document:
    """As many items as fit, with a count of the rest. profile_table has them all."""
    shown = take(items, room)
    return ({key: shown} if shown else {}) | ({f"more_{key}": len(items) - len(shown)} if shown != items else {})


def fitted_pairs(key: str, pairs: list[tuple[str, str]], room: int) -> Document:
    """As `fitted`, for the entries of an object."""
    fields = fitted(key, pairs, room)
    return fields | ({key: dict(fields[key])} if key in fields else {})
