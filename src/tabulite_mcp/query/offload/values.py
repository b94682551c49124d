"""A translated expression, with what is known of its values, and SQLite's conversions between types."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.sqltext import duckdb_ascii_case, duckdb_datetime_text, literal
from tabulite_mcp.specs.records import Column

# `bool` is SQLite's 0 or 1, `date` and `datetime` are its ISO text, and `mixed` is a number that is an
# integer in some rows and a real in others.
Type = Literal["null", "bool", "int", "real", "mixed", "text", "date", "datetime"]

EXACT = 2.0**53  # Up to here a DOUBLE holds every integer.
MOST_ROWS = 2.0**40  # More than any query gets through before its deadline.
GIVE_UP = "tabulite:"  # Marks a guard's reason within DuckDB's error message.

_NUMBER_PREFIX = r"^[\t-\r ]*([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"


class Unsupported(Exception):
    """The query must run on SQLite. The message names the construct that DuckDB might treat differently."""


@dataclass(frozen=True)
class Value:
    """An expression in DuckDB's SQL, with what is known about its values before it runs."""

    sql: str
    type: Type
    bound: float = math.inf  # An upper limit on its absolute value. A small one makes overflow guards unnecessary.
    is_int: str = "false"  # For `mixed`: SQL that is true in the rows where the value is an integer.
    affinity: Literal["text", "numeric"] | None = None  # SQLite's type affinity, which affects comparisons.
    ascii: bool = False  # For text: whether it is known to be all ASCII.
    digits: bool = False  # For text: whether it is always an integer, as strftime('%Y', d) is.
    constant: str | int | float | None = None
    column: Column | None = None  # For a stored column: its profile.
    typed: str | None = None  # For a stored column: SQL for its recommended cast, if that is precomputed.
    collation: Literal["explicit", "column"] | None = None  # Where its COLLATE NOCASE comes from, if it has that.

    @property
    def is_number(self) -> bool:
        return self.type in ("bool", "int", "real", "mixed")

    @property
    def is_text(self) -> bool:
        return self.type in ("text", "date", "datetime")

    def computed(self, sql: str) -> "Value":
        """A value for `sql`, with this one's type, bound, `is_int` and `ascii`."""
        return Value(sql, self.type, self.bound, self.is_int, ascii=self.ascii)


NULL = Value("NULL", "null", 0)
DUCKDB_TYPES = {
    "int": "BIGINT",
    "real": "DOUBLE",
    "mixed": "DOUBLE",
    "text": "VARCHAR",
    "date": "DATE",
    "datetime": "TIMESTAMP",
}


def constant(value: str | int | float | None) -> Value:
    if isinstance(value, str):
        if "\0" in value:
            raise Unsupported("text with a NUL character")
        return Value(literal(value), "text", ascii=value.isascii(), constant=value)
    if isinstance(value, int):
        return Value(f"CAST({value} AS BIGINT)", "int", abs(value), constant=value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise Unsupported("an infinite number")
        return Value(f"CAST('{value!r}' AS DOUBLE)", "real", abs(value), constant=value)
    if value is not None:
        raise Unsupported("a blob")
    return NULL


def unless(fault: str, why: str, sql: str) -> str:
    """A guard: gives `sql`, but fails the query on any row where `fault` is true, so that SQLite runs it instead.

    It fails by casting the reason `why` to BOOLEAN. DuckDB's error() is not allowed in window keys, and hinders its
    optimizer.
    """
    return f"CASE WHEN CAST(CASE WHEN {fault} THEN {literal(GIVE_UP + why)} ELSE 'true' END AS BOOLEAN) THEN {sql} END"


def truth(sql: str) -> Value:
    return Value(sql, "bool", 1)


def real(sql: str, bound: float) -> Value:
    """A real, guarded against overflow unless `bound` rules that out. SQLite turns NaN into NULL; DuckDB does not."""
    if bound < 1e300:
        return Value(sql, "real", bound)
    return Value(unless(f"NOT isfinite({sql})", "a number that overflows", sql), "real")


def mixed(sql: str, is_int: str, bound: float) -> Value:
    """A `mixed` value. It is held in a DOUBLE, so a guard refuses numbers too large for that to hold exactly."""
    if bound >= EXACT:
        sql = unless(f"NOT abs({sql}) < {EXACT:.0f}", "huge numbers of mixed types", sql)
    return Value(sql, "mixed", min(bound, EXACT - 1), is_int)


def plain(value: Value) -> Value:
    """Turn a boolean into 0 or 1, as SQLite has it. Other values are unchanged."""
    return Value(f"CAST({value.sql} AS BIGINT)", "int", 1) if value.type == "bool" else value


def typed_as(value: Value, kind: Type) -> str:
    """The value's SQL, with a bare NULL cast to `kind` so that DuckDB knows its type."""
    return f"CAST(NULL AS {DUCKDB_TYPES.get(kind, 'BIGINT')})" if value.type == "null" else value.sql


def change_case(function: str, value: Value) -> Value:
    """SQLite's lower() or upper(), which change only ASCII letters."""
    value = text(value)
    return value.computed(f"{function}({value.sql})" if value.ascii else duckdb_ascii_case(function, value.sql))


def sortable(value: Value) -> str:
    """SQL by which the value sorts and groups under its collation."""
    return change_case("lower", value).sql if value.collation and value.type == "text" else typed_as(value, "int")


def condition(value: Value) -> str:
    if value.is_text:
        raise Unsupported("text used as a condition")
    return {"bool": value.sql, "null": "CAST(NULL AS BOOLEAN)"}.get(value.type, f"({value.sql} <> 0)")


def is_int(value: Value) -> str:
    return {"int": "true", "bool": "true", "mixed": value.is_int}.get(value.type, "false")


def double(value: Value) -> str:
    return value.sql if value.type in ("real", "mixed") else f"CAST({value.sql} AS DOUBLE)"


def exact_double(value: Value) -> str:
    """Like `double`, with a guard against integers too large for a DOUBLE to hold exactly."""
    if value.type != "int" or value.bound < EXACT:
        return double(value)
    return unless(f"abs({double(value)}) >= {EXACT:.0f}", "huge integers beside reals", double(value))


def text(value: Value) -> Value:
    if value.type == "text":
        return value
    if value.type in ("real", "mixed"):
        raise Unsupported("a real number turned into text")
    if isinstance(value.constant, int):
        return constant(str(value.constant))
    sql = duckdb_datetime_text(value.sql) if value.type == "datetime" else f"CAST({plain(value).sql} AS VARCHAR)"
    return Value(sql, "text", ascii=True)


def cast_value(value: Value, cast: Cast) -> Value:
    """One of the TRY_ casts of text, from the precomputed column if there is one."""
    column, bound, sql = value.column, math.inf, None
    if column and column.recommended and cast.format == column.recommended.format:
        stored = column.recommended
        if cast == stored or (stored.type == "INTEGER" and cast.type == "REAL" and not column.unread):
            bound = max(abs(column.low or 0), abs(column.high or 0))
            sql = value.typed and (value.typed if cast == stored else f"CAST({value.typed} AS DOUBLE)")
    kinds: dict[str, Type] = {"REAL": "real", "DATE": "date", "DATETIME": "datetime"}
    return Value(
        sql or f"({cast.duckdb(value.sql)})", kinds.get(cast.type, "int"), 1 if cast.type == "BOOLEAN" else bound
    )


def is_clean(value: Value, *types: str) -> bool:
    """Whether this is a stored column whose values all read as one of `types`, with no format needed."""
    column = value.column
    return bool(column and not column.unread and column.recommended in [Cast(name) for name in types])


def leading_real(value: Value) -> Value:
    """CAST(text AS REAL): the number that the text starts with, or 0."""
    if is_clean(value, "INTEGER", "REAL"):
        return cast_value(value, Cast("REAL"))
    found = f"regexp_extract({value.sql}, '{_NUMBER_PREFIX}', 1)"
    return real(f"CAST(CASE {found} WHEN '' THEN '0' ELSE {found} END AS DOUBLE)", math.inf)


def leading_integer(value: Value) -> Value:
    if is_clean(value, "INTEGER"):
        return cast_value(value, Cast("INTEGER"))
    found = rf"regexp_extract({value.sql}, '^[\t-\r ]*([+-]?[0-9]+)', 1)"
    return Value(f"CAST(CASE {found} WHEN '' THEN '0' ELSE {found} END AS BIGINT)", "int")


def integer(value: Value) -> Value:
    """CAST(… AS INTEGER)."""
    if value.is_text:
        return leading_integer(text(value))
    whole = f"trunc({value.sql})" if value.type in ("real", "mixed") else value.sql
    return Value(f"CAST({whole} AS BIGINT)", "int", value.bound)


def summand(value: Value) -> Value:
    """A value as SUM and AVG see it: text is an integer if it is written as one, and else a real."""
    if not value.is_text:
        return plain(value)
    value = text(value)
    whole = rf"regexp_full_match({value.sql}, '[\t-\r ]*[+-]?[0-9]+[\t-\r ]*')"
    as_real = leading_real(value)
    return mixed(as_real.sql, whole, as_real.bound)


def number(value: Value) -> Value:
    """A value as arithmetic sees it."""
    if value.digits:
        return Value(f"CAST({value.sql} AS BIGINT)", "int", 1e16)
    if value.is_text and not is_clean(value, "INTEGER", "REAL"):
        raise Unsupported("arithmetic on text that is not all plain numbers")
    return summand(value)


def unify(values: list[Value]) -> list[Value]:
    """The same values in one type, as the branches of a CASE need."""
    values = [plain(value) for value in values]
    known = [value for value in values if value.type != "null"]
    kinds = {value.type for value in known}
    if len(kinds) > 1 and all(value.is_text for value in known):
        values = [text(value) for value in values]
    elif len(kinds) > 1 and all(value.is_number for value in known):
        values = [
            value if value.type == "null" else mixed(double(value), is_int(value), value.bound) for value in values
        ]
    elif len(kinds) > 1:
        raise Unsupported("a result that is text in some rows and a number in others")
    known = [value for value in values if value.type != "null"]
    if not known:
        return values
    kind, bound = known[0].type, max(value.bound for value in known)
    only_ascii = all(value.ascii for value in known)
    return [Value(typed_as(value, kind), kind, bound, value.is_int, ascii=only_ascii) for value in values]


def choose(branches: list[tuple[str, Value]], otherwise: Value) -> Value:
    """The value of the first branch whose condition holds."""
    *values, last = unify([*(value for _, value in branches), otherwise])

    def case(parts: list[str], default: str) -> str:
        whens = " ".join(f"WHEN {test} THEN {part}" for (test, _), part in zip(branches, parts, strict=True))
        return f"CASE {whens} ELSE {default} END"

    chosen = last.computed(case([value.sql for value in values], last.sql))
    if last.type == "mixed":
        return replace(chosen, is_int=case([value.is_int for value in values], last.is_int))
    return NULL if last.type == "null" else chosen


def comparable(left: Value, right: Value) -> tuple[str, str]:
    """Both sides in one type that orders them as SQLite does, its affinity rules included."""
    left, right = plain(left), plain(right)
    if "null" in (left.type, right.type):
        return typed_as(left, right.type), typed_as(right, left.type)
    if left.is_number and right.is_number:
        return (left.sql, right.sql) if left.type == right.type else (exact_double(left), exact_double(right))
    if left.is_text != right.is_text:
        words, digits = (left, right) if left.is_text else (right, left)
        if words.affinity != "text" or digits.affinity:
            raise Unsupported("text compared with a number")
    if left.collation or right.collation:
        if not left.collation and right.collation == "column" and left.constant is None:
            raise Unsupported("a column compared with one of another collation")
        return change_case("lower", left).sql, change_case("lower", right).sql
    if left.type == right.type:
        return left.sql, right.sql
    if moment := _moment_literal(right, left.type):
        return left.sql, moment
    if moment := _moment_literal(left, right.type):
        return moment, right.sql
    return text(left).sql, text(right).sql


def _moment_literal(value: Value, kind: Type) -> str | None:
    """A DATE or TIMESTAMP literal for a text constant, if it is written exactly as SQLite writes that type."""
    written = value.constant
    if kind in ("date", "datetime") and isinstance(written, str) and Cast(kind.upper()).read(written) == written:
        return f"{DUCKDB_TYPES[kind]} {value.sql}"
    return None


def compare(operator: str, left: Value, right: Value) -> Value:
    if left.type == "datetime" and re.fullmatch("[<>]=?", operator) and _moment_literal(right, "date"):
        # SQLite compares these as text, where even '2025-01-31 00:00:00' sorts after '2025-01-31'.
        return truth(f"({left.sql} {'<' if '<' in operator else '>='} TIMESTAMP {right.sql})")
    first, second = comparable(left, right)
    return truth(f"({first} {operator} {second})")
