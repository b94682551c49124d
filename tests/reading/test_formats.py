"""What holds for every readable format, and archives and globs."""

import gzip
import shutil

import pytest

from tests.support import codes, fails, message
from tests.support.formats import COMPRESS, parquet, write_table, xlsx, zipped

NAMES = ["id", 'the "note"', "amount"]
ROWS = [
    ["007", "NA", "1.10"],
    ["12345678901234567890", 'a,"b"\nc', "-3"],
    ["3", "=1+1", None],
    ["4", "Zoë 東京", "1e400"],
    ["5", "N", "0"],
]
WITH_NULL = ["json", "jsonl", "parquet", "sqlite", "duckdb"]
EXTENSIONS = [*WITH_NULL, "xlsx", "ods", "zip", *(f"csv.{ending}" for ending in COMPRESS)]


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project(accelerate="always")


def everything(project, result, **options):
    return project.rows(f"SELECT * FROM {result['table']}", **options)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_cell_survives(project, extension):
    path = f"all.{extension}"
    write_table(project.source / path, NAMES, ROWS)
    preview = project.api.inspect_source(path)
    assert (preview["columns"], preview["rows"][:2]) == (NAMES, ROWS[:2])
    result = project.api.import_source(path, null_markers=[])
    assert (result["status"], codes(result)) == ("imported", set())
    assert [column["name"] for column in result["columns"]] == NAMES
    assert everything(project, result) == ROWS
    assert project.api.import_source(path, null_markers=[])["status"] == "reused"
    (listed,) = [each for each in project.api.list_sources(path)["sources"] if each["path"] == path]
    assert (listed["table"], listed["format"]) == (result["table"], "zip" if extension == "zip" else preview["format"])


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_file_cut_short_is_refused(project, extension):
    file = project.source / f"cut.{extension}"
    write_table(file, ["n", "text"], [[str(n), f"row {n * n}"] for n in range(300)])
    content = file.read_bytes()
    for length in (len(content) // 2 + 1, len(content) - 3):
        file.write_bytes(content[:length])
        with fails("source_unreadable", "damaged, cut short"):
            project.api.import_source(file.name)
    assert "cut" not in [table["name"] for table in project.api.list_tables()["tables"]]


@pytest.mark.parametrize("extension", WITH_NULL)
def test_empty_text_stays_apart_from_null_only_without_markers(project, extension):
    rows = [[""], [None], ["x"], ["N/A"], ["a\0b"], [None]]
    write_table(project.source / f"gaps.{extension}", ["v"], rows)
    usual = project.api.import_source(f"gaps.{extension}")
    assert everything(project, usual) == [[None], [None], ["x"], [None], ["a\0b"], [None]]
    exact = project.api.import_source(f"gaps.{extension}", null_markers=[])
    assert everything(project, exact) == rows
    found = project.api.query_sql(f"SELECT count(*) FROM {exact['table']} WHERE v = ''")
    assert (found["rows"], codes(found)) == ([[1]], set())
    shutil.rmtree(project.workspace / "columnar")
    assert everything(project, exact, dialect="duckdb") == rows


@pytest.mark.parametrize("ending", COMPRESS)
def test_every_stream_of_a_compressed_file_is_read_or_refused(project, ending):
    first, second = COMPRESS[ending](b"name,n\na,1\n"), COMPRESS[ending](b"b,2\n" * 300_000)
    assert project.load(f"two.csv.{ending}", first + bytes(4) + second)["row_count"] == 300_001
    with fails("source_unreadable", "damaged"):
        project.load(f"two.csv.{ending}", first + b"?" + second[1:])


def test_an_option_that_does_not_apply_is_refused(project):
    with fails("invalid_argument", "delimiter", "json"):
        project.load("option.json", '[{"a": 1}]', delimiter=";")
    with fails("invalid_argument", "sheet", "csv"):
        project.load("option.csv", "a\n1\n", sheet="x")


def test_compressed_text_is_judged_as_any_other(project):
    text = "Sales by town\n\ntown;amount\nKöln;1,50\nZürich;2,25\nGenève;10,00\nTotal;13,75\n".encode("cp1252")
    result = project.load("Towns.CSV.GZ", gzip.compress(text[:30]) + gzip.compress(text[30:]))
    assert (result["table"], result["delimiter"], result["row_count"]) == ("towns", ";", 3)
    assert codes(result) == {"guessed_encoding", "title_rows", "footer_rows"}
    assert everything(project, project.load("bare.gz", gzip.compress(b'{"a": 1}\n'))) == [["1"]]
    with fails("unsupported_format", ".parquet"):
        project.load("many.tar.gz", gzip.compress(b"x"))


def test_zip_members(project):
    book = xlsx(One=[["a"], [1]], Two=[["b"], [2]])
    members = {"in/a.csv": "a\n1\n", "../b.jsonl": '{"b": 2}', "book.xlsx": book, "__MACOSX/._a.csv": "", "x.pdf": ""}
    with fails("invalid_argument", "'in/a.csv', '../b.jsonl', 'book.xlsx'. Name one"):
        project.load("pack.zip", zipped(members))
    assert len(project.api.inspect_source("pack.zip")["members"]) == 3
    first = project.api.import_source("pack.zip", sheet="a.csv")
    assert (first["table"], first["sheet"], everything(project, first)) == ("a", "in/a.csv", [["1"]])
    assert project.api.import_source("pack.zip/in/a.csv")["status"] == "reused"
    assert everything(project, project.api.import_source("pack.zip", sheet="../b.jsonl")) == [["2"]]
    with fails("invalid_argument", "'book.xlsx/One', 'book.xlsx/Two'"):
        project.api.import_source("pack.zip/book.xlsx")
    assert everything(project, project.api.import_source("pack.zip/book.xlsx", sheet="Two")) == [["2"]]
    with fails("invalid_argument", "no member 'c.csv'"):
        project.api.import_source("pack.zip", sheet="c.csv")


@pytest.mark.slow
def test_expansion_past_the_limit_is_refused(project):
    with fails("limit_exceeded", "500 times"):
        project.load("bomb.csv.zst", COMPRESS["zst"](b"1\n" * (1 << 23)) * 1000)
    archive = zipped({"xl/big.csv": b"1\n" * (130 << 20)})
    for name in ("bomb.zip", "bomb.xlsx"):
        with fails("limit_exceeded", "500 times"):
            project.load(name, archive)
    assert not list(project.workspace.glob(".tmp/*/*/*.csv"))


def test_expansion_past_a_small_limit_is_refused(make_project):
    project, rows = make_project(limits={"FREE_EXPANSION_BYTES": 1 << 20}), b"1\n" * (1 << 20)
    archive = zipped({"xl/big.csv": rows})
    for name, content in {"bomb.csv.zst": COMPRESS["zst"](rows), "bomb.zip": archive, "bomb.xlsx": archive}.items():
        with fails("limit_exceeded", "500 times"):
            project.load(name, content)
    assert not list(project.workspace.glob(".tmp/*/*/*.csv"))


def test_a_glob_matches_columns_by_name_across_formats(project):
    project.write("months/m_1.csv", "Report for January\n\nid,amount\n1,10\n2,NA\n")
    project.write("months/m_2.jsonl", '{"AMOUNT": 30, "id": 3, "source_file": "own"}')
    parquet(project.source / "months/id=9/m_3.parquet", "SELECT 40 AS amount, 4 AS id")
    project.write("months/m_4.csv", "")
    project.write("months/m_5.pdf", "%PDF-")
    result = project.api.import_source("months/**/m_*")
    names = ["amount", "id", "source_file", "source_file_2"]
    assert (result["table"], [column["name"] for column in result["columns"]]) == ("m", names)
    rows = everything(project, result)
    assert rows == [
        ["40", "4", None, "months/id=9/m_3.parquet"],
        ["10", "1", None, "months/m_1.csv"],
        [None, "2", None, "months/m_1.csv"],
        ["30", "3", "own", "months/m_2.jsonl"],
    ]
    assert all(part in message(result, "uneven_files") for part in ("lacks 'source_file'", "m_4.csv", "m_5.pdf"))
    assert "In 'months/m_1.csv'" in message(result, "title_rows")
    assert (result["receipt"]["files"], result["receipt"]["records"]) == (3, 7)
    preview = project.api.inspect_source("months/**/m_*")
    assert (preview["columns"], preview["rows"][3]) == (names, rows[3])


def test_a_glob_goes_stale_when_its_files_change(project):
    def state():
        listed = project.api.list_sources("days/1")["sources"][0]
        return codes(project.api.query_sql("SELECT count(*) FROM days")), list(listed)[-1]

    project.write("days/1.csv", "n,word\n1,a\n")
    assert codes(project.api.import_source("days/*.csv")) == set()
    assert state() == (set(), "part_of")
    assert project.api.import_source("days/*.csv")["status"] == "reused"
    for name in ("2", "1"):  # A new file, then an edit that keeps the size.
        project.write(f"days/{name}.csv", "n,word\n2,b\n")
        assert state() == ({"stale_source"}, "glob_changed_since_import_as")
        assert project.api.import_source("days/*.csv", replace=True)["row_count"] == 2
        assert state() == (set(), "part_of")


def test_one_bad_file_fails_a_glob_by_name(project):
    project.write("bad/a.jsonl", '{"a": 1}')
    project.write("bad/b.jsonl", '{"a": ')
    with fails("source_unreadable", "In 'bad/b.jsonl'"):
        project.api.import_source("bad/*")
    with fails("source_not_found", "matches"):
        project.api.import_source("bad/*.csv")
    with fails("path_not_allowed"):
        project.api.import_source("../*.csv")


def test_a_literal_name_wins_over_its_glob_reading(project):
    parquet(project.source / "q1.parquet", "SELECT 'glob' AS v")
    parquet(project.source / "q[1].parquet", "SELECT 'literal' AS v")
    result = project.api.import_source("q[1].parquet")
    assert everything(project, result) == [["literal"]]
    (project.source / "q[1].parquet").unlink()
    assert codes(project.api.sample_table(result["table"])) == set()
