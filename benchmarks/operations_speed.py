"""Dedup, a keyed diff and a ten-rule validation through real MCP calls, against hand-written DuckDB SQL.

    python -m benchmarks.operations_speed

The hand-written jobs run in this process, on in-memory tables of the same text. Each of ours is timed on its
first call, so nothing that it learns about the tables is cached.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.data import ROWS, WORK, sales_file
from benchmarks.harness import describe_peaks, peak_memory, serve, verdict
from tabulite_mcp.common.sqltext import literal
from tests.support.sales import lines
from tests.support.servers import timed

COLUMNS = ["order_date", "customer", "product", "channel", "quantity", "revenue"]
RULES = [
    ({"column": "order_id", "unique": True}, "order_id IN (SELECT order_id FROM sales GROUP BY 1 HAVING count(*) > 1)"),
    ({"column": "revenue", "required": True}, "revenue IS NULL"),
    ({"column": "revenue", "type": "real"}, "revenue IS NOT NULL AND TRY_CAST(revenue AS DOUBLE) IS NULL"),
    ({"column": "quantity", "type": "integer", "min": 1}, "NOT TRY_CAST(quantity AS BIGINT) >= 1"),
    ({"column": "quantity", "max": 19}, "TRY_CAST(quantity AS BIGINT) > 19"),
    ({"column": "order_date", "min": "2023-02-01"}, "TRY_CAST(order_date AS DATE) < '2023-02-01'"),
    ({"column": "channel", "enum": ["web", "store", "phone"]}, "channel NOT IN ('web', 'store', 'phone')"),
    ({"column": "customer", "pattern": "Customer [0-9]{5}"}, "NOT regexp_full_match(customer, 'Customer [0-9]{5}')"),
    ({"column": "product", "max_length": 15}, "length(product) > 15"),
    ({"condition": "TRY_REAL(revenue) >= TRY_INTEGER(quantity)"}, "TRY_CAST(revenue AS DOUBLE) < quantity::BIGINT"),
]
CHANGED = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}" for name in COLUMNS)
DIFF = (
    "SELECT count_if(a.order_id IS NULL), count_if(b.order_id IS NULL), "
    f"count_if(a.order_id = b.order_id AND ({CHANGED})) FROM sales a FULL JOIN revised b ON a.order_id = b.order_id"
)
DEDUP = "SELECT * FROM sales WHERE rowid IN (SELECT min(rowid) FROM sales GROUP BY customer, product) ORDER BY rowid"


def revised_file(folder: Path) -> Path:
    """The sales with one row in a hundred gone, one changed, and a few added."""
    file = folder / "revised.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        for number, line in enumerate(lines(ROWS + 1000)):
            if number % 100 != 7:
                stream.write(line.replace("Product", "Article") if number % 100 == 9 else line)
    return file


def main() -> None:
    sales = sales_file()
    files = [sales, revised_file(sales.parent)]
    with duckdb.connect() as duck, serve(sales.parent) as server, tempfile.TemporaryDirectory(dir=WORK) as folder:
        client = server.client
        for file in files:
            client.call("import_source", path=file.name)
            source = f"read_csv({literal(str(file))}, all_varchar=true, nullstr=['', 'N/A'])"
            duck.execute(f"CREATE TABLE {file.stem} AS FROM {source}")
        # Start the workers on a small job, as a server in use has them.
        client.call("transform_table", table="sales", steps=[{"op": "head"}], file_name="warm.csv", confirm=True)
        client.call("transform_table", table="sales", steps=[{"op": "head"}])

        def by_hand(sql: str) -> tuple[float, list[int]]:
            runs = [timed(lambda: duck.execute(sql).fetchall()) for _ in range(3)]
            return statistics.median(seconds for seconds, _ in runs), list(runs[0][1][0])

        met = []

        def compare(name: str, sql: str, seconds: float, figures: list[int]) -> None:
            theirs, expected = by_hand(sql)
            print(f"{name}: {seconds:.2f} s, by hand {theirs:.2f} s; {figures} against {expected}")
            met.append(verdict(f"{name} over hand-written SQL", seconds / theirs, 3) and figures == expected)

        with peak_memory(server.process, interval=1) as peaks:
            steps = [{"op": "dedup", "keys": ["customer", "product"]}]
            for extension in ("csv", "parquet"):
                name = f"dedup.{extension}"
                seconds, result = client.timed(
                    "transform_table", table="sales", steps=steps, file_name=name, confirm=True
                )
                compare(name, f"COPY ({DEDUP}) TO {literal(f'{folder}/{name}')}", seconds, [result["row_count"]])
            seconds, result = client.timed("diff_tables", left="sales", right="revised", key=["order_id"])
            compare("diff", DIFF, seconds, [result[name] for name in ("added", "removed", "changed")])
            seconds, result = client.timed("validate_table", table="sales", rules=[rule for rule, _ in RULES])
            counts = ", ".join(f"count_if({test})" for _, test in RULES)
            compare("validation", f"SELECT {counts} FROM sales", seconds, [rule["failed"] for rule in result["rules"]])
        print(f"Peak memory: {describe_peaks(peaks)}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
