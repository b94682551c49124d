"""Numbers as a chart shows them: in tooltips, on marks and along an axis."""

from decimal import Decimal

from tabulite_mcp.common.number_formats import NumberFormat, Pattern
from tabulite_mcp.pages.cells import rounding

Number = int | float | Decimal


def plain(number: Number) -> str:
    """Without a float's noise, as the grid would show it."""
    return rounding([number])(number)


def brief(number: Number) -> str:
    """Short enough to stand on a bar: 112,737 or 0.2931."""
    return f"{number:,.0f}" if 1000 <= abs(float(number)) < 1e15 else f"{float(number):.4g}"


def tick_labels(number_format: NumberFormat) -> tuple[str, list[list[str]]]:
    """The Vega expression that applies the format to a tick, and the format's own text, which it calls `affixes`."""
    positive = number_format.positive
    negative = number_format.negative
    affixes = [[positive.prefix, positive.suffix], [f"-{positive.prefix}", positive.suffix]]
    if negative and negative.has_digits:
        affixes[1] = [negative.prefix, negative.suffix]
    else:
        negative = positive
    below, above = (
        f"affixes[{at}][0] + {_digits(part)} + affixes[{at}][1]" for at, part in ((1, negative), (0, positive))
    )
    return f"datum.value < 0 ? {below} : {above}", affixes


def _digits(pattern: Pattern) -> str:
    """A tick gets more decimals than the format has if it needs them, or 0.5% and 1% would both read 1%."""
    size = f"abs(datum.value) * 1e{pattern.shift}"
    comma = "," if pattern.is_grouped else ""
    kind = "e" if pattern.is_scientific else "f"
    is_exact = f"+format({size}, '.{pattern.decimals}{kind}') == +format({size}, '.12g')"
    return f"upper(format({size}, {is_exact} ? '{comma}.{pattern.decimals}{kind}' : '{comma}.10~{kind}'))"
