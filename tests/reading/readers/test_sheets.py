"""What a workbook says besides its values: merges, hidden cells, formats, and formulas without results."""

import datetime
import io
import struct
import tempfile
from pathlib import Path

import pytest
import xlsxwriter
import xlwt

from tabulite_mcp.common.deadline import silent
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.loading import load_opened
from tabulite_mcp.importer.sheet_marks import sheet_marks
from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.specs.options import ReadOptions
from tests.support import codes, fails, message
from tests.support.formats import members_of, ods, ods_cell, xlsx, zipped
from tests.support.packed import record, xlsb
from tests.support.reading import Read


def read(content, name="book.xlsx", **options):
    """The table, with its `depths` and the `facts` of its sheet."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / name).write_bytes(content)
        with open_table(name, file, ReadOptions(**options), None) as opened, columnar.building(Path(folder)) as builder:
            builder.hold_below_chars = 1 << 20
            loaded = load_opened(builder, opened, 0, False, silent)
            rows = [list(row) for row in builder.rows(0, 1000)]
            found = Read(loaded.names, rows, loaded.receipt, loaded.options, loaded.warnings, loaded.cautions, [])
            found.depths, found.facts = sheet_marks(builder, opened.table, loaded.names).depths, opened.table.sheet
    return found


def book(rows, change, at=(0, 0), **settings):
    """A workbook of `rows`, after `change(sheet, add_format)`."""
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, settings) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(at[0] + number, at[1], row)
        change(sheet, workbook.add_format)
    return stream.getvalue()


def edited(content, old, new):
    return zipped({name: part.replace(old, new) for name, part in members_of(content).items()})


def merged(rows, *ranges):
    """The covered cells keep their values, as LibreOffice can leave them."""
    cells = "".join(f'<mergeCell ref="{each}"/>' for each in ranges)
    return edited(xlsx(Data=rows), b"</sheetData>", f"</sheetData><mergeCells>{cells}</mergeCells>".encode())


def formula(text, result=0):
    return lambda sheet, *at: sheet.write_formula(*at, text, None, result)


def test_a_merged_label_fills_its_rows_and_a_merged_amount_counts_once():
    rows = [
        ["Region", "Year", "Item", "Freight"],
        ["North", 2024, "a", 2000],
        ["Old", 1999, "b", 99],
        [],
        [None, None, "c", 12],
        ["South", 2025, "d", 7],
    ]
    found = read(merged(rows, "A2:A4", "B2:B3", "D2:D3", "B6:C6"))
    assert found.rows == [
        ["North", "2024", "a", "2000"],
        ["North", "2024", "b", None],
        [None, None, "c", "12"],
        ["South", "2025", None, "7"],
    ]
    assert found.codes == {"merged_cells"}
    assert "'Freight'" in found.text


def test_a_merged_title_stays_one_cell():
    found = read(merged([["Stock report"], [], ["item", "n"], ["a", 1], ["b", 2]], "A1:B2"))
    assert (found.names, len(found.rows), found.codes) == (["item", "n"], 2, {"title_rows"})


def test_depths_and_hidden_rows_follow_the_rows_past_titles_and_gaps():
    rows = [["Costs\nby kind"], [], ["kind", "n"], ["Trips", 9], ["Rail\nfares", 4], [], ["Air", 1], ["Rent", 3]]

    def change(sheet, style):
        sheet.set_row(0, options={"hidden": True})
        sheet.set_row(5, options={"level": 1})
        sheet.set_row(7, options={"level": 1, "hidden": True})
        sheet.write(7, 2, "Air", style({"indent": 1}))
        sheet.set_column(0, 1, options={"hidden": True})

    found = read(book(rows, change, at=(1, 2)))
    assert (found.depths, found.codes) == ({1: 1, 2: 2}, {"title_rows", "hidden_cells!"})
    assert "1 row that the sheet hides or filters out (8)" in found.text
    assert "'Air'" in found.text


def test_a_named_table_is_known_and_an_even_indent_is_no_depth():
    def change(sheet, style):
        sheet.add_table("A1:B3", {"name": "Stock", "columns": [{"header": "item"}, {"header": "n"}]})
        sheet.write_column("A2", ["a", "b"], style({"indent": 1}))

    found = read(book([[], ["a", 1], ["b", 2]], change))
    assert (found.facts.named_tables, found.depths, found.codes) == ({"Stock": (0, 0, 2, 1)}, {}, set())


@pytest.mark.parametrize(
    ("formats", "is_mixed"),
    [
        (["[$€-407] 0", '0 "USD"'], True),
        (["[$$-409]0", "[$$-C09]0"], True),
        (["\\£0", "$0.00"], True),
        (["[$€-407] 0", '0.00\\ "€"', "[$EUR] 0", "[$-409]0", "0_€", '0 "Ftx"'], False),
        (["[$$-409]0", "$0", "General"], False),
    ],
)
def test_currencies_in_cell_formats(formats, is_mixed):
    rows = [["trip", "cost"], *([f"t{n}", (n + 5, form)] for n, form in enumerate(formats))]
    assert read(xlsx(Data=rows)).codes == ({"mixed_units!"} if is_mixed else set())


def test_debits_and_credits_that_only_cell_formats_tell_apart():
    def ledger(*formats):
        return read(xlsx(Data=[["who", "amount"], *([f"t{n}", (n + 5, form)] for n, form in enumerate(formats))]))

    assert "debits and credits" in ledger('""0.00" Dr"', '""0.00" Cr"').text
    assert not ledger('0.00 "Dr";0.00 "Cr"', '0.00 "Dr";0.00 "Cr"').codes


def test_a_zero_that_stands_in_for_a_result_is_no_value():
    def sheet(*results):
        rows = [[name, 2, formula("=B2*2", a), formula("=B2-2", b)] for name, (a, b) in zip("xy", results, strict=True)]
        return xlsx(Data=[["item", "n", "twice", "rest"], *rows])

    found = read(sheet((0, 0), (0, 0)))
    assert (found.rows[0], found.codes) == (["x", "2", "=B2*2", "=B2-2"], {"missing_results!"})
    found = read(sheet((4, 0), (0, 0)))
    assert (found.rows[1], found.codes) == (["y", "2", "0", "0"], {"missing_results!"})
    assert "'twice'" not in found.text
    for real in (sheet((4, 0), (0, 1)), edited(sheet((0, 0), (0, 0)), b' fullCalcOnLoad="1"', b"")):
        assert (read(real).rows[0][3], read(real).codes) == ("0", set())
    array = book([["n", "m"], [1], [2]], lambda sheet, _: sheet.write_array_formula("B2:B3", "{=A2:A3}"))
    assert read(array).rows == [["1", "=A2:A3"], ["2", "="]]


def test_early_dates_and_digits_that_excel_does_not_show():
    cells = {
        (datetime.date(1850, 3, 4), "dd/mm/yyyy"): "1850-03-04",
        (datetime.datetime(1899, 1, 2, 6, 30), "d-mmm-yy h:mm"): "1899-01-02 06:30:00",
        (0, "dd/mm/yyyy"): "1900-01-00",
        (0.25, "h:mm"): "06:00:00",
        (-0.25, "h:mm"): "-6:00:00",
        (-3, '0 "days"'): "-3",
        0.7 - 0.4: "0.3",
        2.999999999999999: "3",
        0.123456789012345: "0.123456789012345",
        1234567890123456: "1234567890123456",
    }
    content = xlsx(Data=[["k", "v"], *(["k", cell] for cell in cells)])
    assert [row[1] for row in read(content, header=True, skip_rows=0).rows] == list(cells.values())
    # Other programs count from a day earlier.
    assert read(edited(content, b' rupBuild="4505"', b""), header=True, skip_rows=0).rows[0][1] == "1850-03-03"
    early = datetime.date(1903, 12, 25)
    mac = book([["day"]], lambda sheet, style: sheet.write(1, 0, early, style({"num_format": 14})), date_1904=True)
    assert read(mac).rows == [["1903-12-25"]]


def test_pages_of_notes_need_no_choice():
    data, prose = [["item", "n"], ["a", 1]], [["Stock"], ["Counted by hand on the last day."]]
    content = xlsx(Sheet1=prose, Data=data, Notes=[["Source", "Stores"], ["Unit", "Boxes"]])
    found = read(content)
    assert (found.options["sheet"], found.codes) == ("Data", {"other_tables"})
    assert "'Sheet1', 'Notes'" in found.text
    assert read(content, sheet="Data").codes == set()
    assert read(xlsx(Sheet1=prose, Empty=[])).options["sheet"] == "Sheet1"
    for other in ({"Notes": [["id", "note"], [1, "late"], [2, "lost"]]}, {"People": [["name"], ["Ann Lee"]]}):
        with fails("invalid_argument", "several sheets"):
            read(xlsx(Data=data, **other))


def test_xls_and_ods_tell_their_facts_too():
    workbook, stream = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Old")
    for column, name in enumerate(["region", "cost", "day"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, "North")
    cells = ["".join(map(ods_cell, ["region", "cost", "day"]))]
    spanned = ods_cell("North", 'office:value-type="string" table:number-rows-spanned="2"')
    for row, (first, currency) in enumerate([(spanned, "EUR"), ("<table:covered-table-cell/>", "USD")], 1):
        sheet.write(row, 1, row, xlwt.easyxf(num_format_str=f"[${currency}] 0"))
        sheet.write(row, 2, -363, xlwt.easyxf(num_format_str="M/D/YY"))
        cost = ods_cell("", f'office:value-type="currency" office:currency="{currency}" office:value="{row}"')
        cells.append(first + cost + ods_cell("", 'office:value-type="date" office:date-value="1899-01-01"'))
    sheet.row(2).hidden = True
    workbook.save(stream)
    start = b"><table:covered-table-cell/>"
    files = {"a.xls": stream.getvalue(), "a.ods": edited(ods(*cells), start, b' table:visibility="filter"' + start)}
    for name, content in files.items():
        found = read(content, name)
        assert found.rows == [["North", "1", "1899-01-01"], ["North", "2", "1899-01-01"]]
        assert found.codes == {"mixed_units!", "hidden_cells!"}


def test_an_encrypted_ods_is_not_called_damaged():
    manifest = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
    for member in ("content.xml", "encrypted-package"):
        with fails("source_unreadable", "password"):
            read(zipped({"META-INF/manifest.xml": manifest, member: b"\x8f\x01"}), "secret.ods")


def test_xlsb_is_read_within_the_same_limits():
    rows = {0: ["region", "n", "rate"], 1: ["North", 1.0, b"\x07"], 2: ["Old", 2.0, 0.1 + 0.2]}
    found = read(xlsb(rows, record(176, struct.pack("<4I", 1, 2, 0, 0))), "a.xlsb")
    assert (found.rows, found.codes) == ([["North", "1", "#DIV/0!"], ["North", "2", "0.3"]], {"hidden_cells!"})
    with fails("limit_exceeded", "stray cell"):
        read(xlsb({0: ["a"], 1_000_000: {16_000: "x"}}), "far.xlsb")
    with fails("source_unreadable", "damaged"):
        read(xlsb(rows, record(176, b"\1")), "cut.xlsb")


def test_a_query_repeats_only_the_cautions_that_concern_it(project):
    def change(sheet, style):
        sheet.write("B2", 120, style({"num_format": "[$€-407] 0"}))
        sheet.write("B3", 900, style({"num_format": "[$¥-411] 0"}))
        sheet.set_row(3, options={"hidden": True})
        sheet.set_column("D:D", options={"hidden": True})

    rows = [["trip", "cost", "days", "old"], ["Lyon", 0, 2, 1], ["Osaka", 0, 5, 1], ["Bern", 8, 4, 1]]
    project.load("trips.xlsx", book(rows, change))
    hidden = message(project.api.query_sql("SELECT SUM(TRY_INTEGER(days)) FROM trips"), "hidden_cells")
    shown = "FROM trips WHERE " + hidden.partition("WHERE ")[2].removesuffix(".")
    result = project.api.query_sql(f"SELECT SUM(TRY_INTEGER(days)) {shown}")
    assert (result["rows"], codes(result)) == ([[7]], set())
    assert codes(project.api.query_sql(f"SELECT SUM(TRY_INTEGER(cost)) {shown}")) == {"mixed_units"}
    assert codes(project.api.query_sql(f"SELECT * {shown}")) == {"mixed_units", "hidden_cells"}


def test_the_name_of_a_table_chooses_its_sheet():
    def table(sheet, *_):
        sheet.add_table("A1:B2", {"name": "Stock", "columns": [{"header": "item"}, {"header": "n"}]})

    content = xlsx(Other=[["x", "y"], [1, 2]], Store=[[table], ["a", 1]])
    assert read(content, range="stock").rows == [["a", "1"]]


def test_marks_follow_a_table_under_two_header_rows_and_beside_another():
    rows = [
        ["Item", "Qty", None, "Shop", "Q1", None, "Q2", None],
        ["Bolt", 4, None, None, "In", "Out", "In", "Out"],
        ["Nut", 10, None, "Oak", 1, 2, 3, 4],
        ["Pin", 7, None, "Elm", 5, 6, 7, 8],
        [None, None, None, "Ash", 9, 8, 7, 6],
    ]

    def hide(sheet, _):
        sheet.set_row(4, options={"hidden": True})
        sheet.set_column("G:G", options={"hidden": True})

    table = read(book(rows, hide, at=(1, 1)), range="E2:I6")
    assert (table.names, len(table.rows)) == (["Shop", "Q1 In", "Q1 Out", "Q2 In", "Q2 Out"], 3)
    hidden_row, hidden_column = (caution["message"] for caution in table.cautions)
    assert ("'Elm'" in hidden_row, "'Q1 Out'" in hidden_column) == (True, True)
    assert table.receipt["records"] == sum(table.receipt[name] for name in ("data", "header", "blank", "set_aside"))
