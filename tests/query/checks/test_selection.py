"""A warning is about the rows that reach the suspect expression, however the query selects them."""

import pytest

from tests.support.questions import quiet, warns

FEES = """id,city,fee,price,size
1,Leeds,10,"1,200.50",5
2,Leeds,20,3.50,6
3,York,pending,4.00,7
4,York,40,"2,000.00",8
5,Hull,waived,1.00,big
6,Hull,60,2.00,1
7,Leeds,70,2.00,2
8,Leeds,,2.00,3
"""
FEE = "TRY_INTEGER(fee)"
CAST = f"WITH t AS (SELECT id, city, {FEE} AS f, TRY_INTEGER(size) AS s FROM fees)"


@pytest.fixture(scope="module", params=["always", "off"])
def fees(request, make_shared_project):
    project = make_shared_project(accelerate=request.param)
    project.load("fees.csv", FEES)
    project.load("cities.csv", "city,county\nLeeds,West\nYork,North\nHull,East\n")
    return project


# Each selects the rows of one city.
SELECTIONS = [
    f"SELECT SUM({FEE}) FROM fees WHERE city = '{{}}'",
    f"SELECT SUM({FEE}) FROM fees f WHERE f.city IN ('{{}}') AND {FEE} > 0 AND {FEE} < 99",
    f"SELECT SUM(CASE WHEN city = '{{}}' THEN {FEE} END) FROM fees",
    f"SELECT SUM(CASE city WHEN '{{}}' THEN {FEE} ELSE 0 END) FROM fees",
    f"SELECT SUM(CASE WHEN city <> '{{}}' THEN 0 ELSE {FEE} END) FROM fees",
    f"SELECT SUM({FEE}) FILTER (WHERE city = '{{}}') FROM fees",
    f"SELECT COUNT(*) FROM fees WHERE city <> '{{}}' OR {FEE} > 15",
    f"SELECT city AS town, SUM({FEE}) FROM fees WHERE town = '{{}}' GROUP BY town",
    f"SELECT SUM({FEE}) FROM fees GROUP BY city HAVING city = '{{}}'",
    f"SELECT SUM({FEE}) FROM fees JOIN cities c USING (city) WHERE c.city = '{{}}'",
    f"SELECT SUM({FEE}) FROM fees WHERE city IN (SELECT city FROM cities WHERE city = '{{}}')",
    f"SELECT SUM({FEE}) FROM (SELECT fee FROM fees WHERE city = '{{}}')",
    f"SELECT SUM({FEE}) FROM (SELECT * FROM fees) WHERE city = '{{}}'",
    f"SELECT SUM({FEE}) OVER () FROM fees WHERE city = '{{}}'",
    f"{CAST} SELECT SUM(f) FROM t WHERE city = '{{}}'",
    f"{CAST} SELECT COUNT(*) FROM t WHERE city = '{{}}' AND f > 5 AND f < 50",
    f"{CAST}, u AS (SELECT * FROM t) SELECT SUM(x.f) FROM u x WHERE city = '{{}}'",
    f"{CAST} SELECT SUM(a.f) FROM t a JOIN t b ON a.id = b.id WHERE b.city = '{{}}'",
    f"WITH t(c, f) AS (SELECT city, {FEE} FROM fees) SELECT SUM(f) FROM t WHERE c = '{{}}'",
    f"WITH t AS (SELECT city, SUM({FEE}) AS f FROM fees GROUP BY 1) SELECT f FROM t WHERE city = '{{}}'",
    f"SELECT SUM({FEE}) FROM fees WHERE city = '{{}}' UNION ALL SELECT 0",
    f"SELECT (SELECT SUM({FEE}) FROM fees WHERE city = '{{}}') FROM cities",
    f"SELECT COUNT(*) FROM fees f JOIN cities c ON f.city = c.city AND {FEE} > 0 WHERE f.city = '{{}}'",
]


@pytest.mark.parametrize("sql", SELECTIONS)
def test_skipped_values_are_counted_in_the_selection(fees, sql):
    quiet(fees, sql.format("Leeds"))
    warns(fees, sql.format("York"), "values_skipped", "1 of the selected 2 values in fee ('pending')")


def test_a_fault_is_told_once(fees):
    result = fees.api.query_sql(f"SELECT SUM({FEE}), AVG({FEE}), MAX(TRY_REAL(fee)) FROM fees WHERE {FEE} > 0")
    assert [warning["code"] for warning in result["warnings"]] == ["values_skipped"]


def test_two_casts_in_one_filter_do_not_hide_each_other(fees):
    sql = f"SELECT COUNT(*) FROM fees WHERE city = 'Hull' AND {FEE} > 0 AND TRY_INTEGER(size) > 0"
    warns(fees, sql, "values_skipped", "'waived'", "'big'")


def test_values_that_are_guarded_unused_or_cut_off_are_no_concern(fees):
    quiet(fees, f"SELECT SUM(CASE WHEN fee IN ('pending', 'waived') THEN 0 ELSE {FEE} END) FROM fees", [[200]])
    quiet(fees, f"{CAST} SELECT COUNT(city) FROM t", [[8]])
    quiet(fees, f"SELECT {FEE} FROM fees ORDER BY TRY_INTEGER(id) LIMIT 2", [[10], [20]])
    warns(fees, f"SELECT {FEE} FROM fees ORDER BY TRY_INTEGER(id) LIMIT 3", "values_skipped", "'pending'")


def test_a_suggestion_mends_every_place(fees):
    sql = "SELECT SUM(TRY_REAL(price)) AS total FROM fees WHERE TRY_REAL(price) > 3.5 -- dear ones"
    warns(fees, sql, "wrong_format", "'1,200.50'", right=[[3204.5]])
    quiet(fees, "SELECT SUM(TRY_REAL(price)) FROM fees WHERE city = 'Hull'", [[3.0]])


def test_an_else_that_labels_missing_values(fees):
    sql = "SELECT CASE WHEN {} THEN 'dear' ELSE '{}' END AS k, COUNT(*) FROM fees WHERE city = 'Leeds' GROUP BY 1 "
    sql += "ORDER BY 1 NULLS LAST"
    warns(fees, sql.format(f"{FEE} > 50", "cheap"), "null_logic", "1 row", right=[["cheap", 2], ["dear", 1], [None, 1]])
    quiet(fees, sql.format(f"{FEE} > 50", "other"))
    quiet(fees, sql.format(f"fee IS NULL THEN 'free' WHEN {FEE} > 50", "cheap"))
    quiet(fees, sql.format("TRY_INTEGER(id) > 5", "cheap"))


def test_in_a_large_table_only_the_hits_are_counted(project):
    project.load("long.csv", "city,fee\n" + "Leeds,1\nYork,2\n" * 50_000 + "York,pending\n" * 3)
    sql = f"SELECT SUM({FEE}) FROM long WHERE city = '{{}}'"
    quiet(project, sql.format("Leeds"), [[50_000]])
    warns(project, sql.format("York"), "values_skipped", "3 of the selected values in fee ('pending')")
