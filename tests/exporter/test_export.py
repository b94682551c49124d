"""export_query: formats, names and formulas."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import ENDLESS, fails

AWKWARD = ["plain", "a,b", "a\tb", 'say "hi"', "two\nlines", "cr\rhere", " padded ", "é𝄞", "007"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "-A1", "＝1"]
HARMLESS = ["-5", "-1.5e3", "-1,234.50", "-", "a=b", "5-3"]


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project(max_rows=5)


def select(texts):
    rows = ", ".join(f"('{text}')" for text in texts)
    return f"WITH v(text) AS (VALUES {rows}) SELECT text FROM v"


def export(project, sql, name, **options):
    """The result, and the file read back."""
    result = project.api.export_query(sql, name, **options)
    file = project.workspace / result["relative_path"]
    assert (result["status"], file.name) == ("exported", result["file_name"])
    assert (file.parent.name, file.stat().st_size) == ("exports", result["file_size_bytes"])
    with file.open(encoding="utf-8", newline="") as stream:
        if file.suffix == ".json":
            return result, json.load(stream)
        if file.suffix == ".jsonl":
            return result, [json.loads(line) for line in stream]
        return result, list(csv.reader(stream, delimiter="," if file.suffix == ".csv" else "\t", strict=True))


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_delimited_files_read_back_exactly(shared, extension):
    sql = f"SELECT text, 9223372036854775807 AS n, 0.1 + 0.2 AS r, NULL AS missing FROM ({select(AWKWARD)})"
    _, rows = export(shared, sql, f"exact.{extension}")
    assert rows[0] == ["text", "n", "r", "missing"]
    assert rows[1:] == [[text, "9223372036854775807", "0.30000000000000004", ""] for text in AWKWARD]


@pytest.mark.parametrize("extension", ["json", "jsonl"])
def test_json_keeps_types_and_exact_text(shared, extension):
    sql = f"SELECT text, -1 AS n, NULL AS missing, 1e999 AS big FROM ({select(AWKWARD + FORMULAS)})"
    result, rows = export(shared, sql, f"exact.{extension}")
    assert rows == [{"text": text, "n": -1, "missing": None, "big": "Infinity"} for text in AWKWARD + FORMULAS]
    assert "escaped_formulas" not in result


def test_json_loses_no_column_to_a_repeated_name(shared):
    assert export(shared, "SELECT 1 AS a, 2 AS a", "twice.json")[1] == [{"a": 1, "a_2": 2}]


@pytest.mark.parametrize(("extension", "header"), [("csv", 1), ("tsv", 1), ("json", 0), ("jsonl", 0)])
@pytest.mark.parametrize("count", [0, 12_000])
def test_there_is_no_row_cap(shared, extension, header, count):
    result, rows = export(shared, f"{ENDLESS} SELECT i FROM n LIMIT {count}", f"all.{extension}")
    assert (result["row_count"], len(rows)) == (count, count + header)
    assert not count or rows[-1] in ([str(count)], {"i": count})


def test_a_null_in_a_single_column_is_still_a_row(shared):
    assert export(shared, "SELECT NULL AS a UNION ALL SELECT 1", "null.csv")[1] == [["a"], [""], ["1"]]


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_formulas_are_escaped_and_counted(shared, extension):
    result, rows = export(shared, select(FORMULAS + HARMLESS), f"formulas.{extension}")
    assert [text for (text,) in rows[1:]] == [f"'{text}" for text in FORMULAS] + HARMLESS
    assert result["escaped_formulas"] == len(FORMULAS)
    assert "escape_formulas=false" in result["note"]


def test_a_header_is_escaped_too(shared):
    assert export(shared, 'SELECT -5 AS "=A1"', "header.csv")[1] == [["'=A1"], ["-5"]]


def test_escaping_can_be_turned_off(shared):
    result, rows = export(shared, select(FORMULAS), "raw.csv", escape_formulas=False)
    assert [text for (text,) in rows[1:]] == FORMULAS
    assert "escaped_formulas" not in result


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (None, "export.csv"),
        ("bare", "bare.csv"),
        ("Q1 report (final).TSV", "Q1_report_final.tsv"),
        ("sub/folder\\x.csv", "sub_folder_x.csv"),
        (".hidden.csv", "hidden.csv"),
        ("-rf $(x);\n.csv", "rf_x.csv"),
        ("CON.csv", "_CON.csv"),
        ("größe.jsonl", "größe.jsonl"),
        pytest.param("é" * 500 + ".csv", "é" * 90 + ".csv", id="long"),
    ],
)
def test_names_are_sanitised(shared, given, written):
    assert export(shared, "SELECT 1", given)[0]["file_name"] == written


def test_an_unknown_extension_lists_the_known(shared):
    with fails("unsupported_format", ".csv", ".jsonl"):
        shared.api.export_query("SELECT 1", "run.sh")


def test_nothing_is_overwritten_even_by_exports_at_once(shared):
    export(shared, "SELECT 'first'", "same.csv")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda n: export(shared, f"SELECT {n} AS n", "same.csv"), range(4)))
    assert sorted(result["file_name"] for result, _ in results) == [f"same_{n}.csv" for n in range(2, 6)]
    assert [rows[1] for _, rows in results] == [[str(n)] for n in range(4)]
    assert "first" in (shared.workspace / "exports/same.csv").read_text(encoding="utf-8")


def test_a_failure_after_many_rows_leaves_no_file(shared):
    export(shared, "SELECT 1", "earlier.csv")
    before = set((shared.workspace / "exports").iterdir())
    with fails("sql_error", "JSON"):
        shared.api.export_query(f"{ENDLESS} SELECT json(CASE WHEN i < 20000 THEN i ELSE '{{' END) FROM n", "half.csv")
    assert set((shared.workspace / "exports").iterdir()) == before


def test_an_export_is_read_by_its_path_and_nothing_else_of_the_workspace_is(project):
    project.load("raw.csv", "id,v\n1,a\n1,a\n2,b\n")
    path = project.api.transform_table("raw", [{"op": "dedup"}], "clean.csv", confirm=True)["relative_path"]
    assert project.api.diff_tables("raw", path)["removed"] == 1
    assert project.api.query_file(path, "SELECT count(*) FROM data")["rows"] == [[2]]
    assert "warnings" not in project.api.query_sql("SELECT COUNT(*) FROM clean")
    (project.workspace / "exports" / "link.sqlite").symlink_to(project.workspace / "catalog.sqlite")
    for other in ("catalog.sqlite", "databases/main.sqlite", "exports/link.sqlite", "exports/*", "clean.csv"):
        with fails("source_not_found"):
            project.api.inspect_source(other)
    with fails("path_not_allowed"):
        project.api.inspect_source("exports/../catalog.sqlite")
