"""Order and time."""
# ruff: noqa: E501

import pytest

from tests.support import codes
from tests.support.questions import remedy_is_right
from tests.support.shop import FOUNDED, POPULATION

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} < 100000", "population", POPULATION, 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "population", POPULATION, "Cam"),
    ("text_comparison", "SELECT {} FROM towns ORDER BY 1 DESC", "population", POPULATION, 120000),
    ("text_comparison", "SELECT MAX({}) FROM towns", "area", "TRY_REAL(area)", 20.0),
    ("text_comparison", "SELECT COUNT(*) FROM towns WHERE {} BETWEEN 100 AND 1000", "population", POPULATION, 1),
    ("text_comparison", "SELECT MIN({}) FROM towns", "founded", FOUNDED, "1985-12-25"),
    ("text_comparison", "SELECT RANK() OVER (ORDER BY {}) FROM towns ORDER BY town", "population", POPULATION, 2),
    ("text_comparison", "WITH a AS (SELECT * FROM towns), b(p) AS (SELECT population FROM a) SELECT MAX({}) FROM b",
     "p", "TRY_INTEGER(p)", 120000),
    ("text_comparison", "SELECT MAX({}) FROM (SELECT town AS x FROM towns WHERE 0 UNION ALL SELECT population FROM towns)",
     "x", "TRY_INTEGER(x)", 120000),
    ("text_comparison", "SELECT COUNT(*) FROM odd o JOIN events e ON TRY_REAL(o.id) = {}", "e.id", "TRY_INTEGER(e.id)", 3),
    ("text_comparison", "SELECT town FROM towns ORDER BY {} DESC", "TRY_REAL(area) || ' ha'", "TRY_REAL(area)", "Box"),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


def test_duckdbs_ways_to_order_text(messy):
    assert codes(messy.api.query_sql("SELECT median(population) FROM towns", "duckdb")) == {"text_comparison"}
    assert codes(messy.api.query_sql("SELECT max(COLUMNS('pop')) FROM towns", "duckdb")) == {"unchecked"}
