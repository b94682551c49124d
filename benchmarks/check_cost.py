"""What the checks add to the ten questions of `query_speed`, as a ratio to the same call's time without them.

    python -m benchmarks.check_cost [--repeats N]

Each question is timed inside a reader's session, so no transport hides the cost. There are three states:

    first  nothing is known of the table but its profile and what the questions above have learned
    new    the facts about whole columns are in the catalog, but this query's probes must run
    warm   the query has been asked before, so the answers of its probes are remembered too
"""

import argparse
import statistics
import sys
from unittest.mock import patch

from benchmarks.data import sales_file
from benchmarks.harness import serve, verdict
from benchmarks.query_speed import OURS, QUESTIONS, customers_file
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, silent
from tabulite_mcp.database.session import Session
from tabulite_mcp.query import checks
from tabulite_mcp.specs.requests import QuerySql
from tabulite_mcp.worker.reads import answer
from tests.support.servers import timed


def split_seconds(session: Session, sql: str, forget: bool = False) -> tuple[float, float]:
    """The seconds of one call: outside the checks, and inside them."""
    check, inside = checks.check, []

    def timed_check(*arguments: object) -> object:
        seconds, found = timed(check, *arguments)
        inside.append(seconds)
        return found

    if forget:
        session._facts.clear()
    with patch.object(checks, "check", timed_check), session.call(Deadline(60), silent):
        whole = timed(answer, session, QuerySql(sql, "sqlite", None), [])[0]
    return whole - inside[0], inside[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=9)
    repeats, sales = parser.parse_args().repeats, sales_file()
    ratios: dict[str, list[float]] = {"first": [], "new": [], "warm": []}
    print(f"{'question':16}{'query ms':>9}" + "".join(f"{state + ' ms':>10}" for state in ratios))
    with serve(sales.parent) as server:
        for file in (sales, customers_file(sales.parent)):
            server.client.call("import_source", path=file.name)
        session = Session(Config(sales.parent, server.workspace), None)
        for name, template in QUESTIONS.items():
            sql = template.format(**OURS, like="LIKE")
            runs = {
                "first": [split_seconds(session, sql)],
                "new": [split_seconds(session, sql, forget=True) for _ in range(repeats)],
                "warm": [split_seconds(session, sql) for _ in range(repeats)],
            }
            query = statistics.median(outside for outside, _ in runs["warm"])
            added = {state: statistics.median(inside for _, inside in times) for state, times in runs.items()}
            for state, seconds in added.items():
                ratios[state].append(1 + seconds / query)
            print(f"{name:16}{query * 1000:9.1f}" + "".join(f"{seconds * 1000:10.1f}" for seconds in added.values()))
        session.columnar.close()
    means = {state: statistics.geometric_mean(values) for state, values in ratios.items()}
    print(f"Geometric means: first {means['first']:.2f}, new {means['new']:.2f}")
    sys.exit(0 if verdict("with checks over without, warm", means["warm"], 1.15) else 1)


if __name__ == "__main__":
    main()
