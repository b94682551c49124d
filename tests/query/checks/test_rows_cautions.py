"""An import's doubt about a row is told when the query selects that row."""

import json
import sqlite3
from contextlib import closing

import pytest

from tabulite_mcp.specs.records import Record
from tabulite_mcp.specs.scopes import Cell, Scope
from tests.support import codes, message
from tests.support.questions import quiet, warns

N = "TRY_INTEGER(n)"
TABLES = {
    "summed": "item,n\nx,1\ny,2\nz,4\nTotal,99\n",
    "zones": "zone,item,n\nN,x,1\nN,y,2\nN Total,,4\nS,z,4\nS,w,5\n",
    "topped": "item,n\nTotal,68\nx,10\ny,20\nz,40\n",
    "blank": "zone,item,n\nN,x,150\nN,y,250\n,,400\nS,z,4\nS,w,5\n",
    "marked": "zone,item,n\nN,x,150\nN,y,250\n,,400\nS,z,4\nN/A,N/A,5\n",
    "wanted": "item\nx\nq\nTotal\nz\n",
    "uneven": "a,b\n1,2\n3,4,5\n6,7\n8,9\n",
}


@pytest.fixture(scope="module")
def doubted(make_shared_project):
    project = make_shared_project()
    for name, text in TABLES.items():
        assert "scope" not in json.dumps(project.load(f"{name}.csv", text))
    return project


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        (f"SELECT SUM({N}) FROM summed", [[7]]),
        ("SELECT COUNT(*) FROM summed s", [[3]]),
        (f"SELECT item FROM summed ORDER BY {N} DESC LIMIT 1", [["z"]]),
        (f"WITH t AS (SELECT {N} AS v FROM summed) SELECT MAX(v) FROM t", [[4]]),
        (f"SELECT SUM({N}) OVER () FROM summed ORDER BY {N} LIMIT 1", [[7]]),
        (f"SELECT item FROM summed WHERE item <> 'Total' AND {N} > (SELECT AVG({N}) FROM summed)", [["z"]]),
        ("SELECT COUNT(*), COUNT(n) FROM wanted LEFT JOIN summed USING (item)", [[4, 2]]),
        (f"SELECT SUM({N}) FROM zones", [[12]]),
        (f"SELECT SUM({N}) FROM topped", [[70]]),
        (f"SELECT SUM({N}) FROM blank", [[409]]),
        (f"SELECT SUM({N}) * 1.0 / (SELECT {N} FROM topped WHERE item = 'Total') FROM topped", None),
    ],
)
def test_a_selected_row_is_told_once(doubted, sql, right):
    warns(doubted, sql, "footer_rows", "kept", right=right)
    found = [warning["code"] for warning in doubted.api.query_sql(sql)["warnings"]]
    assert (found.count("footer_rows"), found.count("total_rows")) == (1, 0)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT SUM({N}) FROM summed WHERE item <> 'Total'",
        "SELECT n FROM summed WHERE item = 'x'",
        "SELECT * FROM summed LIMIT 2",
        f"SELECT SUM(CASE WHEN item <> 'Total' THEN {N} ELSE 0 END) FROM summed",
        "SELECT COUNT(*) FILTER (WHERE item = 'x') FROM summed",
        f"WITH t AS (SELECT * FROM summed) SELECT SUM({N}) FROM t WHERE item <> 'Total'",
        f"SELECT item, SUM({N}) FROM summed GROUP BY item HAVING item <> 'Total'",
        f"SELECT SUM({N}) FROM zones WHERE zone = 'S'",
        f"SELECT SUM({N}) FROM zones WHERE item IS NOT NULL",
    ],
)
def test_a_query_that_leaves_the_row_out_is_quiet(doubted, sql):
    quiet(doubted, sql)


@pytest.mark.parametrize(("table", "total"), [("zones", 12), ("topped", 70), ("blank", 409)])
def test_the_remedy_in_the_message_ends_it(doubted, table, total):
    sql = f"SELECT SUM({N}) FROM {table}"
    said = message(doubted.api.query_sql(sql), "footer_rows")
    quiet(doubted, f"{sql} {said[said.rindex('WHERE') : -1]}", [[total]])


def test_tools_without_caller_sql_repeat_it(doubted):
    api, rules = doubted.api, [{"condition": "n <> '2'"}, {"column": "item", "unique": True}]
    for result in (api.sample_table("summed", 1), api.profile_table("summed"), api.validate_table("summed", rules)):
        assert [(warning["code"], len(warning)) for warning in result["warnings"]] == [("footer_rows", 2)]


def test_a_caution_without_a_sound_scope_is_always_repeated(doubted):
    assert codes(doubted.api.query_sql("SELECT COUNT(*) FROM uneven WHERE a = '1'")) == {"ragged_rows"}
    warns(doubted, "SELECT n FROM marked WHERE item = 'x'", "footer_rows")


def test_a_view_keeps_the_caution(project):
    project.load("summed.csv", TABLES["summed"])
    with closing(sqlite3.connect(project.workspace / "databases" / "main.sqlite")) as db:
        db.execute("CREATE VIEW everything AS SELECT * FROM summed")
    sql = f"SELECT (SELECT SUM({N}) FROM everything) FROM summed WHERE item = 'x'"
    assert "footer_rows" in codes(project.api.query_sql(sql))


def test_each_file_of_a_glob_has_its_own_rows(project):
    for number in range(5):
        project.write(f"parts/{number}.csv", TABLES["summed"] if number else "ITEM,n\nv,5\nw,6\n")
    table = project.api.import_source("parts/*.csv")["table"]
    warns(project, f"SELECT SUM({N}) FROM {table}", "footer_rows", right=[[39]])
    quiet(project, f"SELECT SUM({N}) FROM {table} WHERE source_file = 'parts/0.csv'", [[11]])


def test_a_scope_is_stored_inside_its_caution():
    cautions = [{"code": "footer_rows", "message": "a"}, {"code": "ragged_rows", "message": "b"}]
    record = Record({}, {}, [], cautions, [], {"a": Scope([[Cell("item", "Total"), Cell("n", None)]], 1, ["n"])})
    assert ["scope" in caution for caution in json.loads(record.to_json())["cautions"]] == [True, False]
    assert Record.from_json(record.to_json()) == record
