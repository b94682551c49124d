"""Where a line or an area has no data, and so must break."""

import math
import re
from calendar import monthrange
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from tabulite_mcp.common.limits import MAX_CHART_PERIODS
from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts.fields import DAY, Field, as_datetime

_LONG_WAIT = 5  # Times that keep no schedule have a gap where they wait this many times longer than usual.
# Periods that SQL writes as text, each with the highest number that a year has.
_NUMBERED = [
    (re.compile(r"(?P<year>[0-9]{4})[-/ ]?[Qq](?P<number>[1-4])"), 4),  # 2025-Q1
    (re.compile(r"[Qq](?P<number>[1-4])[-/ ](?P<year>[0-9]{4})"), 4),  # Q1 2025
    (re.compile(r"(?P<year>(19|20)[0-9]{2})[-/]?(?P<number>0[1-9]|1[0-2])"), 12),  # 2025/01
    (re.compile(r"(?P<year>[0-9]{4})(-|[-/ ]?[Ww])(?P<number>[0-5]?[0-9])"), 52),  # 2025-W07
    (re.compile(r"(?P<year>[12][0-9]{3})"), 1),  # 2025
    (re.compile(r"(?P<number>[0-9]{1,2})"), 99),  # 07, as a month, a day or an hour
]


def every_numbered_period(field: Field) -> list[str] | None:
    """For text such as 2025-Q1, its labels in order with the missing ones between them."""
    labels = {label for label, value in zip(field.labels, field.values, strict=True) if value is not None}
    for pattern, highest in _NUMBERED:
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        known = {(int(m.groupdict().get("year", 0)), int(m.groupdict().get("number", 1))): m[0] for m in matches}
        is_seasons = all(number == (year + 1) % 100 for year, number in known)  # 2024-25 is not a week.
        if len(known) == len(labels) and not is_seasons:
            model = min(matches, key=lambda match: len(match[0]))
            periods = sorted([*known, *_missing(sorted(known), highest)])
            named = [known.get(period) or _written_like(model, *period) for period in periods]
            return named + list(set(field.labels) - labels)
    return None


def _missing(periods: list[tuple[int, int]], highest: int) -> list[tuple[int, int]]:
    """The years and numbers between these. If there are too many to list, the first of each run stands for it."""
    counts = [year * highest + number - 1 for year, number in periods]
    step = math.gcd(*(count - counts[0] for count in counts)) or 1
    if step % highest and periods[0][0]:  # Only whole years and bare numbers may come in regular strides.
        step = 1
    runs = [range(before + step, after, step) for before, after in pairwise(counts)]
    most = 1 if sum(map(len, runs)) > MAX_CHART_PERIODS else None
    return [(count // highest, count % highest + 1) for run in runs for count in run[:most]]


def _written_like(model: re.Match[str], year: int, number: int) -> str:
    text, parts = model[0], {"year": year, "number": number}
    for name in sorted(model.groupdict(), key=model.start, reverse=True):
        text = text[: model.start(name)] + str(parts[name]).zfill(len(model[name])) + text[model.end(name) :]
    return text


def broken(points: list[Document], x: Field, labels: Sequence[str]) -> tuple[list[Document], bool]:
    """The points from left to right, with one that has no y in each gap; and whether any series has a gap.

    `labels` are those of the x axis, if it has them. A point with no neighbour to be joined to is marked `isLone`.
    """
    slots = {label: at for at, label in enumerate(labels)} or _slots(x, sorted({point["x"] for point in points}))
    series: dict[str | None, list[Document]] = {}
    for point in sorted(points, key=lambda point: slots[point["x"]] if slots else point["x"]):
        series.setdefault(point.get("color"), []).append(point)
    path: list[Document] = []
    for own in series.values():
        places = [slots[point["x"]] if slots else point["x"] for point in own]
        waits = [after - before for before, after in pairwise(places)]
        longest = 1 if slots else _LONG_WAIT * median_low(waits) if waits and x.type == "time" else math.inf
        line = own[:1]
        for wait, point in zip(waits, own[1:], strict=True):
            line += [point | {"y": None, "about": ""}, point] if wait > longest else [point]
        heights = [None, *(point["y"] for point in line), None]
        for point, before, after in zip(line, heights, heights[2:], strict=False):
            if point["y"] is not None and before is None and after is None:
                point["isLone"] = True
        path += line
    is_ragged = bool(slots) and any(len(own) < len(slots) for own in series.values())
    return path, is_ragged or any(point["y"] is None for point in path)


def _slots(x: Field, places: list[float]) -> dict[object, int]:
    """Each place's number on the schedule that they keep, such as months or weeks. Empty if they keep none."""
    if len(places) < 2 or not all(float(place).is_integer() for place in places):
        return {}
    counts = [int(place) for place in places]
    if x.type == "time" and len({place % DAY for place in places}) == 1:
        days = [as_datetime(place) for place in places]
        latest = max(day.day for day in days)
        if all(day.day == min(latest, monthrange(day.year, day.month)[1]) for day in days):
            counts, period = [day.year * 12 + day.month for day in days], 3
        else:
            counts, period = [day.toordinal() for day in days], 7
        step = math.gcd(*(count - counts[0] for count in counts))
        step = 1 if step % period else step  # Quarters, years and weeks are schedules. Every other month is gaps.
    else:
        step = math.gcd(*(count - counts[0] for count in counts))
        is_years = x.type == "number" and counts[0] >= 1000 and counts[-1] < 3000
        if not is_years and median_low(after - before for before, after in pairwise(counts)) > step:
            return {}
    return {place: (count - counts[0]) // step for place, count in zip(places, counts, strict=True)}
