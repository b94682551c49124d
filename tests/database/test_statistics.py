"""The functions that we add to SQLite, against Python's own."""

import math
import random
import sqlite3
import statistics
from contextlib import closing

import pytest

from tabulite_mcp.database.sqlite import functions
from tests.support import fails

_random = random.Random(5)
X = [round(_random.gauss(100, 30), 2) for _ in range(40)]
Y = [round(x * -2 + _random.gauss(0, 40), 2) for x in X]


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project()
    rows = "".join(f"{index},{x},{y}\n" for index, (x, y) in enumerate(zip(X, Y, strict=True)))
    project.load("points.csv", f"id,x,y\n{rows}40,,\n41,N/A,N/A\n", skip_footer=0)
    return project


def values(*numbers):
    return f"WITH v(i, x) AS (VALUES {', '.join(f'({index}, {x})' for index, x in enumerate(numbers))})"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("median(x)", statistics.median(X)),
        ("percentile(x, 25)", statistics.quantiles(X, method="inclusive")[0]),
        ("percentile(x, 0)", min(X)),
        ("percentile(x, 100)", max(X)),
        ("percentile_cont(x, 0.9)", statistics.quantiles(X, n=10, method="inclusive")[8]),
        ("percentile_disc(x, 0.5)", statistics.median_low(X)),
        ("stddev(x)", statistics.stdev(X)),
        ("stddev_samp(x)", statistics.stdev(X)),
        ("stddev_pop(x)", statistics.pstdev(X)),
        ("variance(x)", statistics.variance(X)),
        ("var_samp(x)", statistics.variance(X)),
        ("var_pop(x)", statistics.pvariance(X)),
        ("covar_samp(x, y)", statistics.covariance(X, Y)),
        ("covar_pop(x, y)", statistics.covariance(X, Y) * 39 / 40),
        ("corr(x, y)", statistics.correlation(X, Y)),
        ("regr_slope(y, x)", statistics.linear_regression(X, Y).slope),
        ("regr_intercept(y, x)", statistics.linear_regression(X, Y).intercept),
        ("regr_r2(y, x)", statistics.correlation(X, Y) ** 2),
    ],
)
def test_an_aggregate_agrees_with_python(shared, call, expected):
    typed = "(SELECT TRY_REAL(x) AS x, TRY_REAL(y) AS y FROM points)"
    assert shared.rows(f"SELECT {call} FROM {typed}") == [[pytest.approx(expected, rel=1e-12)]]
    assert shared.rows(f"SELECT {call} FROM {typed} WHERE x > 1000") == [[None]]


@pytest.mark.parametrize(("name", "reference"), [("median", statistics.median), ("stddev_pop", statistics.pstdev)])
def test_a_sliding_window_forgets_an_outlier(shared, name, reference):
    numbers = [3.5, 1e12, 0.1, 0.1, 0.1, 2, -7.25, 4]
    rows = shared.rows(f"{values(*numbers)} SELECT {name}(x) OVER (ORDER BY i ROWS 2 PRECEDING) FROM v")
    expected = [reference(numbers[max(end - 3, 0) : end]) for end in range(1, len(numbers) + 1)]
    assert [value for (value,) in rows] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("median(x) OVER (ORDER BY i ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)", [None, 1, 2]),
        ("1 + variance(x) over (ORDER BY i RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)", [None, None, 3]),
        ("percentile((x), 100) OVER (PARTITION BY i > 1 ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)", [3, None, None]),
        ("median(x) FILTER (WHERE x > 1) OVER (ORDER BY i)", [None, 3, 5]),
        ("median(x) OVER (PARTITION BY i ROWS CURRENT ROW EXCLUDE CURRENT ROW)", [None, None, None]),
        ("corr(i, x) OVER earlier - median(x) /* ) */ OVER earlier", [None, None, -1]),
        ("regr_slope(x, i) OVER earlier", [None, None, 2]),
        ("regr_intercept(x, i) OVER (ORDER BY i ROWS 1 PRECEDING)", [None, 1, -1]),
    ],
)
def test_a_window_may_start_empty(shared, call, expected):
    earlier = "WINDOW earlier AS (ORDER BY i ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)"
    result = shared.api.query_sql(f"{values(1, 3, 7)} SELECT {call} FROM v {earlier} ORDER BY i")
    assert (result["columns"], [value for (value,) in result["rows"]]) == ([call], expected)


def test_variance_keeps_its_digits_far_from_zero(shared):
    assert shared.rows(f"{values(1e15 + 1, 1e15 + 2, 1e15 + 6)} SELECT variance(x) FROM v") == [[7]]


def test_what_is_undefined_is_null(shared):
    assert shared.rows(f"{values(5)} SELECT stddev(x), var_pop(x) FROM v") == [[None, 0]]
    assert shared.rows(f"{values(5, 5, 5)} SELECT corr(i, x), corr(i, i) FROM v") == [[None, 1]]
    assert shared.rows(f"{values(1, '1e999', 2)} SELECT stddev(x), median(x) FROM v") == [[None, 2]]
    assert shared.rows(f"{values(-1e300, 1e300)} SELECT variance(x), corr(i, x) FROM v") == [["Infinity", 1]]


def test_text_that_is_no_number_is_skipped_and_never_zero(shared):
    assert shared.rows(f"""{values("'10'", "'pending'", "'20'")} SELECT median(x), var_pop(x) FROM v""") == [[15, 25]]


@pytest.mark.parametrize("call", ["percentile(x, 101)", "percentile_cont(x, 50)", "percentile(x, NULL)"])
def test_a_percentile_out_of_range_is_an_error(shared, call):
    with fails("sql_error", "from 0 to 100"):
        shared.rows(f"{values(1, 2)} SELECT {call} FROM v")


@pytest.mark.parametrize(
    ("accelerate", "dialect", "engine"),
    [("off", "sqlite", "sqlite"), ("always", "sqlite", "duckdb"), ("off", "duckdb", "duckdb")],
)
def test_a_regression_is_the_same_on_each_engine(make_project, accelerate, dialect, engine):
    project = make_project(accelerate=accelerate)
    project.load("t.csv", "g,y,x\na,1,0\na,2,1\na,6,2\na,9,\nb,0.1,1\nb,0.1,3\nb,-5,\nc,1,2\nc,3,2\nd,1,1\ne,,1\n")
    calls = ", ".join(f"regr_{name}(TRY_REAL(y), TRY_REAL(x))" for name in ("slope", "intercept", "r2"))
    result = project.api.query_sql(f"SELECT {calls} FROM t GROUP BY g ORDER BY g", dialect=dialect)
    upright = ["NaN" if dialect == "duckdb" else None, None, None]
    assert result["rows"] == [pytest.approx([2.5, 0.5, 25 / 28]), [0, 0.1, 1], upright, upright, [None] * 3]
    assert result["engine"] == engine


def test_both_dialects_give_the_same_similarity(shared):
    known = {
        ("MARTHA", "MARHTA"): 173 / 180,
        ("Müller", "Muller"): 0.9,
        ("Иванов", "Петров"): 5 / 9,
        ("é", "è"): 0,  # They share a byte.
        ("東京😀", "東京😀"): 1,
        ("a", "A"): 0,
        ("", ""): 0,
        ("a", ""): 0,
    }
    rng = random.Random(3)
    pairs = [*known, *(["".join(rng.choices("ae\u0301éЖ東😀 ", k=rng.randint(1, 9))) for _ in "ab"] for _ in range(80))]
    rows = ", ".join(f"({index}, '{a}', '{b}')" for index, (a, b) in enumerate(pairs))
    sql = f"WITH v(i, a, b) AS (VALUES {rows}, (99, 'a', NULL)) SELECT jaro_winkler_similarity(a, b) FROM v ORDER BY i"
    ours, theirs = ([value for (value,) in shared.rows(sql, dialect=name)] for name in ("sqlite", "duckdb"))
    assert ours == pytest.approx(theirs, abs=1e-12)
    assert ours[: len(known)] + ours[-1:] == pytest.approx([*known.values(), None])


def test_regexp(shared):
    assert shared.rows(r"SELECT 'ab12' REGEXP '\d+$', 'ab' REGEXP '^b', NULL REGEXP 'a'") == [[1, 0, None]]
    with fails("sql_error", "REGEXP pattern"):
        shared.rows("SELECT 'a' REGEXP '('")


MATH = {
    "sqrt(2)": math.sqrt(2),
    "sqrt(-1)": None,
    "ln(10)": math.log(10),
    "log(1000)": 3,
    "log(2, 8)": 3,
    "exp(1)": math.e,
    "pow(2, 10)": 1024,
    "floor(-1.5)": -2,
    "ceil('1.2')": 2,
    "floor(9007199254740993) - 9007199254740992": 1,
    "mod(7.5, 2)": 1.5,
    "degrees(pi())": 180,
    "sqrt(NULL)": None,
}


def test_the_math_functions(shared):
    assert shared.rows(f"SELECT {', '.join(MATH)}")[0] == pytest.approx(list(MATH.values()))


def test_the_math_functions_of_a_sqlite_built_without_them(monkeypatch):
    monkeypatch.setattr(functions, "_lacks", lambda db, call: True)
    with closing(sqlite3.connect(":memory:")) as db:
        functions.register(db, pytest.fail)
        assert list(db.execute(f"SELECT {', '.join(MATH)}").fetchone()) == pytest.approx(list(MATH.values()))
