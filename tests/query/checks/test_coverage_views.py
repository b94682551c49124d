"""A user's own views and tables in main.sqlite."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import codes, message
from tests.support.questions import quiet, warns

SQLITE = ("sqlite",)
OWN = """
CREATE VIEW plain AS SELECT * FROM orders;
CREATE VIEW web(buyer, paid) AS SELECT customer, total FROM plain WHERE channel = 'web';
CREATE VIEW typed AS SELECT id, customer, TRY_INTEGER(total) AS total FROM orders;
CREATE VIEW per_customer AS SELECT customer, count( * ) FROM orders GROUP BY 1;
CREATE VIEW careless AS SELECT sum(TRY_REAL(fee)) AS fees FROM orders;
CREATE VIEW odd AS SELECT CAST(total AS some odd type) AS total, id FROM orders;
CREATE TABLE targets (customer TEXT, goal INTEGER, cap TEXT, day TEXT);
INSERT INTO targets VALUES ('ann', 5, '9', '2025-01-31'), ('ann', 7, '10', '2025-02-28');
CREATE VIEW caps AS SELECT cap AS most FROM targets;
"""


@pytest.fixture(scope="module")
def shop(make_shared_project):
    project = make_shared_project()
    rows = "1,ann,web,9,$1.50\n2,ann,web,120,$2.00\n3,bob,store,35,$4.25\n4,cy,web,70,$1.00\n"
    project.load("orders.csv", f"id,customer,channel,total,fee\n{rows}")
    with closing(sqlite3.connect(project.workspace / "databases" / "main.sqlite")) as db:
        db.executescript(OWN)
    return project


def first_warning(project, sql):
    return project.api.query_sql(sql)["warnings"][0]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(total) FROM plain",
        "SELECT max(w.paid) FROM main.Web w",
        "SELECT max(plain.total) FROM plain JOIN orders USING (id)",
        "WITH orders AS (SELECT 1 AS total) SELECT max(total) FROM plain",
    ],
)
def test_columns_are_traced_through_views(shop, sql):
    assert codes(shop.api.query_sql(sql)) == {"text_comparison"}


def test_a_view_that_is_joined_to_its_base_table(shop):
    sql = "SELECT sum(TRY_INTEGER(o.total)) FROM orders o JOIN {}"
    assert codes(shop.api.query_sql(sql.format("web ON buyer = o.customer"))) == {"join_fanout"}
    quiet(shop, sql.format("per_customer USING (customer)"), [[234]], SQLITE)


def test_sound_queries_on_views(shop):
    quiet(shop, "SELECT max(total) FROM typed", [[120]], SQLITE)
    quiet(shop, "SELECT count(*) FROM web", [[3]], SQLITE)
    quiet(shop, 'SELECT max("count( * )") FROM per_customer', [[2]], SQLITE)
    quiet(shop, "WITH plain AS (SELECT 1 AS total) SELECT max(total) FROM plain", [[1]], SQLITE)


def test_a_suggestion_spells_a_view_out_only_to_mend_it(shop):
    outside, inside = "SELECT sum(TRY_REAL(fee)) FROM plain p", "SELECT fees FROM careless"
    for sql in (outside, inside):
        warns(shop, sql, "wrong_format", right=[[8.75]], dialects=SQLITE)
    assert first_warning(shop, outside)["suggested_sql"].endswith("FROM plain AS p")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT max(odd.total) FROM odd JOIN orders USING (id)", "the view odd"),
        ("SELECT sum(TRY_INTEGER(total)) FROM orders JOIN targets USING (customer)", "keys"),
        ("WITH t AS (SELECT * FROM targets) SELECT count(*) FROM orders JOIN t USING (customer)", "keys"),
        ("SELECT max(cap) FROM targets", "cap holds digits as text"),
        ("SELECT most FROM caps ORDER BY 1", "cap holds digits as text"),
    ],
)
def test_what_cannot_be_followed_says_so(shop, sql, reason):
    assert reason in message(shop.api.query_sql(sql), "unchecked")


def test_an_own_table_is_quiet_where_no_profile_is_needed(shop):
    quiet(shop, "SELECT * FROM targets ORDER BY customer, day", dialects=SQLITE)
    quiet(shop, "SELECT sum(goal), max(day) FROM targets WHERE cap = '9'", dialects=SQLITE)
    quiet(shop, "SELECT count(*) FROM orders WHERE customer IN (SELECT customer FROM targets)", [[2]], SQLITE)
