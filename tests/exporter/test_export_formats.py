"""export_query to Parquet, xlsx, Markdown and gzip, each read back by another library."""

import gzip
import hashlib
import json
import sqlite3
import zipfile
from contextlib import ExitStack, closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
from markdown_it import MarkdownIt
from python_calamine import CalamineWorkbook

from tabulite_mcp.common.formats import WRITABLE
from tabulite_mcp.exporter import xlsx
from tabulite_mcp.exporter.sink import Target
from tests.support import ENDLESS, fails

TABLE = (
    "n,r,d,t,b,code\n"
    "7,1.5,2025-01-31,2025-01-31T10:20:30,yes,007\n"
    "-2,0.30000000000000004,2024-02-29,2024-02-29 00:00:01.5,no,012\n"
)
CASTS = "TRY_INTEGER(n) AS n, TRY_REAL(r) AS r, TRY_DATE(d) AS d, TRY_DATETIME(t) AS t, TRY_BOOLEAN(b) AS b"
TYPED = f"SELECT {CASTS}, code, d AS written FROM things"
TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "BOOLEAN", "VARCHAR", "VARCHAR"]
VALUES = [
    (7, 1.5, date(2025, 1, 31), datetime(2025, 1, 31, 10, 20, 30), True, "007", "2025-01-31"),
    (-2, 0.1 + 0.2, date(2024, 2, 29), datetime(2024, 2, 29, 0, 0, 1, 500000), False, "012", "2024-02-29"),
]
NAMES = ["n", "r", "d", "t", "b", "code", "written"]


@pytest.fixture(scope="module")
def projects(make_shared_project):
    """By the engine that each prefers."""
    plain = make_shared_project(accelerate="off")
    plain.load("things.csv", TABLE)
    return {"sqlite": plain, "duckdb": make_shared_project(plain.source.parent, accelerate="always")}


@pytest.fixture(scope="module")
def shared(projects):
    return projects["sqlite"]


@pytest.fixture(params=[("sqlite", "sqlite"), ("sqlite", "duckdb"), ("duckdb", "duckdb")], ids="-on-".join)
def each_way(request, projects):
    dialect, engine = request.param

    def run(sql, name):
        result, file = export(projects[engine], sql, name, dialect)
        assert result["engine"] == engine
        return file

    return run


def export(project, sql, name, dialect="sqlite"):
    result = project.api.export_query(sql, name, dialect)
    file = project.workspace / result["relative_path"]
    assert file.stat().st_size == result["file_size_bytes"]
    return result, file


def parquet(file):
    with duckdb.connect() as duck:
        types = [row[1] for row in duck.execute(f"DESCRIBE '{file}'").fetchall()]
        return types, duck.execute(f"FROM '{file}'").fetchall()


def sheet(file):
    with CalamineWorkbook.from_path(file) as book:
        return [tuple(row) for row in book.get_sheet_by_index(0).to_python()]


def select(texts):
    rows = ", ".join("('" + text.replace("'", "''") + "')" for text in texts)
    return f"WITH v(text) AS (VALUES {rows}) SELECT text FROM v"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (TYPED, VALUES),
        (
            f"WITH a AS ({TYPED}), z AS (SELECT * FROM a) SELECT n AS x, r, d AS y, t, b AS z, code, written FROM z",
            VALUES,
        ),
        (f"SELECT max(n), max(r), max(d), max(t), max(b), min(code), max(written) FROM ({TYPED})", VALUES[:1]),
        (f"{TYPED} UNION ALL {TYPED}", VALUES * 2),
        (f"{TYPED} WHERE code = 'none'", []),
        (
            f"SELECT min(n), min(r), min(d), min(t), min(b), min(code), min(written) FROM ({TYPED}) WHERE n > 9",
            [(None,) * 7],
        ),
    ],
)
def test_parquet_has_the_types_of_the_casts(each_way, sql, rows):
    assert parquet(each_way(sql, "typed.parquet")) == (TYPES, rows)


def test_xlsx_has_the_types_of_the_casts(each_way):
    rows = sheet(each_way(TYPED, "typed.xlsx"))
    assert rows == [tuple(NAMES), *VALUES]
    assert [type(row[4]) for row in rows[1:]] == [bool, bool]
    assert sheet(each_way(f"{TYPED} WHERE code = 'none'", "empty.xlsx")) == [tuple(NAMES)]


def test_what_is_computed_from_a_cast_has_its_own_type(each_way):
    sql = f"SELECT sum(b), sum(n), count(d), avg(n), coalesce(max(b), 0), max(b) + 0 FROM ({TYPED})"
    types = ["BIGINT", "BIGINT", "BIGINT", "DOUBLE", "BOOLEAN", "BIGINT"]
    assert parquet(each_way(sql, "sums.parquet")) == (types, [(1, 5, 2, 2.5, True, 1)])


@pytest.mark.parametrize(
    ("usual", "last", "kind", "ends"),
    [
        ("i", "0.5", "DOUBLE", [1, 0.5]),
        ("i", "'n/a'", "VARCHAR", ["1", "n/a"]),
        ("0.1 + 0.2", "9007199254740993", "VARCHAR", ["0.30000000000000004", "9007199254740993"]),
        ("NULL", "-9223372036854775808", "BIGINT", [None, -(2**63)]),
        ("1.5", "1e999", "DOUBLE", [1.5, float("inf")]),
        ("TRY_DATE('2025-01-31')", "'never'", "VARCHAR", ["2025-01-31", "never"]),
        ("TRY_BOOLEAN('yes')", "2", "BIGINT", [1, 2]),
        ("x'00ff'", "x''", "BLOB", [b"\0\xff", b""]),
        ("''", "'é+%41,\"' || char(0, 13, 10)", "VARCHAR", ["", 'é+%41,"\0\r\n']),
    ],
)
def test_a_type_first_seen_in_the_last_row_loses_nothing(shared, usual, last, kind, ends):
    sql = f"{ENDLESS} SELECT CASE WHEN i < 6000 THEN {usual} ELSE {last} END AS v, i FROM n LIMIT 6000"
    result, file = export(shared, sql, "mixed.parquet")
    types, rows = parquet(file)
    assert (types[0], [rows[0][0], rows[-1][0]]) == (kind, ends)
    assert [row[1] for row in rows] == list(range(1, 6001))
    assert ("'v'" in result.get("note", "")) == (kind == "VARCHAR" and usual != "''")


def test_duckdbs_own_types_reach_parquet(shared):
    expected = {
        "1234567890123456789.123456789::DECIMAL(38, 9)": ("DECIMAL(38,9)", Decimal("1234567890123456789.123456789")),
        f"{10**30 + 1}::HUGEINT": ("DECIMAL(38,0)", 10**30 + 1),
        f"{2**127 - 1}::HUGEINT": ("VARCHAR", str(2**127 - 1)),
        "0.5::FLOAT": ("FLOAT", 0.5),
        "1 > 2": ("BOOLEAN", False),
        "['a''b', NULL, 'NULL']": ("VARCHAR[]", ["a'b", None, "NULL"]),
        "{'a b': [DATE '2025-01-31'], 'c': 1.10}": (
            'STRUCT("a b" DATE[], c DECIMAL(3,2))',
            {"a b": [date(2025, 1, 31)], "c": Decimal("1.10")},
        ),
        "MAP {1: 'x'}": ("MAP(INTEGER, VARCHAR)", {1: "x"}),
        "['\\x00'::BLOB]": ("VARCHAR", '["00"]'),
        "(1, 'a')": ("VARCHAR", '[1,"a"]'),
        "INTERVAL '1 month 2 days'": ("VARCHAR", "1 month 2 days"),
    }
    types, rows = parquet(export(shared, f"SELECT {', '.join(expected)}", "own.parquet", "duckdb")[1])
    assert list(zip(types, rows[0], strict=True)) == list(expected.values())


def test_parquet_says_so_when_it_renames_a_repeated_column(shared):
    result, file = export(shared, "SELECT 1 AS a, 2 AS A", "twice.parquet")
    assert parquet(file)[1] == [(1, 2)]
    assert "A_2" in result["warnings"][0]["message"]


def test_a_transform_writes_types_too(shared):
    steps = [
        {"op": "add", "column": "flag", "expression": "TRY_BOOLEAN(b)"},
        {"op": "select", "columns": ["code", "flag"]},
    ]
    result = shared.api.transform_table("things", steps, "steps.parquet", True)
    assert parquet(shared.workspace / result["relative_path"]) == (
        ["VARCHAR", "BOOLEAN"],
        [("007", True), ("012", False)],
    )


def test_in_xlsx_text_stays_text(shared):
    texts = ["=1+1", "{=A1}", "http://example.com", "1e3", "007", "TRUE", " a ", "a\nb", "<r><t>x</t></r>", "_x0041_"]
    _, file = export(shared, select(texts), "text.xlsx")
    assert [text for (text,) in sheet(file)[1:]] == texts
    with zipfile.ZipFile(file) as archive:
        xml = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in xml
    assert b"hyperlink" not in xml


def test_xlsx_writes_as_text_what_excel_would_alter(shared):
    moments = "TRY_DATE('1899-12-31'), TRY_DATETIME('2025-01-01 00:00:00.000001')"
    result, file = export(shared, f"SELECT 999999999999999, -1234567890123456, 1e999, {moments}", "long.xlsx")
    assert sheet(file)[1] == (
        999999999999999,
        "-1234567890123456",
        "Infinity",
        "1899-12-31",
        "2025-01-01 00:00:00.000001",
    )
    assert "4 values" in result["note"]


@pytest.mark.parametrize(
    ("sql", "phrase"),
    [
        ("SELECT repeat('x', 32768) AS long", "'long' has 32,768 characters"),
        ("SELECT repeat('𝄞', 16384) AS long", "'long' has 32,768 characters"),
        pytest.param("SELECT NULL FROM range(1048576)", "1,048,575 rows", marks=pytest.mark.slow),
    ],
)
def test_passing_a_limit_of_the_sheet_leaves_no_file(shared, sql, phrase):
    assert sheet(export(shared, "SELECT repeat('x', 32767) AS a", "fits.xlsx", "duckdb")[1])[1] == ("x" * 32767,)
    before = set((shared.workspace / "exports").iterdir())
    with fails("limit_exceeded", phrase, ".parquet"):
        shared.api.export_query(sql, "big.xlsx", "duckdb")
    assert set((shared.workspace / "exports").iterdir()) == before


@pytest.mark.slow
def test_a_sheet_takes_rows_up_to_its_last(shared):
    sql = "SELECT CASE WHEN range = 1048574 THEN 'last' END AS a FROM range(1048575)"
    with zipfile.ZipFile(export(shared, sql, "full.xlsx", "duckdb")[1]) as archive:
        assert b'<c r="A1048576"' in archive.read("xl/worksheets/sheet1.xml")


def test_a_short_sheet_takes_rows_up_to_its_last_and_no_more(make_project):
    project = make_project(limits={"MAX_SHEET_ROWS": 100})
    with fails("limit_exceeded", "99 rows", ".parquet"):
        project.api.export_query("SELECT NULL FROM range(100)", "big.xlsx", "duckdb")
    assert not list((project.workspace / "exports").iterdir())
    assert sheet(export(project, "FROM range(99)", "full.xlsx", "duckdb")[1])[99] == (98,)


def test_too_many_columns_for_a_sheet(tmp_path):
    with fails("limit_exceeded", "16,385 columns"), ExitStack() as cleanup:
        xlsx.XlsxSink(Target(tmp_path / "wide", ["a"] * 16385, [None] * 16385, True), cleanup)
    assert not list(tmp_path.iterdir())


def test_in_markdown_text_stays_text(shared):
    texts = [
        "a|b",
        "a\\|b\\",
        "<b>x</b>",
        "&amp;",
        "**a** _b_ ~~c~~ `d`",
        "[a](b) ![c](d)",
        " a\t",
        "snake_case",
        "__a__",
    ]
    _, file = export(shared, f'SELECT text AS "<a|b>", NULL AS n FROM ({select(texts)})', "text.md")
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(file.read_text(encoding="utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"][::2]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", t)] for t in ["<a|b>", *texts]
    ]
    _, file = export(shared, select(["a\r\nb\nc", "http://a.example www.b.example", "10:20:30"]), "lines.md")
    lines = ["| a<br>b<br>c |", r"| http\://a.example www\.b.example |", "| 10:20:30 |"]
    assert file.read_text(encoding="utf-8").splitlines()[2:] == lines


@pytest.mark.parametrize("extension", WRITABLE[-1].extensions)
def test_gzip_holds_the_plain_file(shared, extension):
    plain = export(shared, TYPED, f"x{extension.removesuffix('.gz')}")[1].read_bytes()
    for name in (f"x{extension}", f"x_2{extension}"):
        _, file = export(shared, TYPED, f"x{extension.upper()}")
        assert (file.name, gzip.decompress(file.read_bytes())) == (name, plain)


@pytest.mark.parametrize("name", ["x.gz", "x.xlsx.gz", "x.parquet.gz"])
def test_only_text_is_gzipped(shared, name):
    with fails("unsupported_format", ".gz"):
        shared.api.export_query("SELECT 1", name)


@pytest.mark.parametrize("name", ["again.parquet", "again.xlsx", "again.csv.gz"])
def test_an_export_starts_over_when_sqlite_takes_over(projects, name):
    project = projects["duckdb"]
    project.load("counts.csv", "n\n" + "1\n" * 9000 + f"{2**63 - 1}\n")
    result, file = export(project, "SELECT TRY_INTEGER(n) + 1 AS n FROM counts", name)
    read = {".parquet": lambda: parquet(file)[1], ".xlsx": lambda: sheet(file)[1:]}
    rows = read.get(file.suffix, lambda: gzip.decompress(file.read_bytes()).split()[1:])()
    assert (result["engine"], result["row_count"], len(rows)) == ("sqlite", 9001, 9001)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_the_catalog_records_the_sql_and_the_sources(shared, dialect):
    result, _ = export(shared, TYPED, "logged.parquet", dialect)
    with closing(sqlite3.connect(shared.workspace / "catalog.sqlite")) as db:
        logged = {name: rest for name, _, *rest in db.execute("SELECT * FROM exports")}
    *facts, sources = logged[result["file_name"]]
    assert facts == [TYPED, dialect, 2]
    assert json.loads(sources) == {"things.csv": hashlib.sha256(TABLE.encode()).hexdigest()}
