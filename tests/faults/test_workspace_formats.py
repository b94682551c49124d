"""A workspace of each format so far still opens whole. `fixtures/make_workspace.py` keeps a new one."""

import json
import tarfile

import pytest

from tabulite_mcp.common.workspace import FORMAT_VERSION
from tests.support import ROOT, codes, table_names
from tests.support.audit import leftovers

OWED = """
SELECT city, sum(TRY_REAL(amount) * TRY_REAL(tax, '1.234,56')), max(TRY_DATE(day))
FROM sales JOIN cities USING (city) GROUP BY 1 ORDER BY 1
"""


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_workspace_opens_whole(make_project, tmp_path, version):
    with tarfile.open(ROOT / "tests/fixtures" / f"workspace-{version}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From Python 3.11.4.
        archive.extractall(tmp_path)
    said = json.loads((tmp_path / "said.json").read_text(encoding="utf-8"))
    project = make_project(tmp_path, accelerate="off")
    api = project.api

    assert table_names(project) == ["cities", "events", "notes", "sales"]
    assert project.rows("SELECT note FROM notes") == [["mine"]]
    for dialect in ("sqlite", "duckdb"):
        answer = api.query_sql(OWED, dialect)
        assert answer["rows"] == [["Oslo", 21.75, "2025-02-02"], ["Rome", None, "2025-02-01"]]
        assert answer["engine"] == dialect
        assert not codes(answer) & {"stale_source", "unchecked"}
        assert project.rows("SELECT max(city) FROM cities", dialect=dialect) == [["Tromsø"]]
    assert api.profile_column("sales", "amount")["mean"] == 7.25
    assert api.transform_table(**said["mask"])["rows"] == said["masked"]
    assert not (project.workspace / "catalog.damaged").exists()
    for table, arguments in said["imports"].items():
        again = api.import_source(**arguments)
        assert (again["status"], again["table"]) == ("reused", table)
        assert again["columns"] == api.profile_table(table)["columns"] == said["columns"][table]

    assert api.export_query("SELECT * FROM events", "out.csv")["file_name"] == "out_2.csv"
    assert (project.workspace / "exports/out.csv").read_bytes() == b"city\r\nOslo\r\nRome\r\nOslo\r\n"
    api.delete_table("events", confirm=True)
    assert table_names(project) == ["cities", "notes", "sales"]
    assert leftovers(project.workspace) == []
