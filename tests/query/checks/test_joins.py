"""Joins that repeat rows or lose them."""

import pytest

from tests.support import codes
from tests.support.questions import remedy_is_right
from tests.support.shop import GOLD

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "client = email",
     "LOWER(TRIM(client)) = LOWER(TRIM(email))", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales, clients WHERE {}", "code = number",
     "LTRIM(TRIM(code), '0') = LTRIM(TRIM(number), '0')", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "city = home", "FOLD(city) = FOLD(home)", 150),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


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
