"""Which casts might read a column, going by a sample. Every row then decides between them."""

import re
from collections import Counter
from collections.abc import Iterable

from tabulite_mcp.casting import Cast, booleans, numbers
from tabulite_mcp.casting.dates import MONTH_NAME, WEEKDAY_NAME, ZONE

# A cast must read over half of a column. One that does is all but sure to read this share of a 1,000-value sample.
_LEAST_SHARE = 0.3
# Lists all of ASCII, since `translate` is slow on a character that its table lacks.
_DIGITS_TO_ONES = {code: code for code in range(128)} | str.maketrans("23456789", "1" * 8)
_NUMBER_CASTS = [Cast(kind, form) for form in (None, *numbers.FORMATS) for kind in ("INTEGER", "REAL")]
_COMPACT_ISO = [Cast("DATETIME", "%Y%m%dT%H%M%S"), Cast("DATETIME", "%Y%m%dT%H%M%S%z")]
# Column names that suggest a date, such as order_date, dob or created_at.
_DATE_HEADER = re.compile(r"date|datum|fecha|day|time|birth|(?:^|[^a-z])(?:dt|dob|at|on)(?:$|[^a-z])", re.IGNORECASE)
# Splits "Fri, 31 Jan 2025 10:00:00 PM +01:00" into weekday, date and time. The `before_` and `after_` groups capture
# the separators, which are copied into the format.
_DATE_AND_TIME = re.compile(
    rf"(?:(?P<weekday>{WEEKDAY_NAME})\.?(?P<after_weekday>,? ))?(?P<date>.{{5,24}}?)"
    r"(?:(?P<before_time>T|,? | at | - |[:_])[0-9]{1,2}:[0-9]{2}(?P<seconds>:[0-9]{2}(?:[.,][0-9]+)?)?"
    rf"(?:(?P<before_half> ?)[AaPp]\.?[Mm]\.?)?(?:(?P<before_zone> ?){ZONE})?(?P<late_year> [0-9]{{4}})?)?"
)
_PLAIN_NUMBER = re.compile(r"[0-9]*\.?[0-9]*")
_DATE_PART = re.compile(rf"([0-9]+|{MONTH_NAME})(?:st|nd|rd|th)?")  # 31, 31st or Jan.


def candidates(name: str, sample: list[str]) -> list[Cast]:
    """Casts that read a fair share of `sample`: those that read most first, plainer ones before others."""
    counts = Counter(value for value in sample if len(value) <= 400)
    shapes = Counter(map(number_shape, counts.elements()))
    read: dict[Cast, int] = {}

    def count_reads(casts: Iterable[Cast], values: Counter[str]) -> None:
        # Most casts fail on a few scattered values already, and need not see the rest.
        probes = scattered(values, 40)
        for cast in casts:
            if any(cast.read(value) is not None for value in probes):
                read[cast] = sum(count for value, count in values.items() if cast.read(value) is not None)

    if any("0" in shape or "1" in shape for shape in shapes):
        is_named_date = bool(_DATE_HEADER.search(name))
        if is_named_date:  # Only the header tells 20250131 from a number.
            count_reads([Cast("DATE", "%Y%m%d"), Cast("DATETIME", "%Y%m%d%H%M%S")], counts)
        count_reads(_NUMBER_CASTS, shapes)
        count_reads([Cast("DATE"), Cast("DATETIME"), *_COMPACT_ISO, *_date_casts(counts, is_named_date)], counts)
    if len(counts) <= 50 and not _is_one_letter(counts):
        count_reads((Cast("BOOLEAN", form) for form in (None, *booleans.FORMATS)), counts)
    return sorted((cast for cast in read if read[cast] >= _LEAST_SHARE * len(sample)), key=lambda cast: -read[cast])


def number_shape(text: str) -> str:
    """The text with every digit but 0 made a 1: `2,305.70` gives `1,101.10`.

    A number format accepts a value if it accepts its shape, and a column has far fewer shapes than values.
    """
    return text.translate(_DIGITS_TO_ONES)


def scattered(counts: Counter[str], size: int) -> list[str]:
    """Up to `size` different values, taken evenly so that common ones are among them."""
    values = list(counts.elements())
    return list(dict.fromkeys(values[:: len(values) // size + 1]))


def _is_one_letter(counts: Counter[str]) -> bool:
    """Whether the values are single letters that need not be booleans. `F` alone may as well be a sex or a grade."""
    letters = {value.strip().lower() for value in counts}
    return all(len(letter) <= 1 for letter in letters) and not ({"y", "n"} & letters or {"t", "f"} <= letters)


def _date_casts(counts: Counter[str], is_named_date: bool) -> list[Cast]:
    """Casts for the commonest date formats that the values appear to be in."""
    formats: Counter[Cast] = Counter()
    for value in scattered(counts, 100):
        dates, around = date_layout(value, is_named_date)
        formats.update(Cast("DATETIME" if "%M" in around else "DATE", around.format(date)) for date in dates)
    return [cast for cast, _ in formats.most_common(9)]


def date_layout(value: str, is_named_date: bool) -> tuple[tuple[str, ...], str]:
    """The codes that a value's date may have, and its whole format with `{}` in their place."""
    match = _DATE_AND_TIME.fullmatch(" ".join(value.split()))
    if not match or _PLAIN_NUMBER.fullmatch(value):
        return (), ""
    weekday = f"%a{match['after_weekday']}" if match["weekday"] else ""
    time = _time_codes(match)
    if match["late_year"]:  # As Unix prints it: Fri Jan 31 10:00:00 2025.
        dates, time = ["%b %d"] * bool(re.fullmatch(f"(?:{MONTH_NAME}) [0-9]+", match["date"])), time + " %Y"
    else:
        dates = _date_codes(match["date"], is_named_date or bool(time))
    return tuple(dates), weekday + "{}" + time


def _time_codes(match: re.Match[str]) -> str:
    """The format of the time in a match of `_DATE_AND_TIME`, such as ` %H:%M:%S`. Empty if it has no time."""
    if not match["before_time"]:
        return ""
    has_half = match["before_half"] is not None
    return (
        match["before_time"]
        + ("%I:%M" if has_half else "%H:%M")
        + (":%S" if match["seconds"] else "")
        + (f"{match['before_half']}%p" if has_half else "")
        + (f"{match['before_zone']}%z" if match["before_zone"] is not None else "")
    )


def _date_codes(text: str, is_known_date: bool) -> list[str]:
    """The formats that a date may be in: `01/02/2025` gives `%d/%m/%Y` and `%m/%d/%Y`.

    `is_known_date` says that the column's name, or a time after the text, shows it to be a date.
    """
    pieces = _DATE_PART.split(text)
    parts, gaps = pieces[1::2], pieces[::2]
    if gaps[0] or not all(re.fullmatch(r"[-/., 年月日]{0,2}|\.? de | [грr]\.", gap) for gap in gaps):
        return []
    # One letter for each part: b is a month's name, n is one or two digits, and Y is four.
    shape = "".join("b" if not part.isdigit() else {1: "n", 2: "n", 4: "Y"}.get(len(part), "?") for part in parts)
    # 1.2.10 is a version, and 1,234 or 12 30 45 are numbers.
    if "b" not in shape and ("," in text or not all(gap.strip() for gap in gaps[1:-1])):
        return []
    if shape == "nnn" and "." in text and min(map(len, parts)) < 2 and not is_known_date:
        return []
    orders = {
        "nnY": ["dmY", "mdY"], "Ynn": ["Ymd"], "nnn": ["dmy", "mdy", "ymd"],
        "nbY": ["dbY"], "nbn": ["dby"], "bnY": ["bdY"], "bnn": ["bdy"], "Ybn": ["Ybd"], "bY": ["bY"],
    }  # fmt: skip
    codes = [
        "".join(f"%{code}{gap}" for code, gap in zip(order, gaps[1:], strict=True)) for order in orders.get(shape, [])
    ]
    spelled_out = any(len(part) > 4 for part in parts)
    return [code.replace("%b.", "%b").replace("%b", "%B" if spelled_out else "%b") for code in codes]
