"""Counting any number of rows into a few bins with round edges."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from math import floor, sqrt

from tabulite_mcp.worker.charts.fields import DAY, Field

_MOST_BINS = 50
_NARROWEST = Decimal("1e-307")  # About the least that a float holds with all its digits.
_TIME_UNITS = ((DAY, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second"))


@dataclass(frozen=True)
class Bins:
    """Each holds its lower edge, and not its upper."""

    edges: list[float]
    width: str

    def indices(self, values: Sequence[float]) -> Iterator[int]:
        """Each value's bin, as the index of its upper edge."""
        return map(partial(bisect_right, self.edges), values)


@dataclass(frozen=True)
class Span:
    """What the bins depend on, of an axis's values."""

    low: float
    high: float
    count: int
    is_whole: bool  # Whether all are whole numbers, or for times whole days.


def bins_for(field: Field, span: Span) -> Bins:
    low, high = Decimal(repr(span.low)), Decimal(repr(span.high))
    # Narrower bins than the second term would have edges that a float cannot tell apart.
    least = max((high - low) / min(_MOST_BINS, max(10, round(2 * sqrt(span.count)))), abs(high) / 10**13)
    least = max(least, _NARROWEST)
    unit, noun = 1, ""
    if field.type == "time":
        unit, noun = next((item for item in _TIME_UNITS if item[0] <= least or span.is_whole), _TIME_UNITS[-1])
    if noun or low == high or span.is_whole:
        least = max(least, Decimal(unit))
    power = Decimal(10) ** (least / unit).adjusted()
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * unit >= least)
    first, last = floor(low / step / unit), floor(high / step / unit)
    width = f"{float(step):g} {noun}{'s' if noun and step != 1 else ''}".strip()
    return Bins([float(index * step * unit) for index in range(first, last + 2)], width)
