"""Headers of several rows, several tables in one file, and `="007"`."""

import re

import pytest

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.reading.sheet_facts import Area, SheetFacts
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.reading.text.remarks import remarks
from tabulite_mcp.reading.text.table import sheet_table, text_table
from tabulite_mcp.specs.options import ReadOptions
from tests.support.reading import read

FIGURES = "Oak,1,2,3,4\nElm,5,6,7,8\nAsh,9,8,7,6\n"
QUARTERS = ["Shop", "Q1 Budget", "Q1 Actual", "Q2 Budget", "Q2 Actual"]
PARTS = "Item,Qty\nBolt,4\nNut,10\nHinge,3\n"


@pytest.fixture
def laid_out(tmp_path):
    """Read text, or a sheet with these facts, and give its names, rows and the warnings' text."""

    def laid_out(content, facts=None, **given):
        file, options = tmp_path / "file.csv", ReadOptions(**given)
        file.write_text(content)
        text = sheet_table(file, facts, options) if facts else text_table(file, b"", options, None)
        layout, account = text.layout, Account.start(text.layout)
        rows = list(read_rows(file, layout, options.skip_footer, account, lambda *_: None))
        assert account.records == len(rows) + account.blank + account.outside + len(account.footer)
        warnings, cautions = remarks(account, ["extra"] * 20, True)
        notices = [*layout.warnings, *layout.cautions, *warnings, *cautions]
        return account.header, rows, " ".join(notice["message"] for notice in notices)

    return laid_out


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Shop,Q1,,Q2,\n,Budget,Actual,Budget,Actual\n", QUARTERS),
        (",Q1,,Q2,\nShop,Budget,Actual,Budget,Actual\n", QUARTERS),
        ("Shop,Q1,Q1,Q2,Q2\nShop,Budget,Actual,Budget,Actual\n", QUARTERS),
        ("Plan for the year\n\n,Q1,,Q2,\nShop,Budget,Actual,Budget,Actual\n", QUARTERS),
        ("Plan for the year,,,,\n,Q1,,Q2,\nShop,Budget,Actual,Budget,Actual\n", QUARTERS),
        (",Q1,Q1,Q2,Q2\n,Budget,Actual,Budget,Actual\nShop,,,,\n", QUARTERS),
        (",Q1,Q2,Q3,Q4\n,In,In,In,In\nShop,,,,\n", ["Shop", "Q1 In", "Q2 In", "Q3 In", "Q4 In"]),
        ("Shop,In,,Out,\n,2023,2024,2023,2024\n", ["Shop", "In 2023", "In 2024", "Out 2023", "Out 2024"]),
        ("Shop,2024,,2025,\n,In,Out,In,Out\n", ["Shop", "2024 In", "2024 Out", "2025 In", "2025 Out"]),
    ],
)
def test_a_header_of_several_rows_gives_joined_names(laid_out, top, names):
    header, rows, text = laid_out(top + FIGURES)
    assert (header, len(rows), "header_rows" in text) == (names, 3, True)


def test_a_header_of_three_rows(laid_out):
    top = ",2024,,,,2025,,,\n,Q1,,Q2,,Q1,,Q2,\nShop" + ",Budget,Actual" * 4 + "\n"
    header, rows, _ = laid_out(top + FIGURES.replace("\n", ",1,2,3,4\n"))
    assert (header, len(rows)) == (["Shop", *(f"{year} {name}" for year in (2024, 2025) for name in QUARTERS[1:])], 3)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (
            'ResponseId,Q1\nResponse ID,Do you cycle?\n"{""ImportId"":""_id""}","{""ImportId"":""QID1""}"\nR_a,Yes\n',
            ["ResponseId", "Q1 Do you cycle?"],
        ),
        ('Id,Q1\nID,Why?\n\n"{""ImportId"":1}","{""ImportId"":2}"\nR_a,Yes\n', ["Id", "Q1 Why?"]),
        ("Q1,Q2\nDo you cycle?,Do you swim?\nYes,No\nNo,No\n", ["Q1 Do you cycle?", "Q2 Do you swim?"]),
        (
            "Respondent,Age?,Which fruit?,\n,Response,Fig,Pear\n101,Young,Fig,\n",
            ["Respondent", "Age?", "Which fruit? Fig", "Which fruit? Pear"],
        ),
    ],
)
def test_a_survey_keeps_its_questions(laid_out, content, names):
    header, rows, _ = laid_out(content)
    assert (header, rows[0][0]) in [(names, first) for first in ("R_a", "101", "Yes")]


def test_a_row_that_numbers_the_columns_is_pointed_out(laid_out):
    assert "header_rows=2" in laid_out("Shop,A,B,C,D\n1,2,3,4,5\n" + FIGURES)[2]
    assert laid_out("A,B,C\n1,2,3\n4,5,6\n7,8,9\n")[2] == ""


@pytest.mark.parametrize(
    "content",
    [
        "Shop,Sales,Sales,Cost,Cost\nYew,tbd,tbd,unknown,unknown\n" + FIGURES,
        "Shop,Mass,Length,Time,Heat\n,kg,m,s,K\n" + FIGURES,
        "Name,Town,\nAnn,Oslo,new\nBob,Rome,old\nCy,Bonn,\n",
        "Q1,Q2\nWhy?,Yes\nHow?,No\nWho?,No\n",
    ],
)
def test_a_first_row_of_data_or_units_is_kept(laid_out, content):
    assert len(laid_out(content)[1]) == content.count("\n") - 1


def test_header_rows_overrules_and_ends_the_warning(laid_out):
    units = "Shop,Mass,Length,Time,Heat\n,kg,m,s,K\n" + FIGURES
    assert "header_rows=2" in laid_out(units)[2]
    assert laid_out(units, header_rows=2)[::2] == (["Shop", "Mass kg", "Length m", "Time s", "Heat K"], "")
    assert laid_out(units, header_rows=1)[2] == ""
    assert len(laid_out("Shop,Q1,,Q2,\n,a,b,a,b\n" + FIGURES, header_rows=1)[1]) == 4
    assert laid_out("Who,When,\nname,day,sum\nAnn,2025-01-01,1\n", header_rows=2)[0] == [
        "Who name",
        "When day",
        "When sum",
    ]


def test_merges_say_how_far_a_name_reaches(laid_out):
    facts = SheetFacts(merges=[Area(0, 2, 0, 6), Area(1, 2, 2, 2), Area(1, 3, 1, 5)], left=2)
    header, rows, text = laid_out("Plan,,,,\nShop,Q1,,,\nShop,Jan,Feb,Mar,Staff\n" + FIGURES, facts)
    assert (header, len(rows), "header_rows" in text) == (["Shop", "Q1 Jan", "Q1 Feb", "Q1 Mar", "Staff"], 3, False)


LONG = "Item,Qty\n" + "".join(f"Part {number},{number}\n" for number in range(600))


@pytest.mark.parametrize(
    ("content", "count", "ranges"),
    [
        (PARTS + "\nDepot,Staff\nCork,12\nBari,30\n", 3, ["A1:B4", "A6:B8"]),
        (PARTS + "\nOur depots\n\nDepot,Staff\nCork,12\nBari,30\n", 3, ["A1:B4", "A8:B10"]),
        (PARTS + "\nName,City\nAnn,Oslo\nBob,Rome\n\nDay,Rain\nMon,1\nTue,2\n", 3, ["A1:B4", "A6:B8", "A10:B12"]),
        (LONG + '\nDepot,Staff\n"Cork\nWest",12\nBari,30\n', 600, ["A1:B601", "A603:B605"]),
        ("Balance,Sum\nOpening,1.5\nClosing,7.5\n\nDay,Who,Sum\n" + "2025-01-01,Ann,2\n" * 3, 3, ["A5:C", "A1:B3"]),
        ("Item,Qty,,Depot,Staff\nBolt,4,,Cork,12\nNut,10,,Bari,30\nHinge,3,,,\n", 3, ["A1:B4", "D1:E3"]),
        ("Item,Qty,,Depot,Staff\nBolt,4,,Cork,12\nNut,10,,Bari,30\n,,,Graz,7\n", 2, ["A1:B3", "D1:E4"]),
        ("Item,Qty,,Item,Qty\nBolt,4,,Nail,12\nNut,10,,Pin,30\n", 2, ["A1:B3", "D1:E3"]),
        ("Item,Qty,,,\nBolt,4,,Depot,Staff\nNut,10,,Cork,12\nHinge,3,,Bari,30\n", 3, ["A1:B4", "D2:E4"]),
        ("Item,Qty,,Depot,Staff\n" + LONG[9:].replace("\n", ",,Cork,1\n", 2), 600, ["A1:B", "D1:E3"]),
    ],
    ids=range(10),
)
def test_one_of_several_tables_is_read_and_the_others_are_named(laid_out, content, count, ranges):
    _, rows, text = laid_out(content)
    assert (len(rows), re.findall(r"[A-Z][0-9]+:[A-Z][0-9]*", text)[: len(ranges)]) == (count, ranges)
    header, rows, text = laid_out(content, range=ranges[1])
    assert (header[0] in ("Depot", "Name", "Balance", "Item"), len(rows) in (2, 3), text) == (True, True, "")


@pytest.mark.parametrize(
    "content",
    [
        PARTS + "\nNail,5\n\nPin,6\nRivet,7\n",
        PARTS + "\nNail,pending\nPin,6\nRivet,7\n",
        PARTS + "\nSmall parts\nNail,5\nPin,6\n",
        PARTS + "\n" + PARTS,
        "Name,Town\nAnn,Oslo\nBob,Rome\n\nCy,Bonn\nDi,Graz\nEd,Cork\n",
        "Shop,Town,,Q1,Q2\nOak,Oslo,,1,2\nElm,Rome,,3,4\nAsh,Bonn,,,\n",
        "Shop,Q1,,Manager,Staff\nOak,1,,Ann,2\nElm,3,,Bob,4\nTotal,4,,,\n",
        "Shop,Q1,,Remark,By\nOak,1,,Late,Ann\nElm,3,,,\nAsh,3,,,\nYew,5,,Shut,Bob\n",
    ],
)
def test_blank_rows_and_a_spacer_column_leave_one_table(laid_out, content):
    _, rows, text = laid_out(content)
    assert (len(rows), "Read only" in text) == (len([line for line in content.splitlines() if line]) - 1, False)


def test_a_range_can_join_tables_and_skip_footer_can_still_drop_one(laid_out):
    content = PARTS + "\nDepot,Staff\nCork,12\nBari,30\n"
    assert [len(laid_out(content, **given)[1]) for given in ({"range": "a1:b8"}, {"skip_footer": 3})] == [6, 3]
    assert laid_out(content, range="$A$1:$B$8")[2] == ""
    assert len(laid_out(content, skip_footer=1)[1]) == 2


def test_a_workbooks_own_tables_need_no_gap_between_them(laid_out):
    facts = SheetFacts(named_tables={"Parts": Area(0, 1, 2, 2), "Depots": Area(0, 3, 2, 4)}, left=1)
    content = "Item,Qty,Depot,Staff\nBolt,4,Cork,12\nNut,10,Bari,30\n"
    header, _, text = laid_out(content, facts)
    assert (header, "D1:E3" in text) == (["Item", "Qty"], True)
    for chosen in ("depots", "D1:E"):
        assert laid_out(content, facts, range=chosen) == (["Depot", "Staff"], [["Cork", "12"], ["Bari", "30"]], "")


@pytest.mark.parametrize(
    "given",
    [*({"range": text} for text in ("", "A3", "B1:A4", "A0:B4", "Parts", "A9:B12", "F1:G4")), {"header_rows": 5}],
)
def test_a_bad_option_is_refused(laid_out, given):
    with pytest.raises(TabuliteError, match=next(iter(given))):
        laid_out(PARTS, **given)


def test_the_receipt_counts_every_record():
    result = read("Plan\n\nShop,Q1,,Q2,\n,a,b,a,b\n" + FIGURES + "\n" + PARTS)
    counts = [result.receipt[name] for name in ("records", "data", "header", "blank", "set_aside")]
    assert (counts, result.codes) == ([12, 3, 2, 2, 5], {"title_rows", "other_tables"})


@pytest.mark.parametrize("filler", [0, 30_000])
def test_text_wrapped_as_a_formula_is_unwrapped(filler):
    last = '="007",a\n"=""0""""1""",b\n=1+2,c\n="a"&"b",d\nx="1",e\n'
    rows = read("Account,Name\n" + "12345,Somebody with a long name\n" * filler + last).rows
    assert [row[0] for row in rows[filler:]] == ["007", '0"1', "=1+2", '="a"&"b"', 'x="1"']
