"""A sheet's cells, however its file writes them and however far apart they lie, and previews of long sheets."""

import datetime
import io
import random
import re
import struct
import zipfile

import pytest
import xlsxwriter
import xlwt
from python_calamine import CalamineWorkbook

from tabulite_mcp.reading.opening import open_table
from tabulite_mcp.reading.readers import sheet_xml
from tabulite_mcp.reading.readers.sheet_styles import EPOCH_1900, shown_number, style_of
from tabulite_mcp.specs.options import ReadOptions
from tests.reading.readers.test_sheets import book, edited, read
from tests.support import fails
from tests.support.formats import members_of, ods, ods_cell, xlsx, zipped
from tests.support.packed import record, wide, xlsb

SHEET = "xl/worksheets/sheet1.xml"
TEXTS = ["a", " pad ", "x,y", 'q"r', "l\nm", "c\r\nd", "<row> & </c>", "_x0041_", "é€😀", "007", "\x01"]


def rewritten(content, change):
    """After `change` to the XML of the sheet and the shared strings."""
    parts = members_of(content)
    return zipped(parts | {name: change(parts[name]) for name in (SHEET, "xl/sharedStrings.xml") if name in parts})


def of_cells(*cells):
    """The column `v`, with one of these cells in each row."""
    rows = "".join(f"<row><c><v>{n}</v></c>{cell.replace('@', f'B{n}')}</row>" for n, cell in enumerate(cells, 2))
    content = edited(xlsx(Data=[["k", "v"]]), b"</sheetData>", f"{rows}</sheetData>".encode())
    return [row[1] for row in read(content, header=True, skip_rows=0).rows]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: re.sub(rb'<(c|row) r="\w+"', rb"<\1", xml),
        lambda xml: re.sub(rb'<c (r="\w+") ([^>/]*)', rb"<c \2 \1", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: re.sub(rb"(<(?:c|row|v|/c|/row|si)\b)", rb"\n  \1", xml),
        lambda xml: xml.replace(b"</row>", b'<!-- <c r="A2"><v>9</v></c> --></row>'),
        lambda xml: re.sub(rb"(?s)<row.*</row>", lambda rows: b"".join(re.split(b"(?=<row)", rows[0])[::-1]), xml),
    ],
    ids=["as written", "no places", "place last", "prefixed", "indented", "comments", "rows reversed"],
)
@pytest.mark.parametrize("is_inline", [False, True])
def test_any_markup_gives_the_same_cells(change, is_inline, monkeypatch):
    monkeypatch.setattr(sheet_xml, "_BLOCK", 97)
    rows = [["text", "n", "flag"], *([text, n + 0.5, n % 2 == 0] for n, text in enumerate(TEXTS))]
    content = rewritten(book(rows, lambda *_: None, constant_memory=is_inline), change)
    assert read(content).rows == [[text, str(n), str(flag).lower()] for text, n, flag in rows[1:]]


def test_cells_that_other_programs_write():
    cells = {
        '<c r="@" t="inlineStr"><is><t> a </t></is></c>': "a",
        '<c r="@"><is><t>007</t></is></c>': "007",
        '<c r="@" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r><rPh><t>z</t></rPh></is></c>': "ab",
        '<c r="@" t="inlineStr"><is><t><![CDATA[a<b]]></t></is></c>': "a<b",
        '<c r="@" t="str"><f>"x"</f><v> &lt;_x000D_</v></c>': " <\r",
        '<c r="@" t="d"><v>2020-01-02T03:04:05</v></c>': "2020-01-02 03:04:05",
        '<c r="@" t="e"><v>#N/A</v></c>': "#N/A",
        '<c r="@"><v>1.0E3</v></c>': "1000",
        '<c r="@"><v>-12.05</v></c>': "-12.05",
        '<c r="@"><v>12.50</v></c>': "12.5",
        '<c r="@"><v>untyped</v></c>': "untyped",
        '<c r="@"><f>1&lt;2</f><v/></c>': "=1<2",
        '<c r="@" t="s"><v></v></c>': None,
    }
    assert of_cells(*cells) == list(cells.values())


@pytest.mark.parametrize(
    "cell",
    ['<c r="@" t="s"><v>9</v></c>', '<c r="@" t="s"><v>-1</v></c>', '<c r="@"><v>1</v>', "<y:c><y:v>1</y:v></y:c>"],
)
def test_a_cell_that_cannot_be_read_is_never_passed_over(cell):
    with fails("source_unreadable", "damaged"):
        of_cells(cell)


def test_damage_to_shared_strings_is_noticed(monkeypatch):
    monkeypatch.setattr(sheet_xml, "_BLOCK", 97)
    content, stream = xlsx(Data=[["k"], ["North"]], Other=[[f"text {n}"] for n in range(500)]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(stream, "w") as stored:
        for name in source.namelist():
            stored.writestr(name, source.read(name))
    with fails("source_unreadable", "damaged"):
        read(stream.getvalue().replace(b"North", b"South"), sheet="Data")


@pytest.mark.parametrize("is_1904", [False, True])
def test_dates_agree_with_another_reader(is_1904):
    draw = random.Random(1)
    days = [1, 59, 60, 61, 45000.9999999999, *(draw.uniform(1, 90_000) for _ in range(30))]
    formats = [14, 21, 22, 31, 57, "mm", "d/m/yy h:mm", '"a;b" d', "h:mm AM/PM"]

    def write(sheet, style):
        for column, form in enumerate(formats):
            sheet.write_column(0, column, days, style({"num_format": form}))

    content = book([], write, date_1904=is_1904)
    expected = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()
    assert all(isinstance(cell, datetime.date) for row in expected for cell in row)
    assert read(content, header=False).rows == [list(map(str, row)) for row in expected]


def test_a_chart_sheet_needs_no_choice_and_a_lost_sheet_is_damage():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        workbook.add_worksheet("Data").write_column(0, 0, ["n", 1])
        (chart := workbook.add_chart({"type": "bar"})).add_series({"values": "=Data!$A$2:$A$2"})
        workbook.add_chartsheet("Chart").set_chart(chart)
    assert read(stream.getvalue()).rows == [["1"]]
    with fails("source_unreadable", "damaged"):
        read(edited(stream.getvalue(), b'r:id="rId2"', b'r:id="lost"'))


def test_xlsb_cells_of_each_kind():
    def cell(kind, column, data):
        return record(kind, struct.pack("<II", column, 0) + data)

    cells = cell(7, 1, struct.pack("<I", 1)) + cell(4, 2, b"\1") + cell(2, 3, struct.pack("<i", 1234 << 2 | 3))
    cells += cell(8, 4, wide("made") + bytes(10)) + cell(9, 5, struct.pack("<d", 2.0) + bytes(10))
    with zipfile.ZipFile(io.BytesIO(xlsb({0: ["a"]}))) as archive:
        parts = {name: archive.read(name).replace(record(146), cells + record(146)) for name in archive.namelist()}
    parts["xl/sharedStrings.bin"] = record(19, b"\0" + wide("no")) + record(19, b"\0" + wide("é"))
    assert read(zipped(parts), "a.xlsb", header=False).rows == [["a", "é", "true", "12.34", "made", "2"]]


def test_an_ods_cell_holds_its_paragraphs_and_not_its_comment():
    text = (
        '<table:table-cell office:value-type="string"><office:annotation><text:p>note</text:p></office:annotation>'
        '<text:p>a<text:s text:c="2"/><text:span>b</text:span><text:tab/></text:p><text:p>c</text:p></table:table-cell>'
    )
    time = ods_cell("9:30", 'office:value-type="time" office:time-value="PT09H30M00S"')
    time += ods_cell("36:00", 'office:value-type="time" office:time-value="PT36H00M00S"')
    assert read(ods(text + time), "a.ods", header=False).rows == [["a  b\t\nc", "09:30:00", "36:00:00"]]


@pytest.mark.parametrize(
    ("code", "text"), [("#,##0 USD", "45000"), ("USD 0.00", "45000"), ("0 days", "45000"), ("d.m.20yy", "2023-03-15")]
)
def test_the_letters_of_a_unit_do_not_make_a_date(code, text):
    assert shown_number(45000.0, style_of(200, {200: code}, 0), EPOCH_1900) == text


def far_apart(extension):
    """A small table, and a cell at the foot of the sheet and 200 columns along."""
    rows = [["item", "n"], ["a", 1.0], ["b", 2.0], ["c", 3.0]]
    if extension == "xlsx":
        stray = b'<row r="9" s="1"/><row r="1048576"><c r="GS1048576"><v>1</v></c></row></sheetData>'
        return edited(edited(xlsx(Data=rows), b"</sheetData>", stray), b'ref="A1:B4"', b'ref="A1:XFD1048576"')
    if extension == "xlsb":
        return xlsb(dict(enumerate(rows)) | {1_048_575: {200: 1.0}})
    if extension == "ods":
        stray = '<table:table-cell table:number-columns-repeated="200"/>' + ods_cell("1")
        content = ods(*(ods_cell(a) + ods_cell(str(b).removesuffix(".0")) for a, b in rows), "<gap/>", stray)
        return edited(content, b'"1"><gap/>', b'"1048571">')
    workbook, stream = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Data")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    sheet.write(65_535, 200, 1)
    workbook.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("extension", ["xlsx", "xlsb", "ods", "xls"])
def test_the_gap_above_a_stray_cell_is_not_filled(extension, tmp_path):
    (file := tmp_path / f"far.{extension}").write_bytes(far_apart(extension))
    with open_table(file.name, file, ReadOptions(), tmp_path) as opened:
        text = opened.table.file.read_text(encoding="utf-8")
    lines = text.splitlines()
    assert (len(lines), lines[3].rstrip(","), lines[-1]) == (
        2**16 if extension == "xls" else 2**20,
        "c,3",
        "," * 200 + "1",
    )
    assert len(text) < 2 * len(lines)


def test_a_range_leaves_out_a_cell_past_the_limit_of_columns():
    content = book([["item", "n"], ["a", 1]], lambda sheet, _: sheet.write("XFD5000", "x"))
    with fails("limit_exceeded", "stray cell", "range"):
        read(content)
    assert read(content, range="A1:B").rows == [["a", "1"]]


def test_a_preview_of_a_long_sheet_has_its_merges_and_says_where_it_stopped(project):
    def change(sheet, _):
        sheet.merge_range("A2:A3", "North")
        sheet.write_row("A1300", ["late", "name"])

    rows = [[f"h{n}" for n in range(50)], *([None, n] for n in range(1, 1400))]
    (project.source / "long.xlsx").write_bytes(book(rows, change))
    preview = project.api.inspect_source("long.xlsx")
    assert [row[:2] for row in preview["rows"][:2]] == [["North", "1"], ["North", "2"]]
    assert "first 1,000 rows" in preview["note"]
    preview = project.api.inspect_source("long.xlsx", range="A1300:B")
    assert (preview["columns"], "note" in preview) == (["late", "name"], False)
    assert project.api.import_source("long.xlsx")["row_count"] == 1399
