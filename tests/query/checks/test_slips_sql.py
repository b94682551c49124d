"""Slips of SQL that run without an error, bare columns, and comparisons of floats."""

import pytest

from tests.support.questions import quiet, warns

SQLITE = ["sqlite"]
N, SUM = "TRY_INTEGER(seats)", "sum(TRY_REAL(change))"


@pytest.fixture(scope="module")
def club(make_shared_project):
    project = make_shared_project()
    project.load(
        "trips.csv",
        "id,line,depot,driver,state,seats,Fare Paid\n1,X,East,Ada,done,10,2\n2,X,East,Ben,late,20,3\n"
        "3,Y,West,Cal,done,30,4\n4,Y,West,Cal,,45,6\n5,Z,West,Dot,lost,50,9\n",
    )
    project.load("book.csv", "till,change,due\na,0.1,0.3\na,0.2,0\nb,1.5,2\nb,0.25,0\nc,0.1,0\nc,0.2,0\nc,-0.3,0\n")
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT count(state = 'done') FROM trips", 2),
        (f"SELECT count({N} > 15 AND line = 'X') FROM trips", 1),
        ("SELECT count(CASE WHEN state = 'done' THEN 1 ELSE 0 END) FROM trips", 2),
        ("SELECT count(DISTINCT CASE WHEN state = 'done' THEN driver ELSE '' END) FROM trips", 2),
        ("WITH t AS (SELECT CASE WHEN state = 'done' THEN 1 ELSE 0 END AS ok FROM trips) SELECT count(ok) FROM t", 2),
        ("SELECT count(*) FROM trips WHERE state = NULL", 1),
        ("SELECT count(*) FROM trips WHERE state != NULL", 4),
        ("SELECT count(*) FROM trips WHERE state IN ('done', NULL)", 3),
        ("SELECT count(*) FROM trips WHERE state NOT IN ('done', NULL)", 2),
        ("SELECT count(DISTINCT 'driver') FROM trips", 4),
        ("SELECT sum(TRY_INTEGER('Fare Paid')) FROM trips", 24),
        ("SELECT count(*) FROM trips WHERE 'line' = 'X'", 2),
        (f"SELECT count(*) FROM trips WHERE {N} = 10 OR 20", 2),
        (f"SELECT percentile({N}, 0.75) FROM trips", 45.0),
    ],
)
def test_slips_in_both_dialects(club, sql, right):
    warns(club, sql, "sql_slip", right=[[right]])


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT sum('Fare Paid') FROM trips", [[24]]),
        ("SELECT 'depot', count(*) FROM trips GROUP BY 'depot'", [["East", 2], ["West", 3]]),
        (
            f"SELECT line, sum({N}) AS \"All Seats\" FROM trips GROUP BY 1 ORDER BY 'All Seats' DESC LIMIT 1",
            [["Y", 75]],
        ),
        ("SELECT 'driver' FROM trips WHERE id = '1'", [["Ada"]]),
        ("SELECT count(*) FROM trips WHERE line = 'X' OR 'Y' OR 'Z'", [[5]]),
        (f"SELECT count(*) FROM trips WHERE 15 < {N} < 35", [[2]]),
    ],
)
def test_slips_that_only_sqlite_runs(club, sql, right):
    warns(club, sql, "sql_slip", right=right, dialects=SQLITE)


def test_slips_with_no_mechanical_remedy(club):
    warns(club, "SELECT count(*) FROM trips WHERE line <> 'X' OR line <> 'Y'", "sql_slip", "every value")
    warns(club, "SELECT CASE state WHEN NULL THEN 1 END FROM trips", "sql_slip", "never matches")


def test_a_bare_column(club):
    sql = f"SELECT line, driver, sum({N}) FROM trips WHERE depot = 'East' GROUP BY line"
    warns(club, sql, "bare_column", "'Ada', 'Ben'", right=[["X", "Ada", 10], ["X", "Ben", 20]], dialects=SQLITE)
    warns(club, "SELECT depot, count(*) FROM trips", "bare_column", right=[["East", 2], ["West", 3]], dialects=SQLITE)
    for sql in (
        f"SELECT line, {N} * count(*) FROM trips GROUP BY line",
        f"SELECT line, count(*) FROM trips GROUP BY line HAVING {N} > 15",
        f"SELECT line, count(*) FROM trips GROUP BY line ORDER BY {N} DESC",
        f"SELECT line, 1.0 * sum({N}) / sum({N}) OVER () FROM trips GROUP BY line",
        f"WITH t AS (SELECT id, min({N}), max({N}) FROM trips) SELECT * FROM t",
    ):
        warns(club, sql, "bare_column", dialects=SQLITE)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT line, driver, max({N}), count(*) FROM trips GROUP BY line",
        "SELECT line, depot, count(*) FROM trips GROUP BY line",
        "SELECT line, driver, count(*) FROM trips WHERE depot = 'West' GROUP BY line",
        "SELECT line, driver, count(*) FROM trips GROUP BY line HAVING count(*) = 1",
        f"SELECT line, driver, sum({N}) AS s FROM trips GROUP BY line ORDER BY s DESC LIMIT 1",
        f"SELECT {N} > 25, count(*) FROM trips GROUP BY CASE WHEN {N} > 25 THEN 'big' END",
        f"SELECT line, 1.0 * sum({N}) / sum(sum({N})) OVER () FROM trips t GROUP BY t.line",
        "SELECT * FROM trips GROUP BY line",
    ],
)
def test_a_bare_column_with_one_value(club, sql):
    quiet(club, sql, dialects=SQLITE)


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT till FROM book GROUP BY till HAVING {SUM} = 0", [["c"]]),
        (f"SELECT till FROM book GROUP BY till HAVING {SUM} > 0 ORDER BY 1", [["a"], ["b"]]),
        (f"SELECT till FROM book GROUP BY till HAVING {SUM} <> sum(TRY_REAL(due))", [["b"]]),
        (f"WITH t AS (SELECT till, {SUM} AS s FROM book GROUP BY 1) SELECT till FROM t WHERE s = 0.3", [["a"]]),
        ("SELECT count(*) FROM book WHERE TRY_REAL(due) - TRY_REAL(change) >= 0.2", [[3]]),
        ("SELECT sum(CASE WHEN TRY_REAL(change) * 3 = TRY_REAL(due) THEN 1 ELSE 0 END) FROM book", [[1]]),
    ],
)
def test_rounding_error_decides_a_comparison(club, sql, right):
    warns(club, sql, "float_equality", "rounding error", right=right)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(CASE WHEN state = 'done' THEN 1 END), count(state = 'done' OR NULL) FROM trips",
        "SELECT count(depot = 'East') FROM trips WHERE line = 'X'",
        "WITH t AS (SELECT CASE WHEN line = 'X' THEN 1 ELSE 0 END AS f FROM trips) SELECT sum(f), count(f) FROM t",
        "SELECT 'line', count(DISTINCT line) FROM trips UNION ALL SELECT 'depot', count(DISTINCT depot) FROM trips",
        "SELECT 'line' AS facet, line, count(*) FROM trips GROUP BY 1, 2",
        "SELECT coalesce(state, 'state'), 'id' || id FROM trips",
        f"SELECT percentile({N}, 0.5), percentile({N}, 99.5) FROM trips",
        f"SELECT percentile({N}, 1), percentile({N}, 0) FROM trips",
        f"SELECT till FROM book GROUP BY till HAVING round({SUM}, 2) = 0",
        f"SELECT till FROM book GROUP BY till HAVING abs({SUM}) < 0.005",
        f"SELECT till FROM book WHERE till = 'b' GROUP BY till HAVING {SUM} = 1.75",
        f"WITH t AS (SELECT till, {SUM} AS s FROM book GROUP BY 1) SELECT till FROM t WHERE s = (SELECT max(s) FROM t)",
    ],
)
def test_look_alikes_are_quiet(club, sql):
    quiet(club, sql)
