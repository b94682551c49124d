"""TLS and logins reach the clients, and secrets reach nothing else."""

import base64
import json
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.database.servers import open_server
from tests.support import fails
from tests.support.postgres import PASSWORD, certificate
from tests.support.postgres import postgres as start_postgres

COLUMN = {"name": "n", "type": "bigint", "typeSignature": {"rawType": "bigint", "arguments": []}}


def fetch(url, sql="SELECT 1"):
    with closing(open_server(Address.read("db", url))) as db:
        return db.fetch(sql, Deadline(30))


@pytest.mark.postgres
def test_postgres_over_tls_checks_the_certificate(tmp_path):
    with start_postgres() as own:
        url = f"{own.url}?sslmode=verify-full&sslrootcert="
        trusted = own.use_tls()
        assert fetch(f"{url}{trusted}", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == [(True,)]
        with fails("connection_failed", "certificate"):
            fetch(f"{url}{certificate(tmp_path)[0]}")


@pytest.mark.postgres
@pytest.mark.parametrize("login", ["reader:hunter2@{}", "reader@{}?password=hunter2", "reader@{}?password=a&hunter2=b"])
def test_a_wrong_password_says_so_without_showing_it(postgres, login):
    with fails("invalid_setting", "check the login") as raised:
        fetch("postgresql://" + login.format(f"127.0.0.1:{postgres.port}/postgres"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.postgres
def test_a_password_from_the_environment_reaches_no_result_log_or_file(postgres, make_project, monkeypatch, capfd):
    monkeypatch.setenv("WORD", PASSWORD)
    project = make_project(connections=f"db=postgresql://reader:${{env.WORD}}@127.0.0.1:{postgres.port}/postgres")
    results = [
        project.api.save_table("t", "SELECT 1 AS a", connection="db"),
        project.api.export_query("SELECT 1 AS a", "a.csv", connection="db"),
        project.api.export_report("r.html", [{"title": "A", "sql": "SELECT 1", "connection": "db"}]),
        project.api.profile_table("t"),
    ]
    project.api.close()
    files = [file.read_bytes() for file in project.workspace.rglob("*") if file.is_file()]
    assert "s3cr" not in str([results, capfd.readouterr(), files])


@pytest.mark.parametrize("scheme", ["postgresql", "trino"])
@pytest.mark.parametrize(
    "rest",
    [
        "u:hunter2/x@127.0.0.1/d",
        "u:1/hunter2@127.0.0.1/d",
        "u:x@hunter2@127.0.0.1/d",
        "u:x?hunter2@127.0.0.1/d",
        "u:x#hunter2@127.0.0.1/d",
        "u:hunter2%zz@127.0.0.1/d",
        "u:hunter2 x@127.0.0.1/d",
        "u:hunter2",
        "u:hunter2@[::1/d",
        "127.0.0.1/d?password=x&hunter2",
    ],
)
def test_a_malformed_url_is_refused_without_any_part_of_it(scheme, rest):
    with fails("invalid_setting", "percent-encode") as raised:
        Address.read("db", f"{scheme}://{rest}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "rest",
    ["", "/d?host=/run/postgresql", "u:p%40:!$@[::1]:5432,db-2.example.com:5433/d?options=-c%20a=b&sslmode=require"],
)
def test_libpq_s_other_forms_are_accepted(rest):
    assert Address.read("db", f"postgres://{rest}").url == f"postgres://{rest}"


@pytest.mark.parametrize(
    ("rest", "phrase"),
    [
        ("u@127.0.0.1/SYST%45M/runtime", "catalog system"),
        ("u:hunter2@127.0.0.1?http_scheme=http", "unencrypted"),
        ("u@127.0.0.1?acess_token=hunter2", "only the options"),
        ("u@127.0.0.1?access_token=a%0Ahunter2", "cannot carry"),
        ("u:hunter2@/hive", "one host"),
    ],
)
def test_a_url_that_trino_should_not_get_is_refused(rest, phrase):
    with fails("invalid_setting", phrase) as raised:
        Address.read("db", f"trino://{rest}")
    assert "hunter2" not in str(raised.value)


class Coordinator(BaseHTTPRequestHandler):
    """Gives one row, and then the server's `ending`: a status, and a body in which {} is the login."""

    def reply(self, status, body):
        self.server.seen.append((self.command, self.headers["Authorization"], self.headers["X-Trino-User"]))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def page(self, state, **more):
        self.reply(200, json.dumps({"id": "q", "infoUri": "", "stats": {"state": state}, "columns": [COLUMN]} | more))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.page("RUNNING", data=[[1]], nextUri=f"https://127.0.0.1:{self.server.server_port}/next")

    def do_GET(self):
        if self.server.ending:
            status, body = self.server.ending
            self.reply(status, body.format(self.headers["Authorization"]))
        else:
            self.page("FINISHED")

    def do_DELETE(self):
        self.reply(204, "")

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(tmp_path):
    files, context = certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files)
    with HTTPServer(("127.0.0.1", 0), Coordinator) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.seen, server.ending, server.place = [], None, f"127.0.0.1:{server.server_port}/hive?verify={files[0]}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


LOGINS = [
    ("trino://ann:hunter2%40@{}", "Basic " + base64.b64encode(b"ann:hunter2@").decode()),
    ("trino://ann@{}&access_token=hunter2+a/b==", "Bearer hunter2+a/b=="),
]


@pytest.mark.trino
@pytest.mark.parametrize(("url", "header"), LOGINS)
def test_trino_gets_the_login_over_tls(mock, url, header):
    assert fetch(url.format(mock.place)) == [(1,)]
    assert mock.seen == [("POST", header, "ann"), ("GET", header, "ann")]


@pytest.mark.trino
def test_trino_gets_no_login_if_its_certificate_is_not_trusted(mock):
    with fails("connection_failed", "certificate"):
        fetch(f"trino://ann:hunter2@127.0.0.1:{mock.server_port}")
    assert mock.seen == []


@pytest.mark.trino
@pytest.mark.parametrize(("url", "header"), LOGINS)
@pytest.mark.parametrize(
    ("status", "code"), [(401, "invalid_setting"), (500, "connection_failed"), (200, "connection_failed")]
)
def test_a_failure_in_mid_result_hides_the_login_and_stops_the_query(mock, url, header, status, code):
    mock.ending = status, "<html>Your header was {}"
    with fails(code) as raised:
        fetch(url.format(mock.place))
    assert header.split()[1] not in str(raised.value)
    assert mock.seen[-1] == ("DELETE", header, "ann")
