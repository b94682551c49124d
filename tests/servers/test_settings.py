"""Naming connections, which needs no server."""

import json

import pytest

from tabulite_mcp.common.config import load_config
from tests.support import fails
from tests.support.servers import free_port

CONNECTED = {"list_tables", "profile_table", "profile_column", "sample_table"}
CONNECTED |= {"query_sql", "plot_query", "export_query", "save_table"}


def test_without_a_connection_no_tool_speaks_of_one(project):
    assert "connection" not in json.dumps(project.api.tool_schemas())
    with fails("invalid_argument", "no parameter 'connection'"):
        project.api.query_sql("SELECT 1", connection="db")


@pytest.mark.parametrize(
    ("url", "title"), [("postgresql://u:hunter2@{}/d", "PostgreSQL"), ("trino://u:hunter2@{}", "Trino")]
)
def test_a_server_that_is_down_stops_neither_the_start_nor_local_tables(make_project, url, title):
    project = make_project(connections="db=" + url.format(f"127.0.0.1:{free_port()}"))
    tools = {tool["name"]: tool for tool in project.api.tool_schemas()}
    assert {name for name, tool in tools.items() if "connection" in tool["inputSchema"]["properties"]} == CONNECTED
    assert title in tools["query_sql"]["description"] and tools["query_sql"]["annotations"]["openWorldHint"]
    with fails("connection_failed", "Try again") as raised:
        project.api.query_sql("SELECT 1", connection="db")
    assert "hunter2" not in str(raised.value)
    project.load("t.csv", "a,b\n1,2\n")
    assert project.rows("SELECT a FROM t") == [["1"]]


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        (["postgresql://u:hunter2@host/d?sslmode=require"], "NAME=URL"),
        (["db=mysql://u:hunter2@host/d"], "postgresql:// or trino://"),
        (["db=trino://a:hunter2@host", "db=trino://b@host"], "Two connections"),
        (["db=trino://a:${env.NOT_SET_ANYWHERE}@host"], "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_bad_connection_is_refused_without_its_secret(tmp_path, given, phrase):
    with fails("invalid_setting", phrase) as raised:
        load_config(tmp_path, tmp_path, connect=given)
    assert "hunter2" not in str(raised.value)


def test_a_secret_from_the_environment_is_quoted_in_the_url_and_hidden_in_text(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "p@ss/word")
    config = load_config(tmp_path, tmp_path, connect=["db=postgres://u:${env.WORD}@host/d"])
    address = config.connections["db"]
    assert (address.engine, address.url) == ("postgresql", "postgres://u:p%40ss%2Fword@host/d")
    assert address.hide_secrets("no p@ss/word or p%40ss%2Fword") == "no *** or ***"
    assert "host" not in repr(config.connections)
