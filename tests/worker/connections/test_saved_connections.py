"""Saved queries on databases, files and a real S3 server on loopback."""

import functools
import http.server
import sqlite3
import threading
from contextlib import closing

import boto3
import duckdb
import pytest
from moto.server import ThreadedMotoServer

from tests.support.saved import client_for, error_of
from tests.support.servers import free_port

LOCAL = """
[connections.crm]
path = "crm.sqlite"
attach = { archive = "old.sqlite" }
setup = "CREATE TEMP VIEW everyone AS SELECT * FROM firms UNION ALL SELECT * FROM archive.firms"
expose_tables = true

[connections.lake]
path = "lake.duckdb"
attach = { archive = "old.duckdb" }
setup = ["CREATE TEMP MACRO twice(x) AS 2 * x"]
expose_tables = true

[connections.parts]
path = "data/*.parquet"
expose_tables = true

[connections.sheet]
path = "data/one.csv"

[queries.firms]
description = "x"
connection = "crm"
sql = "SELECT name FROM everyone WHERE size >= :least"
params.least = { type = "integer" }

[queries.doubled]
description = "x"
connection = "lake"
sql = "SELECT twice(sum(size)) FROM (FROM firms UNION ALL FROM archive.firms) WHERE name <> :name"
params.name = {}

[queries.peek]
description = "x"
connection = "lake"
sql = "FROM 'FOLDER/data/one.csv'"

[queries.part_total]
description = "x"
connection = "parts"
sql = "SELECT sum(n) FROM data WHERE n > :least"
params.least = { type = "integer" }

[queries.sheet_total]
description = "x"
connection = "sheet"
sql = "SELECT sum(TRY_REAL(amount, '1.234,56')) FROM data"
"""
FIRMS = "CREATE TABLE firms (name TEXT, size INTEGER); INSERT INTO firms VALUES ('{}', {})"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    (folder / "data").mkdir()
    (folder / "data" / "one.csv").write_text("item;amount\na;1.000,5\nb;2,25\n", encoding="utf-8")
    for name, firm, size in (("crm", "Acme", 5), ("old", "Bygone", 9)):
        with closing(sqlite3.connect(folder / f"{name}.sqlite")) as db:
            db.executescript(FIRMS.format(firm, size))
        with duckdb.connect(folder / f"{name.replace('crm', 'lake')}.duckdb") as duck:
            duck.execute(FIRMS.format(firm, size))
            duck.execute(f"COPY (SELECT {size} AS n) TO '{folder / 'data' / name}.parquet'")
    with client_for(folder, LOCAL.replace("FOLDER", folder.as_posix())) as client:
        client.folder = folder
        yield client


def test_sqlite_with_an_attachment_and_its_owner_writing(local):
    assert local.call("firms", least=1)["rows"] == [["Acme"], ["Bygone"]]
    with closing(sqlite3.connect(local.folder / "crm.sqlite", timeout=0)) as db:
        db.executescript("BEGIN EXCLUSIVE; INSERT INTO firms VALUES ('New', 70); COMMIT")
    assert local.call("firms", least=10)["rows"] == [["New"]]
    assert local.call("list_tables")["tables"] == []


def test_duckdb_with_an_attachment_and_its_owner_writing(local):
    assert local.call("doubled", name="x' OR 1=1")["rows"] == [[28]]
    with duckdb.connect(local.folder / "lake.duckdb") as duck:
        duck.execute("INSERT INTO firms VALUES ('New', 1)")
        error = error_of(local, "doubled", name="")
        assert (error["code"], error["message"].endswith("A retry may help.")) == ("connection_failed", True)
    assert local.call("doubled", name="Acme")["rows"] == [[20]]


def test_external_access_is_off(local):
    assert error_of(local, "peek")["code"] in ("read_only", "sql_error")


def test_fixed_files(local):
    assert local.call("part_total", least=5)["rows"] == [[9]]
    assert local.call("sheet_total")["rows"] == [[1002.75]]


@pytest.mark.parametrize(
    ("name", "tables", "columns"),
    [
        ("crm", ["archive.firms", "everyone", "firms"], [("name", "TEXT"), ("size", "INTEGER")]),
        ("lake", ["archive.firms", "firms"], [("name", "VARCHAR"), ("size", "INTEGER")]),
        ("parts", ["data"], [("n", "INTEGER"), ("source_file", "VARCHAR")]),
    ],
)
def test_a_connection_exposes_its_tables(local, name, tables, columns):
    assert sorted(table["name"] for table in local.call(f"{name}_tables")["tables"]) == tables
    assert [tuple(column.values()) for column in local.call(f"{name}_columns", table=tables[-1])["columns"]] == columns
    assert error_of(local, f"{name}_columns", table="x'; --")["code"] == "unknown_table"
    assert error_of(local, "sheet_tables")["code"] == "unknown_tool"


SECRET = "very/secret+7Qx"
REMOTE = """
[connections.{name}]
path = "{path}"
external_access = true
{storage}

[queries.{name}]
description = "x"
connection = "{name}"
sql = "SELECT sum(TRY_INTEGER(n)) FROM data"
"""


@pytest.fixture
def s3():
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    keys = {"aws_access_key_id": "k", "aws_secret_access_key": "s"}
    with closing(boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)) as store:
        store.create_bucket(Bucket="lake")
        for number in (1, 2):
            store.put_object(Bucket="lake", Key=f"2025/part{number}.csv", Body=f"n,m\n{number},x\n10,y\n".encode())
    yield endpoint
    server.stop()


@pytest.fixture
def web(tmp_path):
    (tmp_path / "n.csv").write_text("n,m\n4,x\n5,y\n", encoding="utf-8")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_remote_files_and_their_secrets(tmp_path, s3, web, monkeypatch, capfd):
    monkeypatch.setenv("LAKE_SECRET", SECRET)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    storage = f'storage = {{ key = "k", secret = "${{env.LAKE_SECRET}}", endpoint_url = "{s3}" }}'
    entries = {
        "parts": ("s3://lake/2025/*.csv", storage),
        "one": ("s3://lake/2025/part2.csv", storage),
        "page": (f"{web}/n.csv?token=${{env.LAKE_SECRET}}", ""),
        "no_object": ("s3://lake/${env.LAKE_SECRET}.csv", storage),
        "no_page": (f"{web}/gone.csv?token=${{env.LAKE_SECRET}}", ""),
    }
    text = "".join(REMOTE.format(name=name, path=path, storage=storage) for name, (path, storage) in entries.items())
    with client_for(tmp_path, text) as client:
        results = [client.call(name) for name in ("parts", "one", "page")]
        errors = [error_of(client, name) for name in ("no_object", "no_page")]
    assert [result["rows"] for result in results] == [[[23]], [[12]], [[9]]]
    assert [(error["code"], "***" in error["message"]) for error in errors] == [("connection_failed", True)] * 2
    assert "7Qx" not in str([results, errors, capfd.readouterr()])
    assert not list((tmp_path / "workspace").rglob("*.csv"))
