"""The warnings that a result carries, and helpers to word them."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, TypedDict

WarningCode = Literal[
    "ambiguous_format",
    "duplicate_keys",
    "footer_rows",
    "guessed_encoding",
    "integer_division",
    "join_fanout",
    "join_mismatch",
    "lax_cast",
    "marker_kept",
    "merged_rows",
    "mixed_units",
    "near_value",
    "no_header",
    "one_column",
    "ragged_rows",
    "renamed_columns",
    "stale_source",
    "text_comparison",
    "title_rows",
    "unchecked",
    "uneven_files",
    "values_skipped",
    "wrong_format",
]


class Notice(TypedDict):
    code: WarningCode
    message: str


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def examples(values: Iterable[str], most: int = 3, length: int = 60) -> str:
    """A few of the user's values, quoted so that stray spaces show."""
    return ", ".join(f"'{shorten(value, length)}'" for value in islice(values, most))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
