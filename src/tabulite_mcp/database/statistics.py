"""Statistical aggregates for SQLite. Each also works as a window function.

They read numbers and plain numeric text, and skip other values as they skip NULL.
"""

import math
from array import array
from collections.abc import Callable
from typing import Any

from tabulite_mcp.casting import grammar
from tabulite_mcp.errors import TabuliteError

_read_real = grammar("REAL", None).read


def number(value: object) -> float | None:
    if isinstance(value, str):
        value = _read_real(value)
    return float(value) if isinstance(value, int | float) else None


class Percentile:
    """`scale` is what the second argument is out of; without one, this is the median."""

    def __init__(self, scale: int, interpolate: bool) -> None:
        self._values = array("d")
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
        if (x := number(value)) is not None:
            self._values.append(x)

    def inverse(self, value: object, *position: object) -> None:
        if (x := number(value)) is not None:
            self._values.remove(x)

    def value(self) -> float | None:
        if not self._values:
            return None
        ordered = sorted(self._values)
        if not self._interpolate:
            return ordered[max(math.ceil(self._fraction * len(ordered) - 1e-9) - 1, 0)]
        position = self._fraction * (len(ordered) - 1)
        low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
        return low if low == high else low + (high - low) * (position % 1)


class Moments:
    """Running means and co-moments of one or two variables, by Welford's method."""

    def __init__(self, result: Callable[["Moments"], float | None]) -> None:
        self._result = result
        self._reset()

    def _reset(self) -> None:
        self.count = 0
        self._mean_x = self._mean_y = self.xx = self.yy = self.xy = 0.0

    def _add(self, weight: int, values: tuple[object, ...]) -> None:
        x, y = number(values[0]), number(values[-1])
        if x is None or y is None:
            return
        self.count += weight
        if not self.count:
            self._reset()
            return
        dx, dy = x - self._mean_x, y - self._mean_y
        self._mean_x += weight * dx / self.count
        self._mean_y += weight * dy / self.count
        self.xx = max(self.xx + weight * dx * (x - self._mean_x), 0.0)
        self.yy = max(self.yy + weight * dy * (y - self._mean_y), 0.0)
        self.xy += weight * dx * (y - self._mean_y)

    def step(self, *values: object) -> None:
        self._add(1, values)

    def inverse(self, *values: object) -> None:
        self._add(-1, values)

    def value(self) -> float | None:
        return self._result(self)


def _covariance(lost: int) -> Callable[[Moments], float | None]:
    return lambda sums: sums.xy / (sums.count - lost) if sums.count > lost else None


def _deviation(lost: int) -> Callable[[Moments], float | None]:
    return lambda sums: math.sqrt(sums.xx / (sums.count - lost)) if sums.count > lost else None


def _correlation(sums: Moments) -> float | None:
    return sums.xy / (math.sqrt(sums.xx) * math.sqrt(sums.yy)) if sums.xx and sums.yy else None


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
}
