"""The grammar of lengths of time, such as `112:00:00`. A format names the layout and the unit: `h:mm:ss as hours`."""

import re
from functools import partial

from tabulite_mcp.casting.dialects import Dialect
from tabulite_mcp.casting.grammar import SPACE, Grammar

_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_SIXTY = "[0-5][0-9]"
_START = f"{SPACE}*(?:(?P<minus>[-−])|(?P<days>[0-9]{{1,5}}) days?,? )?"  # Python writes `2 days, 3:04:05`.
_END = f"(?:[.,](?P<fraction>[0-9]{{1,9}}))?{SPACE}*"
_THREE_PARTS = f"{_START}(?P<hours>[0-9]{{1,7}}):(?P<minutes>{_SIXTY}):(?P<seconds>{_SIXTY}){_END}"
# Both layouts read three parts. They differ in what they make of two, as in `12:30`.
_TWO_PARTS = {
    "h:mm:ss": f"{_START}(?P<hours>[0-9]{{1,7}}):(?P<minutes>{_SIXTY}){SPACE}*",
    "m:ss": f"{_START}(?P<minutes>[0-9]{{1,7}}):(?P<seconds>{_SIXTY}){_END}",
}
FORMATS = {f"{layout} as {unit}": (layout, unit) for layout in _TWO_PARTS for unit in _SECONDS_IN}


def formatted(name: str, whole: bool) -> Grammar:
    """If `whole`, only for lengths that are a whole number of the unit."""
    layout, unit = FORMATS[name]
    patterns, size = [re.compile(_THREE_PARTS), re.compile(_TWO_PARTS[layout])], _SECONDS_IN[unit]

    def read(text: str) -> int | float | None:
        match = patterns[0].fullmatch(text) or patterns[1].fullmatch(text)
        if not match:
            return None
        parts = match.groupdict("")
        seconds = sum(int(parts.get(part) or 0) * length for part, length in _SECONDS_IN.items())
        value = float(f"{'-' if parts['minus'] else ''}{seconds}.{parts.get('fraction', '')}0") / size
        return value if not whole else int(value) if value.is_integer() else None

    def from_groups(dialect: Dialect, parts: dict[str, str]) -> str:
        terms = (f"CAST('0' || {parts[part]} AS BIGINT) * {_SECONDS_IN[part]}" for part in parts if part in _SECONDS_IN)
        sign, fraction = f"CASE WHEN {parts['minus']} <> '' THEN '-' ELSE '' END", parts.get("fraction", "''")
        digits = dialect.joined([sign, f"CAST({' + '.join(terms)} AS VARCHAR)", "'.'", fraction, "'0'"])
        value = f"{dialect.short_real(digits)} / {size}"
        return f"CASE WHEN floor({value}) = {value} THEN CAST({value} AS BIGINT) END" if whole else value

    def sql(dialect: Dialect, operand: str) -> str:
        branches = (
            f"WHEN {dialect.matches(operand, one.pattern)}"
            f" THEN {dialect.with_groups(operand, one.pattern, partial(from_groups, dialect))}"
            for one in patterns
        )
        return f"CASE {' '.join(branches)} END"

    return Grammar(read, sql)
