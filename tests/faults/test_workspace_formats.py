"""A workspace of each format so far still opens whole. `fixtures/make_workspace.py` keeps a new one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tabulite_mcp.common.workspace import FORMAT_VERSION
from tests.support import codes, kept_workspace, outside, table_names
from tests.support.audit import leftovers

OWED = """
SELECT city, sum(TRY_REAL(amount) * TRY_REAL(tax, '1.234,56')), max(TRY_DATE(day))
FROM sales JOIN cities USING (city) GROUP BY 1 ORDER BY 1
"""


# A writer that is killed once it has changed everything, just before its commit.
KILLED_WRITER = """
import os, signal, sys
from pathlib import Path
from tabulite_mcp.catalog import manifest
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.sqlite import writing
with writing.transaction(Workspace(Path(sys.argv[1]))) as db:
    manifest.set_note(db, "sales", "", "Lost.")
    os.kill(os.getpid(), signal.SIGTERM)
"""


def formats(project):
    return outside(project, "SELECT DISTINCT format FROM _tabulite_manifest")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_workspace_opens_whole(make_project, tmp_path, version):
    said, saved = kept_workspace(version, tmp_path), ["paid", "paid_once"] if version > 1 else []
    project = make_project(tmp_path, accelerate="off")
    api = project.api

    assert table_names(project) == ["cities", "events", "notes", *saved, "sales"]
    assert project.rows("SELECT note FROM notes") == [["mine"]]
    for dialect in ("sqlite", "duckdb"):
        answer = api.query_sql(OWED, dialect)
        assert answer["rows"] == [["Oslo", 21.75, "2025-02-02"], ["Rome", None, "2025-02-01"]]
        assert answer["engine"] == dialect
        assert not codes(answer) & {"stale_source", "unchecked"}
        assert project.rows("SELECT max(city) FROM cities", dialect=dialect) == [["Tromsø"]]
    assert api.profile_column("sales", "amount")["mean"] == 7.25
    assert api.transform_table(**said["mask"])["rows"] == said["masked"]
    assert not (project.workspace / "catalog.damaged").exists()
    for table, arguments in said["imports"].items():
        again = api.import_source(**arguments)
        assert (again["status"], again["table"]) == ("reused", table)
        assert again["columns"] == api.profile_table(table)["columns"] == said["columns"][table]

    assert api.export_query("SELECT * FROM events", "out.csv")["file_name"] == "out_2.csv"
    assert (project.workspace / "exports/out.csv").read_bytes() == b"city\r\nOslo\r\nRome\r\nOslo\r\n"
    api.delete_table("events", confirm=True)
    assert table_names(project) == ["cities", "notes", *saved, "sales"]
    assert leftovers(project.workspace) == []


def test_kept_recipes_and_notes_still_work(make_project, tmp_path):
    kept_workspace(2, tmp_path)
    project = make_project(tmp_path)
    project.write("sales.csv", "id,day,amount,city\n1,2025-01-31,3,Bonn\n2,2025-02-01,4,Bonn\n")
    assert [table["name"] for table in project.api.refresh_tables()["tables"]] == ["sales", "paid", "paid_once"]
    assert project.rows("SELECT * FROM paid_once") == [["Bonn", "3.0"]]
    assert project.api.profile_table("paid")["user_note"] == "Only what was paid."
    assert project.api.profile_column("sales", "amount")["user_note"] == "In euros."


def test_reading_and_a_killed_upgrade_leave_format_1(make_project, tmp_path):
    kept_workspace(1, tmp_path)
    project = make_project(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, project.workspace]).returncode not in (0, 1)
    assert "user_note" not in project.api.profile_table("sales")
    assert (len(project.rows(OWED)), formats(project)) == (2, [(1,)])
    project.api.set_note("sales", "Kept.")
    assert (len(project.rows(OWED)), formats(project)) == (2, [(FORMAT_VERSION,)])


def test_two_servers_upgrade_at_once(make_project, tmp_path):
    kept_workspace(1, tmp_path)
    one, other = make_project(tmp_path), make_project(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(one.api.set_note, "sales", "Kept."), pool.submit(other.api.save_table, "owed", OWED)]
        assert [call.result()["status"] for call in calls] == ["noted", "saved"]
    assert other.api.profile_table("sales")["user_note"] == "Kept."
    assert (len(one.rows("SELECT * FROM owed")), formats(one)) == (2, [(FORMAT_VERSION,)])
