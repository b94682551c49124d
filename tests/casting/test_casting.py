"""The strict casts: known values, and the same answer from Python and from DuckDB."""

from datetime import datetime

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabulite_mcp.casting import Cast, months, numbers
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import json_value

DUCKDB = duckdb.connect()
US, DE = "1,234.56", "1.234,56"


def on_duckdb(cast, texts):
    sql = f"SELECT {cast.duckdb('v')} FROM unnest(?::VARCHAR[]) AS t(v)"
    return [json_value(value) for (value,) in DUCKDB.execute(sql, [texts]).fetchall()]


KNOWN = {
    Cast("INTEGER"): {
        "12": 12, "-7": -7, "+7": 7, "007": 7, "3.0": 3, " 12 ": 12, "3.5": None, "1e3": None, "0x10": None,
        "1_000": None, "12 apples": None, "": None, "１２": None, "12\n": None, "1,000": None,
        "9223372036854775807": 2**63 - 1, "9223372036854775807.0": 2**63 - 1, "9223372036854775808": None,
        "-9223372036854775808": -(2**63), "0" * 5000 + "1": 1, "9" * 5000: None,
    },
    Cast("REAL"): {
        "1.5": 1.5, ".5": 0.5, "5.": 5.0, "1e3": 1000.0, "-2E-2": -0.02, "nan": None, "inf": None,
        "1e999": None, "1_000": None, "12 apples": None, "1,5": None, "$5": None, ".": None,
    },
    Cast("REAL", US): {
        "1,234.50": 1234.5, "$12.00": 12.0, "-$1,200": -1200.0, "$-3": -3.0, "(1,234.50)": -1234.5,
        "$ (5.00)": -5.0, "12%": 0.12, "7.1 %": 0.071, "5-": -5.0, "−5": -5.0, "12,34,567.5": 1234567.5,
        "EUR 5": 5.0, "1e-3": 0.001, "1,5": None, "1,23": None, "0,123": None, "--5": None, "$5%": None,
        "(-5)": None, "1.234,50": None, "–5": -5.0, " $ -  ": 0.0, "-": None,
    },
    Cast("REAL", DE): {"1.234,50": 1234.5, "12.345": 12345.0, "3,5 €": 3.5, "1.5": None, ",5": 0.5},
    Cast("REAL", "1 234,56"): {"1 234,5": 1234.5, "1\u202f234\u00a0€": 1234.0, "12 34": None},
    Cast("REAL", "1'234.56"): {"CHF 1'234.50": 1234.5, "Fr. 1’000": 1000.0},
    Cast("INTEGER", DE): {"1.800": 1800, "1.800,00": 1800, "1.800,50": None, "5%": None},
    Cast("BOOLEAN"): {"TRUE": 1, "no": 0, " Y ": 1, "0": 0, "2": None, "maybe": None, "yeſ": None},
    Cast("BOOLEAN", "ja/nein"): {"Ja": 1, "NEIN": 0, "yes": None},
    Cast("DATE"): {
        "2024-02-29": "2024-02-29", " 2025-01-31\t": "2025-01-31", "2025-02-30": None, "0000-01-01": None,
        "01/02/2025": None, "20250131": None, "epoch": None, "2025-01-31 10:00": None,
    },
    Cast("DATETIME"): {
        "2025-01-31": "2025-01-31 00:00:00", "2025-01-31T10:00": "2025-01-31 10:00:00",
        "2025-01-31T10:00:05Z": "2025-01-31 10:00:05", "2025-01-31 24:00:00": None,
        "2025-01-31 10:00:05.1234567": "2025-01-31 10:00:05.123456",
        "2025-01-01T00:30:00+02:00": "2024-12-31 22:30:00", "2025-01-01 00:30 -0130": "2025-01-01 02:00:00",
        "0001-01-01T00:00:00+01:00": None, "9999-12-31T23:59:59-01:00": None,
    },
    Cast("DATE", "%d/%m/%Y"): {"3/5/2025": "2025-05-03", "31/04/2025": None, "03/05/25": None},
    Cast("DATE", "%d-%b-%y"): {"28-May-15": "2015-05-28", "1-SEPT-69": "1969-09-01", "1-Jan-68": "2068-01-01"},
    Cast("DATE", "%B %d, %Y"): {"March 3rd, 2025": "2025-03-03", "Mar. 3, 2025": "2025-03-03", "x": None},
    Cast("DATE", "%Y%m%d"): {"20250131": "2025-01-31", "2025131": None},
    Cast("DATETIME", "%m/%d/%Y %I:%M %p"): {
        "1/2/2025 12:05 AM": "2025-01-02 00:05:00", "1/2/2025 12:05 pm": "2025-01-02 12:05:00",
        "1/2/2025 13:05 PM": None,
    },
    Cast("DATE", "%d %(fr)b %Y"): {
        "14 févr. 2025": "2025-02-14", "1er AOÛT 2025": "2025-08-01", "9 decembre 2024": "2024-12-09",
        "3 jui 2025": None, "3 February 2025": None,
    },
    Cast("DATE", "%d. %(de)b %Y"): {"3. Mrz 2025": "2025-03-03", "3. Jänner 2025": "2025-01-03"},
    Cast("DATE", "%d %(pl)b %Y"): {"5 października 2025": "2025-10-05", "5 paź 2025": "2025-10-05"},
    Cast("DATE", "%d/%m/%(1930)y"): {"1/2/30": "1930-02-01", "1/2/29": "2029-02-01", "29/2/00": "2000-02-29"},
    Cast("DATE", "%d/%m/%(1900)y"): {"1/2/00": "1900-02-01", "1/2/99": "1999-02-01", "29/2/00": None},
    Cast("DATE", "%d/%m/%Y|%d %b %Y|excel"): {
        "14/02/2025": "2025-02-14", "9 Apr 2025": "2025-04-09", "45688": "2025-01-31", "2025-01-31": None,
    },
    Cast("DATE", "%d|%m|%Y"): {"14|02|2025": "2025-02-14"},
    Cast("DATETIME", "excel"): {
        "45688.5": "2025-01-31 12:00:00", "45688,999999999": "2025-02-01 00:00:00", "61": "1900-03-01 00:00:00",
        "60": None, "-5": None, "1e4": None,
    },
    Cast("DATE", "excel1904"): {"44226": "2025-01-31", "0": None},
    Cast("REAL", "h:mm:ss as hours"): {
        "112:00:00": 112.0, "1:30": 1.5, "-0:15:00": -0.25, "2 days, 3:00:00": 51.0, "1:60:00": None, "5": None,
    },
    Cast("REAL", "m:ss as seconds"): {"1:30": 90.0, "1:02:03.5": 3723.5, "59:30,25": 3570.25},
    Cast("INTEGER", "h:mm:ss as minutes"): {"1:30:00": 90, "1:30:01": None},
    Cast("REAL", DE + "+"): {"5,25+": 5.25, "1.005,25-": -1005.25, "7": 7.0, "-5+": None},
    Cast("REAL", US + " CR"): {
        "6.20 DR": -6.2, "1,006.20CR": 1006.2, "Dr. 5": -5.0, "5": 5.0, "5 USD": 5.0, "$5 dr": -5.0, "-5 DR": None,
    },
    Cast("REAL", US + " D"): {"5.00 C": -5.0, "5.00 D": 5.0, "CHF 5.00": 5.0, "5.00 CAD": 5.0},
    Cast("REAL", US + " p"): {"14.5 p": 14.5, "-2 be": -2.0, "3(e)": 3.0, "(3)": -3.0, ": c": None, "5 kg": None},
}  # fmt: skip


@pytest.mark.parametrize("cast", KNOWN, ids=lambda cast: cast.sql("x"))
def test_known_values_on_both_engines(cast):
    texts, expected = list(KNOWN[cast]), list(KNOWN[cast].values())
    assert [repr(cast.read(text)) for text in texts] == list(map(repr, expected))
    assert list(map(repr, on_duckdb(cast, texts))) == list(map(repr, expected))


@pytest.mark.parametrize(
    "cast",
    [Cast("REAL", "german"), Cast("REAL", "1,234"), Cast("DATE", "dd/mm/yyyy"), Cast("DATE", "%d/%m"),
     Cast("DATE", "%Y-%m-%Q"), Cast("DATETIME", "%Y-%m-%d %I:%M"), Cast("BOOLEAN", "yes"),
     Cast("DATE", "%d %(xx)b %Y"), Cast("REAL", "h:mm:ss as weeks")],
)  # fmt: skip
def test_an_unknown_format_is_an_error(cast):
    with pytest.raises(TabuliteError) as caught:
        cast.read("1")
    assert caught.value.code == "unknown_format"


NUMBER_PIECES = [*"0159.,' \t\u00a0-+−–()%$€eE_", "000", "234", "12", "USD", "kr. ", "9223372036854775807"]
NUMBER_PIECES += [":", ":30", "DR", "Cr.", " p", "H"]
NUMBER_FORMATS = [None, *numbers.FORMATS, US + "+", US + " CR", DE + " S", US + " p", "m:ss as minutes"]
NUMBER_CASTS = [Cast(kind, form) for kind in ("INTEGER", "REAL") for form in NUMBER_FORMATS]


@given(
    st.sampled_from(NUMBER_CASTS),
    st.lists(st.lists(st.sampled_from(NUMBER_PIECES), max_size=6).map("".join), min_size=60, max_size=60),
)
def test_engines_agree_on_number_like_text(cast, texts):
    assert on_duckdb(cast, texts) == [cast.read(text) for text in texts]


DATE_FORMATS = ["%d/%m/%Y", "%m-%d-%y", "%a, %d %b %Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p", "%Y%m%d%H%M%S"]


@given(
    st.sampled_from(DATE_FORMATS),
    st.datetimes(datetime(1969, 1, 1), datetime(2068, 12, 31)),
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from("0139 /:-")), max_size=20),
)
def test_dates_read_back_and_engines_agree_on_damaged_ones(codes, moment, damage):
    cast, text = Cast("DATETIME", codes), moment.strftime(codes)
    assert cast.read(text) == datetime.strptime(text, codes).isoformat(" ")
    iso = moment.isoformat() + "+05:30"
    for reader, whole in ((cast, text), (Cast("DATETIME"), iso), (Cast("DATE"), iso[:10])):
        texts = [whole, *(whole[:at] + char + whole[at + 1 :] for at, char in damage)]
        assert on_duckdb(reader, texts) == [reader.read(text) for text in texts]


@pytest.mark.parametrize("language", months.LANGUAGES)
def test_engines_know_every_month_name(language):
    cast, names = Cast("DATE", f"%d %({language})b %Y"), months.month_numbers(language)
    texts = [f"3 {case(name)} 2025" for name in names for case in (str.lower, str.upper)]
    expected = [f"2025-{month:02}-03" for month in names.values() for _ in range(2)]
    assert on_duckdb(cast, texts) == list(map(cast.read, texts)) == expected
