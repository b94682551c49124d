"""Missing values that a comparison drops or an ordering ranks."""

import pytest

from tests.support.questions import notes, quiet, warns

SQLITE, DUCKDB = ["sqlite"], ["duckdb"]
PAY, BONUS = "TRY_INTEGER(pay)", "TRY_INTEGER(bonus)"
CREW = """id,name,middle,team,role,boss,pay,bonus
1,Ada,May,red,lead,,70,7
2,Ben,,red,,1,,3
3,Cal,Lee,red,cook,1,40,
4,Dot,Jo,blue,cook,2,55,5
5,Eve,,blue,mate,2,30,1
6,Fay,Kim,blue,,4,60,2
"""


@pytest.fixture(scope="module")
def crew(make_shared_project):
    project = make_shared_project()
    project.load("crew.csv", CREW)
    rows = (f"{n},{'Unknown' if n in (3, 8) else '' if n == 5 else 20 + n},{'ab'[n > 9]}\n" for n in range(40))
    project.load("guests.csv", "id,age,wing\n" + "".join(rows))
    project.load("pets.csv", "pet,breed,allergy\nRex,Pug,None\nTom,unknown,Nuts\nKit,,None\nBo,Pug,\n")
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT name FROM crew ORDER BY {PAY} LIMIT 1", [["Eve"]]),
        (f"SELECT name, {PAY} AS p FROM crew ORDER BY p LIMIT 2", [["Eve", 30], ["Cal", 40]]),
        (f"WITH c AS (SELECT name, {PAY} AS p FROM crew) SELECT name FROM c ORDER BY p ASC LIMIT 1", [["Eve"]]),
        (f"SELECT name, avg({PAY}) FROM crew GROUP BY name ORDER BY 2 LIMIT 1", [["Eve", 30.0]]),
        (f"SELECT name, {PAY} FROM crew UNION ALL SELECT 'Gus', 90 ORDER BY 2 LIMIT 1", [["Eve", 30]]),
        (
            "SELECT name, TRY_INTEGER(id) * TRY_INTEGER(id) - lag(TRY_INTEGER(id)) OVER (ORDER BY id) AS step "
            "FROM crew ORDER BY step LIMIT 1",
            [["Ben", 3]],
        ),
        (
            f"SELECT name FROM (SELECT name, rank() OVER (PARTITION BY team ORDER BY {PAY}) AS r FROM crew) "
            "WHERE r = 1 ORDER BY 1",
            [["Cal"], ["Eve"]],
        ),
        (
            f"SELECT DISTINCT first_value(name) OVER w FROM crew WINDOW w AS (ORDER BY {PAY})",
            [["Eve"]],
        ),
        (
            f"SELECT DISTINCT (SELECT name FROM crew b WHERE b.team = a.team ORDER BY {PAY} LIMIT 1) FROM crew a "
            "ORDER BY 1",
            [["Cal"], ["Eve"]],
        ),
    ],
)
def test_sqlite_sorts_null_as_the_lowest(crew, sql, right):
    warns(crew, sql, "null_logic", "NULL in 1 row", "NULLS LAST", right=right, dialects=SQLITE)
    quiet(crew, sql, right, dialects=DUCKDB)


def test_null_takes_a_share_of_the_tiles(crew):
    tiles = f"SELECT name, ntile(2) OVER (ORDER BY {PAY} DESC) FROM crew"
    warns(crew, tiles, "null_logic", "NTILE also ranks 1 row")
    quiet(crew, f"{tiles} WHERE pay IS NOT NULL")


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT count(*) FROM crew WHERE role <> 'cook'", 4),
        ("SELECT count(*) FROM crew WHERE 'cook' != lower(role) AND team = 'red'", 2),
        ("SELECT count(*) FROM crew WHERE role <> 'cook' AND role <> 'lead' AND role <> 'mate'", 2),
        ("SELECT count(*) FROM crew WHERE role NOT IN ('cook', 'lead')", 3),
        ("SELECT count(*) FROM crew WHERE role NOT LIKE 'co%'", 4),
        ("SELECT count(*) FROM crew WHERE NOT (role = 'cook' AND team = 'red')", 5),
        (f"SELECT count(*) FROM crew WHERE {PAY} NOT BETWEEN 35 AND 65", 3),
        ("SELECT sum(CASE WHEN role <> 'cook' THEN 1 ELSE 0 END) FROM crew", 4),
        ("SELECT count(*) FILTER (WHERE role <> 'cook') FROM crew", 4),
        ("WITH c AS (SELECT role AS job FROM crew) SELECT count(*) FROM c WHERE job <> 'cook'", 4),
    ],
)
def test_a_negation_drops_null(crew, sql, right):
    warns(crew, sql, "null_logic", "leaves out", right=[[right]])


def test_two_columns_that_differ_by_a_null_get_a_note(crew):
    notes(crew, "SELECT count(*) FROM crew WHERE role <> team", "2 rows", "IS DISTINCT FROM")


def test_not_in_over_a_null_is_never_true(crew):
    for sql in (
        "SELECT count(*) FROM crew WHERE id NOT IN (SELECT boss FROM crew)",
        "WITH b AS (SELECT DISTINCT boss FROM crew) SELECT count(*) FROM crew WHERE NOT (id IN (SELECT * FROM b))",
        "SELECT count(*) FROM crew WHERE id NOT IN (SELECT '1' UNION SELECT boss FROM crew)",
    ):
        warns(crew, sql, "null_logic", "never true", "1 NULL", right=[[3]])
    sql = "SELECT count(*) FROM crew WHERE id <> ALL (SELECT boss FROM crew)"
    warns(crew, sql, "null_logic", "never true", right=[[3]], dialects=DUCKDB)


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT count(*) FROM guests WHERE age IS NULL", 3),
        ("SELECT count(*) FROM guests WHERE age IS NOT NULL", 37),
        ("SELECT count(*) - count(age) FROM guests", 3),
        ("WITH g AS (SELECT age AS a FROM guests) SELECT sum(CASE WHEN a IS NULL THEN 1 ELSE 0 END) FROM g", 3),
        ("SELECT count(*) FROM pets WHERE breed IS NULL", 2),
    ],
)
def test_a_word_stands_for_a_missing_value(crew, sql, right):
    warns(crew, sql, "null_logic", "nknown'", right=[[right]])


def test_one_null_operand_loses_the_row(crew):
    warns(crew, f"SELECT sum({PAY} + {BONUS}) FROM crew", "null_logic", "2 rows", right=[[273]])
    sql = f"WITH c AS (SELECT team, {PAY} + {BONUS} AS cost FROM crew) SELECT sum(cost) FROM c WHERE team = '{{}}'"
    warns(crew, sql.format("red"), "null_logic", "2 rows", right=[[120]])
    quiet(crew, sql.format("blue"), [[153]])
    warns(crew, "SELECT count(DISTINCT name || ' ' || middle) FROM crew", "null_logic", "2 rows", right=[[6]])
    sql = "SELECT count(*) FROM (SELECT name || middle FROM crew GROUP BY name || middle)"
    warns(crew, sql, "null_logic", "GROUP BY", right=[[6]])
    notes(crew, f"SELECT sum({PAY} - {BONUS}) FROM crew", "1 row", "coalesce")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT name FROM crew WHERE team = 'blue' ORDER BY {PAY} LIMIT 1",
        f"SELECT name FROM crew ORDER BY {PAY} DESC LIMIT 1",
        f"SELECT name FROM crew ORDER BY {PAY} NULLS FIRST LIMIT 1",
        f"SELECT name FROM crew ORDER BY pay IS NULL, {PAY} LIMIT 1",
        f"SELECT name, {PAY} FROM crew ORDER BY 2 LIMIT 50",
        f"SELECT team FROM crew GROUP BY team ORDER BY avg({PAY}) LIMIT 1",
        f"SELECT rank() OVER (PARTITION BY name ORDER BY {PAY}) FROM crew",
        "SELECT * FROM crew ORDER BY middle LIMIT 3",
        "SELECT count(*) FROM crew WHERE role <> 'cook' OR role IS NULL",
        "SELECT count(*) FROM crew WHERE role <> 'cook' AND role IS NOT NULL",
        "SELECT count(*) FROM crew WHERE coalesce(role, '') <> 'cook'",
        "SELECT count(*) FROM crew WHERE role IS DISTINCT FROM 'cook'",
        "SELECT count(*) FROM crew WHERE role <> '' AND role <> 'cook'",
        f"SELECT count(*) FROM crew WHERE {BONUS} <> 0",
        f"SELECT count(*) FROM crew WHERE role <> 'cook' AND {PAY} < 50",
        f"SELECT count(*) FROM crew WHERE NOT ({PAY} > {BONUS})",
        "SELECT count(*) FROM crew WHERE (role <> 'cook') IS FALSE",
        "SELECT role, count(*) FROM crew WHERE role <> 'cook' GROUP BY role",
        f"SELECT name FROM crew WHERE role <> 'cook' ORDER BY {PAY} DESC LIMIT 1",
        "SELECT count(*) FROM crew WHERE id NOT IN (SELECT boss FROM crew WHERE team = 'blue')",
        "SELECT count(*) FROM crew a WHERE NOT EXISTS (SELECT 1 FROM crew b WHERE b.boss = a.id)",
        "SELECT count(*) FROM guests WHERE age IS NULL AND wing = 'b'",
        "SELECT count(*) FROM guests WHERE age IS NULL OR age = 'Unknown'",
        "SELECT count(*) FROM guests WHERE age IS NOT NULL AND TRY_INTEGER(age) IS NULL",
        "SELECT breed, count(breed) FROM pets WHERE breed IS NOT NULL GROUP BY breed",
        "SELECT count(allergy) FROM pets",
        f"SELECT avg({PAY} + {BONUS}), sum({PAY} + 1), sum({PAY}) + sum({BONUS}) FROM crew",
    ],
)
def test_nulls_that_change_nothing_or_are_provided_for(crew, sql):
    quiet(crew, sql)


@pytest.mark.parametrize(
    "share",
    [
        "avg(CASE WHEN role = 'cook' THEN 1 ELSE 0 END)",
        "100.0 * sum(CASE WHEN role IN ('cook', 'mate') THEN 1 END) / count(*)",
        "1.0 * count(*) FILTER (WHERE role = 'cook') / nullif(count(*), 0)",
    ],
)
def test_a_share_that_counts_blanks_as_no(crew, share):
    notes(crew, f"SELECT team, {share} FROM crew GROUP BY 1", "also counts 2 rows where role is NULL")
    quiet(crew, f"SELECT {share} FROM crew WHERE role IS NOT NULL")
    quiet(crew, f"SELECT {share.replace('role', 'team').replace('cook', 'red').replace('mate', 'blue')} FROM crew")


def test_a_share_of_those_that_have_a_value(crew):
    quiet(crew, "SELECT 1.0 * sum(CASE WHEN role = 'cook' THEN 1 ELSE 0 END) / count(role) FROM crew", [[0.5]])
