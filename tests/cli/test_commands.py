"""The two commands, and the Python API beside them."""

import inspect
import json
import os
import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tabulite_mcp import Tabulite, __version__
from tabulite_mcp.tools.builtin import TOOLS
from tests.support import BEST_CHANNEL, SAMPLES, best_channel, fails


def run(command, *arguments, cwd=None, **environment):
    program = shutil.which(command, path=Path(sys.executable).parent)
    return subprocess.run(
        [program, *map(str, arguments)], capture_output=True, encoding="utf-8", cwd=cwd, env=os.environ | environment
    )


@pytest.fixture(scope="module")
def shared(make_shared_project):
    project = make_shared_project()
    project.load("sales.csv", (SAMPLES / "sales.csv").read_bytes())
    return project


def tabulite(project, *arguments):
    return run("tabulite", *arguments, cwd=project.source.parent)


def test_import_and_query_for_a_person(shared):
    shared.write("notes.csv", "id;note\n1;[bold]x[/bold]\x1b[2J\n2;-\n3;?\n")
    imported = tabulite(shared, "import", "notes.csv", "--null-markers", "-", "--null-markers", "?", "--header")
    assert (imported.returncode, imported.stderr) == (0, "")
    assert "TRY_INTEGER(id)" in imported.stdout
    shown = tabulite(shared, "query", "SELECT note FROM notes").stdout
    assert "[bold]x[/bold]\\x1b[2J" in shown
    assert shown.count("NULL") == 2


def test_json_is_the_tools_own_document(shared):
    document = json.loads(tabulite(shared, "query", BEST_CHANNEL, "--json").stdout)
    assert document == shared.api.query_sql(BEST_CHANNEL)
    assert document["rows"] == [best_channel(SAMPLES / "sales.csv")]


def test_flags_win_over_variables_before_or_after_the_subcommand(shared, tmp_path):
    arguments = ("--json", "--source", shared.source, "list_sources", "--workspace", shared.workspace)
    result = run("tabulite", *arguments, TABULITE_SOURCE_DIR=str(tmp_path), TABULITE_WORKSPACE_DIR=str(tmp_path))
    assert json.loads(result.stdout) == shared.api.list_sources()
    assert not list(tmp_path.iterdir())


def test_a_failure_exits_with_one(shared):
    plain = tabulite(shared, "profile", "sale")
    assert (plain.returncode, plain.stdout) == (1, "")
    assert "Did you mean 'sales'?" in plain.stderr
    as_json = tabulite(shared, "profile", "sale", "--json")
    assert (as_json.returncode, json.loads(as_json.stdout)["error"]["code"]) == (1, "unknown_table")


def test_every_tool_is_a_subcommand_and_a_method():
    listed = {line.split()[0] for line in run("tabulite", "--help").stdout.partition("Commands:\n")[2].splitlines()}
    assert listed == {tool.command for tool in TOOLS.values()} | {
        "ask",
        "demo",
        "tools",
        "steps",
        "check",
        "call",
        "to-parquet",
    }
    for name, tool in TOOLS.items():
        method = getattr(Tabulite, name)
        assert list(inspect.signature(method).parameters) == ["self", *tool.in_full.input_schema["properties"]]
        shown = "".join(pydoc.render_doc(method, renderer=pydoc.plaintext).split())
        for text in (tool.description, *(field["description"] for field in tool.input_schema["properties"].values())):
            assert "".join(text.split()) in shown


def lines(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


@pytest.mark.slow
def test_the_tools_are_listed(shared):
    assert "query_sql query Query with SQL sql, dialect?, limit?" in lines(tabulite(shared, "tools"))
    assert json.loads(tabulite(shared, "tools", "--json").stdout) == shared.api.tool_schemas()
    assert json.loads(tabulite(shared, "tools", "--format", "openai").stdout) == shared.api.tool_schemas("openai")
    refused = tabulite(shared, "tools", "--format", "yaml")
    assert (refused.returncode, "anthropic" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_transform_validate_and_diff_for_a_person(shared):
    shared.load("old.csv", "id,row,age\n1,a,5\n2,,-1\n")
    shared.load("new.csv", "id,row,age\n1,a,6\n3,c,7\n")
    steps = ("--steps", '{"op": "reverse"}', "--steps", '[{"op": "head", "count": 1}]')
    assert {"3 c 7", "row_count: 1"} <= set(lines(tabulite(shared, "transform", "new", *steps)))
    validated = lines(tabulite(shared, "validate", "old", "--rules", '{"column": "age", "min": 0}'))
    assert {"valid: false", "column=age min=0 error 1", "row age id row", "2 -1 2 NULL"} <= set(validated)
    compared = lines(tabulite(shared, "diff", "old", "new", "--key", "id"))
    assert {"changed: 1", "3 c 7", "2 NULL -1", "id=1 age 5 6"} <= set(compared)
    assert "'steps' is not valid JSON" in tabulite(shared, "transform", "new", "--steps", "reverse").stderr


def test_the_server_command_reports_its_version_and_a_bad_setting():
    assert run("tabulite-mcp", "--version").stdout.strip() == __version__
    result = run("tabulite-mcp", "--stdio", TABULITE_MAX_ROWS="many")
    assert (result.returncode, result.stdout) == (1, "")
    assert "TABULITE_MAX_ROWS" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_api_checks_arguments_as_the_server_does(shared):
    with fails("invalid_argument", "Did you mean 'limit'?"):
        shared.api.query_sql("SELECT 1", limt=1)
    with fails("invalid_argument", "Unicode"):
        shared.api.query_sql("SELECT '\ud800'")
    with fails("invalid_argument", "Unicode"):
        shared.api.import_source("sales.csv", null_markers=["\ud800"])


def test_the_api_refuses_misplaced_arguments(shared):
    with pytest.raises(TypeError, match=r"query_sql\(\) got two values for 'sql'"):
        shared.api.query_sql("SELECT 1", sql="SELECT 2")
    with pytest.raises(TypeError, match=r"list_tables\(\) got too many positional"):
        shared.api.list_tables(0)


@pytest.mark.fresh_workers
def test_closing_the_api_ends_its_workers(shared):
    before = set(psutil.Process().children())
    with Tabulite(shared.source, shared.workspace) as api:
        assert api.query_sql("SELECT count(*) FROM sales")["rows"] == [[500]]
        assert set(psutil.Process().children()) > before
    assert set(psutil.Process().children()) == before
