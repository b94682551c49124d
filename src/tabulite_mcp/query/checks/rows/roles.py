"""What part a column plays in its table, going by its name and its profile."""

from tabulite_mcp.casting import names
from tabulite_mcp.specs.records import Column, Table

_LEADING = 30
_PERIODS = {"year", "yr", "fy", "quarter", "qtr", "month", "week", "day", "hour", "period", "date", "time", "season"}
_PER_UNIT = {"price", "rate", "unit", "per", "each", "msrp", "pct", "percent"}


def words(column: Column) -> list[str]:
    return names.words(column.name)


def is_id(column: Column) -> bool:
    return names.is_id(column.name)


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
