"""What caller SQL may do, and how a mistake in it is worded."""

import sqlite3
from contextlib import closing

import pytest

from tabulite_mcp.database.sqlite.connect import open_read_only
from tabulite_mcp.database.sqlite.guard import Authorizer
from tests.support import fails, outside

WRITES = [
    "INSERT INTO sales VALUES (4, 'x', 1)",
    "REPLACE INTO sales VALUES (4, 'x', 1)",
    "UPDATE sales SET revenue = 0",
    "/* SELECT */ dElEtE FROM sales",
    "WITH x AS (SELECT 1) DELETE FROM sales",
    "WITH x AS (SELECT 1) UPDATE sales SET revenue = 0 RETURNING *",
    "WITH x AS (SELECT 1) INSERT INTO sales SELECT * FROM sales",
    "DROP TABLE sales",
    "ALTER TABLE sales ADD COLUMN x",
    "CREATE TABLE other (x)",
    "CREATE INDEX by_id ON sales (id)",
]
OTHER_REFUSALS = [
    "CREATE TEMP TABLE other (x)",
    "ATTACH '{folder}/attached.db' AS other",
    "VACUUM INTO '{folder}/copy.db'",
    "PRAGMA query_only = OFF",
    "PRAGMA writable_schema = ON",
    "BEGIN",
    "SELECT load_extension('{folder}/absent')",
    "SELECT * FROM _tabulite_manifest",
    "SELECT count(*) FROM main._TABULITE_manifest",
]


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project()
    project.load("sales.csv", "id,channel,revenue\n1,web,10\n2,store,20\n3,web,5\n")
    return project


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT CASE WHEN id = '1' THEN 'first' ELSE 'later' END FROM sales LIMIT 2", [["first"], ["later"]]),
        ("SELECT replace(channel, 'w', 'W') FROM sales LIMIT 1", [["Web"]]),
        ("-- DROP TABLE sales;\nSELECT /* ; DELETE */ count(*) FROM sales; -- done", [[3]]),
        ("SELECT 'DROP TABLE sales; PRAGMA x; it''s \"so\"'", [['DROP TABLE sales; PRAGMA x; it\'s "so"']]),
        ('SELECT 1 AS "delete;", 2 AS [update;], 3 AS `insert;`;;', [[1, 2, 3]]),
        ("WITH web AS (SELECT * FROM sales WHERE channel = 'web') SELECT count(*) FROM web", [[2]]),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT sum(i) FROM n", [[10]]),
        ("SELECT sum(TRY_INTEGER(revenue)) OVER (ORDER BY id) FROM sales", [[10], [30], [35]]),
        ("SELECT value FROM json_each('[1, 2]')", [[1], [2]]),
        ("SELECT count(*) FROM json_tree('{\"a\": [1]}')", [[3]]),
        ("SELECT name FROM pragma_table_info('sales')", [["id"], ["channel"], ["revenue"]]),
        ("VALUES (1, NULL)", [[1, None]]),
        ('SELECT "s"."channel" AS "a ""b""" FROM "sales" "s" ORDER BY "a ""b""" LIMIT 1', [["store"]]),
    ],
)
def test_reading_works_however_it_is_spelled(shared, sql, rows):
    assert shared.rows(sql) == rows


def test_a_query_plan_can_be_read(shared):
    assert "sales" in shared.rows("EXPLAIN QUERY PLAN SELECT * FROM sales")[0][-1]


@pytest.mark.parametrize("tool", ["query_sql", "export_query"])
@pytest.mark.parametrize("sql", [*WRITES, *OTHER_REFUSALS, "SELECT 1; SELECT 2", "SELECT 1; DROP TABLE sales"])
def test_all_else_is_refused(shared, tmp_path, tool, sql):
    with fails("read_only"):
        getattr(shared.api, tool)(sql.format(folder=tmp_path))
    assert outside(shared, "SELECT count(*), sum(revenue) FROM sales") == [(3, 35)]
    assert not list(tmp_path.iterdir())
    assert not list(shared.workspace.glob("exports/*"))


@pytest.mark.parametrize("sql", WRITES + OTHER_REFUSALS)
def test_the_authorizer_refuses_by_itself(tmp_path, sql):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript("CREATE TABLE sales (id, channel, revenue); CREATE TABLE _tabulite_manifest (id)")
        db.set_authorizer(authorizer := Authorizer())
        with pytest.raises(sqlite3.DatabaseError):
            db.execute(sql.format(folder=tmp_path))
    assert authorizer.refusal.code == "read_only"


def test_the_connection_refuses_by_itself(shared):
    with closing(open_read_only(shared.workspace / "databases/main.sqlite")) as db:
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            db.execute("CREATE TEMP TABLE other (x)")  # Only query_only stops this.
        with pytest.raises(sqlite3.OperationalError, match=r"not authorized|no such function"):
            db.execute("SELECT load_extension('absent')")
        db.execute("PRAGMA query_only = OFF")
        for sql in WRITES:
            with pytest.raises(sqlite3.OperationalError, match="readonly"):
                db.execute(sql)


@pytest.mark.parametrize(
    ("sql", "code", "phrase"),
    [
        ('SELECT SUM("revnue") FROM sales', "unknown_column", "Did you mean 'revenue'?"),
        ('SELECT id FROM sales WHERE channel = "web"', "unknown_column", "'single quotes'"),
        ('SELECT id FROM sales ORDER BY "revnue"', "unknown_column", "Did you mean 'revenue'?"),
        ("SELECT s.chanel FROM sales s", "unknown_column", "Did you mean 'channel'?"),
        ("SELECT * FROM sale", "unknown_table", "Did you mean 'sales'?"),
        ("SELECT * FROM inventory", "unknown_table", "list_tables"),
        ("SELECT TRY_RAEL(revenue) FROM sales", "unknown_function", "Did you mean 'try_real'"),
        ("SELECT FROM", "sql_error", "syntax error"),
        ("SELECT 'open", "sql_error", "token"),
        ('SELECT "', "sql_error", "token"),
        ("SELECT ?", "sql_error", "binding"),
        (" ; ", "sql_error", "SELECT"),
        ("-- only a comment", "sql_error", "SELECT"),
        ("SELECT 1\0", "sql_error", "NUL"),
        pytest.param("SELECT 1" + " " * 500_000, "limit_exceeded", "500000", id="long"),
        pytest.param("SELECT " + "(" * 3000 + "1" + ")" * 3000, "limit_exceeded", "Simplify", id="deep"),
    ],
)
def test_a_mistake_says_what_to_do(shared, sql, code, phrase):
    with fails(code, phrase):
        shared.rows(sql)


def test_other_tools_suggest_names_too(shared):
    with fails("unknown_column", "Did you mean 'revenue'?"):
        shared.api.profile_column("sales", "revnue")
    for tool in (shared.api.sample_table, shared.api.profile_table, shared.api.delete_table):
        with fails("unknown_table", "Did you mean 'sales'?"):
            tool("sale")
