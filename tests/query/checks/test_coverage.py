"""Every route to a number is checked, or says that it is not."""

import os

from tests.support import codes, message
from tests.support.shop import GOLD


def test_checks_apply_to_exports_and_to_the_duckdb_dialect(messy):
    sql = "SELECT MAX(population) FROM towns"
    assert codes(messy.api.export_query(sql)) == codes(messy.api.query_sql(sql, "duckdb")) == {"text_comparison"}
    assert codes(messy.api.query_sql(GOLD.replace("total", "TRY_REAL(total)"), "duckdb")) == {"join_fanout"}


def test_a_query_beyond_the_parser_still_runs_and_says_so(messy):
    result = messy.api.query_sql("SELECT CAST(1 AS some odd type), count(*) FROM towns")
    assert (result["rows"], codes(result)) == ([[1, 4]], {"unchecked"})


def test_a_table_that_only_a_using_reads_counts_as_read(project):
    project.load("a.csv", "k,n\nx,1\n")
    project.load("b.csv", "k,m\nx,2\n")
    project.write("b.csv", "k,m\ny,22\n")
    assert codes(project.api.query_sql("SELECT n, x'ff' FROM a JOIN b USING (k)")) == {"stale_source"}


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
