"""Which casts might read a column, going by a sample. Every row then decides between them."""

import re
from collections import Counter

from tabulite_mcp.casting import Cast, booleans, numbers
from tabulite_mcp.casting.dates import MONTH_NAME, WEEKDAY_NAME, ZONE

# A cast that reads half of a column reads this share of a thousand scattered values, beyond doubt.
_LEAST_SHARE = 0.3
_DATE_HEADER = re.compile(r"date|datum|fecha|day|(?:^|[^a-z])(?:dt|dob)(?:$|[^a-z])", re.IGNORECASE)
_MOMENT = re.compile(
    rf"(?:(?P<weekday>{WEEKDAY_NAME})\.?(?P<after_weekday>,? ))?(?P<date>.{{5,24}}?)"
    r"(?:(?P<before_time>T|,? | at | - |:)[0-9]{1,2}:[0-9]{2}(?P<seconds>:[0-9]{2}(?:[.,][0-9]+)?)?"
    rf"(?:(?P<before_half> ?)[AaPp]\.?[Mm]\.?)?(?:(?P<before_zone> ?){ZONE})?)?"
)
_DATE_PART = re.compile(rf"([0-9]+|{MONTH_NAME})(?:st|nd|rd|th)?")


def candidates(name: str, sample: list[str]) -> list[Cast]:
    """Casts that read a fair share of `sample`: those that read most first, plainer ones before others."""
    counts = Counter(value for value in sample if len(value) <= 400)
    casts = []
    if any(re.search("[0-9]", value) for value in counts):
        if _DATE_HEADER.search(name):  # Only the header tells 20250131 from a number.
            casts.append(Cast("DATE", "%Y%m%d"))
        casts += [Cast(kind, form) for form in (None, *numbers.FORMATS) for kind in ("INTEGER", "REAL")]
        casts += [Cast("DATE"), Cast("DATETIME"), *_date_casts(counts)]
    if len(counts) <= 50 and not _is_one_letter(counts):
        casts += [Cast("BOOLEAN", form) for form in (None, *booleans.FORMATS)]
    # Most casts fail on the commonest few values already, and need not see the rest.
    common = [value for value, _ in counts.most_common(40)]
    read = {
        cast: sum(count for value, count in counts.items() if cast.read(value) is not None)
        for cast in casts
        if any(cast.read(value) is not None for value in common)
    }
    return sorted((cast for cast in read if read[cast] >= _LEAST_SHARE * len(sample)), key=lambda cast: -read[cast])


def _is_one_letter(counts: Counter[str]) -> bool:
    """A column of `F` alone may as well be sexes or grades."""
    letters = {value.strip().lower() for value in counts}
    return all(len(letter) <= 1 for letter in letters) and not ({"y", "n"} & letters or {"t", "f"} <= letters)


def _date_casts(counts: Counter[str]) -> list[Cast]:
    formats: Counter[Cast] = Counter()
    for value, count in counts.most_common(200):
        match = _MOMENT.fullmatch(" ".join(value.split()))
        if not match:
            continue
        weekday = f"%a{match['after_weekday']}" if match["weekday"] else ""
        time = _time_codes(match)
        for date in _date_codes(match["date"]):
            formats[Cast("DATETIME" if time else "DATE", weekday + date + time)] += count
    return [cast for cast, _ in formats.most_common(9)]


def _time_codes(match: re.Match[str]) -> str:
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


def _date_codes(text: str) -> list[str]:
    pieces = _DATE_PART.split(text)
    parts, gaps = pieces[1::2], pieces[::2]
    if gaps[0] or not all(re.fullmatch(r"[-/., 年月日]{0,2}", gap) for gap in gaps):
        return []
    shape = "".join("b" if not part.isdigit() else {1: "n", 2: "n", 4: "Y"}.get(len(part), "?") for part in parts)
    # 1.2.10 is a version, and 1,234 or 12 30 45 are numbers.
    if "b" not in shape and ("," in text or not all(gap.strip() for gap in gaps[1:-1])):
        return []
    if shape == "nnn" and "." in text and min(map(len, parts)) < 2:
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
