"""The ticks of an axis of time. They follow its zoom and its width, and are never finer than the data."""

from collections.abc import Sequence

from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts.fields import DAY, as_datetime

# Each unit's length, the multiples of it that ticks may be apart, their format, and the pixels that a label needs.
_UNITS = {
    "seconds": (1000, (1, 5, 15, 30), "%Y-%m-%d %H:%M:%S", 125),
    "minutes": (60_000, (1, 5, 15, 30), "%Y-%m-%d %H:%M", 110),
    "hours": (3_600_000, (1, 3, 6, 12), "%Y-%m-%d %H:%M", 110),
    "date": (DAY, (1, 2), "%Y-%m-%d", 80),
    "week": (7 * DAY, (1, 2), "%Y-%m-%d", 80),
    "month": (30 * DAY, (1, 2, 3, 6), "%b %Y", 66),
    "year": (365 * DAY, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000), "%Y", 50),
}


def time_ticks(channel: str, places: Sequence[float]) -> tuple[Document, list[Document]]:
    """The axis's properties, and the parameters that they use."""
    finest = _grain(places)
    choices = [
        {"interval": unit, "step": step, "format": label, "msPerPixel": length * step / room}
        for unit, (length, steps, label, room) in _UNITS.items()
        for step in steps
        if length * step >= finest
    ]
    scale = f"span(domain('{channel}')) / {'width' if channel == 'x' else 'height'}"
    too_dense = " + ".join(f"({scale} > {choice.pop('msPerPixel'):.0f})" for choice in choices[:-1])
    ticks = f"{channel}Ticks"
    axis = {"tickCount": {"expr": ticks}, "labelExpr": f"utcFormat(datum.value, {ticks}.format)"}
    return axis, [
        {"name": f"{ticks}Choices", "value": choices},
        {"name": ticks, "expr": f"{ticks}Choices[{too_dense}]"},
        {"name": f"{channel}LeastSpan", "value": 2.1 * finest},  # Zoomed in further, the axis could have no tick.
    ]


def _grain(places: Sequence[float]) -> int:
    """The longest period at whose start all the places lie."""
    if any(place % DAY for place in places):
        return next((length for length in (3_600_000, 60_000) if not any(place % length for place in places)), 1000)
    days = [as_datetime(place) for place in set(places)]
    if any(day.day != 1 for day in days):
        return DAY
    if all(day.month == 1 for day in days):
        return 365 * DAY
    return (90 if all(day.month % 3 == 1 for day in days) else 30) * DAY
