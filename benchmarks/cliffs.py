"""Ordinary SQLite that has no word-for-word form in DuckDB, each query as a ratio to a plain group-by.

    python -m benchmarks.cliffs [--rows N] [--repeats N]

The plain group-by sums the revenue by the column that the query groups or partitions by, since 50,000 customers take
several times as long as 4 channels. The ratio to the quickest, by channel, is shown too. All are real MCP calls with
their checks, asked in turn, and the median time counts.
"""

import argparse
import statistics
import sys

from benchmarks.data import ROWS, sales_file
from benchmarks.harness import serve, verdict
from benchmarks.query_speed import OURS
from tests.support.servers import Client

PLAIN = "SELECT {key}, count(*), sum({revenue}) AS total FROM sales GROUP BY 1 ORDER BY total DESC LIMIT 100"
# By name: the key of the plain group-by, and the query.
CLIFFS = {
    "calendar": (
        "order_date",
        "WITH RECURSIVE days(d) AS (SELECT '2024-01-01' UNION ALL SELECT date(d, '+1 day') FROM days "
        "WHERE d < '2024-12-31') SELECT d, sum({revenue}) FROM days LEFT JOIN sales ON {order_date} = d GROUP BY d",
    ),
    "latest row": (
        "customer",
        "SELECT customer, what FROM (SELECT customer, concat(channel, product) AS what, row_number() OVER "
        "(PARTITION BY customer ORDER BY {order_date} DESC) AS n FROM sales) WHERE n = 1 ORDER BY customer LIMIT 100",
    ),
    "concat": ("product", "SELECT concat(channel, ' ', product) AS k, sum({revenue}) FROM sales GROUP BY k LIMIT 100"),
    "concat_ws": ("product", "SELECT concat_ws('/', channel, product) AS k, count(*) FROM sales GROUP BY k LIMIT 100"),
    "printf": (
        "order_date",
        "SELECT printf('%s-Q%d', strftime('%Y', {order_date}), (strftime('%m', {order_date}) + 2) / 3) AS quarter, "
        "sum({revenue}) FROM sales GROUP BY quarter",
    ),
    "log10": ("channel", "SELECT floor(log10({revenue})) AS size, count(*) FROM sales GROUP BY size"),
    "NOCASE": ("product", "SELECT product, sum({revenue}) FROM sales GROUP BY product COLLATE NOCASE"),
    "RANGE frame": (
        "order_date",
        "SELECT day, sum(total) OVER (ORDER BY julianday(day) RANGE BETWEEN 6 PRECEDING AND CURRENT ROW) FROM "
        "(SELECT {order_date} AS day, sum({revenue}) AS total FROM sales GROUP BY day) ORDER BY day DESC LIMIT 100",
    ),
    "bare column": ("channel", "SELECT channel, order_id, max({revenue}) FROM sales GROUP BY channel"),
    "row-value IN": (
        "customer",
        "SELECT count(*) FROM sales WHERE (customer, {order_date}) IN "
        "(SELECT customer, max({order_date}) FROM sales GROUP BY customer)",
    ),
    "row-value list": (
        "channel",
        "SELECT sum({revenue}) FROM sales WHERE (channel, product) IN "
        "(VALUES ('web', 'Product line 1'), ('store', 'Product line 2'))",
    ),
    "distinct concat": ("product", "SELECT product, group_concat(DISTINCT channel) FROM sales GROUP BY product"),
    "VALUES": (
        "channel",
        "WITH fees(channel, fee) AS (VALUES ('web', 0.02), ('store', 0.01), ('partner', 0.15), ('phone', 0.05)) "
        "SELECT channel, sum({revenue} * fee) FROM sales JOIN fees USING (channel) GROUP BY channel",
    ),
    "REGEXP": ("product", "SELECT channel, count(*) FROM sales WHERE product REGEXP ' 1[0-4]$' GROUP BY channel"),
}


def compare(client: Client, repeats: int) -> list[bool]:
    print(f"{'query':16}{'engine':8}{'first ms':>9}{'ms':>7}{'plain ms':>9}{'ratio':>7}{'to channel':>11}")
    ratios, sound = [], True
    for name, (key, template) in CLIFFS.items():
        queries = [template.format(**OURS), PLAIN.format(key=key, **OURS), PLAIN.format(key="channel", **OURS)]
        rounds = [[client.timed("query_sql", sql=sql) for sql in queries] for _ in range(repeats + 1)]
        first, result = rounds[0][0]
        own, plain, least = (
            statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds[1:], strict=True)
        )
        sound &= result["engine"] == "duckdb" and all(w["code"] != "unchecked" for w in result.get("warnings", []))
        ratios.append(own / plain)
        times = f"{first * 1000:9.0f}{own * 1000:7.0f}{plain * 1000:9.0f}"
        print(f"{name:16}{result['engine']:8}{times}{own / plain:7.1f}{own / least:11.1f}")
    print(f"{'met   ' if sound else 'MISSED'} all offloaded and fully checked")
    return [sound, verdict("the slowest, over its plain group-by", max(ratios), 5)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--repeats", type=int, default=5)
    flags = parser.parse_args()
    sales = sales_file(flags.rows)
    with serve(sales.parent, transport="stdio") as server:
        server.client.call("import_source", path=sales.name)
        met = compare(server.client, flags.repeats)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
