"""Finding values that are spelled in several ways: first in whole columns, then among the rows that a query selects."""

import re
from typing import NamedTuple

from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of

_MOST_SPLITS = 200


class Split(NamedTuple):
    values: int  # How many values have several spellings.
    spellings: list[str]  # Two spellings of the commonest.


def in_columns(query: Context, texts: list[Text], beside: list[Text]) -> Split | None:
    """Among all the values of `texts`. `beside` has other keys of the same table, in which rows must agree."""
    others = "".join(f", {_folded(other.duckdb())} AS k{number}" for number, other in enumerate(beside))
    if len(texts) == 1:
        rows = f"SELECT {texts[0].duckdb()} AS v{others} FROM {relation(texts[0].table)}"
    else:
        rows = " UNION ALL ".join(f"SELECT v FROM {values_of(text)}" for text in texts)
    keys = "".join(f", k{number}" for number in range(len(beside)))
    sql = _splits(f"SELECT v{keys}, count(*) AS n FROM ({rows}) GROUP BY ALL", _folded("v"), keys)
    return _told(query.facts.ask(list({text.table.name: text.table for text in texts}.values()), sql))


def in_selection(query: Context, select: Select, rows: str, others: int, across_sides: bool = False) -> Split | None:
    """`rows` gives the value as `v` and the other keys as `k0`, `k1`…; with `across_sides`, also a `side`."""
    keys = "".join(f", k{number}" for number in range(others))
    columns = f"v{keys}{', side' * across_sides}"
    counts = f"SELECT {columns}, count(*) AS n FROM ({rows}) GROUP BY {columns}"
    having = " AND min(side) < max(side) AND count(DISTINCT v) * 2 > count(*)" * across_sides
    return _told([list(row) for row in query.probes.ask(select, _splits(counts, "FOLD(v)", keys, having))])


def _splits(counts: str, folded: str, keys: str, having: str = "") -> str:
    split = (
        f"SELECT {folded} AS folded, sum(n) AS n, min(v) AS low, max(v) AS high FROM ({counts}) "
        f"GROUP BY {folded}{keys} HAVING min(v) <> max(v){having}"
    )
    values = f"SELECT folded, sum(n) AS n, min(low) AS low, max(high) AS high FROM ({split}) GROUP BY folded"
    ends = "substr(low, 1, 100), substr(high, 1, 100)"
    return f"SELECT count(*) OVER (), {ends} FROM ({values}) ORDER BY n DESC, folded LIMIT {_MOST_SPLITS}"


def _told(rows: list[list[str]]) -> Split | None:
    splits = [row for row in rows if not all(map(_is_id, row[1:]))]
    return Split(int(rows[0][0]) - len(rows) + len(splits), splits[0][1:]) if splits else None


def _is_id(value: str) -> bool:
    """Case matters in an id such as a0B5x."""
    return (
        bool(re.fullmatch(r"[\w-]*", value))
        and any(map(str.isdigit, value))
        and value.lower() != value != value.upper()
    )


def _folded(operand: str) -> str:
    """Most text needs only lower(), which takes a third of the time."""
    is_odd = f"regexp_matches({operand}, '[^ -~]|^ | $|  ')"
    return f"CASE WHEN {is_odd} THEN {duckdb_fold(operand)} ELSE lower({operand}) END"
