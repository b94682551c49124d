"""Both barriers, each alone: the gate with no server, and the servers with no gate."""

import re
from contextlib import closing, suppress

import pytest

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.servers import open_server
from tabulite_mcp.database.servers.gate import judge
from tests.support import fails, wait_for

WRITES = [
    "INSERT INTO guarded VALUES (2)",
    "DELETE FROM guarded",
    "DROP TABLE guarded",
    "CREATE TABLE guarded_copy AS SELECT 1 AS a",
    "EXPLAIN ANALYZE INSERT INTO guarded VALUES (2)",
    "SELECT 1; COMMIT; INSERT INTO guarded VALUES (2)",
    "SELECT 1) q; COMMIT; INSERT INTO guarded VALUES (2); SELECT * FROM (SELECT 1",
    "WITH gone AS (DELETE FROM guarded RETURNING *) SELECT * FROM gone",
    "WITH a AS (SELECT 1), b(x) AS NOT MATERIALIZED (UPDATE guarded SET a = 2 RETURNING a) TABLE b",
    "WITH a AS (SELECT 1) DELETE FROM guarded",
    "WITH RECURSIVE a(n, m) AS (SELECT 1, 2) SEARCH DEPTH FIRST BY n SET o CYCLE n, m SET c USING p DELETE FROM t",
]
POSTGRES_WRITES = [
    "SELECT * INTO guarded_copy FROM guarded",
    "SELECT 1. INTO guarded_copy",
    "SELECT 1 AS as INTO guarded_copy",
    "WITH RECURSIVE a(set) AS (SELECT 1) SEARCH DEPTH FIRST BY set SET o DELETE FROM guarded",
    "SELECT * FROM guarded FOR UPDATE",
    "SELECT substring((SELECT 'x' FROM guarded FOR NO KEY UPDATE) FOR 1)",
    "SELECT * FROM guarded FOR/**/KEY SHARE",
    "SELECT nextval('guarded_numbers')",
    "COPY (SELECT 1) TO PROGRAM 'true'",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT query_to_xml('DELETE FROM guarded RETURNING a', true, true, '')",
    "SELECT set_config('transaction_read_only', 'off', true)",
]
POSTGRES_ACTS = [
    "SELECT pg_terminate_backend(1)",
    "SELECT lo_from_bytea(0, 'x')",
    "SELECT * FROM dblink_exec('', '')",
    "SELECT * FROM ts_stat('SELECT 1')",
    "SELECT PG_CATALOG . PG_ADVISORY_LOCK /* /* */ */ (1)",
    'SELECT "pg_catalog"."pg_advisory_lock"(1)',
    r'SELECT U&"pg\005fadvisory\+00005Flock"(1)',
    """SELECT u&"pg!005fadvisory_lock" UESCAPE '!' (1)""",
    "SELECT (1::bigint).pg_advisory_lock",
    "SELECT n.pg_advisory_lock FROM abs(1::bigint) n",
    # Each of these hides the call from a lexer that is not quite PostgreSQL's.
    r"SELECT E'\'', pg_advisory_lock(1) --'",
    r"SELECT '\', pg_advisory_lock(1) --'",
    "SELECT E'a' -- more\n '\\'', pg_advisory_lock(1) --'",
    "SELECT $a$ $$ ' $a$, pg_advisory_lock(1) --'",
    "SELECT 1 AS a$$, pg_advisory_lock(1) --$$",
    "SELECT 1 --\r, pg_advisory_lock(1)",
    "SELECT 1 /* /* */ ' */, pg_advisory_lock(1) --'",
    "SELECT ARRAY[pg_advisory_lock(1)::text]",
]
TRINO_ACTS = [
    "SELECT * FROM TABLE(pg.system.query(query => 'SELECT 1'))",
    "SELECT * FROM t, table /**/ (sequence(1, 2))",
    "WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()",
    "WITH FUNCT\u0131ON f() RETURNS int RETURN 1 SELECT f()",
    "WITH SESSION query_max_run_time = '9d' SELECT 1",
    "SELECT * FROM system.runtime.queries",
    'TABLE "SYSTEM" . "runtime" . queries',
    "SELECT ARRAY[(SELECT max(query) FROM system.runtime.queries)]",
    "SELECT 1 --\r FROM system.runtime.queries",
    "SELECT 1 /* /* */ FROM system.runtime.queries -- */",
    "CALL system.runtime.kill_query('x')",
    "SET SESSION query_max_run_time = '9d'",
]
ORDINARY = [
    "SELECT 'a; DELETE FROM t' AS \"for update\", 'pg_read_file(1) TABLE(system.a.b)' -- ; INTO (",
    "SELECT update, (update), t.merge, count(*) FROM (VALUES (1, 2)) t (update, merge) GROUP BY 1, 3",
    "WITH update AS (SELECT 1 AS share), function (a) AS (VALUES (2)) SELECT * FROM update, function",
    "WITH session AS (SELECT 2 AS share) SELECT substring('abc' FROM 1 FOR share) FROM session",
    "SELECT system.nextval_at, lo_price, set_config FROM (VALUES (1, 2, 3)) system (nextval_at, lo_price, set_config)",
    "((SELECT 1) UNION ALL (VALUES (2))) /* ) */",
    "SELECT CAST(NULL AS timestamp(3) with time zone), n FROM unnest(ARRAY[1]) WITH ORDINALITY t (a, n)",
]
POSTGRES_ORDINARY = [
    "SELECT 1 AS into, 2 AS for, 3 update, t.delete, delete FROM (SELECT 1 AS delete) t",
    "SELECT $x$ ; ) ' $x$, E'\\';', U&\"\\0061\", pg_size_pretty(1::bigint), 1e3, 1.e2 FROM (SELECT 1 a) t",
]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [("postgres", sql) for sql in WRITES + POSTGRES_WRITES + POSTGRES_ACTS]
    + [("trino", sql) for sql in WRITES + TRINO_ACTS],
)
def test_the_gate_refuses(dialect, sql):
    with fails("read_only", "not allowed"):
        judge(sql, dialect)


@pytest.mark.parametrize("dialect", ["postgres", "trino"])
@pytest.mark.parametrize("sql", ["SELECT 1) a, (SELECT 2", "SELECT (1", "SELECT 'a", 'SELECT "a', "-- nothing"])
def test_the_gate_refuses_what_would_reach_outside_our_parentheses(dialect, sql):
    with fails("sql_error"):
        judge(sql, dialect)


def test_ordinary_queries_pass_and_run(remote, server):
    for sql in ORDINARY + POSTGRES_ORDINARY * (server.engine == "postgresql"):
        assert remote.rows(sql, connection="db")


def test_the_tools_go_through_the_gate(remote):
    sql = "WITH a AS (SELECT 1) DELETE FROM guarded"
    for call in (remote.api.query_sql, remote.api.plot_query, remote.api.export_query):
        with fails("read_only", "DELETE is not allowed"):
            call(sql, connection="db")
    with fails("read_only", "DELETE is not allowed"):
        remote.api.save_table("t", sql, connection="db")


def ungated(url):
    return closing(open_server(Address.read("db", url)))


@pytest.fixture(scope="module")
def writer(postgres):
    """The URL of a role that may write, so that only the transaction stands in its way."""
    postgres.admin(
        "CREATE ROLE writer LOGIN; GRANT CREATE ON SCHEMA public TO writer; SET ROLE writer; "
        "CREATE TABLE guarded AS SELECT 1 AS a; CREATE SEQUENCE guarded_numbers; "
        "CREATE FUNCTION guarded_write() RETURNS int LANGUAGE sql AS 'INSERT INTO guarded VALUES (2) RETURNING a'"
    )
    return postgres.url_for("writer")


@pytest.mark.postgres
def test_without_the_gate_postgres_refuses_every_write(postgres, writer):
    with ungated(writer) as db:
        for sql in [*WRITES, *POSTGRES_WRITES, "SELECT guarded_write()"]:
            with pytest.raises(TabuliteError, match="PostgreSQL: "):
                db.fetch(sql, Deadline(30))
            assert db.fetch("SELECT a, current_setting('transaction_read_only') FROM guarded", Deadline(30)) == [
                (1, "on")
            ]
    assert postgres.admin("SELECT to_regclass('guarded_copy'), is_called FROM guarded_numbers") == [(None, False)]


@pytest.mark.postgres
def test_without_the_gate_nothing_that_postgres_allows_lasts(postgres, writer):
    attempts = [
        "SELECT set_config('default_transaction_read_only', 'off', false), set_config('TimeZone', 'Asia/Tokyo', false)",
        "SELECT set_config('transaction_read_only', NULL, true), guarded_write()",  # Some versions allow this reset.
        "SELECT lo_from_bytea(0, 'x')",
        "SELECT pg_advisory_lock(1)",
    ]
    state = "SELECT current_setting('transaction_read_only'), current_setting('TimeZone'), count(*) FROM guarded"
    with ungated(writer) as db:
        for sql in attempts:
            with suppress(TabuliteError):
                db.fetch(sql, Deadline(30))
            assert db.fetch(state, Deadline(30)) == [("on", "UTC", 1)]
    wait_for(lambda: not postgres.admin("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"))
    assert postgres.admin("SELECT count(*), (SELECT count(*) FROM pg_largeobject_metadata) FROM guarded") == [(1, 0)]


@pytest.mark.postgres
def test_postgres_reads_the_disguised_calls_as_the_gate_does(postgres):
    held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    for sql in (sql for sql in POSTGRES_ACTS if "advisory" in sql.lower()):
        with ungated(postgres.url) as db:
            db.fetch(sql, Deadline(30))
            assert db.fetch(held, Deadline(30)) == [(1,)], sql


@pytest.mark.postgres
def test_every_volatile_function_of_postgres_is_refused_or_known_to_only_read(postgres):
    reading = re.compile(
        r"random\w*|setseed|gen_random_uuid|uuidv\d|array_(sample|shuffle)|clock_timestamp|timeofday|currval|lastval|"
        r"current_query|currtid2|lo_(get|lseek|lseek64|tell|tell64)|loread|txid_status|amvalidate|plpgsql_\w+|"
        r"pg_(sleep|stat_get|stat_have|stat_clear|current|last|get|is|isolation|control|show|partition|xact|hba|ident|"
        r"available|sequence)\w*|pg_\w+_(size|pids|version|status|usage|available|xact)"
    )
    names = postgres.admin(
        "SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace "
        "AND prorettype <> 'trigger'::regtype AND NOT 'internal'::regtype = ANY (proargtypes)"
    )
    passed = []
    for (name,) in names:
        with suppress(TabuliteError):
            judge(f"SELECT {name}()", "postgres")
            passed.append(name)
    assert len(passed) < len(names) and [name for name in passed if not reading.fullmatch(name)] == []


@pytest.mark.postgres
@pytest.mark.parametrize(
    ("role", "making", "phrase"),
    [
        ("mighty", "SUPERUSER", "is a superuser"),
        ("heir", "NOINHERIT; CREATE ROLE between_ NOINHERIT IN ROLE postgres ROLE heir", "can act as postgres"),
        ("reads", "IN ROLE pg_read_server_files", "server's files"),
        ("writes", "IN ROLE pg_write_server_files", "server's files"),
        ("runs", "NOINHERIT IN ROLE pg_execute_server_program", "server's files"),
        ("copies", "REPLICATION", "server's files"),
        ("granted", "; GRANT EXECUTE ON FUNCTION pg_read_file(text) TO granted", "server's files"),
    ],
)
def test_a_role_that_is_too_powerful_is_refused(postgres, role, making, phrase):
    postgres.admin(f"CREATE ROLE {role} LOGIN {making}")
    with ungated(postgres.url_for(role)) as db:
        for _ in range(2):
            with fails("invalid_setting", phrase, "CREATE ROLE"):
                db.fetch("SELECT 1", Deadline(30))


@pytest.mark.postgres
def test_the_refusal_s_own_sql_makes_a_role_that_is_accepted(postgres, writer):
    with ungated(postgres.admin_url) as db, fails("invalid_setting") as raised:
        db.fetch("SELECT 1", Deadline(30))
    postgres.admin(raised.value.message.partition("like this: ")[2])
    with ungated(postgres.url_for("tabulite")) as db:
        assert db.fetch("TABLE guarded", Deadline(30)) == [(1,)]
    postgres.admin("ALTER ROLE tabulite CREATEROLE")  # Before version 16 it can then join pg_read_server_files.
    if postgres.admin("SELECT current_setting('server_version_num')::int < 160000") == [(True,)]:
        with ungated(postgres.url_for("tabulite")) as db, fails("invalid_setting", "CREATEROLE"):
            db.fetch("SELECT 1", Deadline(30))


@pytest.mark.trino
def test_without_the_gate_trino_s_rules_refuse_every_write(trino):
    trino.admin("DROP TABLE IF EXISTS guarded")
    trino.admin("CREATE TABLE guarded AS SELECT 1 AS a")
    with ungated(trino.url) as db:
        for sql in WRITES:
            with pytest.raises(TabuliteError, match="Trino: "):
                db.fetch(sql, Deadline(60))
        with fails("sql_error", "Access Denied", "lacks the permission"):
            db.fetch(WRITES[0], Deadline(60))
        assert db.fetch("TABLE guarded", Deadline(60)) == [(1,)]
