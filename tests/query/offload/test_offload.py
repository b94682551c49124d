"""When a query is offloaded, and what happens when it cannot be."""

import pytest

from tests.support import fails

ROWS = 6000
TOTALS = "SELECT kind, SUM(TRY_INTEGER(n)) FROM big GROUP BY kind"
EXPECTED = [[f"k{kind}", sum(range(kind, ROWS, 3))] for kind in range(3)]


def loaded(project):
    last = 2**63 - 1
    project.load(
        "big.csv", "n,kind,wide\n" + "".join(f"{n},k{n % 3},{last if n == ROWS - 1 else n}\n" for n in range(ROWS))
    )
    project.load("small.csv", "n,kind\n1,a\n2,b\n")
    return project


@pytest.fixture(scope="module")
def shop(make_shared_project):
    return loaded(make_shared_project())


def test_big_tables_are_offloaded_and_small_ones_are_not(shop):
    result = shop.api.query_sql(TOTALS)
    assert (result["engine"], result["rows"]) == ("duckdb", EXPECTED)
    assert shop.api.query_sql("SELECT COUNT(*) FROM small")["engine"] == "sqlite"


def test_sqlite_runs_a_part_alone_only_if_that_reads_no_large_table(shop):
    for table, engine, expected in (("small", "duckdb", 2), ("big", "sqlite", 4)):
        result = shop.api.query_sql(f"SELECT COUNT(*) FROM big WHERE TRY_INTEGER(n) IN (SELECT n & 3 FROM {table})")
        assert (result["engine"], result["rows"]) == (engine, [[expected]])


def test_a_recursive_cte_may_take_its_ends_from_a_large_table(shop):
    result = shop.api.query_sql(
        "WITH RECURSIVE steps(i) AS (SELECT MIN(TRY_INTEGER(n)) FROM big UNION ALL SELECT i + 2500 FROM steps "
        "WHERE i < (SELECT MAX(TRY_INTEGER(n)) FROM big)) SELECT i, kind FROM steps LEFT JOIN big ON TRY_INTEGER(n) = i"
    )
    assert (result["engine"], result["rows"]) == ("duckdb", [[0, "k0"], [2500, "k1"], [5000, "k2"], [7500, None]])


def test_sqlite_still_judges_what_duckdb_would_run(shop):
    with fails("unknown_column"):
        shop.api.query_sql('SELECT "knd" FROM big')
    with fails("sql_error"):
        shop.api.query_sql("SELECT n FROM big WHERE SUM(n) > 1")
    with fails("unknown_format"):
        shop.api.query_sql("SELECT TRY_REAL(n, 'german') FROM big WHERE 0")


def test_an_export_is_offloaded_and_starts_afresh_if_duckdb_fails(shop):
    for expression, engine in (("TRY_INTEGER(n) + 1", "duckdb"), ("TRY_INTEGER(wide) + 1", "sqlite")):
        result = shop.api.export_query(f"SELECT {expression} AS x FROM big")
        lines = (shop.workspace / result["relative_path"]).read_text(encoding="utf-8").split()
        assert (result["engine"], len(lines), lines[:-1]) == (engine, ROWS + 1, ["x", *map(str, range(1, ROWS))])


@pytest.mark.slow
def test_rows_come_in_file_order_across_threads(project):
    count = 400_000  # Several of DuckDB's row groups.
    project.load("long.csv", "n,kind\n" + "".join(f"{n},{n % 7}\n" for n in range(count)))
    for kinds in ("'1', '2'", "'1', '2', '3', '4', '5', '6'"):
        for condition in (f"kind IN ({kinds})", " OR ".join(f"kind = {kind}" for kind in kinds.split(", "))):
            result = project.api.export_query(f"SELECT n FROM long WHERE {condition}")
            lines = (project.workspace / result["relative_path"]).read_text(encoding="utf-8").split()
            assert result["engine"] == "duckdb"
            assert lines[1:] == [str(n) for n in range(count) if str(n % 7) in kinds]


@pytest.mark.slow
def test_a_slow_query_says_what_kept_it_on_sqlite(shop, make_project):
    endless = "SELECT COUNT(*) FROM big a, big b, big c WHERE a.n || b.n || c.n GLOB 'x*'"
    with fails("timeout", "GLOB"):
        make_project(shop.source.parent, query_timeout=0.3).api.query_sql(endless)
    for pairs in (2, 8, 32, 128):  # Until it is slow on this machine.
        sql = f"SELECT COUNT(hex(a.n || b.n)) FROM big a, (SELECT n FROM big LIMIT {pairs * 400}) b"
        if note := shop.api.query_sql(sql).get("note"):
            break
    assert "hex()" in note
    assert "note" not in shop.api.query_sql("SELECT hex(n) FROM small")


def test_a_copy_that_is_damaged_inside_is_rebuilt(make_project):
    first = loaded(make_project())
    first.api.close()
    for copy in first.workspace.glob("columnar/*.duckdb"):
        content = copy.read_bytes()
        copy.write_bytes(content[:20_000] + b"\xff" * (len(content) - 20_000))
    result = make_project(first.source.parent).api.query_sql(TOTALS)
    assert (result["engine"], result["rows"]) == ("duckdb", EXPECTED)
