"""The offline planner's first run, and data that invites a wrong answer."""

import shutil

import pytest

from tabulite_mcp.cli.agent.offline import discovery
from tests.support import SAMPLES, best_channel, codes, outside, table_names
from tests.support.offline import ask, converse, figures


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


@pytest.fixture
def holding(shared):
    """The one project, with only these tables. Rows are separated by `|`."""

    def hold(**tables):
        for name in table_names(shared):
            shared.api.delete_table(name, confirm=True)
        for name, text in tables.items():
            shared.load(f"{name}.csv", text.replace("|", "\n") + "\n")
        return shared

    return hold


def test_an_empty_workspace_is_filled_from_the_sources(project):
    for name in ("sales.csv", "customers.csv"):
        shutil.copy(SAMPLES / name, project.source)
    project.write("broken.parquet", "not Parquet")
    summary, steps = converse(project, "which channel in sales.csv earns most?")
    assert [step.tool for step in steps[:3]] == ["list_tables", "list_sources", "import_source"]
    assert list(figures(summary)[0]) == best_channel(SAMPLES / "sales.csv")
    assert summary.text.startswith("Total revenue in sales by channel, highest first: ")
    assert "broken.parquet was not imported" in summary.text
    assert codes(summary.basis[0].document) == {"values_skipped"}
    outside(project, "CREATE TABLE mine (revenue)")
    summary, steps = converse(project, "which channel earns most?")
    assert "import_source" not in [step.tool for step in steps]
    assert "Not looked at, for want of a profile: mine." in summary.text


def test_sources_beyond_the_bounds_are_left_to_the_user(project):
    assert "no data files" in ask(project, "how many rows").text
    with project.write("big.csv", "").open("wb") as stream:
        stream.truncate(discovery.MAX_IMPORT_MB * 10**6 + 1)
    assert "`tabulite import FILE`" in ask(project, "how many rows").text
    for name in ["big", *range(discovery.MAX_TABLES)]:
        project.write(f"{name}.csv", "a\n1\n")
    assert "`tabulite import FILE`" in ask(project, "how many rows").text
    assert table_names(project) == []


def test_of_many_tables_only_the_named_one_is_profiled(holding, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_TABLES", 1)
    project = holding(cats="age|1|2", dogs="age|5|8")
    assert "Name one" in ask(project, "average age").text
    summary, steps = converse(project, "average age of dogs")
    assert figures(summary) == 6.5
    assert [step.arguments for step in steps if step.tool == "profile_table"] == [{"table": "dogs"}]


def test_small_results_are_paged_through_and_a_cut_is_said(make_project):
    project = make_project(max_result_chars=2000, max_rows=3)
    header = [f"filler_{number}" for number in range(30)] + ["team", "goals"]
    project.load("games.csv", "\n".join([",".join(header), *("0," * 30 + f"{team},1" for team in "pqrst")]))
    summary, steps = converse(project, "total goals by team")
    assert any("offset" in step.arguments for step in steps)
    assert "Only the first 3 are shown" in summary.text
    assert "others may belong in it too" in ask(project, "which team has the most goals").text


def test_ties_are_all_shown(holding):
    project = holding(sales="shop,revenue|p,0.1|p,0.2|q,0.3|r,0.25|s,0.25|t,0.05|,9.5")
    first = ask(project, "which shop earns most")
    assert sorted(figures(first)) == [("p", 0.3), ("q", 0.3)]
    assert "2 tie for place 1." in first.text
    third = ask(project, "top 3 shops by revenue")
    assert figures(third)[2:] == [("r", 0.25), ("s", 0.25)]
    assert "2 tie for place 3." in third.text


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ({"sales": "shop,revenue,profit|p,5,1|q,4,2"}, "more than one way"),
        ({"sales": "shop,price,tax_amount|p,5,1|q,4,2"}, "No column is plainly money"),
        ({"expenses": "shop,amount|p,5|q,4"}, "No column is plainly money"),
        ({"sales": "shop;revenue|p;1.234|q;12.345"}, "more than one format"),
    ],
)
def test_earning_needs_one_plain_column_of_money(holding, tables, reason):
    summary = ask(holding(**tables), "which shop earns most?")
    assert not summary.is_answer
    assert reason in summary.text


def test_a_join_says_what_it_drops_and_never_repeats_rows(holding):
    loans = "member_id,fine_total|m1,1|m1,2|m2,4|m3,8|m9,16"
    summary = ask(holding(loans=loans, members="member_id,town|m1,Ayr|m2,Ayr|m3,Ely"), "total fine total by town")
    assert figures(summary) == [("Ely", 8), ("Ayr", 7)]
    assert "Rows whose member_id is not in members are left out." in summary.text
    project = holding(loans=loans, members="member_id,town|m1,Ayr|m2,Ayr|m3,Ely|m1,Ely")
    assert "count rows twice" in ask(project, "total fine total by town").text


def test_things_are_counted_by_their_ids_and_people_once_each(holding):
    project = holding(
        orders="order_id,item,amount,currency|1,pen,2,EUR|1,ink,3,EUR|2,pen,2,USD|2,pen,2,USD",
        subscriptions="user_id,tier,status|u1,gold,on hold|u1,gold,live|u1,gold,ended|u2,free,live|u3,free,live",
    )
    assert figures(ask(project, "how many orders")) == 2
    assert figures(ask(project, "how many rows in orders")) == 4
    total = ask(project, "total amount").text
    assert "repeat an earlier one exactly are included (1 in all of orders)" in total
    assert "whatever its currency" in total
    assert figures(ask(project, "which tier has the most subscriptions")) == [("gold", 3)]
    people = ask(project, "which tier has the most subscribers")
    assert figures(people) == [("free", 2)]
    assert "whatever its status" in people.text


def test_ids_are_counted_where_the_filter_is(holding):
    project = holding(
        leases="lease_id,tenant_id,state|L1,t1,current|L2,t2,current|L3,t2,current|L4,t3,over",
        repairs="lease_id,tenant_id|L1,t1|L1,t1|L1,t1|L4,t3",
    )
    assert figures(ask(project, "how many current tenants")) == 2


def test_a_column_may_have_the_name_that_the_sql_gives_its_figure(holding):
    project = holding(seats="number|aa|AA|aa|b")
    assert figures(ask(project, "how many seats by number")) == [("AA", 3), ("b", 1)]


def test_awkward_names_and_values(holding):
    rows = "C++,A,x,2024,1|C#,a,x,2024,2|C,B,y,2025,4|C,IN,y,2025,8|C,no,y,2025,16"
    project = holding(pupils=f'"say ""when""",value,field,year,total|{rows}')
    expected = {
        "for C++": 1,
        "for C#": 2,
        "for C": 28,
        "with value a": 3,
        "in IN": 8,
        "in 2024": 3,
        "with value no": 16,
    }
    assert {words: figures(ask(project, f"sum of total {words}")) for words in expected} == expected
    assert figures(ask(project, "highest total by say when")) == [("C", 16), ("C#", 2), ("C++", 1)]
    for words in ("from 2024", "from year 2024", "with no", "with no field"):
        assert not ask(project, f"sum of total {words}").is_answer
