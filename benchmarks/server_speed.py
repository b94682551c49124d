"""What a query on a server costs over the makers' bare client, and the memory of an export from PostgreSQL."""

import argparse
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import psycopg
import trino

from benchmarks.data import WORK
from benchmarks.harness import peak_memory, serve, verdict
from tests.support.postgres import postgres
from tests.support.servers import Client, timed
from tests.support.trino import cluster

_ROWS = 1_000_000
_EXPORTED_ROWS = 5_000_000
_NUMBERS = {
    "postgresql": "generate_series(0, {rows} - 1) AS t(i)",
    "trino": "(SELECT a * 1000 + b AS i FROM UNNEST(sequence(0, {rows} / 1000 - 1)) x(a), "
    "UNNEST(sequence(0, 999)) y(b))",
}
# No check has anything to ask about these.
_QUERIES = {
    "one value": "SELECT 1",
    "a count": "SELECT count(*) FROM speed",
    "a group-by": "SELECT kind, count(*) FROM speed GROUP BY kind",
    "the first rows": "SELECT * FROM speed LIMIT 100",
}


def compare(client: Client, name: str, bare: Callable[[str], Any], repeats: int) -> list[bool]:
    """The bare client keeps its connection, which Tabulite does not."""
    met = []
    for what, sql in _QUERIES.items():
        pairs = [(client.timed("query_sql", sql=sql, connection=name)[0], timed(bare, sql)[0]) for _ in range(repeats)]
        ours, theirs = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
        met.append(
            verdict(f"{name}, {what}, ms, where the bare client takes {theirs:.0f}", ours, round(1.15 * theirs + 50))
        )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trino", action="store_true", help="on Trino too, which `make cluster-check` installs")
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    with ExitStack() as stack:
        database = stack.enter_context(postgres())
        servers: list[Any] = [database]
        db = stack.enter_context(psycopg.connect(database.url, autocommit=True))
        bare = {"postgresql": lambda sql: db.execute(sql).fetchall()}
        if options.trino:
            servers.append(stack.enter_context(cluster(workers=0)))
            link = trino.dbapi.connect("127.0.0.1", servers[-1].port, "reader", catalog="memory", schema="default")
            bare["trino"] = lambda sql: link.cursor().execute(sql).fetchall()
        for each in servers:
            each.admin("DROP TABLE IF EXISTS speed")
            numbers = _NUMBERS[each.engine].format(rows=_ROWS)
            each.admin(f"CREATE TABLE speed AS SELECT i, 'kind ' || CAST(mod(i, 7) AS varchar) AS kind FROM {numbers}")
        connections = " ".join(f"{each.engine}={each.url}" for each in servers)
        server = stack.enter_context(serve(WORK, transport="stdio", connections=connections))
        met = [item for name, run in bare.items() for item in compare(server.client, name, run, options.repeats)]
        numbers = _NUMBERS["postgresql"].format(rows=_EXPORTED_ROWS)
        sql = f"SELECT i, md5(i::text) AS code, i * 0.25 AS amount, DATE '2025-01-01' + i % 365 AS day FROM {numbers}"
        with peak_memory(server.process) as peaks:
            seconds, result = server.client.timed("export_query", sql=sql, connection="postgresql")
        what = f"exporting {result['row_count']:,} rows from PostgreSQL in {seconds:.0f} s, the largest process's MB"
        met.append(verdict(what, max(peaks.values()), 300))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
