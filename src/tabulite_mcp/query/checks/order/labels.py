"""Text that has an order of its own, but no cast: month names, `Q1 2024`, `$9.5M`, `9:05`, `12 kg`, `18-24`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tabulite_mcp.casting import Cast
from tabulite_mcp.casting.dates import MONTH_NAME, WEEKDAY_NAME
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of

_AMOUNT = "[0-9][0-9,]*(?:[.][0-9]+)?"
_PLAIN = "-?[0-9]+(?:[.][0-9]+)?"
_SCALED = f"-?[$€£¥]?{_AMOUNT} ?[KkMmBbT]?"
_CLOCK = "[0-9]{1,3}(?::[0-5][0-9]){1,2}"
_HALF_DAY = "[0-9]{1,2}:[0-5][0-9](:[0-5][0-9])?( ?)[AaPp][Mm]"
_NUMBERED = "(?i)((?:week|wk|w|day|month|period|season|round|grade|level|year) ?)[0-9]{1,3}"
_MEASURED = f"-?{_AMOUNT}( [A-Za-z°/]{{1,8}}|kg|g|km|cm|mm|ml|lbs?|min|ms|h|GB|MB)"
_BELOW = "(?i:<=? ?|under |below |less than |up to )"
_BAND = (
    rf"(?:{_BELOW}|(?i:>=? ?|over |above |more than ))?[$€£]?{_AMOUNT}[Kk]?"
    rf"(?:(?: ?[-–] ?| to )[$€£]?{_AMOUNT}[Kk]?|\+|st|nd|rd|th| (?:and|or) [a-z]+)?(?: years?| yrs)?"
)
_GROUPED = Cast("REAL", "1,234.56")
_MOST_BANDS = 30


@dataclass(frozen=True)
class Reading:
    """How to put some text in its true order."""

    noun: str  # What the text holds, in the plural.
    key: Callable[[str], str]  # From the text's SQL to SQL that sorts rightly, in either dialect.
    pattern: str = ""  # What the text looks like, if no cast reads it.
    cast: Cast | None = None  # The cast that `key` makes, if that is all that it does.
    is_number: bool = False  # Whether the key is the number that the text stands for.
    is_rank: bool = False  # Whether the key is good only for ordering, and would be no answer to MIN or MAX.

    @classmethod
    def by(cls, cast: Cast) -> "Reading":
        return cls("dates" if cast.is_date else "numbers", cast.sql, cast=cast, is_number=cast.is_number)


def _names(noun: str, pattern: str, names: str) -> Reading:
    return Reading(
        noun, lambda sql: f"nullif(instr('{names}', lower(substr({sql}, 1, 3))), 0)", f"(?:{pattern})[.]?", is_rank=True
    )


MONTHS = _names("month names", MONTH_NAME, "jan feb mar apr may jun jul aug sep oct nov dec")
WEEKDAYS = _names("weekday names", WEEKDAY_NAME, "mon tue wed thu fri sat sun")
QUARTERS = Reading(
    "periods with the year last",
    lambda sql: f"(substr({sql}, -4) || substr({sql}, 1, 2))",
    "[QH][1-4][ /-]?(?:FY ?)?[0-9]{4}",
    is_rank=True,
)
_SHORT_QUARTERS = Reading(
    QUARTERS.noun,
    lambda sql: f"(substr({sql}, -2) || substr({sql}, 1, 2))",
    "[QH][1-4][ /'-]+(?:FY ?)?[0-9]{2}",
    is_rank=True,
)


def _scaled(sql: str) -> str:
    scale = f"CASE upper(substr({sql}, -1)) WHEN 'K' THEN 1e3 WHEN 'M' THEN 1e6 WHEN 'B' THEN 1e9 WHEN 'T' THEN 1e12"
    digits = f"rtrim({sql}, 'KkMmBbT ')"
    return f"round({_GROUPED.sql(digits)} * {scale} ELSE 1 END, 2)"


def _padded(sql: str) -> str:
    return f"CASE WHEN {sql} LIKE '%:%' THEN substr('000:00:00', 1, 9 - length({sql})) || {sql} END"


def _without(affix: str, pattern: str) -> Reading:
    return Reading(
        "numbers", lambda sql: _GROUPED.sql(f"replace({sql}, {literal(affix)}, '')"), pattern, is_number=True
    )


def _candidates(sample: list[str]) -> list[Reading]:
    found = [MONTHS, WEEKDAYS, QUARTERS, _SHORT_QUARTERS, Reading("times", _padded, _CLOCK, is_rank=True)]
    # Without a currency or a decimal point, `12B` is more likely a seat or a flat.
    if any(re.fullmatch(".*[$€£¥.].*[0-9] ?[KkMmBb]|[0-9]{3}[KkM]", value) for value in sample):
        found.append(Reading("amounts", _scaled, _SCALED, is_number=True))
    for value in sample[:5]:
        if time := re.fullmatch(_HALF_DAY, value):
            cast = Cast("DATETIME", f"%Y-%m %I:%M{':%S' if time[1] else ''}{time[2]}%p")
            found.append(Reading("times", _on_one_day(cast), _HALF_DAY, is_rank=True))
        elif numbered := re.fullmatch(_NUMBERED, value):
            found.append(_without(numbered[1], f"{numbered[1]}[0-9]+"))
        elif measured := re.fullmatch(_MEASURED, value):
            found.append(_without(measured[1], f"-?{_AMOUNT}{measured[1]}"))
    return found


def _on_one_day(cast: Cast) -> Callable[[str], str]:
    return lambda sql: cast.sql(f"'2000-01 ' || {sql}")


def _mostly(pattern: str, values: list[str]) -> bool:
    """A few may be words such as `Unknown`."""
    return sum(bool(re.fullmatch(pattern, value)) for value in values) >= max(2, 0.75 * len(values))


def label_reading(query: Context, text: Text) -> Reading | None:
    """For text that the profile has no cast for. Its first rows rule out nearly every column."""
    first = f"SELECT DISTINCT left(v, 30) AS v FROM (SELECT v FROM {values_of(text)} LIMIT 500)"
    sample = [value for (value,) in query.facts.ask([text.table], f"SELECT v FROM ({first}) ORDER BY hash(v) LIMIT 40")]
    for reading in _candidates(sample):
        if _mostly(reading.pattern, sample):
            share = f"SELECT avg(regexp_full_match(v, {literal(reading.pattern)})::INTEGER) FROM {values_of(text)}"
            return reading if query.facts.ask([text.table], share)[0][0] >= 0.75 else None
    if _mostly(_BAND, sample) and any(map(_is_band, sample)):
        return _band_reading(query, text)
    # Numbers among too many markers, such as `**`, for the profile to give a cast.
    is_numbers = _mostly(_PLAIN, sample) and any("." in value for value in sample)
    return replace(Reading.by(Cast("REAL")), cast=None, pattern=_PLAIN) if is_numbers else None


def _is_band(value: str) -> bool:
    return bool(re.fullmatch(_BAND, value)) and not re.fullmatch(f"[$€£]?{_AMOUNT}", value)


def _band_reading(query: Context, text: Text) -> Reading | None:
    """Ranges such as `18-24`, `65+` and `Under 18` go by their first number."""
    distinct = f"SELECT DISTINCT left(v, 40) FROM {values_of(text)} ORDER BY 1 LIMIT {_MOST_BANDS + 1}"
    values = [value for (value,) in query.facts.ask([text.table], distinct)]
    if len(values) > _MOST_BANDS or not _mostly(_BAND, values):
        return None
    bands = sorted((value for value in values if re.fullmatch(_BAND, value)), key=_start)
    if len(set(map(_start, bands))) < len(bands):  # Scores such as `15-0` and `15-30` are no bands.
        return None
    ranks = " ".join(f"WHEN {literal(band)} THEN {rank}" for rank, band in enumerate(bands, 1))
    pattern = "|".join(map(re.escape, bands))
    return Reading("numbered bands", lambda sql: f"CASE {sql} {ranks} END", pattern, is_rank=True)


def numbers_with_bands(query: Context, text: Text) -> Reading | None:
    """A cast alone would drop `22-23` or `65+` from among the ages."""
    cast = text.column.casts[0]
    if not any(map(_is_band, text.column.unread_examples)):
        return None
    unread = f"SELECT DISTINCT left(v, 40) FROM {values_of(text)} WHERE {cast.duckdb('v')} IS NULL"
    values = query.facts.ask([text.table], f"{unread} ORDER BY 1 LIMIT {_MOST_BANDS}")
    starts = {value: _start(value) for (value,) in values if _is_band(value)}
    cases = " ".join(
        f"WHEN {literal(band)} THEN {start if is_from else start - 0.5:.15g}"
        for band, (start, is_from) in starts.items()
    )
    pattern = "|".join([_PLAIN, *map(re.escape, starts)])

    def key(sql: str) -> str:
        return f"CASE {sql} {cases} ELSE {cast.sql(sql)} END"

    return Reading("numbers and bands", key, pattern, is_number=True, is_rank=True) if starts else None


def _start(band: str) -> tuple[float, bool]:
    """A band's first number, and whether the band runs from it rather than up to it."""
    amounts = re.findall(f"({_AMOUNT})([Kk]?)", band)
    first, last = (float(digits.replace(",", "")) for digits, _ in (amounts[0], amounts[-1]))
    in_thousands = amounts[0][1] or (amounts[-1][1] and first < last)  # As in `10-20K`, but not `500-2K`.
    return first * (1000 if in_thousands else 1), not re.match(_BELOW, band)
