"""A few of the moments of `benchmarks/faults.py`, and what the next process makes of a kill's debris."""

import shutil
import time
from contextlib import closing

import pytest

from tests.support import outside, table_names
from tests.support.audit import leftovers
from tests.support.faults.operations import OPERATIONS
from tests.support.faults.tables import TablesRig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with closing(TablesRig(tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("workspace"), 4000)) as made:
        yield made


@pytest.mark.parametrize(
    ("name", "victim", "share"), [("xlsx", "worker", 0.2), ("replace", "server", 0.7), ("save", "server", 0.6)]
)
@pytest.mark.slow
def test_nothing_is_lost_to_a_kill(rig, name, victim, share):
    seconds = rig.rehearse(OPERATIONS[name])
    rig.kill(OPERATIONS[name], victim, lambda: time.sleep(share * seconds))


def test_a_process_that_only_reads_clears_the_debris(project, make_project):
    project.load("kept.csv", "a,b\n1,x\n")
    project.api.close()
    (copy,), main = project.workspace.glob("columnar/*"), project.workspace / "databases/main.sqlite"
    size = main.stat().st_size
    outside(project, "CREATE TABLE _tabulite_staging_0 AS SELECT zeroblob(1000000)")
    shutil.copy(copy, copy.with_name("stray.v1.duckdb"))
    for folder in (".tmp", "exports"):
        (project.workspace / folder / ".tabulite-dead").mkdir(parents=True)
    (project.workspace / "exports/.tabulite-dead.lock").touch()
    assert len(leftovers(project.workspace)) == 5

    assert table_names(make_project(project.source.parent)) == ["kept"]
    assert leftovers(project.workspace) == []
    assert main.stat().st_size == size
    assert copy.exists()
