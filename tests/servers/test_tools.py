"""Queries, exports, charts, reports and saved tables on a server."""

import json
from pathlib import Path

import duckdb
import pytest

from tests.support import fails

ORDERS = "SELECT region, sum(amount) AS total FROM tool_orders GROUP BY 1 ORDER BY 1"


@pytest.fixture(scope="module")
def shop(server, remote):
    server.admin("DROP TABLE IF EXISTS tool_orders")
    server.admin("CREATE TABLE tool_orders (id bigint, region varchar, amount decimal(38, 2), day date)")
    server.admin(
        "INSERT INTO tool_orders VALUES (9223372036854775807, 'North', 12345678901234567.89, DATE '2025-01-31'), "
        "(2, 'South', 1.25, NULL), (3, 'South', 2.50, DATE '2025-02-01')"
    )
    return remote


def test_big_integers_and_decimals_stay_exact(shop, server):
    result = shop.api.query_sql("SELECT * FROM tool_orders ORDER BY id DESC;", limit=2, connection="db")
    assert result["rows"] == [
        [2**63 - 1, "North", "12345678901234567.89", "2025-01-31"],
        [3, "South", 2.5, "2025-02-01"],
    ]
    assert (result["engine"], result["truncated"]) == (server.engine, True)


def test_an_empty_result_has_its_columns(shop):
    assert shop.api.query_sql("SELECT id, day FROM tool_orders WHERE id = 0", connection="db")["columns"] == [
        "id",
        "day",
    ]


def test_an_export_keeps_its_types(shop):
    file = shop.api.export_query(
        "SELECT id, day, region, sum(amount) AS total FROM tool_orders GROUP BY 1, 2, 3", "a.parquet", connection="db"
    )
    rows = duckdb.connect().execute(
        "SELECT typeof(#1), typeof(#2), typeof(#4), max(#4)::VARCHAR FROM read_parquet(?) GROUP BY ALL", [file["path"]]
    )
    assert rows.fetchall() == [("BIGINT", "DATE", "DECIMAL(38,2)", "12345678901234567.89")]


def test_a_chart_and_a_report_say_where_their_rows_came_from(shop, server):
    assert shop.api.plot_query(ORDERS, connection="db")["engine"] == server.engine
    sections = [{"title": "There", "sql": ORDERS, "connection": "db"}, {"title": "Here", "sql": "SELECT 1"}]
    page = Path(shop.api.export_report("r.html", sections)["path"]).read_text(encoding="utf-8")
    assert "12,345,678,901,234,567.89" in page and "server db" in page and "127.0.0.1" not in page


def test_a_saved_result_joins_local_files_and_is_fetched_again_when_named(shop, server):
    shop.load("targets.csv", "region,target\nSouth,3\n")
    assert shop.api.save_table("totals", ORDERS, connection="db")["row_count"] == 2
    joined = "SELECT TRY_REAL(total) - TRY_REAL(target) FROM totals JOIN targets USING (region)"
    assert shop.rows(joined) == [[0.75]]
    assert shop.api.profile_table("totals")["recipe"] == {"sql": ORDERS, "connection": "db"}
    server.admin("INSERT INTO tool_orders VALUES (1, 'South', 1, NULL)")
    unnamed = shop.api.refresh_tables()
    assert unnamed["tables"] == [] and "Not fetched again" in unnamed["note"] and "'totals'" in unnamed["note"]
    assert {table["name"]: table.get("fetched_from") for table in shop.api.list_tables()["tables"]}["totals"] == "db"
    assert shop.api.refresh_tables(["totals"])["tables"][0]["status"] == "refreshed"
    assert shop.rows(joined) == [[1.75]]
    stored = b"".join(file.read_bytes() for file in shop.workspace.rglob("*.sqlite*"))
    assert b"127.0.0.1" not in stored


def test_a_saved_query_binds_its_parameters_there(shop, server, make_project, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", server.url)
    (tmp_path / "q.toml").write_text(
        '[connections.shop]\nurl = "${env.SHOP_URL}"\n'
        '[queries.orders]\ndescription = "Orders."\nconnection = "shop"\n'
        'sql = "SELECT id FROM tool_orders WHERE (:region IS NULL OR region = :region) AND id IN (:ids) ORDER BY 1"\n'
        'params.region = {required = false}\nparams.ids = {type = "integer", list = true}\n'
    )
    api = make_project(queries=tmp_path / "q.toml").api
    assert api.call("orders", {"ids": [2, 3]})["rows"] == [[2], [3]]
    assert api.call("orders", {"ids": [2, 3], "region": "South' OR '' = '"})["rows"] == []
    assert api.query_sql("SELECT 1", connection="shop")["rows"] == [[1]]


def test_errors_have_the_usual_codes(shop):
    for sql, code in [("SELECT * FROM absent", "unknown_table"), ("SELECT absent FROM tool_orders", "unknown_column")]:
        with fails(code, "absent"):
            shop.api.query_sql(sql, connection="db")
    with fails("unknown_table", "If it is on a server, pass connection"):
        shop.api.query_sql("SELECT * FROM tool_orders")
    with fails("unknown_table", "bring it home"):
        shop.api.set_note("tool_orders", "In cents.")
    assert "not searched" in shop.api.find_values("North")["note"]
    with fails("invalid_argument", "There are: db"):
        shop.api.query_sql("SELECT 1", connection="other")
    assert "127.0.0.1" not in json.dumps(shop.api.tool_schemas())


@pytest.mark.postgres
def test_postgresql_is_told_its_own_median_and_an_amount_in_text_names_no_bar(postgres, make_project):
    api = make_project(connections=f"db={postgres.url}").api
    with fails("unknown_function", "percentile_cont(0.5) WITHIN GROUP"):
        api.query_sql("SELECT median(1)", connection="db")
    with fails("invalid_argument", "needs numbers"):
        api.plot_query(
            "SELECT k, (k * 1200.5)::money AS a FROM generate_series(1, 3) k", "bar", "k", "a", connection="db"
        )
