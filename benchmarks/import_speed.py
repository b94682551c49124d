"""Import with profile, through a real MCP call, against the sqlite3 shell's bare `.import`."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data import ROWS, VARIANTS, WORK, blank_file, sales_file, wide_file
from benchmarks.harness import MEGABYTE, describe_peaks, peak_memory, serve, verdict
from benchmarks.scale import cpu_seconds

SALES_TYPES = ["INTEGER", "DATE", "TEXT", "TEXT", "TEXT", "INTEGER", "REAL"]


@dataclass
class Run:
    seconds: float
    cpu: float  # The seconds of the server and its workers.
    megabytes: float  # The peak of the largest process.


def shell_import(file: Path) -> float:
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        start = time.perf_counter()
        subprocess.run(
            ["sqlite3", Path(folder, "bare.sqlite"), f".import --csv {file.name} sales"], check=True, cwd=file.parent
        )
        seconds = time.perf_counter() - start
    print(f"  sqlite3 shell: {seconds:.2f} s", flush=True)
    return seconds


def tabulite_import(file: Path, rows: int, types: list[str], transport: str) -> Run:
    """On a new server and workspace. Exits unless the table has that many rows and these types."""
    with serve(file.parent, transport=transport) as server, peak_memory(server.process) as peaks:
        before = cpu_seconds(server.process)
        seconds, result = server.client.timed("import_source", path=file.name)
        cpu = cpu_seconds(server.process) - before
    found = [column["logical_type"] for column in result["columns"]]  # A wide table's are cut short.
    if result["row_count"] != rows or not found or found != types[: len(found)]:
        sys.exit(f"The import is wrong: {result}")
    size = file.stat().st_size / MEGABYTE
    print(f"  {file.parent.name}, {size:.0f} MB: {seconds:.2f} s, CPU {cpu:.2f} s; {describe_peaks(peaks)}", flush=True)
    return Run(seconds, cpu, max(peaks.values()))


def sales_import(rows: int, variant: str, transport: str) -> Run:
    return tabulite_import(sales_file(rows, variant), rows, SALES_TYPES, transport)


def summary(runs: list[Run]) -> Run:
    seconds, cpu = (statistics.median(times) for times in zip(*((run.seconds, run.cpu) for run in runs), strict=True))
    return Run(seconds, cpu, max(run.megabytes for run in runs))


def odd_shapes(sales: Path, narrow: Run, transport: str) -> list[bool]:
    """Import a wide file and one of blank lines, and compare their CPU time with that of the sales file."""
    file = wide_file(columns=300, rows=100_000)
    wide = tabulite_import(file, 100_000, ["REAL"] * 300, transport)
    blank = tabulite_import(blank_file(30_000_000), 2, ["INTEGER"] * 2, transport)
    size_ratio = file.stat().st_size / sales.stat().st_size
    return [
        verdict("300 columns: CPU time per byte, over the sales file's", wide.cpu / narrow.cpu / size_ratio, 2),
        verdict("300 columns: largest process, in MB", wide.megabytes, 600),
        verdict("30 million blank lines: CPU time, over the sales file's", blank.cpu / narrow.cpu, 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeat", type=int, default=3, help="runs of each import, whose median counts")
    parser.add_argument("--transport", choices=("http", "stdio"), default="http")
    parser.add_argument("--tenfold", action="store_true", help="also import ten times the rows, once")
    parser.add_argument("--variants", action="store_true", help="also import Windows-1252 and ragged files")
    parser.add_argument("--shapes", action="store_true", help="also import 300 columns, and blank lines, once")
    options = parser.parse_args()
    if not shutil.which("sqlite3"):
        sys.exit("Install the sqlite3 shell, which is the yardstick.")

    shell: list[float] = []
    runs: dict[str, list[Run]] = {variant: [] for variant in (VARIANTS if options.variants else VARIANTS[:1])}
    for _ in range(options.repeat):  # In turns, so that a busy moment weighs on all alike.
        shell.append(shell_import(sales_file(options.rows)))
        for variant, done in runs.items():
            done.append(sales_import(options.rows, variant, options.transport))
    large = sales_import(10 * options.rows, "clean", options.transport) if options.tenfold else None

    results = {variant: summary(done) for variant, done in runs.items()}
    clean = results.pop("clean")
    print(f"Medians: Tabulite {clean.seconds:.2f} s, sqlite3 shell {statistics.median(shell):.2f} s")
    met = [
        verdict("time against the shell's", clean.seconds / statistics.median(shell), 1),
        verdict("largest process, in MB", clean.megabytes, 400),
    ]
    if options.shapes:
        met += odd_shapes(sales_file(options.rows), clean, options.transport)
    if large:
        met.append(verdict("growth in time at ten times the rows", large.seconds / clean.seconds, 13))
        met.append(verdict("growth in memory at ten times the rows", large.megabytes / clean.megabytes, 1.5))
    for variant, run in results.items():
        print(f"       {variant}: {run.seconds:.2f} s, {run.seconds / clean.seconds:.2f} times the clean file's")
        met.append(verdict(f"{variant}: largest process, in MB", run.megabytes, 400))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
