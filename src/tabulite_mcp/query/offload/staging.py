"""Grouping in two stages, so that a key such as strftime('%Y-%m', day) is computed once a day and not once a row.

The first stage groups by the stored columns that the keys use. It takes the table's alias, so the keys' SQL reads the
same in the second stage, which merges the partial aggregates.
"""

import math
import re
from dataclasses import dataclass

from tabulite_mcp.query.offload.runner import Runner
from tabulite_mcp.specs.records import Table

_FEW_GROUPS = 1000
_LEAST_ROWS_PER_GROUP = 20
_MERGES = {
    "count": "CAST(sum({0}) AS BIGINT)",
    "avg": "sum({0}) / sum({1})",
    **{name: f"{name}({{0}})" for name in ("sum", "min", "max", "bool_and")},
}


@dataclass(frozen=True)
class Stage:
    alias: str
    columns: list[str]

    def over(self, rows: str, calls: list[str]) -> tuple[str, list[str]] | None:
        """A FROM clause to use in place of `rows`, and what each call becomes. None if one cannot be merged."""
        partials: dict[str, str] = {}
        merged = []
        for call in calls:
            name, _, rest = call.partition("(")
            if name not in _MERGES or rest.startswith("DISTINCT "):
                return None
            parts = [f"{part}({rest}" for part in (("sum", "count") if name == "avg" else (name,))]
            merged.append(_MERGES[name].format(*(partials.setdefault(part, f"p{len(partials)}") for part in parts)))
        items = ", ".join([*self.columns, *(f"{sql} AS {name}" for sql, name in partials.items())])
        return f"FROM (SELECT {items} {rows} GROUP BY {', '.join(self.columns)}) {self.alias}", merged


def first_stage(keys: list[str], sources: dict[str, Table | None], runner: Runner) -> Stage | None:
    """The stage for these keys, if some are computed and all use few-valued columns of one table.

    `sources` has each item of the FROM clause by its alias.
    """
    found = (match for key in keys for match in re.finditer(r"\b(s[0-9]+)\.(\w+)", key))
    used = {match[0]: (match[1], match[2]) for match in found if match[1] in sources}
    aliases = {alias for alias, _ in used.values()}
    if len(aliases) != 1 or used.keys() >= set(keys) or not (table := sources[alias := aliases.pop()]):
        return None
    fields = {"rowid"} | {name for column in table.columns for name in (column.text_field, column.typed_field)}
    if not all(field in fields for _, field in used.values()):  # The caller's own text happens to look like a column.
        return None
    groups = math.prod(runner.distinct_count(table, field) for _, field in used.values())
    is_worthwhile = groups <= max(_FEW_GROUPS, table.entry.row_count // _LEAST_ROWS_PER_GROUP)
    return Stage(alias, list(used)) if is_worthwhile else None
