"""A kill, a changing file or a full disk leaves no half table and no half file."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tabulite_mcp.common.workspace import Workspace
from tests.support import BEST_CHANNEL, ENDLESS, best_channel, fails, outside, table_names, wait_for
from tests.support.sales import lines
from tests.support.servers import serve

ROWS = 150_000
SMALL = "a,b\n1,x\n"
# Workers load this at their start. It shows them a disk of 4 MB that holds only the workspace.
SMALL_DISK = """
import pathlib, shutil, types

def disk_usage(path):
    used = sum(file.stat().st_size for file in pathlib.Path({workspace!r}).rglob("*") if file.is_file())
    return types.SimpleNamespace(total=4_000_000, used=used, free=4_000_000 - used)

shutil.disk_usage = disk_usage
"""


@pytest.fixture(scope="module")
def sales():
    return "".join(lines(ROWS))


def staging_tables(project):
    with suppress(sqlite3.OperationalError):
        return outside(project, "SELECT name FROM sqlite_master WHERE name GLOB '_tabulite_staging*'")


def partial_exports(project):
    return [file for file in project.workspace.glob("exports/.*/*") if file.stat().st_size]


def started_since(before, role):
    return [child for child in set(psutil.Process().children()) - before if child.cmdline()[-1] == role]


@pytest.mark.fresh_workers
@pytest.mark.slow
def test_a_killed_writer_leaves_the_old_table_and_the_same_call_succeeds(project, sales):
    before = set(psutil.Process().children())
    project.load("sales.csv", SMALL)
    (writer,) = started_since(before, "writer")
    with ThreadPoolExecutor(1) as beside:
        call = beside.submit(project.load, "sales.csv", sales, replace=True)
        wait_for(lambda: staging_tables(project))
        writer.kill()
        with fails("worker_failed"):
            call.result()
    assert table_names(project) == ["sales"]
    assert project.rows("SELECT * FROM sales") == [["1", "x"]]
    assert staging_tables(project) == []

    assert project.api.import_source("sales.csv", replace=True)["row_count"] == ROWS
    assert project.rows(BEST_CHANNEL) == [best_channel(project.source / "sales.csv")]
    assert outside(project, "PRAGMA integrity_check") == [("ok",)]
    assert len(list((project.workspace / "columnar").iterdir())) == 1


def test_the_staging_table_of_a_living_writer_is_neither_read_nor_swept(project):
    project.load("small.csv", SMALL)
    with Workspace(project.workspace).write_lock():
        outside(project, "CREATE TABLE _tabulite_staging_0 (a)")
        with fails("read_only"):
            project.rows("SELECT count(*) FROM _tabulite_staging_0")
        assert project.api.import_source("small.csv")["status"] == "reused"
    assert staging_tables(project) == [("_tabulite_staging_0",)]


@pytest.mark.slow
def test_a_killed_server_leaves_no_process_table_or_file(project, sales):
    project.write("sales.csv", sales)
    with serve(project.source, project.workspace, transport="stdio") as server:
        start, call = server.client.portal.start_task_soon, server.client.session.call_tool
        start(call, "export_query", {"sql": f"{ENDLESS} SELECT i FROM n"})
        wait_for(lambda: partial_exports(project))
        start(call, "import_source", {"path": "sales.csv"})
        wait_for(lambda: staging_tables(project))
        workers = server.process.children()
        server.process.kill()

    def is_gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(is_gone, workers)))
    assert table_names(project) == []
    assert not list((project.workspace / "exports").iterdir())
    assert staging_tables(project) == []
    assert project.load("small.csv", SMALL)["status"] == "imported"
    project.api.close()
    assert not list((project.workspace / ".tmp").iterdir())


@pytest.mark.fresh_workers
def test_a_killed_export_leaves_no_file(project):
    before = set(psutil.Process().children())
    with ThreadPoolExecutor(1) as beside:
        call = beside.submit(project.api.export_query, f"{ENDLESS} SELECT i FROM n", "out.csv")
        wait_for(lambda: partial_exports(project))
        assert not (project.workspace / "exports/out.csv").exists()
        started_since(before, "reader")[0].kill()
        with fails("worker_failed"):
            call.result()
    assert not list((project.workspace / "exports").iterdir())


def test_a_file_that_changes_or_vanishes_during_import_is_refused(project):
    def rewrite_in_disguise(file):
        status = file.stat()
        file.write_text(SMALL.replace("x", "y"), encoding="utf-8")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    for change in (lambda file: file.write_text(SMALL + "2,y\n", encoding="utf-8"), rewrite_in_disguise, os.unlink):
        file = project.write("moving.csv", SMALL)
        with ThreadPoolExecutor(1) as beside:
            with Workspace(project.workspace).write_lock():
                before = set(project.workspace.glob(".tmp/*"))
                call = beside.submit(project.api.import_source, "moving.csv")
                wait_for(lambda known=before: set(project.workspace.glob(".tmp/*")) - known)  # Its scratch folder.
                change(file)
            with fails("source_changed", "moving.csv"):
                call.result()
        assert not list(project.workspace.glob("columnar/*"))
        assert not staging_tables(project)
    assert table_names(project) == []


@pytest.mark.fresh_workers
@pytest.mark.slow
def test_work_stops_before_the_disk_is_full(project, sales, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SMALL_DISK.format(workspace=str(project.workspace)), encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    project.load("small.csv", SMALL)
    with fails("disk_full", "Free some space"):
        project.api.export_query(f"{ENDLESS} SELECT i, hex(zeroblob(50)) FROM n LIMIT 50000")
    assert not list((project.workspace / "exports").iterdir())
    with fails("disk_full"):
        project.load("sales.csv", sales)
    assert project.api.export_query("SELECT * FROM small")["row_count"] == 1
    assert outside(project, "SELECT name FROM _tabulite_manifest") == [("small",)]
