"""Results are capped by rows and by characters, say so, and can be paged."""

import pytest

from tabulite_mcp.common.results import dumps
from tests.support import ENDLESS, fails, outside, pages

BUDGET = 2000
NAMES = [f"measurement_{number}" for number in range(60)]


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project(max_rows=50, max_result_chars=BUDGET)
    project.load("numbers.csv", "n,square\n" + "".join(f"{n},{n * n}\n" for n in range(200)))
    project.load("wide.csv", ",".join(NAMES) + "\n" + (",".join(["word"] * len(NAMES)) + "\n") * 3, header=True)
    return project


@pytest.mark.parametrize(("limit", "count"), [(None, 50), (7, 7), (5000, 50)])
def test_the_row_cap_holds_and_is_announced(shared, limit, count):
    result = shared.api.query_sql(f"{ENDLESS} SELECT i FROM n", limit=limit)
    assert result["rows"] == [[n + 1] for n in range(count)]
    assert (result["row_count"], result["truncated"]) == (count, True)
    assert "export_query" in result["note"]


@pytest.mark.parametrize("count", [0, 50])
def test_a_whole_result_is_not_flagged(shared, count):
    result = shared.api.query_sql(f"SELECT n FROM numbers LIMIT {count}")
    assert (result["columns"], result["row_count"], result["truncated"]) == (["n"], count, False)


@pytest.mark.parametrize("char", ["x", "é", '"', "\x01"])
def test_the_size_cap_drops_whole_rows(shared, char):
    result = shared.api.query_sql(f"SELECT n, '{char * 80}' AS text FROM numbers LIMIT 40")
    assert BUDGET / 2 < len(dumps(result)) <= BUDGET
    assert result["rows"] == [[str(n), char * 80] for n in range(result["row_count"])]
    assert result["truncated"]
    assert "size limit" in result["note"]


def test_a_cell_too_long_is_cut_and_flagged(shared):
    result = shared.api.query_sql("SELECT 'whole' AS short, hex(zeroblob(500000)) AS long")
    ((short, long),) = result["rows"]
    assert len(dumps(result)) <= BUDGET
    assert (short, long[-2:], result["truncated"], result["cut_cells"]) == ("whole", "0…", True, 1)


def test_a_row_too_wide_is_an_error(shared):
    with fails("limit_exceeded", "fewer columns"):
        shared.rows("SELECT * FROM wide a, wide b")


def test_values_that_json_lacks_become_text(shared):
    assert shared.rows("SELECT 1e999, -1e999, x'00ff'") == [["Infinity", "-Infinity", "00ff"]]


def test_columns_are_paged(shared):
    for call, name_of in (
        (lambda offset: shared.api.profile_table("wide", offset=offset), lambda column: column["name"]),
        (lambda offset: shared.api.sample_table("wide", offset=offset), str),
        (lambda offset: shared.api.inspect_source("wide.csv", header=True, offset=offset), str),
    ):
        columns, results = pages(call, "columns")
        assert list(map(name_of, columns)) == NAMES
        assert len(results) > 1
        assert max(len(dumps(result)) for result in results) <= BUDGET


def test_sources_and_tables_are_paged(shared):
    names = [f"item_{number:03}" for number in range(80)]
    for name in names:
        shared.write(f"many/{name}.csv", "a\n1\n")
        outside(shared, f"CREATE VIEW {name} AS SELECT 1")
    sources, first = pages(lambda offset: shared.api.list_sources("many/", offset=offset), "sources")
    tables, second = pages(lambda offset: shared.api.list_tables(offset=offset), "tables")
    assert [source["path"] for source in sources] == [f"many/{name}.csv" for name in names]
    assert sorted(table["name"] for table in tables) == [*names, "numbers", "wide"]
    assert min(len(first), len(second)) > 1
    assert max(len(dumps(result)) for result in first + second) <= BUDGET


def test_a_sample_is_the_first_rows_or_repeatably_random(shared):
    assert shared.api.sample_table("numbers", 2)["rows"] == [["0", "0"], ["1", "1"]]
    one, again, other = (shared.api.sample_table("numbers", 10, seed)["rows"] for seed in (0, 0, 1))
    assert one == again != other
    assert len({n for n, _ in one}) == 10
    assert all(int(n) ** 2 == int(square) for n, square in one)


def test_a_sample_cut_short_by_the_row_cap_says_so(shared):
    for seed in (None, 1):
        result = shared.api.sample_table("numbers", 100, seed)
        assert (result["row_count"], result["truncated"]) == (50, True)
