"""Whether an export's memory is flat: the whole table against a tenth of it, in each format."""

import argparse
import sys
from pathlib import Path

from benchmarks.data import ROWS, sales_file
from benchmarks.harness import MEGABYTE, describe_peaks, peak_memory, serve, verdict


def export(source: Path, workspace: Path, rows: int, extension: str, accelerate: str) -> float:
    """The peak megabytes of the largest worker, on a new server so that no earlier work counts."""
    sql = f"SELECT * FROM sales WHERE TRY_INTEGER(order_id) <= {rows}"
    with serve(source, workspace, accelerate=accelerate) as server, peak_memory(server.process) as peaks:
        seconds, result = server.client.timed("export_query", sql=sql, file_name=f"all.{extension}")
    if result["row_count"] != rows:
        sys.exit(f"The export is wrong: {result}")
    (workspace / result["relative_path"]).unlink()
    size = result["file_size_bytes"] / MEGABYTE
    print(
        f"  {extension}, {rows:,} rows, {size:.0f} MB: {seconds:.2f} s on {result['engine']}; {describe_peaks(peaks)}"
    )
    return peaks["reader"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl"], choices=("csv", "tsv", "json", "jsonl"))
    parser.add_argument("--accelerate", choices=("auto", "off"), default="auto", help="off keeps to SQLite")
    options = parser.parse_args()
    file, met = sales_file(options.rows), []
    with serve(file.parent) as importer:
        importer.client.call("import_source", path=file.name)
        for extension in options.formats:
            tenth, whole = (
                export(file.parent, importer.workspace, rows, extension, options.accelerate)
                for rows in (options.rows // 10, options.rows)
            )
            met.append(verdict(f"{extension}: growth in memory at ten times the rows", whole / tenth, 1.5))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
