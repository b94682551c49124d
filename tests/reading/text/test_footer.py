"""Totals and notes under the table, and last rows that only look like them."""

import pytest

from tests.support.reading import BODY, HEADER, read

FOOTERS = [
    "Total,,622.25\n",
    ",TOTAL:,622.25\n",
    ",,622.25\n",
    "All staff,,622.25\n",
    "Total for January,,$622.25\n",
    "Total,,622\n",
    "---,,---\nTotal,,622.25\n",
    "Total,,=SUM(C2:C6)\n",
    "Total,,622.25\nAverage,,124.45\n",
    "\nTotal,,622.25\n\nSource: ledger\nFigures are provisional, and may change.\n",
    "Source: ledger\n",
    ",,\n,Source: ledger,\n",
    ",,\nAll figures are in thousands of euros,,\n",
    "All figures are in thousands of euros\n",
    "\nFigures are provisional, unaudited, and rounded.\n",
    "\nNotes\n1,Provisional figure\n",
    "\n1) Provisional\n2) Revised\n",
    "\nExported by,Ann\nExported on,2025-01-01\n",
    "\n(5 rows affected)\n",
    "Total rows,5\n",
    '"---"\n' + "A long account of the method\n" * 90,
    "\x1a",
]


@pytest.mark.parametrize("footer", FOOTERS, ids=lambda footer: footer[:40])
def test_totals_and_notes_are_set_aside_and_shown(footer):
    result = read(HEADER + BODY + footer)
    assert result.rows == [line.split(",") for line in BODY.splitlines()]
    assert result.codes == {"footer_rows"}
    assert next(line for line in footer.split("\n") if line.strip(",")).strip('",') in result.text


@pytest.mark.parametrize(
    "content",
    [
        "n;a\nx;1.200,50\ny;800,00\nSumme;2.000,50\n",
        'n,a\nx,"$1,200.50"\ny,($200.00)\nGrand Total,"$1,000.50"\n',
        "n,a\nx,5\ny,-5\nTotal,0\n",
        "n,a,b\nx,1,2\ny,4,5\nAll,5,7\n",
        "n,a,note\nx,1,p\ny,4,q\nTotal,5\n",
    ],
)
def test_totals_in_other_spellings(content):
    result = read(content)
    assert ([row[0] for row in result.rows], result.codes) == (["x", "y"], {"footer_rows"})


@pytest.mark.parametrize(
    "content",
    [
        HEADER + BODY + "Total,,5\n",
        HEADER + BODY + ",,\nConfidential,,\n",
        "country,pop,gdp\nA,103,57\nB,211,13\nC,305,71\nWorld,619,141\n",
        "n,a\nTotal,57\nx,10\ny,20\nz,30\n",
        "who,hours\nAnn,1:30\nBob,2:15\nTotal,3:45\n",
        "shop,n\nOak,5\nElm,7\nTotal Wine,12\n",
    ],
    ids=["wrong sum", "lone word", "no label", "total on top", "hours", "by chance"],
)
def test_a_doubtful_row_is_kept_with_a_caution(content):
    result = read(content)
    assert (result.receipt["set_aside"], result.codes) == (0, {"footer_rows!"})
    assert read(content, skip_footer=0).rows == result.rows


@pytest.mark.parametrize(
    "content",
    [
        "id,qty\n1,1\n2,2\n3,3\n",
        "film,year,gross\nAlien,1979,100\nJaws,1975,400\nTotal Recall,1990,\n",
        "word,meaning\nplus,add\nminus,take\ntotal,sum of all\n",
        "who,phone\nAnn Lee,1\nBob Ray,2\nDi van Prince,\n",
        "event,n,x\nStart of shift,1,2\nBreak,2,3\nEnd of shift,5,\n",
        "topic,n\nPatent,1\nTrademark,2\nCopyright,\n",
        "band,n,m\nAbba,1,2\nBlur,2,3\n*NSYNC,5,\n",
        "who,x,y\r\r\nAnn,1,2\r\r\nBob,3,4\r\r\nMary Jo Ann,,\r\r\n",
    ],
)
def test_ordinary_last_rows_are_data(content):
    result = read(content)
    assert (result.receipt["set_aside"], result.codes) == (0, set())


@pytest.mark.parametrize(
    "rows",
    [
        "Oak,a,1\nElm,b,2\nTotal Wine,c,3\nAsh,d,9\n",
        'NO,Births,51\nNO,Deaths,44\nNO,"Population, total",5400\nSE,Births,99\n',
        "N,x,12\nN,y,30\n,,17\nS,z,4\n",
    ],
)
def test_rows_that_only_resemble_subtotals_are_quiet(rows):
    assert not read("zone,order,amount\n" + rows).codes


def test_a_last_row_that_was_cut_short_is_ragged_and_no_note():
    result = read(HEADER + BODY + "Flo Rida\n")
    assert (len(result.rows), result.codes) == (6, {"ragged_rows!"})


def test_skip_footer_says_exactly_how_many_rows_to_leave_out():
    content = HEADER + BODY * 100 + "Total,,62225\n\nSource: ledger\n"
    assert [len(read(content, skip_footer=count).rows) for count in (None, 0, 1, 300, 900)] == [500, 502, 501, 202, 0]
