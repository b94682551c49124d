"""The checks of a query on a server: what they warn of, what they suggest, and what they cost."""

import pytest

PATIENT = {"SERVER_CHECK_SECONDS": 60}  # So that a busy machine leaves no check unfinished.
TABLES = {
    "chk_customers": (
        "id integer, name varchar, country varchar, balance integer, is_vip boolean",
        "(1, 'Ann', 'UK', 100, true), (2, 'Bob', 'US', 50, false), (3, 'Cy', NULL, 10, NULL), "
        "(4, 'Di', 'UK', NULL, true)",
    ),
    "chk_orders": (
        "id bigint, customer_id integer, qty integer, cents bigint, price decimal(10, 2), status varchar, day date",
        "(1, 1, 3, 700, 1.00, 'paid', DATE '2025-01-05'), (2, 1, 4, 100, 2.00, 'open', DATE '2025-02-05'), "
        "(3, 2, 0, 200, 2.00, NULL, DATE '2025-05-05'), (4, NULL, 2, NULL, NULL, 'paid', NULL)",
    ),
    "chk_codes": ("code varchar, label varchar", "('GB', 'Britain'), ('USA', 'States')"),
    "chk_text": (
        "amount varchar, euros varchar, day varchar, iso varchar, word varchar",
        "('9', '1.234,50', '25/01/2025', '2025-01-25', 'b'), ('100', '7,25', '13/02/2025', '2025-02-13', 'a'), "
        "('20', '10,00', '02/03/2025', '2025-03-02', 'c'), (NULL, NULL, NULL, NULL, NULL)",
    ),
    "chk_dirty": ("id integer, amount varchar", "(1, '5'), (2, 'pending'), (3, ''), (4, '7')"),
    "chk_weights": ("id integer, grams real", "(1, 16777216), (2, 1), (3, 1), (4, 0.5)"),
    "chk_events": (
        "id integer, at timestamp, zoned timestamp with time zone, due date, written varchar",
        ", ".join(
            f"({number}, TIMESTAMP '{at}', TIMESTAMP '{at}', DATE '2024-01-31', '{at}')"
            for number, at in enumerate(["2024-01-10 00:00:00", "2024-01-31 09:30:00", "2024-02-01 08:00:00"])
        ),
    ),
}
JOINED = "chk_customers C JOIN chk_orders o ON o.customer_id = C.id"
EVENTS = "SELECT count(*) FROM chk_events WHERE"
OUTER = "chk_customers c LEFT JOIN chk_orders o ON o.customer_id = c.id"


@pytest.fixture(scope="module")
def project(server, make_shared_project):
    for name, (columns, rows) in TABLES.items():
        server.admin(f"DROP TABLE IF EXISTS {name}")
        server.admin(f"CREATE TABLE {name} ({columns})")
        server.admin(f"INSERT INTO {name} VALUES {rows}")
    return make_shared_project(connections=f"db={server.url}", limits=PATIENT)


def ask(project, sql):
    return project.api.query_sql(sql, connection="db")


def codes(result):
    return [warning["code"] for warning in result.get("warnings", [])]


def only_on(engine, server):
    if engine not in (None, server.engine):
        pytest.skip(f"Only {engine} has this.")


# The server that it is about if not both, the SQL, its warning, and the rows of the suggestion if there is one.
FAULTS = [
    (None, "SELECT 7 / 2", "integer_division", [[3.5]]),
    (None, "SELECT cents / qty FROM chk_orders WHERE id = 1", "integer_division", [[700 / 3]]),
    (None, "SELECT sum(qty) / count(*) FROM chk_orders", "integer_division", [[2.25]]),
    (None, "SELECT max(CASE WHEN qty > 0 THEN cents / qty END) FROM chk_orders", "integer_division", [[700 / 3]]),
    (None, "WITH t AS (SELECT qty AS n FROM chk_orders) SELECT n / 2 FROM t WHERE n = 3", "integer_division", [[1.5]]),
    (None, "SELECT qty / 2 FROM chk_orders ORDER BY id LIMIT 1", "integer_division", [[1.5]]),
    ("trino", "SELECT sum(cents) / count(cents) FROM memory.default.chk_orders", "integer_division", [[1000 / 3]]),
    ("trino", "SELECT DECIMAL '1.5' + 7 / 2", "integer_division", [[5]]),
    ("trino", "SELECT 1.0 / 3", "lost_precision", [[1 / 3]]),
    ("trino", "SELECT avg(price) FROM chk_orders", "lost_precision", [[5 / 3]]),
    ("trino", "SELECT 100.0 * count(*) / sum(qty) FROM chk_orders", "lost_precision", [[400 / 9]]),
    ("trino", "SELECT * FROM (SELECT qty FROM chk_orders ORDER BY qty DESC) LIMIT 1", "sql_slip", [[4]]),
    ("trino", "WITH t AS (SELECT id FROM chk_orders ORDER BY qty) SELECT array_agg(id) FROM t", "sql_slip", None),
    (None, "SELECT id FROM chk_orders WHERE status = NULL", "sql_slip", [[3]]),
    (None, "SELECT count(qty > 2) FROM chk_orders", "sql_slip", [[2]]),
    (None, "SELECT count('status') FROM chk_orders", "sql_slip", [[3]]),
    (None, "SELECT name FROM chk_customers WHERE name <> 'Ann' OR name <> 'Bob'", "sql_slip", None),
    (None, "SELECT count(*) FROM chk_customers WHERE id NOT IN (SELECT customer_id FROM chk_orders)",
     "null_logic", [[2]]),
    (None, "SELECT count(*) FROM chk_orders WHERE status <> 'paid'", "null_logic", [[2]]),
    (None, "SELECT count(*) FROM chk_customers WHERE NOT is_vip", "null_logic", [[2]]),
    (None, "SELECT sum(qty + cents) FROM chk_orders", "null_logic", [[1009]]),
    (None, "SELECT CASE WHEN cents > 150 THEN 'big' ELSE 'small' END FROM chk_orders WHERE id = 4",
     "null_logic", [[None]]),
    ("postgresql", "SELECT id FROM public.chk_orders ORDER BY cents DESC LIMIT 1", "null_logic", [[1]]),
    (None, f"SELECT sum(C.balance) FROM {JOINED}", "join_fanout", [[150]]),
    (None, f"SELECT c.name, count(*) FROM {OUTER} WHERE c.id = 3 GROUP BY 1", "outer_join", [["Cy", 0]]),
    (None, f"SELECT c.name, count(o.id) FROM {OUTER} WHERE o.status = 'paid' AND c.id < 3 GROUP BY 1 ORDER BY 1",
     "outer_join", [["Ann", 1], ["Bob", 0]]),
    (None, "SELECT name, label FROM chk_customers JOIN chk_codes ON country = code", "unmatched_rows", None),
    (None, "SELECT max(amount) FROM chk_text", "text_comparison", [[100]]),
    (None, "SELECT amount FROM chk_text ORDER BY amount DESC NULLS LAST LIMIT 1", "text_comparison", [["100"]]),
    (None, "SELECT count(*) FROM chk_text WHERE trim(amount) > '50'", "text_comparison", [[1]]),
    (None, "SELECT min(day) FROM chk_text", "text_comparison", [["2025-01-25"]]),
    (None, "SELECT count(*) FROM chk_text WHERE day >= '2025-02-01'", "text_comparison", [[2]]),
    (None, "SELECT DISTINCT amount FROM chk_text ORDER BY amount", "text_comparison", None),
    (None, "SELECT sum(TRY_REAL(euros)) FROM chk_text", "wrong_format", [[1251.75]]),
    (None, "SELECT sum(TRY_INTEGER(amount)) FROM chk_dirty", "values_skipped", None),
    (None, "SELECT sum(TRY_INTEGER(grams)) FROM chk_weights", "values_skipped", None),
    ("postgresql", "SELECT sum(grams) FROM chk_weights", "lost_precision", [[16777218.5]]),
    ("postgresql", "SELECT DISTINCT ON (status) id FROM chk_orders WHERE status = 'paid' ORDER BY status, day DESC",
     "null_logic", [[1]]),
    (None, f"{EVENTS} at BETWEEN DATE '2024-01-01' AND DATE '2024-01-31'", "text_comparison", [[2]]),
    (None, f"{EVENTS} at <= due", "text_comparison", [[2]]),
    (None, f"{EVENTS} written <= '2024-01-31'", "text_comparison", [[2]]),
    ("postgresql", f"{EVENTS} zoned <= '2024-01-31'", "text_comparison", [[2]]),
    ("trino", "SELECT sum(TRY_CAST(amount AS bigint)) FROM chk_dirty", "values_skipped", None),
]  # fmt: skip


@pytest.mark.parametrize(("engine", "sql", "code", "mended"), FAULTS)
def test_a_fault_gets_one_warning_which_its_suggestion_ends(project, server, engine, sql, code, mended):
    only_on(engine, server)
    result = ask(project, sql)
    assert codes(result) == [code], result
    suggestion = result["warnings"][0].get("suggested_sql")
    assert bool(suggestion) == bool(mended), result
    if mended:
        again = ask(project, suggestion)
        assert not codes(again), again
        rows = [[float(cell) if isinstance(due, float) else cell for cell, due in zip(*pair, strict=True)]
                for pair in zip(again["rows"], mended, strict=True)]  # fmt: skip
        assert rows == [pytest.approx(row) for row in mended], suggestion


SOUND = [
    (None, "SELECT cents / qty FROM chk_orders WHERE id = 2"),
    (None, "SELECT qty / 2 * 2, floor(qty / 2), (extract(month FROM day) + 2) / 3 FROM chk_orders"),
    (None, "SELECT CAST(qty AS double precision) / 7 FROM chk_orders"),
    (None, "SELECT id, CASE WHEN sum(qty) > 0 THEN 12 / sum(qty) END FROM chk_orders GROUP BY id"),
    ("postgresql", "SELECT sum(cents) / count(cents), 1.0 / 3, avg(price) FROM chk_orders"),
    ("postgresql", "SELECT sum(n) / 3 FROM (SELECT count(*) AS n FROM chk_orders GROUP BY status) t"),
    ("postgresql", "SELECT id FROM chk_orders WHERE cents IS NOT NULL ORDER BY cents DESC LIMIT 1"),
    ("postgresql", "SELECT * FROM (SELECT qty FROM chk_orders ORDER BY qty DESC) t LIMIT 1"),
    ("trino", "SELECT round(avg(price), 2), avg(price * 1000), avg(qty), 1.0 / 2 FROM chk_orders"),
    ("trino", "SELECT id FROM chk_orders ORDER BY cents DESC LIMIT 1"),
    ("trino", "SELECT * FROM (SELECT qty FROM chk_orders ORDER BY qty DESC LIMIT 1)"),
    (None, "SELECT id FROM chk_orders ORDER BY cents LIMIT 1"),
    (None, "SELECT count(*) FROM chk_orders WHERE status <> 'paid' AND qty > 0"),
    (None, "SELECT count(*) FROM chk_orders WHERE id NOT IN (SELECT id FROM chk_customers)"),
    (None, f"SELECT C.country, sum(o.cents), count(*) FROM {JOINED} GROUP BY 1"),
    (None, f"SELECT c.name, count(o.id) FROM {OUTER} GROUP BY 1"),
    (None, f"SELECT c.name FROM {OUTER} WHERE o.id IS NULL"),
    (None, f"SELECT c.name, count(*) FROM {OUTER} WHERE o.id IS NOT NULL GROUP BY 1"),
    (None, "SELECT sum(qty) FROM chk_orders CROSS JOIN unnest(ARRAY[1, 2]) AS u(n)"),
    (None, "SELECT min(iso), max(word), max(TRY_INTEGER(amount)) FROM chk_text"),
    (None, "SELECT max(amount) FROM chk_text WHERE word IN ('a', 'x')"),
    (None, "SELECT sum(TRY_INTEGER(amount)) FROM chk_dirty WHERE id > 2"),
    (None, "SELECT amount FROM chk_dirty WHERE TRY_INTEGER(amount) IS NULL"),
    (None, "SELECT sum(TRY_INTEGER(price)), sum(TRY_REAL(qty)), max(TRY_DATE(day)) FROM chk_orders"),
    (None, "SELECT sum(grams) FROM chk_weights WHERE id > 1"),
    ("postgresql", "SELECT DISTINCT ON (id) id, day FROM chk_orders ORDER BY id, day DESC"),
    (None, f"{EVENTS} at < DATE '2024-02-01' AND due <= DATE '2024-01-31'"),
    (None, f"{EVENTS} at <= DATE '2024-01-10'"),
]


@pytest.mark.parametrize(("engine", "sql"), SOUND)
def test_a_sound_query_gets_no_warning(project, server, engine, sql):
    only_on(engine, server)
    assert ask(project, sql).get("warnings", []) == []


def test_a_note_names_only_what_the_query_could_suffer_from(project):
    assert "note" not in ask(project, "SELECT id FROM chk_orders")
    note = ask(project, "SELECT id FROM chk_orders WHERE status = 'payed'")["note"]
    assert "no check for misspelt filter values" in note and "duplicates" not in note


@pytest.mark.postgres
def test_a_cast_of_money_says_that_it_reads_nothing(keyed, postgres):
    postgres.admin("CREATE TABLE chk_money AS SELECT 1250.5::money AS price")
    [warning] = ask(keyed, "SELECT sum(TRY_REAL(price)) FROM chk_money")["warnings"]
    assert warning["code"] == "values_skipped" and "price is money" in warning["message"]


@pytest.fixture(scope="module")
def keyed(postgres, make_shared_project):
    postgres.admin(
        'CREATE TABLE "Chk Shops" (id uuid PRIMARY KEY, rent integer NOT NULL);'
        'CREATE TABLE chk_sales (shop uuid NOT NULL REFERENCES "Chk Shops", amount integer NOT NULL);'
        'INSERT INTO "Chk Shops" VALUES (gen_random_uuid(), 10), (gen_random_uuid(), 20);'
        'INSERT INTO chk_sales SELECT id, n FROM "Chk Shops", generate_series(1, 2) n;'
    )
    return make_shared_project(connections=f"db={postgres.url}", limits=PATIENT)


@pytest.mark.postgres
def test_a_probe_that_the_server_stops_leaves_the_answer(keyed, postgres, make_project):
    """The OR spares the query the slow rows, which the probe of its NOT IN must read."""
    hurried = make_project(connections=f"db={postgres.url}", limits={"SERVER_CHECK_SECONDS": 0.3})
    slow = "SELECT nullif(amount, 9) FROM chk_sales WHERE pg_sleep(30) IS NOT NULL"
    result = ask(hurried, f"SELECT count(*) FROM chk_sales WHERE true OR amount NOT IN ({slow})")
    assert (result["rows"], codes(result)) == ([[4]], ["unchecked"])
    assert "missing values" in result["warnings"][0]["message"]
    assert not postgres.admin("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


@pytest.mark.postgres
def test_declared_keys_settle_a_join_with_no_probe(keyed, postgres, make_project):
    """Any probe would meet the sleep, which the LIMIT spares the query."""
    hurried = make_project(connections=f"db={postgres.url}")
    rows = '"Chk Shops" p JOIN chk_sales s ON s.shop = p.id WHERE pg_sleep(30 + 0 * s.amount) IS NOT NULL'
    assert not codes(ask(hurried, f"SELECT count(*), sum(s.amount) FROM {rows} LIMIT 0"))


@pytest.mark.postgres
def test_a_join_on_a_uuid_that_repeats_rows(keyed):
    result = ask(keyed, 'SELECT sum(rent) FROM "Chk Shops" JOIN chk_sales ON shop = id')
    assert codes(result) == ["join_fanout"]
    assert ask(keyed, result["warnings"][0]["suggested_sql"])["rows"] == [[30]]


@pytest.mark.postgres
def test_syntax_beyond_the_checker_is_reported(keyed):
    result = ask(keyed, "SELECT amount / 2 FROM chk_sales ORDER BY amount USING > LIMIT 1")
    assert (result["rows"], codes(result)) == ([[1]], ["unchecked"])


@pytest.mark.trino
def test_a_query_with_nothing_to_check_is_the_only_one_that_trino_gets(trino, make_project):
    trino.admin("DROP TABLE IF EXISTS chk_quiet")
    trino.admin("CREATE TABLE chk_quiet AS SELECT 'a' AS kind, 1 AS n")
    asked = "SELECT count(*) FROM system.runtime.queries WHERE source = 'tabulite' AND query LIKE '%chk_quiet%'"
    since = trino.admin("SELECT CAST(now() AS varchar)")[0][0]
    sql = (
        "SELECT kind, sum(n) AS total FROM chk_quiet WHERE n > 0 AND kind = 'a' GROUP BY 1 ORDER BY total DESC LIMIT 5"
    )
    assert not codes(ask(make_project(connections=f"db={trino.url}"), sql))
    assert trino.admin(f"{asked} AND created >= TIMESTAMP '{since}'")[0][0] == 1
