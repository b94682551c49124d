"""Many clients making mixed calls during a large import, with every answer checked.

python -m benchmarks.load [--clients 16] [--calls 5000] [--rows 2000000]
"""

import argparse
import csv
import http.client
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from benchmarks.data import WORK, lines, sales_file
from benchmarks.harness import MEGABYTE, Client, Server, ToolFailed, connect, sampling, serve, verdict

RUNAWAY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
_ROWS = 20_000  # Enough for queries to be offloaded.


class Questions:
    """Calls on the table `small`, each with its answer worked out in Python."""

    def __init__(self, source: Path) -> None:
        (source / "small.csv").write_text("".join(lines(_ROWS)), encoding="utf-8")
        self._rows = list(csv.DictReader(lines(_ROWS)))
        self._counts = Counter((row["quantity"], row["channel"]) for row in self._rows)

    def ask(self, client: Client, dice: random.Random) -> tuple[Any, Any]:
        """What a call of the dice's choosing gave, and what it should have."""
        row, luck = dice.choice(self._rows), dice.random()
        quantity = row["quantity"]
        grouped = f"SELECT channel, COUNT(*) FROM small WHERE TRY_INTEGER(quantity) = {quantity} GROUP BY 1"
        counts = {channel: count for (number, channel), count in self._counts.items() if number == quantity}
        if luck < 0.4:
            dialect = dice.choice(["sqlite", "duckdb"])
            return dict(client.call("query_sql", sql=grouped, dialect=dialect)["rows"]), counts
        if luck < 0.6:  # rowid keeps it on SQLite.
            sql = f"SELECT customer FROM small WHERE rowid = {row['order_id']}"
            return client.call("query_sql", sql=sql)["rows"], [[row["customer"]]]
        if luck < 0.68:
            return client.call("profile_column", table="small", column="quantity")["max"], 20
        if luck < 0.76:
            return client.call("sample_table", table="small", limit=1)["rows"][0][2], self._rows[0]["customer"]
        if luck < 0.82:
            listed = {table["name"]: table["row_count"] for table in client.call("list_tables")["tables"]}
            return listed["small"], _ROWS
        if luck < 0.88:
            return "small.csv" in [file["path"] for file in client.call("list_sources")["sources"]], True
        if luck < 0.92:
            return "unknown_column" in client.raw("query_sql", {"sql": "SELECT no FROM small"}).content[0].text, True
        if luck < 0.95:
            exported = client.call("export_query", sql=f"SELECT * FROM small WHERE quantity = '{quantity}'")
            return exported["row_count"], sum(counts.values())
        if luck < 0.98:
            rules = [{"column": "quantity", "type": "integer", "max": int(quantity)}]
            failed = sum(count for (number, _), count in self._counts.items() if int(number) > int(quantity))
            result = client.call("validate_table", table="small", rules=rules)
            return sum(rule["failed"] for rule in result["rules"]), failed
        if luck < 0.99:
            return client.call("import_source", path="small.csv")["status"], "reused"
        return client.call("plot_query", sql=grouped)["highest"][1], max(counts.values())


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    imports: int = 0


def run_load(server: Server, questions: Questions, clients: int, calls: int, big: str, rows: int) -> Outcome:
    """`big`, a file of so many `rows`, is imported, counted and deleted for as long as the calls go on."""
    outcome = Outcome()

    def converse(seed: int) -> None:
        dice = random.Random(seed)
        with connect(f"http://127.0.0.1:{server.port}/mcp", mode="legacy" if seed % 2 else "auto") as client:
            for _ in range(seed, calls, clients):
                start = time.perf_counter()
                try:
                    given, expected = questions.ask(client, dice)
                    outcome.faults += [f"{given} is not {expected}"] * (given != expected)
                except ToolFailed as error:
                    outcome.faults.append(str(error))
                outcome.seconds.append(time.perf_counter() - start)

    server.client.call("import_source", path="small.csv")
    with ThreadPoolExecutor(clients) as pool:
        talks = [pool.submit(converse, seed) for seed in range(clients)]
        while not all(talk.done() for talk in talks):
            table = server.client.call("import_source", path=big)["table"]
            counted = server.client.call("query_sql", sql=f"SELECT COUNT(order_id) FROM {table}")["rows"]
            outcome.faults += [f"{counted} is not {rows}"] * (counted != [[rows]])
            server.client.call("delete_table", table=table, confirm=True)
            outcome.imports += 1
        for talk in talks:
            talk.result()
    return outcome


def health_seconds(port: int) -> float:
    start = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/health")
        assert connection.getresponse().status == 200
    return time.perf_counter() - start


def usage(server: Server) -> tuple[float, ...]:
    """Megabytes, processes and open descriptors, of the server and its workers."""
    held = []
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.Error):  # It ended meanwhile.
            held.append((process.memory_info().rss / MEGABYTE, 1, process.num_fds()))
    return tuple(map(sum, zip(*held, strict=True)))


def beside_runaways(server: Server, count: int) -> list[float]:
    """The times of quick queries while so many others never end."""
    with ThreadPoolExecutor(count) as pool:
        runaways = [pool.submit(server.client.raw, "query_sql", {"sql": RUNAWAY}) for _ in range(count)]
        time.sleep(1)
        seconds = [server.client.timed("query_sql", sql="SELECT 1")[0] for _ in range(10)]
        assert not any(runaway.done() for runaway in runaways)
    return seconds


def _spread(seconds: list[float]) -> str:
    ranked = [value * 1000 for value in sorted(seconds)]
    return (
        f"median {statistics.median(ranked):.0f} ms, 99% {ranked[len(ranked) * 99 // 100]:.0f}, most {ranked[-1]:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--calls", type=int, default=5000)
    parser.add_argument("--rows", type=int, default=2_000_000)
    flags = parser.parse_args()
    big = sales_file(flags.rows)
    with tempfile.TemporaryDirectory(dir=WORK) as folder, serve(Path(folder)) as server:
        Path(folder, big.name).hardlink_to(big)
        questions, start = Questions(Path(folder)), time.perf_counter()
        with (
            # In a process of its own, or the figure would be mostly its wait behind the clients' threads.
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as prober,
            sampling(lambda: prober.submit(health_seconds, server.port).result()) as health,
            sampling(lambda: usage(server)) as used,
        ):
            outcome = run_load(server, questions, flags.clients, flags.calls, big.name, flags.rows)
        print(f"{len(outcome.seconds)} calls and {outcome.imports} imports in {time.perf_counter() - start:.0f} s")
        print(f"Calls: {_spread(outcome.seconds)}\n/health: {_spread(health)}", *outcome.faults[:10], sep="\n")
        met = [verdict("wrong or failed answers", len(outcome.faults), 0)]
        ratio = statistics.median(health) / statistics.median(outcome.seconds)
        met.append(verdict("median /health over the median call", ratio, 0.25))
        for index, name in enumerate(("megabytes", "processes", "descriptors")):
            halves = (used[: len(used) // 2], used[len(used) // 2 :])
            first, second = (max(sample[index] for sample in half) for half in halves)
            met.append(verdict(f"peak {name}, second half ({second:.0f}) over first", second / first, 1.2))
        for count in (1, 8):
            print(f"SELECT 1 beside {count} runaway queries: {_spread(beside_runaways(server, count))}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
