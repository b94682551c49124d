"""Workbooks, Parquet and databases: formats whose values have types."""

import datetime
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import duckdb
import pytest
import xlwt

from tests.support import codes, fails, message
from tests.support.formats import ods, ods_cell, parquet, xlsx, zipped

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR);
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INTEGER REFERENCES customers (id), total DOUBLE);
INSERT INTO customers VALUES (1, 'Ann');
INSERT INTO orders VALUES (9007199254740993, 1, 0.30000000000000004);
"""


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project()


def everything(project, result):
    return project.rows(f"SELECT * FROM {result['table']}")


def test_a_sheet_reads_as_the_user_sees_it(project):
    day, moment = (datetime.date(2025, 1, 31), "dd/mm/yyyy"), (datetime.datetime(2025, 2, 1, 9, 30), "d-mmm h:mm")
    rows = [
        [None, "Sales report"],
        [],
        [None, "zip", "day", "amount", "other"],
        [None, (501, "00000"), day, 10.0, (1.5, "[h]:mm")],
        [None, "00123", moment, 2.25, True],
        [
            None,
            (21340001, r"00000\-0000"),
            day,
            100,
            lambda sheet, *at: sheet.write_formula(*at, "=1/0", None, "#DIV/0!"),
        ],
        [None, (123456, "00000"), day, (7, "0.00"), 1e20],
        [None, "Total", None, 119.25],
    ]
    result = project.load("seen.xlsx", xlsx(Empty=[], Sales=rows))
    assert (result["sheet"], result["encoding"]) == ("Sales", None)
    assert codes(result) == {"title_rows", "footer_rows"}
    assert everything(project, result) == [
        ["00501", "2025-01-31", "10", "36:00:00"],
        ["00123", "2025-02-01 09:30:00", "2.25", "true"],
        ["02134-0001", "2025-01-31", "100", "#DIV/0!"],
        ["123456", "2025-01-31", "7", "100000000000000000000"],
    ]
    assert project.api.import_source("seen.xlsx", skip_rows=2, skip_footer=0)["row_count"] == 5


def test_a_formula_without_a_result_is_not_taken_for_empty(project):
    book = xlsx(Data=[["a", "b"], [1, lambda sheet, *at: sheet.write_formula(*at, "=A2*2", None, 77)]])
    with zipfile.ZipFile(io.BytesIO(book)) as archive:
        members = {name: archive.read(name).replace(b"<v>77</v>", b"<v/>") for name in archive.namelist()}
    assert everything(project, project.load("fresh.xlsx", zipped(members), skip_footer=0)) == [["1", "=A2*2"]]


def test_xls_and_ods_keep_padding_and_dates(project):
    book, stream = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Old")
    for column, (name, value, form) in enumerate([("zip", 501, "00000"), ("day", 45688, "M/D/YY"), ("n", 3, "0.0")]):
        sheet.write(0, column, name)
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=form))
    book.save(stream)
    cells = (
        ods_cell("00501", 'office:value-type="float" office:value="501"')
        + ods_cell("31.01.25", 'office:value-type="date" office:date-value="2025-01-31"')
        + ods_cell("3,0", 'office:value-type="float" office:value="3"')
    )
    files = {"old.xls": stream.getvalue(), "open.ods": ods("".join(map(ods_cell, ["zip", "day", "n"])), cells)}
    for name, content in files.items():
        assert everything(project, project.load(name, content)) == [["00501", "2025-01-31", "3"]]
    for name, content in {"short.xls": files["old.xls"][:1500], "page.xls": "<html><table></table></html>"}.items():
        with fails("source_unreadable", "workbook"):
            project.load(name, content)


def test_a_huge_rectangle_is_refused_before_it_is_loaded(project):
    with fails("limit_exceeded", "stray cell"):
        project.load("far.xlsx", xlsx(Data=[["a", lambda sheet, *_: sheet.write(1_000_000, 16_000, "x")]]))
    wide = ods_cell("x", 'office:value-type="string" table:number-columns-repeated="1000"')
    with fails("limit_exceeded", "cells"):
        project.load("far.ods", ods(wide, repeated=1_000_000))


def test_one_long_text_in_many_cells_counts_as_expansion(project):
    with fails("limit_exceeded", "expands"):
        project.load("echo.xlsx", xlsx(Data=[["x" * 30_000] * 100] * 100))
    with fails("limit_exceeded", "expands"):
        project.load("echo.ods", ods(ods_cell("x" * 30_000), repeated=100_000))


def test_each_sheet_is_a_table_of_its_own(project):
    with fails("invalid_argument", "'North', 'South'", "sheet"):
        project.load("book.xlsx", xlsx(North=[["n"], [1]], South=[["n"], [2]]))
    assert project.api.inspect_source("book.xlsx")["sheets"] == [{"name": "North"}, {"name": "South"}]
    with fails("invalid_argument", "Did you mean 'South'"):
        project.api.import_source("book.xlsx", sheet="Suoth")
    for sheet in ("North", "south"):
        project.api.import_source("book.xlsx", sheet=sheet)
    both = project.api.query_sql("SELECT n FROM book_north UNION ALL SELECT n FROM book_south")
    assert (both["rows"], codes(both)) == ([["1"], ["2"]], set())
    assert project.api.list_sources("book")["sources"][0]["sheets"] == {"North": "book_north", "South": "book_south"}
    project.write("book.xlsx", xlsx(North=[["n"], [3]]))
    assert "sheet='North'" in message(project.api.query_sql("SELECT n FROM book_north"), "stale_source")


def test_parquet_values_are_text_that_the_plain_casts_read(project):
    values = {
        "18446744073709551615::UBIGINT": ("18446744073709551615", "TEXT"),
        "12345678901234567890.10::DECIMAL(30, 2)": ("12345678901234567890.10", "REAL"),
        "0.1::DOUBLE + 0.2": ("0.30000000000000004", "REAL"),
        "true": ("true", "BOOLEAN"),
        "DATE '2025-01-31'": ("2025-01-31", "DATE"),
        "TIMESTAMPTZ '2025-01-31 10:00:00+01'": ("2025-01-31 09:00:00+00", "DATETIME"),
        "TIMESTAMP_NS '2025-01-31 10:00:00.123456789'": ("2025-01-31 10:00:00.123456789", "DATETIME"),
        r"'\xFF\x00'::BLOB": ("ff00", "TEXT"),
        "['a', NULL]": ('["a",null]', "TEXT"),
        "{'x': {'y': 5}}": ("5", "INTEGER"),
    }
    select = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(values))
    parquet(project.source / "types.parquet", f"SELECT {select}")
    result = project.api.import_source("types.parquet")
    types = [column["logical_type"] for column in result["columns"]]
    assert list(zip(everything(project, result)[0], types, strict=True)) == list(values.values())
    assert result["columns"][-1]["name"] == "c9.x.y"
    parquet(project.source / "none.parquet", "SELECT 1 AS a, 2 AS b WHERE false")
    empty = project.api.import_source("none.parquet")
    assert (empty["row_count"], len(empty["columns"])) == (0, 2)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_database_is_listed_and_read_without_a_trace(project, engine):
    file = project.source / engine / f"{engine[0]}hop.db"
    file.parent.mkdir()
    with closing(sqlite3.connect(file) if engine == "sqlite" else duckdb.connect(file)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {SHOP}") if engine == "sqlite" else db.execute(SHOP)
    path, before = f"{engine}/{file.name}", file.read_bytes()
    keys = {
        "primary_key": ["id"],
        "foreign_keys": [{"columns": ["customer"], "table": "customers", "references": ["id"]}],
    }
    columns = {"id": "BIGINT", "customer": "INTEGER", "total": "DOUBLE"}
    listed = project.api.inspect_source(path)["tables"][1]
    assert listed == {"name": "orders", "columns": [{"name": n, "type": t} for n, t in columns.items()], **keys}
    preview = project.api.inspect_source(path, sheet="orders")
    assert (preview["format"], preview["declared_types"]) == (engine, list(columns.values()))
    assert json.dumps(keys)[1:-1] in json.dumps(preview)
    with fails("invalid_argument", "'customers', 'orders'"):
        project.api.import_source(path)
    result = project.api.import_source(path, sheet="orders")
    assert everything(project, result) == [["9007199254740993", "1", "0.30000000000000004"]]
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


def test_rows_still_in_a_write_ahead_log_count(project):
    with closing(sqlite3.connect(project.source / "live.sqlite", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        assert everything(project, project.api.import_source("live.sqlite")) == [["1"]]
        db.execute("INSERT INTO t VALUES (x'ff')")
        assert codes(project.api.query_sql("SELECT n FROM live")) == {"stale_source"}
        assert everything(project, project.api.import_source("live.sqlite", replace=True)) == [["1"], ["ff"]]


def test_a_duckdb_database_that_is_being_written_says_so(project):
    with duckdb.connect(project.source / "held.duckdb") as duck, fails("source_unreadable", "open for writing"):
        duck.execute("CREATE TABLE t AS SELECT 1 AS n")
        project.api.import_source("held.duckdb")
