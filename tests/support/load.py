"""Many clients making mixed calls during an import, with every answer checked."""

import csv
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.support.sales import lines
from tests.support.servers import Client, Server, ToolFailed, connect

_ROWS = 20_000  # Enough for queries to be offloaded.


class Questions:
    """Calls on the table `small`, each with its answer worked out in Python."""

    def __init__(self, source: Path) -> None:
        (source / "small.csv").write_text("".join(lines(_ROWS)), encoding="utf-8")
        self._rows = list(csv.DictReader(lines(_ROWS)))
        self._counts = Counter((row["quantity"], row["channel"]) for row in self._rows)

    def ask(self, client: Client, dice: random.Random) -> tuple[Any, Any]:
        """What a call of the dice's choosing gave, and what it should have."""
        row, luck = dice.choice(self._rows), dice.random()
        quantity = row["quantity"]
        grouped = f"SELECT channel, COUNT(*) FROM small WHERE TRY_INTEGER(quantity) = {quantity} GROUP BY 1"
        counts = {channel: count for (number, channel), count in self._counts.items() if number == quantity}
        if luck < 0.4:
            dialect = dice.choice(["sqlite", "duckdb"])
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


def run_load(server: Server, questions: Questions, clients: int, calls: int, big: str, rows: int) -> Outcome:
    """`big`, a file of so many `rows`, is imported, counted and deleted for as long as the calls go on."""
    outcome = Outcome()

    def converse(seed: int) -> None:
        dice = random.Random(seed)
        with connect(f"http://127.0.0.1:{server.port}/mcp", mode="legacy" if seed % 2 else "auto") as client:
            for _ in range(seed, calls, clients):
                start = time.perf_counter()
                try:
                    given, expected = questions.ask(client, dice)
                    outcome.faults += [f"{given} is not {expected}"] * (given != expected)
                except ToolFailed as error:
                    outcome.faults.append(str(error))
                outcome.seconds.append(time.perf_counter() - start)

    server.client.call("import_source", path="small.csv")
    with ThreadPoolExecutor(clients) as pool:
        talks = [pool.submit(converse, seed) for seed in range(clients)]
        while not all(talk.done() for talk in talks):
            table = server.client.call("import_source", path=big)["table"]
            counted = server.client.call("query_sql", sql=f"SELECT COUNT(order_id) FROM {table}")["rows"]
            outcome.faults += [f"{counted} is not {rows}"] * (counted != [[rows]])
            server.client.call("delete_table", table=table, confirm=True)
            outcome.imports += 1
        for talk in talks:
            talk.result()
    return outcome
