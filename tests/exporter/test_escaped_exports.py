"""An export whose formulas were escaped is read back as the original text, and nobody else's apostrophes are lost."""

import csv
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabulite_mcp.exporter.formats import Delimited
from tabulite_mcp.reading.formulas import unescaped
from tests.support import codes, message
from tests.support.saved import client_for

CELLS = [
    *("+47 22 33 44 55", "'+47", "''=1", "'tis", "=1+1", "@a", "-A1", " =1", "\t=1", "\rx", "＝1", '=a,"b"\nc'),
    *("'", "''", "-5", "'-5", "-", "'-", "'='", "it's", "last"),
]
COLUMNS = ["id", "=cell", "'+other"]
ROWS = [[str(number), cell, CELLS[-number]] for number, cell in enumerate(CELLS, 1)]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("escapes")
    with client_for(folder, "") as client:
        client.source, client.workspace = folder / "source", folder / "workspace"
        records = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
        (client.source / "cells.json").write_text(json.dumps(records), encoding="utf-8")
        client.call("import_source", path="cells.json")
        yield client


def export(client, name, sql="SELECT * FROM cells", **options):
    return client.call("export_query", sql=sql, file_name=name, **options)["relative_path"]


def imported(client, path):
    """The columns, the rows, and the import's warning codes."""
    result = client.call("import_source", path=path)
    table = client.call("query_sql", sql=f"SELECT * FROM {result['table']}")
    return table["columns"], table["rows"], codes(result)


@given(st.lists(st.text("'=+-@ \t\r\n\"5a,", min_size=1, max_size=5), min_size=1, max_size=20))
def test_any_text_is_restored(cells):
    written = Delimited(",", cells, escape_formulas=True).start()
    assert unescaped(next(csv.reader([written]))) == cells


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz"])
def test_every_tool_reads_the_original_text(client, extension):
    path = export(client, f"all.{extension}")
    assert imported(client, path) == (COLUMNS, ROWS, set())
    preview = client.call("inspect_source", path=path)
    assert (preview["columns"], preview["rows"], preview["unescaped"]) == (COLUMNS, ROWS[:5], True)
    direct = client.call("query_file", path=path, sql="FROM data")
    assert (direct["columns"], direct["rows"], codes(direct)) == (COLUMNS, ROWS, set())


def test_an_export_does_not_differ_from_its_table(client):
    path = export(client, "compared.csv", "SELECT * FROM cells ORDER BY id DESC")
    result = client.call("diff_tables", left="cells", right=path, key=["id"])
    assert [result[name] for name in ("added", "removed", "changed", "unchanged")] == [0, 0, 0, len(ROWS)]


def test_only_an_ambiguous_apostrophe_is_doubled(client):
    path = export(client, "bytes.csv", "SELECT '+47' AS a, '''+47' AS b, '''tis' AS c, '''-5' AS d")
    assert (client.workspace / path).read_bytes() == b"a,b,c,d\r\n'+47,''+47,'tis,'-5\r\n"


@pytest.mark.parametrize("escapes", [True, False])
def test_a_transform_is_read_back_too(client, escapes):
    (client.source / "quoted.json").write_text('[{"id": "x", "text": "\'=1"}]', encoding="utf-8")
    arguments = {"file_name": "moved.csv", "confirm": True, "escape_formulas": escapes}
    path = client.call("transform_table", table="quoted.json", **arguments)["relative_path"]
    assert imported(client, path) == (["id", "text"], [["x", "'=1"]], set())


def test_apostrophes_are_not_taken_for_quotes(client):
    path = export(client, "paired.csv", "SELECT '=a''' AS \"=x'\", '=b''' AS \"=y'\" FROM cells LIMIT 3")
    assert imported(client, path) == (["=x'", "=y'"], [["=a'", "=b'"]] * 3, set())


def test_a_copy_is_recognised_without_the_catalog_and_inside_a_glob(client):
    (client.source / "mixed").mkdir()
    path = export(client, "phones.csv", "SELECT 'Kari' AS name, '+47 1' AS phone")
    shutil.copyfile(client.workspace / path, client.source / "mixed/copy.csv")
    (client.workspace / path).unlink()
    (client.workspace / "catalog.sqlite").unlink()
    (client.source / "mixed/own.csv").write_bytes(b"name,phone\r\nOla,'+47 2\r\n")
    assert imported(client, "mixed/copy.csv")[1:] == ([["Kari", "+47 1"]], set())
    both = [["Kari", "+47 1", "mixed/copy.csv"], ["Ola", "'+47 2", "mixed/own.csv"]]
    assert imported(client, "mixed/*.csv")[1:] == (both, {"marker_kept"})
    assert client.call("inspect_source", path="mixed/*.csv")["rows"] == both
    assert client.call("query_file", path="mixed/*.csv", sql="FROM data")["rows"] == both


@pytest.mark.parametrize("extension", ["csv", "csv.gz"])
def test_two_exports_with_the_same_bytes_keep_their_own_meanings(client, extension):
    escaped = export(client, f"escaped.{extension}", "SELECT '=2' AS same")
    exact = export(client, f"exact.{extension}", "SELECT '''=2' AS same", escape_formulas=False)
    assert (client.workspace / escaped).read_bytes() == (client.workspace / exact).read_bytes()
    assert imported(client, escaped)[1:] == ([["=2"]], set())
    assert imported(client, exact)[1:] == ([["'=2"]], set())
    shutil.copyfile(client.workspace / escaped, client.source / f"either.{extension}")
    result = client.call("query_file", path=f"either.{extension}", sql="FROM data")
    assert (result["rows"], codes(result)) == ([["'=2"]], {"marker_kept"})


def test_an_edited_export_stays_as_written_and_says_so(client):
    path = export(client, "edited.csv", "SELECT 'Per' AS name, '+47 3' AS phone")
    file = client.workspace / path
    file.write_bytes(file.read_bytes().replace(b"Per", b"Pia"))
    assert imported(client, path)[1:] == ([["Pia", "'+47 3"]], {"marker_kept"})
    assert "substr" in message(client.call("inspect_source", path=path), "marker_kept")


@pytest.mark.parametrize(("cell", "expected"), [("'+47", {"marker_kept"}), ("'tis", set()), ("'-5", set())])
def test_a_users_own_apostrophe_stays_however_far_down(client, cell, expected):
    (client.source / "own.csv").write_text("name,text\n" + "a,b\nc,d\n" * 2000 + f"z,{cell}\n", encoding="utf-8")
    result = client.call("query_file", path="own.csv", sql="SELECT text FROM data WHERE name = 'z'")
    assert (result["rows"], codes(result)) == ([[cell]], expected)
