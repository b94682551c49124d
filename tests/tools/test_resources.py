"""Resources, prompts and completion, through a real MCP client."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from markdown_it import MarkdownIt
from mcp import types
from mcp.shared.exceptions import MCPError

from tabulite_mcp.common.config import load_config
from tabulite_mcp.server import build_server
from tabulite_mcp.tools.builtin import TOOLS
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.offering.definition import Offering, Resource
from tabulite_mcp.tools.runtime.calls import Runtime
from tests.support import ROOT
from tests.support.servers import ToolFailed, connect, serve

SCHEMA, DICTIONARY = "tabulite://sources/{+path}/schema", "tabulite://tables/{table}/dictionary"
PROMPTS = ["profile-dataset", "draft-validation-rules", "plan-conversion", "document-dataset"]
AWKWARD_PATHS = ["2025/Q1 café/売上.csv", "schema/sample/100%20 #1?.csv"]
MARKUP = ["a|b", "**bold** _it_", "<b>x</b>", "[t](u)", "`c` \\|", "two\nlines", "&amp; ~~s~~", "http://x.example"]
WIDE = [f"column_{number}" for number in range(150)]
MANY = [f"many/{number:03}.csv" for number in range(240)]
BUDGET = 2000


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    source = tmp_path_factory.mktemp("resources") / "source"
    files = dict.fromkeys([*AWKWARD_PATHS, *MANY], "city;n\nZürich;1\nOslo;2\n") | {
        "orders.csv": "id,amount,day\n1,2.5,01/02/2025\n2,,03/04/2025\n3,2.5,05/06/2025\n",
        "long.csv": table(["id", "text"], [1, "x" * 500]),
        "größe.csv": table([*MARKUP, "n|`m"], [*MARKUP, 1], [*MARKUP, 2]),
        "wide.csv": table(WIDE, range(len(WIDE)), range(len(WIDE))),
        ".hidden.csv": "a,b\n1,2\n",
        "../outside.csv": "a,b\n1,2\n",
    }
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(text.encode())
    with closing(sqlite3.connect(source / "shop.sqlite")) as db:
        db.executescript("CREATE TABLE a(x); CREATE TABLE b(y, z); INSERT INTO b VALUES ('p', 'q');")
    with closing(sqlite3.connect(source / "wide.sqlite")) as db:
        db.execute(f"CREATE TABLE a({' INTEGER, '.join(WIDE)} INTEGER)")
    with serve(source, source.with_name("workspace"), max_result_chars=BUDGET) as server:
        for name in ("orders.csv", "größe.csv", "wide.csv"):
            server.client.call("import_source", path=name, header=True)
        yield server


@pytest.fixture(scope="module", params=["auto", "legacy"])
def client(server, request):
    with connect(f"http://127.0.0.1:{server.port}/mcp", mode=request.param) as client:
        yield client


def ask(client, method, *arguments):
    return client.portal.call(getattr(client.session, method), *arguments)


def read(client, uri):
    (content,) = ask(client, "read_resource", uri).contents
    assert content.uri == uri
    return {"application/json": json.loads, "text/markdown": str}[content.mime_type](content.text)


def refusal(client, method, *arguments):
    with pytest.raises(MCPError) as caught:
        ask(client, method, *arguments)
    return caught.value.error


def complete(client, owner, name, value):
    reference = types.ResourceTemplateReference(uri=owner) if ":" in owner else types.PromptReference(name=owner)
    return ask(client, "complete", reference, {"name": name, "value": value}).completion


def prompt(client, name, **arguments):
    (message,) = ask(client, "get_prompt", name, arguments).messages
    return message.content.text


def rendered_rows(markdown):
    """The text of each cell below the headings, as a Markdown parser reads it. Any markup in a cell fails."""
    rows = []
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            break
        elif token.type == "inline" and rows:
            assert {child.type for child in token.children} <= {"text", "code_inline"}
            rows[-1].append("".join(child.content for child in token.children))
    return rows[1:]


def test_what_is_offered_is_listed_and_documented(client):
    resources = [item.uri for item in ask(client, "list_resources").resources]
    templates = [item.uri_template for item in ask(client, "list_resource_templates").resource_templates]
    assert resources == ["tabulite://sources", "tabulite://formats"]
    assert templates == [SCHEMA, "tabulite://sources/{+path}/sample", DICTIONARY]
    assert [item.name for item in ask(client, "list_prompts").prompts] == PROMPTS
    page = (ROOT / "docs/resources.md").read_text(encoding="utf-8")
    assert [name for name in resources + templates + PROMPTS if f"`{name}`" not in page] == []


def test_formats(client):
    formats = read(client, "tabulite://formats")
    readable, writable = ({end for item in formats[use] for end in item["extensions"]} for use in formats)
    assert {".csv", ".ods", ".zip"} <= readable
    assert {".csv", ".md", ".parquet"} <= writable
    assert ".ods" not in writable


@pytest.mark.parametrize("path", AWKWARD_PATHS)
def test_a_source_is_shown_without_importing_it(client, path):
    schema, sample = (read(client, f"tabulite://sources/{quote(path)}/{view}") for view in ("schema", "sample"))
    assert (schema["path"], schema["delimiter"], schema["columns"]) == (path, ";", ["city", "n"])
    assert "rows" not in schema
    assert sample["rows"] == [["Zürich", "1"], ["Oslo", "2"]]
    assert complete(client, DICTIONARY, "table", "").total == 3


def test_a_path_need_not_be_encoded(client):
    assert read(client, f"tabulite://sources/{AWKWARD_PATHS[0]}/schema")["columns"] == ["city", "n"]


def test_sheet_chooses_a_part_of_a_source(client):
    assert read(client, "tabulite://sources/shop.sqlite/sample?sheet=b")["rows"] == [["p", "q"]]
    assert [item["name"] for item in read(client, "tabulite://sources/shop.sqlite/schema")["tables"]] == ["a", "b"]
    schema = read(client, "tabulite://sources/wide.sqlite/schema?sheet=a")
    assert (schema["columns"], schema["declared_types"]) == (WIDE, ["INTEGER"] * len(WIDE))


def test_a_cut_cell_is_announced(client):
    assert "cut" in read(client, "tabulite://sources/long.csv/sample")["note"]
    assert "note" not in read(client, "tabulite://sources/orders.csv/sample")


def follow(client, uri, key):
    pages = [read(client, uri)]
    while "next_uri" in pages[-1]:
        pages.append(read(client, pages[-1]["next_uri"]))
    assert all(len(json.dumps(page, separators=(",", ":"))) <= 5 * BUDGET for page in pages)
    return [item for page in pages for item in page[key]], len(pages)


def test_long_listings_go_on_at_another_uri(client):
    sources, pages = follow(client, "tabulite://sources", "sources")
    assert [source["path"] for source in sources if source["path"].startswith("many/")] == MANY
    assert [source["table"] for source in sources if source["path"] == "orders.csv"] == ["orders"]
    assert pages > 1
    assert follow(client, "tabulite://sources/wide.csv/schema", "columns") == (WIDE, 1)
    columns, pages = follow(client, "tabulite://sources/wide.csv/sample", "columns")
    assert (columns, pages > 1) == (WIDE, True)


def test_a_dictionary_describes_each_column(client):
    text = read(client, "tabulite://tables/orders/dictionary")
    key, amount, day = rendered_rows(text)
    assert key == ["id", "INTEGER", "0", "0", "TRY_INTEGER(id)", "1, 2, 3", "Unique, and never missing."]
    assert amount == ["amount", "REAL", "1", "0", "TRY_REAL(amount)", "2.5", ""]
    assert all(format in day[-1] for format in ("%d/%m/%Y", "%m/%d/%Y"))
    assert "3 rows, imported from orders.csv" in text
    assert "ambiguous_format" in text


def test_users_text_stays_text_in_a_dictionary(client):
    *rows, number = rendered_rows(read(client, f"tabulite://tables/{quote('größe')}/dictionary"))
    assert [row[5] for row in rows] == MARKUP
    assert [row[0].split() for row in rows] == [name.split() for name in MARKUP]
    assert number[4] == 'TRY_INTEGER("n|`m")'


def test_a_wide_dictionary_has_every_column(client):
    pages = [read(client, "tabulite://tables/wide/dictionary")]
    while following := re.search("<(tabulite:.*)>", pages[-1]):
        pages.append(read(client, following[1]))
    rows = [row for page in pages for row in rendered_rows(page)]
    assert [(row[0], row[5]) for row in rows] == [(name, str(number)) for number, name in enumerate(WIDE)]
    assert len(pages) > 1


@pytest.mark.parametrize(
    ("uri", "code", "phrase"),
    [
        ("tabulite://source", "unknown_resource", "tabulite://sources"),
        ("tabulite://tables/a/b/dictionary", "unknown_resource", DICTIONARY),
        pytest.param(f"tabulite://tables/{'x' * 5000}/dictionary", "unknown_table", "list_tables", id="long"),
        ("tabulite://tables/order/dictionary", "unknown_table", "Did you mean 'orders'"),
        ("tabulite://sources/order.csv/schema", "source_not_found", "Did you mean 'orders.csv'"),
        ("tabulite://sources/../outside.csv/sample", "path_not_allowed", "not inside"),
        ("tabulite://sources/%2E%2E%2Foutside.csv/sample", "path_not_allowed", "not inside"),
        ("tabulite://sources//orders.csv/sample", "path_not_allowed", "not inside"),
        ("tabulite://sources/.hidden.csv/sample", "path_not_allowed", "hidden"),
        ("tabulite://sources?offset=-1", "invalid_argument", "'offset'"),
        ("tabulite://sources?offset=0&offset=1", "invalid_argument", "repeats the option 'offset'"),
        ("tabulite://sources/orders.csv/schema?path=wide.csv", "invalid_argument", "It takes: sheet, offset"),
    ],
)
def test_a_bad_uri_is_a_protocol_error(client, uri, code, phrase):
    error = refusal(client, "read_resource", uri)
    assert (error.code, error.data) == (types.INVALID_PARAMS, {"code": code})
    assert phrase in error.message
    assert len(error.message) <= BUDGET


@pytest.mark.parametrize(
    ("owner", "name", "typed", "values"),
    [
        (SCHEMA, "path", "CAFÉ", AWKWARD_PATHS[:1]),
        (SCHEMA, "path", "../", []),
        (SCHEMA, "other", "", []),
        (DICTIONARY, "table", "r", ["größe", "orders"]),
        ("profile-dataset", "dataset", "ord", ["orders", "orders.csv"]),
        ("plan-conversion", "format", "par", ["parquet"]),
    ],
)
def test_names_are_completed(client, owner, name, typed, values):
    completion = complete(client, owner, name, typed)
    assert (sorted(completion.values), completion.has_more) == (values, False)


def test_completion_puts_prefixes_first_and_says_when_there_is_more(client):
    assert AWKWARD_PATHS[1] in complete(client, SCHEMA, "path", "s").values[:2]  # It is listed after all of MANY.
    completion = complete(client, SCHEMA, "path", "many/")
    assert (completion.values, completion.has_more) == (MANY[:100], True)


@pytest.mark.parametrize("name", PROMPTS)
@pytest.mark.parametrize(("dataset", "opening"), [("a b.csv", "import_source(path"), ("orders", "profile_table(table")])
def test_prompts_name_only_what_exists(client, name, dataset, opening):
    text = prompt(client, name, dataset=dataset)
    assert f'1. Call {opening}="{dataset}")' in text
    calls = re.findall(r"(\w+)\((.*?)\)", text)
    assert len(calls) >= 3
    for tool, arguments in calls:
        schema = TOOLS[tool].input_schema
        assert set(schema.get("required", [])) <= set(re.findall(r"(\w+)=", arguments)) <= set(schema["properties"])
    fields = {"next_offset", "recommended_cast", "row_count"}
    assert set(re.findall(r"\w+_\w+\b(?![(=])", text)) <= fields
    assert set(re.findall(r"tabulite://[^\s,]+", text)) <= {resource.uri for resource in BUILT_IN.resources}


def test_a_conversion_takes_a_format_or_none(client):
    assert "end in .md" in prompt(client, "plan-conversion", dataset="orders", format="Markdown")
    assert "end in .csv.gz" in prompt(client, "plan-conversion", dataset="orders", format=".csv.gz")
    assert "Recommend" in prompt(client, "plan-conversion", dataset="orders", format="")


@pytest.mark.parametrize(
    ("name", "arguments", "code", "phrase"),
    [
        ("profile", {}, "unknown_prompt", "Did you mean 'profile-dataset'"),
        ("profile-dataset", {"dataset": " "}, "invalid_argument", "needs the argument 'dataset'"),
        ("profile-dataset", {"file": "a.csv"}, "invalid_argument", "It takes: dataset"),
        ("profile-dataset", {"dataset": "x" * 5000}, "invalid_argument", "4096"),
        ("plan-conversion", {"dataset": "orders", "format": "pdf"}, "unsupported_format", "parquet"),
    ],
)
def test_a_bad_prompt_is_a_protocol_error(client, name, arguments, code, phrase):
    error = refusal(client, "get_prompt", name, arguments)
    assert (error.code, error.data) == (types.INVALID_PARAMS, {"code": code})
    assert phrase in error.message


def test_a_server_offers_only_what_it_is_given(tmp_path):
    share = Resource("tabulite://shares/{parts}", "share", "One part.", lambda call, parts: str(1 / int(parts)))
    offering = Offering("Only these.", [TOOLS["list_tables"]], [share])
    with closing(Runtime(load_config(tmp_path, tmp_path))) as runtime, connect(build_server(runtime, offering)) as own:
        assert [tool.name for tool in ask(own, "list_tools").tools] == ["list_tables"]
        assert read(own, "tabulite://shares/4") == 0.25
        assert refusal(own, "read_resource", "tabulite://shares/0").code == types.INTERNAL_ERROR
        assert refusal(own, "read_resource", "tabulite://sources").data == {"code": "unknown_resource"}
        assert refusal(own, "get_prompt", PROMPTS[0]).data == {"code": "unknown_prompt"}
        with pytest.raises(MCPError, match="No resource"):
            complete(own, SCHEMA, "path", "")
        with pytest.raises(ToolFailed, match="unknown_tool"):
            own.once("query_sql", sql="SELECT 1")
