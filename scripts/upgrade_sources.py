"""Files in every format, and imports with every read option, that release 9c3aac4 knew."""

import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path

import duckdb
import xlwt

from tests.support.formats import COMPRESS, ods, ods_cell, parquet, write_table, xlsx, zipped
from tests.support.servers import Document

NAMES = ["id", "day", "amount", "city"]
DELIMITERS = {"csv": ",", "tsv": "\t", "tab": "\t", "psv": "|", "txt": ";", "dat": ","}
ALIASES = {"ndjson": "jsonl", "pq": "parquet", "xlsm": "xlsx", "sqlite3": "sqlite", "db": "sqlite", "ddb": "duckdb"}
ALIASES |= {"csv.gzip": "csv.gz", "csv.zstd": "csv.zst"}
WRITTEN = ["json", "jsonl", "parquet", "xlsx", "ods", "sqlite", "duckdb", "zip", *(f"csv.{end}" for end in COMPRESS)]
TYPED = """
SELECT 12345678901234567890.10::DECIMAL(38, 2) AS exact, 0.1::FLOAT AS small, 1e300 AS big, DATE '2025-01-31' AS day,
    TIMESTAMPTZ '2025-01-31 10:00:00+01' AS moment, TIME '09:30' AS clock, 'ab'::BLOB AS bytes, true AS flag,
    {'a': 1, 'b': {'c': 'x'}} AS struct, [1, NULL] AS list, MAP {'k': 1} AS map, '' AS empty, NULL::INT AS missing
"""
CASTS = """whole;german;money;share;answer;french;uk;us;stamp;zip;order_date
3.0;1.234,50;$1,234.50;12%;yes;oui;31/01/2025;1/31/2025 1:05 PM;2025-01-31T10:00:00+01:00;00501;20250131
-7;2,25;($5.00);0.5%;no;non;01/02/2025;2/1/2025 11:00 AM;2025-02-01T00:00:00Z;02134;20250201
"""
# Each cell's name, value and number format.
CELLS = [
    ("date", date(2025, 1, 31), "yyyy-mm-dd"),
    ("moment", datetime(2025, 1, 31, 9, 30), "yyyy-mm-dd hh:mm"),
    ("clock", time(9, 30), "hh:mm"),
    ("duration", timedelta(hours=36) / timedelta(days=1), "[h]:mm:ss"),
    ("whole", 10.0, "0.00"),
    ("share", 0.12, "0%"),
    ("money", 1234.5, "$#,##0.00"),
    ("zip", 501, "00000"),
    ("zip4", 21340001, "00000-0000"),
    ("tiny", 1.5e-9, "General"),
    ("code", "00123", "@"),
    ("lines", 'a "b",\nc & <d>', "General"),
    ("flag", True, "General"),
]
REPORT = [["Sales report"], [], ["city", "amount"], ["Oslo", 10], ["Rome", "-"], ["Bonn", 5], ["Total", 15]]
ODS_CELLS = {
    "zip": ods_cell("00501", 'office:value-type="float" office:value="501"'),
    "day": ods_cell("31.01.25", 'office:value-type="date" office:date-value="2025-01-31"'),
    "clock": ods_cell("09:30", 'office:value-type="time" office:time-value="PT09H30M00S"'),
    "share": ods_cell("12%", 'office:value-type="percentage" office:value="0.12"'),
    "flag": ods_cell("TRUE", 'office:value-type="boolean" office:boolean-value="true"'),
}
# Text files, each with the option that it needs.
WITH_OPTIONS: list[tuple[bytes, Document]] = [
    ("city,n\nŁódź,1\nKraków,2\n".encode("cp1250"), {"encoding": "cp1250"}),
    ("city\tn\nTromsø\t1\n".encode("utf-16"), {"encoding": "utf-16"}),
    (b"a;b,c\n1;2,3\n4;5,6\n", {"delimiter": ";"}),
    (b"a\tb\n1\t2\n", {"delimiter": "tab"}),
    (b"a  b\n1   2\n3 4\n", {"delimiter": "space"}),
    (b"a, b\n1, x\n2, y\n", {"delimiter": ", "}),
    (b"a,b\n'x,y',1\n", {"quote": "'"}),
    (b'a,b\n"x,1\ny",2\n', {"quote": ""}),
    (b'a,b\n"x\\"y",1\n', {"escape": "\\"}),
    (b"Ann,Oslo\nBo,Rome\n", {"header": False}),
    (b"2024,2025\n1,2\n3,4\n", {"header": True}),
    (b"x,y\na,b\n1,2\n", {"skip_rows": 1}),
    (b"Title\na,b\n1,2\n", {"skip_rows": 0}),
    (b"a,b\nx,1\ny,2\nz,9\n", {"skip_footer": 1}),
    (b"a,b\nx,1\ny,2\nTotal,3\n", {"skip_footer": 0}),
    (b"a,b\n-,NA\n?,2\n", {"null_markers": ["-", "?"]}),
    (b'[{"a": "", "b": null}, {"a": "NA", "b": 1}]', {"null_markers": []}),
    ('[{"city": "Tromsø"}]'.encode("cp1252"), {"encoding": "cp1252"}),
]


def rows(label: str) -> list[list[str | None]]:
    """`label` makes each file's content its own, so that no import stands in for another."""
    return [["1", "2025-01-31", "10.50", "Tromsø"], ["2", "2025-02-01", None, label], ["3", None, "4", "Oslo"]]


def delimited(label: str, delimiter: str = ",") -> bytes:
    return "".join(delimiter.join(cell or "" for cell in row) + "\n" for row in [NAMES, *rows(label)]).encode()


def xls() -> bytes:
    book, stream = xlwt.Workbook(), BytesIO()
    cells, report = book.add_sheet("Cells"), book.add_sheet("Report")
    for column, (name, value, form) in enumerate(CELLS):
        cells.write(0, column, name)
        cells.write(1, column, value, xlwt.easyxf(num_format_str=form))
    for number, row in enumerate(REPORT):
        for column, value in enumerate(row):
            report.write(number, column, value)
    book.save(stream)
    return stream.getvalue()


def workbook() -> bytes:
    def hidden(sheet, row, column):
        sheet.write(row, column, "Rome")
        sheet.set_row(row, options={"hidden": True})

    return xlsx(
        Cells=[[name for name, _, _ in CELLS], [(value, form) for _, value, form in CELLS]],
        Report=REPORT,
        Marks=[
            [None, "city", "amount"],
            [None, lambda sheet, *_: sheet.merge_range("B2:B3", "Oslo"), 1],
            [None, lambda *_: None, lambda sheet, *at: sheet.write_formula(*at, "=C2*7", None, 7)],
            [None, hidden, lambda sheet, *at: sheet.write_formula(*at, "=1/0", None, "#DIV/0!")],
        ],
    )


def write_shop(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "shop.sqlite")) as db:
        db.executescript(
            "CREATE TABLE firms (id INTEGER PRIMARY KEY, logo BLOB); INSERT INTO firms VALUES (1, x'00ff'), (2, '');"
            "CREATE TABLE orders (firm REFERENCES firms, amount REAL); INSERT INTO orders VALUES (1, 0.1), (1, 3);"
        )


def write_sources(folder: Path) -> list[Document]:
    """Returns the arguments of each import."""
    for end, delimiter in DELIMITERS.items():
        (folder / f"plain.{end}").write_bytes(delimited(end, delimiter))
    for end, like in ({end: end for end in WRITTEN} | ALIASES).items():
        write_table(folder / f"draft.{like}", NAMES, rows(end))
        (folder / f"draft.{like}").rename(folder / f"plain.{end}")
    parquet(folder / "typed.parquet", TYPED)
    with duckdb.connect(folder / "shop.duckdb") as duck:
        duck.execute(f"CREATE SCHEMA old; CREATE TABLE old.typed AS {TYPED}; CREATE TABLE t AS SELECT 1 AS id")
    write_shop(folder)
    files = {
        "casts.csv": CASTS.encode(),
        "nested.jsonl": b'{"n": 1.10, "user": {"id": 7}, "tags": [1, {"a": 2}]}\n{"n": 1e400, "late": {}}\n',
        "wrapped.json": b'{"page": 1, "people": [{"id": 1}], "pets": [{"id": 2}, {"id": 3}]}',
        "book.xlsx": workbook(),
        "book.xls": xls(),
        "cells.ods": ods("".join(map(ods_cell, ODS_CELLS)), "".join(ODS_CELLS.values()), repeated=2),
        "2025.zip": zipped({"sales.csv": delimited("a"), "b.csv": delimited("b"), "book.xlsx": workbook()}),
        "bare.gz": COMPRESS["gz"](b'{"id": 1}\n'),
        "parts/1.csv": delimited("first"),
        "parts/deep/2.jsonl": b'{"ID": 9, "extra": "x"}\n',
    }
    imports: list[Document] = []
    for number, (content, options) in enumerate(WITH_OPTIONS):
        path = f"option_{number}.{'json' if content.startswith(b'[') else 'csv'}"
        files[path] = content
        imports.append({"path": path, **options})
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    sheets = {
        "book.xlsx": ["Cells", "Report", "Marks"],
        "book.xls": ["Cells", "Report"],
        "shop.sqlite": ["firms", "orders"],
        "shop.duckdb": ["old.typed", "t"],
        "wrapped.json": ["pets"],
        "2025.zip": ["b.csv", "book.xlsx/Report"],
    }
    whole = ["typed.parquet", "casts.csv", "nested.jsonl", "cells.ods", "bare.gz", "2025.zip/sales.csv", "parts/**/*"]
    return [
        *imports,
        *({"path": path} for path in [*whole, *sorted(file.name for file in folder.glob("plain.*"))]),
        *({"path": path, "sheet": sheet} for path, names in sheets.items() for sheet in names),
        {"path": "book.xlsx", "sheet": "Report", "table": "every_row", "skip_rows": 2, "skip_footer": 0},
        {"path": "book.xls", "sheet": "Report", "header": False, "skip_rows": 3, "null_markers": ["-"]},
        {"path": "plain.ods", "header": False, "skip_footer": 1},
    ]


def write_example_files(folder: Path) -> None:
    """The files that the release's manual names, and does not bring."""
    write_shop(folder)
    (folder / "prices.csv").write_bytes("city,price\nŁódź,1\n".encode("cp1250"))
    (folder / "2025.zip").write_bytes(zipped({"sales.csv": delimited("a"), "book.xlsx": xlsx(North=REPORT)}))
    (folder / "sales").mkdir()
    (folder / "sales/2025-01.csv.gz").write_bytes(COMPRESS["gz"](delimited("January")))
    for name in ("old", "new"):
        (folder / f"{name}.csv").write_bytes(delimited(name))
