"""SQLite is the oracle: with the offload forced on, every answer must be the one that it gives."""
# ruff: noqa: E501

import os

import pytest

from tests.support.engines import engine_of, pair
from tests.support.query_generator import TABLES, generate

QUERIES = int(os.environ.get("DIFFERENTIAL_QUERIES", "600"))


@pytest.fixture(scope="module")
def engines(make_shared_project):
    return pair(make_shared_project, TABLES, "always")


@pytest.mark.parametrize("queries", [100, pytest.param(QUERIES, marks=pytest.mark.slow)])
def test_generated_queries_agree_and_most_are_offloaded(engines, queries):
    used = [engine_of(engines, generate(seed)) for seed in range(queries)]
    assert used.count("duckdb") > 0.7 * queries


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'AB' LIKE 'ab', lower('Ä'), count(*) / 7, CAST(2.7 AS INTEGER), 0.1 + 0.2, round(2.5) FROM t",
        "SELECT trim(word), word IS NULL, 1 / 0, 1 % 0, 1.0 / 0, -7 / 2, -7 % 2 FROM t",
        'SELECT kind, KIND, "kind", t.kind, (kind), count(*) AS kind2, count( * ) FROM t GROUP BY 1',
        "SELECT small AS id FROM t ORDER BY id DESC, TRY_INTEGER(t.id)",
        "SELECT small AS id, count(*) FROM t GROUP BY id",
        "SELECT TRY_INTEGER(small) AS n FROM t WHERE n > 1",
        "SELECT kind, count(*) AS n FROM t GROUP BY kind HAVING n > 1 ORDER BY n DESC",
        "SELECT * FROM t JOIN u USING (id, kind) ORDER BY 1",
        "SELECT id, sum(TRY_REAL(amount)) OVER w, row_number() OVER w FROM t WINDOW w AS (PARTITION BY kind ORDER BY day)",
        "WITH t AS (SELECT kind FROM u) SELECT * FROM t UNION SELECT word FROM main.t ORDER BY kind DESC LIMIT 4",
        "SELECT count(*) FROM t WHERE TRY_DATE(day) < date('now', '+100 years') -- to the end",
        "SELECT kind, 100.0 * count(*) / sum(count(*)) OVER () FROM t GROUP BY kind",
        "SELECT 7.5 % 2 FROM t",
        "SELECT word, max(TRY_REAL(amount)) FROM t",
        "SELECT coalesce(word, 0) FROM t",
        "SELECT TRY_REAL(amount) || '' FROM t",
        "SELECT word FROM t ORDER BY word COLLATE NOCASE",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i, id FROM n, u",
        "SELECT rowid, log10(1000), floor(log10(TRY_INTEGER(small))), printf('%.2f|%5s', -0.001, word) FROM t",
        "SELECT id, max(TRY_INTEGER(nothing_)) FROM t GROUP BY kind",
        "SELECT coalesce(word, 'none'), word IS NULL, count(*) FROM void",
        "SELECT DISTINCT word COLLATE NOCASE FROM t",
        "SELECT lower(word COLLATE NOCASE) = 'WEB', CASE WHEN kind = 'A' COLLATE NOCASE THEN word END = 'WEB' FROM t",
        "SELECT t.id, quote(u.word) FROM t LEFT JOIN u ON u.id = t.id WHERE hex(u.id) <> '31' ORDER BY 1",
        "WITH c(n) AS (VALUES (1), (2)) SELECT id FROM t WHERE id IN (WITH d AS (SELECT n + 1 AS n FROM c) SELECT n & 7 FROM d)",
        "SELECT id FROM t WHERE (kind, id) >= (SELECT kind, id FROM u)",
        "SELECT kind, count(*) FROM t GROUP BY kind COLLATE NOCASE HAVING kind = 'b'",
        "SELECT date(day, small || ' months'), date(day, '-' || id || ' days'), ('[' || id || ']') ->> 0 FROM t",
        "SELECT 's0.c1' || kind, count(*), avg(TRY_REAL(amount)) FROM t GROUP BY 1",
        "SELECT * FROM (SELECT id, row_number() OVER (ORDER BY day DESC NULLS FIRST) AS n FROM t) WHERE n <= 12",
    ],
)
def test_constructs_where_a_plain_transpile_differs_are_offloaded_with_sqlites_answer(engines, sql):
    assert engine_of(engines, sql) == "duckdb"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT word, count(*) FROM t GROUP BY kind",
        "SELECT TRY_REAL(amount) > '1' FROM t",
        "SELECT TRY_INTEGER(big) + 1 FROM t",
        "SELECT CAST(small AS STRING), CAST(day AS DATE) FROM t",
        "SELECT +small = 1 FROM t",
        "SELECT date(word) FROM t",
        "SELECT (SELECT max(t.small) FROM u) FROM t",
        "SELECT 0xFFFFFFFFFFFFFFFF FROM t",
        "SELECT coalesce(word, 0) FROM t GROUP BY 1",
        "SELECT id, max(day) FROM t WHERE day IS NULL",
        "SELECT id, max(kind) FROM t WHERE rowid = 30 OR rowid = 3 OR rowid > 40 OR rowid < 9",
        "SELECT * FROM (SELECT DISTINCT kind COLLATE NOCASE AS k FROM t) WHERE k || '' = 'b'",
        "SELECT group_concat(DISTINCT b.flag) FROM t a JOIN t b USING (small)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i IN (SELECT TRY_INTEGER(id) FROM u) LIMIT 3",
        "SELECT sum(TRY_REAL(price)) || '' FROM t",
        "SELECT json_array(json_array(kind)) FROM t GROUP BY 1",
        "SELECT word FROM t ORDER BY word COLLATE RTRIM",
        "SELECT t.word, max(u.kind) FROM t JOIN u USING (kind)",
        "SELECT count(*) OVER (ORDER BY TRY_REAL(price) RANGE 1 PRECEDING) FROM t",
        "SELECT (kind, small) NOT IN (SELECT kind, small FROM u) FROM t",
        "SELECT t.id FROM t JOIN json_each('[1, 2]') j ON j.value = t.small",
        'SELECT (SELECT count(*) & 7 FROM u WHERE u.kind = "k") FROM (SELECT kind AS k FROM t)',
    ],
)
def test_what_is_not_proven_equal_stays_on_sqlite(engines, sql):
    assert engine_of(engines, sql) == "sqlite"


def test_rounding_ties_match_exactly(engines):
    oracle, fast = engines
    cents = "\n".join(f"{n * 37 % 100_000 / 1000:.3f},{n % 9 + 1}" for n in range(5, 9000, 10))
    oracle.load("ties.csv", "price,n\n" + cents)
    sql = "SELECT round(TRY_REAL(price), 2), round(-TRY_REAL(price) * TRY_INTEGER(n), 2) FROM ties WHERE n IN (1, 2, 3)"
    result = fast.api.query_sql(sql)
    assert (result["engine"], result["rows"]) == ("duckdb", oracle.rows(sql))
