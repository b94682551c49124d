"""Writing Markdown so that the user's text is shown as it is, and never taken for markup."""

import re
from collections.abc import Iterable

# What must be escaped, in order: inline markup; an underscore that is not inside a word; the colon of a URL or an
# :emoji:; the dot of "www."; line breaks and control characters; and white space at either end, which a table would
# drop.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$<>&@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[a-z_+-][\w+-]*:)|(?<=[wW]{3})\."
    r"|\r\n|[\x00-\x1f\x7f-\x9f\u2028\u2029]|\A\s|\s\Z"
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_UNSAFE_SPACE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|^\s|\s\Z")


def escape(text: str, line_break: str | None = None) -> str:
    """`text` for use within a line or a table's cell. Line breaks become `line_break`, or character references."""

    def spell(match: re.Match[str]) -> str:
        found = match[0]
        if line_break and found[0] in "\r\n":
            return line_break
        if found in _ENTITIES:
            return _ENTITIES[found]
        if "!" <= found <= "~":  # Only ASCII punctuation can be escaped with a backslash.
            return f"\\{found}"
        return "".join(f"&#{ord(char)};" for char in found)

    return _MARKUP.sub(spell, text)


def code(text: str) -> str:
    """`text` as a code span in a table's cell, or as escaped text where a span would not keep it."""
    if re.search(r"[`|]", text) or _UNSAFE_SPACE.search(text):
        return escape(text)
    return text and f"`{text}`"


def row(cells: Iterable[str]) -> str:
    """A line of a table, from cells that are Markdown already."""
    return f"| {' | '.join(cells)} |"
