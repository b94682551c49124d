"""Amounts in several units, and spellings that split a group among the selected rows."""

import pytest

from tests.support.questions import quiet, warns

PRICE = "TRY_REAL(price)"


@pytest.fixture(scope="module")
def depot(make_shared_project):
    project = make_shared_project()
    project.load(
        "buys.csv",
        "shop,qty,price,currency,price_usd,fx,mass,wait\n"
        "Oslo,1,90,NOK,9,0.1,2 kg,1 day\nOslo,2,50,NOK,5,0.1,3 kg,4 days\n"
        "Rome,4,8,EUR,8.8,1.1,400 g,2 days\nRome,3,6,EUR,6.6,1.1,1 kg,5 days\n",
    )
    project.load("tests.csv", "test,value,unit\niron,12,mg\niron,900,mcg\nsalt,3,g\nsalt,5,g\n")
    project.load("staff.csv", "name,value,unit\nAda,3,Finance\nBen,4,Legal\n")
    project.load("visits.csv", "town,year,n\nBath,2023,1\nbath,2023,2\nYork,2023,4\nBath,2024,8\nYork,2024,16\n")
    project.load("fairs.csv", "place\nYORK\nEly\n")
    return project


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT sum({PRICE}) FROM buys",
        f"SELECT round(avg({PRICE} * TRY_INTEGER(qty)), 2) FROM buys b",
        f"SELECT max({PRICE}) FILTER (WHERE TRY_INTEGER(qty) > 1) FROM buys",
        f"SELECT sum({PRICE}) OVER () FROM buys",
        f"SELECT shop, sum(sum({PRICE})) OVER () FROM buys GROUP BY shop",
        f"WITH b AS (SELECT {PRICE} AS p FROM buys) SELECT median(p) FROM b",
        f"WITH b AS (SELECT shop, sum({PRICE}) AS p FROM buys GROUP BY shop) SELECT sum(p) FROM b",
    ],
)
def test_a_currency_in_another_column(depot, sql):
    warns(depot, sql, "mixed_units", "'eur', 'nok'", "Group by currency")


def test_a_unit_in_another_column_or_stripped_by_hand(depot):
    warns(depot, "SELECT test, avg(TRY_REAL(value)) FROM tests GROUP BY test", "mixed_units", "'mcg', 'mg'")
    stripped = "TRY_REAL(replace(replace(mass, ' kg', ''), ' g', ''))"
    warns(depot, f"SELECT sum({stripped}) FROM buys", "mixed_units", "'g', 'kg'")
    warns(depot, "SELECT avg(TRY_REAL(substr(mass, 1, instr(mass, ' ') - 1))) FROM buys", "mixed_units")
    warns(depot, "SELECT sum(split_part(mass, ' ', 1)::DOUBLE) FROM buys", "mixed_units", dialects=["duckdb"])
    quiet(depot, f"SELECT sum({stripped}) FROM buys WHERE shop = 'Oslo'", [[5.0]])


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT shop, sum({PRICE}) FROM buys GROUP BY shop",
        f"SELECT sum({PRICE}) OVER (PARTITION BY shop) FROM buys",
        f"SELECT sum({PRICE}) FROM buys WHERE currency = 'EUR'",
        f"SELECT sum(CASE WHEN shop = 'Oslo' THEN {PRICE} ELSE 0 END) FROM buys",
        f"SELECT sum(CASE currency WHEN 'NOK' THEN {PRICE} / 11 ELSE {PRICE} END) FROM buys",
        f"SELECT sum({PRICE} * TRY_REAL(fx)), sum(TRY_REAL(price_usd)), sum(TRY_INTEGER(qty)) FROM buys",
        "SELECT sum(TRY_REAL(rtrim(wait, ' days'))) FROM buys",
        "SELECT sum(TRY_REAL(value)) FROM tests WHERE test = 'salt'",
        "SELECT sum(TRY_REAL(value)) FROM staff",
    ],
)
def test_one_unit_in_each_result(depot, sql):
    quiet(depot, sql)


@pytest.mark.parametrize(
    ("sql", "clause", "right"),
    [
        ("SELECT town, count(*) FROM visits GROUP BY town ORDER BY town", "GROUP BY", [["bath", 3], ["york", 2]]),
        (
            "SELECT town AS t, count(*) FROM visits WHERE year = '2023' GROUP BY 1 ORDER BY t",
            "GROUP BY",
            [["bath", 2], ["york", 1]],
        ),
        ("SELECT DISTINCT v.town FROM visits v ORDER BY 1", "DISTINCT", [["bath"], ["york"]]),
        ("SELECT year, count(DISTINCT town) FROM visits GROUP BY 1 ORDER BY 1", "DISTINCT", [["2023", 2], ["2024", 2]]),
        ("SELECT max(c) FROM (SELECT count(*) OVER (PARTITION BY town) AS c FROM visits)", "PARTITION BY", [[3]]),
        ("SELECT count(*) FROM (SELECT town FROM visits UNION SELECT place FROM fairs)", "UNION", [[3]]),
        ("SELECT place FROM fairs EXCEPT SELECT town FROM visits", "EXCEPT", [["ely"]]),
    ],
)
def test_spellings_split_a_group(depot, sql, clause, right):
    warns(depot, sql, "near_value", f"{clause} splits", right=right)


def test_no_fold_is_suggested_where_an_outer_query_compares_the_key(depot):
    sql = "WITH t AS (SELECT town, count(*) AS c FROM visits GROUP BY town) SELECT sum(c) FROM t WHERE town < 'C'"
    warns(depot, sql, "near_value", "GROUP BY splits")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT town, count(*) FROM visits WHERE year = '2024' GROUP BY town",
        "SELECT count(DISTINCT town) FILTER (WHERE year = '2024') FROM visits",
        "SELECT count(DISTINCT CASE WHEN year = '2024' THEN town END) FROM visits",
        "WITH v AS (SELECT * FROM visits WHERE year = '2024') SELECT count(*) OVER (PARTITION BY town) FROM v",
        "SELECT town, TRY_INTEGER(n), count(*) FROM visits GROUP BY 1, 2",
        "SELECT town, sum(TRY_INTEGER(n)) AS s FROM visits GROUP BY town ORDER BY s DESC LIMIT 1",
        "SELECT town FROM visits UNION ALL SELECT place FROM fairs",
        "SELECT town FROM visits WHERE year = '2024' UNION SELECT place FROM fairs WHERE place = 'Ely'",
    ],
)
def test_spellings_outside_the_selection(depot, sql):
    quiet(depot, sql)


def test_debits_and_credits_that_only_a_sibling_column_tells_apart(project):
    project.load("bank.csv", "Payee,Amount,Dr/Cr\nAnn,10.50,DR\nBo,20.25,CR\nCy,5.00,DR\n")
    total = "SUM(TRY_REAL(Amount))"
    warns(project, f"SELECT {total} FROM bank", "mixed_units", "adds debits to credits")
    quiet(project, f"""SELECT {total} FROM bank WHERE "Dr/Cr" = 'DR'""")
    quiet(project, f'SELECT "Dr/Cr", {total} FROM bank GROUP BY 1')
    quiet(project, """SELECT SUM(CASE "Dr/Cr" WHEN 'DR' THEN -1 ELSE 1 END * TRY_REAL(Amount)) FROM bank""")
