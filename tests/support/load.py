"""Many clients making mixed calls during imports and refreshes, with every answer checked."""

import csv
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.support import codes
from tests.support.sales import lines
from tests.support.servers import Client, Server, ToolFailed, connect

_ROWS = 20_000  # Enough for queries to be offloaded.


class Chain:
    """The table `live`, and `derived`, which is saved from it. Each row names the version of the file it is from."""

    def __init__(self, source: Path) -> None:
        self._file = source / "live.csv"
        self.version = 0  # Of the last refresh that has ended.
        self.mixed = 0  # Answers that saw two versions.

    def start(self, client: Client) -> None:
        self._write(0)
        client.call("import_source", path="live.csv")
        client.call("save_table", name="derived", sql="SELECT * FROM live")

    def refresh(self, client: Client) -> tuple[Any, Any]:
        self._write(self.version + 1)
        reports = client.call("refresh_tables")["tables"]
        self.version += 1
        given = [(report["name"], report["status"], report["rows_after"]) for report in reports]
        return given, [(name, "refreshed", _ROWS + self.version) for name in ("live", "derived")]

    def ask(self, client: Client, dialect: str) -> tuple[Any, Any]:
        """Each table is of one whole version, no older than the last refresh, and a mix of two is warned of."""
        parts = (f"SELECT {n}, version, COUNT(*) FROM {name} GROUP BY 2" for n, name in enumerate(("live", "derived")))
        least = self.version
        result = client.call("query_sql", sql=f"{' UNION ALL '.join(parts)} ORDER BY 1", dialect=dialect)
        seen = [max(int(row[1]), least) for row in result["rows"][:2]]
        is_mixed = len(set(seen)) > 1
        self.mixed += is_mixed
        whole = [[n, str(version), _ROWS + version] for n, version in zip(range(2), seen * 2, strict=False)]
        return (result["rows"], is_mixed and "stale_source" in codes(result)), (whole, is_mixed)

    def _write(self, version: int) -> None:
        draft = self._file.with_name(".draft")
        draft.write_text("n,version\n" + "".join(f"{n},{version}\n" for n in range(_ROWS + version)), encoding="utf-8")
        draft.replace(self._file)


class Questions:
    """Calls on the table `small` and on a `Chain`, each with its answer worked out in Python."""

    def __init__(self, source: Path) -> None:
        (source / "small.csv").write_text("".join(lines(_ROWS)), encoding="utf-8")
        self.chain = Chain(source)
        self._rows = list(csv.DictReader(lines(_ROWS)))
        self._counts = Counter((row["quantity"], row["channel"]) for row in self._rows)

    def ask(self, client: Client, dice: random.Random) -> tuple[Any, Any]:
        """What a call of the dice's choosing gave, and what it should have."""
        row, luck = dice.choice(self._rows), dice.random()
        quantity = row["quantity"]
        grouped = f"SELECT channel, COUNT(*) FROM small WHERE TRY_INTEGER(quantity) = {quantity} GROUP BY 1"
        counts = {channel: count for (number, channel), count in self._counts.items() if number == quantity}
        dialect = dice.choice(["sqlite", "duckdb"])
        if luck < 0.15:
            return self.chain.ask(client, dialect)
        if luck < 0.17:  # Its name sorts after `small`, which so stays on the first page of list_tables.
            name, sql = f"taken_{threading.get_ident()}", f"SELECT * FROM small WHERE quantity = '{quantity}'"
            client.call("save_table", name=name, sql=sql, dialect=dialect, replace=True)
            return dict(
                client.call("query_sql", sql=f"SELECT channel, COUNT(*) FROM {name} GROUP BY 1")["rows"]
            ), counts
        if luck < 0.45:
            return dict(client.call("query_sql", sql=grouped, dialect=dialect)["rows"]), counts
        if luck < 0.6:  # rowid keeps it on SQLite.
            sql = f"SELECT customer FROM small WHERE rowid = {row['order_id']}"
            return client.call("query_sql", sql=sql)["rows"], [[row["customer"]]]
        if luck < 0.68:
            return client.call("profile_column", table="small", column="quantity")["max"], 20
        if luck < 0.76:
            return client.call("sample_table", table="small", limit=1)["rows"][0][2], self._rows[0]["customer"]
        if luck < 0.82:
            listed = {table["name"]: table["row_count"] for table in client.call("list_tables")["tables"]}
            return listed["small"], _ROWS
        if luck < 0.88:
            return "small.csv" in [file["path"] for file in client.call("list_sources")["sources"]], True
        if luck < 0.92:
            return "unknown_column" in client.raw("query_sql", {"sql": "SELECT no FROM small"}).content[0].text, True
        if luck < 0.95:
            exported = client.call("export_query", sql=f"SELECT * FROM small WHERE quantity = '{quantity}'")
            return exported["row_count"], sum(counts.values())
        if luck < 0.98:
            rules = [{"column": "quantity", "type": "integer", "max": int(quantity)}]
            failed = sum(count for (number, _), count in self._counts.items() if int(number) > int(quantity))
            result = client.call("validate_table", table="small", rules=rules)
            return sum(rule["failed"] for rule in result["rules"]), failed
        if luck < 0.99:
            return client.call("import_source", path="small.csv")["status"], "reused"
        return client.call("plot_query", sql=grouped)["highest"][1], max(counts.values())


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    imports: int = 0

    def compare(self, given: Any, expected: Any) -> None:
        if given != expected:
            self.faults.append(f"{given} is not {expected}")


def run_load(server: Server, questions: Questions, clients: int, calls: int, big: str, rows: int) -> Outcome:
    """`big`, a file of `rows` rows, is imported, counted and deleted while the calls go on, and the chain refreshed."""
    outcome = Outcome()

    def converse(seed: int) -> None:
        dice = random.Random(seed)
        with connect(f"http://127.0.0.1:{server.port}/mcp", mode="legacy" if seed % 2 else "auto") as client:
            for _ in range(seed, calls, clients):
                start = time.perf_counter()
                try:
                    outcome.compare(*questions.ask(client, dice))
                except ToolFailed as error:
                    outcome.faults.append(str(error))
                outcome.seconds.append(time.perf_counter() - start)

    def keep_refreshing() -> None:
        while not all(talk.done() for talk in talks):
            outcome.compare(*questions.chain.refresh(server.client))

    server.client.call("import_source", path="small.csv")
    questions.chain.start(server.client)
    with ThreadPoolExecutor(clients + 1) as pool:
        talks = [pool.submit(converse, seed) for seed in range(clients)]
        refreshing = pool.submit(keep_refreshing)
        while not all(talk.done() for talk in talks):
            table = server.client.call("import_source", path=big)["table"]
            counted = server.client.call("query_sql", sql=f"SELECT COUNT(order_id) FROM {table}")["rows"]
            outcome.compare(counted, [[rows]])
            server.client.call("delete_table", table=table, confirm=True)
            outcome.imports += 1
        for work in (*talks, refreshing):
            work.result()
    return outcome
