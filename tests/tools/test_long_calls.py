"""Progress, `running`, joining and cancellation. Holding the write lock keeps an import under way."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

import psutil
import pytest

from tabulite_mcp.common.config import load_config
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.server import build_server
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.runtime.calls import Runtime
from tests.support import ENDLESS, outside, table_names, wait_for
from tests.support.servers import ToolFailed, connect, serve


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


@pytest.fixture(scope="module")
def runtime(shared):
    with closing(Runtime(load_config(shared.source, shared.workspace))) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def impatient(runtime):
    with connect(build_server(runtime, BUILT_IN, patience=0.05)) as client:
        yield client


@pytest.fixture(scope="module")
def server(shared):
    with serve(shared.source, shared.workspace, query_timeout="10m") as server:
        yield server


@pytest.fixture
def write_lock(shared):
    return Workspace(shared.workspace).write_lock()


@contextmanager
def busy_exporters(runtime):
    turns = runtime.exporters._turns
    held = [turns.join() for _ in range(3)]
    try:
        yield
    finally:
        for turn in held:
            turns.leave(turn)


def abandon(impatient, runtime, obstacle, tool, **arguments):
    """Start long work and let it finish, without collecting its result."""
    with obstacle:
        assert impatient.once(tool, **arguments)["status"] == "running"
    wait_for(lambda: all(job.future.done() for job in runtime.jobs._jobs.values()))


def test_a_long_import_answers_running_and_the_same_call_collects_it(shared, impatient, write_lock):
    shared.write("slow.csv", "a,b\n1,slow\n")
    with write_lock:
        for _ in range(3):
            result = impatient.once("import_source", path="slow.csv")
            assert result["status"] == "running"
            assert "Repeat" in result["note"]
        assert "slow" not in table_names(shared)
    wait_for(lambda: "slow" in table_names(shared))
    assert impatient.call("import_source", path="slow.csv")["status"] == "imported"
    assert impatient.call("import_source", path="slow.csv")["status"] == "reused"


def test_a_repeated_export_joins_and_writes_one_file(shared, impatient):
    arguments = {"sql": f"{ENDLESS} SELECT i FROM n LIMIT 200000", "file_name": "joined.csv"}
    assert impatient.once("export_query", **arguments)["status"] == "running"
    assert impatient.call("export_query", **arguments)["row_count"] == 200_000
    assert [file.name for file in shared.workspace.glob("exports/joined*")] == ["joined.csv"]


def test_a_failure_after_running_is_collected_too(shared, impatient, write_lock):
    shared.write("contested.csv", "a,b\n1,contested\n")
    with write_lock:
        assert impatient.once("import_source", path="contested.csv", table="contested")["status"] == "running"
        outside(shared, "CREATE TABLE contested (x)")
    with pytest.raises(ToolFailed, match="table_exists"):
        impatient.call("import_source", path="contested.csv", table="contested")


def test_an_uncollected_import_is_forgotten_once_its_table_is_replaced(shared, impatient, runtime, write_lock):
    shared.write("outdated.csv", "a,b\n1,outdated\n")
    shared.write("usurper.csv", "a,b\n1,usurper\n")
    abandon(impatient, runtime, write_lock, "import_source", path="outdated.csv")
    impatient.call("import_source", path="usurper.csv", table="outdated", replace=True)
    table = impatient.call("import_source", path="outdated.csv")["table"]
    assert shared.rows(f"SELECT b FROM {table}") == [["outdated"]]


def test_an_uncollected_diff_is_forgotten_once_a_table_is_replaced(shared, impatient, runtime):
    shared.load("before.csv", "a,b\n1,diffed\n")
    shared.load("after.csv", "a,b\n1,diffed\n2,diffed\n")
    abandon(impatient, runtime, busy_exporters(runtime), "diff_tables", left="before", right="after")
    shared.write("after.csv", "a,b\n1,diffed\n2,diffed\n3,diffed\n")
    impatient.call("import_source", path="after.csv", table="after", replace=True)
    assert impatient.call("diff_tables", left="before", right="after")["added"] == 2


def test_an_uncollected_deletion_is_forgotten_once_the_table_is_back(shared, impatient, runtime, write_lock):
    shared.write("back.csv", "a,b\n1,back\n")
    impatient.call("import_source", path="back.csv")
    abandon(impatient, runtime, write_lock, "delete_table", table="back", confirm=True)
    impatient.call("import_source", path="back.csv")
    assert impatient.call("delete_table", table="back", confirm=True)["status"] == "deleted"
    assert "back" not in table_names(shared)


def test_a_query_ends_within_the_callers_patience(runtime):
    with connect(build_server(runtime, BUILT_IN)) as patient:
        patient.once("query_sql", sql="SELECT 1")
    with (
        connect(build_server(runtime, BUILT_IN, patience=2.3)) as client,
        pytest.raises(ToolFailed, match=r"limit of 0\.\d+ s"),
    ):
        client.once("query_sql", sql=f"{ENDLESS} SELECT count(*) FROM n")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_progress_is_reported_and_rises(shared, server, write_lock, mode):
    shared.write(f"{mode}.csv", f"a,b\n1,{mode}\n")
    reports = []

    async def note(done, total, message):
        reports.append((done, total, message))

    with connect(f"http://127.0.0.1:{server.port}/mcp", mode=mode) as client, ThreadPoolExecutor(1) as beside:
        with write_lock:
            call = beside.submit(client.raw, "import_source", {"path": f"{mode}.csv"}, progress_callback=note)
            wait_for(lambda: len(reports) > 1 and reports[-1][1:] == (100, "Waiting for other writers"), 20)
        assert json.loads(call.result().content[0].text)["status"] == "imported"
    figures = [done for done, _, _ in reports]
    assert figures == sorted(set(figures))


def test_an_import_goes_on_after_a_disconnect(shared, server, write_lock):
    shared.write("forsaken.csv", "a,b\n1,forsaken\n")
    with write_lock, connect(f"http://127.0.0.1:{server.port}/mcp") as client:
        started = []

        async def note(*report):
            started.append(report)

        call = partial(client.session.call_tool, "import_source", {"path": "forsaken.csv"}, progress_callback=note)
        task = client.portal.start_task_soon(call)
        wait_for(lambda: started)
        task.cancel()
    wait_for(lambda: "forsaken" in table_names(shared))


def test_cancelling_stops_even_a_query_that_ignores_interrupts(server):
    def spent(worker):
        with suppress(psutil.Error):
            return worker.cpu_times().user

    server.client.once("query_sql", sql="SELECT 1")
    before = {worker: spent(worker) for worker in server.process.children()}
    sql = "SELECT printf('%.*c', 60, 'a') || 'b' REGEXP '^(a+)+$'"
    task = server.client.portal.start_task_soon(server.client.session.call_tool, "query_sql", {"sql": sql})
    (busy,) = wait_for(lambda: [worker for worker in before if spent(worker) > before[worker] + 0.3])
    task.cancel()
    wait_for(lambda: not busy.is_running())
    assert server.client.once("query_sql", sql="SELECT 2")["rows"] == [[2]]
