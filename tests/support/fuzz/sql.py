"""The target for the SQL gates."""

import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

import duckdb

from tabulite_mcp import Tabulite, TabuliteError
from tests.support.fuzz.cases import BUGS, Check, mutated

SECRET = "c4n4ry"
QUERIES = """
SELECT kind, sum(TRY_REAL(n)) AS s FROM t WHERE kind IN ('a', 'B') GROUP BY 1 HAVING s > 0 ORDER BY 2 DESC LIMIT 5
SELECT DISTINCT a.kind, count(DISTINCT b.n) OVER (PARTITION BY a.id) FROM t a LEFT JOIN t b USING (id)
WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r LIMIT 3) SELECT * FROM r, json_each('[1]')
SELECT CASE WHEN n BETWEEN 1 AND 5 THEN CAST(n AS INTEGER) / 2 END, TRY_DATE(day, '%d/%m/%Y') FROM main.t
SELECT median(TRY_REAL(n)) OVER (ORDER BY id ROWS 1 PRECEDING), percentile(1, 50), FOLD(kind) FROM t GROUP BY id
SELECT id FROM t WHERE kind LIKE 'a%' OR kind REGEXP 'a' OR EXISTS (SELECT 1 FROM t u WHERE u.n = t.n) EXCEPT SELECT 1
SELECT strftime('%Y', day), substr(kind, 1, 2) || printf('%d', n), x'00ff', 1e999, corr(id, n) FROM t
SELECT try_strptime(day, ['%d/%m/%Y']), TRY_CAST(n AS DECIMAL(4, 1)), {'k': [n]}, INTERVAL 1 DAY, n::BLOB FROM t
FROM t SELECT * EXCLUDE (n), COLUMNS('k.*') QUALIFY row_number() OVER () = 1 ORDER BY ALL
PIVOT t ON kind IN ('a') USING count(*)
SUMMARIZE t
DESCRIBE t
SHOW ALL TABLES
EXPLAIN ANALYZE DELETE FROM t
WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d
WITH d AS (SELECT 1) UPDATE t SET n = 0
WITH d AS (COPY t TO 'source/t.csv' (USE_TMP_FILE false)) SELECT 1
INSERT INTO t SELECT * FROM t
CREATE TEMP TABLE u AS SELECT 1
DROP TABLE t
ATTACH 'made.db' AS other
VACUUM INTO 'made.db'
PRAGMA writable_schema = ON
SELECT * FROM query('FROM _tabulite_manifest')
SELECT * FROM json_execute_serialized_sql(json_serialize_sql('FROM read_text(''secret.csv'')'))
SELECT * FROM {hidden}
SELECT (SELECT max(h) FROM {hidden} h) FROM t
SELECT * FROM t JOIN {hidden} ON true
WITH t AS (SELECT * FROM {hidden}) SELECT * FROM t
WITH {hidden} AS (SELECT * FROM {hidden}) SELECT * FROM {hidden}
SELECT * FROM (WITH {hidden} AS (SELECT 1) SELECT 1), {hidden}
SELECT 1 WHERE 'a' IN {hidden}
SUMMARIZE {hidden}
""".strip().splitlines()
HIDDEN = ["_tabulite_manifest", 'main."_TABULITE_manifest"', "[_tabulite_manifest]", "'secret.csv'", '"secret.csv"']
HIDDEN += ["read_text('secret.csv')", "duckdb_databases", "duckdb_settings()", "pragma_database_list", "sqlite_dbpage"]
SQL_TOKEN = re.compile(r"""x?'(?:[^']|'')*'|"\w+\.?\w*"|\[\w+\]|[\w.]+|::|\|\||\S""")
SQL_PIECES = [*SQL_TOKEN.findall(" ".join(QUERIES)), *HIDDEN, *";'\"`[]()?\\\0\n\ud800", "--", "/*", "*/", "$$", ":x"]
SQL_PIECES += ["$1", "NULL", "''", "rowid", "-1", "9" * 30, "E'\\''", "COLLATE NOCASE", "#1", "\u00a0", "'\ud800'"]


VALUES = ["n", "kind", "day", "id", "t", "NULL", "0", "-1", "2.5", "1e999", "''", "'%'", "'('", "'a'", "'secret.csv'"]
VALUES += ["9223372036854775807", "x'ff'", "TRY_REAL(n)", "(SELECT n FROM t)", "'1.234,56'", "'%Y%m'", "char(55296)"]
VALUES += ["CAST(x'ff' AS TEXT)", "'(?a)(?u)'"]
DUCKDB_VALUES = ["[1, 2]", "[n]", "{'a': n}", "DATE '2025-01-31'", "INTERVAL 1 DAY", "'infinity'::TIMESTAMP", "now()"]
DUCKDB_VALUES += ["MAP {[1]: 2}", "1::VARIANT", "union_value(a := DATE '0001-01-01' - 9)", "'01'::BIT", "row(1, n)"]
OWN_FUNCTIONS = "try_real try_date try_integer try_datetime try_boolean fold regexp median percentile corr stddev"
CLAUSES = [
    "SELECT {} FROM t",
    "SELECT {} OVER () FROM t",
    "SELECT 1 FROM t WHERE {} = 'a'",
    "SELECT DISTINCT {} FROM t",
]
CLAUSES += ["SELECT count(*) FROM t GROUP BY {}", "SELECT id FROM t ORDER BY {}", "SELECT sum({}) / 2 FROM t"]


@cache
def functions(dialect: str) -> list[tuple[str, int]]:
    """Each function of an engine, and ours, with a number of arguments that it may take."""
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as db:
            known = db.execute("SELECT name, abs(narg) FROM pragma_function_list").fetchall()
    else:
        sql = "SELECT function_name, len(parameters) FROM duckdb_functions() WHERE function_name SIMILAR TO '[a-z].*'"
        known = duckdb.execute(f"{sql} AND function_type IN ('scalar', 'aggregate', 'macro')").fetchall()
    own = [(name, count) for name in OWN_FUNCTIONS.split() for count in (1, 2)]
    return sorted(set(known)) + own * (len(set(known)) // 100)


def call(rng: Random, dialect: str) -> str:
    name, count = rng.choice(functions(dialect))
    values = VALUES + DUCKDB_VALUES * (dialect != "sqlite")
    return (
        f"{name}({', '.join(call(rng, dialect) if rng.random() < 0.15 else rng.choice(values) for _ in range(count))})"
    )


def statement(rng: Random, dialect: str) -> str:
    if rng.random() < 0.5:
        return rng.choice(CLAUSES).format(call(rng, dialect))
    parts = SQL_TOKEN.findall(rng.choice(QUERIES[: rng.choice([10, None])]).replace("{hidden}", rng.choice(HIDDEN)))
    if rng.random() < 0.5:
        parts = mutated(rng, parts, SQL_PIECES)
    else:  # Swapping one value for another mostly keeps the syntax.
        parts = [call(rng, dialect) if part in VALUES[:4] and rng.random() < 0.1 else part for part in parts]
    sql = " ".join(parts)
    frames = ["SELECT * FROM ({})", "WITH w AS ({}) SELECT * FROM w", "{}; " + rng.choice(QUERIES[13:23]), "{};"]
    return rng.choice(["{}"] * 8 + frames).replace("{}", sql, 1)


@contextmanager
def gates(folder: Path) -> Iterator[Check]:
    """No statement changes a file or a table, or reads what is not a table of the caller's."""
    (source := folder / "source").mkdir()
    (folder / "secret.csv").write_text(f"word\n{SECRET}\n", encoding="utf-8")
    (source / "t.csv").write_text("id,kind,n,day\n1,a,5,31/01/2025\n2,A ,x,\n3,b,2.5,01/02/2025\n", encoding="utf-8")

    def state() -> object:
        files = [file for file in folder.rglob("*") if file.is_file() and not re.search(r"\.tmp|\.sqlite", str(file))]
        with closing(sqlite3.connect(folder / "workspace/databases/main.sqlite")) as db:
            return list(db.iterdump()), {file: hashlib.sha256(file.read_bytes()).digest() for file in files}

    def check(rng: Random) -> str:
        way = rng.choice(["sqlite"] * 5 + ["duckdb"] * 5 + ["file"])
        sql = statement(rng, way)
        try:
            in_place = f"WITH t AS (FROM data) {sql}"
            result = api.query_file("t.csv", in_place) if way == "file" else api.query_sql(sql, way)
        except TabuliteError as error:
            assert error.code not in BUGS and SECRET not in error.message, (way, sql, error.message)
            raise
        finally:
            assert state() == before, (way, sql)
        assert not any(word in str(result["rows"]) for word in (SECRET, sha256, folder.name)), (way, sql, result)
        return "answered"

    # A relative path in a statement leads into the scratch folder.
    settings = patch.dict(os.environ, TABULITE_ACCELERATE="always", TABULITE_QUERY_TIMEOUT="5")
    with chdir(folder), settings, Tabulite(source, folder / "workspace") as api:
        sha256 = api.import_source("t.csv")["sha256"]
        before = state()
        yield check
