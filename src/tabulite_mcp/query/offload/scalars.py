"""The scalar functions that DuckDB may run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.offload import maths, moments, texts
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.rounding import round_value
from tabulite_mcp.query.offload.values import Unsupported, Value

_LONGEST = 2**30


def scalar(name: str, arguments: list[Value]) -> Value:
    """SQLite has accepted the call, so the number of arguments is right."""
    if name in FUNCTIONS:
        return _try_cast(FUNCTIONS[name], *arguments)
    if name in moments.NAMES:
        return moments.date_function(name, arguments)
    return _FUNCTIONS[name](*arguments)


def is_scalar(name: str) -> bool:
    return name in FUNCTIONS or name in moments.NAMES or name in _FUNCTIONS


def _fold(value: Value) -> Value:
    value = v.text(value)
    if not value.ascii:  # The engines lower a few letters differently, such as İ and Σ.
        raise Unsupported("FOLD() of text beyond ASCII")
    return value.computed(duckdb_fold(value.sql))


def _try_cast(logical_type: str, value: Value, form: Value | None = None) -> Value:
    if form and not isinstance(form.constant, str):
        raise Unsupported("a cast whose format is computed")
    if logical_type == "REAL" and not form and value.is_number:
        return Value(v.double(value), "real", value.bound)
    return v.cast_value(v.text(value), Cast(logical_type, str(form.constant) if form else None))


def _coalesce(*values: Value) -> Value:
    unified = v.unify(list(values))
    if unified[0].type in ("mixed", "null"):
        return v.choose([(f"{value.sql} IS NOT NULL", value) for value in values[:-1]], values[-1])
    return unified[0].computed(f"coalesce({', '.join(value.sql for value in unified)})")


def _without_affinity(operator: str, left: Value, right: Value) -> str:
    if left.collation or right.collation:
        raise Unsupported("COLLATE in nullif(), min() or max()")
    return v.compare(operator, replace(left, affinity=None), replace(right, affinity=None)).sql


def _nullif(value: Value, other: Value) -> Value:
    return v.choose([(_without_affinity("=", value, other), v.NULL)], value)


def _extreme(switches: str, *values: Value) -> Value:
    """min() or max() of several arguments. `switches` is the comparison on which a later one replaces the best so far.

    Among equal values, such as 1 and 1.0, SQLite's min() keeps the last and its max() the first.
    """

    def better(best: Value, other: Value) -> Value:
        is_null = f"({best.sql} IS NULL OR {other.sql} IS NULL)"
        return v.choose([(is_null, v.NULL), (_without_affinity(switches, best, other), other)], best)

    return reduce(better, values)


def _iif(test: Value, *values: Value) -> Value:
    if len(values) != 2:
        raise Unsupported("iif() without exactly three arguments")
    return v.choose([(v.condition(test), values[0])], values[1])


def _trim(function: str, value: Value, characters: Value | None = None) -> Value:
    value = v.text(value)
    return value.computed(f"{function}({value.sql}, {v.text(characters or v.constant(' ')).sql})")


def _substr(value: Value, start: Value, length: Value | None = None) -> Value:
    value = v.text(value)
    if isinstance(start.constant, int) and -_LONGEST < start.constant < 0 and length is None:
        return value.computed(f"right({value.sql}, {-start.constant})")
    if start.constant == 1 and length and length.type == "int":  # As in substr(x, 1, instr(x, ' ') - 1).
        length = length.computed(
            f"CASE WHEN {length.sql} < 0 AND {length.sql} > -{_LONGEST} THEN 0 ELSE {length.sql} END"
        )
    positions = [_within(start, 1), *([_within(length, 0)] if length else [])]
    return value.computed(f"substring({value.sql}, {', '.join(positions)})")


def _within(value: Value, least: int) -> str:
    """SQL for a position or length in substr(), which must be at least `least` for the engines to agree."""
    why = "substr() with a negative or zero position"
    if value.type != "int" or (isinstance(value.constant, int) and not least <= value.constant < _LONGEST):
        raise Unsupported(why)
    if value.constant is not None:
        return value.sql
    return v.unless(f"{value.sql} NOT BETWEEN {least} AND {_LONGEST}", why, value.sql)


def _replace(value: Value, old: Value, new: Value) -> Value:
    value, old, new = v.text(value), v.text(old), v.text(new)
    if not old.constant:
        raise Unsupported("replace() of empty or computed text")
    return Value(f"replace({value.sql}, {old.sql}, {new.sql})", "text", ascii=value.ascii and new.ascii)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "coalesce": _coalesce,
    "ifnull": _coalesce,
    "nullif": _nullif,
    "iif": _iif,
    "fold": _fold,
    "min": partial(_extreme, ">="),
    "max": partial(_extreme, "<"),
    "lower": partial(v.change_case, "lower"),
    "upper": partial(v.change_case, "upper"),
    "length": lambda value: Value(f"length({v.text(value).sql})", "int", _LONGEST),
    "instr": lambda value, part: Value(f"strpos({v.text(value).sql}, {v.text(part).sql})", "int", _LONGEST),
    **{name: partial(_trim, name) for name in ("trim", "ltrim", "rtrim")},
    "substr": _substr,
    "substring": _substr,
    "replace": _replace,
    "round": lambda value, places=None: round_value(value, places),
    "concat": texts.concat,
    "concat_ws": texts.concat_ws,
    "printf": texts.printf,
    "format": texts.printf,
    **maths.FUNCTIONS,
}
