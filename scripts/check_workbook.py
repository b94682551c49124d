"""Open a report in LibreOffice: each cell must show what the same report's page shows, and each chart must be drawn.

It leaves the workbook as a PDF in `build/`, to be looked at.
"""

import csv
import html
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tabulite_mcp import Tabulite

ROOT = Path(__file__).resolve().parents[1]
# Comma, double quote, UTF-8; each cell as it is shown; a file for each sheet.
_AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true,false,false,-1"
_STORED = """id,zip,day,price,rate,note
1001,02134,01/15/2025,"$1,200.50",12.5%,=1+1
1002,10001,02/28/2025,($3.25),7%,東京
"""
_MONTHLY = """SELECT strftime('%Y-%m', TRY_DATE(order_date)) AS month, channel, SUM(TRY_REAL(revenue)) AS revenue
FROM sales WHERE strftime('%m', TRY_DATE(order_date)) NOT IN ('06', '07') GROUP BY 1, 2"""
_CHANNELS = "SELECT channel, AVG(TRY_REAL(revenue)) AS mean, COUNT(*) AS orders FROM sales GROUP BY 1 ORDER BY 2 DESC"
_POINTS = "SELECT TRY_INTEGER(quantity) AS quantity, TRY_REAL(revenue) AS revenue FROM sales LIMIT 40"
_NUMBERS = ["0.0%", "$#,##0.00", "#,##0;(#,##0)", '#,##0.0,"k"', "0.00E+00", "0.0#", "#,##0.00 [$€-407]"]
_DATES = ["dd/mm/yyyy", "mmm yy", "dddd d mmmm yyyy", "h:mm AM/PM"]
_CHARTED = [
    {"title": "Bars", "sql": _CHANNELS, "formats": {"mean": "$#,##0"}, "chart": {"kind": "bar", "y": "mean"}},
    {"title": "Lines", "sql": _MONTHLY, "chart": {"kind": "line"}},
    {"title": "Areas", "sql": _MONTHLY, "chart": {"kind": "area"}},
    {"title": "Points", "sql": _POINTS, "chart": {"kind": "scatter"}},
    {"title": "Histogram", "sql": _POINTS, "chart": {"kind": "histogram", "x": "revenue"}},
]


def _formatted(title: str, codes: list[str], cell: str, values: str) -> dict[str, object]:
    columns = ", ".join(f"{cell} AS c{index}" for index in range(len(codes)))
    formats = {f"c{index}": code for index, code in enumerate(codes)}
    return {"title": title, "sql": f"SELECT {columns} FROM (VALUES {values})", "formats": formats}


SECTIONS = [
    {"title": "Stored", "sql": "SELECT * FROM stored"},
    _formatted("Numbers", _NUMBERS, "column1", "(0.29306930693069305), (-1234567.891), (1.005), (2.5)"),
    _formatted("Dates", _DATES, "TRY_DATETIME(column1)", "('2024-08-05 13:07:09')"),
    {"title": "Heatmap", "sql": _MONTHLY, "chart": {"kind": "heatmap"}},
    *_CHARTED,
]


def _convert(workbook: str, kind: str, folder: Path, profile: Path) -> None:
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless", "--convert-to", kind]
    subprocess.run([*command, "--outdir", str(folder), workbook], check=True, capture_output=True, timeout=120)


def _cells(table: str) -> list[list[str]]:
    rows = re.findall("<tr>(.*?)</tr>", table)
    return [[html.unescape(cell) for cell in re.findall("<t[hd].*?>(.*?)</t[hd]>", row)] for row in rows]


def faults(folder: Path) -> list[str]:
    with Tabulite(ROOT / "source", folder / "workspace") as tabulite:
        tabulite.import_source("sales.csv")
        tabulite.import_source(text=_STORED, table="stored")
        workbook, page = (tabulite.export_report(f"report.{kind}", SECTIONS)["path"] for kind in ("xlsx", "html"))
    for kind, where in ((_AS_SHOWN, folder), ("ods", folder), ("pdf", ROOT / "build")):
        _convert(workbook, kind, where, folder / "profile")
    found = []
    tables = re.findall("<table>(.*?)</table>", Path(page).read_text(encoding="utf-8"), re.DOTALL)
    for section, expected in zip(SECTIONS, map(_cells, tables), strict=True):
        with (folder / f"report-{section['title']}.csv").open(encoding="utf-8", newline="") as stream:
            shown = [row[: len(expected[0])] for row in csv.reader(stream)]
        pairs = zip(expected, shown[: len(expected)], strict=True)
        found += [
            f"{section['title']}: {theirs}, where the page has {ours}" for ours, theirs in pairs if ours != theirs
        ]
    with zipfile.ZipFile(folder / "report.ods") as archive:
        drawn = [archive.read(name) for name in archive.namelist() if re.fullmatch(r"Object \d+/content.xml", name)]
    if (charts := sum(b"<chart:series" in chart for chart in drawn)) != len(_CHARTED):
        found.append(f"LibreOffice has {charts} charts of {len(_CHARTED)}.")
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if listed := faults(Path(scratch)):
            sys.exit("\n".join(listed))
    print(f"LibreOffice shows all {len(SECTIONS)} sheets as expected. Look at build/report.pdf.")
