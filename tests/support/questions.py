"""Asking a question that holds a trap, or one that only looks as if it did."""

import pytest

from tests.support import codes, message

BOTH = ("sqlite", "duckdb")


def _rounded(rows):
    return [[pytest.approx(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]


def warns(project, sql, code, *phrases, right=None, dialects=BOTH):
    """The query gets this warning, with these phrases. With `right`, it suggests SQL that gives those rows."""
    for dialect in dialects:
        result = project.api.query_sql(sql, dialect)
        assert code in codes(result), (dialect, result)
        assert "unchecked" not in codes(result), (dialect, result)
        for phrase in phrases:
            assert phrase in message(result, code), (dialect, result)
        suggested = [warning["suggested_sql"] for warning in result["warnings"] if "suggested_sql" in warning]
        assert len(suggested) == (right is not None), (dialect, result)
        for mended in suggested:
            again = project.api.query_sql(mended, dialect)
            assert again["rows"] == _rounded(right), (dialect, mended)
            assert not codes(again) & {code, "unchecked"}, (dialect, mended, again)


def notes(project, sql, *phrases, dialects=BOTH):
    """The query gets no warning, but a note with these phrases."""
    for dialect in dialects:
        result = project.api.query_sql(sql, dialect)
        assert not codes(result), (dialect, result)
        assert "note" in result, (dialect, result)
        for phrase in phrases:
            assert phrase in result["note"], (dialect, result)


def quiet(project, sql, rows=None, dialects=BOTH):
    """The query gets neither a warning nor a note."""
    for dialect in dialects:
        result = project.api.query_sql(sql, dialect)
        assert not codes(result), (dialect, result)
        assert "note" not in result, (dialect, result)
        assert rows is None or result["rows"] == _rounded(rows), (dialect, result)


def remedy_is_right(project, code, sql, careless, remedy, answer):
    """`sql` has a gap. Filled with `careless`, its warning names `remedy`; filled with that, it gives `answer`."""
    warned = project.api.query_sql(sql.format(careless))
    assert next(iter(warned)) == "warnings"
    assert remedy in message(warned, code)
    mended = project.api.query_sql(sql.format(remedy))
    assert mended["rows"][0][0] == answer
    assert codes(mended) <= {"values_skipped"}
