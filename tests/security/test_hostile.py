"""Hostile names, cells and file names stay text through every way in, and the SQL that we offer can be pasted."""

import csv
import gzip
import html
import json
import os
import re
import subprocess
import sys
from urllib.parse import quote

import pytest
from mcp.types import PromptReference, ResourceTemplateReference
from python_calamine import CalamineWorkbook

from tabulite_mcp.common.formats import WRITABLE
from tabulite_mcp.common.sqltext import identifier, literal
from tests.support import codes
from tests.support.reading import written
from tests.support.servers import serve

TEXTS = [
    *('a"b', "it's", "`x`", "[y]", "“z”", "x'); DROP TABLE names; --", '"; SELECT 1; --', "/* open", "$$", "ends\\"),
    *("<script>alert(1)</script>", "&amp;", "[l](m) **b** | _i_", "=1+1", "@SUM(A1)", "[red]x[/red]", "_x0041_"),
    *("two\nlines", "cr\rlf\r\nend", "a\tb", "\x1b[2J\x9b1m\x07", "\u202eright", "a\u2028b", "𝄞", "back\\nslash"),
    *("*", "a.b", "a, b", "{}", "{0} %s %(a)s", "100%", "?", ":name", "$1", "#1", "\\1", '"' * 200),
    *("é", "e\u0301", "ı", "Ｖ"),
]
OUR_ALIASES = "rowid oid _rowid_ c0 t0 v n x a b id label cells data names main place _text _parts source_file"
NAMES = [*TEXTS, *OUR_ALIASES.split(), "select", "true", "null", "current_date", "__proto__", "constructor"]
NUMBERS = [[str(start + index) for index in range(len(NAMES))] for start in (900, 1000)]  # In the wrong order as text.
CELLS = [*TEXTS, "nul\0inside", "NULL ", "-2+3"]
FILES = ['it\'s "q"; --', "<b>&amp;", "=1+1 %41 #?x", "a[1]", "a1", "a*", "{a,b} $1 :x", "two\nlines\x1b[2J", "-rf"]
FILES += ["é", "e\u0301", "back\\[1]", "_tabulite_manifest", "year=1/select", os.fsdecode(b"caf\xe9")]
DIALECTS = ["sqlite", "duckdb"]
CONTROL = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f]")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other file systems refuse or merge these names.")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's [a] %41 #{root}")
    (source := root / "source").mkdir()
    (source / "year=1").mkdir()
    for number, name in enumerate(FILES):
        (source / f"{name}.csv").write_text(f"id,n\n1,{number}\n", encoding="utf-8")
    tables = {"names": [NAMES, *NUMBERS], "cells": [["id", "cell"], *enumerate(CELLS)]}
    tables["twins"] = [["id", "cell"], *enumerate(f" {cell}" for cell in CELLS), *enumerate(CELLS, len(CELLS))]
    for name, rows in tables.items():
        (source / f"{name}.csv").write_bytes(written(rows).encode())
    with serve(source, root / "workspace", "stdio", accelerate="always", max_result_chars=200_000) as server:
        assert not any(codes(server.client.call("import_source", path=f"{name}.csv")) for name in tables)
        yield server


@pytest.fixture
def call(server):
    return server.client.call


def session(server, method, *arguments):
    return server.client.portal.call(getattr(server.client.session, method), *arguments)


def table_of(result):
    return [result["columns"], *result["rows"]]


def offered(result, code, pattern):
    """What each warning of a code offers for pasting."""
    messages = [warning["message"] for warning in result["warnings"] if warning["code"] == code]
    return [re.search(pattern, message, re.DOTALL)[1] for message in messages]


def test_names_in_previews_and_profiles(call):
    assert table_of(call("inspect_source", path="names.csv")) == [NAMES, *NUMBERS]
    assert table_of(call("sample_table", table="names", seed=1)) == [NAMES, *NUMBERS]
    assert table_of(call("query_file", path="names.csv", sql="FROM data")) == [NAMES, *NUMBERS]
    assert [column["name"] for column in call("profile_table", table="names")["columns"]] == NAMES
    for name in NAMES[::5]:
        assert call("profile_column", table="names", column=name)["min"] == 900 + NAMES.index(name)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_recommended_casts_and_remedies_can_be_pasted(call, dialect):
    def largest(values):
        return call("query_sql", sql=f"SELECT {', '.join(f'max({v})' for v in values)} FROM names", dialect=dialect)

    assert table_of(call("query_sql", sql="SELECT * FROM names", dialect=dialect)) == [NAMES, *NUMBERS]
    recommended = [column["recommended_cast"] for column in call("profile_table", table="names")["columns"]]
    for casts in (recommended, offered(largest(map(identifier, NAMES)), "text_comparison", r"\. Use (.*)\.$")):
        result = largest(casts)
        assert (result["rows"], codes(result)) == ([list(map(int, NUMBERS[1]))], set())
        assert result["engine"] == "duckdb"


def test_the_same_casts_on_sqlite_itself(call):
    casts = [column["recommended_cast"] for column in call("profile_table", table="names")["columns"]]
    result = call("query_sql", sql=f"SELECT {', '.join(casts)} FROM names WHERE 1 & 1 LIMIT 1")
    assert (result["engine"], result["rows"]) == ("sqlite", [list(map(int, NUMBERS[0]))])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_cells_as_values_and_in_remedies(call, dialect):
    def counts(tests):
        sql = f"SELECT {', '.join(f'count(*) FILTER (WHERE {test})' for test in tests)} FROM twins"
        return call("query_sql", sql=sql, dialect=dialect)

    assert call("query_sql", sql="SELECT cell FROM cells", dialect=dialect)["rows"] == [[cell] for cell in CELLS]
    careless = counts(f"cell = {literal(text)}" for text in TEXTS[:36])
    assert careless["rows"] == [[1] * 36]
    mended = counts(offered(careless, "near_value", r"alike, use (.*)\.$"))
    assert (mended["rows"], codes(mended)) == ([[2] * 36], set())


def test_transform(call):
    def result(table, *steps):
        return table_of(call("transform_table", table=table, steps=list(steps)))

    steps = [
        {"op": "join", "table": "names", "on": NAMES},
        {"op": "cat", "tables": "names"},
        {"op": "dedup", "keys": NAMES},
        {"op": "fill", "value": TEXTS[5]},
        {"op": "explode", "column": TEXTS[0], "separator": "'"},
        {"op": "sort", "by": NAMES[-30:], "descending": True},
        {"op": "rename", "columns": dict(zip(NAMES, NAMES[::-1], strict=True))},
    ]
    assert result("names", *steps) == [NAMES[::-1], *NUMBERS[::-1]]
    assert result("names", {"op": "transpose"}, {"op": "transpose"}) == [NAMES, *NUMBERS]
    for text in CELLS[5::6]:
        found = (
            {"op": "search", "pattern": text, "columns": "cell"},
            {"op": "replace", "pattern": text, "replacement": text},
        )
        assert [cell for _, cell in result("cells", *found)[1:]] == [cell for cell in CELLS if text in cell]


def test_validate_and_diff(call):
    rules = [{"column": name, "type": "integer", "max": 999, "references": f"names.{name}"} for name in NAMES[::4]]
    rules += [{"condition": " AND ".join(f"length({identifier(name)}) < 4" for name in NAMES)}]
    assert [rule["failed"] for rule in call("validate_table", table="names", rules=rules)["rules"]] == [1] * len(rules)
    assert call("validate_table", table="cells", rules=[{"column": "cell", "enum": CELLS, "unique": True}])["valid"]
    assert call("diff_tables", left="names", right="names.csv", key=NAMES)["unchanged"] == 2
    changes = call("diff_tables", left="cells", right="twins", key=["cell"])
    assert (changes["added"], changes["changed"], changes["removed"]) == (len(CELLS), len(CELLS), 0)


def from_markdown(text):
    def plain(cell):
        assert not re.search(r"[<>*`\[|]", re.sub(r"\\.|<br>", "", cell))
        spelled = {"<br>": "\n", "&lt;": "<", "&gt;": ">", "&amp;": "&"}
        return re.sub(r"\\(.)|&#(\d+);|<br>|&\w+;", lambda m: m[1] or spelled.get(m[0]) or chr(int(m[2])), cell)

    header, _, *rows = ([plain(cell) for cell in line[2:-2].split(" | ")] for line in text.split("\n")[:-1])
    return [header, *rows]


def read_export(file, extension):
    if extension == ".xlsx":
        with CalamineWorkbook.from_path(file) as book:
            return book.get_sheet_by_index(0).to_python()
    text = (gzip.decompress if extension.endswith(".gz") else bytes)(file.read_bytes()).decode()
    if "json" in extension:
        rows = json.loads(text) if extension.split(".")[1] == "json" else list(map(json.loads, text.split("\n")[:-1]))
        return [list(rows[0]), *(list(row.values()) for row in rows)]
    if ".md" in extension:
        return from_markdown(text)
    rows = list(csv.reader(re.findall("[^\n]*\n", text), delimiter="\t" if ".tsv" in extension else ","))
    assert not any(cell.startswith(("=", "@", "-")) for row in rows for cell in row)
    return [[cell.removeprefix("'") for cell in row] for row in rows]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("extension", [item.extensions[0] for item in WRITABLE])
def test_exports(server, call, extension, dialect):
    sql = f"SELECT cell, names.* FROM cells, names WHERE names.v = {literal(NUMBERS[1][NAMES.index('v')])}"
    exported = call("export_query", sql=sql, dialect=dialect, file_name=TEXTS[6] + TEXTS[20] + extension)
    assert re.fullmatch(r"[\w.-]+", exported["file_name"])
    file, expected = server.workspace / exported["relative_path"], [["cell", *NAMES]]
    expected += [[cell, *NUMBERS[1]] for cell in CELLS]
    if extension == ".parquet":
        file.rename(server.workspace.parent / "source" / f"{dialect}'[1].parquet")
        found = table_of(call("query_file", path=f"{dialect}'[1].parquet", sql="FROM data"))
    else:
        found = read_export(file, extension)
    if extension == ".md":
        expected = [[re.sub("\r\n?", "\n", cell) for cell in row] for row in expected]
    assert found[0] == expected[0]
    assert sorted(found[1:]) == sorted(expected[1:])


def test_charts(server, call):
    pytest.importorskip("vl_convert")
    for x, y in [(TEXTS[10], "a, b"), ("ends\\", "a.b")]:
        sql = f"SELECT cell AS {identifier(x)}, 1 + id AS {identifier(y)} FROM cells"
        drawn = call("plot_query", sql=sql, x=x, y=y, title=x, file_name="chart.svg")
        assert (drawn["x"], drawn["y"], drawn["row_count"]) == (x, y, len(CELLS))
        picture = (server.workspace / drawn["relative_path"]).read_text(encoding="utf-8")
        assert "<script" not in picture
        assert {x, y, "it's", "&amp;"} <= set(map(html.unescape, re.findall(">([^<]+)</t", picture)))


@pytest.mark.parametrize("number", range(len(FILES)), ids=ascii)
def test_file_names(server, call, number):
    path = os.fsencode(f"{FILES[number]}.csv").decode(errors="backslashreplace")
    row = [["1", str(number)]]
    assert path in [source["path"] for source in call("list_sources")["sources"]]
    assert call("query_file", path=path, sql="FROM data")["rows"] == row
    (sample,) = session(server, "read_resource", f"tabulite://sources/{quote(path)}/sample").contents
    assert json.loads(sample.text)["rows"] == row
    reference = ResourceTemplateReference(uri="tabulite://sources/{+path}/sample")
    assert path in session(server, "complete", reference, {"name": "path", "value": path[:-3]}).completion.values
    prompt = session(server, "get_prompt", "profile-dataset", {"dataset": path}).messages[0].content.text
    pasted = json.loads(re.search(r'import_source\(path=(".*")\)', prompt)[1])
    table = call("import_source", path=pasted)["table"]
    for dialect in DIALECTS:
        result = call("query_sql", sql=f"SELECT * FROM {table}", dialect=dialect)
        assert (result["rows"], codes(result)) == (row, set())


def test_look_alike_names_and_odd_bytes_in_a_glob(server, call):
    (folder := server.workspace.parent / "source/odd").mkdir()
    (folder / "1.csv").write_bytes("source_file,k,K,\u212a,É,é,nul\0\n1,2,3,4,5,6,7\n".encode())
    (folder / "2.jsonl").write_text('{"K": 8, "nul": "\\ud800"}\n', encoding="utf-8")
    imported = call("import_source", path="odd/1.csv")
    in_place = call("query_file", path="odd/*.csv", sql="FROM data")
    assert codes(imported) == codes(in_place) == {"renamed_columns"}
    assert sorted(in_place["rows"][0]) == [*"1234567", "odd/1.csv"]
    casts = ", ".join(column["recommended_cast"] for column in imported["columns"])
    for dialect in DIALECTS:
        assert call("query_sql", sql=f"SELECT {casts} FROM t_1", dialect=dialect)["rows"] == [[1, 2, 3, 4, 5, 6, 7]]
    assert call("query_file", path="odd/*.jsonl", sql="SELECT nul FROM data")["rows"] == [["\\ud800"]]


def test_table_names(server, call):
    (server.workspace.parent / "source/names.txt").write_text("id,n\n1,x\n", encoding="utf-8")
    for name in (TEXTS[5], TEXTS[20], "sqlite_master", "data", "pg_class"):
        table = call("import_source", path="names.txt", table=name)["table"]
        for dialect in DIALECTS:
            assert call("query_sql", sql=f"SELECT {table}.n FROM {table}", dialect=dialect)["rows"] == [["x"]]
        assert call("transform_table", table=table)["rows"] == [["1", "x"]]
        call("delete_table", table=table, confirm=True)
    offer = session(server, "complete", PromptReference(name="profile-dataset"), {"name": "dataset", "value": "[1"})
    assert "a[1].csv" in offer.completion.values


@pytest.mark.parametrize("table", ["names", "cells"])
def test_the_dictionary_has_no_markup(server, table):
    text = session(server, "read_resource", f"tabulite://tables/{table}/dictionary").contents[0].text
    rows = [line for line in text.split("\n") if line.startswith("|")]
    assert len(rows) == 2 + (len(NAMES) if table == "names" else 2)
    assert {re.sub(r"\\.", "", row).count("|") for row in rows} == {8}
    assert not CONTROL.search(text)
    assert not re.search(r"[<\[*]", re.sub(r"\\.|`[^`\n]*`", "", text))


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["query", "SELECT cell AS '[red]h[/red]' FROM cells GROUP BY 1"], "[red]x[/red]"),
        (["sample", "names", "--json"], "[2J"),
        (["column", "names", "\x1b[2J\udce9"], "Error ("),
    ],
)
def test_the_terminal_gets_no_control_characters(server, arguments, shown):
    command = [sys.executable, "-c", "from tabulite_mcp.cli import main; main()", *arguments]
    done = subprocess.run(command, cwd=server.workspace.parent, capture_output=True)
    printed = (done.stdout + done.stderr).decode()
    assert shown in printed
    assert not CONTROL.search(printed)
    assert "Traceback" not in printed
