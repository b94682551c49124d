"""dialect="duckdb": DuckDB's SQL as written, behind a gate, with nothing lost on the way to JSON."""

import hashlib
from contextlib import closing

import duckdb
import pytest

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.session import Session
from tests.support import fails

SALES = 'channel,revenue,"Order date"\nweb,"1.000,5",31/01/2025\nweb,"2,5",01/02/2025\nstore,"7,25",13/02/2025\n'
REVENUE = "TRY_REAL(revenue, '1.234,56')"


@pytest.fixture(scope="module")
def shop(make_shared_project):
    project = make_shared_project(max_rows=50)
    project.load("sales.csv", SALES)
    return project


def rows(project, sql):
    return project.rows(sql, dialect="duckdb")


def files(project):
    kept = [*project.source.rglob("*"), *project.workspace.glob("columnar/*"), *project.workspace.glob("*.csv")]
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in kept}


def test_duckdbs_own_syntax(shop):
    top = f"SELECT channel, {REVENUE} AS r FROM sales QUALIFY rank() OVER (PARTITION BY channel ORDER BY r DESC) = 1"
    assert rows(shop, top + " ORDER BY r;") == [["store", 7.25], ["web", 1000.5]]
    pivot = f"PIVOT (SELECT channel, {REVENUE} AS r FROM main.Sales) ON channel IN ('web', 'store') USING sum(r)"
    assert rows(shop, pivot) == [[1003.0, 7.25]]
    assert rows(shop, f"SELECT quantile_cont({REVENUE}, [0, 0.5]), percentile({REVENUE}, 100) FROM sales") == [
        [[2.5, 7.25], 1000.5]
    ]
    assert rows(
        shop, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT sum(i) FROM n"
    ) == [[6]]
    assert rows(shop, "WITH sales AS (FROM sales LIMIT 1), b AS (FROM sales) SELECT count(*) FROM b, range(2)") == [[2]]
    assert [row[:2] for row in rows(shop, "DESCRIBE sales")][2] == ["Order date", "VARCHAR"]


def test_the_casts_are_those_of_the_default_dialect(shop):
    casts = [column["recommended_cast"] for column in shop.api.profile_table("sales")["columns"][1:]]
    strict = "TRY_INTEGER('1.5'), TRY_INTEGER('1_000'), TRY_REAL('nan'), TRY_DATE('epoch'), TRY_BOOLEAN('Yes')"
    sql = f"SELECT {', '.join(casts)}, {strict}, TRY_DATETIME('2025-01-01T01:00:00.5+02:00'), FOLD(' A  b') FROM sales"
    assert rows(shop, sql) == shop.rows(sql)
    with fails("unknown_format"):
        rows(shop, "SELECT TRY_DATE(channel, 'dd/mm') FROM sales")


def test_values_reach_json_without_loss(shop):
    expected = {
        "1.10::DECIMAL(5, 2)": 1.1,
        "12345678901234567890.123456789::DECIMAL(38, 9)": "12345678901234567890.123456789",
        "170141183460469231731687303715884105727::HUGEINT": 2**127 - 1,
        "DATE '2025-01-31'": "2025-01-31",
        "DATE 'infinity'": "infinity",
        "TIMESTAMP_NS '2025-01-31 10:00:00.123456789'": "2025-01-31 10:00:00.123456789",
        "INTERVAL '1 month 2 days'": "1 month 2 days",
        "'\\x00\\xFF'::BLOB": "00ff",
        "[1, NULL]": [1, None],
        "{'a b': [INTERVAL 1 YEAR], 'c': 0.5}": {"a b": ["1 year"], "c": 0.5},
        "MAP {1: 'x'}": {"1": "x"},
        "'nan'::DOUBLE": "NaN",
        "['-inf'::DOUBLE]": ["-Infinity"],
    }
    assert rows(shop, f"SELECT {', '.join(expected)} -- the end") == [list(expected.values())]


def test_caps_and_errors_are_those_of_the_default_dialect(shop):
    result = shop.api.query_sql("SELECT range AS a, range AS a FROM range(1000000000)", "duckdb")
    assert (result["columns"], result["row_count"], result["truncated"], result["engine"]) == (
        ["a", "a"],
        50,
        True,
        "duckdb",
    )
    with fails("unknown_column", "'revenue'"):
        rows(shop, "SELECT revnue FROM sales")
    with fails("unknown_table", "'sales'"):
        rows(shop, "FROM sale")
    with fails("sql_error", "TRY_"):
        rows(shop, "SELECT sum(revenue) FROM sales")
    with fails("sql_error"):
        rows(shop, "SELEC 1")
    with fails("sql_error", "does not list its values", "IN (", "pivot step"):
        rows(shop, "PIVOT sales ON channel USING count(*)")
    assert shop.api.export_query("FROM range(60)", "n.csv", "duckdb")["row_count"] == 60


@pytest.mark.parametrize(
    "sql",
    [
        "WITH d AS (COPY sales TO '{file}') SELECT 1",
        "SELECT * FROM (WITH d AS (COPY (SELECT 1) TO '{file}' (USE_TMP_FILE false)) SELECT 1)",
        "WITH d AS (INSERT INTO sales VALUES ('a', 'b', 'c')) SELECT 1",
        "WITH d AS (DELETE FROM sales RETURNING *) FROM d",
        "FROM json_execute_serialized_sql(json_serialize_sql('WITH d AS (COPY sales TO ''{file}'') SELECT 1'))",
        "PIVOT (WITH d AS (COPY sales TO '{file}') FROM sales) ON channel",
        "CREATE TABLE wide AS PIVOT sales ON channel",
        "EXPLAIN ANALYZE DELETE FROM sales",
        "COPY sales TO '{file}'",
        "EXPORT DATABASE '{folder}'",
        "ATTACH '{folder}/new.duckdb'",
        "PRAGMA version",
        "CALL checkpoint()",
        "SET search_path = 'temp'",
        "CREATE MACRO try_real(x) AS 1",
        "DROP VIEW sales",
        "INSTALL json",
        "SELECT 1; SELECT 2",
        "SHOW ALL TABLES",
        "FROM query('SELECT 1')",
        "FROM read_text('{file}')",
        "FROM read_blob('{file}')",
        "SELECT (FROM read_csv('{file}') SELECT count(*))",
        "FROM glob('{folder}/*')",
        "FROM duckdb_settings()",
        "FROM checkpoint()",
        "FROM enable_logging()",
        "FROM enable_profiling()",
        "SELECT current_setting('temp_directory')",
        "SELECT nextval('s')",
        "SELECT setseed(0.5)",
        "SELECT sleep_ms(100000)",
    ],
)
def test_the_gate_refuses_everything_but_reading_our_tables(shop, sql):
    before = files(shop)
    with fails("read_only"):
        rows(shop, sql.format(file=shop.source / "sales.csv", folder=shop.source))
    assert files(shop) == before


@pytest.mark.parametrize(
    "sql",
    [
        "FROM '{file}'",
        "SUMMARIZE '{file}'",
        "FROM (WITH \"{file}\" AS (SELECT 1) SELECT 1), '{file}'",
        "WITH duckdb_databases AS (FROM duckdb_databases) FROM duckdb_databases",
        "WITH RECURSIVE duckdb_databases AS (FROM duckdb_databases UNION FROM duckdb_databases) FROM duckdb_databases",
        "FROM information_schema.tables",
        "FROM session",
    ],
)
def test_a_table_name_is_never_a_file_or_a_system_view(shop, sql):
    with fails("unknown_table"):
        rows(shop, sql.format(file=shop.source / "sales.csv"))


def test_behind_the_gate_the_connection_is_sealed(shop, tmp_path):
    session, before = Session(Config(shop.source, shop.workspace), tmp_path), files(shop)
    with session.call(Deadline(30), silent), closing(session.columnar):
        table, file = session.table("sales"), shop.source / "sales.csv"
        with session.columnar.using([table], session.deadline, sealed=True) as duck:
            for sql in (
                f"WITH d AS (COPY (SELECT 1) TO '{file}') SELECT 1",
                f"FROM read_text('{file}')",
                f"DELETE FROM t_{table.entry.id}.data",
                "SET enable_external_access = true",
                "SET memory_limit = '100GB'",
            ):
                with pytest.raises(duckdb.Error, match=r"(?i)permission|read-only|locked"):
                    duck.execute(sql)
    session.sqlite.db.close()
    assert files(shop) == before


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("SELECT count(*) FROM range(100000000000)", "timeout"),
        pytest.param(
            "SELECT regexp_replace(repeat('a', 200000), 'a*b|a', 'x', 'g')", "timeout", marks=pytest.mark.slow
        ),
        ("SELECT length(repeat('x', 2000000000))", "memory_limit"),
    ],
)
def test_the_deadline_and_the_memory_cap_hold(make_project, sql, code):
    project = make_project(query_timeout=1 if code == "timeout" else 30, memory_limit="256MB")
    with fails(code):
        rows(project, sql)
    assert rows(project, "SELECT 1") == [[1]]
