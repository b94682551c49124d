"""Marks in the text, once it is read: null markers, which become NULL, and apostrophes that may be escapes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress

from tabulite_mcp.common.sqltext import duckdb_list, duckdb_literal
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.reading.formulas import MAY_NEED_ESCAPE_IN_DUCKDB

_COLUMNS_AT_ONCE = 20
_JUDGED_CELLS = 1000
_REGIONS = ("EMEA", "APAC", "LATAM")


@dataclass
class Nulls:
    """How many cells became NULL for each marker. Empty cells are counted under the empty string."""

    by_marker: Counter[str] = field(default_factory=Counter)
    kept: dict[int, int] = field(default_factory=dict)  # By column, how many `NA` stayed text.


def apply_markers(builder: Builder, markers: list[str], keep_codes: bool) -> Nulls:
    """Set the cells that equal a marker to NULL.

    With `keep_codes`, `NA` stays text in a column of codes such as DE, FR or EMEA, where it means Namibia or North
    America.
    """
    nulls = Nulls()
    for index, (name, counts) in enumerate(zip(builder.fields, _count_markers(builder, markers), strict=True)):
        found = {marker: count for marker, count in counts.items() if count}
        if keep_codes and "NA" in found and _holds_codes(builder, name, markers):
            nulls.kept[index] = found.pop("NA")
        nulls.by_marker.update(found)
        if present := [marker for marker in found if marker]:
            cleared = f"CASE WHEN {name} NOT IN ({duckdb_list(present)}) THEN {name} END"
            builder.duck.execute(f"ALTER TABLE {TABLE} ALTER {name} TYPE VARCHAR USING {cleared}")
    return nulls


def maybe_escaped_cells(builder: Builder) -> Iterator[str]:
    """Cells that start with an apostrophe and then as a formula does."""
    if not builder.may_have(lambda row: any(cell and cell.startswith("'") for cell in row)):
        return
    may_have = builder.may_start_with(["'"])
    for start in range(0, builder.width, _COLUMNS_AT_ONCE):
        group = slice(start, start + _COLUMNS_AT_ONCE)
        if not (names := list(compress(builder.fields[group], may_have[group]))):
            continue
        has_apostrophe = " OR ".join(f"starts_with({name}, chr(39))" for name in names)
        cells = f"SELECT unnest([{', '.join(names)}]) AS cell FROM {TABLE} WHERE {has_apostrophe}"
        test = f"starts_with(cell, chr(39)) AND regexp_matches(cell, {duckdb_literal(MAY_NEED_ESCAPE_IN_DUCKDB)})"
        found = builder.duck.execute(f"SELECT left(cell, 100) FROM ({cells}) WHERE {test} LIMIT {_JUDGED_CELLS}")
        yield from (cell for (cell,) in found.fetchall())


def _count_markers(builder: Builder, markers: list[str]) -> list[dict[str, int]]:
    """For each column, how many cells are empty, and how many hold each of the markers that it may have."""
    possible = builder.may_start_with(markers)
    lists = []
    for name, own in zip(builder.fields, possible, strict=True):
        counts = [f"count(*) - count({name})", *(f"count_if({name} = {duckdb_literal(marker)})" for marker in own)]
        lists.append(f"[{', '.join(counts)}]")
    groups = (lists[start : start + _COLUMNS_AT_ONCE] for start in range(0, len(lists), _COLUMNS_AT_ONCE))
    found = [each for group in groups for each in builder.one(f"SELECT {', '.join(group)} FROM {TABLE}")]
    return [dict(zip(["", *own], each, strict=True)) for own, each in zip(possible, found, strict=True)]


def _holds_codes(builder: Builder, name: str, markers: list[str]) -> bool:
    """Whether a column is mostly two-letter codes or sales regions. A `YES` shows that `NO` is not Norway."""
    values, codes, answers = builder.one(
        f"SELECT count(*), count_if(regexp_full_match({name}, '[A-Z]{{2}}') OR {name} IN ({duckdb_list(_REGIONS)})), "
        f"count_if({name} = 'YES') FROM {TABLE} WHERE {name} NOT IN ({duckdb_list(markers)})"
    )
    return bool(values and codes >= 0.75 * values and not answers)
