"""HTML tables, XML records, and files that only have a workbook's extension."""

import gzip

import pytest

from tests.support import fails
from tests.support.opened import opened

ROWS = [["Zoë & Co", "4.50"], ["Bob", "60"]]
TABLE = "<table><tr><th>Payee<th>Amount<tr><td>Zoë &amp; Co<td>4.50<tr><td>Bob<td>60</table>"
RECORDS = "<r><p><Payee>Zoë &amp; Co</Payee><Amount>4.50</Amount></p><p><Payee>Bob</Payee><Amount>60</Amount></p></r>"


def cell(value, kind="String", attributes=""):
    return f'<Cell {attributes}><Data ss:Type="{kind}">{value}</Data></Cell>'


def workbook(**sheets):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    body = "".join(
        f'<Worksheet ss:Name="{name}"><Table>{"".join(f"<Row>{row}</Row>" for row in rows)}</Table></Worksheet>'
        for name, rows in sheets.items()
    )
    return f'\n<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}">{body}</Workbook>'


SHEET = [cell("Payee") + cell("Amount"), cell("Zoë &amp; Co") + cell("4.50"), cell("Bob") + cell(60, "Number")]


@pytest.mark.parametrize(
    ("name", "content", "real"),
    [
        ("a.xls", TABLE, "html"),
        ("a.xlsx", f"<!DOCTYPE html><meta charset=utf-8>{TABLE}".encode("utf-16"), "html"),
        ("a.xls", f'<meta content="text/html; charset=iso-8859-1">{TABLE}'.encode("cp1252"), "html"),
        ("a.xls", f"Statement<br>{TABLE}", "html"),
        ("a.xls", "Payee\tAmount\r\nZoë & Co\t4.50\r\nBob\t60\r\n".encode("utf-16"), "csv"),
        ("a.xls", workbook(S=SHEET, Empty=[]), "xml2003"),
        ("a.xml", workbook(S=SHEET), "xml2003"),
        ("a.xls", RECORDS, "xml"),
        ("a.xml.gz", gzip.compress(RECORDS.encode(), mtime=0), "xml"),
    ],
    ids=range(9),
)
def test_the_content_tells_the_format(name, content, real):
    table = opened(name, content)
    assert (table.format, table.names, table.rows, table.warnings) == (real, ["Payee", "Amount"], ROWS, {})


def test_markup_inside_a_cell_is_still_delimited_text():
    assert opened("a.xls", "id,page\n1,<table><tr><td>x</table>\n2,y\n").rows[0] == ["1", "<table><tr><td>x</table>"]


def test_merged_cells_keep_their_columns_and_an_amount_counts_once():
    table = opened(
        "a.html",
        "<table><thead><tr><th>Shop<th>Item<th>Fee</thead><tfoot><tr><td>Elm<td>ink<td>3</tfoot><tbody>"
        "<tr><td rowspan=2>Oak<td>pen<td rowspan=9>$1,200<tr><td>cap</tbody><tr><td colspan=2>Ash<td>7</table>",
    )
    assert table.rows == [["Oak", "pen", "$1,200"], ["Oak", "cap", None], ["Ash", None, "7"], ["Elm", "ink", "3"]]
    assert "$1,200" in table.warnings["merged_cells"]


def test_a_cell_is_what_a_browser_shows():
    shown = {
        "a\n  <b>b</b>&nbsp;": "a b",
        "a<br>b": "a\nb",
        '<span style="display: none">00<span>0</span>9</span>12<script>1</script>': "12",
        "12<sup>1</sup>": "12^1",
        "1<sup>st</sup>": "1st",
        "<table><tr><td>x<td>y</table>": "x y",
    }
    rows = "".join(f"<tr><td>{number}<td>{html}" for number, html in enumerate(shown))
    assert [row[1] for row in opened("a.html", f"<table><tr><th>n<th>v{rows}</table>").rows] == list(shown.values())


def test_several_tables_are_chosen_with_sheet():
    page = TABLE + "<table><caption>Rates</caption><tr><th>a<th>b<tr><td>1<td>2</table>"
    with fails("invalid_argument", "'1', 'Rates'"):
        opened("a.html", page)
    assert opened("a.html", page, sheet="rates").rows == [["1", "2"]]
    framed = opened("a.html", f"<table><tr><td>My bank<tr><td>{TABLE}</table>")
    assert (framed.rows, list(framed.warnings)) == (ROWS, ["other_tables"])


def test_an_xml_sheet_has_gaps_types_and_comments():
    noted = '<Cell><Data ss:Type="Boolean">1</Data><Comment><Data>why</Data></Comment></Cell>'
    rows = [
        cell("day") + cell("ok") + cell("rate"),
        cell("2025-01-31T00:00:00.000", "DateTime") + noted + cell("1.1000000000000001", "Number"),
        cell("2025-02-01T09:30:00.000", "DateTime") + cell(2, "Number", 'ss:Index="3"'),
    ]
    assert opened("a.xls", workbook(S=rows)).rows == [["2025-01-31", "true", "1.1"], ["2025-02-01 09:30:00", None, "2"]]
    with fails("invalid_argument", "'S', 'T'"):
        opened("a.xls", workbook(S=rows, T=SHEET))


ORDERS = """<shop xmlns="urn:x"><made>today</made><orders>
  <order id="007"><price unit="EUR">1.10</price><to><city>Oslo</city></to><item n="a"/><item n="b"/></order>
  <order id="8"><price xsi:nil="true"/><to/><item n="c"/></order>
</orders></shop>"""


def test_nested_elements_and_attributes_give_dotted_columns():
    table = opened("a.xml", ORDERS)
    assert table.names == ["id", "price", "price.unit", "to.city", "item"]
    assert table.rows == [
        ["007", "1.10", "EUR", "Oslo", '[{"n":"a"},{"n":"b"}]'],
        ["8", None, None, None, '[{"n":"c"}]'],
    ]
    assert "'made'" in table.warnings["title_rows"]
    items = opened("a.xml", ORDERS, sheet="item")
    assert (items.names, items.rows) == (["n", "order.id"], [["a", "007"], ["b", "007"], ["c", "8"]])


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("<all><p><a>1</a><b>2</b></p></all>", ["a", "b"], [["1", "2"]]),
        ("<all><id>1</id><id>2</id></all>", ["id"], [["1"], ["2"]]),
        (
            '<t><row><field name="a">1</field></row><row><field name="b">2</field></row></t>',
            ["a", "b"],
            [["1", None], [None, "2"]],
        ),
        (
            '<t><xs:schema><e n="1"/><e n="2"/></xs:schema><p a="1"><a>2</a></p><p a="3"/></t>',
            ["@a", "a"],
            [["1", "2"], ["3", None]],
        ),
        ('<?xml version="1.0" encoding="Shift_JIS"?><p><a>東京</a></p>'.encode("shift_jis"), ["a"], [["東京"]]),
    ],
)
def test_shapes_of_xml(content, names, rows):
    table = opened("a.xml", content)
    assert (table.names, table.rows, table.warnings) == (names, rows, {})


@pytest.mark.parametrize(
    ("name", "content", "code", "phrase"),
    [
        ("a.html", TABLE[:-12], "source_unreadable", "ends inside a table"),
        ("a.xls", "<html><body>Please log in</body></html>", "source_unreadable", "no <table>"),
        ("a.xls", "MIME-Version: 1.0\r\n", "unsupported_format", "MHTML"),
        ("a.xls", workbook(S=[cell(1, attributes='ss:Index="999999999"')]), "limit_exceeded", "cells"),
        ("a.xml", RECORDS[:-9], "source_unreadable", "line 1"),
        ("a.xml", "<all/>", "empty_source", "no rows"),
        ("a.xml", "<a>" * 200, "limit_exceeded", "levels"),
        ("a.xml", '<r><a n="1"/><a n="2"/><b n="1"/><b n="2"/></r>', "invalid_argument", "'a', 'b'"),
        ("a.xml", '<!DOCTYPE r [<!ENTITY e "x">]><r>&e;</r>', "unsupported_format", "entity"),
        ("a.xml", '<!DOCTYPE r SYSTEM "own.dtd"><r>&e;</r>', "unsupported_format", "entity"),
    ],
    ids=range(10),
)
def test_bad_markup_is_refused(name, content, code, phrase):
    with fails(code, phrase):
        opened(name, content)


@pytest.mark.parametrize("hiding", ["<tr hidden>", '<tr style="display: none">', "<tbody hidden><tr>"])
def test_a_query_is_told_of_the_rows_that_a_page_hides(project, hiding):
    page = TABLE.replace("</table>", f"{hiding}<td>Old<td>700</tbody><tr><td>Cy<td>1</table>")
    table = project.load(f"hides{len(hiding)}.html", page)["table"]
    (warning,) = project.api.query_sql(f"SELECT sum(TRY_REAL(Amount)) FROM {table}")["warnings"]
    assert warning["code"] == "hidden_cells"
    assert project.rows(warning["suggested_sql"]) == [[65.5]]
