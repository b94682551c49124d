"""Many clients making mixed calls during a large import and refreshes, with every answer checked.

python -m benchmarks.load [--clients 16] [--calls 5000] [--rows 2000000]
"""

import argparse
import http.client
import multiprocessing
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.data import WORK, sales_file
from benchmarks.harness import MEGABYTE, sampling, serve, verdict
from tests.support.load import Questions, run_load
from tests.support.servers import Server

RUNAWAY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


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
        print(f"{questions.chain.version} refreshes, of which {questions.chain.mixed} answers saw two versions")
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
