"""Each trap is warned of, and the expression that the warning gives yields the right answer."""
# ruff: noqa: E501

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support import codes, message
from tests.support.shop import MESSY

POPULATION, FOUNDED = "TRY_INTEGER(population)", "TRY_DATE(founded, '%d/%m/%Y')"
AMOUNT = "TRY_REAL(amount, '1,234.56')"
GOLD = "SELECT SUM(total) FROM sales s JOIN tiers t ON s.client = t.email"

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} < 100000", "population", POPULATION, 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "population", POPULATION, "Cam"),
    ("text_comparison", "SELECT {} FROM towns ORDER BY 1 DESC", "population", POPULATION, 120000),
    ("text_comparison", "SELECT MAX({}) FROM towns", "area", "TRY_REAL(area)", 20.0),
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} BETWEEN 100 AND 1000", "population", POPULATION, 1),
    ("text_comparison", "SELECT MIN({}) FROM towns", "founded", FOUNDED, "1985-12-25"),
    ("text_comparison", "SELECT town FROM towns WHERE {} = '1990-04-03'", "founded", FOUNDED, "Aby"),
    ("text_comparison", "SELECT town FROM towns WHERE {} LIKE '1999-%'", "founded", FOUNDED, "Dun"),
    ("text_comparison", "SELECT RANK() OVER (ORDER BY {}) FROM towns ORDER BY town", "population", POPULATION, 2),
    ("text_comparison", "WITH a AS (SELECT * FROM towns), b(p) AS (SELECT population FROM a) SELECT MAX({}) FROM b",
     "p", "TRY_INTEGER(p)", 120000),
    ("text_comparison", "SELECT MAX({}) FROM (SELECT town AS x FROM towns WHERE 0 UNION ALL SELECT population FROM towns)",
     "x", "TRY_INTEGER(x)", 120000),
    ("text_comparison", f"SELECT COUNT(*) FROM towns WHERE {POPULATION} > {{}}", "'1000'", "1000", 2),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} = 2025", "strftime('%Y', at)",
     "CAST(STRFTIME('%Y', at) AS INTEGER)", 3),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} BETWEEN '2025-01-01' AND '2025-01-31'", "at",
     "date(TRY_DATETIME(at))", 2),
    ("lax_cast", "SELECT SUM({}) FROM bills", "amount", AMOUNT, 1240.0),
    ("lax_cast", "SELECT AVG({}) FROM bills", "fee", "TRY_INTEGER(fee)", 10.0),
    ("lax_cast", "SELECT SUM({}) FROM bills", "CAST(amount AS REAL)", AMOUNT, 1240.0),
    ("lax_cast", "SELECT SUM({}) FROM bills", "CAST(REPLACE(amount, ',', '') AS REAL)", AMOUNT, 1240.0),
    ("lax_cast", "SELECT SUM({}) FROM towns", "CAST(area AS INTEGER)", "TRY_REAL(area)", 29.0),
    ("lax_cast", "SELECT {} * 2 FROM bills", "amount", AMOUNT, 2401.0),
    ("lax_cast", "SELECT strftime('%Y', {}) FROM towns", "founded", FOUNDED, "1990"),
    ("lax_cast", "SELECT {} FROM events", "CAST(at AS DATE)", "TRY_DATETIME(at)", "2025-01-31 10:00:00"),
    ("wrong_format", "SELECT SUM({}) FROM bills", "TRY_REAL(amount)", AMOUNT, 1240.0),
    ("wrong_format", "SELECT SUM({}) FROM towns", "TRY_INTEGER(area)", "TRY_REAL(area)", 29.0),
    ("wrong_format", "SELECT {} FROM towns", "TRY_DATE(founded, '%m/%d/%Y')", FOUNDED, "1990-04-03"),
    ("lax_cast", "SELECT {} - julianday('2025-01-30 10:00') FROM events", "TRY_DATETIME(at)", "julianday(TRY_DATETIME(at))", 1.0),
    ("lax_cast", "SELECT COUNT(*) FROM odd WHERE {} = TRUE", "paid", "TRY_BOOLEAN(paid)", 2),
    ("lax_cast", "SELECT SUM(CASE WHEN {} THEN 1 ELSE 0 END) FROM odd", "paid", "TRY_BOOLEAN(paid)", 2),
    ("lax_cast", "SELECT printf('%.1f', {}) FROM bills", "amount", AMOUNT, "1200.5"),
    ("lax_cast", "SELECT SUM({}) FROM bills", "CAST(SUBSTR(amount, 2) AS REAL)", AMOUNT, 1240.0),
    ("wrong_format", "SELECT SUM({}) FROM odd", "TRY_REAL(REPLACE(eu, ',', ''))", "TRY_REAL(eu, '1.234,56')", 1233.0),
    ("wrong_format", "SELECT {} FROM events", "TRY_DATE(TRY_DATETIME(at))", "date(TRY_DATETIME(at))", "2025-01-31"),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} = 2025", "substr(at, 1, 4)", "CAST(SUBSTR(at, 1, 4) AS INTEGER)", 3),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE strftime('%m', at) = {}", "'1'", "'01'", 2),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE at > {}", "2025-01-20", "'2025-01-20'", 2),
    ("text_comparison", "SELECT CASE TRY_INTEGER(id) WHEN {} THEN 'yes' END FROM odd", "'1'", "1", "yes"),
    ("text_comparison", "SELECT COUNT(*) FROM odd o JOIN events e ON TRY_REAL(o.id) = {}", "e.id", "TRY_INTEGER(e.id)", 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "TRY_REAL(area) || ' ha'", "TRY_REAL(area)", "Box"),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind NOT IN ('town', 'city')", "kind NOT IN ('Town ', 'town', 'city')", 2),
    ("near_value", "SELECT COUNT(*) FROM sales WHERE {}", "code = 007", "code IN ('007')", 2),
    ("integer_division", "SELECT {} FROM odd", "CAST(COUNT(*) AS NUMERIC) / 2", "1.0 * CAST(COUNT(*) AS REAL) / 2", 1.5),
    ("ambiguous_format", "SELECT {} FROM bills", "TRY_DATE(due)", "TRY_DATE(due, '%m/%d/%Y')", "2025-01-02"),
    ("ambiguous_format", "SELECT date({}) FROM bills", "due", "TRY_DATE(due, '%d/%m/%Y')", "2025-02-01"),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind = 'Vilage'", "kind = 'Village'", 2),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind = 'town'", "kind IN ('Town ', 'town')", 2),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "LOWER(kind) = 'Village'", "LOWER(kind) IN ('village')", 2),
    ("near_value", "SELECT COUNT(*) FROM bills WHERE {}", "note = ''", "note IS NULL", 1),
    ("near_value", "SELECT COUNT(*) FROM sales WHERE {}", "code = 7", "code IN ('007')", 2),
    ("integer_division", "SELECT {} FROM towns", "SUM(kind = 'Village') / COUNT(*)",
     "1.0 * SUM(kind = 'Village') / COUNT(*)", 0.5),
    ("integer_division", "SELECT {} FROM towns WHERE town = 'Cam'", "area / 2", "1.0 * area / 2", 3.5),
    ("integer_division", f"SELECT {{}} FROM (SELECT {POPULATION} AS p FROM towns)", "p / 1000", "1.0 * p / 1000", 0.9),
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "client = email",
     "LOWER(TRIM(client)) = LOWER(TRIM(email))", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales, clients WHERE {}", "code = number",
     "LTRIM(TRIM(code), '0') = LTRIM(TRIM(number), '0')", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "city = home", "FOLD(city) = FOLD(home)", 150),
]  # fmt: skip


@pytest.fixture(scope="module")
def messy(make_shared_project):
    project = make_shared_project()
    for name, text in MESSY.items():
        project.load(f"{name}.csv", text)
    return project


@pytest.mark.parametrize(("code", "sql", "careless", "remedy", "answer"), TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, code, sql, careless, remedy, answer):
    warned = messy.api.query_sql(sql.format(careless))
    assert next(iter(warned)) == "warnings"
    assert remedy in message(warned, code)
    mended = messy.api.query_sql(sql.format(remedy))
    assert mended["rows"][0][0] == answer
    assert codes(mended) <= {"values_skipped"}


def test_skipped_values_are_counted_and_shown(messy):
    said = message(messy.api.query_sql("SELECT SUM(TRY_INTEGER(fee)) FROM bills"), "values_skipped")
    assert "1 of the 4 values" in said
    assert "'pending'" in said


def test_casts_tried_in_turn_are_judged_together(project):
    project.load("two.csv", "id,day\n1,2025-01-31\n2,2025-02-01\n3,28/02/2025\n")
    result = project.api.query_sql("SELECT MAX(COALESCE(TRY_DATE(day), TRY_DATE(day, '%d/%m/%Y'))) FROM two")
    assert (result["rows"], codes(result)) == ([["2025-02-28"]], set())


@pytest.mark.parametrize(
    "sql",
    [
        GOLD,
        GOLD.replace("SUM(total)", "COUNT(*)"),
        GOLD.replace("SUM(total)", "AVG(TRY_REAL(s.total)) OVER ()"),
        GOLD.replace("JOIN", "LEFT JOIN") + " WHERE t.tier = 'gold'",
        GOLD.replace("tiers", "(SELECT DISTINCT email, since FROM tiers)"),
        "WITH j AS (SELECT * FROM sales JOIN tiers ON client = email) SELECT SUM(total) FROM j",
        "SELECT SUM(total) FROM sales, tiers",
        GOLD.replace("s.client = t.email", "s.client >= t.email"),
        GOLD.replace("SUM(total)", "SUM(total - length(since))").replace(
            "tiers", "(SELECT DISTINCT email, tier AS since FROM tiers)"
        ),
    ],
)
def test_a_join_that_repeats_summed_rows(messy, sql):
    assert "join_fanout" in codes(messy.api.query_sql(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(total) FROM sales s WHERE (s.client) IN (SELECT t.email FROM tiers AS t WHERE tier = 'gold')",
        GOLD.replace("tiers", "(SELECT DISTINCT email, tier FROM tiers)"),
        GOLD.replace("tiers", "(SELECT email FROM tiers GROUP BY email)"),
        GOLD + " AND t.since >= '2025-01-01'",
    ],
)
def test_the_ways_to_mend_it(messy, sql):
    result = messy.api.query_sql(sql)
    assert (result["rows"], codes(result)) == ([[130]], set())


def test_advice_names_a_change_of_scale_and_formats_that_differ(messy):
    percent = messy.api.query_sql("SELECT id FROM odd WHERE REPLACE(share, '%', '') > 10")
    assert "50% as 0.5" in message(percent, "text_comparison")
    both = messy.api.query_sql(
        "SELECT SUM(TRY_REAL(x)) FROM (SELECT eu AS x FROM odd UNION ALL SELECT area FROM towns)"
    )
    assert "TRY_REAL(eu, '1.234,56') and TRY_REAL(area)" in message(both, "wrong_format")


def test_duckdbs_ways_to_order_text(messy):
    assert codes(messy.api.query_sql("SELECT median(population) FROM towns", "duckdb")) == {"text_comparison"}
    assert codes(messy.api.query_sql("SELECT max(COLUMNS('pop')) FROM towns", "duckdb")) == {"unchecked"}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM (SELECT 1 FROM towns GROUP BY {})",
        "SELECT count(*) FROM (SELECT {} AS k FROM towns GROUP BY k)",
        "WITH a AS (SELECT DISTINCT {} FROM towns) SELECT count(*) FROM a",
        "SELECT count(DISTINCT {}) FROM towns",
    ],
)
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_groups_that_differ_only_in_case_or_spaces(messy, sql, dialect):
    said = message(messy.api.query_sql(sql.format("kind"), dialect), "near_value")
    assert "'Town ', 'town'" in said
    assert "use FOLD(kind)" in said
    assert codes(messy.api.query_sql(sql.format("lower(kind)"), dialect)) == {"near_value"}
    for key in ("FOLD(kind)", "lower(trim(kind))", "trim(kind) COLLATE NOCASE"):
        result = messy.api.query_sql(sql.format(key), dialect)
        assert (result["rows"], codes(result)) == ([[2]], set())


def test_groups_that_spelling_does_not_split_are_quiet(messy):
    messy.load("clips.csv", "clip,n\na0B5x,1\na0b5X,2\n")
    for sql in (
        "SELECT count(*) FROM towns GROUP BY town, kind",
        "SELECT count(*) FROM towns WHERE kind = 'Village' GROUP BY kind",
        "SELECT town FROM towns WHERE kind IN (SELECT DISTINCT kind FROM towns)",
        "SELECT count(DISTINCT clip) FROM clips",
    ):
        assert not codes(messy.api.query_sql(sql)), sql


@pytest.mark.parametrize(
    ("value", "code", "phrase"),
    [
        ("try_strptime(day, '%m/%d/%y')", "wrong_format", "Use TRY_DATE(day, '%d/%m/%y')"),
        ("try(strptime(day, '%Y-%m-%d'))", "wrong_format", "NULL for 2 of the 2"),
        ("try_strptime(day, '%d/%m/%Y')", "wrong_format", "'01/02/25' as 0025-02-01"),
        ("TRY_CAST(n AS INTEGER)", "wrong_format", "Use TRY_INTEGER(n)"),
        ("TRY_CAST(ok AS BOOLEAN)", "wrong_format", "Use TRY_BOOLEAN(ok, 'ja/nein')"),
        ("TRY_CAST(day AS DATE)", "lax_cast", "Use TRY_DATE(day, '%d/%m/%y')"),
        ("try_strptime(mixed, '%d.%m.%Y')", "values_skipped", "'2025-01-31'"),
        ("try_strptime(day, '%d/%m/%y')", None, ""),
        ("TRY_CAST(n AS BIGINT)", None, ""),
        ("try_strptime(mixed, ['%d.%m.%Y', '%Y-%m-%d'])", None, ""),
        ("coalesce(try_strptime(mixed, '%d.%m.%Y'), try_strptime(mixed, '%Y-%m-%d'))", None, ""),
        ("try_strptime(mixed, '%d.%m.%Y') IS NULL", None, ""),
    ],
)
def test_duckdbs_own_lenient_conversions(messy, value, code, phrase):
    messy.load("own.csv", "day,n,ok,mixed\n31/01/25,5,ja,31.01.2025\n01/02/25,3000000000,nein,2025-01-31\n")
    result = messy.api.query_sql(f"SELECT {value} FROM own", "duckdb")
    assert codes(result) == {code} - {None}
    assert phrase in message(result, code)


def test_near_values_in_a_column_with_many(project):
    names = [f"Client {n}" for n in range(1500)] + ["client  7", "Northwind Traders"]
    project.load("many.csv", "name,n\n" + "".join(f"{name},1\n" for name in names))

    def said(value):
        return message(project.api.query_sql(f"SELECT COUNT(*) FROM many WHERE name = '{value}'"), "near_value")

    assert "'client  7'" in said("Client 7")
    assert "'Northwind Traders'" in said("Northwind Trader")
    assert said("Client 8") == said("Client 99999") == ""


def test_mixed_currencies_are_repeated_until_told_apart(messy):
    total = "SELECT SUM(TRY_REAL(cost, '1,234.56')) FROM wallet"
    assert codes(messy.api.query_sql(total)) == {"mixed_units"}
    result = messy.api.query_sql(total + " WHERE instr(cost, '$') > 0")
    assert (result["rows"], codes(result)) == ([[6.75]], set())


def test_checks_apply_to_exports_and_to_the_duckdb_dialect(messy):
    sql = "SELECT MAX(population) FROM towns"
    assert codes(messy.api.export_query(sql)) == codes(messy.api.query_sql(sql, "duckdb")) == {"text_comparison"}
    assert codes(messy.api.query_sql(GOLD.replace("total", "TRY_REAL(total)"), "duckdb")) == {"join_fanout"}


def test_a_query_beyond_the_parser_still_runs_and_says_so(messy):
    result = messy.api.query_sql("SELECT CAST(1 AS some odd type), count(*) FROM towns")
    assert (result["rows"], codes(result)) == ([[1, 4]], {"unchecked"})


def test_a_view_hides_its_table_from_the_checks(project):
    project.load("a.csv", "n,m\n9,1\n10,2\n")
    with closing(sqlite3.connect(project.workspace / "databases" / "main.sqlite")) as db:
        db.execute("CREATE VIEW v AS SELECT * FROM a")
    assert codes(project.api.query_sql("SELECT MAX(n) FROM v")) == {"unchecked"}


def test_import_doubts_are_repeated(project):
    project.load("uneven.csv", "a,b\n1,2\n3,4,5\n6,7\n8,9\n")
    project.load("summed.csv", "item,n\nx,1\ny,2\nz,4\nTotal,99\n")
    assert codes(project.api.query_sql("SELECT COUNT(*) FROM uneven")) == {"ragged_rows"}
    assert codes(project.api.query_sql("SELECT SUM(n) FROM summed")) == {"footer_rows"}


def test_stale_sources(project):
    def stale(table):
        return message(project.api.query_sql(f"SELECT COUNT(*) FROM {table}"), "stale_source")

    project.load("log.csv", "a,b\n1,2\n")
    os.utime(project.source / "log.csv", (1, 1))
    assert not stale("log")
    project.write("log.csv", "a,b\n1,3\n")
    assert "replace=true" in stale("log")
    newer = project.api.import_source("log.csv")["table"]
    assert f"Query {newer}" in stale("log")
    assert not stale(newer)
    project.api.import_source("log.csv", "log", replace=True)
    assert (project.rows("SELECT b FROM log"), stale("log")) == ([["3"]], "")
    (project.source / "log.csv").unlink()
    assert not stale("log")


def test_rows_that_a_lookup_loses_are_noted(project):
    project.load("orders.csv", "land,n\nFrance,1\nUSA,2\nFrance,3\nPeru,4\n")
    project.load("lands.csv", "name,area\nFrance,5\nPeru,6\nUnited States,7\n")
    project.load("few.csv", "name,area\nPeru,6\n")
    result = project.api.query_sql("SELECT COUNT(*) FROM orders JOIN lands ON land = name")
    assert codes(result) == set()
    assert "1 of 4 rows have a land that lands lacks ('USA')" in result["note"]
    assert "United States" not in result["note"]
    for join in ("LEFT JOIN lands", "JOIN few"):
        assert "note" not in project.api.query_sql(f"SELECT COUNT(*) FROM orders {join} ON land = name")


def test_a_join_that_keeps_the_rows_gets_no_such_note(project):
    project.load("orders.csv", "land,n\nFrance,1\nPERU,2\nFrance,3\n")
    project.load("lands.csv", "name,area\nFrance,5\nPeru,6\n")
    caseless = project.api.query_sql("SELECT COUNT(*) FROM orders JOIN lands ON land = name COLLATE NOCASE")
    assert (caseless["rows"], caseless.get("note")) == ([[3]], None)
    unmatched = project.api.query_sql("SELECT land FROM orders ANTI JOIN lands ON land = name", dialect="duckdb")
    assert (unmatched["rows"], unmatched.get("note")) == ([["PERU"]], None)
