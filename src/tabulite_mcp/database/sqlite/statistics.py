"""Statistical aggregates for SQLite. Each also works as a window function.

They read numbers and plain numeric text, and skip other values as they skip NULL.
"""

import math
from array import array
from bisect import bisect_left, insort
from collections.abc import Callable
from typing import Any

from tabulite_mcp.casting import grammar
from tabulite_mcp.common.errors import TabuliteError

_read_real = grammar("REAL", None).read


def number(value: object) -> float | None:
    if isinstance(value, str):
        value = _read_real(value)
    return float(value) if isinstance(value, int | float) else None


class Percentile:
    """`scale` is the top of the second argument's range: 100 or 1. With no second argument, this is the median."""

    def __init__(self, scale: int, interpolate: bool) -> None:
        self._values = array("d")
        self._is_sorted = False  # Kept sorted after the first result, since a window wants one for every row.
        self._scale, self._interpolate, self._fraction = scale, interpolate, 0.5

    def step(self, value: object, *position: object) -> None:
        if position:
            wanted = position[0]
            if not isinstance(wanted, int | float) or not 0 <= wanted <= self._scale:
                raise TabuliteError(
                    "sql_error",
                    "percentile(x, p) takes p from 0 to 100; percentile_cont and percentile_disc, from 0 to 1.",
                )
            self._fraction = wanted / self._scale
        if (x := number(value)) is None:
            return
        if self._is_sorted:
            insort(self._values, x)
        else:
            self._values.append(x)

    def _ordered(self) -> "array[float]":
        if not self._is_sorted:
            self._values, self._is_sorted = array("d", sorted(self._values)), True
        return self._values

    def inverse(self, value: object, *position: object) -> None:
        if (x := number(value)) is not None:
            ordered = self._ordered()
            del ordered[bisect_left(ordered, x)]

    def value(self) -> float | None:
        if not self._values:
            return None
        ordered = self._ordered()
        if not self._interpolate:
            return ordered[max(math.ceil(self._fraction * len(ordered) - 1e-9) - 1, 0)]
        position = self._fraction * (len(ordered) - 1)
        low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
        return low if low == high else low + (high - low) * (position % 1)


class Moments:
    """Running sums of one or two variables and of their products, for variance, correlation and regression.

    The sums are exact: integers in units of 1 / `scale`, a power of two. With floats, a large value would leave its
    rounding error behind after it left a sliding window.
    """

    def __init__(self, result: Callable[["Moments"], float | None]) -> None:
        self._result = result
        self.count = self._infinite = 0
        self.scale = 1
        self._x = self._y = self._xx = self._yy = self._xy = 0

    def _add(self, weight: int, values: tuple[object, ...]) -> None:
        first = number(values[0])
        second = first if len(values) == 1 else number(values[1])
        if first is None or second is None:
            return
        try:
            (x, x_scale), (y, y_scale) = first.as_integer_ratio(), second.as_integer_ratio()
        except OverflowError:
            self._infinite += weight
            return
        if x_scale > self.scale or y_scale > self.scale:
            self._rescale(max(x_scale, y_scale) // self.scale)
        x *= self.scale // x_scale
        y *= self.scale // y_scale
        self.count += weight
        self._x += weight * x
        self._y += weight * y
        self._xx += weight * x * x
        self._yy += weight * y * y
        self._xy += weight * x * y

    def _rescale(self, factor: int) -> None:
        self.scale, self._x, self._y = (total * factor for total in (self.scale, self._x, self._y))
        self._xx, self._yy, self._xy = (total * factor**2 for total in (self._xx, self._yy, self._xy))

    def centred(self) -> tuple[int, int, int]:
        """The sums of squares and of products about the means, each times `count * scale**2`."""
        count, x, y = self.count, self._x, self._y
        return count * self._xx - x * x, count * self._yy - y * y, count * self._xy - x * y

    def totals(self) -> tuple[int, int]:
        """The sum of each variable, times `scale`."""
        return self._x, self._y

    def step(self, *values: object) -> None:
        self._add(1, values)

    def inverse(self, *values: object) -> None:
        self._add(-1, values)

    def value(self) -> float | None:
        return None if self._infinite else self._result(self)


def _quotient(dividend: int, positive_divisor: int) -> float:
    try:
        return dividend / positive_divisor
    except OverflowError:
        return math.inf if dividend > 0 else -math.inf


def _covariance(lost: int) -> Callable[[Moments], float | None]:
    """`lost` is the degrees of freedom lost: 1 for a sample, 0 for a population."""

    def result(sums: Moments) -> float | None:
        if sums.count <= lost:
            return None
        return _quotient(sums.centred()[2], sums.count * (sums.count - lost) * sums.scale**2)

    return result


def _deviation(lost: int) -> Callable[[Moments], float | None]:
    variance = _covariance(lost)
    return lambda sums: None if (squared := variance(sums)) is None else math.sqrt(squared)


def _correlation(sums: Moments) -> float | None:
    xx, yy, xy = sums.centred()
    return math.sqrt(xy * xy / (xx * yy)) * (-1 if xy < 0 else 1) if xx and yy else None


# The regressions take y first, then x. No line fits unless x varies.
def _slope(sums: Moments) -> float | None:
    _, xx, xy = sums.centred()
    return _quotient(xy, xx) if xx else None


def _intercept(sums: Moments) -> float | None:
    (_, xx, xy), (y, x) = sums.centred(), sums.totals()
    return _quotient(y * xx - x * xy, xx * sums.count * sums.scale) if xx else None


def _r_squared(sums: Moments) -> float | None:
    yy, xx, xy = sums.centred()
    if not xx:
        return None
    return xy * xy / (xx * yy) if yy else 1.0


# By name: the number of arguments, and how to make the accumulator.
AGGREGATES: dict[str, tuple[int, Callable[[], Any]]] = {
    "median": (1, lambda: Percentile(1, True)),
    "percentile": (2, lambda: Percentile(100, True)),
    "percentile_cont": (2, lambda: Percentile(1, True)),
    "percentile_disc": (2, lambda: Percentile(1, False)),
    "stddev": (1, lambda: Moments(_deviation(1))),
    "stddev_samp": (1, lambda: Moments(_deviation(1))),
    "stddev_pop": (1, lambda: Moments(_deviation(0))),
    "variance": (1, lambda: Moments(_covariance(1))),
    "var_samp": (1, lambda: Moments(_covariance(1))),
    "var_pop": (1, lambda: Moments(_covariance(0))),
    "covar_samp": (2, lambda: Moments(_covariance(1))),
    "covar_pop": (2, lambda: Moments(_covariance(0))),
    "corr": (2, lambda: Moments(_correlation)),
    "regr_slope": (2, lambda: Moments(_slope)),
    "regr_intercept": (2, lambda: Moments(_intercept)),
    "regr_r2": (2, lambda: Moments(_r_squared)),
}
