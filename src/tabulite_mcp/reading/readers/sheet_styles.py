"""What a cell's format says about its value, and the text for a value."""

import datetime
import re
from decimal import Decimal
from typing import Any, NamedTuple

from tabulite_mcp.casting.numbers import CURRENCY

EPOCH_1900 = datetime.datetime(1899, 12, 30)  # Day 0, for every day but those of January and February 1900.
EPOCH_1904 = datetime.datetime(1904, 1, 1)
_PLAIN_DIGITS = 1e21  # Whole numbers below this are written in full, without an exponent.
# Formats that a workbook uses by number, without defining them. Each stands for its kind.
_BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((14, 15, 16, 17), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), "h:mm"),
    22: "yyyy-mm-dd h:mm",
}
# Signs that several currencies share, by the number of the locale that a format gives with them.
_LOCAL_CURRENCIES = {
    "$": {0x409: "USD", 0xC09: "AUD", 0x1009: "CAD", 0xC0C: "CAD", 0x1409: "NZD", 0x80A: "MXN", 0x4809: "SGD"},
    "¥": {0x411: "JPY", 0x804: "CNY"},
    "kr": {0x406: "DKK", 0x414: "NOK", 0x814: "NOK", 0x41D: "SEK", 0x40F: "ISK"},
}
_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "zł": "PLN", "Kč": "CZK", "R$": "BRL"}
_CODES |= {"US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "Fr": "CHF", "円": "JPY", "￥": "¥"}


class Style(NamedTuple):
    padding: str = ""  # A format of zeros alone, such as 00000 or 000-00-0000.
    currency: str = ""
    is_date: bool = False
    is_time: bool = False
    indent: int = 0


def style_of(number: int, formats: dict[int, str], indent: int) -> Style:
    """The style with the number format `number`. `formats` are those that the workbook defines."""
    code = (formats.get(number) or _BUILT_IN.get(number, ""))[:255].partition(";")[0]
    letters = re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general', "", code.lower())
    is_time = bool(re.search("[hs]", letters))
    is_date = bool(re.search("[dy]|mmm", letters))
    if re.search(r"\[[hms]+\]", code.lower()):  # A duration.
        return Style(indent=indent)
    return Style(padding(code), "" if is_date or is_time else _currency(code), is_date, is_time, indent)


def padding(number_format: str) -> str:
    """`00000-0000` for the format `00000\\-0000`; empty for a format that is not a row of zeros."""
    bare = re.sub(r'\[\$-[^\]]*\]|[\\"]', "", number_format)
    return bare if re.fullmatch(r"0[-0 ]*0", bare) else ""


def _currency(code: str) -> str:
    """The currency that a format shows: its ISO code if that is certain, and otherwise its sign."""
    locale = 0
    if tagged := re.search(r"\[\$([^\]-]+)(?:-([0-9A-Fa-f]+)\])?", code):  # As in [$€-407].
        sign, locale = tagged[1].strip(" ."), int(tagged[2] or "0", 16)
    elif found := re.search(rf"(?<![A-Za-z]){CURRENCY}(?![A-Za-z])", re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", code)):
        sign = found[0].strip(" .")
    else:
        return ""
    sign = _CODES.get(sign, sign)
    return _LOCAL_CURRENCIES.get(sign, {}).get(locale, sign)


def distinct_currencies(shown: set[str]) -> set[str]:
    """Without the signs that may mean one of the others, as `$` may mean USD."""
    return {each for each in shown if shown.isdisjoint(_LOCAL_CURRENCIES.get(each, {}).values())}


def padded(text: str, pattern: str) -> str:
    """`1234` in the pattern `000-000` is `001-234`."""
    if not text.isdecimal():
        return text
    places = pattern.count("0")
    digits = text.zfill(places)
    return digits[:-places] + pattern.replace("0", "{}").format(*digits[-places:])


def early_date(days: float, style: Style, epoch: datetime.datetime) -> str:
    """The text for a date or time below 1, all of which calamine takes for times of day. Empty if it is one."""
    try:
        span = datetime.timedelta(milliseconds=round(days * 86_400_000))
        moment = epoch + span
    except OverflowError:
        return cell_text(days)
    if not style.is_date:
        return cell_text(span) if days < 0 else ""
    if days >= 0 and epoch != EPOCH_1904:
        return "" if days or style.is_time else "1900-01-00"  # As Excel shows it. It mostly stands for no date.
    return str(moment).removesuffix(" 00:00:00")


def cell_text(value: Any) -> str:
    """A cell as text: 3.0 gives `3`, and a duration of a day and a half gives `36:00:00`."""
    if isinstance(value, float):
        if -1e15 < value < 1e15:
            return f"{value + 0.0:.15g}"  # Excel shows and compares 15 digits. Adding 0 turns -0 into 0.
        is_whole = value.is_integer() and abs(value) < _PLAIN_DIGITS
        return str(int(Decimal(repr(value)))) if is_whole else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' if value.days < 0 else ''}{hours}{str(rest)[1:]}"
    return str(value)
