"""Casts, and what they lose."""
# ruff: noqa: E501

import pytest

from tests.support import codes, message
from tests.support.questions import notes, quiet, remedy_is_right, warns
from tests.support.shop import AMOUNT, FOUNDED, POPULATION

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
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
    ("integer_division", "SELECT {} FROM odd", "CAST(COUNT(*) AS NUMERIC) / 2", "1.0 * CAST(COUNT(*) AS REAL) / 2", 1.5),
    ("ambiguous_format", "SELECT {} FROM bills", "TRY_DATE(due)", "TRY_DATE(due, '%m/%d/%Y')", "2025-01-02"),
    ("ambiguous_format", "SELECT date({}) FROM bills", "due", "TRY_DATE(due, '%d/%m/%Y')", "2025-02-01"),
    ("integer_division", "SELECT {} FROM towns", "SUM(kind = 'Village') / COUNT(*)",
     "1.0 * SUM(kind = 'Village') / COUNT(*)", 0.5),
    ("integer_division", "SELECT {} FROM towns WHERE town = 'Cam'", "area / 2", "1.0 * area / 2", 3.5),
    ("integer_division", f"SELECT {{}} FROM (SELECT {POPULATION} AS p FROM towns)", "p / 1000", "1.0 * p / 1000", 0.9),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


def test_skipped_values_are_counted_and_shown(messy):
    said = message(messy.api.query_sql("SELECT SUM(TRY_INTEGER(fee)) FROM bills"), "values_skipped")
    assert "1 of the 4 values" in said
    assert "'pending'" in said


def test_casts_tried_in_turn_are_judged_together(project):
    project.load("two.csv", "id,day\n1,2025-01-31\n2,2025-02-01\n3,28/02/2025\n")
    result = project.api.query_sql("SELECT MAX(COALESCE(TRY_DATE(day), TRY_DATE(day, '%d/%m/%Y'))) FROM two")
    assert (result["rows"], codes(result)) == ([["2025-02-28"]], set())


def test_advice_names_a_change_of_scale_and_formats_that_differ(messy):
    percent = messy.api.query_sql("SELECT id FROM odd WHERE REPLACE(share, '%', '') > 10")
    assert "50% as 0.5" in message(percent, "text_comparison")
    both = messy.api.query_sql(
        "SELECT SUM(TRY_REAL(x)) FROM (SELECT eu AS x FROM odd UNION ALL SELECT area FROM towns)"
    )
    assert "TRY_REAL(eu, '1.234,56') and TRY_REAL(area)" in message(both, "wrong_format")


@pytest.mark.parametrize(
    ("value", "code", "phrase"),
    [
        ("try_strptime(day, '%m/%d/%y')", "wrong_format", "Use TRY_DATE(day, '%d/%m/%y')"),
        ("try(strptime(day, '%Y-%m-%d'))", "wrong_format", "NULL for 2 of the 2"),
        ("try_strptime(day, '%d/%m/%Y')", "wrong_format", "'01/02/25' as 0025-02-01"),
        ("TRY_CAST(n AS INTEGER)", "wrong_format", "Use TRY_INTEGER(n)"),
        ("TRY_CAST(ok AS BOOLEAN)", "wrong_format", "Use TRY_BOOLEAN(ok, 'ja/nein')"),
        ("TRY_CAST(day AS DATE)", "lax_cast", "Use TRY_DATE(day, '%d/%m/%y')"),
        ("try_strptime(mixed, '%d.%m.%Y')", "wrong_format", "'%d.%m.%Y|%Y-%m-%d'"),
        ("try_strptime(odd, '%d.%m.%Y')", "values_skipped", "'soon'"),
        ("try_strptime(day, '%d/%m/%y')", None, ""),
        ("TRY_CAST(n AS BIGINT)", None, ""),
        ("try_strptime(mixed, ['%d.%m.%Y', '%Y-%m-%d'])", None, ""),
        ("coalesce(try_strptime(mixed, '%d.%m.%Y'), try_strptime(mixed, '%Y-%m-%d'))", None, ""),
        ("try_strptime(odd, '%d.%m.%Y') IS NULL", None, ""),
    ],
)
def test_duckdbs_own_lenient_conversions(messy, value, code, phrase):
    messy.load(
        "own.csv", "day,n,ok,mixed,odd\n31/01/25,5,ja,31.01.2025,31.01.2025\n01/02/25,3000000000,nein,2025-01-31,soon\n"
    )
    result = messy.api.query_sql(f"SELECT {value} FROM own", "duckdb")
    assert codes(result) == {code} - {None}
    assert phrase in message(result, code)


SUGGESTIONS = [
    ("lax_cast", "SELECT SUM(amount) FROM bills", [[1240.0]]),
    ("lax_cast", "SELECT id FROM bills WHERE CAST(amount AS REAL) > 20 ORDER BY amount * 1", [["2"], ["1"]]),
    ("lax_cast", "WITH t AS (SELECT amount FROM bills) SELECT MAX(amount + 0) FROM t", [[1200.5]]),
    ("lax_cast", "SELECT SUM(CAST(REPLACE(amount, ',', '') AS REAL)) FROM bills", [[1240.0]]),
    ("lax_cast", "SELECT MIN(strftime('%Y', founded)) FROM towns", [["1985"]]),
    ("lax_cast", "SELECT MIN(CAST(at AS DATE)) FROM events", [["2025-01-15"]]),
    ("lax_cast", "SELECT COUNT(*) FROM odd WHERE paid", [[2]]),
    ("wrong_format", "SELECT SUM(TRY_REAL(REPLACE(eu, ',', ''))) FROM odd", [[1233.0]]),
    ("wrong_format", "SELECT MIN(TRY_DATE(at)) FROM events", [["2025-01-15"]]),
    ("wrong_format", "SELECT MIN(TRY_DATE(TRY_DATETIME(at))) FROM events", [["2025-01-15"]]),
    ("integer_division", "SELECT 100 * SUM(kind = 'Village') / (COUNT(*) - 1) FROM towns", [[200 / 3]]),
    ("integer_division", f"SELECT {POPULATION} / 1000 FROM towns WHERE town = 'Aby'", [[0.9]]),
]


@pytest.mark.parametrize(("code", "sql", "right"), SUGGESTIONS)
def test_the_suggested_query_is_right(messy, code, sql, right):
    warns(messy, sql, code, right=right, dialects=["sqlite"])


def test_duckdbs_conversions_get_a_suggestion(messy):
    sql = "SELECT SUM(TRY_CAST(amount AS DOUBLE)) FROM bills"
    warns(messy, sql, "lax_cast", right=[[1240.0]], dialects=["duckdb"])
    sql = "SELECT min(try_strptime(founded, '%m/%d/%Y')) FROM towns"
    warns(messy, sql, "wrong_format", right=[["1985-12-25"]], dialects=["duckdb"])


def test_a_fault_outside_the_selection_is_no_concern(messy):
    for sql, rows in [
        ("SELECT SUM(amount) FROM bills WHERE id IN ('3', '4')", [[9.5]]),
        (f"SELECT {POPULATION} / 1000 FROM towns WHERE town = 'Box'", [[25]]),
        ("SELECT COUNT(*) / 2 FROM towns", [[2]]),
    ]:
        quiet(messy, sql, rows, dialects=["sqlite"])
    quiet(messy, "SELECT SUM(TRY_CAST(fee AS INTEGER)) FROM bills WHERE id <> '2'", [[30]], dialects=["duckdb"])


def test_currencies_matter_where_they_meet(messy):
    cost = "SUM(TRY_REAL(cost, '1,234.56'))"
    quiet(messy, f"SELECT {cost} FROM wallet WHERE item IN ('a', 'c')", [[6.75]])
    quiet(messy, f"SELECT {cost} FROM wallet GROUP BY item")
    warns(messy, f"SELECT {cost} FROM wallet WHERE item IN ('a', 'b')", "mixed_units", "$, €")
    warns(messy, f"SELECT {cost} FROM wallet GROUP BY item = 'a'", "mixed_units")


def test_values_that_the_query_itself_leaves_out_get_a_note(messy):
    sql = "SELECT SUM(TRY_INTEGER(fee)) FROM bills WHERE TRY_INTEGER(fee) IS NOT NULL"
    notes(messy, sql, "1 of the 4 values in fee ('pending')")


def test_buckets_need_a_division_that_drops_the_fraction(messy):
    sql = "SELECT COUNT(*) FROM towns GROUP BY {} / 10 * 10 ORDER BY 1"
    warns(messy, sql.format("TRY_REAL(area)"), "sql_slip", "no buckets", right=[[1], [3]])
    warns(messy, sql.format("length(town || kind)"), "sql_slip", right=[[2], [2]], dialects=["duckdb"])
    quiet(messy, sql.format("length(town || kind)"), [[2], [2]], dialects=["sqlite"])
    quiet(messy, "SELECT TRY_REAL(area) / 100 * 100 FROM towns")
