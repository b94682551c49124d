"""Dates and thresholds that a filter misses."""
# ruff: noqa: E501

import pytest

from tests.support.questions import notes, quiet, warns

LOG = """day,seen,midnight,us,loose,ends,ctr,score,win_pct,sales_millions,born
2019-01-10,2019-01-10 09:00:00,2019-01-10 00:00:00,01/15/2019,1/15/2019,2020-03-01,12%,0.12,12,1.5,1970-01-01
2019-02-10,2019-01-31 10:00:00,2019-01-31 00:00:00,02/20/2019,2/2/2019,2090-06-11,55%,0.55,55,20,1980-01-01
2019-03-10,2019-02-01 00:30:00,2019-02-01 00:00:00,12/30/2018,12/30/2018,2020-03-01,7.5%,0.07,7,300,1990-01-01
2019-04-10,2019-04-10 08:00:00,2019-04-10 00:00:00,03/25/2019,3/25/2019,2020-03-01,80%,0.8,80,4,2000-01-01
"""
COUNT = "SELECT COUNT(*) FROM log WHERE "
CTR = "TRY_REAL(ctr, '1,234.56')"
SQLITE, DUCKDB = ["sqlite"], ["duckdb"]


@pytest.fixture(scope="module")
def log(make_shared_project):
    project = make_shared_project()
    project.load("log.csv", LOG)
    project.load("terms.csv", "month,stamp\n2024-01,20240115\n2024-02,20240216\n2025-01,20250117\n")
    return project


@pytest.mark.parametrize(
    ("test", "right"),
    [
        ("day BETWEEN '2019-01' AND '2019-03'", 3),
        ("'2019' >= day", 4),
        ("day IN ('2019-01', '2019-02')", 2),
        ("seen <= '2019-01-31'", 2),
        ("TRY_DATETIME(seen) BETWEEN '2019-01-01' AND '2019-01-31'", 2),
        ("midnight = '2019-01-31'", 1),
        ("substr(day, 1, 7) >= '2019-02-01'", 3),
        ("day >= '2019-02-10 00:00:00'", 3),
        ("day = '2019/2/10'", 1),
        ("us = '2019-01-15'", 1),
        ("us LIKE '2019%'", 3),
        ("us LIKE '2019-02-%'", 1),
        ("substr(us, 1, 4) = '2019'", 3),
        ("substr(loose, 1, 7) = '2019-02'", 1),
    ],
)
def test_dates_that_are_missed_as_text(log, test, right):
    warns(log, COUNT + test, "text_comparison", right=[[right]])


def test_dates_in_each_dialect(log):
    sql = "WITH t AS (SELECT TRY_DATETIME(seen) AS s FROM log) SELECT COUNT(*) FROM t WHERE s <= DATE '2019-01-31'"
    warns(log, sql, "text_comparison", "1 row", right=[[2]], dialects=DUCKDB)
    warns(log, "SELECT COUNT(DISTINCT left(us, 4)) FROM log", "text_comparison", "'01/1'", right=[[2]], dialects=DUCKDB)
    warns(log, COUNT + "strftime('%m', day) IN ('1', '2')", "text_comparison", right=[[2]], dialects=SQLITE)
    warns(log, COUNT + "TRY_INTEGER(win_pct) BETWEEN '10' AND '60'", "text_comparison", right=[[2]], dialects=SQLITE)
    warns(log, COUNT + "substr(loose, 6, 4) = '2019'", "text_comparison", "wrong place")
    warns(log, COUNT + "loose LIKE '02/%'", "text_comparison", "'2/2/2019'")
    warns(log, COUNT + "loose = '02/02/2019'", "near_value", "'2/2/2019'", right=[[1]])
    notes(log, COUNT + "seen BETWEEN '2019-01-01' AND '2019-02-01'", "1 row")


@pytest.mark.parametrize(
    "test",
    [
        "month <= '2024'",
        "month BETWEEN '2024-01-01' AND '2024-12-31'",
        "stamp LIKE '2024-%'",
        "substr(stamp, 1, 7) IN ('2024-01', '2024-02')",
    ],
)
def test_months_and_dates_without_separators(log, test):
    warns(log, f"SELECT COUNT(*) FROM terms WHERE {test}", "text_comparison", right=[[2]])


def test_today_behind_a_cte(log):
    sql = "WITH t AS (SELECT julianday('now') - julianday(day) AS ago FROM log) SELECT COUNT(*) FROM t WHERE ago {}"
    warns(log, sql.format("<= 30"), "filter_mismatch", "ends on 2019-04-10", dialects=SQLITE)
    quiet(log, sql.format("> 90000"), dialects=SQLITE)
    sql = "WITH t AS (SELECT day, current_date - 30 AS cutoff FROM log) SELECT COUNT(*) FROM t WHERE TRY_DATE(day) >= cutoff"
    warns(log, sql, "filter_mismatch", dialects=DUCKDB)


def test_midnight_equals_its_date_only_as_a_timestamp(log):
    sql = COUNT + "TRY_DATETIME(midnight) <= '2019-01-31'"
    quiet(log, sql, [[2]], DUCKDB)
    warns(log, sql, "text_comparison", right=[[2]], dialects=SQLITE)


@pytest.mark.parametrize(
    ("test", "right"),
    [
        (f"{CTR} > 50", 2),
        ("CAST(score AS DOUBLE) BETWEEN 10 AND 60", 2),
        ("TRY_INTEGER(win_pct) >= 0.5", 2),
        ("TRY_REAL(sales_millions) > 10000000", 2),
    ],
)
def test_thresholds_on_another_scale(log, test, right):
    warns(log, COUNT + test, "filter_mismatch", "runs only from", right=[[right]])


def test_today_is_past_the_data(log):
    for test in (
        "day >= date('now', '-30 days')",
        "julianday('now') - julianday(day) < 30",
        "strftime('%Y', day) = strftime('%Y', 'now')",
    ):
        warns(log, COUNT + test, "filter_mismatch", "ends on 2019-04-10", dialects=SQLITE)
    sql = "WITH t AS (SELECT TRY_DATE(day) AS d FROM log) SELECT COUNT(*) FROM t WHERE d > current_date - INTERVAL 1 MONTH"
    warns(log, sql, "filter_mismatch", "ends on 2019-04-10", dialects=DUCKDB)
    notes(
        log,
        "SELECT ends FROM log GROUP BY ends HAVING max(day) < date('now', '-30 days')",
        "every row",
        dialects=SQLITE,
    )
    for test in (
        "ends > date('now', '-1 day')",
        "day < date('now')",
        "day > date('now')",
        "born > date('now', '-18 years')",
        "day < date('now', '-90 years')",
    ):
        quiet(log, COUNT + test, dialects=SQLITE)


@pytest.mark.parametrize(
    "test",
    [
        "day >= '2019-01' AND day < '2019-04'",
        "day <= '2019-06'",
        "seen <= '2019-03-31'",
        "seen <= '2019-01-31' AND day = '2019-01-10'",
        "substr(day, 1, 7) <= '2019-03'",
        "us LIKE '%2019'",
        "us LIKE '%2019%'",
        "us LIKE '02/%'",
        "substr(us, 7, 4) || substr(us, 1, 2) = '201901'",
        "substr(loose, -4) = '2019'",
        f"{CTR} > 0.9",
        "TRY_REAL(score) > 1",
        "TRY_REAL(score) BETWEEN 0 AND 100",
        "TRY_REAL(score) * 100 > 50",
        "TRY_INTEGER(win_pct) > 95",
    ],
)
def test_sound_bounds_are_quiet(log, test):
    quiet(log, COUNT + test)
