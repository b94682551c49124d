"""Two conversations through an MCP client: the second, in a new process, builds on the first."""

import pytest

from tests.support import codes
from tests.support.servers import serve

ORDERS = "id;city;amount;status\n1; Oslo;1.200,50;1\n2;OSLO;99,50;1\n2;OSLO;99,50;1\n3;Rome;40,25;9\n4;rome ;10,75;1\n"
CLEAN = "SELECT DISTINCT id, FOLD(city) AS city, {} AS amount FROM orders WHERE status <> '9'"
QUESTIONS = {
    "SELECT SUM({}) FROM clean": [[1310.75]],
    "SELECT COUNT(*) FROM clean WHERE {} > 50": [[2]],
    "SELECT city, SUM({}) FROM clean GROUP BY 1 ORDER BY 1": [["oslo", 1300.0], ["rome", 10.75]],
    "SELECT id FROM clean ORDER BY {} DESC LIMIT 1": [["1"]],
    "SELECT median({}) FROM clean": [[99.5]],
}


@pytest.mark.slow
def test_clean_once_in_eight_calls_and_ask_tomorrow_in_three(tmp_path):
    source, workspace = tmp_path / "source", tmp_path / "workspace"
    source.mkdir()
    (source / "orders.csv").write_text(ORDERS)
    with serve(source, workspace, transport="stdio") as server:
        call = server.client.once
        cast = call("import_source", path="orders.csv")["columns"][2]["recommended_cast"]
        call("set_note", table="orders", column="status", note="9 is a test order.")
        cast = call("save_table", name="clean", sql=CLEAN.format(cast))["columns"][2]["recommended_cast"]
        for sql, rows in QUESTIONS.items():
            answer = call("query_sql", sql=sql.format(cast))
            assert (answer["rows"], codes(answer)) == (rows, set())

    (source / "orders.csv").write_text(ORDERS + "5;Bonn;1.000,00;1\n6;Bonn;7,00;9\n")
    with serve(source, workspace, transport="stdio") as server:
        call = server.client.once
        clean, orders = call("list_tables")["tables"]
        assert (clean["stale"], clean["made_from"]) == (True, ["orders"])
        assert orders["column_notes"] == {"status": "9 is a test order."}
        assert call("refresh_tables")["status"] == "done"
        answer = call("query_sql", sql=f"SELECT SUM({clean['casts'][-1]}) FROM clean")
        assert (answer["rows"], codes(answer)) == ([[2310.75]], set())
