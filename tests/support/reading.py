"""Reading and profiling a file in this process: the import's own steps, without workers or SQLite."""

import csv
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tabulite_mcp.catalog.describe import column_warnings
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.importer import columnar
from tabulite_mcp.importer.copying import copy_and_profile
from tabulite_mcp.importer.loading import load_text
from tabulite_mcp.reading.text.layout import detect_layout
from tabulite_mcp.reading.text.scan import scan
from tabulite_mcp.specs.options import ReadOptions

MARKERS = ["N/A", "NA", "NULL", "null"]
PEOPLE = ["Ann Lee", "Bob Ray", "Cy Young", "Di Prince", "Ed Wood"]
HEADER = "rep,day,amount\n"
# Five rows, whose amounts add up to 622.25.
BODY = "".join(f"{name},2025-01-2{n},{50 * n + 24}.45\n" for n, name in enumerate(PEOPLE))


@dataclass
class Read:
    names: list
    rows: list
    receipt: dict
    options: dict
    warnings: list
    cautions: list
    columns: list

    @property
    def codes(self):
        """The warning codes. Those that every query repeats are marked with `!`."""
        return {notice["code"] for notice in self.warnings} | {notice["code"] + "!" for notice in self.cautions}

    @property
    def text(self):
        return " ".join(notice["message"] for notice in self.warnings + self.cautions)


def read(content, name="file.csv", profile=False, **options):
    asked = ReadOptions(**options)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        layout = detect_layout(file, scan(file, silent).evidence, asked)
        with columnar.building(Path(folder), len(layout.first_row)) as builder:
            markers = MARKERS if asked.null_markers is None else asked.null_markers
            loaded = load_text(builder, file, layout, asked, markers, silent)
            rows = [list(row) for row in builder.duck.execute(f"FROM {columnar.TABLE}").fetchall()]
            builder.settle()
            columns = copy_and_profile(builder, builder.duck, loaded) if profile else []
    receipt = loaded.receipt
    assert receipt["records"] == receipt["data"] + receipt["header"] + receipt["blank"] + receipt["set_aside"]
    assert receipt["data"] == len(rows)
    warnings = loaded.warnings + [notice for column in columns for notice in column_warnings(column)]
    return Read(loaded.names, rows, receipt, loaded.options, warnings, loaded.cautions, columns)


def written(rows, **dialect):
    stream = io.StringIO(newline="")
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def profiled(values, delimiter=",", name="v"):
    """The profile of one column that holds `values`."""
    rows = [["key", name], *(["k", value] for value in values)]
    return read(written(rows, delimiter=delimiter), profile=True, header=True, skip_rows=0, skip_footer=0).columns[1]
