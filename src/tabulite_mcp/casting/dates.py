"""The grammars of TRY_DATE and TRY_DATETIME.

A format compiles to a regular expression with named groups (year, month, hour …). `_moment` builds the value from
those groups in Python, and `_sql_moment` does the same in SQL.
"""

import re
from datetime import datetime, timedelta

from tabulite_mcp.casting import months, serials
from tabulite_mcp.casting.dialects import Dialect
from tabulite_mcp.casting.grammar import PLAIN_PAD, SPACE, Grammar, any_case, escaped, first_of
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import literal

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# "jan feb mar …". A name's position in it, divided by 4, gives the month in Python and in SQL alike.
_MONTH_KEYS = "".join(month[:3] + " " for month in _MONTHS.split())
_FIRST_YEAR = 1969  # Of two-digit years, unless the format names another. As in POSIX, 68 is 2068.
MOST_FORMATS = 8


def _names(words: str, *others: str) -> str:
    """A pattern for each of `words`, whole or cut to three letters, and for the `others`, all in any case."""
    forms = [f"{any_case(word[:3])}(?:{any_case(word[3:])})?" for word in words.split()]
    return "|".join([*forms, *map(any_case, others)])


MONTH_NAME = _names(_MONTHS, "sept")
WEEKDAY_NAME = _names(_WEEKDAYS, "tues", "thur", "thurs")
ZONE = "(?:Z|UTC|GMT|(?:UTC|GMT)?[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"

_YEAR = "[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]"  # 0001 to 9999.
_FRACTION = "(?P<fraction>[0-9]{1,6})[0-9]{0,3}"  # Digits beyond microseconds are accepted and dropped.
# The pattern for each strftime code. `~` follows a leading zero: `formatted` replaces it with `?` where the zero is
# optional, and otherwise removes it.
_DIRECTIVES = {
    "Y": f"(?P<year>{_YEAR})",
    "y": "(?P<short_year>[0-9]{2})",
    "m": "(?P<month>1[0-2]|0~[1-9])",
    "b": rf"(?P<month_name>{MONTH_NAME})\.?",
    "d": "(?P<day>[12][0-9]|3[01]|0~[1-9])(?:st|nd|rd|th)?",
    "a": rf"(?:{WEEKDAY_NAME})\.?",
    "H": "(?P<hour>1[0-9]|2[0-3]|0~[0-9])",
    "I": "(?P<clock_hour>1[0-2]|0~[1-9])",
    "p": r"(?P<half>[AaPp])\.?[Mm]\.?",
    "M": "(?P<minute>[0-5][0-9])",
    "S": "(?P<second>[0-5][0-9])",
    "f": _FRACTION,
    "z": f"(?P<zone>{ZONE})",
    "%": "%",
}
_SYNONYMS = {"B": "%b", "h": "%b", "A": "%a", "e": "%d", "Z": "%z", "F": "%Y-%m-%d", "T": "%H:%M:%S"}
# Where only what follows can tell where a part ends, as with the seconds of `%S.%d`, which may have a fraction.
_UNCLEAR_END = r"[0-9]|%S[.,]|%f%[^zp]|%[YymdHIMS]%f|%z[^ ]|%[abp](?:%[^YymdHI]|[.]|[^\W_])|%d[a-zº]"

_ISO_DATE = f"(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])-(?P<day>0[1-9]|[12][0-9]|3[01])"
_ISO_HOUR = "(?P<hour>[01][0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
_ISO_DATETIME = (
    f"{_ISO_DATE}(?:[T ]{_ISO_HOUR}(?::(?P<second>[0-5][0-9])(?:[.,]{_FRACTION})?)?(?: ?(?P<zone>{ZONE}))?)?"
)
# What an engine's own cast reads as we do, several times faster than assembling the parts.
_NATIVE_DATETIME = rf"{_ISO_DATE}(?:[T ]{_ISO_HOUR}:[0-5][0-9](?:\.[0-9]{{1,6}})?Z?)?"


def plain(with_time: bool) -> Grammar:
    """The grammar without a format: ISO 8601."""
    pattern = f"{PLAIN_PAD}{_ISO_DATETIME if with_time else _ISO_DATE}{PLAIN_PAD}"
    general = _grammar_from_pattern(pattern, with_time)

    def sql(dialect: Dialect, operand: str) -> str:
        if not with_time:
            date = dialect.when_matches(operand, pattern, dialect.iso_date(operand))
            return dialect.after_shortcut(operand, "DATE", date)
        moment = (
            f"CASE WHEN {dialect.matches(operand, _NATIVE_DATETIME)}"
            f" THEN {dialect.iso_moment(operand)} ELSE {general.sql(dialect, operand)} END"
        )
        return dialect.after_shortcut(operand, "DATETIME", moment)

    return Grammar(general.read, sql)


def formatted(format: str, with_time: bool) -> Grammar:
    """The grammar for one format, or for several parted by `|`, of which the first that fits is used."""
    parts = format.split("|")
    # In `%d|%m|%Y` the bars are part of the date.
    if 1 < len(parts) <= MOST_FORMATS and all(part in serials.FORMATS or re.search("%.*[YyF]", part) for part in parts):
        return first_of([formatted(part, with_time) for part in parts])
    return serials.formatted(format, with_time) if format in serials.FORMATS else _from_codes(format, with_time)


def _month_names(language: str) -> str:
    return rf"(?P<month_word>{'|'.join(map(any_case, months.month_numbers(language)))})\.?"


def _from_codes(codes: str, with_time: bool) -> Grammar:
    """The grammar for a strftime format such as `%d/%m/%Y`. `%(fr)b` has a language, and `%(1930)y` a first year."""
    directives, first_year, usual = _DIRECTIVES, _FIRST_YEAR, codes.strip()
    language = None
    if found := re.search(rf"%\(({'|'.join(months.LANGUAGES)})\)[bB]", usual):
        language = found[1]
        directives = directives | {"b": _month_names(language), "d": directives["d"].replace("st|nd|rd|th", "er|º")}
        directives["a"] = rf"(?:{'|'.join(map(any_case, months.weekday_names(language)))})\.?"
        usual = usual.replace(found[0], "%b")
    if found := re.search(r"%\(([12][0-9]{3})\)y", usual):
        first_year, usual = int(found[1]), usual.replace(found[0], "%y")
    # Replace synonyms, and drop the flag of `%-d`.
    spelled = re.sub("%-?(.)", lambda match: _SYNONYMS.get(match[1], f"%{match[1]}"), usual)
    pieces = re.findall(r"%.?| +|[^% ]", spelled, re.DOTALL)
    used = [piece[1:] for piece in pieces if piece[0] == "%" and piece != "%%"]
    # No code twice, exactly one year and one month, and either %H or %I with %p if there is an hour.
    complete = (
        len(set(used)) == len(used)
        and ("Y" in used) != ("y" in used)
        and ("m" in used) != ("b" in used)
        and ("I" in used) == ("p" in used)
        and not ("H" in used and "I" in used)
    )
    if len(codes) > 100 or not codes.isprintable() or not complete or not set(used) <= set(_DIRECTIVES):
        raise TabuliteError(
            "unknown_format",
            f"Unknown date format {literal(codes)}. Use strftime codes with a year and a month, as in "
            "'%d/%m/%Y' or '%m/%d/%y %I:%M %p'. Known codes: %Y %y %m %b %B %d %a %A %H %I %p %M %S %f %z. "
            f"%(1930)y is a year from 1930 to 2029. %(fr)b is a month's name in one of {' '.join(months.LANGUAGES)}. "
            f"'excel' and 'excel1904' read serial dates. Join up to {MOST_FORMATS} formats with |.",
        )
    # Where digits run together (%Y%m%d), only fixed widths tell the parts apart.
    optional_zero = "" if re.search("%[YymdHIMS]%[YymdHIMS]", spelled) else "?"
    pattern = ""
    for piece in pieces:
        if piece[0] == "%":
            pattern += directives[piece[1]].replace("~", optional_zero)
            if piece == "%S" and "f" not in used:
                pattern += f"(?:[.,]{_FRACTION})?"
        else:
            pattern += f"{SPACE}+" if piece[0] == " " else escaped(piece)
    in_turn = not re.search(_UNCLEAR_END, spelled.replace("%S.%f", "%f").replace("%S,%f", "%f"))
    return _grammar_from_pattern(f"{SPACE}*{pattern}{SPACE}*", with_time, first_year, language, in_turn)


def _grammar_from_pattern(
    pattern: str, with_time: bool, first_year: int = _FIRST_YEAR, language: str | None = None, in_turn: bool = True
) -> Grammar:
    compiled = re.compile(pattern)

    def read(text: str) -> str | None:
        match = compiled.fullmatch(text)
        moment = match and _moment(match.groupdict(""), first_year, language)
        if not moment:
            return None
        return moment.isoformat(" ") if with_time else moment.date().isoformat()

    def sql(dialect: Dialect, operand: str) -> str:
        value = dialect.if_groups(
            operand, pattern, lambda parts: _sql_moment(dialect, parts, first_year, language), in_turn
        )
        if "zone" in compiled.groupindex:  # An offset may carry a moment out of the years 1 to 9999.
            value = dialect.let(value, "_moment", _if_year_is_valid)
        return value if with_time else f"CAST({value} AS DATE)"

    return Grammar(read, sql)


def _moment(parts: dict[str, str], first_year: int, language: str | None) -> datetime | None:
    """The datetime that a match's groups spell, moved to UTC if it has a zone. None for one such as 31 February."""

    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name) or default)

    year, month, hour = number("year"), number("month"), number("hour")
    if "short_year" in parts:
        year = first_year + (number("short_year") - first_year) % 100
    if language:
        table, numbers = months.in_capitals(language)
        month = numbers[parts["month_word"].translate(table)]
    if "month_name" in parts:
        month = _MONTH_KEYS.index(parts["month_name"][:3].lower()) // 4 + 1
    if "half" in parts:
        hour = number("clock_hour") % 12 + (12 if parts["half"] in "Pp" else 0)
    microsecond = int(parts.get("fraction", "").ljust(6, "0"))
    try:
        moment = datetime(year, month, number("day", 1), hour, number("minute"), number("second"), microsecond)
        if zone := parts.get("zone"):
            digits = re.sub("[^0-9]", "", zone).ljust(4, "0")
            offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
            moment += offset if "-" in zone else -offset
    except (ValueError, OverflowError):
        return None
    return moment


def _if_year_is_valid(moment: str) -> str:
    return f"CASE WHEN extract(year FROM {moment}) BETWEEN 1 AND 9999 THEN {moment} END"


def _sql_month(name: str, numbers: dict[str, int]) -> str:
    """Finds the name in `01 jan 02 feb …`, and gives the digits before it. A CASE would compute it for each branch."""
    listed = literal("".join(f"{number:02} {known} " for known, number in numbers.items()))
    return f"substr({listed}, strpos({listed}, ' ' || {name} || ' ') - 2, 2)"


def _sql_moment(dialect: Dialect, parts: dict[str, str], first_year: int, language: str | None) -> str:
    """`_moment` in SQL. If all groups are empty, the year is no number and the result NULL."""

    def part(name: str, default: str) -> str:
        return f"coalesce(nullif({parts[name]}, ''), '{default}')" if name in parts else f"'{default}'"

    year, month, hour = part("year", "x"), part("month", "x"), part("hour", "0")
    if "short_year" in parts:
        short = part("short_year", "x")
        century, pivot = divmod(first_year, 100)
        year = f"CASE WHEN {short} >= '{pivot:02}' THEN '{century}' ELSE '{century + 1}' END || {short}"
    if language:
        table, numbers = months.in_capitals(language)
        month = _sql_month(dialect.in_capitals(parts["month_word"], table), numbers)
    if "month_name" in parts:
        position = f"strpos('{_MONTH_KEYS}', lower(substr({parts['month_name']}, 1, 3)))"
        month = f"CAST(CAST(({position} + 3) / 4 AS INTEGER) AS VARCHAR)"
    if "half" in parts:
        afternoon = f"CASE WHEN upper({parts['half']}) = 'P' THEN 12 ELSE 0 END"
        hour = f"CAST(CAST({part('clock_hour', '0')} AS INTEGER) % 12 + {afternoon} AS VARCHAR)"
    time = [hour, "':'", part("minute", "00"), "':'", part("second", "00"), "'.'", part("fraction", "0")]
    moment = dialect.moment(year, month, part("day", "1"), time)
    if "zone" in parts:
        digits = f"rpad({dialect.remove(parts['zone'], '[^0-9]')}, 4, '0')"
        hours, minutes = (f"CAST(substr({digits}, {start}, 2) AS INTEGER)" for start in (1, 3))
        direction = f"CASE WHEN strpos({parts['zone']}, '-') > 0 THEN 60 ELSE -60 END"
        moment = dialect.add_seconds(moment, f"{direction} * ({hours} * 60 + {minutes})")
    return moment
