"""The whole job on a Trino coordinator and two workers, through an MCP client.

It converts the sales file, profiles it, asks the ten questions there and here, exports, cancels, and kills a worker.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.data import ROWS, WORK, sales_file
from benchmarks.harness import MEGABYTE, peak_memory, serve, verdict
from benchmarks.query_speed import OURS, QUESTIONS, agree, customers_file
from tests.support import wait_for
from tests.support.servers import Client, Server, ToolFailed, timed
from tests.support.trino import Trino, cluster

_EXPORTED_ROWS = 5_000_000
# The questions that Trino's dialect spells otherwise. It has no exact median, so that one counts up to the middle.
_IN_TRINO = {
    "filter": QUESTIONS["filter"].replace("'2024-", "DATE '2024-"),
    "monthly trend": "SELECT substr(CAST({order_date} AS varchar), 1, 7), sum({revenue}) FROM sales "
    "GROUP BY 1 ORDER BY 1",
    "median": """
        WITH amounts AS (SELECT channel, {revenue} AS x FROM sales),
        counted AS (SELECT channel, x, count(*) AS n FROM amounts WHERE x IS NOT NULL GROUP BY 1, 2),
        placed AS (
            SELECT channel, x, 2 * sum(n) OVER (PARTITION BY channel ORDER BY x) - sum(n) OVER (PARTITION BY channel)
                AS past_middle
            FROM counted)
        SELECT channel, (min(x) FILTER (WHERE past_middle >= 0) + min(x) FILTER (WHERE past_middle > 0)) / 2
        FROM placed GROUP BY channel ORDER BY channel""",
}
_ENDLESS = "SELECT count(*) FROM sales a, sales b WHERE a.customer < b.product"


def require(condition: object, what: str) -> bool:
    print(f"{'met   ' if condition else 'MISSED'} {what}", flush=True)
    return bool(condition)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MEGABYTE


def convert(file: Path, folder: Path) -> str:
    """Returns the CREATE TABLE that the command prints."""
    command = [Path(sys.executable).with_name("tabulite"), "to-parquet", file, folder / file.stem, "--json"]
    places = ["--source", file.parent, "--workspace", folder / "workspace"]
    seconds, done = timed(partial(subprocess.run, [*command, *places], check=True, capture_output=True))
    print(f"Converted {file.name} in {seconds:.0f} s, to {megabytes(folder / file.stem):.0f} MB.", flush=True)
    return json.loads(done.stdout)["create_table"]


def ask(client: Client, sql: str) -> list[Any]:
    """An answer that takes longer than a client waits comes by way of an export, which goes on between calls."""
    try:
        return client.call("query_sql", sql=sql, connection="lake")["rows"]
    except ToolFailed as failure:
        if '"timeout"' not in str(failure):
            raise
    file = Path(client.call("export_query", sql=sql, file_name="answer.json", connection="lake")["path"])
    return [list(row.values()) for row in json.loads(file.read_text(encoding="utf-8"))]


def profile(client: Client, rows: int) -> bool:
    seconds, there = client.timed("profile_table", table="sales", connection="lake")
    casts = (
        [column["recommended_cast"] for column in result["columns"]]
        for result in (there, client.call("profile_table", table="sales"))
    )
    is_same = next(casts) == next(casts) and there["row_count"] == rows
    return require(is_same, f"the profile, in {seconds:.0f} s, has the local one's rows and casts")


def questions(client: Client) -> list[bool]:
    met = []
    for name, template in QUESTIONS.items():
        here, local = client.timed("query_sql", sql=template.format(**OURS, like="LIKE"))
        there, rows = timed(ask, client, _IN_TRINO.get(name, template).format(**OURS, like="LIKE"))
        met.append(
            require(agree(local["rows"], rows), f"{name}: the same answer, in {there:.1f} s against {here:.1f} s")
        )
    return met


def export(server: Server, rows: int) -> list[bool]:
    wanted = min(rows, _EXPORTED_ROWS)
    sql = f"SELECT * FROM sales WHERE TRY_INTEGER(order_id) <= {wanted}"
    with peak_memory(server.process) as peaks:
        seconds, result = server.client.timed("export_query", sql=sql, file_name="part.csv", connection="lake")
    ids = duckdb.execute(
        "SELECT count(*), count(DISTINCT order_id) FROM read_csv(?, all_varchar = true)", [result["path"]]
    )
    return [
        require(ids.fetchall() == [(wanted, wanted)], f"the export has its {wanted:,} rows, in {seconds:.0f} s"),
        verdict("the export's largest process, MB", max(peaks.values()), 300),
    ]


def running(trino: Trino) -> int:
    return trino.admin("SELECT count(*) FROM system.runtime.queries WHERE user = 'reader' AND state = 'RUNNING'")[0][0]


def cancel(client: Client, trino: Trino) -> bool:
    call = partial(client.session.call_tool, "query_sql", {"sql": _ENDLESS, "connection": "lake"})
    task = client.portal.start_task_soon(call)
    wait_for(lambda: running(trino))
    task.cancel()
    seconds, _ = timed(wait_for, lambda: not running(trino))
    return verdict("a cancelled query ends on the cluster, s", seconds, 10)


def kill_a_worker(client: Client, trino: Trino) -> bool:
    sql = QUESTIONS["top-N"].format(**OURS)
    expected = client.call("query_sql", sql=sql)["rows"]
    with ThreadPoolExecutor(1) as background:
        answer = background.submit(client.call, "query_sql", sql=sql, connection="lake")
        wait_for(lambda: running(trino) or answer.done())
        time.sleep(0.2)
        was_running = not answer.done()
        trino.workers[0].kill()
        try:
            is_sound, outcome = agree(expected, answer.result()["rows"]), "an answer"
        except ToolFailed as failure:
            outcome = json.loads(str(failure))["error"]["code"]
            is_sound = outcome in ("connection_failed", "timeout")
    return require(
        was_running and is_sound, f"a worker killed in mid-query gives the right answer or an error: {outcome}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10 * ROWS)
    rows = parser.parse_args().rows
    sales = sales_file(rows)
    files = [sales, customers_file(sales.parent)]
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        statements = [convert(file, Path(name)) for file in files]
        with cluster() as trino:
            trino.admin("CREATE SCHEMA hive.shop")
            for statement in statements:
                trino.admin(statement.replace("CREATE TABLE ", "CREATE TABLE hive.shop.", 1))
            lake = f"lake={trino.url.replace('memory/default', 'hive/shop')}"
            start: Callable[..., Any] = partial(serve, sales.parent, transport="stdio", connections=lake)
            with start() as server:
                seconds = sum(server.client.timed("import_source", path=file.name)[0] for file in files)
                print(f"Imported them here in {seconds:.0f} s, to {megabytes(server.workspace):.0f} MB.", flush=True)
                met = [profile(server.client, rows), *questions(server.client)]
                with start() as fresh:  # So that no earlier work counts towards its memory.
                    met += export(fresh, rows)
                met += [cancel(server.client, trino), kill_a_worker(server.client, trino)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
