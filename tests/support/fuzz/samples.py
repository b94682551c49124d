"""A small, sound file for each of our readers. Each is the same on every run, so that a seed repeats its case."""

import datetime
import gzip
import io
import json
import sqlite3
import struct
import tempfile
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import xlsxwriter
import xlwt

from tests.support.formats import COMPRESS, members_of, ods, ods_cell, parquet, zipped
from tests.support.packed import FILES, record, wide, xlsb

PACKERS = COMPRESS | {"gz": partial(gzip.compress, mtime=0)}
_ROWS = [["region", "cost", "day"], ["North", 1.5, 45000.25], ["Zoë & <Co>", -2.0, 61.0], ["Total", -0.5, 0.5]]
_LONG = [[f"h{n}" for n in range(50)], *([n, *[None] * 48, "x"] for n in range(1100))]  # A preview stops within it.


def _xlsx(rows: list[list], is_inline: bool = False) -> bytes:
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"constant_memory": is_inline}) as book:
        book.set_properties({"created": datetime.datetime(2025, 1, 1)})
        sheet = book.add_worksheet("Data")
        for column, form in enumerate([{"indent": 1}, {"num_format": "[$€-407] 0.0"}, {"num_format": "d/m/yy h:mm"}]):
            sheet.set_column(column, column, 9, book.add_format(form), {"hidden": column == 2})
        sheet.set_row(2, options={"hidden": True, "level": 1})
        if not is_inline:
            sheet.merge_range("A5:A6", "South")
            sheet.add_table("A1:C4", {"name": "Costs"})
            sheet.write_rich_string("C5", "a", book.add_format({"bold": True}), "b")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        sheet.write_formula(len(rows), 1, "=SUM(B2:B3)", None, -0.5)
        sheet.write_boolean(len(rows) + 1, 1, True)
    return stream.getvalue()


def _xls() -> bytes:
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for number, row in enumerate(_ROWS):
        for column, form in enumerate(["General", "[$EUR] 0", "M/D/YY"]):
            sheet.write(number, column, row[column], xlwt.easyxf(num_format_str=form))
    sheet.write_merge(4, 5, 0, 0, "South")
    sheet.write(4, 1, xlwt.Formula("B2+B3"))
    sheet.row(2).hidden, sheet.row(2).level, sheet.col(2).hidden = True, 1, True
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def _xlsb() -> bytes:
    cells = [(7, bytes(4)), (2, struct.pack("<i", 4939)), (5, struct.pack("<d", 45000.5))]
    after = record(0, struct.pack("<I13x", 4))
    after += b"".join(record(kind, struct.pack("<II", n, n) + data) for n, (kind, data) in enumerate(cells))
    after += record(176, struct.pack("<4I", 4, 5, 0, 0)) + record(60, struct.pack("<4IH", 2, 2, 9, 0, 1))
    styles = record(44, struct.pack("<H", 200) + wide("[h]:mm")) + record(617)
    styles += b"".join(record(47, struct.pack("<2xH7xB4x", form, 1)) for form in (0, 200, 22))
    shared = {"xl/styles.bin": styles, "xl/sharedStrings.bin": record(19, b"\0" + wide("South"))}
    return zipped(members_of(xlsb(dict(enumerate(_ROWS)), after)) | shared)


def _ods() -> bytes:
    typed = [
        'office:value-type="currency" office:currency="EUR" office:value="1.5" table:number-rows-spanned="2"',
        'office:value-type="date" office:date-value="2025-01-31T09:00:00" table:formula="of:=NOW()"',
        'office:value-type="time" office:time-value="PT09H30M00S" table:number-columns-spanned="1"',
    ]
    spaced = '<table:table-cell table:number-columns-repeated="2"><text:p>a<text:s text:c="2"/>b</text:p>'
    last = f"<table:covered-table-cell/>{spaced}</table:table-cell>"
    rows = "".join(map(ods_cell, _ROWS[0])), "".join(ods_cell("1", each) for each in typed), last
    return ods(*rows, repeated=2)


def _sqlite() -> bytes:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA page_size = 512")
        db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, who TEXT REFERENCES t (id), cost REAL, data BLOB)")
        db.execute("INSERT INTO t VALUES (1, 'Zoë', 1.5, x'00ff'), (2, NULL, -2, NULL)")
        return db.serialize()


def _parquet() -> bytes:
    values = (
        "range AS id, 'Zoë' AS who, 1.5 AS cost, TIMESTAMP '2025-01-31 09:00' AS at, [range] AS list, {'a': 1} AS s"
    )
    with tempfile.TemporaryDirectory() as folder:
        parquet(file := Path(folder, "a.parquet"), f"SELECT {values} FROM range(3)")
        return file.read_bytes()


def _texts() -> list[tuple[str, str]]:
    objects = [{"id": n, "to": {"city": "Zoë", "at": [1.5, None]}, "ok": True} for n in range(3)]
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    cells = '<Cell ss:Index="1" ss:MergeAcross="0" ss:MergeDown="0"><Data ss:Type="String">{}</Data></Cell>'
    cells += '<Cell><Data ss:Type="Number">{}</Data></Cell>'
    rows = "".join(f'<Row ss:Index="{n}" ss:Span="0">{cells.format(*row)}</Row>' for n, row in enumerate(_ROWS[:2], 1))
    sheet = (
        f'<Worksheet ss:Name="Data"><Table><Column ss:Index="2" ss:Span="1" ss:Hidden="1"/>{rows}</Table></Worksheet>'
    )
    page = '<tr><th colspan="2">a</th><th>b</th></tr><tr><td rowspan="2">1</td><td>2<br/>3</td><td>&amp;</td></tr>'
    return [
        ("a.json", json.dumps({"meta": {"n": 3}, "data": objects})),
        ("a.json", json.dumps({"columns": _ROWS[0], "data": _ROWS[1:]})),
        ("a.json", json.dumps({"a": [1, 2], "b": ["x", None]})),
        ("a.json", json.dumps({"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": "y"}})),
        ("a.jsonl", "\n".join(map(json.dumps, objects))),
        ("a.html", f'<meta charset="utf-8"/><table><caption>T</caption>{page}<tr><td>4</td><td>5</td></tr></table>'),
        ("a.xml", '<?xml version="1.0" encoding="utf-8"?><r>' + '<p id="1"><to><c>x</c><c>y</c></to></p>' * 3 + "</r>"),
        ("a.xml", f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}">{sheet}</Workbook>'),
    ]


@cache
def sound_files() -> list[tuple[str, bytes]]:
    """Names and contents. The workbooks are repeated, so that they get most of the cases."""
    books = [("a.xlsx", _xlsx(_ROWS)), ("a.xlsx", _xlsx(_ROWS, is_inline=True))]
    books += [("a.xls", _xls()), ("a.xlsb", _xlsb()), ("a.ods", _ods())]
    others = [(name, text.encode()) for name, text in _texts()] + [(name, make()) for name, make in FILES.items()]
    # Avro ends each block with a random marker, which would keep a seed from repeating its case.
    others = [(name, data.replace(data[-16:], bytes(16)) if name == "a.avro" else data) for name, data in others]
    others += [("a.sqlite", _sqlite()), ("a.parquet", _parquet())]
    return [*books * 5, ("a.xlsx", _xlsx(_LONG, is_inline=True)), *others]
