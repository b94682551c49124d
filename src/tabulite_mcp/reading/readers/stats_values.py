"""The numbers of Stata, SPSS and SAS as text. A date is a number too, which only its display format gives away.

pyreadstat's own conversion knows few of the formats, and wraps a duration at 24 hours.
"""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from tabulite_mcp.reading.readers.objects import widened

_1960, _1582 = datetime(1960, 1, 1), datetime(1582, 10, 14)
_DAY = 86400
_EXACT_WHOLE = 2**53

Writer = Callable[[float], str]


def number(value: float) -> str:
    return str(int(value)) if abs(value) <= _EXACT_WHOLE and value == int(value) else repr(value)


def _moment(origin: datetime, unit: float, value: float) -> str:
    return str(origin + timedelta(milliseconds=round(value * unit * 1000, 3)))


def _date(origin: datetime, unit: float, value: float) -> str:
    return _moment(origin, unit, value).removesuffix(" 00:00:00")


def _duration(seconds: float) -> str:
    hours, rest = divmod(timedelta(seconds=abs(seconds)), timedelta(hours=1))
    return f"{'-' if seconds < 0 else ''}{hours:02}{str(rest)[1:]}"


def _period(per_year: int, pattern: str, value: float) -> str:
    years, part = divmod(int(value), per_year)
    return pattern.format(1960 + years, part + 1)


# For each program, patterns of display formats without their width.
_WRITERS: dict[str, dict[str, Writer]] = {
    "stata": {
        r"%-?t?d.*": partial(_date, _1960, _DAY),
        r"%-?tc.*": partial(_moment, _1960, 0.001),
        r"%-?tw.*": partial(_period, 52, "{}w{:02}"),
        r"%-?tm.*": partial(_period, 12, "{}-{:02}"),
        r"%-?tq.*": partial(_period, 4, "{}-Q{}"),
        r"%-?th.*": partial(_period, 2, "{}-H{}"),
    },
    "spss": {
        r"[AEJS]?DATE|QYR|MOYR|WKYR": partial(_date, _1582, 1),
        r"DATETIME|YMDHMS": partial(_moment, _1582, 1),
        r"[DM]?TIME": _duration,
    },
    "sas": {
        r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601D[TNZX]|NLDATM.*|EURDFDT": partial(
            _moment, _1960, 1
        ),
        r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|YEAR|"
        r"MONTH|MONNAME|QTR|DAY|DOWNAME|WEEKDAY|(B|E|IS)8601DA|NLDATE.*|EURDF(DD|DE|MY|WDX|WKX)": partial(
            _date, _1960, _DAY
        ),
        r"TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|(B|E|IS)8601TM": _duration,
    },
}


def writer_for(program: str, display_format: str, storage: str) -> Writer:
    name = display_format if program == "stata" else display_format.upper().rstrip("0123456789.")
    for pattern, write in _WRITERS[program].items():
        if re.fullmatch(pattern, name):
            return partial(_in_calendar, write)
    return (lambda value: number(widened(value))) if storage == "float" else number


def _in_calendar(write: Writer, value: float) -> str:
    try:
        return write(value)
    except (OverflowError, ValueError):  # Outside the years 1 to 9999.
        return number(value)
