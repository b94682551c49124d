from decimal import Decimal

import pytest

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.number_formats import NumberFormat


@pytest.mark.parametrize(
    ("code", "number", "text"),
    [
        ("0.0%", 0.29306930693069305, "29.3%"),
        ('0.0"%"', 29.35, "29.4%"),
        ("#,##0", 1234567.5, "1,234,568"),
        ("$#,##0.00", -1200.5, "-$1,200.50"),
        ("0.00", 1.005, "1.01"),
        ("0.00", -0.001, "0.00"),
        ("0.0#", 2.5, "2.5"),
        ("000", 7, "007"),
        ("#,##0;[Red](#,##0)", -1200, "(1,200)"),
        ('#,##0_);(#,##0);"-"', 0, "-"),
        ('#,##0.0,,"M"', 12_340_000, "12.3M"),
        ("#,##0.00 [$€-407]", Decimal("12345678901234567.891"), "12,345,678,901,234,567.89 €"),
        ("0.00E+00", 99_990, "1.00E+05"),
        ("+0.0%;-0.0%", 0.031, "+3.1%"),
    ],
)
def test_a_number_is_shown_as_excel_shows_it(code, number, text):
    assert NumberFormat.parse(code).text(number) == text


@pytest.mark.parametrize("code", ["", "percent", ".1f", "0 kg", '0"', "0.0 0", "yyyy", "[>5]0", "0;0;0;0;0", "0 " * 99])
def test_another_notation_is_refused_with_examples(code):
    with pytest.raises(TabuliteError, match=r"0\.0%"):
        NumberFormat.parse(code)
