"""Casts for numbers that the usual formats leave unread: durations, and amounts with a sign or a flag after them.

Each has look-alikes (a time of day, the age band `65+`, the unit in `5 s`), so the column must give evidence.
"""

import re
from collections import Counter

from tabulite_mcp.casting import Cast, names, numbers
from tabulite_mcp.profiler.candidates import number_shape

_HOURS, _MINUTES = Cast("REAL", "h:mm:ss as hours"), Cast("REAL", "m:ss as hours")
_NO_TIME_OF_DAY = re.compile(r"[-−]|[0-9]+ day|(?:2[5-9]|[3-9][0-9]|[1-9][0-9]{2,}):|24:(?!00)")
_AFTER_DIGITS = re.compile(r"[0-9]\W*?([A-Za-z]+|[-−+])[.)]?$")
_BEFORE_DIGITS = re.compile(r"([CD][Rr])\.? ?[0-9]")
_CENTS = re.compile(r"[.,][0-9]{2}(?![0-9])")
_PERIOD = re.compile(r"(?:19|20)[0-9]{2}(?:-?[QSMW]?[0-9]{1,2})?")


def duration_casts(name: str, texts: list[str]) -> list[Cast]:
    """Two casts if `12:30` may be hours and minutes, or minutes and seconds."""
    timed = [text for text in texts if ":" in text]
    if not (timed and any(_MINUTES.read(text) is not None for text in timed[:20])):
        return []
    long = [text for text in timed if text.count(":") == 2 and _HOURS.read(text) is not None]
    short = [text for text in timed if text.count(":") == 1 and _MINUTES.read(text) is not None]
    is_race = bool(long) and any(map(_NO_TIME_OF_DAY.match, short))  # `59:30` beside `1:02:03`.
    if not (names.is_duration(name) or is_race or any(map(_NO_TIME_OF_DAY.match, long))):
        return []
    if not short or names.is_hours(name):
        return [_HOURS]
    if any(_HOURS.read(text) is None for text in short) or (is_race and not any(map(_NO_TIME_OF_DAY.match, long))):
        return [Cast("REAL", "m:ss as seconds")]
    return [_HOURS, _MINUTES]


def marked_casts(name: str, texts: list[str]) -> list[Cast]:
    """The number formats with the ending that the column uses, those that read most first."""
    ending = _ending(name, texts)
    if not ending:
        return []
    shapes = Counter(map(number_shape, texts))
    casts = [Cast(kind, form + ending) for form in numbers.FORMATS for kind in ("INTEGER", "REAL")]
    read = {cast: sum(count for shape, count in shapes.items() if cast.read(shape) is not None) for cast in casts}
    return sorted(filter(read.get, casts), key=lambda cast: -read[cast])


def _ending(name: str, texts: list[str]) -> str | None:
    if not any(text[:1].isdigit() or text[-1:].isdigit() or _CENTS.search(text) for text in texts[:20] + texts[-20:]):
        return None
    by_mark: dict[str, list[str]] = {}
    for text in texts:
        found = _BEFORE_DIGITS.match(text) or _AFTER_DIGITS.search(text)
        by_mark.setdefault(found[1].replace("−", "-") if found else "", []).append(text)
    marks = set(by_mark) - {""}
    has_bare = any(re.search("[1-9]", text) for text in by_mark.get("", []))

    def have_cents(mark: str) -> bool:
        return mark in marks and all(map(_CENTS.search, by_mark[mark]))

    if marks & {"DR", "Dr", "dr"}:
        return " CR"
    if "CR" in marks:  # `Cr` alone may be crores. Where only credits are marked, the rest are debits.
        return " DR" if has_bare else " CR"
    for credit, debit in (("C", "D"), ("H", "S")):
        if have_cents(credit) and have_cents(debit):
            return f" {credit}"
    if "+" in marks and (have_cents("+") if "-" not in marks else have_cents("+") or not has_bare):
        return "+"
    has_gaps = any(map(numbers.is_missing, texts))
    are_flags = all(re.fullmatch(numbers.FLAGS, mark) for mark in marks)
    # A whole number with an e may be a flat or a house.
    is_estimate = has_bare and any(re.search(r"(?: p|\([pe]\)|[.,][0-9]+ e)$", text) for text in texts)
    return " p" if has_gaps or (marks and are_flags and (is_estimate or _PERIOD.fullmatch(name))) else None
