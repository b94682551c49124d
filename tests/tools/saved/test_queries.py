"""Saved queries on the workspace, as tools, resources, prompts and pipelines, through a real client."""
# ruff: noqa: E501

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import anyio
import mcp
import pytest

from tabulite_mcp.tools.saved import load_offering
from tests.support import ROOT, codes, fails
from tests.support.saved import ask, client_for, error_of, resource_rows, runtime_for
from tests.support.servers import serve

ORDERS = "id,region,amount,day\n42,North,10,2025-01-05\n43,South,20.5,2025-02-01\n44,north ,5,2025-03-01\n45,O'Hare,1,2025-03-09\n"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) AS c FROM n"
QUERIES = f"""
[queries.by_id]
description = "One order."
source = "orders.csv"
sql = "SELECT region FROM orders WHERE id = :id -- :not_this"
params.id = {{ type = "string", description = "Its id." }}

[queries.search]
description = "Orders."
source = "orders.csv"
max_rows = 2
sql = '''SELECT id FROM orders WHERE region IN ('none', :regions) AND TRY_REAL(amount) >= :least
         AND (:since IS NULL OR day >= :since) AND ':x' <> '' '''
params.regions = {{ list = true, enum = ["North", "South", "O'Hare"], default = ["South", "O'Hare"] }}
params.least = {{ type = "number", min = 0, max = 100, default = 0 }}
params.since = {{ type = "date", required = false }}

[queries.in_duckdb]
description = "Totals."
source = "orders.csv"
dialect = "duckdb"
sql = "SELECT sum(amount::DOUBLE) * :factor, {{a:1}}.a FROM orders WHERE id IN ('0', :ids); -- end"
params.factor = {{ type = "integer" }}
params.ids = {{ list = true }}

[queries.constant_order]
description = "A bound number is no column position."
source = "orders.csv"
sql = "SELECT id, region FROM orders ORDER BY (:n) DESC"
params.n = {{ type = "integer" }}

[queries.slow]
description = "Never ends."
timeout = 0.2
sql = "{ENDLESS}"

[queries.endless]
description = "Never ends."
kind = "step"
sql = "{ENDLESS}"

[queries.biggest]
description = "The biggest orders."
kind = "step"
source = "orders.csv"
sql = "SELECT id FROM orders ORDER BY amount DESC LIMIT :n"
params.n = {{ type = "integer" }}

[pipelines.region_of_biggest]
description = "Two steps."
params.count = {{ type = "integer", default = 1 }}
steps = [{{ query = "biggest", bind.n = "params.count" }}, {{ query = "by_id", bind.id = "biggest.id" }}]

[pipelines.too_long]
description = "One deadline."
timeout = 0.3
steps = [{{ query = "biggest", values.n = 1 }}, {{ query = "endless" }}]

[queries.order]
description = "One order."
kind = "resource"
uri = "tabulite://orders/{{id}}"
source = "orders.csv"
sql = "SELECT region, :label FROM orders WHERE id = :id"
params.id = {{ type = "integer" }}
params.label = {{ default = "x" }}

[queries.explain]
description = "Explain a region."
kind = "prompt"
source = "orders.csv"
sql = "SELECT amount FROM orders WHERE region = :region"
params.region = {{}}
text = "Explain {{this}}: {{result}}"
"""


@pytest.fixture(scope="module", params=["off", "always"])
def shop(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    (folder / "source").mkdir()
    (folder / "source" / "orders.csv").write_text(ORDERS, encoding="utf-8")
    with client_for(folder, QUERIES, accelerate=request.param) as client:
        client.engine = "sqlite" if request.param == "off" else "duckdb"
        yield client


def test_the_schema_comes_from_the_parameters(shop):
    tools = {tool.name: tool for tool in ask(shop, "list_tools").tools}
    assert {"query_sql", "by_id", "region_of_biggest"} <= set(tools)
    assert not {"biggest", "order", "explain"} & set(tools)
    assert tools["by_id"].input_schema["required"] == ["id"]
    fields = tools["search"].input_schema["properties"]
    assert fields["least"] == {"type": "number", "minimum": 0, "maximum": 100, "default": 0}
    assert (fields["regions"]["type"], fields["regions"]["items"]["enum"]) == ("array", ["North", "South", "O'Hare"])
    assert fields["since"] == {"type": "string", "format": "date"}


def test_values_are_bound(shop):
    result = shop.call("by_id", id="42")
    assert (result["rows"], result["engine"]) == ([["North"]], shop.engine)
    for hostile in ("42 OR 1=1", "42' OR '1'='1", "'); DROP TABLE orders; --", ":id", "$id"):
        assert shop.call("by_id", id=hostile)["rows"] == []
    assert shop.call("constant_order", n=2)["rows"][0] == ["42", "North"]
    assert shop.call("in_duckdb", factor=2, ids=["42", "43", "44' OR '1"])["rows"] == [[61.0, 1]]


def test_defaults_lists_caps_and_warnings(shop):
    assert shop.call("search")["rows"] == [["43"], ["45"]]
    assert shop.call("search", least=1.5, since="2025-02-01")["rows"] == [["43"]]
    result = shop.call("search", regions=["North", "South", "O'Hare"])
    assert (result["row_count"], result["truncated"], codes(result)) == (2, True, {"near_value"})
    assert result["engine"] == shop.engine


@pytest.mark.parametrize(
    "bad", [{"least": 101}, {"regions": ["West"]}, {"regions": []}, {"since": "soon"}, {"sql": "1"}]
)
def test_bad_arguments_are_not_worth_a_retry(shop, bad):
    error = error_of(shop, "search", **bad)
    assert (error["code"], error["message"].endswith("will not help.")) == ("invalid_argument", True)


def test_timeouts_are_worth_one(shop):
    for name in ("slow", "too_long"):
        error = error_of(shop, name)
        assert (error["code"], error["message"].endswith("A retry may help.")) == ("timeout", True)
    assert "step endless" in error["message"]


def test_a_pipeline_binds_results_and_keeps_warnings(shop):
    result = shop.call("region_of_biggest")
    assert (result["rows"], codes(result)) == ([["north "]], {"text_comparison"})
    assert error_of(shop, "region_of_biggest", count=2)["code"] == "limit_exceeded"
    assert error_of(shop, "region_of_biggest", count=0)["code"] == "no_rows"


def test_resources_and_prompts(shop):
    assert "tabulite://orders/{id}" in [
        item.uri_template for item in ask(shop, "list_resource_templates").resource_templates
    ]
    assert resource_rows(shop, "tabulite://orders/43?label=y") == [["South", "y"]]
    with pytest.raises(mcp.MCPError, match="id"):
        resource_rows(shop, "tabulite://orders/43%20OR%201")
    text = ask(shop, "get_prompt", "explain", {"region": "South"}).messages[0].content.text
    assert json.loads(text.removeprefix("Explain {this}: "))["rows"] == [["20.5"]]


def test_a_source_is_followed_whatever_happens_to_its_table(tmp_path):
    with client_for(tmp_path, QUERIES) as client:
        file = tmp_path / "source" / "orders.csv"
        assert error_of(client, "by_id", id="42")["code"] == "source_not_found"
        for name in ("copy.csv", "orders.csv"):
            file.with_name(name).write_text(ORDERS, encoding="utf-8")
        client.call("import_source", path="copy.csv")
        assert client.call("by_id", id="42")["rows"] == client.call("by_id", id="42")["rows"] == [["North"]]
        file.write_text(ORDERS.replace("North", "East"), encoding="utf-8")
        result = client.call("by_id", id="42")
        assert (result["rows"], codes(result)) == ([["East"]], set())
        client.call("import_source", path="orders.csv", replace=True, header=False)
        assert client.call("by_id", id="42")["rows"] == [["East"]]
        client.call("delete_table", table="copy", confirm=True)
        client.call("import_source", path="copy.csv", table="orders", replace=True)
        assert client.call("by_id", id="42")["rows"] == [["East"]]


def test_sources_are_named_as_an_import_names_them(tmp_path):
    def entry(name, source, table):
        return f'[queries.{name}]\ndescription = "x"\nsource = "{source}"\nsql = "SELECT n FROM {table}"\n'

    years = entry("old", "sales.2024.csv", "sales_2024") + entry("new", "sales.2025.csv", "sales_2025")
    with client_for(tmp_path, years) as client:
        for year in (2024, 2025):
            (tmp_path / "source" / f"sales.{year}.csv").write_text(f"n,m\n{year},1\n", encoding="utf-8")
        assert (client.call("old")["rows"], client.call("new")["rows"]) == ([["2024"]], [["2025"]])
    clash = entry("old", "2024.csv", "t_2024") + entry("new", "t_2024.tsv", "t_2024")
    with runtime_for(tmp_path, clash) as runtime, fails("invalid_queries", "queries.new", "both be the table t_2024"):
        load_offering(runtime)


def test_a_followed_source_never_takes_another_table(tmp_path):
    with client_for(tmp_path, QUERIES) as client:
        file = tmp_path / "source" / "orders.csv"
        file.write_text(ORDERS, encoding="utf-8")
        client.call("by_id", id="42")
        file.write_text(ORDERS.replace("North", "East"), encoding="utf-8")
        client.call("import_source", path="orders.csv", table="kept")
        assert client.call("by_id", id="42")["rows"] == [["East"]]
        assert [table["name"] for table in client.call("list_tables")["tables"]] == ["kept", "orders"]


def test_duckdb_sql_is_read_by_its_own_rules(tmp_path):
    sql = (
        "SELECT list_sum([:x, 2]), [1, 2, 3][:n], $$it's :not$$, E'\\' :nor', :x IN ([1, :x, 3][2], 0), ']' "
        "/* /* :nested */ :too */ FROM (SELECT 2 AS n); -- :end"
    )
    text = f'[queries.q]\ndescription = "x"\ndialect = "duckdb"\nparams.x.type = "integer"\nsql = {json.dumps(sql)}'
    with client_for(tmp_path, text) as client:
        assert client.call("q", x=5)["rows"] == [[7, [1, 2], "it's :not", "' :nor", True, "]"]]


def test_locked_mode_offers_nothing_else(tmp_path):
    with client_for(tmp_path, 'locked = true\n[queries.one]\ndescription = "One."\nsql = "SELECT 1"') as client:
        assert [tool.name for tool in ask(client, "list_tools").tools] == ["one"]
        assert ask(client, "list_resources").resources == ask(client, "list_prompts").prompts == []
        assert ask(client, "list_resource_templates").resource_templates == []
        assert error_of(client, "query_sql", sql="SELECT 1")["code"] == "unknown_tool"
        with pytest.raises(mcp.MCPError):
            ask(client, "read_resource", "tabulite://sources")
        assert client.call("one")["rows"] == [[1]]


ENTRY = '[queries.bad]\ndescription = "x"\n'
STEP = """
queries.one = { description = "x", sql = "SELECT :n", params.n = { type = "integer" } }
[pipelines.bad]
description = "x"
"""
FAULTS = [
    (ENTRY + 'sql = "DELETE FROM t"', "DELETE"),
    (ENTRY + 'sql = "WITH x AS (SELECT 1) DELETE FROM not_there"', "DELETE"),
    (ENTRY + 'sql = "SELECT 1; SELECT 2"', "second statement"),
    (ENTRY + 'sql = "SELEC 1"', "syntax"),
    (ENTRY + 'dialect = "duckdb"\nsql = "WITH d AS (COPY t TO \'f\') SELECT 1"', "COPY"),
    (ENTRY + 'sql = "SELECT :x"', "'x' is not declared"),
    (ENTRY + 'sql = "SELECT 1 ORDER BY :x DESC"\nparams.x = {}', "names no column"),
    (ENTRY + 'sql = "SELECT 1 NOT IN (:x)"\nparams.x = { list = true, required = false }', "IS NULL"),
    (ENTRY + 'sql = "SELECT :x, :X"\nparams.x = {}\nparams.X = {}', "case"),
    (ENTRY + 'sql = "SELECT :x"\nparams.x = { type = "integer", min = 5, max = 1 }', "above max"),
    (ENTRY + 'sql = "SELECT ?"', ":name"),
    (ENTRY + 'sql = "SELECT 1"\nparams.x = {}', "has no :x"),
    (ENTRY + 'sql = "SELECT 1"\nmax_row = 1', "'max_rows'"),
    (ENTRY + 'sql = "SELECT :x"\nparams.x = { type = "integer", max = 3, default = 4 }', "default"),
    (ENTRY + 'sql = "SELECT 1"\nconnection = "nope"', "no connection"),
    (ENTRY + 'sql = "SELECT 1"\nkind = "resource"\nuri = "tabulite://sources"', "already served"),
    (ENTRY + 'sql = "SELECT 1"\nkind = "resource"\nuri = "a://b"\ntrack = { sql = "DROP TABLE t", interval = 1 }', "DROP"),
    (ENTRY + 'sql = "SELECT 1"\n[pipelines.bad]\ndescription = "x"\nsteps = [{ query = "bad" }]', "another tool"),
    ('[pipelines.bad]\ndescription = "x"\nsteps = [{ query = "nope" }]', "no query 'nope'"),
    ('[connections.bad]\npath = "gone.sqlite"', "not there"),
    ('[connections.bad]\npath = "a.sqlite"\nsetup = "DELETE FROM t"', "CREATE TEMP"),
    ('[connections.bad]\npath = "s3://bucket/a.csv"', "external_access"),
    ('[connections.bad]\npath = "${env.TABULITE_NOT_SET}/a.csv"', "TABULITE_NOT_SET"),
    (f'{STEP}steps = [{{ query = "one", values.n = "x" }}]', "bad value for 'n'"),
    (f'{STEP}params.m = {{}}\nsteps = [{{ query = "one", values.n = 1 }}]', "no step takes it"),
    (f'{ENTRY}sql = "SELECT :n"\nparams.n = {{ tpye = "integer" }}', "Did you mean 'type'? It takes: type?"),
]  # fmt: skip


def test_a_wrong_file_stops_the_start_and_names_the_entry(tmp_path):
    with runtime_for(tmp_path, "") as runtime:
        for text, phrase in [*FAULTS, (ENTRY.replace("bad", "query_sql") + 'sql = "SELECT 1" # bad', "query_sql")]:
            runtime.config.queries.write_text(text, encoding="utf-8")
            with fails("invalid_queries", phrase, "bad" * ("query_sql" not in text)):
                load_offering(runtime)


def run(program, *arguments, cwd):
    command = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(
        command, cwd=cwd, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, check=False
    )


@pytest.mark.slow
def test_the_commands_refuse_a_wrong_file(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "q.toml").write_text(FAULTS[0][0], encoding="utf-8")
    for program, first in (("tabulite-mcp", "--stdio"), ("tabulite", "check")):
        done = run(program, first, "--queries", "q.toml", cwd=tmp_path)
        assert (done.returncode, "queries.bad" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.slow
def test_the_shipped_example_works_on_the_samples(tmp_path):
    (tmp_path / "source").mkdir()
    for name in ("sales.csv", "customers.csv"):
        shutil.copy(ROOT / "source" / name, tmp_path / "source")
    example = ROOT / "queries" / "sales.toml"
    assert (
        "top_customers"
        in json.loads(run("tabulite", "check", "--queries", example, "--json", cwd=tmp_path).stdout)["tools"]
    )
    top = json.loads(
        run("tabulite", "call", "top_customers", '{"count": 3}', "--queries", example, "--json", cwd=tmp_path).stdout
    )
    with client_for(tmp_path, example.read_text(encoding="utf-8")) as client:
        assert client.call("revenue_by_channel")["rows"][0][0] == "web"
        assert {row[0] for row in client.call("best_customer_details")["rows"]} == {row[0] for row in top["rows"]}
        assert resource_rows(client, "tabulite://orders/1001")[0][0] == "1001"
        assert len(resource_rows(client, "tabulite://latest-orders")) == 10
        assert "2025-01" in ask(client, "get_prompt", "channel-review", {"channel": "web"}).messages[0].content.text


TRACKED = """
[queries.order]
description = "One order."
kind = "resource"
uri = "shop://orders/{id}"
source = "orders.csv"
sql = "SELECT region FROM orders WHERE id = :id"
params.id = {}
track = { sql = "SELECT COUNT(*) FROM orders", interval = 0.1 }
"""
URI = "shop://orders/46"


@pytest.fixture
def tracked(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "q.toml").write_text(TRACKED, encoding="utf-8")
    return tmp_path / "source" / "orders.csv", tmp_path / "q.toml"


def save(file, text):
    file.with_name(".new").write_text(text, encoding="utf-8")
    file.with_name(".new").replace(file)


@pytest.mark.slow
def test_listeners_hear_of_a_change_and_of_nothing_else(tracked):
    file, queries = tracked  # The file is missing at first, so the first polls fail.
    with serve(file.parent, file.parent.with_name("workspace"), queries=queries) as server:

        async def listen():
            session = server.client.session
            async with session.listen(resource_subscriptions=[URI]) as events:
                save(file, ORDERS)
                await session.read_resource(URI)
                with anyio.move_on_after(2) as quiet:
                    await anext(events)
                assert quiet.cancelled_caught
                save(file, ORDERS + "46,West,1,2025-04-01\n")
                with anyio.fail_after(60):
                    return await anext(events)

        assert server.client.portal.call(listen).uri == URI
        assert resource_rows(server.client, URI) == [["West"]]


@pytest.mark.filterwarnings("ignore:.*subscribe.*")
@pytest.mark.slow
def test_an_older_client_subscribes_over_stdio(tracked):
    file, queries = tracked
    save(file, ORDERS)
    arguments = ["-m", "tabulite_mcp.server", "--stdio", "--source", str(file.parent), "--queries", str(queries)]
    command = mcp.StdioServerParameters(
        command=sys.executable, args=[*arguments, "--workspace", str(file.parent.with_name("w"))]
    )
    heard = []

    async def note(message):
        heard.append(getattr(getattr(message, "params", None), "uri", None))

    async def subscribe():
        async with mcp.Client(command, mode="legacy", message_handler=note) as session:
            await session.subscribe_resource(URI)
            end, text = time.monotonic() + 60, ORDERS
            while URI not in heard and time.monotonic() < end:
                save(file, text := text + "46,West,1,2025-04-01\n")
                await anyio.sleep(1)

    anyio.run(subscribe)
    assert URI in heard


def test_a_query_keeps_a_name_that_a_later_tool_has(tmp_path):
    with client_for(tmp_path, '[queries.find_values]\ndescription = "One."\nsql = "SELECT 1"') as client:
        assert client.call("find_values")["rows"] == [[1]]
