"""SQLite's math functions. Both engines call the C library, so the same formula gives the same bits."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

_LARGEST_LOG = 1100.0  # Of any double, to base 2.


def _real(value: Value) -> str:
    return v.double(v.number(value))


def _abs(value: Value) -> Value:
    number = v.number(value)
    result = number.computed(f"abs({v.typed_as(number, 'int')})")
    return Value(result.sql, "real", result.bound) if value.is_text else result


def _whole(function: str, value: Value) -> Value:
    value = v.number(value)
    sql = f"{function}({value.sql})" if value.type in ("real", "mixed") else value.sql
    return replace(value.computed(sql), bound=value.bound + 1)


def _where_defined(formula: str, domain: str, bound: float, value: Value) -> Value:
    """Outside its domain, as in sqrt(-1), a function gives NULL in SQLite but an error in DuckDB."""
    x = _real(value)
    return Value(f"CASE WHEN {domain.format(x)} THEN {formula.format(x)} END", "real", bound)


def _sqrt(value: Value) -> Value:
    return _where_defined("sqrt({})", "{} >= 0", math.sqrt(min(v.number(value).bound, 2e308)), value)


def _everywhere(function: str, bound: float, *values: Value) -> Value:
    return v.real(f"{function}({', '.join(map(_real, values))})", bound)


def _scaled(factor: float, value: Value) -> Value:
    return v.real(f"({_real(value)} * {v.constant(factor).sql})", v.number(value).bound * factor)


@cache
def _log_formula(base: int) -> str:
    """Older SQLite derives these from ln(), so that its log10(1000) is just under 3. We test which way it goes."""
    natural = math.log(base)
    formulas: dict[str, Callable[[float], float]] = {
        f"log{base}({{}})": math.log2 if base == 2 else math.log10,
        f"(ln({{}}) / {v.constant(natural).sql})": lambda x: math.log(x) / natural,
        f"(ln({{}}) * {v.constant(1 / natural).sql})": lambda x: math.log(x) * (1 / natural),
    }
    probes = [float(base**power + step) for power in range(40) for step in (0, 7)]
    actual = [oracle.evaluate(f"log{base}(?)", [probe]) for probe in probes]
    for sql, formula in formulas.items():
        if actual == list(map(formula, probes)):
            return sql
    raise Unsupported(f"log{base}()")


def _logarithm(base: int, value: Value) -> Value:
    return _where_defined(_log_formula(base), "{} > 0", _LARGEST_LOG, value)


def _log(first: Value, value: Value | None = None) -> Value:
    if value is None:
        return _logarithm(10, first)
    base, x = _real(first), _real(value)
    sql = f"CASE WHEN {x} > 0 THEN ln({x}) / ln({base}) END"
    return Value(v.unless(f"{base} <= 1", "log() to a base of 1 or less", sql), "real")


def _mod(value: Value, divisor: Value) -> Value:
    return Value(f"({_real(value)} % nullif({_real(divisor)}, 0))", "real", v.number(divisor).bound)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": _abs,
    "sign": lambda value: Value(f"CAST(sign({_real(value)}) AS BIGINT)", "int", 1),
    **{name: partial(_whole, name) for name in ("floor", "ceil", "ceiling", "trunc")},
    "sqrt": _sqrt,
    "ln": partial(_where_defined, "ln({})", "{} > 0", _LARGEST_LOG),
    "log": _log,
    "log2": partial(_logarithm, 2),
    "log10": partial(_logarithm, 10),
    "mod": _mod,
    "degrees": partial(_scaled, 180 / math.pi),
    "radians": partial(_scaled, math.pi / 180),
    **{name: partial(_where_defined, f"{name}({{}})", "abs({}) <= 1", 4) for name in ("asin", "acos")},
    **{name: partial(_everywhere, name, 4) for name in ("sin", "cos", "tanh", "atan")},
    **{name: partial(_everywhere, name, math.inf) for name in ("exp", "pow", "power", "tan", "sinh", "cosh")},
    # The engines disagree on the sign of some zeros, which here would turn π into -π.
    "atan2": lambda y, x: Value(
        v.unless(f"{_real(y)} = 0 AND {_real(x)} <= 0", "atan2() of zero", f"atan2({_real(y)}, {_real(x)})"), "real", 4
    ),
}
