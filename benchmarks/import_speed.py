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

from benchmarks.data import ROWS, VARIANTS, WORK, sales_file
from benchmarks.harness import MEGABYTE, describe_peaks, peak_memory, serve, verdict


@dataclass
class Run:
    seconds: float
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


def tabulite_import(rows: int, variant: str, transport: str) -> Run:
    """On a new server and workspace, so the time includes the start of the writer process."""
    file = sales_file(rows, variant)
    with serve(file.parent, transport=transport) as server, peak_memory(server.process) as peaks:
        seconds, result = server.client.timed("import_source", path=file.name)
    types = [column["logical_type"] for column in result["columns"]]
    if (result["row_count"], types) != (rows, ["INTEGER", "DATE", "TEXT", "TEXT", "TEXT", "INTEGER", "REAL"]):
        sys.exit(f"The import is wrong: {result}")
    size = file.stat().st_size / MEGABYTE
    print(f"  {variant}, {rows:,} rows, {size:.0f} MB: {seconds:.2f} s; {describe_peaks(peaks)}", flush=True)
    return Run(seconds, max(peaks.values()))


def summary(runs: list[Run]) -> Run:
    return Run(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeat", type=int, default=3, help="runs of each import, whose median counts")
    parser.add_argument("--transport", choices=("http", "stdio"), default="http")
    parser.add_argument("--tenfold", action="store_true", help="also import ten times the rows, once")
    parser.add_argument("--variants", action="store_true", help="also import Windows-1252 and ragged files")
    options = parser.parse_args()
    if not shutil.which("sqlite3"):
        sys.exit("Install the sqlite3 shell, which is the yardstick.")

    shell: list[float] = []
    runs: dict[str, list[Run]] = {variant: [] for variant in (VARIANTS if options.variants else VARIANTS[:1])}
    for _ in range(options.repeat):  # In turns, so that a busy moment weighs on all alike.
        shell.append(shell_import(sales_file(options.rows)))
        for variant, done in runs.items():
            done.append(tabulite_import(options.rows, variant, options.transport))
    large = tabulite_import(10 * options.rows, "clean", options.transport) if options.tenfold else None

    results = {variant: summary(done) for variant, done in runs.items()}
    clean = results.pop("clean")
    print(f"Medians: Tabulite {clean.seconds:.2f} s, sqlite3 shell {statistics.median(shell):.2f} s")
    met = [
        verdict("time against the shell's", clean.seconds / statistics.median(shell), 1.5),
        verdict("largest process, in MB", clean.megabytes, 400),
    ]
    if large:
        met.append(verdict("growth in time at ten times the rows", large.seconds / clean.seconds, 13))
        met.append(verdict("growth in memory at ten times the rows", large.megabytes / clean.megabytes, 1.5))
    for variant, run in results.items():
        print(f"       {variant}: {run.seconds:.2f} s, {run.seconds / clean.seconds:.2f} times the clean file's")
        met.append(verdict(f"{variant}: largest process, in MB", run.megabytes, 400))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
