"""save_table against an import of the same rows, and find_values against a plain scan, through real MCP calls.

python -m benchmarks.keeping_speed
"""

import statistics
import sys

from benchmarks.data import ROWS, sales_file
from benchmarks.harness import describe_peaks, peak_memory, serve, verdict

ROUNDS = 3
CAST = (
    "SELECT TRY_INTEGER(order_id) AS id, TRY_DATE(order_date) AS day, customer, product, channel, "
    "TRY_INTEGER(quantity) AS quantity, TRY_REAL(revenue) AS revenue FROM sales"
)
SAVES = {
    "as text": {"sql": "SELECT * FROM sales"},
    "with casts": {"sql": CAST},
    "in DuckDB's dialect": {"sql": CAST, "dialect": "duckdb"},
}
SEARCHES = [("customer 00042", "contains"), ("4242", "contains"), ("web", "whole"), ("Custmer 00042", "similar")]
SCAN = "SELECT count(*) FROM sales WHERE concat_ws(' ', *COLUMNS(*)) ILIKE '%customer 00042%'"


def main() -> None:
    sales, met = sales_file(), []
    times: dict[str, list[float]] = {name: [] for name in ("import", *SAVES)}
    with serve(sales.parent) as server, peak_memory(server.process, interval=1) as peaks:
        client = server.client
        for _ in range(ROUNDS):
            times["import"].append(client.timed("import_source", path=sales.name)[0])
            for name, arguments in SAVES.items():
                seconds, result = client.timed("save_table", name="saved", **arguments)
                times[name].append(seconds)
                met.append(result["row_count"] == ROWS)
                client.call("delete_table", table="saved", confirm=True)
            client.call("delete_table", table="sales", confirm=True)
        importing = statistics.median(times.pop("import"))
        print(f"import: {importing:.2f} s")
        for name, seconds in times.items():
            met.append(verdict(f"Saving {name} over importing", statistics.median(seconds) / importing, 1.5))

        client.call("import_source", path=sales.name)
        scan = client.timed("query_sql", sql=SCAN, dialect="duckdb")[0]
        print(f"One ILIKE over all columns: {scan:.2f} s")
        for text, match in SEARCHES:
            seconds, result = client.timed("find_values", text=text, match=match)
            print(f"{text!r} ({match}): {seconds:.2f} s, {sum(found['rows'] for found in result['matches'])} cells")
            met.append(verdict("find_values over that scan", seconds / scan, 2) and bool(result["matches"]))
    print(f"Peak memory: {describe_peaks(peaks)}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
