"""Previews and imports of workbooks, against a bare python-calamine read and the import of the same rows as CSV."""

import argparse
import csv
import datetime
import statistics
import sys
import time
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from python_calamine import CalamineWorkbook

from benchmarks.data import WORK
from benchmarks.harness import describe_peaks, peak_memory, serve, verdict
from tests.support.formats import xlsx
from tests.support.sales import lines

_SHEET, _STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
_DAY_0 = datetime.date(1899, 12, 30)


def sales(rows: int, columns: int) -> Iterator[list[str]]:
    """The sales file's rows, widened with its columns from earlier rows."""
    source = csv.reader(lines(rows))
    header = next(source)
    yield [f"{header[index % 7]}_{index // 7}" for index in range(columns)]
    wide: list[str] = []
    for row in source:
        yield (wide := (row + (wide or row * columns))[:columns])


def write_workbook(file: Path, rows: Iterator[list[str]], is_inline: bool) -> None:
    """With Excel's own markup: styled dates and amounts, 17 digits to a fraction, and spans on each row."""
    shared: dict[str, int] = {}

    def cell(place: str, text: str) -> str:
        if text.isdecimal():
            return f'<c r="{place}"><v>{text}</v></c>'
        if text[4:5] == "-":
            return f'<c r="{place}" s="1"><v>{(datetime.date.fromisoformat(text) - _DAY_0).days}</v></c>'
        if text[0].isdecimal():
            return f'<c r="{place}" s="2"><v>{float(text):.17g}</v></c>'
        if is_inline:
            return f'<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>'
        return f'<c r="{place}" t="s"><v>{shared.setdefault(text, len(shared))}</v></c>'

    with (
        zipfile.ZipFile(BytesIO(xlsx(Sales=[["text", (1, "yyyy-mm-dd"), (1, "$#,##0.00")]]))) as model,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive,
    ):
        for name in set(model.namelist()) - {_SHEET, _STRINGS}:
            archive.writestr(name, model.read(name))
        with archive.open(_SHEET, "w") as part:
            part.write(model.read(_SHEET).partition(b"<dimension")[0] + b"<sheetData>")
            for number, row in enumerate(rows, 1):
                cells = "".join(cell(f"{chr(65 + index)}{number}", text) for index, text in enumerate(row) if text)
                part.write(f'<row r="{number}" spans="1:{len(row)}">{cells}</row>'.encode())
            part.write(b"</sheetData></worksheet>")
        items = "".join(f"<si><t>{text}</t></si>" for text in shared)
        archive.writestr(_STRINGS, model.read(_STRINGS).partition(b" count=")[0] + f">{items}</sst>".encode())


def sales_folder(rows: int, columns: int, strings: str) -> Path:
    """A folder with the same rows in `sales.xlsx` and `sales.csv`, written on first use."""
    folder = WORK / f"workbook-{rows}-{columns}-{strings}"
    if not (folder / "sales.xlsx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "sales.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows(sales(rows, columns))
        write_workbook(folder / ".partial", sales(rows, columns), strings == "inline")
        (folder / ".partial").replace(folder / "sales.xlsx")
    return folder


def bare_read(file: Path) -> float:
    start = time.perf_counter()
    with CalamineWorkbook.from_path(file) as book:
        for _ in book.get_sheet_by_index(0).iter_rows():
            pass
    return time.perf_counter() - start


def timed(tool: str, file: Path, rows: int) -> tuple[float, float]:
    """Seconds, and the largest process in MB. The server is new, but one call has started its reader."""
    with serve(file.parent) as server, peak_memory(server.process) as peaks:
        server.client.timed("query_sql", sql="SELECT 1")
        seconds, result = server.client.timed(tool, path=file.name)
    if result["row_count"] != rows if tool == "import_source" else len(result["rows"]) != 5:
        sys.exit(f"The result is wrong: {result}")
    print(f"  {tool} of {file.name}: {seconds:.2f} s; {describe_peaks(peaks)}", flush=True)
    return seconds, max(peaks.values())


def large_sheet(rows: int, columns: int, strings: str, repeat: int) -> list[bool]:
    folder = sales_folder(rows, columns, strings)
    book = folder / "sales.xlsx"
    calls = (("import_source", folder / "sales.csv"), ("import_source", book), ("inspect_source", book))
    runs = [(bare_read(book), *(timed(tool, file, rows)[0] for tool, file in calls)) for _ in range(repeat)]
    bare, as_csv, imported, preview = map(statistics.median, zip(*runs, strict=True))
    shape = f"{rows:,} x {columns}, {strings} strings"
    print(f"{shape}: calamine {bare:.2f} s, CSV {as_csv:.2f} s, import {imported:.2f} s, preview {preview:.2f} s")
    return [
        verdict("import against calamine and CSV together", imported / (bare + as_csv), 1.5),
        verdict("preview against the import", preview / imported, 0.2),
    ]


def stray_cell() -> list[bool]:
    """A small table with a cell at AT1048576, against the same with that cell at AT30."""
    (folder := WORK / "workbook-stray").mkdir(parents=True, exist_ok=True)
    for place in ("AT30", "AT1048576"):
        stray = [lambda sheet, *_, place=place: sheet.write(place, "x")]
        (folder / f"{place}.xlsx").write_bytes(xlsx(Sales=[*sales(20, 7), stray]))

    def median_run(tool: str, place: str) -> tuple[float, float]:
        return sorted(timed(tool, folder / f"{place}.xlsx", 21) for _ in range(3))[1]

    near = median_run("import_source", "AT30")
    met = []
    for tool in ("inspect_source", "import_source"):
        far = median_run(tool, "AT1048576")
        met.append(verdict(f"{tool} with the far cell, against the import with the near: time", far[0] / near[0], 3))
        met.append(verdict("the same: memory", far[1] / near[1], 1.5))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument(
        "--columns", type=int, nargs="*", default=[7, 20], help="up to 26; none for the stray cell only"
    )
    parser.add_argument("--strings", choices=("shared", "inline"), nargs="+", default=["shared", "inline"])
    parser.add_argument("--repeat", type=int, default=1, help="runs of each call, whose median counts")
    options = parser.parse_args()
    met = stray_cell()
    for strings in options.strings:
        for columns in options.columns:
            met += large_sheet(options.rows, columns, strings, options.repeat)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
