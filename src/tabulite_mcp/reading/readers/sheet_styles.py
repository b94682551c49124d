"""What a cell's format says about its value, and the text for a value."""

import datetime
import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from tabulite_mcp.casting.numbers import CURRENCY

EPOCH_1900 = datetime.datetime(1899, 12, 30)  # Day 0, for every day but those of January and February 1900.
EPOCH_1904 = datetime.datetime(1904, 1, 1)
_DAY = datetime.timedelta(days=1)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?|(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)")
_PLAIN_DIGITS = 1e21  # Whole numbers below this are written in full, without an exponent.
# Formats that a workbook uses by number, without defining them. Each stands for its kind.
_BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((14, 15, 16, 17), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), "h:mm"),
    22: "yyyy-mm-dd h:mm",
    **dict.fromkeys((*range(27, 37), *range(50, 59)), "mm"),  # East Asian: a date or a time, by the locale.
    46: "[h]:mm:ss",
}
# Signs that several currencies share, by the number of the locale that a format gives with them.
_LOCAL_CURRENCIES = {
    "$": {0x409: "USD", 0xC09: "AUD", 0x1009: "CAD", 0xC0C: "CAD", 0x1409: "NZD", 0x80A: "MXN", 0x4809: "SGD"},
    "¥": {0x411: "JPY", 0x804: "CNY"},
    "kr": {0x406: "DKK", 0x414: "NOK", 0x814: "NOK", 0x41D: "SEK", 0x40F: "ISK"},
}
SIDES = {"Dr", "Cr"}  # Accounting programs may show a debit or a credit by the format alone.
_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "zł": "PLN", "Kč": "CZK", "R$": "BRL"}
_CODES |= {"US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "Fr": "CHF", "円": "JPY", "￥": "¥"}


class Style(NamedTuple):
    padding: str = ""  # A format of zeros alone, such as 00000 or 000-00-0000.
    currency: str = ""
    is_date: bool = False
    is_time: bool = False
    indent: int = 0
    is_moment: bool = False  # A date or a time, or a format such as `mm` that could be either.
    is_duration: bool = False


def style_of(number: int, formats: dict[int, str], indent: int) -> Style:
    """The style with the number format `number`. `formats` are those that the workbook defines."""
    sections = (formats.get(number) or _BUILT_IN.get(number, ""))[:255]
    code = sections.partition(";")[0]
    letters = re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general', "", sections.lower()).partition(";")[0]
    if re.search(r"#|0\.0|^0+ ", letters):  # It is for a number, so the S and D of `#,##0 USD` are only text.
        letters = ""
    is_time = bool(re.search("[hs]", letters))
    is_date = bool(re.search("[dy]|mmm", letters))
    if re.search(r"\[[hms]+\]", code.lower()):
        return Style(indent=indent, is_duration=True)
    is_moment = is_date or is_time or "m" in letters or "a/p" in letters
    return Style(padding(code), "" if is_date or is_time else _currency(code), is_date, is_time, indent, is_moment)


def padding(number_format: str) -> str:
    """`00000-0000` for the format `00000\\-0000`; empty for a format that is not a row of zeros."""
    bare = re.sub(r'\[\$-[^\]]*\]|[\\"]', "", number_format)
    return bare if re.fullmatch(r"0[-0 ]*0", bare) else ""


def _currency(code: str) -> str:
    """The currency that a format shows: its ISO code if that is certain, and otherwise its sign.

    A mark of `SIDES` counts as one, since amounts under different ones cannot be added either.
    """
    if side := re.search(r"(?i)(?<![a-z])[dc]r(?![a-z])", code.replace("\\", "")):
        return side[0].title()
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


def shown_number(value: float, style: Style, epoch: datetime.datetime) -> str:
    """The text for a cell's number, which in the format of a date or a duration counts days."""
    if style.is_moment or style.is_duration:
        with suppress(OverflowError, ValueError):  # Past the calendar's end, it stays a number.
            span = datetime.timedelta(milliseconds=int(value * 86_400_000 + (0.5 if value > 0 else -0.5)))
            return _duration(span) if style.is_duration else _moment(value, span, style, epoch)
    return padded(number_text(value), style.padding) if style.padding else number_text(value)


def _moment(days: float, span: datetime.timedelta, style: Style, epoch: datetime.datetime) -> str:
    if days >= 1:
        # Excel counts a 29 February 1900, which never was.
        moment = epoch + span if epoch == EPOCH_1904 else EPOCH_1900 + span + _DAY * (days < 60)
        return str(moment.date() if days % 1 == 0 else moment)
    if style.is_date and (days < 0 or epoch == EPOCH_1904):
        return str(epoch + span).removesuffix(" 00:00:00")
    if style.is_date and not style.is_time and not days:
        return "1900-01-00"  # As Excel shows it. It mostly stands for no date.
    return _duration(span) if style.is_time and days < 0 else str((epoch + span).time())


def _duration(span: datetime.timedelta) -> str:
    """A day and a half gives `36:00:00`."""
    hours, rest = divmod(abs(span), datetime.timedelta(hours=1))
    return f"{'-' if span.days < 0 else ''}{hours}{str(rest)[1:]}"


def number_text(value: float) -> str:
    """3.0 gives `3`."""
    if -1e15 < value < 1e15:
        return f"{value + 0.0:.15g}"  # Excel shows and compares 15 digits. Adding 0 turns -0 into 0.
    is_whole = value.is_integer() and abs(value) < _PLAIN_DIGITS
    return str(int(Decimal(repr(value)))) if is_whole else repr(value)


def iso_text(written: str) -> str:
    """A date or time that the file holds in ISO 8601, written like any other. One with a time zone stays as it is."""
    if found := _ISO_MOMENT.fullmatch(written):
        with suppress(ValueError):
            return str((datetime.time if found[1] else datetime.datetime).fromisoformat(written))
    return written
