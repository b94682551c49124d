"""Literals and patterns that miss the values which were meant, or match others."""

import pytest

from tests.support.questions import notes, quiet, warns

STAFF = """id,state,sex,kind,team,bird,skills,home,version,price,status,note
1,Texas,Male,town,red,Canada goose,SQL,"Portland, OR",1.1,2.5,Paid,ok
2,Ohio,Female,Town,red,Snow goose,"SQL, Go",Portland,1.10,2.50,Open,
3,Texas,Female,town,blue,Gull,Go,"Salem, OR",1.2,3.05,Paid late,ok
4,Utah,Male,city,blue,Goose (unknown),"Rust, SQL",Zürich,1.9,4.5,Partly paid,late
5,Ohio,Female,CITY,GREEN,Gull,NoSQL,Zurich,1.10,4.5,Open,ok
6,Texas,Male,city,green,Gull,Rust,ÅS,2.0,1.25,Paid,ok
"""
COUNT = "SELECT COUNT(*) FROM staff WHERE "
SQLITE, DUCKDB = ["sqlite"], ["duckdb"]


@pytest.fixture(scope="module")
def staff(make_shared_project):
    project = make_shared_project()
    project.load("staff.csv", STAFF)
    project.load(
        "places.csv", "country,tags,paid\nUS,\"['a', 'b']\",yes\nRussia,['a'],no\nNiger,['c'],yes\nNigeria,['b'],yes\n"
    )
    lines = [f"{'Goose' if n % 2 else 'goose'} {n},{'a|b' if n % 3 else 'b'}|t{n}" for n in range(1200)]
    project.load("many.csv", "name,tags\n" + "\n".join(lines))
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (COUNT + "kind = 'town'", 3),
        (COUNT + "kind <> 'town'", 3),
        (COUNT + "kind NOT IN ('town', 'city')", 0),
        (COUNT + "kind = 'city' AND team = 'green'", 2),
        ("WITH t AS (SELECT kind AS k, team FROM staff) SELECT COUNT(*) FROM t WHERE k = 'town' AND team = 'red'", 2),
        ("SELECT SUM(CASE kind WHEN 'town' THEN 1 WHEN 'city' THEN 10 END) FROM staff", 33),
        (COUNT + "price = '2.5'", 2),
        (COUNT + "version = 1.10", 2),
        (COUNT + "note = ''", 1),
        (COUNT + "state = 'Texass'", 3),
    ],
)
def test_other_spellings_are_taken_in(staff, sql, right):
    warns(staff, sql, "near_value", right=[[right]])


def test_spellings_are_counted_in_the_selection(staff):
    warns(staff, COUNT + "kind = 'TOWN' AND team = 'red'", "near_value", "misses 2 rows", right=[[2]])


def test_a_pivot_keeps_one_column_for_each_value(staff):
    sql = "PIVOT staff ON kind IN ('town', 'city') USING count(*) GROUP BY sex ORDER BY sex"
    warns(staff, sql, "near_value", right=[["Female", 2, 1], ["Male", 1, 2]], dialects=DUCKDB)


def test_a_value_that_is_written_another_way(staff):
    warns(staff, COUNT + "state = 'TX'", "filter_mismatch", "'Texas', 'Ohio', 'Utah'")
    warns(staff, COUNT + "bird IN ('Gull', 'CG')", "filter_mismatch", "'Canada goose'")
    warns(
        staff,
        "SELECT COUNT(*) FILTER (WHERE s <> 'F') FROM (SELECT sex AS s FROM staff)",
        "filter_mismatch",
        "'Female'",
    )
    warns(staff, "SELECT COUNT(*) FROM places WHERE paid = 'true'", "filter_mismatch", "'yes', 'no'")
    warns(staff, COUNT + "trim(id) = 1", "text_comparison", right=[[1]], dialects=SQLITE)
    notes(staff, COUNT + "state LIKE '%TX%'", "'Texas', 'Ohio', 'Utah'")
    notes(staff, COUNT + "state = 'Maine'", "'Texas', 'Ohio', 'Utah'")


def test_searches_that_miss_by_case_or_accent(staff):
    for test in ("bird LIKE '%Goose%'", "contains(bird, 'goose')", "position('goose' IN bird) > 0"):
        warns(staff, COUNT + test, "near_value", "because of case", right=[[3]], dialects=DUCKDB)
    warns(staff, COUNT + "instr(bird, 'goose') = 0", "near_value", right=[[3]])
    warns(staff, COUNT + "bird GLOB '*goose*'", "near_value", right=[[3]])
    warns(staff, COUNT + "home LIKE 'Zur%'", "near_value", "'Zürich'", right=[[2]])
    warns(staff, COUNT + "home LIKE '%ås%'", "near_value", right=[[1]])
    warns(staff, "SELECT COUNT(*) FROM many WHERE instr(name, 'Goose') > 0", "near_value", "600 rows", right=[[1200]])
    quiet(staff, COUNT + "bird LIKE '%Goose%'", [[3]], SQLITE)
    quiet(staff, COUNT + "bird ILIKE '%Goose%'", [[3]], DUCKDB)
    quiet(staff, "SELECT COUNT(*) FROM places WHERE country LIKE '%US%'", [[1]], DUCKDB)


def test_searches_that_match_inside_another_category(staff):
    warns(staff, COUNT + "lower(sex) LIKE '%male%'", "filter_mismatch", "3 rows ('female')", right=[[3]])
    warns(staff, COUNT + "sex NOT LIKE '%male'", "filter_mismatch", right=[[3]], dialects=SQLITE)
    notes(staff, "SELECT COUNT(*) FROM places WHERE country LIKE 'Niger%'", "'Nigeria'")


def test_values_inside_lists(staff):
    warns(staff, COUNT + "skills = 'SQL'", "filter_mismatch", "2 rows", right=[[3]])
    warns(staff, COUNT + "skills <> 'SQL'", "filter_mismatch", right=[[3]])
    warns(staff, COUNT + "skills NOT IN ('Go', 'Rust')", "filter_mismatch", right=[[2]])
    warns(staff, "SELECT COUNT(*) FROM places WHERE tags = 'a'", "filter_mismatch", right=[[2]])
    warns(staff, "SELECT COUNT(*) FROM many WHERE tags = 'a'", "filter_mismatch", right=[[800]])


@pytest.mark.parametrize(
    "test",
    [
        "kind = 'town' AND team = 'blue'",
        "kind IN ('town', 'Town')",
        "version = '1.1'",
        "version = '1.10'",
        "note = '' AND team = 'blue'",
        "state IN ('Texas', 'Maine')",
        "state <> 'Maine'",
        "state IN ('Ohio', 'TX')",
        "state = 'Ohio' AND sex = 'Male'",
        "sex IN ('M', 'Male')",
        "coalesce(note, 'X') = 'X'",
        "lower(status) LIKE '%paid%'",
        "lower(sex) LIKE '%male%' AND lower(sex) NOT LIKE '%female%'",
        "CASE WHEN lower(sex) LIKE '%female%' THEN 0 WHEN lower(sex) LIKE '%male%' THEN 1 END = 1",
        "bird LIKE '%goose%' OR bird LIKE '%Goose%'",
        "instr(bird, 'goose') > 0 AND team = 'red'",
        "home = 'Portland'",
        "skills = 'SQL, Go'",
        "skills = 'SQL' AND state = 'Texas'",
    ],
)
def test_sound_filters_are_quiet(staff, test):
    quiet(staff, COUNT + test)
