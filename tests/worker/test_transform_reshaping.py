"""The steps trim, map, unpivot and pivot, and the preview's limit."""

import pytest

from tests.support import codes, fails

WIDTH = 400
PIVOT = {"op": "pivot", "on": "kind", "value": "n", "by": "shop"}


@pytest.fixture(scope="module")
def data(make_shared_project):
    project = make_shared_project(max_rows=20)
    project.load("long.csv", 'shop,kind,n\nb,web,"1.000,5"\nb,web,"9,5"\na,Web,2\na,,3\n,web_2,4\nb,it\'s,\n')
    project.load("codes.csv", "name,code\n\u00a0a b\t,10\nc ,9\n\u00a0,2\nd,1\n")
    project.load("late.csv", "kind,n\n" + "x,1\n" * 200 + "x,pending\n")
    project.load("many.csv", "kind,n\n" + "".join(f"k{n},1\n" for n in range(1001)))
    lines = [["id", *(f"c{n}" for n in range(WIDTH))], *([key, *map(str, range(WIDTH))] for key in "ba")]
    project.load("wide.csv", "".join(",".join(line) + "\n" for line in lines))
    return project


def run(data, table, *steps, **options):
    return data.api.transform_table(table, list(steps), **options)


def test_trim_strips_the_ends_of_text_and_leaves_numbers(data):
    rows = run(data, "codes", {"op": "enum"}, {"op": "trim"})["rows"]
    assert rows == [[1, "a b", "10"], [2, "c", "9"], [3, None, "2"], [4, "d", "1"]]


def test_map_replaces_whole_values_once_and_names_idle_keys(data):
    step = {"op": "map", "column": "kind", "values": {"web": "Web", "Web": "o'k", "it's": None, "we": "x"}}
    result = run(data, "long", step)
    assert [row[1] for row in result["rows"]] == ["Web", "Web", "o'k", None, "web_2", None]
    assert result["note"] == "Step 1 (map): 1 key matched no row of 'kind': 'we'."
    assert result["note"] in run(data, "long", step, file_name="mapped.csv", confirm=True)["note"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"1": 9.5}, ["2", "9", "9.5", "10"]),
        ({"1": "unknown"}, ["2", "9", "10", "unknown"]),
        ({"1": "b", "2": "a", "9": "d", "10": "c"}, ["a", "b", "c", "d"]),
    ],
)
def test_a_mapped_column_sorts_as_what_it_now_holds(data, values, expected):
    result = run(data, "codes", {"op": "map", "column": "code", "values": values}, {"op": "sort", "by": "code"})
    assert [row[1] for row in result["rows"]] == expected


def test_a_saved_table_has_the_type_of_the_mapped_values(data):
    saved = data.api.save_table("halves", table="codes", steps=[{"op": "map", "column": "code", "values": {"1": 1.5}}])
    assert saved["columns"][1]["recommended_cast"] == "TRY_REAL(code)"


def test_pivot_sums_by_the_recommended_cast_and_keeps_every_value_apart(data):
    result = run(data, "long", PIVOT | {"agg": "sum"})
    assert result["columns"] == ["shop", "web", "Web_3", "NULL", "web_2", "it's"]
    assert result["rows"] == [
        ["b", 1010, None, None, None, None],
        ["a", None, 2, 3, None, None],
        [None, None, None, None, 4, None],
    ]
    assert "'Web' is 'Web_3'" in result["note"]


@pytest.mark.parametrize(
    ("agg", "cells"),
    [
        ("min", [9.5, None]),
        ("avg", [505, None]),
        ("count", [2, 0]),
        ("first", ["1.000,5", None]),
        ("last", ["9,5", None]),
    ],
)
def test_pivot_aggregates(data, agg, cells):
    assert run(data, "long", PIVOT | {"agg": agg})["rows"][0][1:3] == cells


def test_pivot_tells_of_values_that_its_cast_cannot_read(data):
    step = PIVOT | {"by": [], "agg": "sum"}
    result = run(data, "late", step)
    assert (result["rows"], codes(result)) == ([[200]], {"values_skipped"})
    with fails("invalid_argument", "cannot read 'pending'"):
        run(data, "late", {"op": "fill", "value": "0"}, step)


@pytest.mark.parametrize(
    ("table", "step", "code", "phrase"),
    [
        ("long", PIVOT, "invalid_argument", "2 rows fall in one cell (shop 'b', kind 'web'). Pass agg"),
        ("long", PIVOT | {"value": "shop", "by": [], "agg": "max"}, "invalid_argument", "Cast it first"),
        ("many", PIVOT | {"by": []}, "limit_exceeded", "more than 1000"),
        ("codes", {"op": "unpivot", "keep": "name"}, "invalid_argument", "'name' exists"),
        ("codes", {"op": "unpivot", "keep": "name", "columns": "code"}, "invalid_argument", "not both"),
    ],
)
def test_refusals_say_what_to_do(data, table, step, code, phrase):
    with fails(code, phrase):
        run(data, table, step)


def test_a_wide_table_is_unpivoted_and_pivoted_back(data):
    data.api.save_table("stacked", table="wide", steps=[{"op": "unpivot", "keep": "id"}])
    assert data.rows(f"SELECT * FROM stacked LIMIT 2 OFFSET {WIDTH - 1}") == [["b", "c399", "399"], ["a", "c0", "0"]]
    data.api.save_table("again", table="stacked", steps=[{"op": "pivot", "on": "name", "value": "value"}])
    assert data.rows("SELECT * FROM again") == data.rows("SELECT * FROM wide")


def test_limit_bounds_the_preview_only(data):
    assert [run(data, "many", limit=limit)["row_count"] for limit in (2, 500)] == [2, 20]
    assert run(data, "many", limit=2)["truncated"]
    assert run(data, "many", limit=2, file_name="all.csv", confirm=True)["row_count"] == 1001
    with fails("invalid_argument", "limit"):
        run(data, "many", limit=0)
