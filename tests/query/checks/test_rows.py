"""Placeholders, repeated rows and amounts, labels with gaps, and rounded ids."""

import pytest

from tests.support.questions import notes, quiet, warns

C, AMOUNT, TOTAL, PAY = "TRY_REAL(c)", "TRY_INTEGER(amount)", "TRY_INTEGER(order_total)", "TRY_INTEGER(pay)"
TABLES = {
    "temps": "site,c,score,price\na,-2,3,499\na,-999.0,99,999\na,8,4,999\nb,5,99,649\nb,7,1,1299\nc,-999.0,5,80\n",
    "staff": "who,born,until\nAl,1980-05-01,2024-01-11\nBo,1900-01-01,9999-12-31\nCy,1975-02-03,2024-01-21\n",
    "yearly": "day,change\n" + "".join(f"{1900 + n}-01-01,{n % 9 - 1}\n" for n in range(30)),
    "payments": "ref,day,amount\na,2024-01-02,10\nb,2024-01-03,20\nb,2024-01-03,20\nc,2024-01-04,5\nd,2024-01-05,1\n",
    "daily": "day,shop,amount\n" + "".join(f"2024-01-{n // 3 + 1:02},S{n % 3},{n}\n" for n in [*range(24), 23]),
    "teas": "day,item,amount\n" + "".join(f"2024-01-{n // 3 + 1:02},T{n % 3},{n % 3}\n" for n in [*range(24), 23]),
    "films": "title,year,budget\nT0,1970,5\nT1,1971,6\n" + "".join(f"T{n},2001,{n + 5}\n" for n in range(14)),
    "till": "item,amount\ntea,2\ntea,2\nbun,3\ntea,2\npie,4\n",
    "baskets": "order_id,item,amount\n1,tea,2\n1,tea,2\n1,bun,3\n2,tea,2\n3,pie,4\n",
    "lines": "order_id,city,item,order_total,line_total\n1,Ely,pen,30,10\n1,Ely,ink,30,20\n2,Rye,pen,12,12\n"
    "3,Ely,ink,45,20\n3,Ely,pad,45,25\n",
    "sold": "day,product_id,amount,product_cost\n"
    + "".join(f"2024-01-{n + 1:02},P{n % 9},{n % 9 + 3},{n % 9 + 1}\n" for n in range(27)),
    "visits": "case_id,step,amount\n" + "".join(f"K{n // 2},s{n % 2},{n // 2 + 3}\n" for n in range(20)),
    "report": "dept,team,who,pay\nSales,In,A,10\n,,B,20\n,Out,C,30\nOps,In,D,5\n,,E,7\n,,F,2\nIT,In,G,9\n",
    "optional": "who,nickname,pay\nA,Ace,1\nB,,2\nC,,4\nD,Dee,8\nE,,16\n",
    "cards": "card_no,shop,amount\n4.12346E+15,a,10\n4.12346E+15,a,20\n5500000000000004,b,5\n6011000000000012,b,7\n",
    "planets": "planet,kg\na,5.9E+24\nb,6.4E+23\nc,5.9E+24\n",
}


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    for name, text in TABLES.items():
        project.load(f"{name}.csv", text)
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT AVG({C}) FROM temps", [[4.5]]),
        (f"SELECT MIN({C}), COUNT(*) FROM temps", [[-2, 6]]),
        (f"SELECT SUM({C} * 2 + 1) FROM temps WHERE site = 'a'", [[14]]),
        (f"WITH t AS (SELECT site, {C} AS v FROM temps) SELECT AVG(v) FROM t", [[4.5]]),
        (f"WITH t AS (SELECT {C} + 1 AS v FROM temps) SELECT AVG(v) FROM t", [[5.5]]),
        (f"SELECT site, {C} AS v FROM temps ORDER BY v LIMIT 1", [["a", -2]]),
        (f"SELECT COUNT(*) FROM temps WHERE {C} < 0", [[1]]),
        ("SELECT AVG(TRY_INTEGER(score)) FROM temps", [[3.25]]),
        ("SELECT MAX(until) FROM staff", [["2024-01-21"]]),
        ("SELECT MIN(TRY_DATE(born)) FROM staff", [["1975-02-03"]]),
        ("SELECT who FROM staff ORDER BY TRY_DATE(born) LIMIT 1", [["Cy"]]),
    ],
)
def test_a_placeholder_is_used_as_a_value(data, sql, right):
    warns(data, sql, "sentinel_values", "placeholder", right=right)


def test_a_placeholder_in_a_length_of_time(data):
    days = {
        "sqlite": "julianday(until) - julianday('2024-01-01')",
        "duckdb": "date_diff('day', DATE '2024-01-01', TRY_DATE(until))",
    }
    for dialect, sql in days.items():
        warns(data, f"SELECT AVG({sql}) FROM staff", "sentinel_values", right=[[15]], dialects=[dialect])
        warns(data, f"SELECT {sql} FROM staff", "sentinel_values", right=[[10], [None], [20]], dialects=[dialect])
        quiet(data, f"SELECT MIN({sql}) FROM staff", dialects=[dialect])


@pytest.mark.parametrize(
    ("sql", "code", "right"),
    [
        (f"SELECT SUM({AMOUNT}) FROM payments", "duplicate_rows", [[36]]),
        (f"SELECT SUM({AMOUNT}) FROM daily", "duplicate_rows", [[276]]),
        ("WITH p AS (SELECT day FROM payments) SELECT COUNT(*) FROM p", "duplicate_rows", [[4]]),
        (f"SELECT SUM({TOTAL}) FROM lines", "repeated_values", [[87]]),
        (
            f"SELECT city, AVG({TOTAL}) FROM lines GROUP BY 1 ORDER BY 1",
            "repeated_values",
            [["Ely", 37.5], ["Rye", 12]],
        ),
        (f"WITH t AS (SELECT {TOTAL} AS v FROM lines) SELECT SUM(v) FROM t", "repeated_values", [[87]]),
        (f"SELECT SUM({TOTAL}), SUM(TRY_INTEGER(line_total)) FROM lines", "repeated_values", None),
        (f"SELECT SUM({PAY}) FROM report WHERE dept = 'Sales'", "sparse_labels", [[60]]),
        (f"SELECT SUM({PAY}) FROM report WHERE dept = 'Ops' AND who <> 'D'", "sparse_labels", [[9]]),
        (f"SELECT team, SUM({PAY}) FROM report r GROUP BY 1 ORDER BY 1", "sparse_labels", [["In", 53], ["Out", 30]]),
        ("SELECT COUNT(DISTINCT card_no) FROM cards", "damaged_ids", None),
        ("SELECT amount FROM cards WHERE card_no = '4123456789012345'", "damaged_ids", None),
        ("WITH c AS (SELECT * FROM cards) SELECT card_no, COUNT(*) FROM c GROUP BY 1", "damaged_ids", None),
    ],
)
def test_rows_that_mislead(data, sql, code, right):
    warns(data, sql, code, right=right)


def test_an_amount_that_only_seems_to_be_a_parents_gets_a_note(data):
    notes(data, f"SELECT SUM({AMOUNT}) FROM visits", "same on every row of one case_id")


def test_a_rule_counts_every_row_that_breaks_it(data):
    assert "warnings" not in data.api.validate_table("payments", [{"condition": f"{AMOUNT} < 15"}])


def test_files_that_overlap(data):
    data.write("months/a.csv", "id,amount,day\n1,10,Mon\n2,20,Tue\n")
    data.write("months/b.csv", "id,amount,day\n2,20,Tue\n3,40,Wed\n")
    table = data.api.import_source("months/*.csv")["table"]
    warns(data, f"SELECT SUM({AMOUNT}) FROM {table}", "duplicate_rows", "'2'", right=[[70]])


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT MAX({C}) FROM temps",
        f"SELECT AVG({C}) FROM temps WHERE site = 'b'",
        f"SELECT AVG({C}) FROM temps WHERE {C} > -100",
        f"SELECT AVG(NULLIF({C}, -999)) FROM temps",
        f"SELECT AVG(CASE WHEN {C} < -100 THEN NULL ELSE {C} END) FROM temps",
        f"SELECT COUNT(*) FROM temps WHERE {C} < -900",
        f"SELECT COUNT(*) FROM temps WHERE {C} < 0 AND {C} <> -999",
        "SELECT SUM(TRY_INTEGER(price)) FROM temps",
        "SELECT COUNT(*) FROM staff WHERE until > '2024-01-15'",
        "SELECT MIN(until), MAX(born) FROM staff",
        "SELECT MIN(day), AVG(TRY_INTEGER(change)) FROM yearly",
        f"SELECT SUM({AMOUNT}) FROM payments WHERE day > '2024-01-03'",
        f"SELECT MAX({AMOUNT}), COUNT(DISTINCT day) FROM payments",
        "SELECT ref FROM payments GROUP BY ref HAVING COUNT(*) > 1",
        "SELECT COUNT(*) - COUNT(DISTINCT ref) FROM payments",
        f"SELECT SUM({AMOUNT}) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY ref) AS n FROM payments) WHERE n = 1",
        f"SELECT SUM({AMOUNT}) FROM till",
        f"SELECT SUM({AMOUNT}) FROM teas",
        "SELECT SUM(TRY_INTEGER(budget)) FROM films",
        f"SELECT SUM({AMOUNT}) FROM baskets",
        "SELECT SUM(TRY_INTEGER(line_total)) FROM lines",
        f"SELECT SUM({TOTAL}) FROM lines WHERE item = 'pen'",
        f"SELECT order_id, AVG({TOTAL}) FROM lines GROUP BY order_id",
        f"SELECT SUM(t) FROM (SELECT MAX({TOTAL}) AS t FROM lines GROUP BY order_id)",
        f"SELECT SUM({AMOUNT}), SUM(TRY_INTEGER(product_cost)) FROM sold",
        f"SELECT SUM({PAY}) FROM report",
        f"SELECT SUM({PAY}) FROM report WHERE dept = 'IT'",
        "SELECT COUNT(DISTINCT dept) FROM report",
        f"SELECT SUM({PAY}) FROM optional WHERE nickname = 'Ace'",
        f"SELECT shop, SUM({AMOUNT}) FROM cards GROUP BY shop",
        "SELECT COUNT(DISTINCT card_no) FROM cards WHERE shop = 'b'",
        "SELECT kg, COUNT(*) FROM planets GROUP BY kg",
    ],
)
def test_look_alikes_are_quiet(data, sql):
    quiet(data, sql)
