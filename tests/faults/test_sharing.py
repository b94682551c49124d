"""Two servers and the command line on one workspace. `SHARING_ROUNDS=30` runs it for longer."""

import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support import audit, codes
from tests.support.servers import serve

ROUNDS = int(os.environ.get("SHARING_ROUNDS", "1"))
WHOLE = "SELECT count(*), max(TRY_INTEGER(size)), sum(TRY_INTEGER(n)) FROM hot WHERE tag <> 'none'"


@pytest.mark.slow
def test_no_answer_fails_or_is_wrong(project):
    def write(name, rows):
        project.write(name, "n,size,tag\n" + "".join(f"{n},{rows},x\n" for n in range(rows)))
        return name

    def command(tool, **arguments):
        folders = ["--source", project.source, "--workspace", project.workspace]
        main = "from tabulite_mcp.cli import main; main()"
        line = [sys.executable, "-c", main, "--json", *folders, "call", tool, json.dumps(arguments)]
        done = subprocess.run(line, capture_output=True, check=False)
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    def change(call, number, times):
        statuses = []
        for turn in range(ROUNDS):
            statuses.append(call("import_source", path=f"same_{turn}.csv")["status"])
            for time in range(times):
                rows = 6000 + 3 * (turn * times + time) + number
                replaced = call("import_source", path=write(f"{rows}.csv", rows), table="hot", replace=True)
                assert (replaced["table"], replaced["row_count"]) == ("hot", rows)
            if times > 1:
                assert call("import_source", path=write(f"own_{number}.csv", 10 + number))["status"] == "imported"
                assert call("delete_table", table=f"own_{number}", confirm=True)["row_count"] == 10 + number
        return statuses

    def ask(call, dialect, changes):
        while not all(change.done() for change in changes):
            answer = call("query_sql", sql=WHOLE, dialect=dialect)
            ((count, size, total),) = answer["rows"]
            assert (size, total, codes(answer)) == (count, sum(range(count)), set())
            profile = call("profile_column", table="hot", column="size")
            assert profile["top_values"][0]["count"] == profile["max"]
            assert "hot" in [table["name"] for table in call("list_tables")["tables"]]

    for turn in range(ROUNDS):
        write(f"same_{turn}.csv", 100 + turn)
    start = partial(serve, project.source, project.workspace, transport="stdio")
    with start() as one, start() as other, ThreadPoolExecutor(5) as pool:
        calls = [one.client.call, other.client.call]
        calls[0]("import_source", path=write("hot.csv", 5999))
        changes = [pool.submit(change, *job) for job in zip([*calls, command], range(3), (2, 2, 1), strict=True)]
        for asking in [pool.submit(ask, *job, changes) for job in zip(calls, ("sqlite", "duckdb"), strict=True)]:
            asking.result()
        statuses = Counter(status for change in changes for status in change.result())
        assert statuses == {"imported": ROUNDS, "reused": 2 * ROUNDS}
        assert len(audit.tables(one.client, project.workspace)) == 1 + ROUNDS
    assert audit.leftovers(project.workspace) == []
