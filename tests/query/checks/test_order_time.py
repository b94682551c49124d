"""Ties, periods and date functions."""
# ruff: noqa: E501

import sqlite3
from datetime import date, timedelta

import pytest

from tests.support.questions import notes, quiet, warns

SQLITE, DUCKDB = ["sqlite"], ["duckdb"]
DAY = "TRY_DATE(day)"


def _daily(first, count):
    return "day,n\n" + "".join(f"{first + timedelta(days)},1\n" for days in range(count))


FILES = {
    "scores": "name,team,pts\nAl,red,7\nBea,red,12\nCal,red,12\nDot,blue,9\nEd,blue,5\nFay,blue,5\n",
    "spring": _daily(date(2023, 1, 1), 100),
    "winter": _daily(date(2019, 12, 23), 21),
    "monthly": "day,n\n" + "".join(f"2023-{month:02}-01,1\n" for month in range(1, 8)),
    "calls": "id,made\n1,2023-06-30T22:15:00-07:00\n2,2023-06-10T09:00:00-07:00\n",
    "stamps": "serial,later,seconds,millis,year\n44927,44930,1672531200,1672531200000,2023\n44958,44959,1675209600,1675209600000,2024\n",
}


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    for name, text in FILES.items():
        project.load(f"{name}.csv", text)
    return project


def test_a_limit_that_cuts_a_tie(data):
    notes(data, "SELECT name FROM scores ORDER BY TRY_INTEGER(pts) DESC LIMIT 1", "2 rows", "'Bea'", "'Cal'", "12")
    notes(data, "SELECT team, count(*) FROM scores GROUP BY 1 ORDER BY 2 DESC LIMIT 1", "cuts a tie")
    notes(data, "WITH s AS (SELECT name, TRY_INTEGER(pts) AS p FROM scores) SELECT * FROM s ORDER BY p LIMIT 1", "'Ed'")
    notes(data, "WITH top AS (SELECT name FROM scores ORDER BY TRY_INTEGER(pts) LIMIT 1) SELECT * FROM top", "'Fay'")
    quiet(data, "SELECT name FROM scores ORDER BY TRY_INTEGER(pts) DESC LIMIT 2")
    quiet(data, "SELECT name FROM scores ORDER BY TRY_INTEGER(pts) DESC, name LIMIT 1")
    quiet(data, "SELECT pts FROM scores ORDER BY TRY_INTEGER(pts) DESC LIMIT 1")
    quiet(data, "SELECT name FROM scores ORDER BY team LIMIT 1")
    quiet(data, "SELECT name FROM scores ORDER BY random() LIMIT 1")


def test_a_row_number_that_cuts_a_tie(data):
    place = "row_number() OVER (PARTITION BY team ORDER BY TRY_INTEGER(pts) DESC)"
    ranked = f"WITH r AS (SELECT *, {place} AS place FROM scores) "
    notes(data, ranked + "SELECT name FROM r WHERE place = 1", "1 group", "12")
    notes(data, ranked + "SELECT name FROM r WHERE place < 3", "1 group", "5")
    notes(data, f"SELECT name FROM scores QUALIFY {place} = 1", "cuts a tie", dialects=DUCKDB)
    quiet(data, ranked + "SELECT name FROM r WHERE place = 1 AND team = 'blue'")
    quiet(data, ranked + "SELECT team, pts FROM r WHERE place = 1")


def test_a_partial_last_period(data):
    by_month = f"SELECT strftime('%Y-%m', {DAY}) AS m, count(*) AS c FROM spring {{}} GROUP BY m"
    notes(data, by_month.format(""), "last month is partial", "2023-04-10, day 10 of 30")
    notes(data, by_month.format("") + " ORDER BY c LIMIT 1", "partial")
    notes(data, "WITH d AS (SELECT substr(day, 1, 7) AS m FROM spring) SELECT m, count(*) FROM d GROUP BY m", "partial")
    notes(data, f"SELECT date_trunc('quarter', {DAY}), count(*) FROM spring GROUP BY 1", "quarter", dialects=DUCKDB)
    notes(data, f"SELECT year({DAY}), month({DAY}), count(*) FROM spring GROUP BY ALL", "month", dialects=DUCKDB)
    quiet(data, by_month.format("WHERE day < '2023-04-01'"))
    quiet(data, by_month.format("") + " ORDER BY c DESC LIMIT 2")
    quiet(data, by_month.format("").replace("count(*)", "avg(TRY_REAL(n))"))
    quiet(data, by_month.format("").replace("spring", "monthly"))
    quiet(data, by_month.format("").replace("%Y-%m", "%Y"))


def test_a_week_split_at_new_year(data):
    weeks = [[7], [7], [7]]
    sql = f"SELECT count(*) FROM winter {{}} GROUP BY strftime('%Y-%W', {DAY})"
    warns(data, sql.format(""), "wrong_date", "week of 2019-12-30", right=weeks)
    quiet(data, sql.format("WHERE day >= '2020-01-06'"))
    sql = f"SELECT count(*) FROM winter GROUP BY year({DAY}), week({DAY})"
    warns(data, sql, "wrong_date", "ISO week 1 of 2020", right=weeks, dialects=DUCKDB)
    quiet(data, f"SELECT count(*) FROM winter GROUP BY date_trunc('week', {DAY})", weeks, DUCKDB)


def test_offsets_bucketed_in_utc(data):
    sql = "SELECT strftime('%Y-%m', TRY_DATETIME(made)), count(*) FROM calls {} GROUP BY 1"
    warns(data, sql.format(""), "wrong_date", "1 time", "another month", right=[["2023-06", 2]])
    warns(
        data, "SELECT count(*) FROM calls WHERE date(made) = '2023-06-30'", "wrong_date", right=[[1]], dialects=SQLITE
    )
    quiet(data, sql.format("WHERE id = '2'"))
    quiet(data, sql.format("").replace("%Y-%m", "%Y"))
    quiet(data, "SELECT substr(made, 1, 7), count(*) FROM calls WHERE made < '2023-07-01' GROUP BY 1", [["2023-06", 2]])


@pytest.mark.parametrize(
    ("moment", "phrase"),
    [
        ("TRY_INTEGER(serial)", "Excel"),
        ("serial", "Excel"),
        ("TRY_INTEGER(serial), 'unixepoch'", "Excel"),
        ("CAST(seconds AS INTEGER)", "like seconds"),
        ("TRY_INTEGER(millis), 'unixepoch'", "milliseconds"),
    ],
)
def test_numbers_read_in_the_wrong_unit(data, moment, phrase):
    right = [["2023-01-01"], ["2023-02-01"]]
    warns(data, f"SELECT date({moment}) FROM stamps", "wrong_date", phrase, right=right, dialects=SQLITE)


def test_years_and_epochs(data):
    warns(data, "SELECT strftime('%Y', year) FROM stamps", "wrong_date", right=[["2023"], ["2024"]], dialects=SQLITE)
    sql = "SELECT month(epoch_ms(TRY_INTEGER({}))) FROM stamps"
    warns(data, sql.format("seconds"), "wrong_date", right=[[1], [2]], dialects=DUCKDB)
    quiet(data, sql.format("millis"), [[1], [2]], DUCKDB)
    quiet(data, "SELECT date(TRY_INTEGER(seconds), 'unixepoch') FROM stamps", dialects=SQLITE)
    quiet(data, "SELECT julianday(TRY_REAL(later)) - julianday(TRY_REAL(serial)) FROM stamps", [[3], [1]], SQLITE)


@pytest.mark.parametrize(
    ("call", "right"),
    [
        ("strftime('%b %y', {})", "Feb 23"),
        ("strftime('%A', {})", "Wednesday"),
        ("strftime('%Y-Q%q', {})", "2023-Q1"),
        ("strftime('%G-%V', {})", "2023-07"),
        ("strftime({}, '%Y')", "2023"),
        ("date({}, '-2 weeks')", "2023-02-01"),
        ("date({}, 'start of week')", "2023-02-13"),
        ("date({}, 'start of quarter')", "2023-01-01"),
        ("date({}, 'end of month')", "2023-02-28"),
        ("date({}, 'start of month', '+1 month')", "2023-03-01"),
        ("date({}, 'last friday')", None),
        ("date('today')", None),
    ],
)
def test_what_the_installed_sqlite_turns_into_null(data, call, right):
    sql = f"SELECT {call.format(DAY)} FROM spring WHERE day = '2023-02-15'"
    db = sqlite3.connect(":memory:")
    (value,) = db.execute("SELECT " + call.format("'2023-02-15'")).fetchone()
    db.close()
    if value is None:
        warns(data, sql, "wrong_date", "always NULL", right=right and [[right]], dialects=SQLITE)
    else:
        quiet(data, sql, [[right]], SQLITE)
