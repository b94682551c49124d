"""The grammar of a spreadsheet's serial dates, which count days: 45688.5 is noon on 31 January 2025."""

import math
import re
from datetime import datetime, timedelta

from tabulite_mcp.casting import names
from tabulite_mcp.casting.dialects import Dialect
from tabulite_mcp.casting.grammar import PLAIN_PAD, Grammar

# Each format's day 0, and its first day that can be trusted. Excel counts a 29 February 1900 that never was.
FORMATS = {"excel": (datetime(1899, 12, 30), 61), "excel1904": (datetime(1904, 1, 1), 1)}
_PATTERN = f"{PLAIN_PAD}[0-9]{{1,6}}(?:[.,][0-9]{{1,20}})?{PLAIN_PAD}"
_DAY = 86_400


def are_serials(name: str, low: float, high: float) -> bool:
    """Whether numbers in this range are a spreadsheet's dates: from 1954 to 2064, or for births from 1913."""
    return (5000 if names.is_birth(name) else 20_000) <= low <= high <= 60_000 and names.is_date(name)


def formatted(name: str, with_time: bool) -> Grammar:
    """The time is rounded to the second, since a fraction of a day seldom holds it exactly."""
    start, first_day = FORMATS[name]
    matches = re.compile(_PATTERN).fullmatch

    def read(text: str) -> str | None:
        if not matches(text) or (days := float(text.replace(",", "."))) < first_day:
            return None
        moment = start + timedelta(seconds=math.floor(days * _DAY + 0.5))
        return moment.isoformat(" ") if with_time else moment.date().isoformat()

    def sql(dialect: Dialect, operand: str) -> str:
        days = dialect.short_real(f"replace({operand}, ',', '.')")
        moment = dialect.add_seconds(f"CAST('{start}' AS {dialect.timestamp})", f"floor({days} * {_DAY} + 0.5)")
        value = dialect.when_matches(operand, _PATTERN, f"CASE WHEN {days} >= {first_day} THEN {moment} END")
        return value if with_time else f"CAST({value} AS DATE)"

    return Grammar(read, sql)
