"""The calls that take every row of a large result: exports and binned charts. Then the memory of the idle server."""

import argparse
import statistics
import sys
import time
from contextlib import suppress
from functools import partial

import duckdb
import psutil

from benchmarks.data import ROWS, sales_file
from benchmarks.harness import MEGABYTE, serve, verdict
from tabulite_mcp.common.sqltext import literal
from tests.support.servers import Server, timed

_CASTS = "order_id, TRY_DATE(order_date) AS day, customer, TRY_INTEGER(quantity) AS n, TRY_REAL(revenue) AS revenue"
_IDLE_SECONDS = 160  # Past the time at which a pool's last worker ends.


def _median(job: "partial[object]") -> float:
    return statistics.median(timed(job)[0] for _ in range(3))


def _resident(server: Server) -> float:
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / MEGABYTE


def exports(server: Server, duck: duckdb.DuckDBPyConnection) -> list[bool]:
    """The peer is DuckDB's own COPY, from a table in memory."""
    met = []
    for extension in ("csv", "parquet"):
        ours = _median(
            partial(server.client.call, "export_query", sql=f"SELECT {_CASTS} FROM sales", file_name=f"a.{extension}")
        )
        theirs = _median(partial(duck.execute, f"COPY sales TO {literal(str(server.workspace / f'b.{extension}'))}"))
        met.append(verdict(f"export to {extension}, {ours:.2f} s, over DuckDB's COPY", ours / theirs, 4))
    return met


def charts(server: Server) -> list[bool]:
    """The peer is a chart of the same rows grouped in SQL, which shares the cost of drawing."""
    plot = partial(server.client.call, "plot_query")
    grouped = _median(partial(plot, sql="SELECT customer > 'Customer 2', sum(TRY_REAL(revenue)) FROM sales GROUP BY 1"))
    met = []
    for kind, columns in (("histogram", "TRY_REAL(revenue)"), ("scatter", "TRY_INTEGER(quantity), TRY_REAL(revenue)")):
        ours = _median(partial(plot, sql=f"SELECT {columns} FROM sales", kind=kind))
        met.append(verdict(f"{kind}, {ours:.2f} s, over a bar chart of groups", ours / grouped, 6))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--no-idle", action="store_true", help="do not wait for the workers to end")
    options = parser.parse_args()
    file = sales_file(options.rows)
    with serve(file.parent) as server, duckdb.connect() as duck:
        time.sleep(2)  # The workers start beside the server.
        fresh = _resident(server)
        server.client.call("import_source", path=file.name)
        typed = "order_id, order_date::DATE, customer, TRY_CAST(quantity AS BIGINT), TRY_CAST(revenue AS DOUBLE)"
        duck.execute(f"CREATE TABLE raw AS FROM read_csv({literal(str(file))}, all_varchar=true)")
        duck.execute(f"CREATE TABLE sales AS SELECT {typed} FROM raw")
        met = exports(server, duck) + charts(server)
        if not options.no_idle:
            print(f"Fresh, the server and its workers hold {fresh:.0f} MB; now {_resident(server):.0f} MB.", flush=True)
            time.sleep(_IDLE_SECONDS)
            idle = _resident(server)
            met.append(verdict(f"idle memory, {idle:.0f} MB, over a fresh server's", idle / fresh, 1.5))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
