"""Ten typical questions and a lookup through real MCP calls, beside mcp-server-motherduck holding the same rows.

    python -m benchmarks.query_speed [--rows N] [--repeats N] [--no-peer]

The peer gets its best case: an in-memory table whose columns are already typed. Both servers speak over
stdio. Each question is asked of them in turn, and its median time counts. Neither caches results.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import mcp

from benchmarks.data import ROWS, WORK, sales_file
from benchmarks.harness import describe_peaks, peak_memory, serve, verdict
from tabulite_mcp.common.sqltext import literal
from tests.support.servers import Client, connect, timed

PEER = "mcp-server-motherduck"
# `{name}` is a column's value: its recommended cast for us, the typed column for the peer.
QUESTIONS = {
    "group-by": "SELECT channel, count(*), sum({revenue}) AS total FROM sales GROUP BY channel ORDER BY total DESC",
    "filter": "SELECT count(*), avg({revenue}) FROM sales WHERE channel = 'web' AND {quantity} >= 10 "
    "AND {order_date} BETWEEN '2024-01-01' AND '2024-06-30'",
    "top-N": "SELECT customer, sum({revenue}) AS total FROM sales GROUP BY customer ORDER BY total DESC LIMIT 10",
    "monthly trend": "SELECT strftime('%Y-%m', {order_date}) AS month, sum({revenue}) FROM sales "
    "GROUP BY month ORDER BY month",
    "distinct count": "SELECT channel, count(DISTINCT customer) FROM sales GROUP BY channel ORDER BY channel",
    "median": "SELECT channel, median({revenue}) FROM sales GROUP BY channel ORDER BY channel",
    "join": "SELECT c.region, sum({revenue}) FROM sales s JOIN customers c ON s.customer = c.customer "
    "GROUP BY c.region ORDER BY c.region",
    "window": "SELECT * FROM (SELECT channel, product, sum({revenue}) AS total, rank() OVER (PARTITION BY channel "
    "ORDER BY sum({revenue}) DESC) AS place FROM sales GROUP BY channel, product) AS ranked WHERE place <= 3 "
    "ORDER BY channel, place",
    "text search": "SELECT count(*), sum({quantity}) FROM sales WHERE customer {like} '%mer 12%'",
    "CTE": "WITH spend AS (SELECT customer, sum({revenue}) AS total FROM sales GROUP BY customer) "
    "SELECT count(*), round(avg(total), 2) FROM spend WHERE total > (SELECT avg(total) FROM spend)",
}
LOOKUP = "SELECT product, {quantity}, {revenue} FROM sales WHERE customer = 'Customer 01234'"
OURS = {"revenue": "TRY_REAL(revenue)", "quantity": "TRY_INTEGER(quantity)", "order_date": "TRY_DATE(order_date)"}
THEIRS = {name: name for name in OURS}


def customers_file(folder: Path) -> Path:
    file = folder / "customers.csv"
    rows = "".join(f"Customer {number:05d},Region {number * 7 % 12}\n" for number in range(50_000))
    file.write_text("customer,region\n" + rows, encoding="utf-8")
    return file


@contextmanager
def peer(sales: Path, customers: Path) -> Iterator[Callable[[str], list[Any]]]:
    scripts = WORK / "peer" / ("Scripts" if os.name == "nt" else "bin")
    if not any(scripts.glob(f"{PEER}*")):
        venv.create(scripts.parent, with_pip=True)
        subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", PEER], check=True)
    command = mcp.StdioServerParameters(
        command=str(scripts / PEER),
        args=["--db-path", ":memory:", "--read-write"],
        env={"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_LEVEL": "ERROR"},
    )
    with connect(command) as client:

        def ask(sql: str) -> list[Any]:
            return json.loads(client.raw("execute_query", {"sql": sql}).content[0].text)["rows"]

        typed = "SELECT * REPLACE (TRY_CAST(revenue AS DOUBLE) AS revenue)"
        ask(f"CREATE TABLE sales AS {typed} FROM read_csv({literal(str(sales))}, types={{'revenue': 'VARCHAR'}})")
        ask(f"CREATE TABLE customers AS FROM read_csv({literal(str(customers))}, header=true)")
        yield ask


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    return math.isclose(ours, theirs, rel_tol=1e-9) if isinstance(ours, float) else ours == theirs


def compare(client: Client, ask_peer: Callable[[str], list[Any]] | None, repeats: int) -> list[bool]:
    print(f"{'question':16}{'engine':8}{'first ms':>9}{'ours ms':>9}{'peer ms':>9}{'ratio':>7}")
    ratios, sound, slowest = {}, True, 0.0
    for name, template in (QUESTIONS | {"lookup": LOOKUP}).items():
        ours, theirs = [], []
        for _ in range(repeats + 1):
            seconds, result = client.timed("query_sql", sql=template.format(**OURS, like="LIKE"))
            ours.append(seconds)
            sound &= result["engine"] == "duckdb" and all(
                w["code"] == "values_skipped" for w in result.get("warnings", [])
            )
            if ask_peer:
                seconds, rows = timed(ask_peer, template.format(**THEIRS, like="ILIKE"))
                theirs.append(seconds)
                sound &= agree(result["rows"], rows)
        slowest, typical = max(slowest, *ours), statistics.median(ours[1:])
        line = f"{name:16}{result['engine']:8}{ours[0] * 1000:9.0f}{typical * 1000:9.1f}"
        if ask_peer:
            ratios[name] = typical / statistics.median(theirs[1:])
            line += f"{typical / ratios[name] * 1000:9.1f}{ratios[name]:7.2f}"
        print(line)
    print(f"{'met   ' if sound else 'MISSED'} all offloaded and fully checked" + ", answers agree" * bool(ask_peer))
    met = [sound, verdict("slowest call, s", slowest, 30)]
    if ratios:
        mean = statistics.geometric_mean(ratios[name] for name in QUESTIONS)
        met.append(verdict("geometric mean of the ten, ours over the peer's", mean, 0.75))
        met.append(verdict("the lookup, ours over the peer's", ratios["lookup"], 1))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--no-peer", action="store_true")
    flags = parser.parse_args()
    sales = sales_file(flags.rows)
    customers = customers_file(sales.parent)
    with ExitStack() as stack:
        server = stack.enter_context(serve(sales.parent, transport="stdio"))
        for file in (sales, customers):
            server.client.call("import_source", path=file.name)
        ask_peer = None if flags.no_peer else stack.enter_context(peer(sales, customers))
        with peak_memory(server.process, interval=5) as peaks:
            met = compare(server.client, ask_peer, flags.repeats)
        print(f"Peak memory: {describe_peaks(peaks)}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
