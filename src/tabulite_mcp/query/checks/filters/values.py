"""Which values a column holds, and which of them are spellings of one another."""

import re
from typing import NamedTuple

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.sqlite.functions import duckdb_fold, fold
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.facts import Facts, values_of

_FEW = 1000
_FIRST_ROWS = 20_000
_LONGEST = 400
_VERSION_NAME = re.compile(r"version|release|section|chapter|clause|(?:^|[^a-z])(?:v|ver|rev)(?:$|[^a-z])", re.I)
_DOTTED = re.compile(r"([0-9]+)\.([0-9]+)")


class Values(NamedTuple):
    counts: dict[str, int]  # The rows of each value, commonest first.
    is_all: bool  # If not, the column has too many values, and these are a sample from its first rows.
    by_fold: dict[str, list[str]]


def known_values(facts: Facts, text: Text) -> Values:
    def count(source: str) -> list[tuple[str, int]]:
        sql = f"SELECT left(v, {_LONGEST}), count(*) FROM {source} GROUP BY v ORDER BY 2 DESC, 1 LIMIT {_FEW + 1}"
        return [(value, rows) for value, rows in facts.session.fetch([text.table], sql)]

    def learn() -> tuple[list[tuple[str, int]], bool]:
        found = count(f"(FROM {values_of(text)} LIMIT {_FIRST_ROWS})")
        if len(found) <= _FEW and text.column.values > _FIRST_ROWS:
            found = count(values_of(text))
        whole = [item for item in found if len(item[0]) < _LONGEST]
        is_all = len(whole) == len(found) <= _FEW
        return whole if is_all else whole[:300], is_all

    def index() -> Values:
        found, is_all = facts.session.fact(text.table, f"commonest values of {text.duckdb()}", learn)
        by_fold: dict[str, list[str]] = {}
        for value, _ in found:
            by_fold.setdefault(fold(value), []).append(value)
        return Values(dict(found), is_all, by_fold)

    values: Values = facts.session.fact(text.table, f"index of values of {text.duckdb()}", index, keep=False)
    return values


def is_stored(facts: Facts, text: Text, value: str) -> bool:
    known = known_values(facts, text)
    return value in known.counts or (not known.is_all and facts.any(text, f"v = {literal(value)}", keep=False))


def spellings(facts: Facts, text: Text, value: str) -> list[str]:
    """The stored values that mean what `value` does, commonest first. `value` itself may or may not be listed."""
    if (numbers := _same_number(facts, text, value)) is not None:
        return numbers
    if (days := _same_day(facts, text, value)) is not None:
        return days
    found = _same_text(facts, text, value)
    is_mixed_case_id = all(re.search(part, value) for part in (r"^\w{5,}$", "[0-9][a-zA-Z]", "[a-z]", ".[A-Z]"))
    return [other for other in found if other.strip() == value] if is_mixed_case_id and value in found else found


def _same_text(facts: Facts, text: Text, value: str) -> list[str]:
    known = known_values(facts, text)
    if known.is_all:
        return known.by_fold.get(fold(value), [])
    source, folded = values_of(text), duckdb_fold("v")
    sql = f"SELECT count(*) > count(DISTINCT {folded}) FROM (SELECT DISTINCT v FROM {source})"
    has_variants = facts.ask([text.table], sql)[0][0]
    if not has_variants and is_stored(facts, text, value):
        return [value]
    counts = f"(SELECT v, count(*) AS n FROM {source} GROUP BY v)"
    sql = f"SELECT v FROM {counts} WHERE {folded} = {duckdb_fold(literal(value))} ORDER BY n DESC, v LIMIT 50"
    return [other for (other,) in facts.ask([text.table], sql, keep=False)]


def _same_number(facts: Facts, text: Text, value: str) -> list[str] | None:
    """The stored values that are the number `value`, or None where it is to be compared as text."""
    column, real = text.column, Cast("REAL")
    number = real.read(value) if text.is_number and text.keeps_meaning else None
    if number is None or abs(float(number)) >= 2**53:
        return None
    is_plain_integer = column.logical_type == "INTEGER" and re.fullmatch("-?[1-9][0-9]*|0", value)
    if is_plain_integer and not facts.any(text, f"v <> CAST({Cast('INTEGER').duckdb('v')} AS VARCHAR)"):
        return []
    if (column.is_code and is_stored(facts, text, value)) or is_version(facts, text, value):
        return None
    cast = column.casts[0] if column.casts[0].format else real
    sql = f"SELECT v FROM {values_of(text)} WHERE {cast.duckdb('v')} = {number!r}::DOUBLE GROUP BY v"
    return [other for (other,) in facts.ask([text.table], f"{sql} ORDER BY count(*) DESC, v LIMIT 50", keep=False)]


def _same_day(facts: Facts, text: Text, value: str) -> list[str] | None:
    """The stored dates that are `value` with or without leading zeros, or None if it is no date of their format."""
    cast = text.column.casts[0] if text.is_date and text.keeps_meaning else None
    if not (cast and cast.format and cast.type == "DATE" and (day := cast.read(value))):
        return None
    if text.column.width == len(value):
        return []
    sql = f"SELECT v FROM (SELECT DISTINCT v FROM {values_of(text)}) WHERE {cast.duckdb('v')} = DATE '{day}' ORDER BY v"
    return [other for (other,) in facts.ask([text.table], sql, keep=False)]


def is_version(facts: Facts, text: Text, value: str) -> bool:
    """Whether `value` belongs to a column in which 1.10 comes after 1.9, and is not 1.1."""
    if not _DOTTED.fullmatch(value):
        return False
    if _VERSION_NAME.search(text.column.name):
        return True
    values = known_values(facts, text).counts
    if any(re.fullmatch(r"[0-9]+\.[0-9]{1,2}\.[0-9]+", other) for other in values):
        return True
    parts = [match.groups() for other in values if (match := _DOTTED.fullmatch(other))]
    if any(re.match("0.", minor) for _, minor in parts):  # Only a fraction is written 1.05.
        return False
    tens = [(major, int(minor)) for major, minor in parts if re.fullmatch(".+0", minor)]
    return bool(tens) and all(
        minor == 10 or f"{major}.{minor - 1}" in values or f"{major}.{minor + 1}" in values for major, minor in tens
    )
