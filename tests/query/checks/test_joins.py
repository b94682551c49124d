"""Joins that repeat rows or lose them."""

import pytest

from tests.support import codes
from tests.support.questions import BOTH, notes, quiet, remedy_is_right, warns
from tests.support.shop import GOLD

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "client = email",
     "LOWER(TRIM(client)) = LOWER(TRIM(email))", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales, clients WHERE {}", "code = number",
     "LTRIM(TRIM(code), '0') = LTRIM(TRIM(number), '0')", 150),
    ("join_mismatch", "SELECT SUM(total) FROM sales JOIN clients ON {}", "city = home", "FOLD(city) = FOLD(home)", 150),
]  # fmt: skip

STORE = {
    "buyers": "bid,name,zone,age\nb1,Ann,north,30\nb2,Bo,north,40\nb3,Cy,south,50\nb4,Di,south,60\n",
    "orders": "oid,bid,status,land,shipping,coupon\no1,b1,paid,Peru,5,X\no2,b1,paid,USA,7,\no3,b2,void,USA,9,\n"
    "o4,b4,paid,UK,2,\no5,b4,open,Chile,1,Y\n",
    "lines": "oid,tid,qty\no1,t1,1\no1,t2,2\no2,t1,3\no3,t1,1\no3,t3,2\no4,t2,1\no5,t2,4\n",
    "tracks": "tid,title,genre,minutes,stars\nt1,Up,pop,3,4\nt2,Down,pop,4,2\nt3,Left,jazz,5,5\nt4,Right,jazz,6,1\n",
    "calls": "cid,bid,wait\nk1,b1,2\nk2,b1,3\nk3,b2,4\n",
    "areas": "land,area\nPeru,America\nChile,America\nUnited States,America\nUnited Kingdom,Europe\n",
    "capitals": "land,capital\nPeru,Lima\nChile,Santiago\nUSA,Washington\nFiji,Suva\n",
    "codes": "iso,tongue\nPE,Spanish\nCL,Spanish\nUS,English\n",
    "watched": "land\nPeru\nMali\n",
    "coupons": "coupon,kind\nX,gift\nY,staff\n",
    "refunds": "oid,reason\no3,late\n",
    "members": "bid,level,seen\nb1,gold,a\nb1,gold,b\nb2,iron,a\nb4,gold,a\n",
    "taxes": "land,duty\nperu,1\nUSA,2\nUK,3\nChile,4\n",
}
BO = "buyers b LEFT JOIN orders o ON o.bid = b.bid"
OL = "orders o JOIN lines l ON l.oid = o.oid"
LT = "lines l JOIN tracks t ON t.tid = l.tid"
OM = "orders o JOIN members m ON m.bid = o.bid"
SHIPPING, MINUTES = "SUM(TRY_INTEGER(shipping))", "SUM(TRY_INTEGER(minutes))"
PAID = [["Ann", 2], ["Bo", 0], ["Cy", 0], ["Di", 1]]
ORDERED = [["Ann", 2], ["Bo", 1], ["Cy", 0], ["Di", 2]]
BY_NAME = "GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def store(make_shared_project):
    project = make_shared_project()
    for name, text in STORE.items():
        project.load(f"{name}.csv", text)
    return project


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


@pytest.mark.parametrize(
    "sql",
    [
        GOLD,
        GOLD.replace("SUM(total)", "COUNT(*)"),
        GOLD.replace("SUM(total)", "AVG(TRY_REAL(s.total)) OVER ()"),
        GOLD.replace("JOIN", "LEFT JOIN") + " WHERE t.tier = 'gold'",
        GOLD.replace("tiers", "(SELECT DISTINCT email, since FROM tiers)"),
        "WITH j AS (SELECT * FROM sales JOIN tiers ON client = email) SELECT SUM(total) FROM j",
        "SELECT SUM(total) FROM sales, tiers",
        GOLD.replace("s.client = t.email", "s.client >= t.email"),
    ],
)
def test_a_join_that_repeats_summed_rows(messy, sql):
    assert "join_fanout" in codes(messy.api.query_sql(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(total) FROM sales s WHERE (s.client) IN (SELECT t.email FROM tiers AS t WHERE tier = 'gold')",
        GOLD.replace("tiers", "(SELECT DISTINCT email, tier FROM tiers)"),
        GOLD.replace("tiers", "(SELECT email FROM tiers GROUP BY email)"),
        GOLD + " AND t.since >= '2025-01-01'",
    ],
)
def test_the_ways_to_mend_it(messy, sql):
    result = messy.api.query_sql(sql)
    assert (result["rows"], codes(result)) == ([[130]], set())


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT {SHIPPING} FROM {OL}", [[24]]),
        (f"SELECT {SHIPPING} FROM lines JOIN orders USING (oid) WHERE tid IN ('t1', 't2')", [[24]]),
        (f"SELECT level, {SHIPPING} FROM {OM} {BY_NAME}", [["gold", 15], ["iron", 9]]),
        (f"SELECT COUNT(*) FROM {OM} AND m.level = 'gold' WHERE status = 'paid'", [[3]]),
        (f"SELECT {SHIPPING} FROM {OM} COLLATE NOCASE", [[24]]),
        (f"SELECT zone, COUNT(b.bid) FROM buyers b JOIN orders o USING (bid) {BY_NAME}", [["north", 2], ["south", 1]]),
        (f"SELECT {SHIPPING}, SUM(TRY_INTEGER(qty)) FROM {OL}", None),
        (f"SELECT {SHIPPING}, COUNT(*) FROM {OL}", None),
        (f"SELECT {SHIPPING}, AVG(TRY_INTEGER(shipping)) FROM {OL}", [[24, 4.8]]),
        ("SELECT COUNT(cid), COUNT(status) FROM calls JOIN orders USING (bid)", None),
        (f"SELECT SUM(TRY_INTEGER(qty) + TRY_INTEGER(shipping)) FROM {OL}", None),
        (f"SELECT {SHIPPING} FROM ({OL}) JOIN buyers b ON b.bid = o.bid", None),
        (f"SELECT {SHIPPING} FROM orders o JOIN lines l ON hex(l.oid) = hex(o.oid)", [[24]]),
        (f"SELECT name, {SHIPPING}, SUM(TRY_INTEGER(wait)) FROM {BO} JOIN calls c ON c.bid = b.bid GROUP BY 1", None),
        (f"SELECT {MINUTES} FROM {LT} JOIN orders o USING (oid) JOIN members m USING (bid)", None),
        (f"WITH j AS (SELECT shipping, tid FROM {OL}) SELECT {SHIPPING} FROM j WHERE tid <> 't3'", None),
        (f"SELECT name, (SELECT {SHIPPING} FROM {OL} WHERE o.bid = b.bid) FROM buyers b", [
            ["Ann", 12], ["Bo", 9], ["Cy", None], ["Di", 3]
        ]),
    ],
)  # fmt: skip
def test_a_value_that_belongs_to_the_parent_is_repeated(store, sql, right):
    warns(store, sql, "join_fanout", "repeats", right=right)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT genre, {MINUTES} FROM {LT} GROUP BY 1",
        f"SELECT {MINUTES} FROM tracks JOIN lines USING (tid)",
        f"WITH sold AS (SELECT t.* FROM {LT}) SELECT {MINUTES} FROM sold",
        f"SELECT title, COUNT(t.tid), AVG(TRY_INTEGER(stars)) FROM {LT} GROUP BY title",
        "SELECT o.bid, COUNT(b.bid) FROM buyers b JOIN orders o ON o.bid = b.bid GROUP BY 1",
        "SELECT COUNT(b.bid) FROM orders o LEFT JOIN buyers b ON o.bid = b.bid",
        f"SELECT {SHIPPING} FROM {OL} WHERE status = 'open'",
        f"SELECT {SHIPPING} FILTER (WHERE tid = 't1') FROM {OL}",
        f"SELECT SUM(CASE WHEN tid = 't1' THEN TRY_INTEGER(shipping) ELSE 0 END) FROM {OL}",
        f"WITH j AS (SELECT * FROM {OL}), k AS (SELECT * FROM j) SELECT {SHIPPING} FROM k WHERE tid = 't1'",
        f"SELECT title, (SELECT {SHIPPING} FROM {OL} WHERE l.tid = t.tid) FROM tracks t",
        f"SELECT SUM(TRY_REAL(shipping) / n) FROM {OL} JOIN (SELECT oid, COUNT(*) AS n FROM lines GROUP BY 1) c "
        "ON c.oid = o.oid",
        "SELECT SUM(TRY_REAL(qty) - m), AVG(m) FROM lines, (SELECT AVG(TRY_REAL(qty)) AS m FROM lines) a",
        "WITH p AS (SELECT 2 AS least) SELECT COUNT(*) FROM lines, p WHERE TRY_INTEGER(qty) >= p.least",
        "SELECT COUNT(*) FROM orders a JOIN orders b ON a.oid < b.oid",
    ],
)
def test_repeats_that_are_meant_or_not_selected(store, sql):
    quiet(store, sql)


def test_no_suggestion_mends_a_count_and_leaves_an_average_in_doubt(store):
    sql = "SELECT COUNT(t.tid){} FROM tracks t JOIN lines l ON l.tid = t.tid"
    alone, beside = (store.api.query_sql(sql.format(rest))["warnings"] for rest in ("", ", AVG(TRY_INTEGER(minutes))"))
    assert "suggested_sql" in alone[0]
    assert [warning["code"] for warning in beside] == ["join_fanout"] and "suggested_sql" not in beside[0]


def test_a_repeat_that_may_be_meant_is_noted(store):
    notes(store, f"SELECT AVG(TRY_INTEGER(stars)) FROM {LT}", "repeats 2 rows of tracks", "over the rows of lines")


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT name, COUNT(oid) FROM {BO} WHERE status = 'paid' {BY_NAME}", PAID),
        (f"SELECT name, COUNT(*) FROM {BO} WHERE zone IN ('north', 'south') AND status LIKE 'p%' {BY_NAME}", PAID),
        (f"SELECT name, COUNT(oid) FROM {BO} WHERE status = 'paid' OR status IS NULL {BY_NAME}", PAID),
        (f"SELECT name, COUNT(oid) FROM buyers LEFT JOIN orders USING (bid) WHERE status = 'paid' {BY_NAME}", PAID),
        (f"SELECT name, COUNT(oid) FROM orders o RIGHT JOIN buyers b ON o.bid = b.bid WHERE status = 'paid' {BY_NAME}",
         PAID),
        (f"SELECT name, COUNT(oid) FROM {BO.replace('LEFT', 'FULL')} WHERE status = 'paid' {BY_NAME}", PAID),
        (f"WITH n AS (SELECT name, COUNT(oid) FROM {BO} WHERE status = 'paid' GROUP BY 1) SELECT * FROM n ORDER BY 1",
         PAID),
        (f"SELECT name FROM {BO} WHERE status = 'paid' AND oid IS NULL ORDER BY 1", [["Bo"], ["Cy"]]),
        (f"SELECT name, oid FROM {BO} WHERE status = 'void' AND zone = 'north' ORDER BY 1",
         [["Ann", None], ["Bo", "o3"]]),
        (f"SELECT name, COUNT(*) FROM {BO} JOIN refunds r ON r.oid = o.oid {BY_NAME}",
         [["Ann", 0], ["Bo", 1], ["Cy", 0], ["Di", 0]]),
        (f"SELECT name, COUNT(b.bid), {SHIPPING} FROM {BO} WHERE status = 'paid' GROUP BY 1", None),
        (f"SELECT name, COUNT(tid) FROM {BO} JOIN lines l ON l.oid = o.oid {BY_NAME}",
         [["Ann", 3], ["Bo", 2], ["Cy", 0], ["Di", 2]]),
        (f"SELECT name, COUNT(t.tid) FROM {BO} LEFT JOIN lines l USING (oid) LEFT JOIN tracks t USING (tid) "
         "WHERE genre = 'jazz' GROUP BY 1", None),
        ("SELECT name FROM buyers b LEFT JOIN (SELECT bid, COUNT(*) AS n FROM orders GROUP BY 1) s ON s.bid = b.bid "
         "WHERE n < 2 ORDER BY 1", [["Bo"], ["Cy"]]),
        ("SELECT COUNT(*) FROM orders o LEFT JOIN coupons c ON c.coupon = o.coupon WHERE kind <> 'staff'", [[4]]),
    ],
)  # fmt: skip
def test_an_outer_join_that_is_undone(store, sql, right):
    warns(store, sql, "outer_join", "undoes the", right=right)


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT name, COUNT(*) FROM {BO} {BY_NAME}", ORDERED),
        (f"SELECT name, COUNT(b.bid) FROM {BO} {BY_NAME}", ORDERED),
        (f"SELECT name, SUM(1) FROM buyers LEFT JOIN orders USING (bid) {BY_NAME}", ORDERED),
        (f"SELECT DISTINCT name, COUNT(1) OVER (PARTITION BY name) FROM {BO} ORDER BY 1", ORDERED),
        (f"WITH j AS (SELECT name, oid FROM {BO}) SELECT name, COUNT(*) FROM j {BY_NAME}", ORDERED),
        (f"SELECT name FROM {BO} GROUP BY 1 HAVING COUNT(*) = 0", [["Cy"]]),
        ("WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 5) "
         f"SELECT i, COUNT(*) FROM n LEFT JOIN lines ON TRY_INTEGER(qty) = i {BY_NAME}", [[3, 1], [4, 1], [5, 0]]),
        (f"SELECT zone, COUNT(*) FROM {BO} GROUP BY 1", None),
    ],
)  # fmt: skip
def test_a_count_of_blank_rows(store, sql, right):
    warns(store, sql, "outer_join", "counts 1, not 0", right=right)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT name FROM {BO} WHERE oid IS NULL",
        f"SELECT zone, COUNT(*) FROM {BO} WHERE oid IS NULL GROUP BY 1",
        f"SELECT name, COUNT(*) FROM {BO} WHERE oid IS NOT NULL AND status = 'paid' GROUP BY 1",
        f"SELECT name, COUNT(*) FROM {BO} WHERE zone = 'north' GROUP BY 1",
        f"SELECT name, COUNT(*) AS n FROM {BO} GROUP BY 1 ORDER BY n DESC LIMIT 2",
        f"SELECT name, COUNT(*), COUNT(oid) FROM {BO} GROUP BY 1",
        f"SELECT name, COUNT(oid) FROM {BO} WHERE status = 'paid' GROUP BY 1 HAVING COUNT(oid) > 1",
        f"SELECT {SHIPPING} FROM {BO} WHERE status = 'paid'",
        f"SELECT DISTINCT name FROM {BO} WHERE status = 'paid'",
        f"SELECT name, status FROM {BO} WHERE oid = 'o1'",
        f"SELECT name, oid FROM {BO} WHERE COALESCE(status, 'none') <> 'void'",
        "SELECT oid, name FROM orders o LEFT JOIN buyers b ON o.bid = b.bid WHERE zone = 'north'",
        "SELECT status, COUNT(*) FROM orders o LEFT JOIN buyers b ON o.bid = b.bid WHERE zone = 'north' GROUP BY 1",
        "SELECT status, COUNT(*) FROM orders LEFT JOIN refunds USING (oid) GROUP BY 1",
        "SELECT area, COUNT(*) FROM orders LEFT JOIN areas USING (land) GROUP BY 1",
    ],
)
def test_outer_joins_that_do_as_meant(store, sql):
    quiet(store, sql)


def test_a_join_that_loses_most_rows(store):
    sql = f"SELECT area, {SHIPPING} FROM orders JOIN areas USING (land) GROUP BY 1"
    warns(store, sql, "unmatched_rows", "3 of the 5 selected rows", "'USA', 'UK'", "'United States'")
    sql = "SELECT area, n FROM areas a, (SELECT land, COUNT(*) AS n FROM orders GROUP BY 1) o WHERE a.land = o.land"
    warns(store, sql, "unmatched_rows", "2 of the 4")


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_a_join_that_matches_nothing(store, join):
    warns(store, f"SELECT oid, tongue FROM orders {join} codes ON iso = land", "unmatched_rows", "No row", "'CL'")


def test_a_smaller_loss_is_noted(store):
    sql = "SELECT capital, COUNT(*) FROM orders JOIN capitals USING (land) {} GROUP BY 1"
    notes(store, sql.format(""), "1 of the 5 selected rows of orders", "'UK'")
    notes(store, sql.format("WHERE status = 'paid'"), "1 of the 3")
    quiet(store, sql.format("WHERE status = 'void'"))
    quiet(store, sql.format("JOIN buyers USING (bid) WHERE zone = 'north'"))


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT title, qty FROM {LT}",
        "SELECT name, oid FROM buyers JOIN orders USING (bid)",
        f"SELECT {SHIPPING} FROM orders JOIN watched USING (land)",
        f"SELECT reason, {SHIPPING} FROM orders JOIN refunds USING (oid) GROUP BY 1",
        "SELECT kind, COUNT(*) FROM orders JOIN coupons USING (coupon) GROUP BY 1",
        "SELECT oid, area FROM orders o JOIN areas a ON a.land = o.land WHERE a.land = 'Peru'",
        "SELECT oid, area FROM orders JOIN (SELECT * FROM areas WHERE area = 'America') a USING (land)",
        "SELECT oid FROM orders LEFT JOIN codes ON iso = land WHERE iso IS NULL",
    ],
)
def test_a_join_that_filters_or_leaves_lookup_rows_unused(store, sql):
    quiet(store, sql)


def test_joins_that_only_duckdb_has(store):
    for join in ("ANTI", "SEMI"):
        quiet(store, f"SELECT {SHIPPING} FROM orders {join} JOIN areas USING (land)", dialects=BOTH[1:])


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT COUNT(duty) FROM orders o JOIN taxes t ON t.land = o.land WHERE status = 'paid'", [[3]]),
        ("SELECT COUNT(duty) FROM orders JOIN taxes USING (land)", [[5]]),
        ("SELECT COUNT(land) FROM orders JOIN taxes USING (land)", None),
        ("SELECT COUNT(*) FROM orders WHERE status = 'paid' AND land IN (SELECT land FROM taxes)", [[3]]),
        ("SELECT COUNT(*) FROM orders o WHERE NOT EXISTS (SELECT 1 FROM taxes t WHERE t.land = o.land)", [[0]]),
        ("SELECT COUNT(*) FROM orders o LEFT JOIN taxes t ON t.land = o.land WHERE t.land IS NULL", [[0]]),
    ],
)
def test_keys_that_nearly_match(store, sql, right):
    warns(store, sql, "join_mismatch", "1 row of", "'Peru'", "'peru'", right=right)


@pytest.mark.parametrize("rest", ["o.land WHERE status = 'void'", "o.land WHERE duty = '2'", "o.land COLLATE NOCASE"])
def test_near_keys_outside_the_selection(store, rest):
    quiet(store, f"SELECT COUNT(duty) FROM orders o JOIN taxes t ON t.land = {rest}")
