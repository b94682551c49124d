"""Text that is ordered or compared as text."""
# ruff: noqa: E501

import pytest

from tests.support import codes
from tests.support.questions import quiet, remedy_is_right, warns
from tests.support.shop import FOUNDED, POPULATION

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} < 100000", "population", POPULATION, 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "population", POPULATION, "Cam"),
    ("text_comparison", "SELECT {} FROM towns ORDER BY 1 DESC", "population", POPULATION, 120000),
    ("text_comparison", "SELECT MAX({}) FROM towns", "area", "TRY_REAL(area)", 20.0),
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} BETWEEN 100 AND 1000", "population", POPULATION, 1),
    ("text_comparison", "SELECT MIN({}) FROM towns", "founded", FOUNDED, "1985-12-25"),
    ("text_comparison", "SELECT RANK() OVER (ORDER BY {}) FROM towns ORDER BY town", "population", POPULATION, 2),
    ("text_comparison", "WITH a AS (SELECT * FROM towns), b(p) AS (SELECT population FROM a) SELECT MAX({}) FROM b",
     "p", "TRY_INTEGER(p)", 120000),
    ("text_comparison", "SELECT MAX({}) FROM (SELECT town AS x FROM towns WHERE 0 UNION ALL SELECT population FROM towns)",
     "x", "TRY_INTEGER(x)", 120000),
    ("text_comparison", "SELECT COUNT(*) FROM odd o JOIN events e ON TRY_REAL(o.id) = {}", "e.id", "TRY_INTEGER(e.id)", 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "TRY_REAL(area) || ' ha'", "TRY_REAL(area)", "Box"),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


def test_duckdbs_ways_to_order_text(messy):
    assert codes(messy.api.query_sql("SELECT median(population) FROM towns", "duckdb")) == {"text_comparison"}


FILES = {
    "items": "name,kind,n,day,share,fee\nA,x,9,15/01/2024,5%,10\nB,x,10,20/12/2023,50%,7\nC,y,200,03/02/2024,12%,\n"
    "D,y,300,28/02/2024,75%,8\n",
    "hours": "ts,n\n2015/01/01 01:00:00,1\n2015/01/13 13:00:00,2\n2015/02/01 00:00:00,4\n2015/11/30 09:00:00,8\n",
    "ages": "age,n\n" + "".join(f"{age},1\n" for age in ["20", "21", "22-23", *range(24, 70)]),
    "young": "age\n" + "".join(f"{age}\n" for age in [*range(5, 40), "40+"]),
    "games": "score\n15-0\n15-30\n0-15\nDeuce\n40-30\n",
    "labels": "id,month,day,quarter,gross,clock,half,weight,week,band,seat,padded\n"
    "a,January,Mon,Q3 2023,$9.5M,9:05,9:05 AM,9 kg,Week 9,Under 5,9A,09:05\n"
    "b,February,Tue,Q4 2023,$120M,10:30,11:30 AM,10 kg,Week 10,5-17,10B,10:30\n"
    "c,April,Fri,Q1 2024,$1.2B,14:00,1:00 PM,120 kg,Week 11,18+,12B,14:00\n",
}
IN_ORDER = [["a"], ["b"], ["c"]]


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    for name, text in FILES.items():
        project.load(f"{name}.csv", text)
    return project


@pytest.mark.parametrize(
    ("sql", "phrase", "right"),
    [
        ("SELECT name FROM items ORDER BY n DESC LIMIT 1", "'9' comes before '300'", [["D"]]),
        ("SELECT name, n AS size FROM items WHERE kind = 'x' ORDER BY size", "'10' comes before '9'", [["A", "9"], ["B", "10"]]),
        ("SELECT * FROM (SELECT n FROM items) ORDER BY 1 LIMIT 1", "TRY_INTEGER(n)", [["9"]]),
        ("SELECT name FROM items ORDER BY fee LIMIT 1", "TRY_INTEGER(fee)", [["B"]]),
        ("SELECT name FROM items WHERE n = (SELECT max(n) FROM items)", "as '9', not 300", [["D"]]),
        ("SELECT kind, max(day) AS last FROM items GROUP BY 1 ORDER BY last", "'20/12/2023'", [["x", "2024-01-15"], ["y", "2024-02-28"]]),
        ("SELECT count(*) FROM items WHERE n >= '9' AND n <= '250'", "unquoted", [[3]]),
        ("SELECT count(*) FROM items WHERE day BETWEEN '01/01/2024' AND '10/02/2024'", "'YYYY-MM-DD'", [[2]]),
        ("SELECT count(*) FROM items WHERE day >= '2024-01-01'", "'15/01/2024'", [[3]]),
        ("SELECT count(*) FROM items WHERE share > '10%'", "1 value ('5%')", [[3]]),
        ("SELECT count(*) FROM items WHERE n > fee", "wrong for", [[2]]),
        ("SELECT kind FROM items GROUP BY 1 HAVING max(n) > '50'", "TRY_INTEGER", [["y"]]),
        ("SELECT count(*) FROM hours WHERE ts >= '2015-02-01'", "2 values", [[2]]),
        ("SELECT count(*) FROM hours WHERE ts <= '2015/01/13'", "1 value", [[2]]),
        ("SELECT id FROM labels WHERE clock > '9:30' ORDER BY id", "times", [["b"], ["c"]]),
        ("SELECT id FROM labels WHERE month <= 'February' ORDER BY id", "month names", [["a"], ["b"]]),
        ("SELECT id FROM labels WHERE gross > '$100M' ORDER BY id", "amounts", [["b"], ["c"]]),
        ("SELECT age FROM young ORDER BY age DESC LIMIT 2", "numbers and bands", [["40+"], ["39"]]),
        ("SELECT max(gross) FROM labels", "'$9.5M'", [[1.2e9]]),
        ("SELECT max(month) FROM labels", "'January'", None),
        ("SELECT substr(max(day), 7) FROM items WHERE kind = 'x'", "TRY_DATE", None),
        ("SELECT n FROM items UNION SELECT fee FROM items ORDER BY 1", "TRY_INTEGER", None),
        ("SELECT strftime('%m/%Y', TRY_DATE(day, '%d/%m/%Y')) AS m FROM items GROUP BY m ORDER BY m", "'12/2023'", [["12/2023"], ["01/2024"], ["02/2024"]]),
    ],
)  # fmt: skip
def test_text_out_of_order_is_mended_in_every_place(data, sql, phrase, right):
    warns(data, sql, "text_comparison", phrase, right=right)


@pytest.mark.parametrize("column", ["month", "day", "quarter", "gross", "clock", "half", "weight", "week", "band"])
def test_labels_with_an_order_of_their_own(data, column):
    warns(data, f"SELECT id FROM labels ORDER BY {column}", "text_comparison", "comes before", right=IN_ORDER)


def test_names_that_duckdb_makes_of_dates(data):
    sql = "SELECT monthname(TRY_DATE(day, '%d/%m/%Y')) AS m FROM items GROUP BY m ORDER BY m"
    warns(data, sql, "text_comparison", right=[["January"], ["February"], ["December"]], dialects=["duckdb"])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM items WHERE kind = 'y' ORDER BY n",
        "SELECT name FROM items WHERE name <> 'A' ORDER BY n DESC LIMIT 1",
        "SELECT max(n), min(day) FROM items WHERE kind = 'y'",
        "SELECT count(*) FROM items WHERE kind = 'y' AND n > '250'",
        "SELECT name FROM items ORDER BY name, n",
        "SELECT min(ts), max(ts) FROM hours",
        "SELECT n FROM hours WHERE ts >= '2015/01/13' AND ts < '2015/03' ORDER BY ts",
        "SELECT age FROM ages ORDER BY age",
        "SELECT id FROM labels ORDER BY seat",
        "SELECT max(score) FROM games",
        "SELECT id FROM labels WHERE padded > '09:30' ORDER BY padded",
        "SELECT id FROM labels WHERE id <> 'c' ORDER BY quarter",
    ],
)
def test_text_that_is_in_order_where_it_matters(data, sql):
    quiet(data, sql)
