"""Profiles made on a server: like local ones where they are exact, and marked where they are not."""

import pytest

from tests.support import message

ROWS = 30_000  # More than a sample holds.
TEXTS = {
    "id": "CAST(n AS varchar)",
    "amount": "CASE WHEN n = 77 THEN '1.5' WHEN n % 9999 = 1 THEN '?!' WHEN n % 7 > 0 THEN CAST(n % 90 AS varchar) END",
    "settled": "CASE WHEN n = 20000 THEN '02/13/2024' ELSE '02/0' || CAST(1 + n % 9 AS varchar) || '/2024' END",
    "doubtful": "'02/0' || CAST(1 + n % 9 AS varchar) || '/2024'",
    "sparse": "CASE WHEN n = 12345 THEN '2024-02-29' END",
    "zip": "'0' || CAST(1000 + n % 50 AS varchar)",
    "region": "CASE WHEN n % 3 = 0 THEN 'North' ELSE 'South' END",
}


def numbers(server, rows):
    series = "generate_series(0, {})" if server.engine == "postgresql" else "UNNEST(sequence(0, {}))"
    return f"(SELECT a * 1000 + b AS n FROM {series.format(rows // 1000 - 1)} x(a), {series.format(999)} y(b)) numbers"


@pytest.fixture(scope="module")
def create(server):
    made = []

    def create(name, select, kind="TABLE"):
        server.admin(f"DROP {kind} IF EXISTS {name}")
        server.admin(f"CREATE {kind} {name} AS {select}")
        made.append(f"{kind} {name}")

    yield create
    for name in made:
        server.admin(f"DROP {name}")


@pytest.mark.parametrize("rows", [1000, ROWS])
def test_text_is_profiled_as_it_is_locally(server, remote, create, rows):
    name, api = f"profiled_{rows}", remote.api
    create(name, f"SELECT {', '.join(f'{sql} AS {key}' for key, sql in TEXTS.items())} FROM {numbers(server, rows)}")
    api.save_table(name, f"SELECT * FROM {name}", connection="db")
    local, there = api.profile_table(name), api.profile_table(name, connection="db")
    assert there["engine"] == server.engine and "estimated" not in there
    assert "doubtful" in message(there, "ambiguous_format")
    for key in ("row_count", "unique_keys", "duplicate_rows"):
        assert there[key] == local[key]
    assert [{key: value for key, value in item.items() if key != "type"} for item in there["columns"]] == local[
        "columns"
    ]
    for column in ("amount", "settled", "sparse", "region"):
        local, there = api.profile_column(name, column), api.profile_column(name, column, connection="db")
        assert "estimated" not in there
        for key in local.keys() - {"table", "warnings"}:
            assert there[key] == (pytest.approx(local[key]) if key == "mean" else local[key]), (column, key)


def test_typed_columns_need_no_cast(server, remote, create):
    nested = "CAST('{}' AS json)" if server.engine == "postgresql" else "MAP(ARRAY['a'], ARRAY[1])"
    create(
        "profiled_types",
        "SELECT CAST(n % 4 + 0.25 AS decimal(10, 2)) AS price, n % 2 = 0 AS even, DATE '2024-02-29' AS day, "
        f"ARRAY[n % 2] AS list, {nested} AS nested, CAST(NULL AS integer) AS nothing FROM {numbers(server, 1000)}",
    )
    table = remote.api.profile_table("profiled_types", connection="db")
    assert [item["logical_type"] for item in table["columns"]] == [
        "REAL",
        "BOOLEAN",
        "DATE",
        "OTHER",
        "OTHER",
        "INTEGER",
    ]
    assert not any(item["recommended_cast"] for item in table["columns"])
    assert table["duplicate_rows"] == 996
    found = {
        item["name"]: remote.api.profile_column("profiled_types", item["name"], connection="db")
        for item in table["columns"]
    }
    assert [found["price"][key] for key in ("min", "max", "mean", "median")] == [0.25, 3.25, 1.75, 1.75]
    assert "(10,2)" in found["price"]["type"].replace(" ", "")
    assert [item["distinct"] for item in found.values()] == [4, 2, 1, 2, 1, 0]
    assert (found["even"]["max"], found["day"]["min"], found["nothing"]["median"]) == (True, "2024-02-29", None)
    assert remote.api.sample_table("profiled_types", 3, seed=5, connection="db")["row_count"] == 3


def test_an_empty_and_a_wide_table(server, remote, create):
    create(
        "profiled_wide",
        f"SELECT * FROM (SELECT {', '.join(f'CAST(1 AS varchar) AS c{n}' for n in range(45))}) t WHERE false",
    )
    first = remote.api.profile_table("profiled_wide", connection="db")
    rest = remote.api.profile_table("profiled_wide", offset=first["next_offset"], connection="db")
    assert (first["row_count"], len(first["columns"] + rest["columns"]), "next_offset" in rest) == (0, 45, False)
    assert remote.api.profile_column("profiled_wide", "c1", connection="db")["distinct"] == 0


def test_a_big_tables_estimates_are_named_and_come_from_all_over_it(server, remote, create):
    rows = 3_200_000
    amount = f"CASE WHEN n < {rows * 3 // 4} THEN CAST(n AS varchar) ELSE 'lost' END"
    create("profiled_big", f"SELECT n, {amount} AS amount FROM {numbers(server, rows)}", "VIEW")
    table = remote.api.profile_table("profiled_big", connection="db")
    assert (table["row_count"], table["unique_keys"], table["unique_in_sample"]) == (rows, [], ["n"])
    assert "invalid" in table["columns"][1]["estimated"] and "duplicate_rows" not in table
    assert table["columns"][1]["nearly"]["invalid"] == pytest.approx(rows / 4, rel=0.15)
    column = remote.api.profile_column("profiled_big", "n", connection="db")
    assert (column["min"], column["max"], column["unique"], column["top_values"]) == (0, rows - 1, None, [])
    assert set(column["estimated"]) == {"distinct", "top_values", "q1", "median", "q3"}
    assert column["median"] == pytest.approx(rows / 2, rel=0.1)


@pytest.mark.postgres
def test_a_view_too_slow_to_count_is_profiled_from_its_first_rows(postgres, make_project):
    postgres.admin("CREATE VIEW profiled_endless AS SELECT generate_series(1, 1e12::bigint) AS n")
    api = make_project(connections=f"db={postgres.url}", query_timeout=4).api
    table = api.profile_table("profiled_endless", connection="db")
    assert (table["row_count"], table["columns"][0]["nulls"]) == (None, None)
    assert "no random sample" in table["note"]
    assert {"max", "mean", "distinct"} <= set(api.profile_column("profiled_endless", "n", connection="db")["estimated"])
    postgres.admin("DROP VIEW profiled_endless")
