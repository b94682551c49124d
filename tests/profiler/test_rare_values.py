"""Values whose reading depends on the column's name or needs a word of explanation, through the real API."""

from datetime import date

import duckdb
import pytest

from tabulite_mcp.casting import Cast
from tabulite_mcp.profiler.profile import Profiler

DIALECTS = ["sqlite", "duckdb"]
STAFF = """Name,Date of birth,Expires,Start date,Units,Balance,Worked,2023,Card number
Ada,15/03/55,15/03/55,45688,45688,6.20 DR,7:30,14.5 p,4.12346E+15
Bo,28/11/72,28/11/31,45323,45323,20.00 CR,8:15,:,4.12346E+15
Cy,30/01/01,30/01/29,44927,44927,1.30 DR,0:45,2.5,5.20001E+15
"""


@pytest.fixture(scope="module")
def staff(make_shared_project):
    project = make_shared_project()
    project.load("staff.csv", STAFF)
    project.columns = {column["name"]: column for column in project.api.profile_table("staff")["columns"]}
    return project


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("column", "aggregate", "expected"),
    [
        ("Date of birth", "MIN", "1955-03-15"),
        ("Expires", "MAX", "2055-03-15"),
        ("Start date", "MAX", "2025-01-31"),
        ("Units", "MAX", 45688),
        ("Balance", "SUM", pytest.approx(12.5)),
        ("Worked", "SUM", 16.5),
        ("2023", "SUM", 17),
    ],
)
def test_the_recommended_cast_gives_the_answer_with_no_warning(staff, dialect, column, aggregate, expected):
    cast = staff.columns[column]["recommended_cast"]
    result = staff.api.query_sql(f"SELECT {aggregate}({cast}) FROM staff", dialect=dialect)
    assert (result["rows"], result.get("warnings", [])) == ([[expected]], [])


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("Date of birth", f"{date.today().year - 99} to {date.today().year}"),
        ("Start date", "excel1904"),
        ("Balance", "DR negative"),
        ("Worked", "gives hours"),
        ("Card number", "last digits are lost"),
    ],
)
def test_the_profile_says_what_a_cast_takes_for_granted(staff, column, words):
    assert words in staff.columns[column]["note"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_birth_in_the_future_is_flagged_only_if_it_is_selected(staff, dialect):
    sql = """SELECT MIN(TRY_DATE("Date of birth", '%d/%m/%y')) FROM staff"""
    (warning,) = staff.api.query_sql(sql, dialect=dialect)["warnings"]
    assert warning["code"] == "wrong_date"
    assert staff.rows(warning["suggested_sql"], dialect=dialect) == [["1955-03-15"]]
    assert not staff.api.query_sql(f"{sql} WHERE Name <> 'Ada'", dialect=dialect).get("warnings")


def test_mixed_formats_leave_an_open_order_of_day_and_month_to_the_reader(project):
    result = project.load("seen.csv", "id,seen\n1,01/02/2025\n2,2024-11-02\n3,03/04/2025\n4,9 Apr 2025\n")
    casts = result["columns"][1]["candidate_casts"]
    assert {project.rows(f"SELECT {cast} FROM seen WHERE id = '1'")[0][0] for cast in casts} == {
        "2025-01-02",
        "2025-02-01",
    }
    assert result["columns"][1]["recommended_cast"] is None


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_long_column_reports_what_its_cast_leaves_out(is_stored):
    with duckdb.connect() as duck:
        text = "CASE WHEN range % 1000 = 0 THEN 'pending' WHEN range = 7 THEN '1e999' ELSE range || '.5' END"
        duck.execute(f"CREATE TABLE t AS SELECT {text} AS c0, {Cast('REAL').duckdb('c0')} AS t0 FROM range(200000)")
        stored = {0: Cast("REAL")} if is_stored else {}
        (column,) = Profiler(duck, "t", [("amount", "amount")]).profile("t", stored, ",", may_have_nul=False)
    assert (column.logical_type, column.low, column.high) == ("REAL", 1.5, 199999.5)
    assert (column.unread, column.unread_examples) == (201, ["pending", "1e999"])
