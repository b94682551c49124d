"""A member that is the sum of the others."""

import pytest

from tests.support.questions import notes, quiet, warns

T = "TRY_INTEGER(tons)"
CROPS = {"Chad": (41, 45), "Fiji": (7, 9), "World": (71, 80), "Mali": (23, 26)}
PEOPLE = {("F", "young"): 11, ("F", "old"): 14, ("M", "young"): 12, ("M", "old"): 9}


def _crops(label):
    rows = (
        f"{name.replace('World', label)},{name[:2].upper()},{2020 + at},{tons},{tons % 7}.5\n"
        for name, years in CROPS.items()
        for at, tons in enumerate(years)
    )
    return "land,code,year,tons,rain\n" + "".join(rows)


def _people():
    def count(sex, age):
        return sum(n for (s, a), n in PEOPLE.items() if sex in (s, "All") and age in (a, "All ages"))

    cells = [(sex, age) for sex in ("All", "F", "M") for age in ("young", "All ages", "old")]
    return "sex,age,n\n" + "".join(f"{sex},{age},{count(sex, age)}\n" for sex, age in cells)


@pytest.fixture(scope="module")
def stats(make_shared_project):
    project = make_shared_project()
    tables = {
        "crops": _crops("World"),
        "people": _people(),
        "union_": "land,year,tons\nA,1,410\nEU27,1,687\nB,1,277\nA,2,415\nEU27,2,696\nB,2,281\n",
        "shops": "shop,year,tons\nAll Saints,2020,52\nAll Saints,2021,15\nWorld,2020,30\nWorld,2021,9\nZed,2020,7\n",
        "shares": "party,tons\nRed,30\nBlue,50\nGreen,20\n",
        "regions": "land,tons\nAsia,200\nWorld,300\n" + "".join(f"L{n},{n}\n" for n in range(1, 25)),
        "lands": "land,coast\nChad,no\nFiji,yes\nMali,no\n",
    }
    for name, text in tables.items():
        project.load(f"{name}.csv", text, table=name)
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT SUM({T}) FROM crops WHERE year = '2021'", [[80]]),
        (f"SELECT year, SUM({T}) FROM crops GROUP BY 1 ORDER BY 1", [["2020", 71], ["2021", 80]]),
        ("SELECT AVG(TRY_REAL(rain)) FROM crops WHERE year = '2020'", [[9.5 / 3]]),
        ("SELECT COUNT(DISTINCT land) FROM crops", [[3]]),
        ("SELECT COUNT(*) FROM crops WHERE year = '2020'", [[3]]),
        (f"SELECT MAX({T}) FROM crops", [[45]]),
        (f"SELECT land FROM crops GROUP BY land ORDER BY SUM({T}) DESC LIMIT 1", [["Chad"]]),
        (f"WITH c AS (SELECT land, SUM({T}) AS t FROM crops GROUP BY 1) SELECT SUM(t) FROM c", [[151]]),
        (f"SELECT SUM({T}) OVER (PARTITION BY year) FROM crops ORDER BY year, land LIMIT 1", [[71]]),
        (f"SELECT SUM(SUM({T})) OVER () FROM crops GROUP BY land ORDER BY land LIMIT 1", [[151]]),
        (
            f"SELECT land FROM (SELECT land, RANK() OVER (PARTITION BY year ORDER BY {T} DESC) r FROM crops) "
            "WHERE r = 1",
            [["Chad"], ["Chad"]],
        ),
        (f"SELECT SUM({T}) FROM crops WHERE land IN ('World', 'Chad')", None),
        (f"SELECT SUM({T}) FROM union_", [[1383]]),
        ("SELECT SUM(TRY_INTEGER(n)) FROM people", [[46]]),
        ("SELECT SUM(TRY_INTEGER(n)) FROM people WHERE sex = 'All'", [[46]]),
    ],
)
def test_a_total_among_its_parts(stats, sql, right):
    warns(stats, sql, "total_rows", "is the sum of", right=right)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM crops",
        f"SELECT land, SUM({T}) FROM crops GROUP BY land",
        f"SELECT code, AVG({T}), COUNT(*) FROM crops GROUP BY code",
        f"SELECT SUM({T}) FROM crops WHERE land = 'World'",
        f"SELECT SUM({T}) FROM crops WHERE code <> 'WO'",
        "SELECT COUNT(DISTINCT year), MAX(year) FROM crops",
        f"SELECT land FROM crops ORDER BY {T} LIMIT 1",
        f"SELECT land, {T} AS t FROM crops WHERE land IN ('World', 'Chad') ORDER BY t DESC",
        f"SELECT 1.0 * SUM(CASE WHEN land = 'Chad' THEN {T} ELSE 0 END) / SUM({T}) FILTER (WHERE land = 'World') "
        "FROM crops",
        f"WITH c AS (SELECT land, SUM({T}) AS t FROM crops GROUP BY 1) SELECT SUM(t) FROM c WHERE land <> 'World'",
        f"SELECT SUM({T}) OVER (PARTITION BY land ORDER BY year) FROM crops",
        f"SELECT SUM({T}) OVER w FROM crops WINDOW w AS (PARTITION BY land)",
        f"SELECT land, (SELECT SUM({T}) FROM crops b WHERE b.land = a.land) FROM crops a",
        f"SELECT coast, SUM({T}) FROM lands LEFT JOIN crops USING (land) GROUP BY coast",
        "SELECT sex, SUM(TRY_INTEGER(n)) FROM people WHERE age = 'All ages' GROUP BY sex",
        f"SELECT SUM({T}) FROM shops",
        f"SELECT SUM({T}) FROM shares",
    ],
)
def test_a_total_that_is_kept_apart_or_is_none(stats, sql):
    quiet(stats, sql)


def test_a_pivot(stats):
    sql = "PIVOT people ON sex IN ('F') USING sum(TRY_INTEGER(n))"
    warns(stats, f"SELECT max(F) FROM ({sql} GROUP BY sex)", "total_rows", right=[[25]], dialects=["duckdb"])
    quiet(stats, f"PIVOT crops ON year IN ('2020') USING sum({T}) GROUP BY land", dialects=["duckdb"])


def test_a_world_beside_other_aggregates_gets_a_note(stats):
    notes(stats, f"SELECT SUM({T}) FROM regions", "'World'", "looks like a total")
