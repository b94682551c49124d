"""Nothing is left running, and a server that fails never gives part of a result."""

import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.database.servers import open_server
from tests.support import fails, wait_for
from tests.support.postgres import postgres as start_postgres
from tests.support.servers import serve

ENDLESS_ROWS = {
    "postgresql": "SELECT generate_series(1, 1000000000000) AS n",
    "trino": "SELECT a + b + c AS n FROM unnest(sequence(1, 9999)) x (a), unnest(sequence(1, 9999)) y (b), "
    "unnest(sequence(1, 9999)) z (c)",
}


@pytest.fixture
def marker(server):
    """Text by which to find this test's queries. Any that a failure leaves are killed."""
    text = f"m{uuid.uuid4().hex}"
    yield text
    for query in server.running(text):
        server.kill(query)


@pytest.fixture
def slow(server, marker):
    """A query that sends nothing for a long time."""
    if server.engine == "postgresql":
        return f"SELECT pg_sleep(600) AS {marker}"
    return f"SELECT sum(n) AS {marker} FROM ({ENDLESS_ROWS['trino']})"


def opened(url):
    return closing(open_server(Address.read("db", url)))


def test_the_server_itself_enforces_the_deadline(server, slow, marker, monkeypatch):
    with opened(server.url) as db:
        if server.engine == "trino":  # The client would otherwise give up first.
            http = db._http
            monkeypatch.setattr(db, "_http", lambda _: http(Deadline(60)))
        with fails("timeout", "1 s"):
            db.fetch(slow, Deadline(1))
        assert db.fetch("SELECT 1", Deadline(60)) == [(1,)]
    assert not server.running(marker)


def test_a_call_that_times_out_leaves_nothing(server, slow, marker, make_project):
    with fails("timeout"):
        make_project(connections=f"db={server.url}", query_timeout=2).rows(slow, connection="db")
    wait_for(lambda: not server.running(marker), 10)


def test_a_capped_result_does_not_fetch_the_rest(server, remote, marker):
    result = remote.api.query_sql(
        f"SELECT n AS {marker} FROM ({ENDLESS_ROWS[server.engine]}) t", limit=3, connection="db"
    )
    assert (result["row_count"], result["truncated"]) == (3, True)
    wait_for(lambda: not server.running(marker), 10)


@pytest.mark.parametrize("tool", ["query_sql", "export_query", "save_table"])
def test_a_cancelled_call_leaves_nothing_and_can_be_made_again(server, slow, marker, tmp_path, tool):
    arguments = {"sql": slow, "connection": "db"} | ({"name": "t"} if tool == "save_table" else {})
    with serve(tmp_path, transport="stdio", connections=f"db={server.url}", query_timeout=40) as ours:
        for _ in range(2):
            task = ours.client.portal.start_task_soon(ours.client.session.call_tool, tool, arguments)
            wait_for(lambda: server.running(marker), 30)
            task.cancel()
            wait_for(lambda: not server.running(marker), 10)


@pytest.mark.parametrize("victim", ["workers", "parent"])
def test_a_killed_process_leaves_nothing(server, slow, marker, tmp_path, victim):
    with serve(tmp_path, transport="stdio", connections=f"db={server.url}") as ours:
        arguments = {"sql": slow, "connection": "db"}
        ours.client.portal.start_task_soon(ours.client.session.call_tool, "export_query", arguments)
        wait_for(lambda: server.running(marker), 30)
        for process in ours.process.children() if victim == "workers" else [ours.process]:
            process.kill()
        wait_for(lambda: not server.running(marker), 10)


def test_a_query_killed_in_mid_result_leaves_no_file(server, make_project, marker):
    project = make_project(connections=f"db={server.url}", export_timeout=30)
    sql = f"SELECT n AS {marker} FROM ({ENDLESS_ROWS[server.engine]}) t"
    with ThreadPoolExecutor(1) as background:
        export = background.submit(project.api.export_query, sql, "part.csv", connection="db")
        wait_for(lambda: any(file.stat().st_size for file in project.workspace.rglob("partial")), 30)
        server.kill(*server.running(marker))
        with fails("connection_failed", "Try again"):
            export.result()
    assert not list(project.workspace.rglob("part*"))


@pytest.mark.postgres
def test_a_server_that_dies_in_mid_result_is_an_error_and_is_used_again_when_it_is_back():
    with start_postgres() as own, opened(own.url) as db:
        with fails("connection_failed", "Try again"), db.run(ENDLESS_ROWS["postgresql"], Deadline(60)) as running:
            own.stop()
            sum(1 for _ in running.rows)
        own.start()
        assert db.fetch("SELECT 1", Deadline(60)) == [(1,)]


@pytest.mark.postgres
def test_a_server_that_hangs_in_mid_query_is_given_up(postgres):
    with opened(postgres.url) as db:
        backend = psutil.Process(db.fetch("SELECT pg_backend_pid()", Deadline(30))[0][0])
        backend.suspend()
        try:
            with fails("connection_failed", "stopped answering", "Try again"):
                db.fetch("SELECT 1", Deadline(0.2))
        finally:
            backend.resume()
        assert db.fetch("SELECT current_setting('transaction_read_only')", Deadline(30)) == [("on",)]


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["postgresql", "trino"])
def test_a_server_that_never_answers_is_a_failed_connection(make_project, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project = make_project(connections=f"db={scheme}://u@127.0.0.1:{silent.getsockname()[1]}/d", query_timeout=4)
        with fails("connection_failed", "Try again"):
            project.rows("SELECT 1", connection="db")
