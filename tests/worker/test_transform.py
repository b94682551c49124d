"""Each step, against the same thing computed plainly in Python."""
# ruff: noqa: E501

import csv
import hashlib
import hmac
import io
import random
import re
import sqlite3
from contextlib import closing

import duckdb
import pytest

from tabulite_mcp.specs import steps as transform
from tests.support import ROOT, codes, fails

_rng = random.Random(6)
NAMES = ["id", "city", "score", "day", "tags"]
ROWS = [
    [
        str(number),
        _rng.choice(["Oslo", "Ås", "Bergen", "St. O'Hare", None]),
        _rng.choice(["9", "10", "100", "-2.5", None]),
        _rng.choice(["31/01/2025", "01/02/2025", "15/12/2024"]),
        _rng.choice(["a, b", "c", '["x", "y,z"]', None]),
    ]
    for number in range(1, 41)
]
CITIES = [["Oslo", "1"], ["Ås", "2"], ["Ås", "3"], ["Bodø", "4"]]


def as_csv(names, rows):
    text = io.StringIO()
    csv.writer(text).writerows([names, *rows])
    return text.getvalue()


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project()
    project.load("t.csv", as_csv(NAMES, ROWS))
    project.write("cities.csv", as_csv(["city", "score"], CITIES))
    return project


def carried(rows, index):
    last, filled = None, []
    for row in rows:
        last = last if row[index] is None else row[index]
        filled.append([*row[:index], last, *row[index + 1 :]])
    return filled


def first_of_each(rows, key):
    return [row for number, row in enumerate(rows) if key(row) not in map(key, rows[:number])]


def joined(keep_unmatched):
    matches = [(row, [score for city, score in CITIES if city == row[1]]) for row in ROWS]
    return [[*row, score] for row, scores in matches for score in scores or [None] * keep_unmatched]


def with_city(change):
    return [[row[0], row[1] and change(row[1]), *row[2:]] for row in ROWS]


BY_SCORE = sorted(ROWS, key=lambda row: (row[2] is None, -float(row[2] or 0)))
PARTS = {"a, b": ["a", "b"], "c": ["c"], '["x", "y,z"]': ["x", "y,z"], None: [None]}
CASES = [
    ({"op": "where", "condition": "TRY_REAL(score) > 9 -- high"}, NAMES, [r for r in ROWS if r[2] in ("10", "100")]),
    ({"op": "add", "column": "n", "expression": "TRY_INTEGER(id) * 2"}, [*NAMES, "n"], [[*r, int(r[0]) * 2] for r in ROWS]),
    ({"op": "add", "column": "city", "expression": "upper(city)"}, NAMES, with_city(str.upper)),
    ({"op": "select", "columns": ["day", "ID"]}, ["day", "id"], [[r[3], r[0]] for r in ROWS]),
    ({"op": "select", "columns": "id", "drop": True}, NAMES[1:], [r[1:] for r in ROWS]),
    ({"op": "rename", "columns": {"id": "city", "city": 'a "b"'}}, ["city", 'a "b"', *NAMES[2:]], ROWS),
    ({"op": "replace", "columns": "city", "pattern": ".", "replacement": "'"}, NAMES, with_city(lambda c: c.replace(".", "'"))),
    ({"op": "replace", "columns": "city", "pattern": "([a-z])", "replacement": r"\1\1", "regex": True}, NAMES,
     with_city(lambda city: re.sub("([a-z])", r"\1\1", city))),
    ({"op": "trim"}, NAMES, ROWS),
    ({"op": "map", "column": "day", "values": {"31/01/2025": None}}, NAMES, [[None if c == "31/01/2025" else c for c in r] for r in ROWS]),
    ({"op": "unpivot", "columns": ["day", "tags"]}, [*NAMES[:3], "name", "value"], [[*r[:3], NAMES[n], r[n]] for r in ROWS for n in (3, 4)]),
    ({"op": "pivot", "on": "id", "value": "city", "by": []}, [r[0] for r in ROWS], [[r[1] for r in ROWS]]),
    ({"op": "search", "pattern": "åS"}, NAMES, [r for r in ROWS if r[1] == "Ås"]),
    ({"op": "search", "pattern": "^1.$", "columns": "id", "regex": True}, NAMES, ROWS[9:19]),
    ({"op": "fill", "value": 0}, NAMES, [[cell or "0" for cell in r] for r in ROWS]),
    ({"op": "fill", "columns": "city", "method": "forward"}, NAMES, carried(ROWS, 1)),
    ({"op": "fill", "columns": "score", "method": "backward"}, NAMES, carried(ROWS[::-1], 2)[::-1]),
    ({"op": "dedup", "keys": ["city", "day"]}, NAMES, first_of_each(ROWS, lambda r: (r[1], r[3]))),
    ({"op": "dedup", "keys": "city", "keep": "last"}, NAMES, first_of_each(ROWS[::-1], lambda r: r[1])[::-1]),
    ({"op": "sort", "by": "score", "descending": True}, NAMES, BY_SCORE),
    ({"op": "sort", "by": ["day", "score"], "descending": [False, True]}, NAMES, sorted(BY_SCORE, key=lambda r: r[3].split("/")[::-1])),
    ({"op": "reverse"}, NAMES, ROWS[::-1]),
    ({"op": "head", "count": 3}, NAMES, ROWS[:3]),
    ({"op": "tail"}, NAMES, ROWS[-10:]),
    ({"op": "slice", "start": 5, "end": 8}, NAMES, ROWS[5:8]),
    ({"op": "sample", "percent": 100}, NAMES, ROWS),
    ({"op": "enum", "start": 0}, ["row", *NAMES], [[n, *r] for n, r in enumerate(ROWS)]),
    ({"op": "explode", "column": "tags"}, NAMES, [[*r[:4], part] for r in ROWS for part in PARTS[r[4]]]),
    ({"op": "transpose"}, ["id", *(r[0] for r in ROWS)], [list(column) for column in zip(NAMES, *ROWS, strict=True)][1:]),
    ({"op": "join", "table": "cities.csv", "on": "city"}, [*NAMES, "score_2"], joined(False)),
    ({"op": "join", "table": "cities.csv", "on": "city", "how": "full"}, [*NAMES, "score_2"], [*joined(True), [None, "Bodø", None, None, None, "4"]]),
    ({"op": "match", "table": "t", "on": "id"}, ["match_status", "match_side", *NAMES, *(f"{name}_2" for name in NAMES)],
     [["matched", "both", *r, *r] for r in ROWS]),
    ({"op": "exclude", "table": "cities.csv", "on": "city"}, NAMES, [r for r in ROWS if r[1] not in ("Oslo", "Ås")]),
    ({"op": "cat", "tables": ["cities.csv", "t"]}, NAMES, [*ROWS, *([None, *r, None, None] for r in CITIES), *ROWS]),
    ({"op": "mask", "columns": "city"}, NAMES, with_city(lambda city: "***")),
    ({"op": "mask", "columns": "city", "method": "hash", "key": "k"}, NAMES,
     with_city(lambda city: hmac.new(b"k", city.encode(), hashlib.sha256).hexdigest())),
    ({"op": "mask", "columns": "city", "method": "last_digits"}, NAMES,
     with_city({"Oslo": "****", "Ås": "**", "Bergen": "**rgen", "St. O'Hare": "**. *'Hare"}.get)),
]  # fmt: skip


@pytest.mark.parametrize(("step", "columns", "rows"), CASES, ids=[case[0]["op"] for case in CASES])
def test_step(data, step, columns, rows):
    result = data.api.transform_table("t", [step])
    assert (result["columns"], result["rows"]) == (columns, rows)
    assert codes(result) == set()


def test_every_step_is_tested_and_documented():
    assert {step["op"] for step, _, _ in CASES} == set(transform.STEPS)
    page = (ROOT / "docs" / "operations.md").read_text(encoding="utf-8")
    assert [row for row in ("| `{}` | {} | {} |".format(*step) for step in transform.manual()) if row not in page] == []


def test_steps_apply_in_order(data):
    steps = [{"op": "sort", "by": "score", "descending": True}, {"op": "reverse"}, {"op": "select", "columns": "score"}]
    result = data.api.transform_table("t", [*steps, {"op": "dedup"}, {"op": "tail", "count": 3}, {"op": "enum"}])
    assert result["rows"] == [[1, "9"], [2, "10"], [3, "100"]]


def test_computed_columns_follow_the_order_and_keep_their_type(data):
    def last(*steps):
        return [row[-1] for row in data.api.transform_table("t", list(steps))["rows"]]

    assert last({"op": "reverse"}, {"op": "add", "column": "z", "expression": "lag(id) OVER ()"})[:2] == [None, "40"]
    whole = {"op": "add", "column": "z", "expression": "TRY_INTEGER(score)"}
    assert set(last(whole, {"op": "fill", "columns": "z", "value": 7})) == {7, 9, 10, 100}
    assert "0.5" in last({"op": "add", "column": "z", "expression": "upper(city)"}, {"op": "fill", "value": 0.5})
    with fails("sql_error", "does not fit"):
        last(whole, {"op": "fill", "columns": "z", "value": 0.5})
    with fails("invalid_argument", "explode"):
        last({"op": "add", "column": "z", "expression": "unnest([1, 2])"})


def test_samples_are_seeded_exact_and_in_order(data):
    def ids(**options):
        return [int(row[0]) for row in data.api.transform_table("t", [{"op": "sample", **options}])["rows"]]

    assert ids(count=10, seed=1) == ids(percent=25, seed=1) == sorted(ids(count=10, seed=1)) != ids(count=10, seed=2)
    assert len(ids(count=10)) == 10


def test_hashes_join_across_tables_and_no_key_is_logged(data):
    step = {"op": "mask", "columns": "city", "method": "hash"}
    ours, theirs = (
        data.api.transform_table(name, [step, {"op": "select", "columns": "city"}]) for name in ("t", "cities.csv")
    )
    oslo = theirs["rows"][0]
    assert ours["rows"].count(oslo) == sum(row[1] == "Oslo" for row in ROWS)
    assert oslo != [hashlib.sha256(b"Oslo").hexdigest()]
    data.api.transform_table("t", [step], "masked.csv", confirm=True)
    with closing(sqlite3.connect(data.workspace / "catalog.sqlite")) as db:
        (logged,) = db.execute("SELECT sql FROM exports WHERE file_name = 'masked.csv'").fetchone()
    assert "sha256" in logged
    assert not re.search("[0-9a-f]{64}", logged)


def test_only_a_confirmed_file_name_writes(data):
    for options in ({"file_name": "out.csv"}, {"confirm": True}):
        assert "nothing was written" in data.api.transform_table("t.csv", **options)["note"]
    assert not (data.workspace / "exports" / "out.csv").exists()
    result = data.api.transform_table("t.csv", file_name="out.csv", confirm=True)
    assert (result["status"], result["row_count"]) == ("exported", len(ROWS))
    assert (data.workspace / result["relative_path"]).read_bytes() == (data.source / "t.csv").read_bytes()


def test_checks_and_import_warnings_come_along(data):
    assert codes(data.api.transform_table("t", [{"op": "where", "condition": "score > '50'"}])) == {"text_comparison"}
    data.write("titled.csv", "A report\n\nitem,day\nx,01/02/2025\ny,03/04/2025\n")
    assert codes(data.api.transform_table("titled.csv")) == {"title_rows"}
    with fails("invalid_argument", "Step 1 (sort)", "%d/%m/%Y"):
        data.api.transform_table("titled", [{"op": "sort", "by": "day"}])


@pytest.mark.parametrize(
    ("step", "code", "phrase"),
    [
        ({"op": "dedupe"}, "invalid_argument", "'dedup'"),
        ({"op": "dedup", "key": "id"}, "invalid_argument", "'keys'"),
        ({"op": "head", "count": -1}, "invalid_argument", "count"),
        ({"op": "sample"}, "invalid_argument", "count or percent"),
        ({"op": "select", "columns": "cty"}, "unknown_column", "'city'"),
        ({"op": "rename", "columns": {"id": "CITY"}}, "invalid_argument", "distinct"),
        ({"op": "join", "table": "nope", "on": "id"}, "unknown_table", "nope"),
        ({"op": "search", "pattern": "(", "regex": True}, "sql_error", "missing )"),
        ({"op": "where", "condition": "1) UNION (SELECT 2"}, "sql_error", "one SQL expression"),
        ({"op": "add", "column": "x", "expression": "(FROM read_text('t.csv'))"}, "read_only", "read_text"),
    ],
)
def test_mistakes_are_named(data, step, code, phrase):
    with fails(code, phrase):
        data.api.transform_table("t", [step])


@pytest.mark.parametrize("cell", ["plain", "-1.5", "=SUM(A1)", " @x", "-x", "#1", 'a "b", c', "two\nlines", "é\t"])
@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet"])
def test_a_written_transform_has_the_cells_of_an_export(data, cell, extension):
    table = data.load("cells.csv", as_csv(["n", "v"], [["1", cell], ["2", None]]), replace=True, skip_footer=0)["table"]
    results = [
        data.api.transform_table(table, [{"op": "add", "column": "e", "expression": "''"}], f"t.{extension}", True),
        data.api.export_query(f"SELECT *, '' AS e FROM {table}", f"e.{extension}"),
    ]

    def cells(result):
        file = data.workspace / result["relative_path"]
        if extension == "parquet":
            return duckdb.execute("FROM read_parquet(?)", [str(file)]).fetchall()
        with file.open(encoding="utf-8", newline="") as stream:
            return list(csv.reader(stream, delimiter="," if extension == "csv" else "\t"))

    assert cells(results[0]) == cells(results[1])
    assert results[0].get("escaped_formulas") == results[1].get("escaped_formulas")
