"""Excel's notation for showing a date, such as dd/mm/yyyy or mmm yy."""

import datetime
import re
from dataclasses import dataclass

_TOKEN = re.compile(r'(?i)yyyy|yy|m{1,4}|d{1,4}|hh?|ss(?:\.000)?|AM/PM|"[^"\x00-\x1f]*"|[-/.,: 年月日]')
_CODES = {"yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dddd": "%A", "ddd": "%a", "dd": "%d", "ss": "%S"}
_LONGEST_CODE = 100


@dataclass(frozen=True)
class DateFormat:
    code: str

    @classmethod
    def parse(cls, code: str) -> "DateFormat | None":
        tokens = _TOKEN.findall(code[:_LONGEST_CODE])
        return cls(code) if "".join(tokens) == code and any(token[0] in "ymdhYMDH" for token in tokens) else None

    def text(self, date: datetime.date) -> str:
        moment = date if isinstance(date, datetime.datetime) else datetime.datetime.combine(date, datetime.time())
        tokens = _TOKEN.findall(self.code)
        parts = [token.lower() for token in tokens if token[0].isascii() and token[0].isalpha()]
        hour = (moment.hour % 12 or 12) if "am/pm" in parts else moment.hour
        texts = iter([_part(moment, hour, parts, place) for place in range(len(parts))])
        return "".join(
            next(texts) if token[0].isascii() and token[0].isalpha() else token.strip('"') for token in tokens
        )


def _part(moment: datetime.datetime, hour: int, parts: list[str], place: int) -> str:
    part = parts[place]
    # An m is the minute after an hour or before a second, and else the month.
    is_minute = "".join(parts[max(place - 1, 0) : place]).startswith("h") or "".join(parts[place + 1 :]).startswith("s")
    if part in ("m", "mm") and is_minute:
        return f"{moment.minute:0{len(part)}}"
    if part in _CODES:
        return moment.strftime(_CODES[part])
    if part == "am/pm":
        return "AM" if moment.hour < 12 else "PM"
    if part == "ss.000":
        return f"{moment.second:02}.{moment.microsecond // 1000:03}"
    number = {"y": moment.year, "m": moment.month, "d": moment.day, "h": hour}[part[0]]
    return f"{number:0{len(part)}}"
