"""Seeded fuzzing of dialect detection, the casts and the SQL gates.

Each target checks one case, which follows from its seed alone, and raises if a promise is broken.
"""

import csv
import hashlib
import io
import os
import re
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from datetime import datetime, timedelta
from functools import cache
from itertools import zip_longest
from pathlib import Path
from random import Random
from unittest.mock import patch

import duckdb

from tabulite_mcp import Tabulite, TabuliteError
from tabulite_mcp.casting import DUCKDB_TYPES, Cast, booleans, durations, numbers
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.reading.text.layout import detect_layout, require_text_table
from tabulite_mcp.reading.text.remarks import remarks
from tabulite_mcp.reading.text.scan import scan
from tabulite_mcp.specs.options import ReadOptions

Check = Callable[[Random], str]  # Returns the kind of outcome, for the tally.
BUGS = ("internal_error", "worker_failed", "workspace_error")


def jumble(rng: Random, pieces: list[str], most: int) -> str:
    return "".join(rng.choices(pieces, k=rng.randint(0, most)))


def mutated(rng: Random, parts: list, pool: list) -> list:
    """`parts` after a few insertions, deletions, replacements and repeats."""
    parts = list(parts)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        at, span = rng.randint(0, len(parts)), rng.choice([0, 1, 1, 3])
        parts[at : at + span] = rng.choice([[], [rng.choice(pool)], [rng.choice(pool)], parts[at : at + span] * 2])
    return parts


MARKS = [
    *",;|\t\"'\\# -=:\0\x1a\x1f\x85\u2028\ufeff",
    "\n",
    "\r\n",
    "\r",
    '""',
    ", ",
    "a",
    "é",
    "東",
    "1",
    "1.5",
    "2024",
]
PHRASES = ["sep=", "Total", "Source: x", "---", "# ", "//", "```", "name", "2025-01-31", "NA", "٣", "²", "9" * 30]
NAMES = ["id", "who", "Order date", "net, EUR", "a;b", "Größe", 'size "', "x|y", "note", "amount", "it's", "q1"]
CELLS: list[Callable[[Random], str]] = [
    lambda rng: str(rng.randint(-50, 5000)),
    lambda rng: f"{rng.uniform(0, 9000):,.2f}",
    lambda rng: f"{rng.uniform(0, 90):.2f}".replace(".", ","),
    lambda rng: f"2025-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}",
    lambda rng: rng.choice(["Ann Lee", "Ray, Bob", "O'Neil", "Zoë", '5" pipe', "a;b;c", "C:\\", "two\nlines", ""]),
    lambda rng: jumble(rng, MARKS, 4),
]


def written_table(rng: Random) -> tuple[list[list[str]], bytes]:
    """A table with a header, and its file as some CSV writer would save it."""
    makers = rng.choices(CELLS, k=rng.randint(1, 5))
    rows = [rng.sample(NAMES if len(makers) > 1 else NAMES[:4], len(makers))]
    rows += [[make(rng) for make in makers] for _ in range(rng.choice([2, 3, 8, 40]))]
    rows = [row for row in rows if "".join(row).strip()]
    delimiters = ",,;\t|" if len(makers) > 1 else ","  # One column shows no delimiter.
    style = {"delimiter": rng.choice(delimiters), "quoting": rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])}
    ending, text = rng.choice(["\n", "\r\n", "\r"]), ""
    for row in rows:
        csv.writer(line := io.StringIO(newline=""), **style).writerow(row)
        text += line.getvalue().removesuffix("\r\n") + ending
    return rows, text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def any_bytes(rng: Random) -> bytes:
    pool = [piece.encode() for piece in MARKS + PHRASES] + [b"\xff", b"\xfe", b"\xe9", b"\xff\xfe", b"\x81"]
    if rng.random() < 0.1:
        return rng.randbytes(rng.choice([1, 4, 40, 4000]))
    if rng.random() < 0.5:
        parts = rng.choices(pool + [b"\n"] * 6, k=rng.choice([2, 6, 20, 100]))
    else:
        parts = mutated(rng, re.findall(rb"\w+|\W", written_table(rng)[1]), pool)
    if parts and rng.random() < 0.05:  # A long run, to bring out patterns that backtrack.
        at = rng.randrange(len(parts))
        parts[at] = b"".join(parts[at : at + 2])[:4] * 50_000
    return b"".join(parts)


def read_file(file: Path) -> tuple[list[list[str]], bool]:
    """The header and the rows, and whether anything was warned of."""
    require_text_table(file.name, file)
    layout = detect_layout(file, scan(file, silent).evidence, ReadOptions())
    account = Account.start(layout)
    rows = list(read_rows(file, layout, None, account, silent))
    said = remarks(account, list(map(str, range(account.widest))), announce_footer=True)
    return [account.header, *rows], any([layout.warnings, layout.cautions, *said, account.doubtful_notes])


@contextmanager
def tables(folder: Path) -> Iterator[Check]:
    """A written table reads back exactly, or with a warning."""

    def check(rng: Random) -> str:
        rows, content = written_table(rng)
        (file := folder / "table.csv").write_bytes(content)
        try:
            found, is_warned = read_file(file)
        except TabuliteError as error:
            raise AssertionError(error.message) from None
        assert found == rows or is_warned, next(pair for pair in zip_longest(rows, found) if pair[0] != pair[1])
        return "warned" if is_warned else "exact"

    yield check


@contextmanager
def layouts(folder: Path) -> Iterator[Check]:
    """Any bytes give rows or a refusal."""

    def check(rng: Random) -> str:
        (file := folder / "bytes.csv").write_bytes(any_bytes(rng))
        return "warned" if read_file(file)[1] else "read"

    yield check


@contextmanager
def imports(folder: Path) -> Iterator[Check]:
    """The same through a whole import, whose receipt adds up and whose casts run."""
    (source := folder / "source").mkdir()

    def check(rng: Random) -> str:
        (source / "bytes.csv").write_bytes(any_bytes(rng))
        result = api.import_source("bytes.csv", "t", replace=True)
        receipt, casts = result["receipt"], [column["recommended_cast"] or "1" for column in result["columns"]]
        assert receipt["records"] == sum(receipt[key] for key in ("data", "header", "blank", "set_aside")), receipt
        try:
            (row,) = api.query_sql(f"SELECT count(*), count(coalesce({', '.join(casts[:50])}, 1)) FROM t")["rows"]
        except TabuliteError as error:
            raise AssertionError(error.message) from None
        assert row == [receipt["data"]] * 2, (row, receipt)
        return "imported"

    with Tabulite(source, folder / "workspace") as api:
        yield check


NUMBER_PIECES = [
    *"0159.,' \t\n\0\u00a0\u202f-+−–()%$€eE_’٣",
    "000",
    "234",
    "USD",
    "kr. ",
    "Rs. ",
    "Fr. ",
    "e308",
    "e-330",
]
NUMBER_PIECES += ["9223372036854775807", "9223372036854775808", "1" * 400]
DATE_CODES = [*(f"%{code}" for code in "YymbBdaAHIpMSfzZFTeh%Q"), "%-d", "%"]
DATE_PIECES = [*" /-.,:T0139+Z'\\[(|~$^é\u00a0\0\n", "  ", "st", "Sept", "PM", "UTC", "+23:59", "0000", "60", "24"]
WORDS = [
    "ja",
    "Nein",
    "y",
    "0",
    "1",
    "true",
    "İ",
    "ı",
    "ß",
    "ſ",
    "ǅ",
    "K",
    "\u212a",
    "σ",
    "ς",
    "Σ",
    "_",
    "ﬁ",
    "٣",
    " ",
    "\n",
]
RARE_DATE_FORMATS = ["%d %(fr)b %(1930)y", "excel", "excel1904", "%d/%m/%Y|%d %(fr)b %y|excel"]


def cast_with_texts(rng: Random) -> tuple[Cast, list[str]]:
    """A cast in a format that may be nonsense, and texts that it reads or nearly reads."""
    kind = rng.choice(list(DUCKDB_TYPES))
    if kind == "BOOLEAN":
        form = rng.choice([None, rng.choice(booleans.FORMATS), f"{jumble(rng, WORDS, 2)}/{jumble(rng, WORDS, 2)}"])
        words, pool = (form or "yes/no").split("/"), WORDS
        valid = [spell(word) for word in words for spell in (str, str.upper, str.lower)]
    elif kind in ("INTEGER", "REAL"):
        form, pool = rng.choice([None, *numbers.FORMATS, jumble(rng, NUMBER_PIECES, 5)]), NUMBER_PIECES
        marks = {ord(","): (form or "")[1:2], ord("."): (form or ".56")[-3:-2]}
        amounts = [f"{rng.uniform(0, 10 ** rng.randint(0, 20)):,.{rng.choice([0, 2, 9])}f}" for _ in range(8)]
        ending = rng.choice(["", "", "+", " p", " CR", " D"]) if form in numbers.FORMATS else ""
        shapes = ["{}", "-{}", "({})", "${}", "{}%", "{} €", *["{}" + ending, "{} DR"] * 2 * bool(ending)]
        form, valid = form and form + ending, [rng.choice(shapes).format(n.translate(marks)) for n in amounts]
        if rng.random() < 0.1:
            form, valid = rng.choice(list(durations.FORMATS)), ["112:00:00", "-1:30", "2 days, 3:04:05.25", "59:59,5"]
    else:
        usual = rng.choice(["%d/%m/%Y", "%y%m%d%H%M%S", "%a, %d %b %Y %T %z", "%B %d, %y %I:%M:%S.%f %p", "%FT%T%z"])
        pieces = mutated(rng, re.findall("%?.", usual), DATE_CODES + DATE_PIECES)
        form, pool = rng.choice([None, *["".join(pieces)] * 4]), DATE_PIECES
        days = [rng.choice([0, 3_652_058, rng.randint(719_000, 750_000)]) for _ in range(8)]
        moments = [datetime.min + timedelta(day, rng.randrange(86_400), rng.randrange(10**6)) for day in days]
        valid = [spelled(moment, form or rng.choice(["%F", "%F %T", "%FT%T.%f%z"]), rng) for moment in moments]
        if rng.random() < 0.15:
            form, valid = rng.choice(RARE_DATE_FORMATS), ["1er août 25", "3 DÉC. 99", "45688.75", "61", "14/02/2025"]
    texts = ["".join(mutated(rng, list(rng.choice(valid)), pool)) for _ in range(50)]
    texts += [jumble(rng, pool, 6) for _ in range(20)]
    # Long runs would never end under a pattern that backtracks.
    text, run = rng.choice(valid), rng.choice([" ", "0", "1", ",000", ",00", " 000", ".", rng.choice(pool)[:4]])
    at = rng.choice([0, len(text), rng.randint(0, len(text))])
    return Cast(kind, form), [*texts, text[:at] + run * 50_000 + text[at:] + rng.choice(["", "x"])]


def spelled(moment: datetime, codes: str, rng: Random) -> str:
    zone = rng.choice(["Z", "+0100", "-23:59", "GMT+05"])
    own = {"%Y": f"{moment.year:04}", "%F": moment.date().isoformat(), "%z": zone, "%Z": zone}
    return re.sub("%[a-zA-Z%]", lambda code: own.get(code[0]) or moment.strftime(code[0]), codes)


@contextmanager
def casts(_: Path) -> Iterator[Check]:
    """Python and DuckDB read every text alike, or the format is refused."""

    def check(rng: Random) -> str:
        cast, texts = cast_with_texts(rng)
        ours = list(map(cast.read, texts))
        sql = f"SELECT {cast.duckdb('v')} FROM unnest(?::VARCHAR[]) AS t(v)"
        for text, value, (other,) in zip(texts, ours, duck.execute(sql, [texts]).fetchall(), strict=True):
            assert value == (str(other) if other and cast.is_date else other), (cast, text[:80], value, other)
        return "agreed" if any(value is not None for value in ours) else "all NULL"

    with duckdb.connect(config={"threads": 1}) as duck:
        yield check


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


TARGETS = {target.__name__: target for target in (tables, layouts, imports, casts, gates)}


def run(target: str, cases: int, seed: int, slow: float = float("inf")) -> tuple[Counter[str], list[str]]:
    """The tally of outcomes, and a line for each failure that starts with the seed which repeats it."""
    tally, failures = Counter(), []
    with tempfile.TemporaryDirectory() as folder, TARGETS[target](Path(folder)) as check:
        for case in range(seed, seed + cases):
            started = time.process_time()
            try:
                tally[check(Random(case))] += 1
            except Exception as error:
                if isinstance(error, TabuliteError) and error.code not in BUGS:
                    tally[error.code] += 1
                else:
                    failures.append(f"{case}: {type(error).__name__}: {ascii(str(error))[:700]}")
            if (seconds := time.process_time() - started) > slow:
                failures.append(f"{case}: took {seconds:.0f} s")
    return tally, failures
