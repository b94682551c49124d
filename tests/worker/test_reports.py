import base64
import datetime
import hashlib
import re
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from html import unescape
from xml.etree import ElementTree

import pytest
from python_calamine import CalamineWorkbook

from tabulite_mcp import TabuliteError
from tabulite_mcp.worker.reports.date_formats import DateFormat
from tests.support import codes, message

ORDERS = (
    "order_id,zip,day,month,region,amount,rate,serial,seen,fee\n"
    + "".join(
        f"{1001 + n},0{2100 + n},{month:02}/{13 + n % 9}/2025,{datetime.date(2025, month, 1):%b %Y},"
        f'{("North", "South")[n % 2]},"${1200.5 + n:,.2f}",12.5%,{10**17 + n},2025-01-15T10:00:00+02:00,'
        f"{'$€'[n % 2]}5.00\n"
        for n, month in enumerate([1, 1, 2, 2, 3, 3, 7, 7, 8, 8] * 20)
    )
    + "2000,00001,08/31/2025,Aug 2025,North,pending,5%,100000000000009999,2025-01-15T10:00:00+02:00,$5.00\n"
)
AMOUNT = "TRY_REAL(amount, '1,234.56')"
MONTH = "strftime('%Y-%m', TRY_DATE(day, '%m/%d/%Y'))"
BY_REGION = "SELECT region, COUNT(*) AS n, COUNT(*) / 201.0 AS share FROM orders GROUP BY 1"
HOSTILE = ['=HYPERLINK("x")', "<script>alert(1)</script>", "<r><t>x</t></r>", "Sales!A1", "&C&P _x0041_ **a**"]


@pytest.fixture(scope="module")
def shop(make_shared_project):
    project = make_shared_project()
    project.load("orders.csv", ORDERS)
    return project


class Workbook:
    def __init__(self, result):
        book = CalamineWorkbook.from_path(result["path"])
        self.sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
        with zipfile.ZipFile(result["path"]) as archive:
            self.parts = {name: archive.read(name).decode() for name in archive.namelist()}
        for part in self.parts.values():
            ElementTree.fromstring(part)
        self.origins = "\n".join(str(cell) for row in self.sheets["How it was made"] for cell in row)

    def formats(self):
        return set(map(unescape, re.findall('formatCode="(.*?)"', self.parts["xl/styles.xml"])))

    def chart_ranges(self, tag):
        return re.findall(f"<c:{tag}><c:\\w+Ref><c:f>(.*?)</c:f>", self.parts["xl/charts/chart1.xml"])


def workbook(project, *sections, **options):
    return Workbook(project.api.export_report("r.xlsx", [{"title": "T"} | item for item in sections], **options))


def page(project, *sections, **options):
    result = project.api.export_report("r.html", [{"title": "T"} | item for item in sections], **options)
    return (project.workspace / result["relative_path"]).read_text(encoding="utf-8")


def test_a_workbook_has_a_sheet_for_each_section_and_says_how_they_were_made(shop):
    total = f"SELECT SUM({AMOUNT}) AS total FROM orders"
    sections = [{"title": "Regions", "sql": BY_REGION}, {"title": "Total", "sql": total, "dialect": "duckdb"}]
    result = shop.api.export_report("Q3 review.xlsx", sections, title="Autumn")
    assert (result["status"], result["file_name"], result["row_count"]) == ("exported", "Q3_review.xlsx", 3)
    assert result["sections"] == [{"title": "Regions", "row_count": 2}, {"title": "Total", "row_count": 1}]
    assert message(result, "values_skipped").startswith("Section 'Total': ")
    book = Workbook(result)
    assert list(book.sheets) == ["Regions", "Total", "How it was made"]
    assert book.sheets["Regions"] == [["region", "n", "share"], ["North", 101, 101 / 201], ["South", 100, 100 / 201]]
    first = book.parts["xl/worksheets/sheet1.xml"]
    assert 'state="frozen"' in first and '<autoFilter ref="A1:C3"/>' in first
    assert ["tabColor" in book.parts[f"xl/worksheets/sheet{n}.xml"] for n in (1, 2)] == [False, True]
    for phrase in ("Autumn", BY_REGION, total, "orders.csv", hashlib.sha256(ORDERS.encode()).hexdigest(), "'pending'"):
        assert phrase in book.origins
    assert "Mention" not in book.origins


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_stored_text_becomes_numbers_and_dates_where_nothing_is_lost(shop, dialect):
    book = workbook(shop, {"sql": "SELECT * FROM (SELECT * FROM orders) ORDER BY order_id", "dialect": dialect})
    _, first, *_, last = book.sheets["T"]
    assert first == [
        *("1001", "02100", datetime.date(2025, 1, 13), datetime.date(2025, 1, 1), "North", 1200.5, 0.125),
        *(str(10**17), "2025-01-15T10:00:00+02:00", "$5.00"),
    ]
    assert last[5:7] == ["pending", 0.05]
    assert {'"$"#,##0.00', "#,##0.0%", "yyyy-mm-dd", "mmm yyyy"} <= book.formats()


def test_a_number_with_more_digits_than_excel_keeps_stays_text(project):
    project.load("t.csv", "size,k\n0.29306930693069305,a\n1234567890.1234567891,b\n2.5,c\n")
    assert [row[0] for row in workbook(project, {"sql": "SELECT * FROM t"}).sheets["T"][1:]] == [
        0.29306930693069305,
        "1234567890.1234567891",
        2.5,
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT v FROM eu UNION ALL SELECT printf('%.3f', 1.125)",
        "SELECT trim(coalesce(v, '1.125')) AS v FROM eu",
        "SELECT v FROM us FULL JOIN eu USING (v)",
        "SELECT section FROM us",
        "SELECT day FROM us",
    ],
)
def test_text_whose_reading_is_in_doubt_stays_text(shop, sql):
    shop.load("eu.csv", "k;v\na;1,5\nb;1.000,25\nc;12.000\n")
    shop.load("us.csv", "v,section,day\n1.500,1.1,13/01/68\n2.25,1.10,14/02/99\n0.125,1.2,15/03/01\n")
    assert workbook(shop, {"sql": sql}).sheets["T"][1:] == shop.rows(sql)
    book = workbook(shop, {"sql": "SELECT v FROM eu UNION ALL SELECT 'Total'"})
    assert book.sheets["T"][1:] == [[1.5], [1000.25], [12000], ["Total"]]
    assert "TRY_REAL(v, '1.234,56')" in book.origins


def test_a_page_hides_no_cents_and_shows_no_small_number_as_zero(shop):
    sql = "SELECT 12345678901234567.89::DECIMAL(38, 2) AS a, unnest([1e-12, 2.5]) AS b"
    cells = re.findall("<td.*?>(.*?)</td>", page(shop, {"sql": sql, "dialect": "duckdb"}))
    assert cells[:2] == ["12,345,678,901,234,567.89", "1.00E-12"]


def test_lines_over_uneven_times_have_dates_on_their_axis_and_break_only_at_gaps(shop):
    times = {"a": ["01 10:00", "01 11:30", "01 12:10", "20 09:00"], "b": ["01 10:05", "01 12:00"]}
    rows = ", ".join(f"('2024-01-{time}:00', '{name}', 1)" for name, own in times.items() for time in own)
    book = workbook(
        shop, {"sql": f"WITH t(x, k, y) AS (VALUES {rows}) SELECT * FROM t", "chart": {"kind": "line", "color": "k"}}
    )
    assert [row[-2:] for row in book.sheets["T"][1:]] == [[1, ""]] * 3 + [["", ""], [1, ""]] + [["", 1]] * 2
    assert 'formatCode="yyyy-mm-dd hh:mm:ss"' in book.parts["xl/charts/chart1.xml"]


def test_formats_overrule_the_usual_ones_in_both_kinds_of_file(shop):
    sql = f"SELECT order_id, amount, {MONTH} AS m, 0.29306930693069305 AS share, 2025 AS year FROM orders LIMIT 1"
    section = {"sql": sql, "formats": {"order_id": "#,##0", "amount": "@", "m": "mmmm yy", "SHARE": "0.0%"}}
    book = workbook(shop, section)
    assert book.sheets["T"][1][:3] == [1001, "$1,200.50", datetime.date(2025, 1, 1)]
    assert {"0.0%", "mmmm yy"} <= book.formats()
    assert re.findall("<td.*?>(.*?)</td>", page(shop, section)) == ["1,001", "$1,200.50", "January 25", "29.3%", "2025"]


def test_a_column_is_wide_enough_for_its_last_number(shop):
    sql = "SELECT CASE WHEN i = 5999 THEN -123456789012 ELSE 1 END AS n FROM range(6000) t(i)"
    sheet = workbook(shop, {"sql": sql, "dialect": "duckdb"}).parts["xl/worksheets/sheet1.xml"]
    assert float(re.search('<col min="1" max="1" width="(.*?)"', sheet)[1]) > len("-123,456,789,012")


def test_a_chart_is_drawn_over_the_tables_own_cells(shop):
    book = workbook(shop, {"sql": BY_REGION, "text": "North leads.", "chart": {"kind": "bar", "y": "share"}})
    assert book.sheets["T"][:2] == [["T", "", ""], ["North leads.", "", ""]]
    assert (book.chart_ranges("cat"), book.chart_ranges("val")) == (["T!$A$4:$A$5"], ["T!$C$4:$C$5"])


def test_a_line_has_a_column_for_each_series_and_a_gap_for_each_missing_month(shop):
    sql = f"SELECT {MONTH} AS m, region, COUNT(*) AS n FROM orders GROUP BY 1, 2"
    book = workbook(shop, {"sql": sql, "chart": {"kind": "line", "color": "region"}})
    own = [row[-3:] for row in book.sheets["T"][:9]]
    assert own[0] == ["m", "North", "South"]
    assert [row[1] for row in own[1:]] == [20, 20, 20, "", "", "", 20, 21]
    assert len(book.chart_ranges("val")) == 2
    assert '<c:dispBlanksAs val="span"' not in book.parts["xl/charts/chart1.xml"]


def test_a_histogram_counts_every_row_and_a_heatmap_is_a_shaded_grid(shop):
    sizes = {"title": "Sizes", "sql": "SELECT i % 70 AS x FROM range(6000) t(i)", "dialect": "duckdb"}
    heat = {"sql": "SELECT region, 'z' || substr(zip, 3, 1) AS z, COUNT(*) AS n FROM orders GROUP BY 1, 2"}
    book = workbook(shop, sizes | {"chart": "histogram"}, heat | {"chart": "heatmap"})
    assert sum(row[-1] or 0 for row in book.sheets["Sizes"][1:]) == 6000
    assert [row[-3:] for row in book.sheets["T"][:3]] == [["z", "North", "South"], ["z0", 1, ""], ["z1", 50, 50]]
    assert "colorScale" in book.parts["xl/worksheets/sheet2.xml"]


def test_a_page_loads_nothing_and_has_each_sections_text_chart_and_table(shop):
    html = page(shop, {"sql": BY_REGION, "text": "North leads.", "chart": {"y": "n"}}, title="Autumn")
    (picture,) = re.findall('src="(.*?)"', html)
    assert ">South<" in base64.b64decode(picture.removeprefix("data:image/svg+xml;base64,")).decode()
    places = [html.index(part) for part in ("<h1>Autumn", "North leads.", "<img", ">0.502<", BY_REGION, "orders.csv")]
    assert places == sorted(places)
    assert "<script" not in html and "http" not in html.replace("http-equiv", "").replace(picture, "")


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(shop, text):
    name = text.replace('"', '""')
    section = {"title": text, "text": text, "sql": f"SELECT '{text}' AS \"{name}\", 1 AS n", "chart": {"y": "n"}}
    book = workbook(shop, section, title=text)
    assert [row[0] for row in next(iter(book.sheets.values()))] == [text] * 4
    assert not any("<f>" in part for part in book.parts.values())
    assert "<c:title><c:tx><c:strRef>" not in book.parts["xl/charts/chart1.xml"]
    html = page(shop, section, title=text)
    assert "<script" not in html and "<r>" not in html
    assert unescape(html).count(f">{text}</") == 7


def test_names_that_excel_forbids_are_mended(shop):
    titles = ["Q1/Q2: [draft]?", "'quoted'", "history", "How it was made", "x" * 40, "X" * 41, "🙂" * 20, "***"]
    result = shop.api.export_report("r", [{"title": title, "sql": "SELECT 1"} for title in titles])
    names = ["Q1 Q2 draft", "quoted", "history (2)", "How it was made (2)", "x" * 31, "X" * 27 + " (2)", "🙂" * 15]
    assert [item["sheet"] for item in result["sections"]] == [*names, "Section"] == list(Workbook(result).sheets)[:-1]


def test_a_saved_table_is_traced_to_its_file_and_an_older_input_is_not_given_the_new_hash(project):
    project.load("t.csv", "k,v\na,1\nb,2\n")
    project.api.save_table("kept", sql="SELECT * FROM t WHERE k = 'a'")
    sections = [{"sql": "SELECT * FROM kept"}, {"title": "Other", "sql": "SELECT 1"}]
    origins = workbook(project, *sections).origins
    assert "SELECT * FROM t WHERE k = 'a'" in origins and hashlib.sha256(b"k,v\na,1\nb,2\n").hexdigest() in origins
    project.load("t.csv", "k,v\na,5\n", replace=True)
    result = project.api.export_report("r.xlsx", [{"title": "T"} | item for item in sections])
    assert message(result, "stale_source").startswith("Section 'T': ")
    origins = Workbook(result).origins
    assert "earlier version" in origins and "out of date" in origins and "SHA-256" not in origins


def test_doubt_follows_a_report_that_is_imported_again(shop):
    result = shop.api.export_report("again.xlsx", [{"title": "T", "sql": f"SELECT SUM({AMOUNT}) AS s FROM orders"}])
    shop.api.import_source(result["relative_path"], sheet="T", table="again")
    assert "values_skipped" in codes(shop.api.query_sql("SELECT * FROM again"))


def test_all_sections_read_one_snapshot(project):
    project.load("t.csv", "v,k\n1,a\n")
    count = {"title": "T", "sql": "SELECT COUNT(*) FROM own"}
    slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000) SELECT COUNT(*) FROM n"
    with closing(sqlite3.connect(project.workspace / "databases/main.sqlite", isolation_level=None)) as db:
        db.execute("CREATE TABLE own(v)")
        with ThreadPoolExecutor() as pool:
            report = pool.submit(workbook, project, count, {"sql": slow}, count)
            while not report.done():
                db.execute("INSERT INTO own VALUES (1)")
    sheets = report.result().sheets
    assert 0 < sheets["T"][1][0] == sheets["T (3)"][1][0]


@pytest.mark.parametrize(
    ("name", "section", "code", "phrase"),
    [
        ("r.xlsx", {"sql": "SELECT nope FROM orders"}, "unknown_column", "Section 2 ('Bad') failed"),
        ("r.html", {"sql": "DELETE FROM orders"}, "read_only", "no report was written"),
        ("r.xlsx", {"formats": {"shar": "0%"}}, "unknown_column", "Did you mean 'share'"),
        ("r.xlsx", {"formats": {"share": "percent"}}, "invalid_argument", "0.0%"),
        ("r.xlsx", {"formats": {"region": "0%"}}, "invalid_argument", "TRY_REAL(region)"),
        ("r.xlsx", {"chart": {"kind": "pie"}}, "invalid_argument", "Section 2: chart.kind"),
        ("r.html", {"chart": {"x": "area"}}, "unknown_column", "no column 'area'"),
        ("r.xlsx", {"titel": "x"}, "invalid_argument", "Did you mean 'title'"),
        ("r.xlsx", {"sql": "SELECT printf('%40000s', 'x') AS long"}, "limit_exceeded", "Section 2"),
        ("r.html", {"sql": "SELECT a.zip FROM orders a, orders b"}, "limit_exceeded", "5,000 rows"),
        ("r.pdf", {}, "unsupported_format", ".html"),
    ],
)
def test_a_bad_section_is_named_and_nothing_is_written(shop, name, section, code, phrase):
    before = set(shop.workspace.glob("exports/*"))
    with pytest.raises(TabuliteError) as raised:
        shop.api.export_report(
            name, [{"title": "Good", "sql": BY_REGION}, {"title": "Bad", "sql": BY_REGION} | section]
        )
    assert (raised.value.code, phrase in raised.value.message) == (code, True), raised.value.message
    assert set(shop.workspace.glob("exports/*")) == before


def test_export_query_notes_the_numbers_that_it_writes_as_text(shop):
    note = shop.api.export_query("SELECT order_id, zip, amount FROM orders", "a.xlsx")["note"]
    assert "numbers in 'amount' as text" in note and AMOUNT in note
    assert "note" not in shop.api.export_query(f"SELECT order_id, zip, {AMOUNT} FROM orders", "a.xlsx")
    assert "note" not in shop.api.export_query("SELECT amount FROM orders", "a.csv")


@pytest.mark.parametrize(
    ("code", "text"),
    [("d/m/yy h:mm AM/PM", "5/8/24 1:07 PM"), ("ddd, dd mmm yyyy", "Mon, 05 Aug 2024"), ("mm:ss.000", "07:09.250")],
)
def test_a_date_is_shown_as_excel_shows_it(code, text):
    assert DateFormat.parse(code).text(datetime.datetime(2024, 8, 5, 13, 7, 9, 250_000)) == text
