"""Rows that are not data."""

from tests.support import codes


def test_import_doubts_are_repeated(project):
    project.load("uneven.csv", "a,b\n1,2\n3,4,5\n6,7\n8,9\n")
    project.load("summed.csv", "item,n\nx,1\ny,2\nz,4\nTotal,99\n")
    assert codes(project.api.query_sql("SELECT COUNT(*) FROM uneven")) == {"ragged_rows"}
    assert codes(project.api.query_sql("SELECT SUM(n) FROM summed")) == {"footer_rows"}
