"""Markdown in which the user's text stays text."""

import re
from collections.abc import Iterable

# An underscore within a word is not markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_UNSAFE_SPACE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s\Z")


def escape(text: str) -> str:
    """`text` for use within a line or a table's cell. Line breaks and outer spaces become character references."""
    return _UNSAFE_SPACE.sub(lambda match: f"&#{ord(match[0])};", _MARKUP.sub(r"\\\g<0>", text))


def code(text: str) -> str:
    """`text` as a code span in a table's cell, or as escaped text where a span would not keep it."""
    if re.search(r"[`|]", text) or _UNSAFE_SPACE.search(text):
        return escape(text)
    return text and f"`{text}`"


def row(cells: Iterable[str]) -> str:
    """A line of a table, from cells that are Markdown already."""
    return f"| {' | '.join(cells)} |"
