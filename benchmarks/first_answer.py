"""From a fresh server to the first group-by on the sales file, beside mcp-server-motherduck.

    python -m benchmarks.first_answer [--rows N] [--repeat N]

The peer loads the file into memory, runs SUMMARIZE and answers. Tabulite either imports it and answers with query_sql,
or answers with query_file. Every run has a server of its own, over stdio, and its clock starts once that is connected.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.data import ROWS, sales_file
from benchmarks.harness import serve, verdict
from benchmarks.query_speed import QUESTIONS, agree, customers_file, peer
from tabulite_mcp.common.sqltext import literal

QUESTION = QUESTIONS["group-by"]
OUR_QUESTION = QUESTION.format(revenue="TRY_REAL(revenue)")

Timed = tuple[float, list[Any]]  # The seconds, and the answer's rows.


def by_peer(file: Path) -> Timed:
    few = sales_file(10)  # The peer starts with tables, which only warm it up.
    with peer(few, customers_file(few.parent)) as ask:
        start = time.perf_counter()
        ask(f"CREATE OR REPLACE TABLE sales AS FROM read_csv({literal(str(file))})")
        ask("SUMMARIZE sales")
        rows = ask(QUESTION.format(revenue="TRY_CAST(revenue AS DOUBLE)"))
        return time.perf_counter() - start, rows


def by_import(file: Path) -> Timed:
    with serve(file.parent, transport="stdio") as server:
        start = time.perf_counter()
        server.client.call("import_source", path=file.name)
        result = server.client.call("query_sql", sql=OUR_QUESTION)
        return time.perf_counter() - start, checked_rows(result)


def in_place(file: Path) -> Timed:
    with serve(file.parent, transport="stdio") as server:
        sql = OUR_QUESTION.replace("FROM sales", "FROM data")
        seconds, result = server.client.timed("query_file", path=file.name, sql=sql)
        return seconds, checked_rows(result)


def checked_rows(result: dict[str, Any]) -> list[Any]:
    """Some revenues are unreadable, so an answer whose checks ran says that they were skipped."""
    if [warning["code"] for warning in result.get("warnings", [])] != ["values_skipped"]:
        sys.exit(f"The answer was not fully checked: {result}")
    return result["rows"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeat", type=int, default=5, help="runs of each route, whose median counts")
    options = parser.parse_args()
    file = sales_file(options.rows)
    routes: dict[str, Callable[[Path], Timed]] = {"peer": by_peer, "import": by_import, "query_file": in_place}
    times: dict[str, list[float]] = {name: [] for name in routes}
    for _ in range(options.repeat):  # In turns, so that a busy moment weighs on all alike.
        answers = []
        for name, route in routes.items():
            seconds, rows = route(file)
            times[name].append(seconds)
            answers.append(rows)
        print("  " + ", ".join(f"{name} {taken[-1]:.2f} s" for name, taken in times.items()), flush=True)
        if not all(agree(rows, answers[0]) for rows in answers[1:]):
            sys.exit(f"The answers differ: {answers}")
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    print("Medians: " + ", ".join(f"{name} {seconds:.2f} s" for name, seconds in medians.items()))
    met = [
        verdict("import and query_sql, over the peer's time", medians["import"] / medians["peer"], 2.5),
        verdict("query_file, over the peer's time", medians["query_file"] / medians["peer"], 1),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
