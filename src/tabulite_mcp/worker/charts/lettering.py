"""Fitting the user's text into a picture: its width, its direction, and where to cut or wrap it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from os.path import commonprefix

FONT_SIZE = 11  # Of labels, in pixels.
_RIGHT_TO_LEFT = frozenset({"R", "AL", "RLE", "RLO", "RLI"})  # Unicode's bidirectional classes.


def text_width(text: str, font_size: float = FONT_SIZE) -> float:
    """An estimate in pixels that errs wide, since the reader's fonts are not known."""
    return font_size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw%@…":
        return 1
    if character in " .,:;'!|-ijlI":
        return 0.34
    return 0.74 if character.isupper() else 0.6


def isolated(text: str) -> str:
    """Text that is laid out in its own direction, and does not reorder the text around it."""
    is_left_to_right = text.isascii() or _RIGHT_TO_LEFT.isdisjoint(map(unicodedata.bidirectional, text))
    return text if is_left_to_right else f"\u2068{text}\u2069"


def shortened(labels: Sequence[str], room: float) -> list[str]:
    """The labels, each about `room` pixels at most. Those that start alike keep the part where they differ."""
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(_cut(label, room), []).append(label)
    short: dict[str, str] = {}
    for start, group in alike.items():
        short |= dict(zip(group, _told_apart(group, room) if len(group) > 1 else [start], strict=True))
    uses: Counter[str] = Counter()
    for label, text in short.items():
        uses[text] += 1
        short[label] = text if uses[text] == 1 else f"{text} [{uses[text]}]"
    return [short[label] for label in labels]


def _told_apart(labels: list[str], room: float) -> list[str]:
    """The start that they share, cut short, and then each from the word or number in which it differs."""
    shared = re.sub(r"\w{1,6}$", "", commonprefix(labels))  # noqa: RUF071 (These are not paths.)
    if not shared or room < 6 * FONT_SIZE:
        return [_cut(label, room) for label in labels]
    ends = shortened([label[len(shared) :] for label in labels], room * 0.7)
    start = _cut(shared, room - max(map(text_width, ends)))
    return [start + end for end in ends]


def _cut(text: str, room: float) -> str:
    return text if text_width(text) <= room else text[: _fitting(text, room / FONT_SIZE - 1)].rstrip() + "…"


def _fitting(text: str, ems: float) -> int:
    """How many of its first characters fit."""
    return sum(width <= ems for width in accumulate(map(_ems, text)))


def wrapped(text: str, room: float, font_size: float) -> list[str]:
    """Its lines, broken at spaces where it has them."""
    lines = []
    while (end := _fitting(text, room / font_size)) < len(text):
        end = text.rfind(" ", 1, end) + 1 or end
        lines.append(text[:end].rstrip())
        text = text[end:]
    return [*lines, text]
