"""Input at and past the fixed limits. Readers have a cap on memory, which a late refusal would run into."""

import json
import re
import sqlite3
from contextlib import closing

import duckdb
import pytest
import xlsxwriter

from tabulite_mcp.common import limits
from tabulite_mcp.common.limits import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_ROW_BYTES, MAX_RULES, MAX_SQL_CHARS, MAX_STEPS
from tests.support import ROOT, fails

ROWS = "a,b\n" + "1,x\n" * 500
TOO_WIDE = [f"c{number}" for number in range(MAX_COLUMNS + 1)]


@pytest.fixture(scope="module")
def project(make_shared_project):
    project = make_shared_project(memory_limit="500MB", query_timeout="10m")
    project.load("small.csv", ROWS)
    return project


@pytest.fixture(
    scope="module", params=[2, pytest.param(MAX_ROW_BYTES >> 20, marks=pytest.mark.slow)], ids="{}MB".format
)
def row_megabytes(request):
    """The limit on a row: a small one, and in the slow tier the real one."""
    return request.param


@pytest.fixture(scope="module")
def limited(make_shared_project, row_megabytes):
    """Like `project`, with that limit on a row."""
    limit = {"MAX_ROW_BYTES": row_megabytes << 20}
    project = make_shared_project(limits=limit, memory_limit="500MB", query_timeout="10m")
    project.load("small.csv", ROWS)
    return project


def refused(project, name, phrase, *tools):
    for tool in tools:
        with fails("limit_exceeded", phrase):
            project.api.call(tool, {"path": name} | ({"sql": "FROM data"} if tool == "query_file" else {}))
    assert project.rows("SELECT count(*) FROM small") == [[500]]
    (project.source / name).unlink()


def write_too_wide(file):
    select = "SELECT " + ", ".join(f"1 AS {name}" for name in TOO_WIDE)
    if file.suffix == ".csv":
        file.write_text(",".join(TOO_WIDE) + "\n" + ",".join("1" * len(TOO_WIDE)), encoding="utf-8")
    elif file.suffix == ".jsonl":
        file.write_text(json.dumps(dict.fromkeys(TOO_WIDE, 1)), encoding="utf-8")
    elif file.suffix == ".xlsx":
        with xlsxwriter.Workbook(file) as book:
            book.add_worksheet().write_row(0, 0, TOO_WIDE)
    else:
        with duckdb.connect(file if file.suffix == ".duckdb" else ":memory:") as duck:
            duck.execute(f"CREATE TABLE t AS {select}" if file.suffix == ".duckdb" else f"COPY ({select}) TO '{file}'")


@pytest.mark.parametrize("extension", ["csv", "jsonl", "xlsx", "duckdb", "parquet"])
def test_one_column_too_many(project, extension):
    write_too_wide(project.source / f"wide.{extension}")
    in_place = [] if extension == "parquet" else ["query_file"]  # Parquet is queried where it lies, at any width.
    refused(project, f"wide.{extension}", str(MAX_COLUMNS), "inspect_source", "import_source", *in_place)


@pytest.mark.parametrize(
    ("name", "start", "unit", "megabytes", "phrase"),
    [
        ("header.csv", "", "name,", (0.5, 5), "columns"),
        ("line.csv", "", "x", (4, 34), "{} MB"),
        ("quote.csv", ROWS + '2,"', "3,and so on\n" * 100, (4, 34), "line 502"),
        ("cells.csv", ROWS, "ab,", (1.5, 24), "Line 502"),
        ("lines.csv", ROWS, '"a cell with two\nlines, of very many",', (6, 36), "row at line 502"),
        ("text.json", '[{"a":"', "x", (4, 34), "{} MB"),
        ("numbers.json", '[{"a":[', "1234.5,", (4, 34), "{} MB"),
        ("deep.json", "", '{"a":', (0.5, 5), f"{MAX_JSON_DEPTH} levels"),
    ],
    ids=["header", "line", "quote", "cells", "lines", "text", "numbers", "deep"],
)
def test_a_row_without_end(limited, row_megabytes, name, start, unit, megabytes, phrase):
    for_small_limit, for_real_limit = megabytes
    size = int((for_real_limit if row_megabytes == MAX_ROW_BYTES >> 20 else for_small_limit) * 2**20)
    limited.write(name, start + unit * (size // len(unit)))
    tool = "query_file" if start.startswith(ROWS) else "inspect_source"  # A preview would end before the long row.
    refused(limited, name, phrase.format(row_megabytes), tool)


def test_a_huge_value_in_a_database(limited, row_megabytes):
    too_long = (row_megabytes << 20) + 1
    with closing(sqlite3.connect(limited.source / "huge.sqlite")) as db:
        db.execute(f"CREATE TABLE t AS SELECT zeroblob({too_long}) AS picture")
    refused(limited, "huge.sqlite", f"{row_megabytes} MB", "inspect_source", "import_source", "query_file")
    with duckdb.connect() as duck:
        duck.execute(f"COPY (SELECT repeat('x', {too_long}) AS a) TO '{limited.source / 'huge.parquet'}'")
    refused(limited, "huge.parquet", f"{row_megabytes} MB", "import_source")


def test_a_row_just_within_the_limit_may_be_full_of_delimiters(limited, row_megabytes):
    cell = "1.5, 2.5, " * ((row_megabytes << 20) // 10 - 1)
    limited.load("long.csv", f'{ROWS}2,"{cell}"\n3,y\n')
    assert limited.rows("SELECT max(length(b)), count(*) FROM long") == [[len(cell), 502]]


def test_sql_at_and_past_its_length(project):
    sql = "SELECT count(*) FROM small WHERE b <> '{}'"
    room = MAX_SQL_CHARS - len(sql.format(""))
    for dialect in ("sqlite", "duckdb"):
        assert project.rows(sql.format("y" * room), dialect=dialect) == [[500]]
        with fails("limit_exceeded", str(MAX_SQL_CHARS)):
            project.rows(sql.format("y" * (room + 1)), dialect=dialect)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_sql_nested_too_deeply(project, dialect):
    for sql in ("SELECT " + "1 + " * 3000 + "1", "SELECT * FROM (" * 3000 + "SELECT 1" + ")" * 3000):
        with fails("limit_exceeded"):
            project.rows(sql, dialect=dialect)


def test_a_path_past_its_length(project):
    path = "a.zip/" * 30_000
    for tool, arguments in {
        "inspect_source": {"path": path},
        "query_file": {"path": path, "sql": "FROM data"},
        "list_sources": {"pattern": path},
        "validate_table": {"table": "small", "rules": [{"column": "a", "references": path}]},
    }.items():
        with fails("limit_exceeded", str(limits.MAX_PATH_CHARS)):
            project.api.call(tool, arguments)


def test_steps_and_rules_at_and_past_their_number(project):
    steps, rule = [{"op": "head", "count": 3}] * MAX_STEPS, {"column": "a", "required": True}
    assert project.api.transform_table("small", steps)["row_count"] == 3
    with fails("invalid_argument", str(MAX_STEPS)):
        project.api.transform_table("small", [*steps, steps[0]])
    assert project.api.validate_table("small", [rule] * MAX_RULES)["valid"]
    with fails("invalid_argument", str(MAX_RULES)):
        project.api.validate_table("small", [rule] * (MAX_RULES + 1))


@pytest.mark.parametrize(
    "name",
    [
        *("MAX_COLUMNS", "MAX_JSON_DEPTH", "MAX_EXPANSION_RATIO", "MAX_NAME_CHARS", "MAX_SQL_CHARS"),
        *("MAX_PATH_CHARS", "MAX_FOOTER_ROWS", "MAX_STEPS", "MAX_RULES", "MAX_SHEET_COLUMNS", "MAX_SHEET_CELL_CHARS"),
    ],
)
def test_a_limit_is_documented(name):
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert re.search(rf"(?<![0-9,]){getattr(limits, name):,}(?![0-9]|,[0-9])", page.partition("## Fixed limits")[2])
