"""The grammar of lengths of time, such as `112:00:00`. A format names the layout and the unit: `h:mm:ss as hours`."""

import re

from tabulite_mcp.casting.grammar import SPACE, Grammar
from tabulite_mcp.common.sqltext import literal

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

    def branch(operand: str, pattern: re.Pattern[str]) -> str:
        parts = list(pattern.groupindex)
        terms = (f"('0' || _parts['{part}'])::BIGINT * {_SECONDS_IN[part]}" for part in parts if part in _SECONDS_IN)
        fraction = "_parts['fraction']" if "fraction" in parts else "''"
        sign = "CASE WHEN _parts['minus'] <> '' THEN '-' END"
        value = f"concat({sign}, {' + '.join(terms)}, '.', {fraction}, '0')::DOUBLE / {size}"
        if whole:
            value = f"CASE WHEN ({value}) % 1 = 0 THEN ({value})::BIGINT END"
        found = f"regexp_extract({operand}, {literal(f'^(?:{pattern.pattern})$')}, {parts})"
        test = f"regexp_full_match({operand}, {literal(pattern.pattern)})"
        return f"WHEN {test} THEN list_transform([{found}], lambda _parts: {value})[1]"

    return Grammar(read, lambda operand: f"CASE {' '.join(branch(operand, pattern) for pattern in patterns)} END")
