"""What the grid view is sent beside a result, as an MCP client sees it."""

import json
from contextlib import closing

import pytest
from mcp.client.extension import advertise

from tabulite_mcp.common.config import load_config
from tabulite_mcp.server import build_server
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.runtime.calls import Runtime
from tests.support.servers import connect

VIEWS = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})
# Each column is in ascending order.
ORDERED = {
    "dollars": ["-$30.00", "$99.00", "$1,200.50", "$10,000.00"],
    "percent": ["-2%", "9.75%", "12.5%", "100%"],
    "euros": ["0,75", "99,10", "1.200,50", "11.000,00"],
    "bare": [".25", ".5", "0.75", "1e1"],
    "us": ["12/01/2023", "02/03/2024", "03/02/2024", "01/15/2025"],
    "named": ["30 Dec 2023", "5 Aug 2024", "1 Sep 2024", "2 Apr 2025"],
    "duration": ["0:59:00", "9:05:00", "25:00:00", "100:00:00"],
}
SHUFFLE = [2, 0, 3, 1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    rows = [ORDERED, *([column[index] for column in ORDERED.values()] for index in SHUFFLE)]
    (source / "forms.csv").write_text("".join("|".join(row) + "\n" for row in rows), encoding="utf-8")
    with closing(Runtime(load_config([str(source)], str(tmp_path_factory.mktemp("workspace"))))) as runtime:
        yield build_server(runtime, BUILT_IN)


@pytest.fixture(scope="module")
def client(server):
    with connect(server, extensions=[VIEWS]) as client:
        client.call("import_source", path="forms.csv")
        yield client


def shown(client, tool="query_sql", **arguments):
    return client.raw(tool, arguments).meta["tabulite/view"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("query_sql", {"sql": "SELECT * FROM forms"}),
        ("query_sql", {"sql": "FROM forms", "dialect": "duckdb"}),
        ("query_sql", {"sql": "SELECT " + ", ".join(f"{name} || ''" for name in ORDERED) + " FROM forms"}),
        ("sample_table", {"table": "forms"}),
        ("query_file", {"path": "forms.csv", "sql": "FROM data"}),
        ("transform_table", {"table": "forms", "steps": [{"op": "head", "count": 4}]}),
    ],
)
def test_text_is_ranked_as_it_is_read(client, tool, arguments):
    assert shown(client, tool, **arguments)["orders"] == [{"ranks": SHUFFLE}] * len(ORDERED)


def test_the_profile_settles_what_the_shown_rows_cannot(client):
    stored = "WITH t AS (SELECT trim(us) AS day FROM forms) SELECT day FROM t WHERE day LIKE '%2024'"
    assert shown(client, sql=stored)["orders"] == [{"ranks": [1, 0]}]
    (computed,) = shown(client, sql=stored.replace("trim(us)", "us || ''"))["orders"]
    assert computed["doubt"] == "The format is in doubt: this order takes '03/02/2024' for 2024-02-03."


def test_numbers_rank_with_those_that_json_holds_as_text(client):
    sql = "VALUES (1e999, 'b', 2), (2.5, 'a', 1), (NULL, '3', 3), ('n/a', NULL, 4), (-1e999, 'c', 5)"
    assert shown(client, sql=sql)["orders"] == [{"ranks": [2, 1, None, None, 0]}, None, None]


def test_a_result_with_no_rows_and_an_error_are_shown(client):
    assert shown(client, sql="SELECT * FROM forms LIMIT 0")["orders"] == []
    assert shown(client, sql="DROP TABLE forms")["error"]["message"].endswith("one read-only SELECT.")


def test_only_a_client_with_views_gets_more_and_the_text_is_the_same(server, client):
    arguments = {"sql": "SELECT dollars, 0.1 + 0.2 FROM forms LIMIT 1"}
    with connect(server) as plain:
        without, result = plain.raw("query_sql", arguments), client.raw("query_sql", arguments)
    assert "tabulite/view" not in (without.meta or {})
    assert without.content == result.content
    assert json.loads(result.content[0].text)["rows"] == [["$1,200.50", 0.30000000000000004]]
    assert result.meta["tabulite/view"]["texts"] == [None, ["0.3"]]
    assert "tabulite/view" not in (client.raw("list_tables", {}).meta or {})


@pytest.mark.parametrize(("limit", "lacks_rows"), [(None, False), (1, True)])
def test_a_shortened_cell_is_not_a_missing_row(client, limit, lacks_rows):
    view = shown(client, sql="VALUES (printf('%.*c', 90000, 'x')), ('y')", limit=limit)
    assert view["lacks_rows"] is lacks_rows
    assert view["note"].endswith("Cut 1 long cell at '…'.")
