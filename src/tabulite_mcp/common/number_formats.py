"""Excel's notation for showing a number, such as 0.0% or $#,##0.00, for the pages and charts that must apply it."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten

_LONGEST_CODE = 100
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)
_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^\]-]*)(?:-[0-9A-Fa-f]+)?\]
    | (?P<unseen>[_*]. | \[(?i:black|blue|cyan|green|magenta|red|white|yellow)\])
    | (?P<digits>(?P<whole>[#0](?:[#0,]*[#0])?)(?:\.(?P<fraction>0*\#*))?(?P<thousands>,*)(?P<exponent>[Ee]\+0+)?)
    | (?P<end>;) | (?P<sign>[^"\\\[\]_*@#?0-9A-Za-z.,/\x00-\x1f])
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Pattern:
    """How one part of a format shows a number: `prefix`, the digits of the number times ten to `shift`, `suffix`."""

    prefix: str = ""
    suffix: str = ""
    has_digits: bool = False  # The part for zero may be text alone.
    whole_digits: int = 1  # The fewest before the point.
    decimals: int = 0
    optional_decimals: int = 0  # Further ones, shown unless they are zeros.
    is_grouped: bool = False
    shift: int = 0  # 2 for a percentage, and -3 for thousands.
    is_scientific: bool = False

    def digits(self, size: Decimal) -> str:
        if not self.has_digits:
            return ""
        size, exponent = size.scaleb(self.shift, _EXACT), ""
        places = self.decimals + self.optional_decimals
        if self.is_scientific:
            size = Context(prec=places + 1, rounding=ROUND_HALF_UP).plus(size)
            power = size.adjusted() if size else 0
            size, exponent = size.scaleb(-power), f"E{power:+03}"
        whole, _, fraction = f"{size.quantize(Decimal(1).scaleb(-places), context=_EXACT):f}".partition(".")
        whole = whole.lstrip("0").zfill(self.whole_digits)
        if self.is_grouped:
            whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
        fraction = fraction.rstrip("0").ljust(self.decimals, "0")
        return whole + ("." if fraction else "") + fraction + exponent


@dataclass(frozen=True)
class NumberFormat:
    code: str
    positive: Pattern
    negative: Pattern | None = None  # Without one, a minus sign goes before `positive`.
    zero: Pattern | None = None

    @classmethod
    def parse(cls, code: str) -> "NumberFormat":
        """Raises `invalid_argument` for anything that Excel and our pages would not show alike."""
        parts: list[list[re.Match[str]]] = [[]]
        position = 0
        while position < min(len(code), _LONGEST_CODE) and (token := _TOKEN.match(code, position)):
            position = token.end()
            if token["end"]:
                parts.append([])
            else:
                parts[-1].append(token)
        numbers = [sum(bool(token["digits"]) for token in part) for part in parts]
        if position < len(code) or len(parts) > 4 or numbers[0] != 1 or max(numbers) > 1:
            raise TabuliteError(
                "invalid_argument",
                f"'{shorten(code)}' is not a number format. Write one as Excel does, with any letters in double "
                'quotes: 0.0%, #,##0, $#,##0.00, #,##0.0 "kg" or #,##0;(#,##0).',
            )
        return cls(code, *map(_pattern, parts[:3]))

    def text(self, number: int | float | Decimal) -> str:
        """A finite number as Excel shows it, which rounds a float's first 15 digits, and a half away from zero."""
        value = Decimal(f"{number:.15g}") if isinstance(number, float) else Decimal(number)
        pattern = (self.negative if value < 0 else None if value else self.zero) or self.positive
        digits = pattern.digits(value.copy_abs())
        has_minus = value < 0 and self.negative is None and re.search("[1-9]", digits)
        return f"{'-' if has_minus else ''}{pattern.prefix}{digits}{pattern.suffix}"


def _pattern(tokens: list[re.Match[str]]) -> Pattern:
    texts = [token["quoted"] or token["escaped"] or token["currency"] or token["sign"] or "" for token in tokens]
    place = next((index for index, token in enumerate(tokens) if token["digits"]), None)
    if place is None:
        return Pattern("".join(texts))
    number = tokens[place]
    fraction = number["fraction"] or ""
    return Pattern(
        prefix="".join(texts[:place]),
        suffix="".join(texts[place:]),
        has_digits=True,
        whole_digits=number["whole"].count("0"),
        decimals=fraction.count("0"),
        optional_decimals=fraction.count("#"),
        is_grouped="," in number["whole"],
        shift=2 * sum(token["sign"] == "%" for token in tokens) - 3 * len(number["thousands"]),
        is_scientific=bool(number["exponent"]),
    )
