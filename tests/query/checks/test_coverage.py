"""Every route to a number is checked, or says that it is not."""

import os
import sqlite3
from contextlib import closing

from tests.support import codes, message
from tests.support.shop import GOLD


def test_checks_apply_to_exports_and_to_the_duckdb_dialect(messy):
    sql = "SELECT MAX(population) FROM towns"
    assert codes(messy.api.export_query(sql)) == codes(messy.api.query_sql(sql, "duckdb")) == {"text_comparison"}
    assert codes(messy.api.query_sql(GOLD.replace("total", "TRY_REAL(total)"), "duckdb")) == {"join_fanout"}


def test_a_query_beyond_the_parser_still_runs_and_says_so(messy):
    result = messy.api.query_sql("SELECT CAST(1 AS some odd type), count(*) FROM towns")
    assert (result["rows"], codes(result)) == ([[1, 4]], {"unchecked"})


def test_a_view_hides_its_table_from_the_checks(project):
    project.load("a.csv", "n,m\n9,1\n10,2\n")
    with closing(sqlite3.connect(project.workspace / "databases" / "main.sqlite")) as db:
        db.execute("CREATE VIEW v AS SELECT * FROM a")
    assert codes(project.api.query_sql("SELECT MAX(n) FROM v")) == {"unchecked"}


def test_stale_sources(project):
    def stale(table):
        return message(project.api.query_sql(f"SELECT COUNT(*) FROM {table}"), "stale_source")

    project.load("log.csv", "a,b\n1,2\n")
    os.utime(project.source / "log.csv", (1, 1))
    assert not stale("log")
    project.write("log.csv", "a,b\n1,3\n")
    assert "replace=true" in stale("log")
    newer = project.api.import_source("log.csv")["table"]
    assert f"Query {newer}" in stale("log")
    assert not stale(newer)
    project.api.import_source("log.csv", "log", replace=True)
    assert (project.rows("SELECT b FROM log"), stale("log")) == ([["3"]], "")
    (project.source / "log.csv").unlink()
    assert not stale("log")
