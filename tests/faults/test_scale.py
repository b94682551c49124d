"""The widest table, many files and many tables. `benchmarks/scale.py` times the same jobs at full size."""

import csv
import sqlite3
from contextlib import closing

import pytest

from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.common.results import dumps
from tests.support import codes, fails, message, pages

NAMES = [f"answer to question {number}" for number in range(MAX_COLUMNS)]
FILES = [f"many/{number // 100}/day_{number:04}.csv" for number in range(900, 1300)]


def within_size(results):
    return all(len(dumps(result)) <= 10_000 for result in results)


@pytest.fixture(scope="module")
def wide(make_shared_project):
    project = make_shared_project(query_timeout="10m")
    rows = [NAMES, *([word, *["same"] * (MAX_COLUMNS - 2), last] for word, last in ("ax", "by", "bz", "bz"))]
    rows[2][100:-1] = [""] * (MAX_COLUMNS - 101)  # A column with gaps is no key, which spares a search.
    project.load("wide.csv", "".join(",".join(row) + "\n" for row in rows), header=True)
    return project


@pytest.mark.slow
def test_the_widest_table_is_paged_to_its_end(wide):
    profiled, results = pages(lambda offset: wide.api.profile_table("wide", offset=offset), "columns")
    assert [column["name"] for column in profiled] == NAMES
    assert within_size(results)
    assert (results[0]["unique_keys"], results[0]["duplicate_rows"]) == ([], 1)
    sampled, results = pages(lambda offset: wide.api.sample_table("wide", offset=offset), "columns")
    assert sampled == NAMES
    assert within_size(results)


@pytest.mark.slow
def test_the_widest_table_is_sorted_transformed_and_compared(wide):
    first = wide.api.export_query(f'SELECT * FROM wide ORDER BY "{NAMES[-1]}" LIMIT 1', dialect="duckdb")
    with (wide.workspace / first["relative_path"]).open(encoding="utf-8", newline="") as stream:
        assert [row[-1] for row in csv.reader(stream)] == [NAMES[-1], "x"]
    preview = wide.api.transform_table("wide", [{"op": "rename", "columns": {NAMES[0]: "first"}}, {"op": "dedup"}])
    assert (preview["columns"][0], preview["row_count"]) == ("first", 3)
    assert f"of {MAX_COLUMNS} columns" in preview["note"]
    assert wide.api.diff_tables("wide", "wide", key=[NAMES[0]])["unchanged"] == 4


@pytest.fixture(scope="module")
def project(make_shared_project):
    return make_shared_project(query_timeout="10m")


@pytest.mark.slow
def test_a_database_with_a_very_wide_table_lists_its_tables(project):
    with closing(sqlite3.connect(project.source / "survey.sqlite")) as db:
        columns = ", ".join(f'"{name * 10}"' for name in NAMES[:1500])
        db.executescript(f"CREATE TABLE answers ({columns}, PRIMARY KEY ({columns})); CREATE TABLE people (id)")
    (answers, people), results = pages(lambda at: project.api.inspect_source("survey.sqlite", offset=at), "tables")
    assert (len(answers["columns"]) + answers["more_columns"], people["name"]) == (1500, "people")
    assert within_size(results)


def test_many_files_are_paged_and_suggested(project):
    for path in FILES:
        project.write(path, "a,b\n1,2\n")
    listed, results = pages(lambda offset: project.api.list_sources("day_*.csv", offset=offset), "sources")
    assert sorted(source["path"] for source in listed) == sorted(FILES)
    assert within_size(results)
    with fails("source_not_found", "Did you mean 'many/12/day_1234.csv'"):
        project.api.inspect_source("many/12/dya_1234.csv")


def test_small_files_of_a_glob_are_read_as_large_ones_are(project):
    """Small files wait in a list and large ones go straight to DuckDB; each has the same oddities."""
    for name, count in (("a", 3), ("b", 12_000), ("c", 4)):
        rows = "".join(f"{name}-{number},{number + 10}.5\n" for number in range(count))
        total = sum(range(10, count + 10)) + count / 2
        project.write(f"parts/{name}.csv", f"item,amount\n{rows}Total,{total}\n")
    project.write("parts/d.csv", 'amount,extra,item\n1.5,"two\nlines",d-0\namount,extra,item\n2.5,,d-1\n')
    project.write("parts/e.csv", "item,amount\ne-0,11.5\ne-1,12.25\nSubtotal,25.75\ne-2,1.5\ne-3,1.5\n")
    result = project.api.import_source("parts/*.csv")
    assert (result["row_count"], result["receipt"]["set_aside"]) == (3 + 12_000 + 4 + 2 + 5, 4)
    assert {"footer_rows", "title_rows", "uneven_files"} <= codes(result)
    assert "In 'parts/e.csv': Rows such as 'Subtotal,25.75'" in message(result, "footer_rows")
    assert project.rows("SELECT item, amount, extra FROM parts WHERE rowid IN (3, 4, 12004, 12008, 12009)") == [
        ["a-2", "12.5", None],
        ["b-0", "10.5", None],
        ["c-0", "10.5", None],
        ["d-0", "1.5", "two\nlines"],
        ["d-1", "2.5", None],
    ]


def test_more_tables_than_a_page_holds_are_listed_with_their_joins(make_project):
    project, count = make_project(max_result_chars=600, query_timeout="10m"), 8
    for number in range(count):
        project.load(
            f"t{number}.csv", "code,up\n" + "".join(f"k{number}-{n},k{number - 1}-{n // 2}\n" for n in range(8))
        )

    def page(offset):
        while "Call again" in (result := project.api.list_tables(offset=offset)).get("note", ""):
            pass
        return result

    listed, results = pages(page, "tables")
    assert [table["name"] for table in listed] == sorted(f"t{number}" for number in range(count))
    assert len(results) > 1
    for result in results:
        assert len(dumps(result)) <= 600
        assert result["relationships"]
        for link in result["relationships"]:
            assert link["to"] == f"t{int(link['from'][1:].removesuffix('.up')) - 1}.code"
