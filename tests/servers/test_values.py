"""Awkward values, through a result, each kind of export, and save_table."""

import csv
import json
from pathlib import Path

import duckdb
import pytest
from python_calamine import CalamineWorkbook

from tests.support import fails

WIDE = "12345678901234567890.123456789012345678"
# The SQL, the value in a result, and the type and text that DuckDB reads from a Parquet export.
SHARED = [
    ("9223372036854775807", 2**63 - 1, "BIGINT", str(2**63 - 1)),
    (f"CAST('{WIDE}' AS decimal(38, 18))", WIDE, "DECIMAL(38,18)", WIDE),
    (f"CAST('{'9' * 38}' AS decimal(38, 0))", 10**38 - 1, "DECIMAL(38,0)", "9" * 38),
    ("CAST('NaN' AS double precision)", "NaN", "DOUBLE", "nan"),
    ("CAST('-Infinity' AS real)", "-Infinity", "DOUBLE", "-inf"),
    ("CAST(0.1 AS real)", 0.1, "DOUBLE", "0.1"),
    ("TIMESTAMP '2025-01-31 10:00:00.5'", "2025-01-31 10:00:00.500000", "TIMESTAMP", "2025-01-31 10:00:00.5"),
    ("TIME '10:00:01'", "10:00:01", "VARCHAR", "10:00:01"),
    ("CAST(NULL AS date)", None, "DATE", None),
    ("'é\\ ''x'", "é\\ 'x", "VARCHAR", "é\\ 'x"),
]
ZONED = "TIMESTAMP WITH TIME ZONE"
OWN = {
    "postgresql": [
        ("'NaN'::numeric", "NaN", "VARCHAR", "NaN"),
        ("'Infinity'::numeric", "Infinity", "VARCHAR", "Infinity"),
        ("1e5000", "1" + "0" * 5000, "VARCHAR", "1" + "0" * 5000),
        ("'infinity'::date", "infinity", "VARCHAR", "infinity"),
        ("'0044-03-15 BC'::date", "0044-03-15 (BC)", "VARCHAR", "0044-03-15 (BC)"),
        ("'12345-01-01'::timestamp", "12345-01-01 00:00:00", "VARCHAR", "12345-01-01 00:00:00"),
        ("'2025-01-31 10:00+02'::timestamptz", "2025-01-31 08:00:00+00", ZONED, "2025-01-31 08:00:00+00"),
        ("'0044-03-15 10:00 BC'::timestamptz", "0044-03-15 (BC) 10:00:00+00", ZONED, "0044-03-15 (BC) 10:00:00+00"),
        ("'-infinity'::timestamptz", "-infinity", ZONED, "-infinity"),
        ("'1 month 2 days 3 s'::interval", "1 mon 2 days 00:00:03", "VARCHAR", "1 mon 2 days 00:00:03"),
        ("ARRAY[[1, NULL], [3, 4]]", [[1, None], [3, 4]], "JSON", "[[1,null],[3,4]]"),
        (f"ARRAY[{WIDE}, 'NaN']", [WIDE, "NaN"], "JSON", f'["{WIDE}","NaN"]'),
        ("ARRAY['infinity'::date]", ["infinity"], "JSON", '["infinity"]'),
        (f"""'{{"a": {WIDE}}}'::jsonb""", f'{{"a": {WIDE}}}', "JSON", f'{{"a": {WIDE}}}'),
        ("ROW(1, 'a b')", '(1,"a b")', "VARCHAR", '(1,"a b")'),
        ("'glad'::value_mood", "glad", "VARCHAR", "glad"),
        ("ARRAY['glad'::value_mood]", "{glad}", "VARCHAR", "{glad}"),
        ("7::value_count", 7, "BIGINT", "7"),
        ("int4range(1, 3)", "[1,3)", "VARCHAR", "[1,3)"),
        ("'\\x00ff'::bytea", "00ff", "BLOB", "\\x00\\xFF"),
    ],
    "trino": [
        ("DATE '0000-01-01'", "0000-01-01", "VARCHAR", "0000-01-01"),
        (
            "TIMESTAMP '2025-01-31 10:00:00.123456789'",
            "2025-01-31 10:00:00.123456789",
            "VARCHAR",
            "2025-01-31 10:00:00.123456789",
        ),
        ("TIMESTAMP '2025-01-31 10:00:00.000 UTC'", "2025-01-31 10:00:00+00", "VARCHAR", "2025-01-31 10:00:00+00"),
        ("TIMESTAMP '2025-01-31 10:00:00 -03:30'", "2025-01-31 10:00:00-03:30", "VARCHAR", "2025-01-31 10:00:00-03:30"),
        ("TIMESTAMP '2025-01-31 10:00:00 CET'", "2025-01-31 10:00:00 CET", "VARCHAR", "2025-01-31 10:00:00 CET"),
        ("INTERVAL '14' MONTH", "1-2", "VARCHAR", "1-2"),
        ("INTERVAL '3' DAY", "3 00:00:00.000", "VARCHAR", "3 00:00:00.000"),
        ("ARRAY[ARRAY[9223372036854775807, NULL]]", [[2**63 - 1, None]], "BIGINT[][]", f"[[{2**63 - 1}, NULL]]"),
        (f"ARRAY[{WIDE}, 0.1]", [WIDE, 0.1], "DECIMAL(38,18)[]", f"[{WIDE}, 0.100000000000000000]"),
        ("ARRAY[nan(), 1e0]", ["NaN", 1.0], "DOUBLE[]", "[nan, 1.0]"),
        ("MAP(ARRAY[1], ARRAY[2.50])", {"1": 2.5}, "MAP(VARCHAR, DECIMAL(3,2))", "{1=2.50}"),
        (
            'CAST(ROW(1, NULL) AS row(a int, "b, c" date))',
            {"a": 1, "b, c": None},
            'STRUCT(a BIGINT, "b, c" VARCHAR)',
            "{'a': 1, 'b, c': NULL}",
        ),
        ("ROW(1, X'00ff')", [1, "00ff"], "JSON", '[1,"00ff"]'),
        ("""JSON '{"a": 1}'""", '{"a":1}', "JSON", '{"a":1}'),
        ("X'00ff'", "00ff", "BLOB", "\\x00\\xFF"),
    ],
}


@pytest.fixture(scope="module")
def cases(server):
    if server.engine == "postgresql":
        server.admin("CREATE TYPE value_mood AS ENUM ('glad'); CREATE DOMAIN value_count AS bigint")
    return SHARED + OWN[server.engine]


@pytest.fixture(scope="module")
def sql(cases):
    return "SELECT " + ", ".join(f"{case[0]} AS c{number}" for number, case in enumerate(cases))


def as_texts(cases, null):
    values = (case[1] for case in cases)
    return [null if v is None else v if isinstance(v, str) else json.dumps(v, separators=(",", ":")) for v in values]


def test_a_result(remote, cases):
    for expression, value, *_ in cases:
        assert remote.rows(f"SELECT {expression}", connection="db") == [[value]]


def test_a_csv_export(remote, cases, sql):
    file = Path(remote.api.export_query(sql, "v.csv", escape_formulas=False, connection="db")["path"])
    row = list(csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))[1]
    # A float is spelled as in an export of a local table.
    assert row == [
        case[3] if case[2] == "DOUBLE" else text for case, text in zip(cases, as_texts(cases, ""), strict=True)
    ]


def test_a_parquet_export(remote, cases, sql):
    file = remote.api.export_query(sql, "v.parquet", connection="db")["path"]
    with duckdb.connect() as duck:
        read = duck.execute("SET TimeZone = 'UTC'").read_parquet(file)
        found = list(zip(map(str, read.types), read.select("COLUMNS(*)::VARCHAR").fetchall()[0], strict=True))
    assert found == [case[2:] for case in cases]


def test_a_workbook(remote, cases, sql):
    file = remote.api.export_query(sql, "v.xlsx", connection="db")["path"]
    row = CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python()[1]
    for cell, text, case in zip(row, as_texts(cases, ""), cases, strict=True):
        assert cell == case[1] or str(cell) in (text, text.removesuffix("+00")), case[0]


def test_a_saved_table(remote, cases, sql):
    remote.api.save_table("awkward", sql, connection="db")
    saved = [remote.rows(f"SELECT c{number} FROM awkward")[0][0] for number in range(len(cases))]
    assert saved == as_texts(cases, None)


def test_errors_say_what_to_do(remote):
    with fails("unknown_table", 'list_tables(connection="db")'):
        remote.rows("SELECT * FROM absent", connection="db")
    with fails("unknown_column", 'profile_table(table, connection="db")'):
        remote.rows("SELECT absent", connection="db")
    with fails("sql_error", "by zero"):
        remote.rows("SELECT 1 / n FROM (VALUES (1), (0)) t (n)", connection="db")


@pytest.mark.postgres
def test_a_missing_permission_says_so(postgres, make_project):
    with fails("sql_error", "permission denied", "have it granted"):
        make_project(connections=f"db={postgres.url}").rows("SELECT * FROM pg_authid", connection="db")
