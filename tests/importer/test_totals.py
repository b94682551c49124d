"""Totals above and amid the rows: set aside where the sums settle it, and otherwise kept under one caution."""

import sqlite3
from contextlib import closing

import pytest

from tabulite_mcp.database.sqlite.functions import fold
from tabulite_mcp.importer import loading, sums
from tabulite_mcp.importer.sheet_marks import Marks
from tests.support.reading import read

HEADER = "zone,item,amount\n"
NORTH, SOUTH = "N,x,11\nN,y,12\n", "S,z,9\nS,w,10\n"
NOTE = "Prepared by Finance,,\n"
# The data always add up to 42.
SETTLED = {
    "first row": "Total,,42\n" + NORTH + SOUTH,
    "first row without a label": ",,42\n" + NORTH + SOUTH,
    "both ends": "Total,,42\n" + NORTH + SOUTH + "Total,,42\n",
    "above a note": NORTH + SOUTH + "Grand Total,,42\n" + NOTE,
    "above two notes": NORTH + SOUTH + "Grand Total,,42\nPrepared by,Finance,\nDraft,,\n",
    "one subtotal": NORTH + "N Total,,23\n" + SOUTH,
    "second column": NORTH + "N,Subtotal,23\n" + SOUTH + "S,Subtotal,19\n",
    "no labels": NORTH + ",,23\n" + SOUTH + ",,19\n",
    "all kinds": NORTH + "N Total,,23\n" + SOUTH + "S Total,,19\nGrand Total,,42\n" + NOTE,
    "the same label": NORTH + "Total,,23\n" + SOUTH + "Total,,19\nTotal,,42\n",
    "above their rows": "Total,,42\nN,Total,23\n" + NORTH + "S,Total,19\n" + SOUTH,
    "grand total first": "Grand Total,,42\n" + NORTH + "N Total,,23\n" + SOUTH + "S Total,,19\n",
    "grand total last": "N Total,,23\n" + NORTH + "S Total,,19\n" + SOUTH + "Grand Total,,42\n",
    "with a shop called Total": "Total Wine,x,11\nN,y,12\nSubtotal,,23\n" + SOUTH + "Subtotal,,19\n",
    "after a row of no group": "S,z,9\n" + NORTH + "N Total,,23\nW,w,10\n",
    "nested": "N,x,11\nN,x Total,11\nN,y,12\nN,y Total,12\nN Total,,23\n" + SOUTH + "S Total,,19\nTotal,,42\n",
    "under headings": "N,,\n,x,11\n,y,12\nTotal for N,,23\nS,,\n,z,9\n,w,10\nTotal for S,,19\n",
    "parents that their rows repeat": "N,,23\n" + NORTH + "S,,19\n" + SOUTH,
}
DOUBTFUL = {
    "one is wrong": NORTH + "N Total,,23\n" + SOUTH + "S Total,,20\nGrand Total,,43\n" + NOTE,
    "first row": "Total,,40\n" + NORTH + SOUTH,
    "both ends": "Total,,40\n" + NORTH + SOUTH + "Total,,40\n",
    "two words": NORTH + "Zwischensumme,,24\n" + SOUTH + "Gesamt,,43\n",
    "a text of its own": NORTH + "N Total,audited,23\n" + SOUTH + "S Total,,19\n",
    "beside a name with the word": "Total Wine,x,11\nN,y,12\nSubtotal,,24\n" + SOUTH,
    "a result": NORTH + "Total income,,23\n" + SOUTH + "Total costs,,19\nNet income,,4\n",
    "an indented row is wrong": "N,,23\n  a,,11\n  b,,12\nS,,20\n  c,,9\n  d,,10\n",
    "a parent has a twin": "N,,23\n  a,,11\n  b,,12\n" + "S,,3\n  c,,1\n  d,,1\n" * 2 + "W,,3\n  e,,3\n" * 5,
}


def amount(result, where=""):
    with closing(sqlite3.connect(":memory:")) as db:
        db.create_function("fold", 1, fold)
        db.execute(f"CREATE TABLE t ({', '.join(map(repr, result.names))})")
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(result.names))})", result.rows)
        return db.execute(f"SELECT SUM(amount) FROM t {where}").fetchone()[0]


def remedied(result):
    (caution,) = result.cautions
    return amount(result, caution["message"][caution["message"].rindex("WHERE") : -1])


@pytest.mark.parametrize("case", SETTLED)
def test_totals_that_add_up_are_set_aside(case):
    result = read(HEADER + SETTLED[case])
    assert (amount(result), len(result.rows), result.codes) == (42, 4, {"footer_rows"})
    assert result.names == ["zone", "item", "amount"]


@pytest.mark.parametrize("case", DOUBTFUL)
def test_one_filter_leaves_out_all_that_are_in_doubt(case):
    assert remedied(read(HEADER + DOUBTFUL[case])) == 42


def test_a_heading_gives_way_to_its_name_in_each_row():
    result = read(HEADER + SETTLED["under headings"])
    assert [row[0] for row in result.rows] == ["N", "N", "S", "S"]


def test_skip_footer_0_keeps_every_row_and_makes_another_table():
    found, kept = (read(HEADER + SETTLED["one subtotal"], skip_footer=count) for count in (None, 0))
    assert (len(kept.rows), kept.codes) == (5, set())
    assert found.options != kept.options


def test_a_doubtful_total_and_its_note_go_together():
    content = HEADER + NORTH + SOUTH + "Grand Total,,40\n" + NOTE
    assert "skip_footer=2 " in read(content).text
    assert (amount(result := read(content, skip_footer=2)), result.codes) == (42, set())


def test_a_total_that_skip_footer_leaves_is_told():
    assert "skip_footer=2 " in read(HEADER + SETTLED["above a note"], skip_footer=1).text


def test_a_figure_below_the_grand_total_is_in_doubt():
    result = read(HEADER + NORTH + SOUTH + "Grand Total,,42\nExchange rate,,7\n")
    assert "Exchange rate" in result.cautions[0]["message"]


def test_an_analytics_total_has_its_label_past_the_last_column():
    result = read(HEADER + ",,40,Grand total\n" + NORTH + SOUTH)
    assert (amount(result), result.names, result.codes) == (42, ["zone", "item", "amount"], {"footer_rows"})


PIVOT = [["Rail", "350", "Travel"], ["Taxi", "550", "Travel"], ["Ink", "125", "Office"]]


@pytest.mark.parametrize(
    ("rows", "depths"),
    [
        ("Travel,900\nRail,350\nTaxi,550\nOffice,125\nInk,125\nGrand Total,1025\n", {1: 1, 2: 1, 4: 1}),
        ("Rail,350\nTaxi,550\nTravel,900\nInk,125\nOffice,125\n", {0: 1, 1: 1, 3: 1}),
        ("Travel,900\n  Rail,350\n  Taxi,550\nOffice,125\n  Ink,125\n", {}),
        ("Rail,350\nTaxi,550\nTotal Travel,900\nInk,125\nOffice total,125\n", {}),
    ],
)
def test_the_names_of_parents_are_carried_to_their_rows(monkeypatch, rows, depths):
    monkeypatch.setattr(loading, "sheet_marks", lambda *_: Marks(depths))
    result = read("account,amount\n" + rows)
    assert [[cell.strip() for cell in row] for row in result.rows] == PIVOT
    assert (result.names[2], result.codes) == ("account group", {"footer_rows"})


def test_each_level_gets_a_column():
    result = read("k,amount\nEU,42\n  N,23\n    x,11\n    y,12\n  S,19\n    z,19\nUS,7\n  w,7\n")
    assert result.names[2:] == ["k group 1", "k group 2"]
    assert [row[1:] for row in result.rows] == [
        ["11", "EU", "N"],
        ["12", "EU", "N"],
        ["19", "EU", "S"],
        ["7", "US", None],
    ]


def test_parents_with_a_column_of_their_own_fill_it():
    result = read(HEADER + "N,,23\n,x,11\n,y,12\nS,,19\n,z,9\n,w,10\n")
    assert result.rows == [line.split(",") for line in (NORTH + SOUTH).split()]


@pytest.mark.parametrize(
    "rows",
    [
        "Ann,boss,90\n  Bob,clerk,50\n  Cy,clerk,45\nDi,boss,80\n  Ed,clerk,60\n",
        "Ann,,123\nBob,x,100\nCy,y,23\nDi,z,5\n",
        "Total,a,100\nErrors,b,3\nWarnings,c,8\n",
        "Total Recall,a,119\nJaws,b,260\nAlien,c,80\n",
    ],
)
def test_rows_that_only_resemble_parents_are_data(rows):
    result = read(HEADER + rows)
    assert (result.receipt["set_aside"], result.codes) == (0, set())


def test_a_total_with_a_rate_of_its_own_is_kept():
    result = read("land,sex,amount,age\nN,f,11,84\nN,m,12,80\nN,Total,23,82\nS,f,9,85\nS,m,10,81\nS,Total,19,83\n")
    assert (len(result.rows), remedied(result)) == (6, 42)


@pytest.mark.parametrize("group", [NORTH + "N Total,,23\n", "N,,23\n  a,,11\n  b,,12\n"])
def test_a_long_table_is_settled_unless_it_is_too_large_for_memory(monkeypatch, group):
    assert amount(read(HEADER + group * 100)) == 2300
    monkeypatch.setattr(sums, "_CELLS_IN_MEMORY", 100)
    assert remedied(read(HEADER + group * 100)) == 2300


def test_rows_that_exceed_their_total_stay_in_doubt_without_it():
    table = read("Label,Sales\nEast,25\nof which Ink,15\nWest,45\nof which Pens,20\nGrand Total,70\n")
    assert "more than the table's own total in 'Sales'" in table.cautions[-1]["message"]
    assert "more than" not in read("Label,Rate\nEast,25\nWest,45\nSouth,20\nTotal,30\n").text


def test_an_opening_balance_among_the_amounts_is_in_doubt():
    moves = "Shop,-50\nPay,200\nRent,-80\n"
    assert "Opening balance" in read(f"What,Amount\nOpening balance,1000\n{moves}").cautions[0]["message"]
    assert not read("What,Amount,Balance\nOpening balance,,10\nShop,-5,5\nPay,20,25\nRent,-8,17\n").cautions


@pytest.mark.parametrize("last", ["", "Grand Total,,42\n"])
def test_parents_that_nothing_marks_share_one_filter(last):
    result = read(HEADER + "East,a,23\n" + NORTH + "West,b,19\n" + SOUTH + last)
    (caution,) = result.cautions
    assert amount(result, caution["message"][caution["message"].rindex("WHERE") : -1]) == 42


@pytest.mark.parametrize(("groups", "codes"), [(66, {"footer_rows!"}), (67, set())])
def test_parents_that_nothing_marks_are_sought_only_in_under_200_rows(monkeypatch, groups, codes):
    monkeypatch.setattr(loading, "sheet_marks", lambda *_: Marks({4: 1}))  # A stray indent brings all rows into memory.
    assert read("account,amount\n" + "Travel,900\nRail,350\nTaxi,550\n" * groups).codes == codes


def test_nested_headings_give_each_level_one_column():
    costs = "Costs,,\nRent,,\n,a,10\n,b,21\nTotal for Rent,,31\nFuel,,\n,c,7\n,d,15\nTotal for Fuel,,22\n"
    result = read(f"{HEADER}{costs}Total for Costs,,53\nSales,,\n,e,100\n,f,150\nTotal for Sales,,250\n")
    assert [row[3:] for row in result.rows[::2]] == [["Costs", "Rent"], ["Costs", "Fuel"], ["Sales", None]]


@pytest.mark.parametrize("count", [2, 3000])
def test_a_label_far_to_the_right_of_empty_cells(count):
    groups = (f"{n + 11},x,2025-01-02,\n12,y,2025-01-03,\n{n + 23},,,Total for zone {n}\n" for n in range(count))
    total = sum(range(23, 23 + count))
    result = read(f"amount,item,day,zone\n{''.join(groups)}{total},,,TOTAL\n")
    assert (amount(result), len(result.rows)) == (total, 2 * count)
