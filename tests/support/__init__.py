"""Small helpers shared by the tests."""

import csv
import json
import sqlite3
import tarfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tabulite_mcp import TabuliteError

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "source"
BEST_CHANNEL = "SELECT channel, SUM(TRY_REAL(revenue)) AS total FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 1"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
# Code for a process to run at its start. Without its capabilities, root is held to permissions like anyone.
UNPRIVILEGED = """
import ctypes
assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
"""


def codes(result):
    """The warning codes of a result, as a set."""
    return {warning["code"] for warning in result.get("warnings", [])}


def message(result, code):
    return " ".join(warning["message"] for warning in result.get("warnings", []) if warning["code"] == code)


@contextmanager
def fails(code, *phrases):
    """Expect a TabuliteError with this code, whose message holds each phrase."""
    with pytest.raises(TabuliteError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message
    for phrase in phrases:
        assert phrase in caught.value.message


def wait_for(condition, seconds=60):
    """The first true value of `condition`."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "The condition never came true."
        time.sleep(0.005)
    return value


def outside(project, sql):
    """Run a statement on main.sqlite as any other SQLite tool would."""
    with closing(sqlite3.connect(project.workspace / "databases/main.sqlite", isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def kept_workspace(version, folder):
    """Unpack the workspace of that format. Returns what the release that wrote it said of it."""
    with tarfile.open(ROOT / "tests/fixtures" / f"workspace-{version}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(folder)
    return json.loads((folder / "said.json").read_text(encoding="utf-8"))


def table_names(project):
    return [table["name"] for table in project.api.list_tables()["tables"]]


def pages(call, key):
    """Every item of a paged listing, and the results that held them. `call` takes an offset."""
    results = [call(0)]
    while "next_offset" in results[-1]:
        results.append(call(results[-1]["next_offset"]))
    return [item for result in results for item in result[key]], results


def best_channel(file):
    """The channel of a sales file that earns most, and its revenue, worked out without Tabulite."""
    totals = Counter()
    with file.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            with suppress(ValueError):
                totals[row["channel"]] += float(row["revenue"])
    channel, total = totals.most_common(1)[0]
    return [channel, pytest.approx(total)]
