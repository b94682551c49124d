"""Remote connections: tables as Spark writes them, and each way that a server can refuse."""

import http.server
import threading
from contextlib import closing

import boto3
import duckdb
import pytest
from moto.server import ThreadedMotoServer

from tests.support.saved import client_for, error_of
from tests.support.servers import free_port

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
SECRET = "very/secret+7Qx"
ENTRY = """
[connections.{name}]
path = "{path}"
external_access = true
storage = {{ {storage} }}

[queries.{name}]
description = "x"
connection = "{name}"
sql = "SELECT sum(n) FROM data"
"""
# Each Parquet file holds one number, so a sum tells which files were read.
PARQUET = {
    "out/t.parquet/part-0.snappy.parquet": 1,
    "out/t.parquet/part-1.snappy.parquet": 2,
    "out/t.parquet/_temporary/0/part-2.snappy.parquet": 4,
    "out/by_year.parquet/_year=2025/part-0.parquet": 8,
    "out/single.parquet": 16,
    "out/old/deep.parquet": 32,
}
OTHERS = ["out/t.parquet/", "out/t.parquet/_SUCCESS", "out/t.parquet/._SUCCESS.crc", "out/t.parquet/.part-0.crc"]
SUMS = {
    "out/**/*.parquet": 59,
    "out/**": 59,
    "out/*.parquet": 27,
    "*/*.parquet": 27,
    "out/*.parquet/*.parquet": 3,
    "out/t.parquet/*": 3,
    "out/t.parquet/part-?.snappy.parquet": 3,
    "out/t.parquet": 3,
    "out/t.parquet/": 3,
    "out/single.parquet": 16,
}
ADVICE = {401: "credentials are missing", 403: "Access is denied", 500: "server's own", 503: "server's own"}
REFUSALS = {
    **{f"WEB/{status}/a.csv?token=7Qx": (f"HTTP {status}", advice) for status, advice in ADVICE.items()},
    **{
        f"s3://{status}/{key}": (f"HTTP {status}", advice)
        for status, advice in ADVICE.items()
        for key in ("a.csv", "2025/*.csv")
    },
    "WEB/404/a.csv?token=7Qx": ("no such file",),
    "s3://gone/a.csv": ("bucket does not exist",),
    "s3://gone/*.csv": ("bucket does not exist",),
    "s3://lake/a.csv": ("no such file",),
    "HANGS_UP/a.csv": ("request failed",),
}
NO_MATCH = "s3://lake/none/*.csv"


class Refusing(http.server.BaseHTTPRequestHandler):
    """Answers with the status that the path starts with, and repeats the request's secrets as it does."""

    def do_GET(self):
        if self.path[1:4].isdigit():
            self.send_error(int(self.path[1:4]), f"{self.path} {self.headers['Authorization']}")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def refusing():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    port, file = free_port(), tmp_path_factory.mktemp("parts") / "part.parquet"
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    keys = {"aws_access_key_id": "k", "aws_secret_access_key": "s"}
    with closing(boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)) as store:
        store.create_bucket(Bucket="lake")
        for key, number in PARQUET.items():
            with duckdb.connect() as duck:
                duck.execute(f"COPY (SELECT {number} AS n) TO '{file}'")
            store.put_object(Bucket="lake", Key=key, Body=file.read_bytes())
        for key in OTHERS:
            store.put_object(Bucket="lake", Key=key, Body=b"")
    yield endpoint
    server.stop()


@pytest.fixture(scope="module")
def client(tmp_path_factory, lake, refusing):
    paths = [*(f"s3://lake/{path}" for path in SUMS), *REFUSALS, NO_MATCH]
    text = ""
    for number, path in enumerate(paths):
        endpoint = refusing if path[5].isdigit() else lake
        storage = f'key = "k7Qx", secret = "${{env.LAKE_SECRET}}", endpoint_url = "{endpoint}"'
        if not path.startswith("s3:"):
            storage = 'authorization = "Bearer ${env.LAKE_SECRET}"'
        address = path.replace("WEB", refusing).replace("HANGS_UP", refusing)
        text += ENTRY.format(name=f"q{number}", path=address, storage=storage)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAKE_SECRET", SECRET)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with client_for(tmp_path_factory.mktemp("remote"), text) as client:
            client.query_of = {path: f"q{number}" for number, path in enumerate(paths)}
            yield client


@pytest.mark.parametrize(("path", "total"), SUMS.items())
def test_a_folder_named_as_a_file_stands_for_its_parts(client, path, total):
    result = client.call(client.query_of[f"s3://lake/{path}"])
    assert (result["rows"], result.get("warnings")) == ([[total]], None)


@pytest.mark.parametrize(("path", "phrases"), REFUSALS.items())
def test_each_failure_has_its_own_message_and_no_secret(client, path, phrases):
    error = error_of(client, client.query_of[path])
    assert error["code"] == "connection_failed"
    assert all(phrase in error["message"] for phrase in phrases), error["message"]
    assert "7Qx" not in error["message"]


def test_a_glob_that_matches_nothing_names_itself(client):
    error = error_of(client, client.query_of[NO_MATCH])
    assert (error["code"], NO_MATCH in error["message"]) == ("source_not_found", True)
