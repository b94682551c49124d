"""Each tool on 2,000 columns, 10,000 source files and 500 tables, against a tenth of each.

Times are CPU seconds of the server and its workers, which other work on the machine hardly changes.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from mcp import types

from benchmarks.data import WORK
from benchmarks.harness import describe_peaks, peak_memory, serve, verdict
from tests.support.servers import Client, Server, ToolFailed

Jobs = Iterator[tuple[str, Callable[[], object]]]
MOST_GROWTH = 15  # For ten times the size.
_MOST_GROWTH_OF_IMPORTS = 12
_RESOLUTION = 0.05  # Shorter times are mostly noise, so a ratio takes them as this.
_WIDE_ROWS = 200


def cpu_seconds(server: psutil.Process) -> float:
    total = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.Error):  # It ended meanwhile, and counts among its parent's children.
            total += sum(process.cpu_times()[:4])
    return total


def refused(client: Client, tool: str, **arguments: object) -> None:
    try:
        client.call(tool, **arguments)
    except ToolFailed as failure:
        assert "Did you mean" in str(failure), failure
    else:
        raise AssertionError(f"{tool} took a name that does not exist.")


def finished(client: Client, tool: str, **arguments: object) -> None:
    while "Call again" in client.call(tool, **arguments).get("note", ""):
        pass


def read(client: Client, uri: str) -> None:
    client.portal.call(client.session.read_resource, uri)


def complete(client: Client, typed: str) -> None:
    prompt, argument = types.PromptReference(name="profile-dataset"), {"name": "dataset", "value": typed}
    assert client.portal.call(client.session.complete, prompt, argument).completion.values


def columns(client: Client, source: Path, count: int) -> Jobs:
    draw = random.Random(1).randrange
    cells = [
        lambda: str(draw(100_000)),
        lambda: f"{draw(100_000) / 100:.2f}",
        lambda: f"2024-{draw(1, 13):02}-{draw(1, 29):02}",
        lambda: ("red", "green", "blue", "N/A")[draw(4)],
        lambda: "" if draw(3) else f"k{draw(1_000_000)}",
    ]
    rows = [[f"col_{index}" for index in range(count)]]
    rows += [[cells[index % len(cells)]() for index in range(count)] for _ in range(_WIDE_ROWS)]
    (source / "wide.csv").write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    call, table = client.call, {"table": "wide"}
    sums = "SELECT max(" + " + ".join(f"TRY_REAL(col_{index})" for index in range(1, count, 25)) + ") FROM wide"
    rules = [{"column": f"col_{index}", "type": "real"} for index in range(1, count, 25)]

    yield "inspect_source", partial(call, "inspect_source", path="wide.csv")
    yield "import_source", partial(call, "import_source", path="wide.csv")
    yield "profile_table", partial(finished, client, "profile_table", **table)
    yield "profile_column", partial(call, "profile_column", **table, column="col_1")
    yield "sample_table", partial(call, "sample_table", **table, seed=1)
    yield "The dictionary", partial(read, client, "tabulite://tables/wide/dictionary")
    yield "A mistyped column", partial(refused, client, "query_sql", sql="SELECT kol_1 FROM wide")
    for dialect in ("sqlite", "duckdb"):
        yield f"A checked query, {dialect}", partial(call, "query_sql", sql=sums, dialect=dialect)
    everything = "SELECT * FROM wide ORDER BY col_3 LIMIT 150"
    yield "Export to CSV, sqlite", partial(call, "export_query", sql=everything)
    yield (
        "Export to Parquet, duckdb",
        partial(call, "export_query", sql=everything, dialect="duckdb", file_name="a.parquet"),
    )
    dedup = partial(call, "transform_table", **table, steps=[{"op": "dedup"}])
    yield "Dedup, previewed", dedup
    yield "Dedup, to CSV", partial(dedup, file_name="b.csv", confirm=True)
    yield "validate_table", partial(call, "validate_table", **table, rules=rules)
    yield "diff_tables, by a key that repeats", partial(call, "diff_tables", left="wide", right="wide", key=["col_3"])
    yield "query_file", partial(call, "query_file", path="wide.csv", sql="SELECT count(*) FROM data")
    yield "delete_table", partial(call, "delete_table", **table, confirm=True)


def files(client: Client, source: Path, count: int) -> Jobs:
    for number in range(count):
        rows = "".join(f"{5 * number + row},item {row},{(7 * number + 13 * row) % 97}.5\n" for row in range(5))
        (source / f"day_{number:05}.csv").write_text("id,name,amount\n" + rows, encoding="utf-8")
    call = client.call

    yield "list_sources", partial(call, "list_sources")
    yield "list_sources, with a pattern", partial(call, "list_sources", pattern="day_*7.csv")
    yield "Completing a path", partial(complete, client, "day_009")
    yield "A mistyped path", partial(refused, client, "inspect_source", path="dax_00500.csv")
    yield "inspect_source of all", partial(call, "inspect_source", path="*.csv")
    yield "query_file on a tenth", partial(call, "query_file", path="*7.csv", sql="SELECT count(*) FROM data")
    yield "import_source of all", partial(call, "import_source", path="*.csv")
    yield "The same import again", partial(call, "import_source", path="*.csv")
    yield "list_sources after it", partial(call, "list_sources", offset=count - 100)


def tables(client: Client, source: Path, count: int) -> Jobs:
    """Each table refers to the one before it."""
    for number in range(count):
        rows = "".join(f"k{number}-{row},k{number - 1}-{row // 2},{row}.5\n" for row in range(20))
        (source / f"t{number}.csv").write_text("code,parent,amount\n" + rows, encoding="utf-8")
    call = client.call

    def import_most() -> None:
        with ThreadPoolExecutor(2) as clients:
            list(clients.map(lambda number: call("import_source", path=f"t{number}.csv"), range(count - 1)))

    yield "Importing all but one", import_most
    yield "Importing the last", partial(call, "import_source", path=f"t{count - 1}.csv")
    join = "SELECT sum(TRY_REAL(t8.amount)) FROM t8 JOIN t7 ON t8.parent = t7.code"
    for dialect in ("sqlite", "duckdb"):
        yield f"A join, {dialect}", partial(call, "query_sql", sql=join, dialect=dialect)
    yield "Completing a table", partial(complete, client, "t4")
    yield "A mistyped table", partial(refused, client, "profile_table", table="tt17")
    yield "list_tables, finding relationships", partial(finished, client, "list_tables")
    yield "list_tables again", partial(call, "list_tables")
    yield "list_sources", partial(call, "list_sources")
    yield "delete_table", partial(call, "delete_table", table="t3", confirm=True)


def warm_up(server: Server, source: Path) -> None:
    """Starts each kind of worker, so that no job is charged for that."""
    file = source / "warm.csv"
    file.write_text("a,b\n1.5,x\n2.5,y\n", encoding="utf-8")
    server.client.call("query_file", path=file.name, sql="FROM data")
    server.client.call("transform_table", table=file.name, file_name="warm.csv", confirm=True)
    server.client.call("delete_table", table="warm", confirm=True)
    file.unlink()


def measure(jobs: Callable[[Client, Path, int], Jobs], count: int) -> tuple[dict[str, float], str]:
    """Each job's time, and a line on memory and descriptors."""
    times = {}
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder, serve(Path(folder)) as server:
        warm_up(server, Path(folder))
        with peak_memory(server.process) as peaks:
            for name, job in jobs(server.client, Path(folder), count):
                before = cpu_seconds(server.process)
                job()
                times[name] = cpu_seconds(server.process) - before
        descriptors = max(process.num_fds() for process in (server.process, *server.process.children()))
    return times, f"{count:,} {jobs.__name__}: {describe_peaks(peaks)}; {descriptors} descriptors at most"


def main() -> int:
    sizes = {columns: 2000, files: 10_000, tables: 500}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[jobs.__name__ for jobs in sizes])
    only, are_met = parser.parse_args().only, []
    for jobs, count in sizes.items():
        if only not in (None, jobs.__name__):
            continue
        (small, of_small), (large, of_large) = measure(jobs, count // 10), measure(jobs, count)
        ratios = {name: max(large[name], _RESOLUTION) / max(small[name], _RESOLUTION) for name in large}
        print(f"\n| Job | {count // 10:,} {jobs.__name__}, s | {count:,}, s | Ratio |\n|---|--:|--:|--:|")
        for name, ratio in ratios.items():
            print(f"| {name} | {small[name]:.2f} | {large[name]:.2f} | {ratio:.1f} |")
        print(of_small, of_large, sep="\n")
        steepest = max(ratios, key=ratios.__getitem__)
        are_met.append(verdict(f"steepest growth ({steepest})", ratios[steepest], MOST_GROWTH))
        if jobs is tables:
            are_met.append(verdict("growth of importing", ratios["Importing all but one"], _MOST_GROWTH_OF_IMPORTS))
        sys.stdout.flush()
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
