"""A result's columns as a chart sees them: numbers, times or labels. Text is never guessed to be more."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import Any, Literal

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_CHART_PERIODS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import dumps, json_value
from tabulite_mcp.profiler.candidates import candidates
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.worker.charts.figures import plain

DAY = 86_400_000  # Times are milliseconds since 1970, in UTC.

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2}([T ][0-9]{2}:[0-9]{2}[-+:.0-9Z]*)?)?")
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# Vega keeps labels as keys of plain objects, which these would break.
_JAVASCRIPT_MEMBER = re.compile(
    r"constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsE.*|__.*__"
)
_MISSING = "(missing)"
LARGEST = 1e300  # Beyond it the length of an axis overflows.


def caption(text: str) -> str:
    """Text that is short enough to draw, with its control characters spelled out."""
    safe = _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], shorten(text, 120))
    return f"{safe} " if _JAVASCRIPT_MEMBER.fullmatch(safe) else safe


def as_text(value: Any) -> str:
    if value is None:
        return _MISSING
    value = json_value(value)
    return caption(value if isinstance(value, str) else plain(value) if is_number(value) else dumps(value)) or "(empty)"


@lru_cache(maxsize=1 << 14)
def _moment(text: str) -> float | None:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text if len(text) > 7 else f"{text}-01")
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000
    return None


def as_datetime(position: float) -> datetime:
    """A bin's edge may lie beyond the calendar, when 9999-12-31 stands for "never"."""
    epoch = datetime(1970, 1, 1)
    return epoch + min(max(timedelta(milliseconds=position), datetime.min - epoch), datetime.max - epoch)


def _is_time(value: Any) -> bool:
    return isinstance(value, str | date) and _moment(str(value)) is not None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    values: Sequence[Any]

    @cached_property
    def present(self) -> list[Any]:
        return [value for value in self.values if value is not None]

    @cached_property
    def type(self) -> Literal["number", "time", "text"]:
        if all(map(is_number, self.present)):
            return "number"
        return "time" if all(map(_is_time, self.present)) else "text"

    @cached_property
    def is_whole(self) -> bool:
        return all(isinstance(value, int) for value in self.present)

    @cached_property
    def labels(self) -> list[str]:
        """Each row's value as text. Values that differ get labels that differ."""
        named: dict[str, str] = {}
        uses: dict[str, int] = {}
        keys = [dumps(json_value(value)) for value in self.values]
        for key, value in zip(keys, self.values, strict=True):
            if key not in named:
                label = as_text(value)
                shown = " ".join(label.split())
                uses[shown] = uses.get(shown, 0) + 1
                named[key] = label if uses[shown] == 1 else f"{label} [{uses[shown]}]"
        return [named[key] for key in keys]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.labels))

    def position(self, value: Any) -> float | None:
        """Where a value lies on this field's axis. NULL and infinity lie nowhere."""
        if value is None:
            return None
        if self.type == "number" and is_number(value):
            number = float(value)
            return number if abs(number) < LARGEST else None
        if self.type == "time" and _is_time(value):
            return _moment(str(value))
        raise self.not_a_measure([value])

    def not_a_measure(self, values: Sequence[Any] = ()) -> TabuliteError:
        example = next((value for value in values or self.present if not is_number(value)), None)
        cast = (self.likely_cast or Cast("REAL")).sql(sql_name(self.name))
        return TabuliteError(
            "invalid_argument",
            f"'{shorten(self.name)}' holds text such as '{shorten(str(example))}', where this chart needs numbers. "
            f"Select {cast} instead, or name another column.",
        )

    @cached_property
    def likely_cast(self) -> Cast | None:
        """The cast that would read this text as numbers or dates, if one would."""
        sample = [value for value in self.present if isinstance(value, str)][:1000] if self.type == "text" else []
        found = candidates(self.name, sample) if sample else ()
        return next((cast for cast in found if cast.is_number or cast.is_date), None)

    def order(self, series: Sequence[str] = ()) -> list[str]:
        """Its labels in the order of their values.

        Given each row's `series`, text keeps the query's order instead, unless that is only the alphabet's.
        """
        labels = list(dict.fromkeys(self.labels))
        if self.type != "text":
            places = dict(zip(self.labels, map(self.position, self.values), strict=True))
            return sorted(labels, key=lambda label: math.inf if (place := places[label]) is None else place)
        runs: dict[str, list[str]] = {}
        for name, value in zip(series, self.values, strict=False):
            runs.setdefault(name, []).append("" if value is None else str(value))
        if all(first <= second for run in runs.values() for first, second in pairwise(run)):
            return sorted(labels, key=_natural)
        return labels


def every_period(field: Field) -> list[str] | None:
    """For a few years, months or days, the labels of all from the first to the last, so that a gap shows as one."""
    if field.type != "time" or None in field.values or {len(label) for label in field.labels} not in ({7}, {10}):
        return None
    days = sorted({as_datetime(field.position(value) or 0).date() for value in field.values})
    first = days[0]
    wanted: Iterator[date]
    if all(day.day == 1 for day in days):
        step = math.gcd(12, *(day.month - first.month for day in days))
        months = range(first.year * 12 + first.month - 1, days[-1].year * 12 + days[-1].month, step)
        wanted = (date(month // 12, month % 12 + 1, 1) for month in months)
    else:
        step = math.gcd(7, *((day - first).days for day in days))
        wanted = map(date.fromordinal, range(first.toordinal(), days[-1].toordinal() + 1, step))
    periods = list(islice(wanted, min(3 * len(days), MAX_CHART_PERIODS) + 1))
    return [day.isoformat()[: len(field.labels[0])] for day in periods] if periods[-1] == days[-1] else None


def _natural(label: str) -> tuple[bool, float, str]:
    """Puts 9 before 10, alone or within text."""
    number = Cast("REAL").read(label)
    return (
        label == _MISSING,
        number if isinstance(number, float) else math.inf,
        re.sub("[0-9]+", lambda run: run[0].zfill(30), label),
    )
