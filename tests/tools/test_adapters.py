"""The tools outside MCP: by name, as function schemas, and in LangChain."""

import asyncio
import json
import sys

import pytest
from jsonschema import Draft202012Validator
from langchain_core.utils.function_calling import convert_to_openai_tool

from tabulite_mcp.tools.builtin import TOOLS
from tests.support import fails

SUM = {"sql": "SELECT sum(TRY_INTEGER(n)) FROM numbers"}


@pytest.fixture(scope="module")
def api(make_shared_project):
    project = make_shared_project()
    project.load("numbers.csv", "n,word\n1,one\n2,two\n")
    return project.api


@pytest.fixture(scope="module")
def chained(api):
    return {tool.name: tool for tool in api.langchain_tools()}


def test_a_tool_is_called_by_name(api):
    assert api.call("query_sql", SUM)["rows"] == api.call("query_sql", json.dumps(SUM))["rows"] == [[3]]
    assert api.call("list_tables") == api.call("list_tables", "") == api.list_tables()


@pytest.mark.parametrize(
    ("name", "arguments", "code", "phrase"),
    [
        ("query", SUM, "unknown_tool", "Did you mean 'query_sql'"),
        ("close", {}, "unknown_tool", "list_sources"),
        ("query_sql", '{"sql": ', "invalid_argument", "valid JSON"),
        ("query_sql", "[]", "invalid_argument", "object with: sql, dialect?"),
        ("query_sql", {1: 2}, "invalid_argument", "needs the parameter 'sql'"),
    ],
)
def test_a_bad_call_says_what_to_do(api, name, arguments, code, phrase):
    with fails(code, phrase):
        api.call(name, arguments)


def test_every_format_spells_the_same_definitions(api):
    formats = [api.tool_schemas(format) for format in ("mcp", "openai", "anthropic")]
    for name, mcp, openai, anthropic in zip(TOOLS, *formats, strict=True):
        Draft202012Validator.check_schema(mcp["inputSchema"])
        shared = {"name": name, "description": mcp["description"]}
        assert openai == {"type": "function", "function": shared | {"parameters": mcp["inputSchema"]}}
        assert anthropic == shared | {"input_schema": mcp["inputSchema"]}
    with fails("invalid_argument", "mcp, openai, anthropic"):
        api.tool_schemas("other")


def test_changing_a_schema_changes_no_other(api):
    api.tool_schemas()[0]["inputSchema"]["properties"].clear()
    assert api.tool_schemas()[0]["inputSchema"]["properties"]


def test_langchain_shows_a_model_our_schemas(api, chained):
    assert [convert_to_openai_tool(tool) for tool in chained.values()] == api.tool_schemas("openai")


def test_langchain_runs_the_tools(api, chained):
    assert json.loads(chained["query_sql"].invoke(SUM)) == api.query_sql(**SUM)
    assert json.loads(asyncio.run(chained["list_tables"].ainvoke({}))) == api.list_tables()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"sql": "DROP TABLE numbers"}, "read_only"),
        ({"sql": "SELECT * FROM " + "x" * 20_000}, "unknown_table"),
        ({}, "invalid_argument"),
        (SUM | {"config": 1}, "invalid_argument"),
    ],
)
def test_langchain_hands_a_failure_to_the_model(chained, arguments, code):
    reply = chained["query_sql"].invoke({"type": "tool_call", "id": "1", "name": "query_sql", "args": arguments})
    assert (reply.status, json.loads(reply.content)["error"]["code"]) == ("error", code)
    assert len(reply.content) <= 10_000


def test_a_missing_langchain_names_the_extra(api, monkeypatch):
    monkeypatch.delitem(sys.modules, "tabulite_mcp.tools.adapters.langchain", raising=False)
    monkeypatch.setitem(sys.modules, "langchain_core.tools", None)
    with pytest.raises(ImportError, match=r"pip install .*\[langchain\]"):
        api.langchain_tools()
