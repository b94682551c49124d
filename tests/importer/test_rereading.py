"""A table that an earlier release misread stays as it is, until it is replaced."""

import tarfile

import pytest

from tests.support import ROOT, codes, message, table_names


@pytest.fixture(scope="module")
def old(make_shared_project, tmp_path_factory):
    root = tmp_path_factory.mktemp("old")
    with tarfile.open(ROOT / "tests/fixtures/workspace-1-misread.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(root)
    return make_shared_project(root)


@pytest.mark.parametrize(
    ("table", "difference", "first_row"),
    [
        ("accounts", "account has '007' where it had", ["007", "Ada"]),
        ("budget", "columns such as 'Q1 Budget'", ["Aby", "10", "11", "20", "21"]),
        ("ledger", "amount is read as TRY_REAL", ["rent", "6.20 DR"]),
    ],
)
def test_importing_again_says_so_and_replacing_reads_anew(old, table, difference, first_row):
    before = old.rows(f"SELECT * FROM {table}")
    for _ in range(2):
        again = old.api.import_source(f"{table}.csv")
        assert (again["status"], again["table"]) == ("reused", table)
        assert difference in message(again, "read_differently")
    assert old.rows(f"SELECT * FROM {table}") == before
    for status in ("imported", "reused"):
        replaced = old.api.import_source(f"{table}.csv", table, replace=True)
        assert (replaced["status"], "read_differently" in codes(replaced)) == (status, False)
    for dialect in ("sqlite", "duckdb"):
        assert old.rows(f"SELECT * FROM {table}", dialect=dialect)[0] == first_row
    assert table_names(old) == ["accounts", "budget", "ledger", "plain"]


def test_a_file_that_reads_as_before_is_reused(old):
    for replace in (False, True):
        again = old.api.import_source("plain.csv", replace=replace)
        assert (again["status"], codes(again)) == ("reused", set())
    assert old.api.import_source("plain.csv", "bare", header=False)["row_count"] == 3
    old.api.delete_table("bare", confirm=True)
