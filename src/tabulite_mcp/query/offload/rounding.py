"""ROUND as the installed SQLite does it.

The engines differ only at ties. 2.675 is stored as a double slightly below 2.675. Newer SQLite versions round that
exact value, giving 2.67. Older ones first nudge it up by a factor of 1 + 3e-16, giving 2.68. Money data is full of
such ties, so we test which rule SQLite follows and reproduce it with exact arithmetic. If it follows neither, a tie
sends the query to SQLite.
"""

import math
from fractions import Fraction
from functools import cache

from tabulite_mcp.query.offload import oracle
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

_NUDGES = (0.0, 3e-16)
_MAX_DIGITS = 8  # The exact product below needs 5**digits to fit in half a double.
_SPLITTER = 2**27 + 1  # Splits a double into a high and a low half, for Dekker's exact product.
_NOISE = 4e-19  # The relative error of SQLite's long double arithmetic.


def _near_ties() -> list[tuple[float, int]]:
    """Numbers at and around ties, each with the digits to round it to."""
    probes = []
    for step in range(1, 40):
        digits = step % 3 + 1
        tie = (step**3 * 7 + 0.5) / 10**digits
        probes += [(tie + shift * math.ulp(tie), digits) for shift in (-3, -1, 0, 1)]
    return probes


@cache
def _prints_as_it_rounds() -> bool:
    same = "printf('%.*f', ?2, ?1) = printf('%.*f', ?2, round(?1, ?2))"
    return all(oracle.evaluate(same, probe) for probe in _near_ties())


@cache
def _nudge() -> float | None:
    """Which of `_NUDGES` the installed SQLite applies, found by rounding values near ties. None if neither fits."""
    probes = _near_ties()
    actual = [round(oracle.evaluate("round(?, ?)", probe) * 10 ** probe[1]) for probe in probes]
    for nudge in _NUDGES:
        scaled = (Fraction(x) * (1 + Fraction(nudge)) * 10**digits for x, digits in probes)
        if actual == [math.floor(y + Fraction(1, 2)) for y in scaled]:
            return nudge
    return None


def round_value(value: Value, places: Value | None) -> Value:
    digits = 0 if places is None else places.constant
    if not isinstance(digits, int) or not 0 <= digits <= _MAX_DIGITS:
        raise Unsupported(f"ROUND to other than a fixed 0 to {_MAX_DIGITS} places")
    value = v.number(value)
    x, bound = v.double(value), value.bound + 1
    if value.type in ("int", "null"):
        return Value(v.exact_double(value), "real", bound)
    if not digits:
        whole = f"trunc({x} + sign({x}) * 0.5e0) + 0e0"
        return Value(v.unless(f"abs({x}) > 4.5e15", "ROUND of a huge number", whole), "real", bound)
    scale = f"1e{digits}"
    y = f"({x} * {scale})"
    near_tie = f"abs(abs({y} - round({y})) - 0.5e0) <= abs({y}) * 1e-15"
    return Value(f"(CASE WHEN {near_tie} THEN {_at_tie(x, scale)} ELSE round({y}) END / {scale})", "real", bound)


def as_printed(value: Value, digits: int) -> str:
    """SQL for the real that printf('%.Nf') shows. It keeps the sign of a negative number that rounds to zero."""
    x, y = value.sql, f"(abs({value.sql}) * 1e{digits})"
    doubt = f"{y} >= 1e14"
    if not (digits and _prints_as_it_rounds()):
        is_exact_tie = f"{y} - floor({y}) = 0.5e0" if not digits else "false"
        doubt += f" OR abs({y} - floor({y}) - 0.5e0) <= {y} * 1e-14 AND NOT {is_exact_tie}"
    rounded = round_value(value.computed(f"abs({x})"), v.constant(digits)).sql
    return v.unless(
        doubt, "printf() of a huge number or a tie", f"CASE WHEN {x} < 0 THEN -1e0 ELSE 1e0 END * {rounded}"
    )


def _at_tie(x: str, scale: str) -> str:
    """SQL that rounds `x * scale` to a whole number when it is near a tie.

    `above` is how far the exact product lies above the tie, computed without rounding error by Dekker's method.
    """
    nudge = _nudge()
    if nudge is None:
        return v.unless(f"{x} IS NOT NULL", "ROUND of a tie", x)
    high = f"(_x * {_SPLITTER} - (_x * {_SPLITTER} - _x))"
    y = f"(_x * {scale})"
    above = f"({y} - floor({y}) - 0.5e0 + (({high} * {scale} - {y}) + (_x - {high}) * {scale}) + {y} * {nudge:e})"
    doubt = f"{y} > 1e13" + (f" OR abs({above}) < {y} * {_NOISE:e}" if nudge else "")
    rounded = v.unless(doubt, "ROUND of a huge or borderline tie", f"floor({y}) + CAST({above} >= 0 AS DOUBLE)")
    return f"sign({x}) * list_transform([abs({x})], lambda _x: {rounded})[1]"
