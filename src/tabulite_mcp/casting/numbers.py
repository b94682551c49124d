"""The grammars of TRY_INTEGER and TRY_REAL."""

import math
import re

from tabulite_mcp.casting.grammar import PLAIN_PAD, SPACE, Grammar, escaped, when_matches
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import literal

# The example that names each format, with its grouping mark (a pattern) and its decimal mark.
FORMATS = {
    "1,234.56": (",", "."),
    "1.234,56": (r"\.", ","),
    "1 234,56": (SPACE, ","),
    "1 234.56": (SPACE, "."),
    "1'234.56": ("['’]", "."),
    "1'234,56": ("['’]", ","),
}
CURRENCY = (
    r"(?:(?:US|CA|AU|NZ|HK|MX|NT|[ACRS])?\$|[€£¥￥₹₩₽₺₪₫₱฿₴₦円元]|zł|Kč|Ft|kr\. |kr|Fr\. |Rs\. |Rs"
    "|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|BRL|MXN"
    "|ZAR|AED|SAR|ILS|THB|IDR|MYR|TRY|PHP|TWD|VND|NGN|ARS|CLP|COP)"
)
_EXPONENT = "[eE][+-]?[0-9]{1,4}"
# An opening parenthesis, or a minus that is not an exponent's.
_NEGATIVE = r"\(|(?:^|[^eE])[-−–]"
# `$ -` or `- €`, which is how a spreadsheet's accounting format writes zero.
_DASH_ZERO = f"{SPACE}*(?:{CURRENCY}{SPACE}*-|-{SPACE}*{CURRENCY}){SPACE}*"


def _integer(digits: str) -> int | None:
    """The value of digits that matched a grammar, or None if it does not fit in 64 bits."""
    whole = digits.partition(".")[0].strip()
    significant = whole.lstrip("+-").lstrip("0") or "0"
    if len(significant) > 19:
        return None
    value = -int(significant) if whole.startswith("-") else int(significant)
    return value if -(2**63) <= value < 2**63 else None


def _real(digits: str) -> float | None:
    value = float(digits)
    return value if math.isfinite(value) else None


def _duckdb_number(digits: str, whole: bool) -> str:
    if whole:
        return f"TRY_CAST({digits} AS BIGINT)"
    return f"nullif(nullif(TRY_CAST({digits} AS DOUBLE), 'inf'::DOUBLE), '-inf'::DOUBLE)"


def plain(whole: bool) -> Grammar:
    """The grammar without a format, for values like `-12.5` or `1e3`. If `whole`, for integers, including `12.0`."""
    body = r"[0-9]+(?:\.0*)?" if whole else rf"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:{_EXPONENT})?"
    pattern = f"{PLAIN_PAD}[+-]?{body}{PLAIN_PAD}"
    matches, convert = re.compile(pattern).fullmatch, _integer if whole else _real
    return Grammar(
        lambda text: convert(text) if matches(text) else None,
        lambda operand: when_matches(operand, pattern, _duckdb_number(operand, whole)),
    )


def _amount(group: str, decimal: str, whole: bool) -> str:
    """A pattern for an unsigned number with these marks. If `whole`, only zeros may follow the decimal mark."""
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    if group == ",":  # Lakhs and crores: 12,34,567.
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    digits, mark = f"(?:{grouped}|[0-9]+)", escaped(decimal)
    return f"{digits}(?:{mark}0*)?" if whole else f"(?:{digits}(?:{mark}[0-9]*)?|{mark}[0-9]+)"


def _with_sign_and_unit(amount: str, whole: bool) -> str:
    """An amount with at most one sign and one unit, in the places where people put them."""
    gap, sign = f"{SPACE}*", "[-+−–]"
    after = f"(?:{gap}{CURRENCY})?" if whole else f"(?:{gap}(?:{CURRENCY}|%))?"
    unsigned = f"(?:{CURRENCY}{gap}{amount}|{amount}{after})"
    forms = [
        f"(?:{sign}{SPACE}?)?{unsigned}",  # -$5, 5 €, 5%
        f"{unsigned}[-−]",  # 5-
        rf"\({gap}{unsigned}{gap}\)",  # ($5)
        rf"{CURRENCY}{gap}(?:{sign}{amount}|\({amount}\))",  # $-5, $(5)
        rf"\({amount}\){after}",  # (5) €
    ]
    if not whole:
        forms.append(f"{sign}?{amount}{_EXPONENT}")
    return f"{gap}(?:{'|'.join(forms)}){gap}"


def formatted(example: str, whole: bool) -> Grammar:
    """The grammar for numbers written like `example`, with an optional currency or percent sign."""
    group, decimal = marks(example)
    pattern = _with_sign_and_unit(_amount(group, decimal, whole), whole)
    mark = escaped(decimal)
    core = f"{mark}?[0-9](?:{group}?[0-9]|{mark})*(?:{_EXPONENT})?"  # The digits, without sign or unit.
    matches, is_zero = re.compile(pattern).fullmatch, re.compile(_DASH_ZERO).fullmatch
    find_core, ungroup, negative = re.compile(core).findall, re.compile(group).sub, re.compile(_NEGATIVE).search
    convert = _integer if whole else _real

    def read(text: str) -> int | float | None:
        if not matches(text):
            return convert("0") if is_zero(text) else None
        digits = ungroup("", find_core(text)[0]).replace(decimal, ".")
        return convert(("-" if negative(text) else "") + digits + ("e-2" if "%" in text else ""))

    def duckdb(operand: str) -> str:
        found = f"regexp_extract({operand}, {literal(core)})"
        digits = (
            f"CASE WHEN regexp_matches({operand}, {literal(_NEGATIVE)}) THEN '-' ELSE '' END"
            f" || replace(regexp_replace({found}, {literal(group)}, '', 'g'), '{decimal}', '.')"
            f" || CASE WHEN contains({operand}, '%') THEN 'e-2' ELSE '' END"
        )
        return (
            f"CASE WHEN regexp_full_match({operand}, {literal(pattern)}) THEN {_duckdb_number(digits, whole)}"
            f" WHEN regexp_full_match({operand}, {literal(_DASH_ZERO)}) THEN 0 END"
        )

    return Grammar(read, duckdb)


def marks(example: str) -> tuple[str, str]:
    """The grouping pattern and decimal mark of the format that `example` is written in.

    An example such as `1,234` is refused, since its comma could be either.
    """
    if example in FORMATS:  # This spares compiling every format's pattern.
        return FORMATS[example]
    fitting = [
        pair
        for pair in FORMATS.values()
        if len(example) < 40 and re.fullmatch(_with_sign_and_unit(_amount(*pair, whole=False), whole=False), example)
    ]
    if not fitting or (re.search("[.,]", example) and len({decimal for _, decimal in fitting}) > 1):
        raise TabuliteError(
            "unknown_format",
            f"Unknown number format {literal(example)}. Name one by example: {', '.join(map(literal, FORMATS))}.",
        )
    return fitting[0]
