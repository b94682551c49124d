"""What part a column plays in its table, going by its name and its profile."""

import re

from tabulite_mcp.specs.records import Column, Table

_LEADING = 30
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ID_ENDINGS = {"id", "no", "nr", "num", "number", "#", "key", "ref", "reference", "code", "uuid", "guid"}
_ID_NAMES = {"invoice", "order", "ticket", "receipt", "transaction", "sku", "email", "isbn", "serial"}
_PERIODS = {"year", "yr", "fy", "quarter", "qtr", "month", "week", "day", "hour", "period", "date", "time", "season"}
_PER_UNIT = {"price", "rate", "unit", "per", "each", "msrp", "pct", "percent"}


def words(column: Column) -> list[str]:
    """`OrderID` and `order_id` both give [order, id]."""
    return [word.lower() for word in _WORD.findall(column.name)]


def is_id(column: Column) -> bool:
    named = words(column)
    return bool(named) and (named[-1] in _ID_ENDINGS or named[0] == "id" or " ".join(named) in _ID_NAMES)


def is_period(column: Column) -> bool:
    return any(cast.is_date for cast in column.casts) or not _PERIODS.isdisjoint(words(column)[-1:])


def is_amount(column: Column) -> bool:
    """Whether its numbers measure something, and do not name a thing or a time."""
    is_number = len(column.casts) == 1 and column.casts[0].is_number
    return is_number and not (column.is_code or is_id(column) or is_period(column))


def is_per_unit(column: Column) -> bool:
    return not _PER_UNIT.isdisjoint(words(column))


def leading_columns(table: Table) -> list[Column]:
    """Where keys and labels are looked for. A file that is read in place profiles each column that we look at."""
    return table.columns[:_LEADING]


def own_columns(table: Table) -> list[Column]:
    """Those of the source, without the one that a glob adds for the file's name."""
    return table.columns[:-1] if table.is_glob else table.columns


def value_of(column: Column) -> str:
    """SQL for a typed column's values, over the columnar copy."""
    return column.columnar_value(column.casts[0])
