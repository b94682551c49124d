"""Warnings and notes, worded for a person who reads a page.

A message states a fact, and then tells the model what to do about it. A page keeps the fact. The two are told apart by
their grammar, since stored tables and other servers give only the finished text: advice is a clause that gives an
order ("Use …", "If so, pass …"), and it runs to the end of its sentence.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tabulite_mcp.common.notices import MORE_ROWS, WarningCode

HEADINGS: dict[WarningCode, str] = {
    "stale_source": "The data is out of date",
    "sql_slip": "The query may not say what was meant",
    "wrong_format": "Values were read in the wrong format",
    "lax_cast": "Some values were misread",
    "text_comparison": "Values were compared as text",
    "wrong_date": "Dates may be wrong",
    "join_fanout": "Rows were counted more than once",
    "total_rows": "A total is mixed with its parts",
    "repeated_values": "An amount was counted more than once",
    "mixed_units": "Units are mixed",
    "null_logic": "Missing values affect the result",
    "outer_join": "Rows with no match are mishandled",
    "join_mismatch": "Keys that nearly match were missed",
    "unmatched_rows": "Rows with no match were left out",
    "near_value": "Similar values were treated as different",
    "filter_mismatch": "A filter does not fit the data",
    "integer_division": "Fractions were dropped",
    "bare_column": "A value comes from an arbitrary row",
    "float_equality": "A rounding error decides a comparison",
    "sentinel_values": "A placeholder was used as a value",
    "sparse_labels": "Some rows lack their label",
    "damaged_ids": "Ids have lost digits",
    "duplicate_rows": "Some rows are duplicates",
    "ambiguous_format": "Values can be read in two ways",
    "footer_rows": "The file has totals or notes among its rows",
    "duplicate_keys": "The key is not unique",
    "missing_results": "Formulas have no saved result",
    "other_tables": "Part of the file was left out",
    "hidden_cells": "Hidden cells are included",
    "merged_cells": "Merged cells count once",
    "lost_precision": "Some digits may be lost",
    "read_differently": "The file is now read differently",
    "rows_left_out": "Rows of the new file were left out",
    "merged_rows": "Rows may have run together",
    "ragged_rows": "Rows have too few or too many cells",
    "uneven_files": "The files are not alike",
    "no_header": "The file seems to have no header",
    "one_column": "The file was read as one column",
    "title_rows": "The file has titles or extra headers",
    "values_skipped": "Some values were left out",
    "guessed_encoding": "The file's encoding was guessed",
    "marker_kept": "Markers were kept as text",
    "renamed_columns": "Columns were renamed",
    "unchecked": "The result was not fully checked",
}

# The verbs with which messages give orders. A message with a new one adds it here.
_VERBS = """add aggregate ask call cast check choose compare convert copy count do drop export fill filter give group
    import join keep leave look make map mention merge move name negate open order page pass put query raise read reduce
    rename report repeat say search see select summarize take tell try unmerge use wrap write"""
# These are also nouns, or a past tense: "Group has…" is about a column, and "Read the sheet…" says what was done.
_NOT_AN_ORDER = r"(?! (?:is|are|was|has|have|holds|runs|seems|mixes|ends|gives|[-+*/=<>]) )(?<!Read)"
_ORDER = rf"(?i:(?:first |then |or )?(?:{'|'.join(_VERBS.split())})){_NOT_AN_ORDER}[ ,]"
_ADVICE = re.compile(
    "|".join(
        [
            _ORDER,
            rf"(?i:if|unless|for|in its place|in place of)\b.*, (?:{_ORDER}|with \w+=)",
            r"[Tt]o [a-z]",  # As in "To see them: WHERE …".
            # What an option or a tool would do.
            r"\w+=\S|sheet (?:picks|names)|rank\(\) keeps|profile_table |inspect_source ",
        ]
    )
)
# The user's values and names, and SQL in brackets: their words and stops are not the message's own.
_QUOTED = re.compile(r"""(?<!\w)'(?!\. ).{0,200}?'(?!\w)|"[^"]{0,200}"|`[^`]{0,200}`|\([^()]{1,200}\)""", re.DOTALL)
_SENTENCE = re.compile(r"\S.*?(?:\.(?= )|…(?= [A-Z][a-z])|\Z)", re.DOTALL)
_CLAUSE_BREAK = re.compile("[;:] ")


class Worded(NamedTuple):
    heading: str
    message: str


def warning_for_reader(warning: Mapping[str, Any]) -> Worded:
    """A `Notice` as a heading with no full stop, and its message without the advice to the model."""
    other = "This is not the whole result" if warning["code"] == "truncated" else "Warning"
    return Worded(HEADINGS.get(warning["code"], other), note_for_reader(warning["message"]))


def note_for_reader(note: str) -> str:
    """A note, or several joined, without the advice to the model."""
    return " ".join(_facts(note))


def lacks_rows(document: Mapping[str, Any]) -> bool:
    """Whether rows were left out. A result is also `truncated` when it has them all, but a cell was shortened."""
    return bool(document.get("truncated")) and ("cut_cells" not in document or MORE_ROWS in document.get("note", ""))


def _facts(text: str) -> Iterator[str]:
    masked = _QUOTED.sub(lambda quoted: quoted[0][0] + "_" * (len(quoted[0]) - 2) + quoted[0][-1], text)
    for sentence in _SENTENCE.finditer(masked):
        start, end = sentence.span()
        breaks = list(_CLAUSE_BREAK.finditer(masked, start, end))
        ends = [*(found.start() for found in breaks), end]
        # A message opens with its fact, even if that starts with a column named Order.
        if start and _ADVICE.match(masked, start, ends[0]):
            continue
        advice = (
            at.start() for at, stop in zip(breaks, ends[1:], strict=True) if _ADVICE.match(masked, at.end(), stop)
        )
        cut = next(advice, None)
        yield text[start:end] if cut is None else text[start:cut] + "."
