"""PIVOT, UNPIVOT, COLUMNS() and SUMMARIZE, in DuckDB's dialect."""

from contextlib import closing

import pytest

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.checks.coverage import spelled_out
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Statement
from tests.support import codes, message
from tests.support.questions import quiet, warns

DUCKDB = ("duckdb",)
LONG = "UNPIVOT weather ON jan, jul INTO NAME month VALUE degrees"


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    rows = "Oslo,north,1.5,8.9\nRome,south,12.1,34.4\nBern,north,,21.5\nFaro,south,8.7,28.2\n"
    project.load("weather.csv", f"city,zone,jan,jul\n{rows}")
    rows = "web,2024,9,$1.50,1/2/2024\nweb,2024,120,$2.00,12/30/2024\nstore,2025,35,$14.25,3/15/2025\n"
    project.load("sales.csv", f"channel,year,units,fee,day\n{rows}")
    project.load("rain.csv", "city,jan,feb,mar\nOslo,1,..,3\nRome,2,4,..\nBern,3,5,6\nFaro,4,6,7\n")
    return project


def ask(project, sql):
    return project.api.query_sql(sql, "duckdb")


@pytest.mark.parametrize(
    "sql",
    [
        LONG,
        "UNPIVOT weather ON COLUMNS(* EXCLUDE (city, zone)) ORDER BY city, name LIMIT 3",
        "WITH w AS (FROM weather) PIVOT_LONGER w ON TRY_REAL(COLUMNS('^j'))",
        "UNPIVOT (SELECT city, jan, jul FROM weather) ON * EXCLUDE city",
        "FROM weather w UNPIVOT INCLUDE NULLS (v FOR m IN (jan AS 'winter', jul)) u JOIN weather USING (city)",
        "FROM weather UNPIVOT ((a, b) FOR m IN ((jan, jul), (city, zone) AS place))",
        "FROM (FROM weather) UNPIVOT (v FOR m IN (jan, jul)) PIVOT (max(v) FOR zone IN (north, 'south' AS s))",
        "PIVOT sales ON year IN (2024, 2025, NULL) USING sum(units::INT) AS n, count(*) GROUP BY channel ORDER BY 1",
        "PIVOT sales ON year IN (2024), channel IN ('web', 'store')",
        "PIVOT sales ON channel IN ('web') USING round(avg(TRY_REAL(units)), 1) GROUP BY year",
        f"PIVOT ({LONG}) ON month IN ('jan', 'jul') USING first(degrees)",
        "FROM sales PIVOT (min(fee) FOR (channel, year) IN (('web', '2024')) GROUP BY day) p(d, least)",
        "SELECT zone, max(TRY_REAL(COLUMNS(lambda c: c LIKE 'j%'))) FROM weather WHERE COLUMNS(*) <> '' GROUP BY ALL",
        "SELECT COLUMNS(['jul', 'city']) FROM weather ORDER BY COLUMNS('j') DESC LIMIT 2",
    ],
)
def test_the_checks_see_a_plain_query_with_the_same_answer(data, tmp_path, sql):
    session = Session(Config(data.source, data.workspace), tmp_path)
    with session.call(Deadline(60), silent), closing(session.columnar):
        engine = engine_for(session, "duckdb")
        names = engine.judge(sql, {})
        plain = spelled_out(session, engine, Statement(sql, {}, None, session.will_read(names), None), names).sql
    session.sqlite.db.close()
    assert "PIVOT" not in plain
    assert "COLUMNS" not in plain
    ours, theirs = ask(data, plain), ask(data, sql)
    assert (ours["columns"], sorted(ours["rows"], key=str)) == (theirs["columns"], sorted(theirs["rows"], key=str))
    assert "unchecked" not in codes(theirs)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT max({{}}) FROM ({LONG})",
        f"WITH long AS ({LONG}) SELECT {{0}} FROM long ORDER BY {{0}} DESC LIMIT 1",
        "SELECT max({}) FROM weather UNPIVOT (degrees FOR month IN (COLUMNS('^j')))",
        "SELECT max({}) FROM (SELECT unnest([jan, jul]) AS degrees FROM weather)",
        "SELECT max({}) FROM (SELECT * RENAME (jul AS degrees) FROM weather)",
        "SELECT max({}) FROM (SELECT *, 'x' AS k FROM weather) PIVOT (any_value(jul) FOR k IN ('x' AS degrees))",
    ],
)
def test_text_is_traced_through_reshaping(data, sql):
    careless = ask(data, sql.format("degrees"))
    assert "TRY_REAL(degrees)" in message(careless, "text_comparison")
    quiet(data, sql.format("TRY_REAL(degrees)"), [[34.4]], DUCKDB)


@pytest.mark.parametrize(
    "sql",
    [
        "PIVOT sales ON channel IN ('web', 'store') USING max({}) GROUP BY year ORDER BY year",
        "FROM (SELECT year, channel, units FROM sales) PIVOT (max({}) FOR channel IN ('web', 'store')) ORDER BY 1",
    ],
)
def test_a_pivots_aggregate_is_checked(data, sql):
    assert codes(ask(data, sql.format("units"))) == {"text_comparison"}
    quiet(data, sql.format("TRY_INTEGER(units)"), [["2024", 120, None], ["2025", None, 35]], DUCKDB)


def test_a_pivots_values_are_checked_as_a_filters_are(data):
    assert "'web'" in message(ask(data, "PIVOT sales ON channel IN ('Web') USING count(*) GROUP BY year"), "near_value")


def test_a_suggestion_keeps_a_reshaping_that_needs_no_mend(data):
    outside = "SELECT sum(TRY_REAL(value)) FROM (UNPIVOT sales ON fee)"
    warns(data, outside, "wrong_format", right=[[17.75]], dialects=DUCKDB)
    assert "(UNPIVOT sales ON fee)" in ask(data, outside)["warnings"][0]["suggested_sql"]
    inside = "PIVOT sales ON channel IN ('web', 'store') USING sum(TRY_REAL(fee)) GROUP BY year ORDER BY year"
    warns(data, inside, "wrong_format", right=[["2024", 3.5, None], ["2025", None, 14.25]], dialects=DUCKDB)


def test_a_fault_of_several_stacked_columns_is_told_once_and_only_of_those_selected(data):
    sql = "WITH long AS (UNPIVOT rain ON jan, feb, mar) SELECT sum(TRY_REAL(value)) FROM long"
    (warning,) = ask(data, sql)["warnings"]
    assert warning["message"].endswith("The same goes for 1 more unpivoted column.")
    assert "in mar" in message(ask(data, f"{sql} WHERE name IN ('jan', 'mar')"), "values_skipped")
    quiet(data, f"{sql} WHERE name = 'jan'", [[10]], DUCKDB)
    quiet(data, "SELECT sum(TRY_REAL(v)) FROM rain UNPIVOT (v FOR m IN (jan, feb)) WHERE m = 'jan'", [[10]], DUCKDB)


def test_columns_is_checked_for_each_column(data):
    assert "TRY_REAL(jul)" in message(ask(data, "SELECT max(COLUMNS('city|jul')) FROM weather"), "text_comparison")
    quiet(data, "SELECT max(TRY_REAL(COLUMNS('^j'))) FROM weather", [[12.1, 34.4]], DUCKDB)
    quiet(data, "SELECT count(COLUMNS(*)) FROM weather", [[4, 4, 3, 4]], DUCKDB)


def test_summarize_says_that_its_extremes_are_of_text(data):
    result = ask(data, "SUMMARIZE sales")
    assert "for units it gives the max '9', not '120'. So too for 1 more" in message(result, "text_comparison")
    assert codes(ask(data, result["warnings"][0]["suggested_sql"])) == set()
    sql = "SELECT max FROM (SUMMARIZE SELECT city, jul AS j FROM weather) WHERE column_name = 'j'"
    warns(data, sql, "text_comparison", "TRY_REAL(j)", right=[["34.4"]], dialects=DUCKDB)


@pytest.mark.parametrize(
    "sql",
    [
        "SUMMARIZE SELECT channel, year, TRY_INTEGER(units) FROM sales",
        "SUMMARIZE SELECT jul FROM weather WHERE zone = 'south'",
        "SELECT column_name, null_percentage FROM (SUMMARIZE weather)",
        "FROM (SUMMARIZE weather) WHERE column_name IN ('city', 'zone')",
        "DESCRIBE weather",
        "SELECT city AS \"pivot\" FROM weather WHERE zone <> 'columns(' OR true",
    ],
)
def test_sound_summaries(data, sql):
    assert not codes(ask(data, sql))


@pytest.mark.parametrize(
    ("sql", "construct"),
    [
        ("SELECT greatest(*COLUMNS('^j')) FROM weather", "COLUMNS()"),
        ("SELECT max(v) FROM weather JOIN sales ON true UNPIVOT (v FOR m IN (jan, units))", "UNPIVOT"),
        ("SELECT max(v) FROM weather, LATERAL (SELECT jul AS v)", "LATERAL"),
        ("SELECT max(#4) FROM weather", "column number"),
        ("SELECT max(jul) FROM (SELECT city FROM weather UNION ALL BY NAME SELECT jul FROM weather)", "BY NAME"),
    ],
)
def test_what_cannot_be_followed_says_so(data, sql, construct):
    assert construct in message(ask(data, sql), "unchecked")


def test_columns_that_sort_rightly_until_they_are_stacked(project):
    project.load("heat.csv", "town,jan,jul\nAby,1.5,21\nBox,8.9,34\nCam,2.2,30\n")
    warns(
        project,
        "SELECT max(value) FROM (UNPIVOT heat ON jan, jul)",
        "text_comparison",
        "not 34",
        dialects=["duckdb"],
    )
    stacked = "SELECT max(t) FROM (SELECT jan AS t FROM heat UNION ALL SELECT jul FROM heat)"
    warns(project, stacked, "text_comparison", "not 34", "TRY_REAL(t)")
    quiet(project, "PIVOT heat ON town IN ('Aby' AS a) USING max(TRY_REAL(jan)) GROUP BY jul", dialects=["duckdb"])
