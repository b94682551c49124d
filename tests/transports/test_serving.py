"""The real server process, and real MCP clients."""

import http.client
import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from tabulite_mcp.tools.builtin import TOOLS
from tests.support import BEST_CHANNEL, SAMPLES, best_channel
from tests.support.servers import connect, serve

READ_ONLY = {
    "list_sources",
    "inspect_source",
    "list_tables",
    "find_values",
    "profile_table",
    "profile_column",
    "sample_table",
    "query_sql",
}
WRITING = {"import_source", "export_query", "transform_table", "validate_table", "diff_tables", "delete_table"}
WRITING |= {"save_table", "refresh_tables", "set_note", "export_report"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    (root / "source").mkdir()
    for name in ("sales.csv", "customers.csv"):
        shutil.copy(SAMPLES / name, root / "source")
    with serve(root / "source", root / "workspace") as server:
        server.client.call("import_source", path="customers.csv")
        yield server


@pytest.fixture(scope="module")
def container_server(tmp_path_factory):
    root = tmp_path_factory.mktemp("container")
    with serve(root / "source", root / "workspace", host="0.0.0.0") as server:
        yield server


@pytest.fixture(scope="module", params=["auto", "legacy"])
def client(server, request):
    with connect(f"http://127.0.0.1:{server.port}/mcp", mode=request.param) as client:
        assert (client.session.protocol_version >= "2026") == (request.param == "auto")
        yield client


@pytest.fixture(scope="module")
def tools(client):
    return {tool.name: tool for tool in client.portal.call(client.session.list_tools).tools}


def send(server, method, path, headers, body=None):
    base = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        connection.request(method, path, body, base | headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def error_of(result):
    assert result.is_error
    (content,) = result.content
    document = json.loads(content.text)
    assert list(document) == ["error"]
    assert list(document["error"]) == ["code", "message"]
    return document["error"]


def test_the_main_job_takes_two_calls(client):
    imported = client.once("import_source", path="sales.csv")
    revenue = next(column for column in imported["columns"] if column["name"] == "revenue")
    assert (revenue["logical_type"], revenue["recommended_cast"]) == ("REAL", "TRY_REAL(revenue)")
    assert revenue["nulls"] > revenue["invalid"] > 0
    assert "warnings" not in imported
    assert client.once("query_sql", sql=BEST_CHANNEL)["rows"] == [best_channel(SAMPLES / "sales.csv")]


def test_the_samples_join(server):
    rows = server.client.once("import_source", path="sales.csv")["row_count"]
    joined = server.client.once("query_sql", sql="SELECT count(*) FROM sales JOIN customers USING (customer_id)")
    assert joined["rows"] == [[rows]]


def test_the_main_job_over_stdio(tmp_path):
    with serve(SAMPLES, tmp_path, transport="stdio") as server:
        assert server.client.once("import_source", path="sales.csv")["status"] == "imported"
        assert server.client.once("query_sql", sql=BEST_CHANNEL)["rows"] == [best_channel(SAMPLES / "sales.csv")]
        assert server.client.raw("query_sql", {"sql": "SELECT CAST(x'eda080' AS TEXT)"}).is_error
        assert server.client.once("query_sql", sql="SELECT 'é𝄞'")["rows"] == [["é𝄞"]]
        processes = [server.process, *server.process.children()]
    assert not psutil.wait_procs(processes, 20)[1]
    assert not list((tmp_path / ".tmp").iterdir())


def test_it_listens_on_loopback_only(server):
    listening = [item.laddr.ip for item in server.process.net_connections() if item.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]


def test_health(server):
    status, body, _ = send(server, "GET", "/health", {})
    assert (status, json.loads(body)["status"]) == (200, "ok")


def test_a_call_needs_no_session(server):
    params = {"name": "query_sql", "arguments": {"sql": "SELECT 6 * 7"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    status, body, headers = send(server, "POST", "/mcp", {"MCP-Protocol-Version": "2025-06-18"}, request)
    assert status == 200
    assert "[[42]]" in body
    assert "mcp-session-id" not in headers


@pytest.mark.parametrize("which", ["server", "container_server"])
@pytest.mark.parametrize(
    ("method", "path", "usual"), [("GET", "/health", 200), ("POST", "/mcp", 200), ("GET", "/elsewhere", 404)]
)
def test_host_and_origin_are_checked_on_every_route(request, which, method, path, usual):
    server = request.getfixturevalue(which)
    body = '{"jsonrpc":"2.0","id":1,"method":"ping"}' if method == "POST" else None

    def status(**headers):
        return send(server, method, path, headers, body)[0]

    for host in (f"127.0.0.1:{server.port}", "localhost:9000", "localhost", "[::1]:8000"):
        assert status(Host=host, Origin=f"http://{host}") == usual
    for host in ("other.example", f"other.example:{server.port}", "localhost.other.example", "0.0.0.0:8000", ""):
        assert status(Host=host) == 421
    for origin in ("http://other.example", "http://localhost.other.example:8000", "null"):
        assert status(Origin=origin) == 403


@pytest.mark.slow
def test_further_host_names_are_accepted_only_when_set(container_server, tmp_path):
    def status(server, host):
        return send(server, "GET", "/health", {"Host": host})[0]

    assert status(container_server, "host.docker.internal:8000") == 421
    with serve(tmp_path / "source", tmp_path / "workspace", allowed_hosts="host.docker.internal") as server:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        code, text, _ = send(server, "POST", "/mcp", {"Host": "host.docker.internal:8000"}, body)
        assert (code, "import_source" in text) == (200, True)
        hosts = ("localhost", "host.docker.internal", "other.example", "host.docker.internal.other.example")
        assert [status(server, host) for host in hosts] == [200, 200, 421, 421]


@pytest.mark.slow
def test_stdio_stops_on_sigterm_as_a_containers_first_process(tmp_path):
    unshare = ["unshare", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("This user cannot make a PID namespace.")
    flags = ["--stdio", "--source", tmp_path / "source", "--workspace", tmp_path / "workspace"]
    command = [*unshare, sys.executable, "-m", "tabulite_mcp.server", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == 1
            (first,) = psutil.Process(process.pid).children()
            first.terminate()
            assert process.wait(10) == 128 + signal.SIGTERM
        finally:
            process.kill()


def test_annotations_are_honest(tools):
    assert set(tools) >= READ_ONLY | WRITING
    for name in READ_ONLY | WRITING:
        hints = tools[name].annotations
        assert hints.read_only_hint == (name in READ_ONLY)
        assert hints.destructive_hint == (name in ("import_source", "delete_table", "save_table", "refresh_tables"))
        if name in WRITING:
            assert bool(hints.idempotent_hint) == (name not in ("export_query", "export_report", "transform_table"))
        assert hints.open_world_hint is False


def test_the_tool_list_is_small(client):
    listed = client.portal.call(client.session.list_tools)
    assert listed.next_cursor is None
    assert [tool.name for tool in listed.tools] == list(TOOLS)
    assert len(json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True))) < 19_000


def test_the_server_process_imports_nothing_heavy():
    modules = "tabulite_mcp.server, tabulite_mcp.transports.resources, tabulite_mcp.tools.saved"
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split())
    assert "mcp" in loaded
    assert not loaded & {"duckdb", "sqlglot", "chardet", "pycountry", "xlsxwriter", "fsspec", "langchain_core"}


def test_descriptions_teach_the_essentials(tools, client):
    for text in (tools["query_sql"].description, client.session.instructions):
        for phrase in ("TEXT", "recommended_cast", "denominator", "Aggregate in SQL", "export"):
            assert phrase in text


def test_schemas_are_flat_and_described(tools):
    for tool in tools.values():
        assert tool.title
        assert tool.output_schema is None
        assert tool.input_schema["additionalProperties"] is False
        for field in tool.input_schema["properties"].values():
            assert field["description"]
            assert field["type"] in ("string", "integer", "boolean", "array")
            assert ("items" in field) == (field["type"] == "array")
            assert not {"anyOf", "$ref"} & set(field)


def test_a_result_is_one_compact_text(client):
    result = client.raw("query_sql", {"sql": "SELECT 9223372036854775807 AS n, 'é' AS t"})
    (content,) = result.content
    assert result.structured_content is None
    assert '"columns":["n","t"],"rows":[[9223372036854775807,"é"]]' in content.text


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "phrase"),
    [
        ("query_sql", {"sql": "SELECT 1", "limt": 5}, "invalid_argument", "Did you mean 'limit'?"),
        ("list_tables", {"verbose": None}, "invalid_argument", "no parameter 'verbose'"),
        ("query_sql", {}, "invalid_argument", "needs the parameter 'sql'"),
        ("query_sql", {"sql": "SELECT 1", "limit": 0}, "invalid_argument", "or equal to 1"),
        ("query_sql", {"sql": ["SELECT 1"]}, "invalid_argument", "'sql'"),
        ("query", {"sql": "SELECT 1"}, "unknown_tool", "Did you mean 'query_sql'"),
        ("import_source", {"path": "sale.csv"}, "source_not_found", "Did you mean 'sales.csv'"),
        ("query_sql", {"sql": "DROP TABLE customers"}, "read_only", "delete_table"),
        ("profile_table", {"table": "customer"}, "unknown_table", "Did you mean 'customers'"),
    ],
)
def test_a_failure_is_an_error_document(client, tool, arguments, code, phrase):
    error = error_of(client.raw(tool, arguments))
    assert error["code"] == code
    assert phrase in error["message"]


def test_null_means_not_given(client):
    assert client.once("query_sql", sql="SELECT 1", limit=None, dialect=None)["rows"] == [[1]]


def test_results_and_errors_keep_to_the_size_limit(client):
    result = client.raw("query_sql", {"sql": "SELECT * FROM customers a, customers b"})
    assert 8000 < len(result.content[0].text) <= 10_000
    assert json.loads(result.content[0].text)["truncated"]
    failure = client.raw("profile_table", {"table": "x" * 50_000})
    assert len(failure.content[0].text) <= 10_000
    assert error_of(failure)["code"] == "unknown_table"
    assert "list_tables" in error_of(failure)["message"]
