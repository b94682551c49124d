"""Groups, units and slips of SQL."""

import pytest

from tests.support import codes, message


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM (SELECT 1 FROM towns GROUP BY {})",
        "SELECT count(*) FROM (SELECT {} AS k FROM towns GROUP BY k)",
        "WITH a AS (SELECT DISTINCT {} FROM towns) SELECT count(*) FROM a",
        "SELECT count(DISTINCT {}) FROM towns",
    ],
)
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_groups_that_differ_only_in_case_or_spaces(messy, sql, dialect):
    said = message(messy.api.query_sql(sql.format("kind"), dialect), "near_value")
    assert "'Town ', 'town'" in said
    assert "use FOLD(kind)" in said
    assert codes(messy.api.query_sql(sql.format("lower(kind)"), dialect)) == {"near_value"}
    for key in ("FOLD(kind)", "lower(trim(kind))", "trim(kind) COLLATE NOCASE"):
        result = messy.api.query_sql(sql.format(key), dialect)
        assert (result["rows"], codes(result)) == ([[2]], set())


def test_groups_that_spelling_does_not_split_are_quiet(messy):
    messy.load("clips.csv", "clip,n\na0B5x,1\na0b5X,2\n")
    for sql in (
        "SELECT count(*) FROM towns GROUP BY town, kind",
        "SELECT count(*) FROM towns WHERE kind = 'Village' GROUP BY kind",
        "SELECT town FROM towns WHERE kind IN (SELECT DISTINCT kind FROM towns)",
        "SELECT count(DISTINCT clip) FROM clips",
    ):
        assert not codes(messy.api.query_sql(sql)), sql


def test_mixed_currencies_are_repeated_until_told_apart(messy):
    total = "SELECT SUM(TRY_REAL(cost, '1,234.56')) FROM wallet"
    assert codes(messy.api.query_sql(total)) == {"mixed_units"}
    result = messy.api.query_sql(total + " WHERE instr(cost, '$') > 0")
    assert (result["rows"], codes(result)) == ([[6.75]], set())
