"""The text of a cell, for a person: floats are rounded so that a column's decimals line up."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from tabulite_mcp.common.results import dumps

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_TRUSTED_DIGITS = 12  # A float has 15, but a sum of many rows has noise in the last few.
_EXACT_DECIMALS = 6  # A value that ends within this many decimals is shown whole.
_ROUNDED_DIGITS = 3  # Any other keeps this many significant digits, and at least two decimals.
_MOST_DECIMALS = 10
_LARGEST = 1e16  # From here on a float's whole digits are not all real.


def visible(value: Any) -> str:
    """A value exactly, with its control characters escaped."""
    plain = "NULL" if value is None else value if isinstance(value, str) else dumps(value)
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], plain)


def is_numeric(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return any(isinstance(row[index], int | float) for row in rows)


def decimals(values: Iterable[Any]) -> int:
    """How many decimals to show for a column: as many as its floats need, and at most 10. Other values are ignored.

    112736.74999999997 needs 2, 0.29306930693069305 needs 3, and 0.00004 needs 5.
    """
    needs = (_needed(value) for value in values if isinstance(value, float) and math.isfinite(value))
    return max((need for need in needs if need <= _MOST_DECIMALS), default=0)


def _needed(value: float) -> int:
    # Cents count however large the amount is.
    digits = max(_TRUSTED_DIGITS, Decimal(value).adjusted() + 3)
    clean = Decimal(f"{value:.{digits}g}")
    places = max(-int(clean.as_tuple().exponent), 0)
    if places <= _EXACT_DECIMALS and len(clean.as_tuple().digits) < _TRUSTED_DIGITS - 1:
        return places
    return min(places, max(2, _ROUNDED_DIGITS - 1 - clean.adjusted()))


def rounding(values: Iterable[Any]) -> Callable[[Any], str]:
    """The function that gives the text of each of a column's values. Only floats lose digits, and none becomes 0."""
    places = decimals(values)

    def text(value: Any) -> str:
        if type(value) is int and places:
            return f"{value}.{'0' * places}"
        if not isinstance(value, float):
            return visible(_without_noise(value))
        if not abs(value) < _LARGEST:
            return f"{value:.{_TRUSTED_DIGITS}g}"
        return f"{value:.{_ROUNDED_DIGITS}g}" if _needed(value) > places else f"{value:z.{places}f}"

    return text


def _without_noise(value: Any) -> Any:
    """A list or a struct has no column to line up with, so its floats are rounded one by one."""
    if isinstance(value, list):
        return [_without_noise(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_noise(item) for key, item in value.items()}
    return round(value, _needed(value)) if isinstance(value, float) and math.isfinite(value) else value
