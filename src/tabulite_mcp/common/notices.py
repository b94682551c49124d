"""The warnings that a result carries, and helpers to word them."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, NotRequired, TypedDict, get_args

# In the order in which a query's result lists them: first those that most likely make the answer wrong.
WarningCode = Literal[
    "stale_source",
    "sql_slip",
    "wrong_format",
    "lax_cast",
    "text_comparison",
    "wrong_date",
    "join_fanout",
    "total_rows",
    "repeated_values",
    "mixed_units",
    "null_logic",
    "outer_join",
    "join_mismatch",
    "unmatched_rows",
    "near_value",
    "filter_mismatch",
    "integer_division",
    "bare_column",
    "float_equality",
    "sentinel_values",
    "sparse_labels",
    "damaged_ids",
    "duplicate_rows",
    "ambiguous_format",
    "footer_rows",
    "duplicate_keys",
    "missing_results",
    "other_tables",
    "hidden_cells",
    "merged_cells",
    "lost_precision",
    "read_differently",
    "rows_left_out",
    "merged_rows",
    "ragged_rows",
    "uneven_files",
    "no_header",
    "one_column",
    "title_rows",
    "values_skipped",
    "guessed_encoding",
    "marker_kept",
    "renamed_columns",
    "unchecked",
]
_RANKS = {code: rank for rank, code in enumerate(get_args(WarningCode))}
MORE_ROWS = "More rows exist"  # Opens the note of a result that has only some of its rows.


class Notice(TypedDict):
    code: WarningCode
    message: str
    suggested_sql: NotRequired[str]  # The caller's whole query, mended.


def by_consequence(warnings: Iterable[Notice]) -> list[Notice]:
    return sorted(warnings, key=lambda warning: _RANKS[warning["code"]])


def shorten(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def examples(values: Iterable[str], most: int = 3, length: int = 60) -> str:
    """A few of the user's values, quoted so that stray spaces show. A list that leaves some out says so."""
    first = list(islice(values, most + 1))
    others = " and others" if len(first) > most > 1 else ""
    return ", ".join(f"'{shorten(value, length)}'" for value in first[:most]) + others


def cell_example(cell: str | None) -> str:
    return "NULL" if cell is None else examples([cell])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
