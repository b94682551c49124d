"""Many callers at once. `benchmarks.load` is the long form."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tabulite_mcp.tools.runtime import pool
from tests.support import ENDLESS, fails, wait_for
from tests.support.load import Questions, run_load
from tests.support.sales import lines
from tests.support.servers import serve

SLOW = "SELECT printf('%.*c', 60, 'a') || 'b' REGEXP '^(a+)+$'"  # It ignores interrupts.


@pytest.mark.slow
def test_mixed_calls_during_imports_and_refreshes_are_all_right(project):
    project.write("big.csv", "".join(lines(50_000)))
    questions = Questions(project.source)
    with serve(project.source, project.workspace) as server:
        outcome = run_load(server, questions, clients=4, calls=100, big="big.csv", rows=50_000)
    assert (outcome.faults, len(outcome.seconds)) == ([], 100)
    assert outcome.imports and questions.chain.version


def narrowed(project, size):
    runtime = project.api._runtime
    runtime.readers = pool.Pool("reader", size, runtime.config, express=1)
    return runtime.readers


@pytest.mark.slow
def test_a_quick_query_passes_when_runaways_hold_every_worker(make_project):
    project = make_project(query_timeout=600)
    readers = narrowed(project, 2)
    with ThreadPoolExecutor(2) as beside:
        runaways = [beside.submit(project.rows, sql) for sql in (SLOW, f"{ENDLESS} SELECT count(*) FROM n")]
        wait_for(lambda: len(readers._all) == 2)
        for number in range(5):
            assert project.rows(f"SELECT {number}") == [[number]]
        assert not any(runaway.done() for runaway in runaways)
        project.api.close()
        for runaway in runaways:
            with fails("worker_failed"):
                runaway.result()


def test_a_query_too_slow_for_its_short_try_still_gets_its_turn(make_project, monkeypatch):
    monkeypatch.setattr(pool, "_EXPRESS_SECONDS", 0.001)
    project = make_project(query_timeout=600)
    readers = narrowed(project, 1)
    with ThreadPoolExecutor(2) as beside:
        beside.submit(project.rows, SLOW)
        (holder,) = wait_for(lambda: set(readers._all))
        waiting = beside.submit(project.rows, f"{ENDLESS} SELECT count(*) FROM (SELECT i FROM n LIMIT 1000000)")
        wait_for(lambda: readers._idle or waiting.done())
        assert not waiting.done()
        holder.process.kill()
        assert waiting.result() == [[1_000_000]]


@pytest.mark.fresh_workers
def test_workers_that_a_burst_left_idle_end(project, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0.2)
    before = set(psutil.Process().children())
    with ThreadPoolExecutor(3) as burst:
        assert list(burst.map(project.rows, ["SELECT 1"] * 3)) == [[[1]]] * 3
    wait_for(lambda: set(psutil.Process().children()) <= before)
    assert project.rows("SELECT 2") == [[2]]


def test_a_warm_pool_replaces_its_used_worker_once(project, monkeypatch):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0.1)
    readers = project.api._runtime.readers
    readers.warm()
    (used,) = readers._idle
    assert project.rows("SELECT 1") == [[1]]
    wait_for(lambda: used.process.poll() is not None)
    assert len(readers._idle) == 1
    assert readers._reaper is None


@pytest.mark.parametrize("is_used", [True, False])
def test_a_worker_that_dies_while_idle_fails_no_call(project, is_used):
    readers = project.api._runtime.readers
    readers.warm()
    if is_used:
        assert project.rows("SELECT 1") == [[1]]
    (idle,) = readers._idle
    psutil.Process(idle.process.pid).suspend()  # So it looks alive, and the request reaches its pipe.
    with ThreadPoolExecutor(1) as beside:
        answer = beside.submit(project.rows, "SELECT 2")
        wait_for(lambda: not readers._idle)
        idle.process.kill()
        assert answer.result() == [[2]]


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_an_idle_reader_lets_go_of_a_deleted_table(project):
    project.load("t.csv", "a,b\n1,x\n")
    project.rows("SELECT * FROM t", dialect="duckdb")
    (reader,) = project.api._runtime.readers._idle

    def open_copies():
        return [link for link in Path(f"/proc/{reader.process.pid}/fd").iterdir() if ".duckdb" in str(link.resolve())]

    assert open_copies()
    project.api.delete_table("t", confirm=True)
    wait_for(lambda: not open_copies())
