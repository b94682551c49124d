"""Turning null markers into NULL, after the text is read."""

from collections import Counter
from dataclasses import dataclass, field

from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.sqltext import duckdb_list, duckdb_literal

_COLUMNS_AT_ONCE = 20
_REGIONS = ("EMEA", "APAC", "LATAM")


@dataclass
class Nulls:
    by_marker: Counter[str] = field(default_factory=Counter)
    kept: dict[int, int] = field(default_factory=dict)  # By column, how many `NA` stayed text.


def apply_markers(builder: Builder, markers: list[str], keep_codes: bool) -> Nulls:
    """With `keep_codes`, `NA` stays text where it stands among codes like it."""
    nulls = Nulls()
    for index, (name, counts) in enumerate(zip(builder.fields, _count_markers(builder, markers), strict=True)):
        found = {marker: count for marker, count in zip(["", *markers], counts, strict=True) if count}
        if keep_codes and "NA" in found and _holds_codes(builder, name, markers):
            nulls.kept[index] = found.pop("NA")
        nulls.by_marker.update(found)
        if present := [marker for marker in found if marker]:
            cleared = f"CASE WHEN {name} NOT IN ({duckdb_list(present)}) THEN {name} END"
            builder.duck.execute(f"ALTER TABLE {TABLE} ALTER {name} TYPE VARCHAR USING {cleared}")
    return nulls


def _count_markers(builder: Builder, markers: list[str]) -> list[list[int]]:
    """For each column, how many cells are empty and how many hold each marker."""
    tests = ["IS NULL", *(f"= {duckdb_literal(marker)}" for marker in markers)]
    counts = [f"[{', '.join(f'count_if({name} {test})' for test in tests)}]" for name in builder.fields]
    groups = (counts[start : start + _COLUMNS_AT_ONCE] for start in range(0, len(counts), _COLUMNS_AT_ONCE))
    return [found for group in groups for found in builder.one(f"SELECT {', '.join(group)} FROM {TABLE}")]


def _holds_codes(builder: Builder, name: str, markers: list[str]) -> bool:
    values, codes, answers = builder.one(
        f"SELECT count(*), count_if(regexp_full_match({name}, '[A-Z]{{2}}') OR {name} IN ({duckdb_list(_REGIONS)})), "
        f"count_if({name} = 'YES') FROM {TABLE} WHERE {name} NOT IN ({duckdb_list(markers)})"
    )
    return bool(values and codes >= 0.75 * values and not answers)
