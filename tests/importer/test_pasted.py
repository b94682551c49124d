"""import_source with text in place of a path."""

import pytest

from tabulite_mcp import TabuliteError

ROWS = [["Café", "007"], ["a|b, c", "12"]]
CSV = 'name,code\nCafé,007\n"a|b, c",12\n'
MARKDOWN = "| name | code |\n|:--|--:|\n| Café | 007 |\n| a\\|b, c | 12 |"


@pytest.fixture(scope="module")
def shared(make_shared_project):
    return make_shared_project()


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        (CSV, {}, ROWS),
        ("name\tcode\r\nCafé\t007\r\na|b, c\t12", {}, ROWS),
        (MARKDOWN, {}, ROWS),
        (f"```markdown\n{MARKDOWN}\n```\n", {"delimiter": "|"}, ROWS),
        ('[{"name": "Café", "code": "007"}, {"name": "a|b, c", "code": 12}]', {}, ROWS),
        ('{"name": "Café", "code": "007"}\n{"name": "a|b, c", "code": 12}', {}, ROWS),
        ('name | code\n--- | ---\n"5" x | 1\n-- | --\ny |', {}, [['"5" x', "1"], ["--", "--"], ["y", None]]),
        ("name|code\n-|-\nx|1", {"null_markers": ["-"]}, [[None, None], ["x", "1"]]),
        ('name,code\n"|a|b|\n|--|--|\n",1\nx,2', {}, [["|a|b|\n|--|--|\n", "1"], ["x", "2"]]),
    ],
)
def test_each_kind_of_text_gives_its_rows(shared, text, options, rows):
    result = shared.api.import_source(text=text, table="t", replace=True, **options)
    assert [column["name"] for column in result["columns"]] == ["name", "code"]
    assert (result["source"], shared.rows("SELECT * FROM t")) == (None, rows)


def test_a_markdown_tables_title_and_total_are_set_aside_and_reported(shared):
    text = "## Sales\n\n| shop | 2025 |\n|---|---|\n| Oak | 10 |\n| Elm | 25 |\n| Ash | 7 |\n| **Total** | **42** |\n"
    result = shared.api.import_source(text=text, table="sales")
    assert {warning["code"] for warning in result["warnings"]} == {"title_rows", "footer_rows"}
    assert shared.rows('SELECT shop, "2025" FROM sales') == [["Oak", "10"], ["Elm", "25"], ["Ash", "7"]]


def test_every_array_of_pasted_json_can_be_imported(shared):
    result = shared.api.import_source(text='{"a": [{"x": 1}], "b": [{"y": 2}]}', table="j", sheet="*")
    assert (result["source"], shared.rows("SELECT x, y FROM j_a, j_b")) == (None, [["1", "2"]])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({}, "invalid_argument", "exactly one"),
        ({"path": "a.csv", "text": CSV, "table": "u"}, "invalid_argument", "exactly one"),
        ({"text": CSV}, "invalid_argument", "needs table"),
        ({"text": "é" * 600_000, "table": "u"}, "limit_exceeded", "1 MB"),
        ({"text": " \n", "table": "u"}, "empty_source", "blank"),
        ({"text": CSV, "table": "u", "encoding": "cp1252"}, "invalid_argument", "encoding"),
    ],
)
def test_a_bad_call_is_refused(shared, arguments, code, words):
    with pytest.raises(TabuliteError, match=words) as refusal:
        shared.api.import_source(**arguments)
    assert refusal.value.code == code


def test_a_pasted_table_is_its_own_and_belongs_to_no_file(project):
    api = project.api
    project.load("file.csv", CSV)
    calls = [api.import_source(text=CSV, table=name) for name in ("one", "one", "two")]
    assert [f"{call['status']} {call['table']}" for call in calls] == ["imported one", "reused one", "imported two"]
    for name, text in [("one", "a,b\n1,2\n"), ("file", CSV)]:
        with pytest.raises(TabuliteError, match="replace=true"):
            api.import_source(text=text, table=name)

    assert api.import_source(text=CSV, table="file", replace=True)["source"] is None
    project.write("file.csv", "name,code\nx,1\n")
    api.refresh_tables(["file"])
    result = api.query_sql("SELECT * FROM file", dialect="duckdb")
    assert (result["rows"], result.get("warnings")) == (ROWS, None)
    assert "is the only copy" in api.delete_table("file")["note"]

    assert api.import_source(text=CSV, table="one", replace=True, header=False)["row_count"] == 3
    assert api.import_source(text=CSV, table="one", replace=True)["row_count"] == 2


def test_two_pasted_tables_can_be_related(project):
    project.api.import_source(text="shop_id,town\n1,Oslo\n2,Rome\n3,Bern\n", table="shops")
    project.api.import_source(text="shop_id,item\n1,a\n1,b\n2,c\n3,d\n", table="sales")
    assert [link["matched"] for link in project.api.list_tables()["relationships"]] == [1]
