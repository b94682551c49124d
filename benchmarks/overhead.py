"""What a call costs besides its query: start-up, and a trivial query.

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
from tests.support.servers import timed


def median_seconds(work: Callable[[], Any], repeats: int) -> float:
    work()
    return statistics.median(timed(work)[0] for _ in range(repeats))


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
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
