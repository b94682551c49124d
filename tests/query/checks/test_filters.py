"""Filters that miss."""
# ruff: noqa: E501

import pytest

from tests.support import message
from tests.support.questions import remedy_is_right
from tests.support.shop import FOUNDED, POPULATION

# The code, a query with a gap, the careless way to fill it, the way that the warning gives, and the answer.
TRAPS = [
    ("text_comparison", "SELECT town FROM towns WHERE {} = '1990-04-03'", "founded", FOUNDED, "Aby"),
    ("text_comparison", "SELECT town FROM towns WHERE {} LIKE '1999-%'", "founded", FOUNDED, "Dun"),
    ("text_comparison", f"SELECT COUNT(*) FROM towns WHERE {POPULATION} > {{}}", "'1000'", "1000", 2),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} = 2025", "strftime('%Y', at)",
     "CAST(STRFTIME('%Y', at) AS INTEGER)", 3),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} BETWEEN '2025-01-01' AND '2025-01-31'", "at",
     "date(TRY_DATETIME(at))", 2),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE {} = 2025", "substr(at, 1, 4)", "CAST(SUBSTR(at, 1, 4) AS INTEGER)", 3),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE strftime('%m', at) = {}", "'1'", "'01'", 2),
    ("text_comparison", "SELECT COUNT(*) FROM events WHERE at > {}", "2025-01-20", "'2025-01-20'", 2),
    ("text_comparison", "SELECT CASE TRY_INTEGER(id) WHEN {} THEN 'yes' END FROM odd", "'1'", "1", "yes"),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind NOT IN ('town', 'city')", "kind NOT IN ('Town ', 'town', 'city')", 2),
    ("near_value", "SELECT COUNT(*) FROM sales WHERE {}", "code = 007", "code IN ('007')", 2),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind = 'Vilage'", "kind = 'Village'", 2),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "kind = 'town'", "kind IN ('Town ', 'town')", 2),
    ("near_value", "SELECT COUNT(*) FROM towns WHERE {}", "LOWER(kind) = 'Village'", "LOWER(kind) IN ('village')", 2),
    ("near_value", "SELECT COUNT(*) FROM bills WHERE {}", "note = ''", "note IS NULL", 1),
    ("near_value", "SELECT COUNT(*) FROM sales WHERE {}", "code = 7", "code IN ('007')", 2),
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
def test_the_warning_gives_an_expression_that_is_right(messy, trap):
    remedy_is_right(messy, *trap)


def test_near_values_in_a_column_with_many(project):
    names = [f"Client {n}" for n in range(1500)] + ["client  7", "Northwind Traders"]
    project.load("many.csv", "name,n\n" + "".join(f"{name},1\n" for name in names))

    def said(value):
        return message(project.api.query_sql(f"SELECT COUNT(*) FROM many WHERE name = '{value}'"), "near_value")

    assert "'client  7'" in said("Client 7")
    assert "'Northwind Traders'" in said("Northwind Trader")
    assert said("Client 8") == said("Client 99999") == ""
