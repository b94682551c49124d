"""The deadline and the memory cap hold whatever the query, and the next call works."""

import sys

import pytest

from tests.support import ENDLESS, fails

# Each spends minutes inside one step of SQLite, where no interrupt is looked at.
DEAF = {
    "regexp": "SELECT printf('%.*c', 60, 'a') || 'b' REGEXP '^(a+)+$'",
    "instr": "SELECT instr(printf('%.*c', 20000000, 'a'), printf('%.*c', 10000000, 'a') || 'b')",
}
GREEDY = {
    "blob": "SELECT length(randomblob(200000000))",
    "group_concat": f"{ENDLESS} SELECT length(group_concat(hex(zeroblob(i)))) FROM (SELECT i FROM n LIMIT 14000)",
    "python": "SELECT length(fold(printf('%.*c', 20000000, 'x') || replace(hex(zeroblob(4000000)), '00', ' ab')))",
}


@pytest.fixture(scope="module")
def hurried(make_shared_project):
    return make_shared_project(query_timeout=0.5, export_timeout=0.5)


@pytest.fixture(scope="module")
def cramped(make_shared_project):
    return make_shared_project(memory_limit="128MB")


@pytest.mark.parametrize(
    "sql",
    [f"{ENDLESS} SELECT count(*) FROM n", DEAF["regexp"], pytest.param(DEAF["instr"], marks=pytest.mark.slow)],
    ids=["recursion", "regexp", "instr"],
)
def test_the_deadline_holds(hurried, sql):
    with fails("timeout", "0.5 s"):
        hurried.rows(sql)
    assert hurried.rows("SELECT 1") == [[1]]


@pytest.mark.parametrize("sql", [f"{ENDLESS} SELECT i FROM n", DEAF["regexp"]], ids=["recursion", "regexp"])
def test_an_export_past_its_deadline_leaves_no_file(hurried, sql):
    with fails("timeout"):
        hurried.api.export_query(sql)
    assert not list((hurried.workspace / "exports").iterdir())


@pytest.mark.slow
def test_a_preview_past_its_deadline_points_to_the_import(hurried):
    hurried.write("long.json", '{"rows":[' + "{}," * 10_000_000 + "{}]}")  # A wrapper is read to its end first.
    with fails("timeout", "Use import_source"):
        hurried.api.inspect_source("long.json")


@pytest.mark.parametrize("name", GREEDY)
def test_the_memory_cap_holds(cramped, name):
    if name == "python" and sys.platform != "linux":
        pytest.skip("Only Linux caps what the engines do not count.")
    with fails("memory_limit", "128 MB", "TABULITE_MEMORY_LIMIT"):
        cramped.rows(GREEDY[name])
    assert cramped.rows("SELECT 1") == [[1]]
