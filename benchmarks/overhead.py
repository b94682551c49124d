"""What a call costs besides its query: start-up, a trivial query, and the query checks.

python -m benchmarks.overhead
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks.data import sales_file
from benchmarks.harness import serve, verdict
from benchmarks.query_speed import OURS, QUESTIONS, customers_file
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.session import Session
from tabulite_mcp.query import checks
from tabulite_mcp.query.analysis.binding import Analysis
from tests.support.servers import timed


def median_seconds(work: Callable[[], Any], repeats: int) -> float:
    work()
    return statistics.median(timed(work)[0] for _ in range(repeats))


def check_seconds(session: Session, sql: str) -> float:
    """Parsing, tracing and every check, with the facts about the data already in the catalog."""
    with session.call(Deadline(60), silent):
        read = session.sqlite.prepare(sql, session.deadline)
        return median_seconds(lambda: checks.check(session, Analysis(sql, "sqlite", session.find), read), 20)


def main() -> None:
    sales = sales_file()
    bare, ours = [], []
    for _ in range(7):
        bare.append(timed(subprocess.run, [sys.executable, "-c", "import os, mcp; os._exit(0)"])[0])
        start = time.perf_counter()
        with serve(sales.parent, transport="stdio") as server:
            server.client.portal.call(server.client.session.list_tools)
            ours.append(time.perf_counter() - start)
    print(f"Start to the tool list {statistics.median(ours):.2f} s; import mcp {statistics.median(bare):.2f} s")
    met = [verdict("start-up over the bare import", statistics.median(ours) / statistics.median(bare), 1.5)]
    for transport in ("stdio", "http"):
        with serve(sales.parent, transport=transport) as server:
            seconds = median_seconds(lambda: server.client.once("query_sql", sql="SELECT 1"), 300)
            met.append(verdict(f"SELECT 1 over {transport}, ms", seconds * 1000, 10))
    with serve(sales.parent) as server:
        for file in (sales, customers_file(sales.parent)):
            server.client.call("import_source", path=file.name)
        session = Session(Config(sales.parent, server.workspace), None)
        costs = [check_seconds(session, template.format(**OURS, like="LIKE")) for template in QUESTIONS.values()]
        session.columnar.close()
    print(f"Checks of the ten questions: median {statistics.median(costs) * 1000:.1f} ms")
    met.append(verdict("slowest checks, ms", max(costs) * 1000, 10))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
