"""The profile: each column's format, ambiguity, codes, and the 99% rule."""

import pytest

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog.describe import column_warnings, describe_column
from tests.support.reading import profiled, read

US, DE = "1,234.56", "1.234,56"
MANY = [str(n % 900 + 1) for n in range(12_000)]
# Values parted by `|`, their cast, and what it reads in the first.
FORMATS = [
    (" 12 |-3|4.0", Cast("INTEGER"), 12),
    ("1.234|2.5e3", Cast("REAL"), 1.234),
    ("1,234|56", Cast("INTEGER", US), 1234),
    ("($1,234.50)| $12.00 | $ -  ", Cast("REAL", US), -1234.5),
    ("7.5%|-3 %", Cast("REAL", US), 0.075),
    ("1.234,50-|5,00 €", Cast("REAL", DE), -1234.5),
    ("1\u00a0234,50|12,5", Cast("REAL", "1 234,56"), 1234.5),
    ("CHF 1'234.50|12", Cast("REAL", "1'234.56"), 1234.5),
    ("Yes|no|Y", Cast("BOOLEAN"), 1),
    ("Nein|Ja", Cast("BOOLEAN", "ja/nein"), 0),
    ("2025-01-31|2025-02-01", Cast("DATE"), "2025-01-31"),
    ("2025-01-31T00:30:00+01:00|2025-02-01", Cast("DATETIME"), "2025-01-30 23:30:00"),
    ("1/2/2025|31/1/2025", Cast("DATE", "%d/%m/%Y"), "2025-02-01"),
    ("1/2/25|1/31/25", Cast("DATE", "%m/%d/%y"), "2025-01-02"),
    ("01.02.99|31.01.99", Cast("DATE", "%d.%m.%y"), "1999-02-01"),
    ("2025/1/2|2025/11/12", Cast("DATE", "%Y/%m/%d"), "2025-01-02"),
    ("31-JAN-25|01-FEB-25", Cast("DATE", "%d-%b-%y"), "2025-01-31"),
    ("January 5, 2025|May 6th, 2025", Cast("DATE", "%B %d, %Y"), "2025-01-05"),
    ("1/31/2025 1:05 PM|2/1/2025 12:00 AM", Cast("DATETIME", "%m/%d/%Y %I:%M %p"), "2025-01-31 13:05:00"),
    ("Fri, 31 Jan 2025 10:00:00 +0100", Cast("DATETIME", "%a, %d %b %Y %H:%M:%S %z"), "2025-01-31 09:00:00"),
    ("Mon Feb  3 10:00:00 2025", Cast("DATETIME", "%a %b %d %H:%M:%S %Y"), "2025-02-03 10:00:00"),
    ("20250131T100000Z", Cast("DATETIME", "%Y%m%dT%H%M%S%z"), "2025-01-31 10:00:00"),
    ("14/02/2025|9 Apr 2025|2024-11-02", Cast("DATE", "%d/%m/%Y|%d %b %Y|%Y-%m-%d"), "2025-02-14"),
    ("3. März 2025|17. Okt. 2024|1. Mai 2025", Cast("DATE", "%d. %(de)b %Y"), "2025-03-03"),
    ("3 de enero de 2025|17 de agosto de 2024", Cast("DATE", "%d de %(es)b de %Y"), "2025-01-03"),
    ("3 mag 2025|17 giu 2024|2 dic 2024", Cast("DATE", "%d %(it)b %Y"), "2025-05-03"),
    ("zondag 3 maart 2024|woensdag 25 december 2024", Cast("DATE", "%a %d %(nl)b %Y"), "2024-03-03"),
    ("Montag, 4. März 2024|Di., 7. Mai 2024", Cast("DATE", "%a, %d. %(de)b %Y"), "2024-03-04"),
    ("14 fe\u0301vr. 2025|2 aou\u0302t 2025", Cast("DATE", "%d %(fr)b %Y"), "2025-02-14"),
    ("3 marca 2024 r.|25 grudnia 2024 r.", Cast("DATE", "%d %(pl)b %Y r."), "2024-03-03"),
    ("112:30:00|8:00:00", Cast("REAL", "h:mm:ss as hours"), 112.5),
    ("59:30|1:02:03", Cast("REAL", "m:ss as seconds"), 3570.0),
    ("1.005,25-|5,25+", Cast("REAL", DE + "+"), -1005.25),
    ("6.20 DR|1,500.00 CR", Cast("REAL", US + " CR"), -6.2),
    ("6,20 S|1.500,00 H", Cast("REAL", DE + " H"), -6.2),
    ("14.5 p|12.0|3.1 e", Cast("REAL", US + " p"), 14.5),
]


@pytest.mark.parametrize(("values", "cast", "first"), FORMATS, ids=[case[0] for case in FORMATS])
def test_the_recommended_cast_reads_every_value(values, cast, first):
    column = profiled(values.split("|"))
    assert (column.recommended, column.logical_type, column.unread) == (cast, cast.type, 0)
    assert cast.read(values.split("|")[0]) == first
    assert not column_warnings(column)


@pytest.mark.parametrize(
    "values",
    ["", "F|F", "1.2.3|1.2.10", "555-1234|555-9999", "10:00|11:30", "nan|inf|1", "08:15:00|23:00:00", "18+|65+",
     "5 s|12 s", "12 C|14 D", "Room 12|Hall 3", "12 b|14|15 e"],
)  # fmt: skip
def test_other_text_gets_no_cast(values):
    column = profiled(values.split("|"))
    assert (column.logical_type, column.casts) == ("TEXT", [])


@pytest.mark.parametrize("values", [["00713", "10115"], ["007.10"], ["+4915112345678"], [*MANY, str(2**64)]])
def test_codes_stay_text(values):
    column = profiled(values)
    assert (column.logical_type, column.is_code, column.recommended) == ("TEXT", True, None)


@pytest.mark.parametrize(
    ("values", "delimiter", "formats"),
    [
        (["12.345", "1.200"], ";", [US, DE]),
        (["12,345", "7"], ";", [US, DE]),
        (["1.800", "536"], ",", [US, DE]),
        ([*MANY, "1.234"], ";", [US, DE]),
        (["01/02/2025", "03/04/2025"], ",", ["%d/%m/%Y", "%m/%d/%Y"]),
        (["01/01/2025"] * 5000 + ["01/02/2025"], ",", ["%d/%m/%Y", "%m/%d/%Y"]),
        (["25-01-31", "25-02-15"], ",", ["%d-%m-%y", "%y-%m-%d"]),
    ],
)
def test_values_that_fit_two_formats_get_both_casts(values, delimiter, formats):
    column = profiled(values, delimiter)
    described, (warning,) = describe_column(column), column_warnings(column)
    assert [cast.format for cast in column.casts] == formats
    assert (described["recommended_cast"], warning["code"]) == (None, "ambiguous_format")
    assert all(cast in warning["message"] for cast in described["candidate_casts"])
    assert len({cast.read(column.example) for cast in column.casts}) == 2


@pytest.mark.parametrize("count", [12, 12_000])
@pytest.mark.parametrize(("mark", "stray", "delimiter"), [(",", "1,5", ","), (".", "1,5", ","), (".", "1.5", ";")])
def test_a_stray_value_does_not_settle_the_decimal_mark(count, mark, stray, delimiter):
    column = profiled([*(f"{n}{mark}234" for n in MANY[:count]), stray], delimiter)
    assert {cast.format for cast in column.casts} == {US, DE}
    assert (column.unread, [warning["code"] for warning in column_warnings(column)]) == (0, ["ambiguous_format"])


def test_the_decimal_mark_is_settled_by_many_values_or_by_another_column():
    thousandths = [f"{n / 1000:g}".replace(".", ",") for n in range(1001, 1200)]
    assert profiled(thousandths, ";").recommended == Cast("REAL", DE)
    assert profiled(["1.234"] * 50 + ["1.5"]).recommended == Cast("REAL")
    assert read("a;b\n" + "2,5;1,234\n" * 50 + "3,5;1,5\n", profile=True).columns[1].recommended == Cast("REAL", DE)


def test_decimal_commas_elsewhere_in_the_file_cast_doubt_on_a_point():
    assert read("a\tb\n1,5\t12.345\n2,25\t1.234\n", profile=True).columns[1].is_ambiguous
    assert read("a\tb\n1.5\t12.345\n2.25\t1.234\n", profile=True).columns[1].recommended == Cast("REAL")


@pytest.mark.parametrize(
    ("usual", "rare", "cast"),
    [
        (MANY, "0.5", Cast("REAL")),
        (MANY, "$1,234.50", Cast("REAL", US)),
        (["1.234"] * 12_000, "1.234.567", Cast("INTEGER", DE)),
        (["01/02/2025"] * 12_000, "01/13/2025", Cast("DATE", "%m/%d/%Y")),
        (["2025-01-01"] * 12_000, "2025-01-01 10:00", Cast("DATETIME")),
    ],
)
def test_one_late_value_decides_the_format(usual, rare, cast):
    column = profiled([*usual, rare])
    assert (column.recommended, column.unread) == (cast, 0)


def test_the_99_percent_rule():
    typed, nearly = (describe_column(profiled([*MANY[:count], "pending", "", "N/A"])) for count in (99, 98))
    assert (typed["logical_type"], typed["confidence"], typed["invalid"], typed["nulls"]) == ("INTEGER", 0.99, 1, 2)
    assert (nearly["logical_type"], nearly["recommended_cast"]) == ("TEXT", None)
    assert nearly["nearly"] == {
        "logical_type": "INTEGER",
        "confidence": 0.9898,
        "cast": "TRY_INTEGER(v)",
        "invalid": 1,
        "invalid_examples": ["pending"],
    }


def test_a_column_that_begins_with_text_is_still_nearly_numbers():
    column = profiled([f"draft {n}" for n in range(2000)] + MANY)
    assert (column.casts, column.unread, column.low, column.high) == ([Cast("INTEGER")], 2000, 1, 900)


def test_mixed_currencies_are_named():
    (warning,) = column_warnings(profiled(["$5"] * 5000 + ["7", "€6"]))
    assert (warning["code"], "($, €)" in warning["message"]) == ("mixed_units", True)


def test_the_filter_for_mixed_units_names_a_unit_that_is_written():
    assert "instr(v, '%')" in column_warnings(profiled(["5%", "7"]))[0]["message"]


def test_the_name_tells_dates_that_are_written_as_numbers():
    assert profiled(["20250131"], name="order_date").recommended == Cast("DATE", "%Y%m%d")
    assert profiled(["20250131"], name="order_no").recommended == Cast("INTEGER")
    assert "serial dates" in describe_column(profiled(["45688"], name="order_date"))["note"]
    assert "note" not in describe_column(profiled(["45688"], name="updates"))
