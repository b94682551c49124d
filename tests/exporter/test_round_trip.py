"""Awkward cells, exported to each format that can be read and imported again, come back as they were."""

import json

import pytest

from tabulite_mcp.common import formats
from tabulite_mcp.common.formats import WRITABLE

EXTENSIONS = [extension for item in WRITABLE for extension in item.extensions if formats.of_file(f"x{extension}")]
CELLS = [
    *("plain", "a,b", "a;b", "a\tb", "a|b", 'say "hi"', '"', "it's", "back\\slash", "%41+", " padded ", "é𝄞\u00a0"),
    *("two\nlines", "cr\rhere", "crlf\r\nhere", "007", "1.10", "1e3", "-0", "12345678901234567890123", "true"),
    *("2025-01-31", "31/01/2025", "=1+1", "+1", "@a", "'a", "NULL", "NA", "N/A", "nan", "#N/A", "\\N", "-"),
    *('{"a": 1}', "[1]", "<b>&amp;</b>", "_x0041_", "\x01", "x" * 5000, None, "last"),
]
COLUMNS = ["id", "cell", 'odd, "name".é']
ROWS = [[str(number), cell, CELLS[-number]] for number, cell in enumerate(CELLS, 1)]


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project(max_result_chars=100_000)
    lines = "".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in ROWS)
    project.load("cells.jsonl", lines, null_markers=[])
    return project


def round_trip(project, sql, name):
    exported = project.api.export_query(sql, name, escape_formulas=False)
    imported = project.load(
        f"back/{name}", (project.workspace / exported["relative_path"]).read_bytes(), null_markers=[]
    )
    result = project.api.query_sql(f"SELECT * FROM {imported['table']}")
    return result["columns"], result["rows"]


def test_every_format_but_markdown_is_read_back():
    written = {extension for item in WRITABLE for extension in item.extensions}
    assert written - set(EXTENSIONS) == {".md", ".md.gz"}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_cell_comes_back(shared, extension):
    assert round_trip(shared, "SELECT * FROM cells", f"cells{extension}") == (COLUMNS, ROWS)


@pytest.mark.parametrize("extension", [".json", ".jsonl", ".parquet"])
def test_formats_that_have_null_keep_the_empty_text_apart(shared, extension):
    assert round_trip(shared, "SELECT '' AS a, NULL AS b", f"empty{extension}") == (["a", "b"], [["", None]])


@pytest.mark.parametrize("extension", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_cast_values_come_back(shared, extension):
    cells = {"INTEGER": "9007199254740993", "REAL": "0.125", "DATE": "2025-01-31", "DATETIME": "2025-01-31 10:20:30"}
    casts = ", ".join(f"TRY_{kind}('{cell}') AS {kind}_" for kind, cell in cells.items())
    assert round_trip(shared, f"SELECT {casts}", f"cast{extension}")[1] == [list(cells.values())]
