"""The two commands, and the Python API beside them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import BEST_CHANNEL, SAMPLES, best_channel, fails

from tabulite_mcp import Tabulite, __version__
from tabulite_mcp.tools import TOOLS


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
    assert listed == {tool.command for tool in TOOLS.values()}
    for name, tool in TOOLS.items():
        assert getattr(Tabulite, name).__doc__ == tool.function.__doc__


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


def test_closing_the_api_ends_its_workers(shared):
    before = set(psutil.Process().children())
    with Tabulite(shared.source, shared.workspace) as api:
        assert api.query_sql("SELECT count(*) FROM sales")["rows"] == [[500]]
        assert set(psutil.Process().children()) > before
    assert set(psutil.Process().children()) == before
