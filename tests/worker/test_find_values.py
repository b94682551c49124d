"""find_values, over several tables."""

import pytest

from tests.support import codes, fails, message, outside

FIRMS = """id,firm,remark
1,ACME,
2,Acmé  Trading GmbH,paid by acme
3,AMCE Ltd,100% [sure]
4,Straße Sørensen,it's fine
5,Northwind Traders,
6,North wind Tarders,
7,Газпром,
8,ACME,
"""


@pytest.fixture(scope="module")
def project(make_shared_project):
    project = make_shared_project()
    project.load("firms.csv", FIRMS)
    project.load("bills.csv", "n,to,day\n1200,acme,2025-01-31\n7,Other,2025-02-01\n")
    return project


def found(project, text, **options):
    matches = project.api.find_values(text, **options)["matches"]
    return {f"{match['table']}.{match['column']}": match["rows"] for match in matches}


@pytest.mark.parametrize(
    ("text", "match", "expected"),
    [
        ("ACME", "contains", {"firms.firm": 3, "firms.remark": 1, "bills.to": 1}),
        (" acmé", "whole", {"firms.firm": 2, "bills.to": 1}),
        ("acme", "similar", {"firms.firm": 4, "firms.remark": 1, "bills.to": 1}),
        ("acme trading", "contains", {"firms.firm": 1}),
        ("northwind traders", "similar", {"firms.firm": 2}),
        ("STRASSE sorensen", "whole", {"firms.firm": 1}),
        ("ГАСПРОМ", "similar", {"firms.firm": 1}),
        ("0% [s", "contains", {"firms.remark": 1}),
        ("it's", "contains", {"firms.remark": 1}),
        ("IT\u2019S", "contains", {"firms.remark": 1}),
        ("a.me", "contains", {}),
        ("7", "whole", {"firms.id": 1, "bills.n": 1}),
        ("2025-01", "contains", {"bills.day": 1}),
    ],
)
def test_where_a_text_appears(project, text, match, expected):
    assert found(project, text, match=match) == expected


def test_the_commonest_spellings_come_first(project):
    result = project.api.find_values("acme", ["FIRMS"])
    assert result["matches"][0]["examples"] == ["ACME", "Acmé  Trading GmbH"]
    assert (result["tables_searched"], codes(result)) == (1, set())


def test_bad_arguments(project):
    with fails("invalid_argument", "empty"):
        project.api.find_values(" ")
    with fails("unknown_table", "firms"):
        project.api.find_values("x", ["frms"])


def test_what_was_not_searched_or_is_stale_is_said(make_project):
    project = make_project()
    project.load("a.csv", "k\nx\n")
    outside(project, "CREATE TABLE mine AS SELECT 'acme' AS k")
    project.write("a.csv", "k\nacme\n")
    result = project.api.find_values("acme")
    assert (result["matches"], result["not_searched"], "stale_source" in codes(result)) == ([], ["mine"], True)


def test_the_tables_that_there_was_no_time_for_are_named(make_project):
    project = make_project(limits={"MAX_FIND_SECONDS": 0})
    project.load("a.csv", "k\nacme\n")
    result = project.api.find_values("acme")
    assert (result["not_searched"], "'a'" in message(result, "unchecked")) == (["a"], True)
