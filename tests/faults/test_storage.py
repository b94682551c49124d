"""A workspace that is read-only, or whose disk refuses more. `benchmarks/faults.py --fill` fills a real one."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support import ENDLESS, UNPRIVILEGED, fails, outside, table_names
from tests.support.audit import leftovers
from tests.support.sales import lines

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="The workers are confined by Linux's means."),
    pytest.mark.fresh_workers,
]

MASK = [{"op": "mask", "columns": ["name"], "method": "hash"}]
# Workers load one of these at their start.
# The kernel refuses to write past a size. From the first refusal on, the disk shows as full.
FULL = """
import resource, shutil, signal, sys, types
sys.dont_write_bytecode = True
disk = types.SimpleNamespace(total=1 << 40, free={free})
signal.signal(signal.SIGXFSZ, lambda *_: setattr(disk, "free", 0))
shutil.disk_usage = lambda path: disk
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
"""


@pytest.fixture(scope="module")
def original(make_shared_project):
    project = make_shared_project()
    project.load("people.csv", "name,age\nAda,36\nBo,4\n")
    project.masked = project.api.transform_table("people", MASK)["rows"]
    project.write("other.csv", "a,b\n1,x\n")
    project.api.close()
    outside(project, "PRAGMA schema_version")  # The last connection that may write removes the -wal and -shm files.
    return project


@pytest.fixture
def confined(original, make_project, tmp_path, monkeypatch):
    """Makes a project, on a copy of the original's folders, whose workers first run some code."""
    shutil.copytree(original.source.parent, tmp_path / "root")

    def make(code):
        (tmp_path / "sitecustomize.py").write_text(code, encoding="utf-8")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        return make_project(tmp_path / "root")

    yield make
    set_writable(tmp_path / "root", True)


def set_writable(folder, is_writable):
    for path in (folder, *folder.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222 | 0o200 * is_writable)


def assert_answers(project):
    for dialect in ("sqlite", "duckdb"):
        assert project.rows("SELECT sum(TRY_INTEGER(age)) FROM people", dialect=dialect) == [[40]]
    assert project.api.profile_column("people", "age")["median"] == 20
    assert project.api.import_source("people.csv")["status"] == "reused"


def test_a_read_only_workspace_answers_and_explains_refused_writes(confined, original):
    project = confined(UNPRIVILEGED)
    set_writable(project.workspace, False)
    assert_answers(project)
    assert project.api.transform_table("people", MASK)["rows"] == original.masked
    for call in (
        lambda: project.api.import_source("other.csv"),
        lambda: project.api.delete_table("people", confirm=True),
        lambda: project.api.export_query("SELECT 1"),
        lambda: project.api.save_table("one", "SELECT 1"),
        lambda: project.api.set_note("people", "Staff."),
    ):
        with fails("workspace_error", "read-only", "can still be queried"):
            call()


def test_a_read_only_workspace_shows_what_its_owner_commits(confined):
    project = confined(UNPRIVILEGED)
    folder = project.workspace / "databases"
    set_writable(folder, False)
    assert table_names(project) == ["people"]

    set_writable(folder, True)
    outside(project, "CREATE TABLE checkpointed (a)")
    set_writable(folder, False)
    assert table_names(project) == ["checkpointed", "people"]

    set_writable(folder, True)
    with closing(sqlite3.connect(folder / "main.sqlite", isolation_level=None)) as db:
        db.execute("CREATE TABLE logged (a)")
        (folder / "main.sqlite-shm").unlink()  # As in a backup, which has the log but not its index.
        set_writable(folder, False)
        assert table_names(project) == ["checkpointed", "logged", "people"]


@pytest.mark.slow
def test_a_disk_with_no_room_at_all_still_answers(confined):
    project = confined(FULL.format(free=0, size=0))
    assert_answers(project)
    assert project.rows(f"{ENDLESS} SELECT count(*) FROM (SELECT i FROM n LIMIT 1500000)") == [[1_500_000]]
    with fails("disk_full", "Free some space"):
        project.api.import_source("other.csv")


@pytest.mark.slow
def test_a_disk_that_fills_during_the_work_keeps_nothing_of_it(confined):
    project = confined(FULL.format(free=1 << 39, size=1_000_000))
    project.write("people.csv", "".join(lines(30_000)))
    with fails("disk_full"):
        project.api.import_source("people.csv", replace=True)
    with fails("disk_full"):
        project.api.export_query(f"{ENDLESS} SELECT hex(zeroblob(500)) FROM n")
    assert project.rows("SELECT count(*) FROM people", dialect="duckdb") == [[2]]
    assert leftovers(project.workspace) == []
    assert not list(project.workspace.glob("exports/*"))
