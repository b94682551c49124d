"""Arguments as models and clients spell them, and the words by which clients find the tools."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.saved import ask, client_for, error_of

QUERIES = """
[queries.people_in]
description = "People in some cities."
sql = "SELECT id FROM old WHERE city IN (:cities) AND TRY_INTEGER(id) >= :least AND city <> :but"
source = "old.csv"
params.cities = { list = true }
params.least = { type = "integer", default = 1 }
params.but = { default = "Bern" }

[queries.echo]
description = "Its choice."
sql = "SELECT :choice"
params.choice = { enum = ["", "all"], default = "all" }
"""
FILES = {
    "old.csv": "id,city,[x],[2024]\n1,Oslo,a,p\n2,Rome,b,q\n3,Oslo,c,r\n4,Bern,d,s\n",
    "new.csv": "id,city,[x],[2024]\n1,Oslo,a,p\n2,Pisa,b,q\n3,Oslo,c,r\n4,Bern,d,s\n",
    "quoted.csv": 'a,b\n"x",gone\n"y",-999\n',
}
HEAD, IDS = {"op": "head", "count": 2}, {"op": "select", "columns": ["id"]}
COUNT = "SELECT count(*) FROM old"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("arguments")
    (root / "source").mkdir()
    for name, text in FILES.items():
        (root / "source" / name).write_text(text, encoding="utf-8")
    return root


@pytest.fixture(scope="module")
def client(root):
    with client_for(root, QUERIES) as client:
        for name in ("old.csv", "new.csv"):
            client.call("import_source", path=name)
        yield client


def transformed(client, steps):
    return client.call("transform_table", table="old", steps=steps)["rows"]


@pytest.mark.parametrize(
    "steps", [json.dumps([HEAD, IDS]), [json.dumps(HEAD), IDS], json.dumps([json.dumps(HEAD), IDS])]
)
def test_steps_as_json_text(client, steps):
    assert transformed(client, steps) == [["1"], ["2"]]


@pytest.mark.parametrize("step", [IDS, json.dumps(IDS)])
def test_one_step_for_a_list(client, step):
    assert transformed(client, step) == [["1"], ["2"], ["3"], ["4"]]


@pytest.mark.parametrize(
    ("columns", "first"),
    [
        ("city", ["Oslo"]),
        ('["city"]', ["Oslo"]),
        (' [ "city", "id" ]', ["Oslo", "1"]),
        ("[x]", ["a"]),
        ("[2024]", ["p"]),
        ('["[x]", "[2024]"]', ["a", "p"]),
    ],
)
def test_names_inside_a_step(client, columns, first):
    assert transformed(client, [{"op": "select", "columns": columns}])[0] == first


def test_other_values_inside_steps(client):
    steps = [
        {"op": "cat", "tables": '["new.csv"]'},
        {"op": "where", "condition": "```sql\ncity <> 'Oslo'\n```"},
        {"op": "dedup", "keys": ""},
        {"op": "sort", "by": '["id", "city"]', "descending": "[true, false]"},
        {"op": "replace", "columns": "city", "pattern": "Ro", "replacement": ""},
        {"op": "rename", "columns": '{"city": "town"}'},
        {"op": "enum", "column": ""},
        {"op": "select", "columns": ["row", "town"]},
    ]
    assert transformed(client, steps) == [[1, "Bern"], [2, "Pisa"], [3, "me"]]


@pytest.mark.parametrize("key", ["id", '["id"]', "[x]", "[2024]", '["id", "[x]"]'])
def test_a_key(client, key):
    result = client.call("diff_tables", left="old", right="new", key=key)
    assert (result["changed"], result["added"], result["unchanged"]) == (1, 0, 3)


@pytest.mark.parametrize("spelled", [lambda rule: rule, json.dumps, lambda rule: json.dumps([rule])])
def test_a_rule(client, spelled):
    rule = {"column": "city", "enum": '["Oslo", "Rome"]', "references": "", "condition": "", "severity": ""}
    plain = client.call("validate_table", table="old", rules=[{"column": "city", "enum": ["Oslo", "Rome"]}])
    assert client.call("validate_table", table="old", rules=spelled(rule), rules_path="") == plain
    assert "Bern" in json.dumps(plain)


def test_a_saved_querys_parameters(client):
    assert client.call("people_in", cities='["Oslo", "Rome"]', least="")["rows"] == [["1"], ["2"], ["3"]]
    assert client.call("people_in", cities="Rome")["rows"] == [["2"]]
    assert client.call("people_in", cities="Bern", but="")["rows"] == [["4"]]  # Here empty text is a value.
    assert client.call("echo", choice="")["rows"] == [[""]]


def test_empty_names_are_not_given_but_an_empty_quote_is(client):
    empty = dict.fromkeys(("table", "sheet", "encoding", "delimiter", "header", "skip_rows", "quote"), "")
    assert client.call("import_source", path="quoted.csv", null_markers='["gone"]', **empty)["table"] == "quoted"
    result = client.call("query_sql", sql="SELECT * FROM quoted", dialect="", limit="")
    assert result["rows"] == [['"x"', None], ['"y"', "-999"]]


def test_empty_chart_fields_and_file_names(client):
    sql = "SELECT city, count(*) AS n FROM old GROUP BY 1"
    empty = dict.fromkeys(("kind", "x", "y", "color", "title", "file_name"), "")
    assert client.call("plot_query", sql=sql, **empty) == client.call("plot_query", sql=sql)
    assert client.call("export_query", sql=sql, file_name="")["row_count"] == 3


@pytest.mark.parametrize(
    "sql",
    [
        f"```sql\n{COUNT};\n```",
        f"\n```\n{COUNT}\n```\n",
        f"```SQLite\r\n{COUNT}\r\n```",
        f"```sql {COUNT}```",
        f"~~~postgresql\n{COUNT}\n~~~",
        "```SELECT\ncount(*) FROM old```",
        f"````sql\n{COUNT} WHERE city <> '```'\n````",
    ],
)
def test_sql_in_a_fence(client, sql):
    assert client.call("query_sql", sql=sql)["rows"] == [[4]]
    assert client.call("query_file", path="old.csv", sql=sql.replace("old", "data"))["rows"] == [[4]]


@pytest.mark.parametrize(
    ("tool", "arguments", "phrase"),
    [
        ("transform_table", {"table": "old", "steps": '[{"op": "head"'}, "'steps' is not valid JSON"),
        ("transform_table", {"table": "old", "steps": "[" * 100_000}, "'steps' is not valid JSON"),
        ("transform_table", {"table": "old", "steps": "[1]"}, "Bad value for 'steps'"),
        ("transform_table", {"table": "old", "steps": {"op": "rename", "columns": '{"id": "\\ud800"}'}}, "valid JSON"),
        ("transform_table", {"table": "old", "steps": {"op": "explode", "column": "id", "separator": ""}}, "separator"),
        ("import_source", {"path": "quoted.csv", "null_markers": "['gone']"}, "double quotes"),
        ("import_source", {"path": "quoted.csv", "null_markers": "[-999]"}, "valid string"),
        ("people_in", {"cities": ""}, "valid list"),
    ],
)
def test_what_cannot_be_read_is_refused(client, tool, arguments, phrase):
    error = error_of(client, tool, **arguments)
    assert (error["code"], phrase in error["message"]) == ("invalid_argument", True), error


@pytest.mark.slow
def test_python_and_the_command_line_read_them_alike(client, root, make_project):
    api = make_project(root).api
    assert api.diff_tables("old", "new", key="id")["changed"] == api.diff_tables("old", "new", ("id",))["changed"] == 1

    def run(*arguments):
        command = [Path(sys.executable).with_name("tabulite"), *arguments, "--json"]
        return json.loads(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)

    assert run("diff", "old", "new", "--key", '["id", "[x]"]')["changed"] == 1
    assert run("transform", "old", "--steps", json.dumps([HEAD]), "--steps", json.dumps(IDS))["rows"] == [["1"], ["2"]]


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("list_sources", "find files excel spreadsheet dataset"),
        ("import_source", "load open read csv excel xlsx spreadsheet json parquet combine"),
        ("profile_table", "describe summarize schema quality missing duplicate"),
        ("profile_column", "statistics distribution distinct frequent"),
        ("query_sql", "analyze count total average filter group join pivot trend"),
        ("export_query", "save download csv excel spreadsheet"),
        ("plot_query", "chart graph plot visualize histogram image"),
        ("transform_table", "clean filter duplicates merge anonymize convert excel"),
        ("validate_table", "check audit quality"),
        ("diff_tables", "compare reconcile differences files spreadsheets"),
        ("delete_table", "delete drop remove"),
    ],
)
def test_a_search_of_the_descriptions_finds_each_tool(client, tool, words):
    (description,) = [item.description.lower() for item in ask(client, "list_tools").tools if item.name == tool]
    assert [word for word in words.split() if word not in description] == []


def test_the_start_of_the_instructions_stands_alone(client):
    whole_sentences = client.session.instructions[:250].rpartition(". ")[0]
    for word in ("CSV", "Excel", "JSON", "Parquet", "SQL", "import_source", "query_sql", "chart", "export"):
        assert word in whole_sentences
