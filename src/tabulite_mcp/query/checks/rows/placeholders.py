"""Finding the values, such as -999 and 9999-12-31, that a column uses in place of a missing one."""

from datetime import date
from typing import NamedTuple

from tabulite_mcp.common.sqltext import duckdb_list
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.rows import roles
from tabulite_mcp.specs.records import Column, Table

_NINES = [float("9" * length + decimals) for length in range(2, 11) for decimals in ("", ".9", ".99", ".999")]
_NUMBERS = frozenset([-1.0, -9.0, -888.0, -8888.0, -32768.0, 2147483647.0, *_NINES, *(-nines for nines in _NINES)])
_DATES = (
    *("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1970-01-01"),
    *("2099-01-01", "2099-12-31", "2999-01-01", "2999-12-31", "3000-01-01", "4712-12-31", "9999-01-01", "9999-09-09"),
    "9999-12-31",
)
_FAR_DAYS = 15 * 365


class Placeholder(NamedTuple):
    value: float | str  # A number, or a day in ISO form.
    spellings: list[str]
    is_low: bool  # Whether it lies below the real values, or above them.
    others: str  # The range of the real values, in words.


def placeholders(facts: Facts, table: Table, column: Column) -> list[Placeholder]:
    """Only well-known values count, and only if they lie far from all the column's others."""
    if len(column.casts) != 1:
        return []
    if column.casts[0].is_date:
        value, known = f"CAST({roles.value_of(column)} AS DATE)", duckdb_list(_DATES)
        ends = f"SELECT min({value}) IN ({known}) OR max({value}) IN ({known}) FROM {relation(table)}"
        if not facts.ask([table], ends)[0][0]:
            return []
        value = f"CAST({value} AS VARCHAR)"
    elif (
        column.casts[0].is_number
        and {column.low, column.high} & _NUMBERS
        and not (column.is_code or roles.is_id(column))
    ):
        value, known = f"CAST({roles.value_of(column)} AS DOUBLE)", ", ".join(map(repr, sorted(_NUMBERS)))
    else:
        return []
    values = f"(SELECT {value} AS v, {column.text_field} AS written FROM {relation(table)})"
    rest = f"SELECT min(v), max(v), count(*), count(DISTINCT v) FROM {values} WHERE v NOT IN ({known})"
    low, high, count, distinct = facts.ask([table], rest)[0]
    if distinct < 2:
        return []
    each = f"SELECT v, count(*), list_sort(list(DISTINCT written))[:5] FROM {values} WHERE v IN ({known}) GROUP BY v"
    found = []
    for suspect, times, spellings in facts.ask([table], f"{each} ORDER BY v"):
        if isinstance(suspect, str):
            is_apart, others = _is_far_day(suspect, low, high), f"{low} to {high}"
        else:
            is_apart = _is_far_number(column, suspect, times, low, high, count / distinct)
            others = f"{low:.10g} to {high:.10g}"
        if is_apart:
            found.append(Placeholder(suspect, spellings, suspect < low, others))
    return found


def _is_far_day(day: str, low: str, high: str) -> bool:
    suspect, first, last = (date.fromisoformat(text).toordinal() for text in (day, low, high))
    return max(first - suspect, suspect - last) > max(_FAR_DAYS, (last - first) / 3)


def _is_far_number(column: Column, value: float, times: int, low: float, high: float, usual_times: float) -> bool:
    if value > 0:
        is_price = roles.is_per_unit(column) or not {"amount", "cost", "fee"}.isdisjoint(roles.words(column))
        is_doubtful = value < 9999 and (times < 2 or is_price)
        return not is_doubtful and value > (20 if is_price or times < 2 else 4) * max(high, -low)
    if value > -99:  # A return or a correction may well be -1, so it must be common or stand apart.
        return low >= 0 and high > 5 and times > 1 and (low >= 5 or times > max(3 * usual_times, 4))
    return low >= 0 or value < 4 * min(low, -high)
