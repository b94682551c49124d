"""query_file: files read where they lie, as an import reads them, behind the gate and a second barrier."""

import gzip
import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

from tabulite_mcp import TabuliteError
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.duckdb import gate
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.requests import QueryFile
from tabulite_mcp.worker.connections.files import SourceFiles, query_file
from tabulite_mcp.worker.connections.filesystem import ReadOnlyFiles
from tests.support import codes, fails, message

ROWS = "".join(f"item {n},{n * 101}.25\n" for n in range(1, 9))
AS_IMPORTED = {
    "plain.csv": 'id,code,note\n1,007,"a,b"\n2,1e3,"two\nlines"\n',
    "markers.tsv": "a\tb\nNULL\t1\nx\tN/A\n\t3\n",
    "codes.csv": "country,n\nNA,1\nDE,2\nFR,3\n",
    "names.csv": "a,A,, b \n1,2,3,4\n",
    "titled.csv": f"Sales report\n\nname,amount\n{ROWS}",
    "total.csv": f"name,amount\n{ROWS}Total,3638.00\n",
    "notes.csv": f"name,amount\n{ROWS}\nSource: our books\n",
    "ragged.csv": f"name,amount\n{ROWS}short\nlong,1,2\n{ROWS}",
    "twice.csv": f"name,amount\n{ROWS}name,amount\n{ROWS}",
    "headless.csv": "1,2.5\n2,3.5\n3,4.5\n",
    "legacy.csv": "Stadt;Größe\nKöln;1,5\nMünchen;2,5\n".encode("cp1252"),
    "only_header.csv": "a,b\n",
    "packed.csv.gz": gzip.compress(f"name,amount\n{ROWS}".encode()),
    "nested.jsonl": '{"a": {"b": 1.10}}\n{"a": {"b": 12345678901234567890}, "c": [1]}\n',
}


@pytest.fixture(scope="module")
def lake(make_shared_project):
    project = make_shared_project(max_rows=50)
    parquet(
        project, "typed.parquet", "SELECT 7 AS n, 1.10 AS price, DATE '2025-01-31' AS day, ['a'] AS tags, '007' AS code"
    )
    project.write("sales.csv", 'channel,revenue\nweb,"1.000,5"\nweb,"2,5"\nstore,"7,25"\n')
    return project


def parquet(project, name, sql):
    draft = project.source.parent / "draft.parquet"
    with duckdb.connect() as duck:
        duck.execute(f"COPY ({sql}) TO '{draft}'")
    return project.write(name, draft.read_bytes())


def rows(project, path, sql="FROM data"):
    return project.api.query_file(path, sql)["rows"]


def contents(folder):
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in folder.rglob("*") if file.is_file()}


def test_parquet_keeps_its_own_types(lake):
    result = lake.api.query_file("typed.parquet", "SELECT *, n + 1 AS next, TRY_INTEGER(code) AS cast FROM data;")
    assert result["columns"] == ["n", "price", "day", "tags", "code", "next", "cast"]
    assert result["rows"] == [[7, 1.1, "2025-01-31", ["a"], "007", 8, 7]]
    assert (result["engine"], codes(result), "note" in result) == ("duckdb", set(), False)


def test_csv_is_text_for_the_casts(lake):
    sql = "SELECT channel, sum(TRY_REAL(revenue, '1.234,56')) FROM data GROUP BY ALL ORDER BY ALL"
    assert rows(lake, "sales.csv", sql) == [["store", 7.25], ["web", 1003.0]]


@pytest.mark.parametrize("name", AS_IMPORTED)
def test_a_file_reads_as_its_import_does(lake, name):
    imported = lake.load(name, AS_IMPORTED[name])
    stored, direct = lake.api.query_sql(f"SELECT * FROM {imported['table']}"), lake.api.query_file(name, "FROM data")
    assert (direct["columns"], direct["rows"]) == (stored["columns"], stored["rows"])
    assert codes(direct) == codes(imported) - {"ambiguous_format"}


def test_a_total_row_is_set_aside_with_a_warning(lake):
    lake.write("total.csv", AS_IMPORTED["total.csv"])
    result = lake.api.query_file("total.csv", "SELECT sum(TRY_REAL(amount)) FROM data")
    assert result["rows"] == [[3638.0]]
    assert "Total" in message(result, "footer_rows")


def test_a_glob_of_csv_files_is_matched_by_name(lake):
    lake.write("months/1.csv", "id,amount\n1,10\n2,20\n")
    lake.write("months/2.csv", "Amount;extra;id\n30;x;3\n")
    result, imported = lake.api.query_file("months/*.csv", "FROM data"), lake.api.import_source("months/*.csv")
    stored = lake.api.query_sql(f"SELECT * FROM {imported['table']}")
    assert (result["columns"], result["rows"]) == (stored["columns"], stored["rows"])
    assert rows(lake, "months/*.csv", "SELECT id, amount, extra FROM data")[1:] == [["2", "20", None], ["3", "30", "x"]]
    assert "extra" in message(result, "uneven_files")


def test_a_glob_of_parquet_files_is_matched_by_name(lake):
    parquet(lake, "parts/a=2024/x.parquet", "SELECT 1 AS a, 'p' AS b, 1 AS c")
    parquet(lake, "parts/a=2025/é %41.parquet", "SELECT 'q' AS B, 2::BIGINT AS a, 'z' AS c, true AS d")
    result = lake.api.query_file("parts/**/*.parquet", "FROM data")
    assert result["columns"] == ["a", "b", "c", "d", "source_file"]
    assert result["rows"] == [
        [1, "p", "1", None, "parts/a=2024/x.parquet"],
        [2, "q", "z", True, "parts/a=2025/é %41.parquet"],
    ]
    said = message(result, "uneven_files")
    assert ("lacks 'd'" in said, "'c' (INTEGER" in said, "'a'" in said) == (True, True, False)


@pytest.mark.parametrize("stem", ["odd/s[1]", "odd/s*", "odd/s?", "odd/a=2024/s", "odd/it's"])
def test_a_path_is_never_a_pattern_or_a_partition(lake, stem):
    for name, value in (("odd/s1", "other"), (stem, "mine")):
        parquet(lake, f"{name}.parquet", f"SELECT '{value}' AS a, 1 AS b")
        lake.write(f"{name}.csv", f"a,b\n{value},1\n")
    assert rows(lake, f"{stem}.parquet") == [["mine", 1]]
    assert rows(lake, f"{stem}.csv") == [["mine", "1"]]


def test_a_changed_file_is_read_anew(lake):
    for value in (1, 2):
        parquet(lake, "moving.parquet", f"SELECT {value} AS a")
        assert rows(lake, "moving.parquet") == [[value]]


def test_a_file_that_changes_under_the_query_is_an_error(lake, session):
    file = parquet(lake, "busy.parquet", "SELECT 1 AS a")
    with fails("source_changed", "busy.parquet"), SourceFiles(session, lake.source, "busy.parquet").reading([]):
        file.write_bytes(b"PAR1")


def test_the_caps_are_those_of_query_sql(lake):
    endless = "SELECT range FROM data, range(1000000000)"
    for limit, count in ((None, 50), (3, 3), (500, 50)):
        result = lake.api.query_file("typed.parquet", endless, limit)
        assert (result["row_count"], result["truncated"]) == (count, True)


def test_mistakes_say_what_to_do(lake):
    imported = lake.load("stored.csv", "a,b\nx,1\n")["table"]
    parquet(lake, "clash/1.parquet", "SELECT 1 AS a")
    parquet(lake, "clash/2.parquet", "SELECT DATE '2025-01-31' AS a")
    lake.write("broken.parquet", b"PAR1 not really")
    lake.write("quotes.csv", 'a,b\n1,"open\n2,3\n')
    for path, sql, code, phrase in [
        ("sales.csv", "SELECT revnue FROM data", "unknown_column", "'revenue'"),
        ("typed.parquet", "SELECT zzz FROM data", "unknown_column", "'price'"),
        ("sales.csv", "SELECT sum(revenue) FROM data", "sql_error", "TRY_"),
        ("sales.csv", f"FROM {imported}", "unknown_table", "FROM data"),
        ("sales.csv", "FROM 'sales.csv'", "unknown_table", "FROM data"),
        ("sales.csv", "FROM read_csv('sales.csv')", "read_only", "read_csv"),
        ("sales.csv", "WITH d AS (COPY data TO 'sales.csv') SELECT 1", "read_only", "COPY"),
        ("sale.csv", "FROM data", "source_not_found", "sales.csv"),
        ("clash", "FROM data", "source_not_found", "'clash/**/*.parquet'"),
        ("clash/*", "FROM data", "source_unreadable", "disagree on a type"),
        ("typed.parquet", "SELECT 'parquet'::INTEGER", "sql_error", "Conversion"),
        ("*.nothing", "FROM data", "source_not_found", "matches"),
        ("../*.parquet", "FROM data", "path_not_allowed", ".."),
        ("*", "FROM data", "unsupported_format", "one extension"),
        ("broken.parquet", "FROM data", "source_unreadable", "'broken.parquet'"),
        ("quotes.csv", "FROM data", "bad_quoting", "2"),
    ]:
        with fails(code, phrase):
            lake.api.query_file(path, sql)
    assert lake.rows(f"FROM {imported}", dialect="duckdb") == [["x", "1"]]


def test_damage_past_the_footer_blames_the_file(lake):
    file = parquet(lake, "torn.parquet", "SELECT range AS a FROM range(5000)")
    whole = file.read_bytes()
    file.write_bytes(whole[:4] + b"\xff" * 200 + whole[204:])
    with fails("source_unreadable", "torn.parquet"):
        rows(lake, "torn.parquet", "SELECT sum(a) FROM data")


def test_nothing_is_stored_and_the_deadline_holds(make_project):
    project = make_project(query_timeout=1.5)
    parquet(project, "a.parquet", "SELECT 1 AS a")
    project.write("a.csv", "a,b\nx,1\n")
    with fails("timeout"):
        rows(project, "a.parquet", "SELECT count(*) FROM data, range(100000000000)")
    assert rows(project, "a.csv") == [["x", "1"]]
    assert [file for file in contents(project.workspace) if file.suffix != ".lock"] == []


@pytest.fixture
def session(lake, tmp_path):
    made = Session(Config(lake.source, tmp_path / "workspace"), tmp_path)
    with made.call(Deadline(60), silent), closing(made.columnar):
        yield made
    made.sqlite.db.close()


@pytest.mark.parametrize("name", ["typed.parquet", "sales.csv"])
def test_with_the_gate_off_nothing_is_written_and_no_other_file_read(lake, session, monkeypatch, name):
    monkeypatch.setattr(gate, "judge", lambda duck, sql: gate.Needs())
    other, before = lake.write("other.csv", "secret\n1\n"), contents(lake.source)
    allowed = QueryFile(name, "SELECT count(*) > 0 FROM data, query('SELECT 1')", None)
    assert query_file(session, allowed).fit(1000)["rows"] == [[True]]
    attempts = [
        f"WITH d AS (COPY (SELECT 1) TO '{target}' {options}) SELECT 1"
        for target in (lake.source / name, f"source://{name}", lake.source / "new.csv", "source://new.csv")
        for options in ("", "(USE_TMP_FILE false)", "(USE_TMP_FILE true)")
    ]
    attempts += [f"FROM read_text('{target}')" for target in (other, "source://other.csv", f"source://{other}")]
    attempts += [
        f"FROM glob('{lake.source}/*')",
        f"ATTACH '{lake.source}/new.duckdb'",
        "SET enable_external_access = true",
    ]
    for sql in attempts:
        with pytest.raises((TabuliteError, duckdb.Error), match=r"Opening a file|read-only|locked"):
            query_file(session, QueryFile(name, sql, None))
    assert contents(lake.source) == before


def test_the_file_system_only_reads(tmp_path):
    file = tmp_path / "a"
    file.write_bytes(b"kept")
    files = ReadOnlyFiles({"source://a": file})
    for change in (files.rm, files.touch, lambda path: files.mv(path, "b"), lambda path: files.open(path, "r+b")):
        with pytest.raises(PermissionError):
            change("source://a")
    with pytest.raises(FileNotFoundError):
        files.open(str(file))
    assert files.cat_file("source://a") == b"kept"


def test_threads_that_share_a_file_keep_their_own_places(tmp_path):
    (tmp_path / "a").write_bytes(b"0123456789")
    with ReadOnlyFiles({"source://a": tmp_path / "a"}).open("source://a") as file, ThreadPoolExecutor(1) as other:
        file.seek(2)
        other.submit(file.seek, 7).result()
        assert (file.read(2), other.submit(file.read, 2).result()) == (b"23", b"78")
