"""The grammars of TRY_INTEGER and TRY_REAL."""

import math
import re

from tabulite_mcp.casting.dialects import Dialect
from tabulite_mcp.casting.grammar import PLAIN_PAD, SPACE, Grammar, any_case, escaped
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
# What may follow the example in a format, besides `+` and ` p`: the mark of a positive amount. Each has its opposite.
OPPOSITES = {"CR": "DR", "DR": "CR", "C": "D", "D": "C", "H": "S", "S": "H"}
FLAGGED = " p"
FLAGS = "[bcdefinprsuz]{1,4}"  # Eurostat's, such as p for provisional and e for estimated.
MISSING = f" *:(?: ?(?:{FLAGS}|m|@[A-Z]))? *"  # What Eurostat writes in place of a number.
ROUNDED_ID = r"[1-9](?:[.,][0-9]{1,5})?E\+[12][0-9]"  # As a spreadsheet shows a long number: 1.23457E+15.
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


def _sql_number(dialect: Dialect, digits: str, source: str, whole: bool) -> str:
    return dialect.integer(digits, source) if whole else dialect.real(digits, source)


def plain(whole: bool) -> Grammar:
    """The grammar without a format, for values like `-12.5` or `1e3`. If `whole`, for integers, including `12.0`."""
    body = r"[0-9]+(?:\.0*)?" if whole else rf"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:{_EXPONENT})?"
    pattern = f"{PLAIN_PAD}[+-]?{body}{PLAIN_PAD}"
    matches, convert = re.compile(pattern).fullmatch, _integer if whole else _real

    def sql(dialect: Dialect, operand: str) -> str:
        general = dialect.when_matches(operand, pattern, _sql_number(dialect, operand, operand, whole))
        return dialect.after_shortcut(operand, "INTEGER" if whole else "REAL", general)

    return Grammar(lambda text: convert(text) if matches(text) else None, sql)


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


def _side(mark: str) -> str:
    """A pattern for a bookkeeper's mark. Those of two letters are also written `Dr` and `dr.`."""
    return mark if len(mark) == 1 else rf"{any_case(mark)}(?:\.{SPACE}|\.$)?"


def _with_ending(amount: str, ending: str, whole: bool) -> tuple[str, str]:
    """Patterns for a number that may have this kind of ending, and for what makes it negative."""
    usual, gap = _with_sign_and_unit(amount, whole), f"{SPACE}*"
    money = f"{gap}(?:{CURRENCY}{gap}{amount}|{amount}(?:{gap}{CURRENCY})?){gap}"
    if not ending:
        return usual, _NEGATIVE
    if ending == "+":
        return f"{usual}|{money}[-+−]{gap}", _NEGATIVE
    if ending == FLAGGED:
        flags = rf"(?:{SPACE}{FLAGS}|{SPACE}?\({FLAGS}\)){gap}"
        return f"{usual}|{gap}[-+−–]?{amount}{flags}", r"\([^a-z]|(?:^|[^eE])[-−–]"
    plus, minus = _side(ending.strip()), _side(OPPOSITES[ending.strip()])
    # The mark stands apart from other letters, since USD ends in D and CHF starts with C.
    bare, either = f"{gap}{amount}", f"(?:{plus}|{minus})"
    marked = f"(?:{bare}|{money}{SPACE}){either}{gap}|{gap}{either}(?:{bare}{gap}|{SPACE}{money})"
    return f"{usual}|{marked}", f"{_NEGATIVE}|(?:^|[^A-Za-z]){minus}(?:$|[^A-Za-z$])"


def split_ending(format: str) -> tuple[str, str]:
    """`1,234.56 CR` gives `1,234.56` and ` CR`."""
    ending = next((end for end in ("+", FLAGGED, *(f" {mark}" for mark in OPPOSITES)) if format.endswith(end)), "")
    return format.removesuffix(ending), ending


def is_missing(text: str) -> bool:
    return ":" in text and bool(re.fullmatch(MISSING, text))


def formatted(example: str, whole: bool) -> Grammar:
    """The grammar for numbers written like `example`, with an optional currency or percent sign."""
    group, decimal = marks(example)
    pattern, minus = _with_ending(_amount(group, decimal, whole), split_ending(example)[1], whole)
    mark = escaped(decimal)
    core = f"{mark}?[0-9](?:{group}?[0-9]|{mark})*(?:{_EXPONENT})?"  # The digits, without sign or unit.
    matches, is_zero = re.compile(pattern).fullmatch, re.compile(_DASH_ZERO).fullmatch
    find_core, ungroup, negative = re.compile(core).findall, re.compile(group).sub, re.compile(minus).search
    convert = _integer if whole else _real

    def read(text: str) -> int | float | None:
        if not matches(text):
            return convert("0") if is_zero(text) else None
        digits = ungroup("", find_core(text)[0]).replace(decimal, ".")
        return convert(("-" if negative(text) else "") + digits + ("e-2" if "%" in text else ""))

    def sql(dialect: Dialect, operand: str) -> str:
        digits = (
            f"CASE WHEN {dialect.contains(operand, minus)} THEN '-' ELSE '' END"
            f" || replace({dialect.remove(dialect.find(operand, core), group)}, '{decimal}', '.')"
            f" || CASE WHEN strpos({operand}, '%') > 0 THEN 'e-2' ELSE '' END"
        )
        return (
            f"CASE WHEN {dialect.matches(operand, pattern)} THEN {_sql_number(dialect, digits, operand, whole)}"
            f" WHEN {dialect.matches(operand, _DASH_ZERO)} THEN 0 END"
        )

    return Grammar(read, sql)


def marks(format: str) -> tuple[str, str]:
    """The grouping pattern and decimal mark of the format that an example is written in.

    An example such as `1,234` is refused, since its comma could be either.
    """
    example = split_ending(format)[0]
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
            f"Unknown number format {literal(format)}. Name one by example: {', '.join(map(literal, FORMATS))}. "
            "End it in '+' for a trailing sign, ' p' for flags, or the mark of a positive amount: ' CR' or ' DR', "
            "' C' or ' D', ' H' or ' S'. For durations: 'h:mm:ss as hours' or 'm:ss as hours', or as days, minutes "
            "or seconds.",
        )
    return fitting[0]
