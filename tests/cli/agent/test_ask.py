"""`tabulite ask` with a scripted model, against the real server."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import anyio
import psutil
import pytest

from tabulite_mcp.cli import main
from tabulite_mcp.cli.agent import client
from tabulite_mcp.cli.agent.planner import Step, Summary, Watch
from tabulite_mcp.common.config import load_config
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.server import build_server
from tabulite_mcp.tools.offering import BUILT_IN
from tabulite_mcp.tools.runtime.calls import Runtime
from tests.support import BEST_CHANNEL, SAMPLES, best_channel, codes, fails, wait_for
from tests.support.ask import HANG, Endpoint, call, calls, query, say
from tests.support.servers import free_port, serve

KEY = "sk-test-0123456789abcdef"
HOSTILE = "<script>alert(1)</script><img src=x>[red]x[/red]\x1b[2J\x9b1m"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("asked")
    shutil.copytree(SAMPLES, root / "source")
    with serve(root / "source", root / "workspace") as server:
        server.client.call("import_source", path="sales.csv")
        server.url, server.source = f"http://127.0.0.1:{server.port}/mcp", root / "source"
        yield server


@pytest.fixture
def model(monkeypatch):
    with closing(Endpoint()) as endpoint:
        monkeypatch.setenv("TABULITE_LLM_ENDPOINT", endpoint.url)
        monkeypatch.setenv("TABULITE_LLM_MODEL", "scripted")
        monkeypatch.setenv("TABULITE_LLM_API_KEY", KEY)
        yield endpoint


@pytest.fixture
def tabulite(monkeypatch, capfd):
    """The command, in this process: its imports take seconds."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tabulite", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capfd.readouterr()
        assert KEY not in out + err
        return SimpleNamespace(code=end.value.code, out=out, err=err)

    return run


@pytest.fixture
def ask(tabulite, server, model):
    def run(script, *options, question="which channel earns most?"):
        model.script = list(script)
        return tabulite("ask", question, "--url", server.url, *options)

    return run


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_over_stdio_it_shows_each_call_then_the_answer(tabulite, model, monkeypatch, tmp_path):
    monkeypatch.setenv("TABULITE_MAX_ROWS", "2")
    monkeypatch.chdir(tmp_path)
    Path("json.py").write_text("raise SystemExit('The server imported from the current folder.')")
    sql = BEST_CHANNEL.removesuffix(" LIMIT 1")
    model.script = [calls(call("import_source", {"path": "sales.csv"})), query(sql), say("Web, with no caveats.")]
    result = tabulite("--source", SAMPLES, "ask", "which channel earns most?", "--workspace", tmp_path / "workspace")
    assert (result.code, result.err) == (0, "")
    expected = [
        "→ list_tables",
        '→ import_source path="sales.csv"',
        "imported sales: 500 rows",
        f"→ query_sql sql={sql}",
        "2 rows, truncated",
        "150890.76",
        "Answer: Web, with no caveats.",
        f"SQL: {sql}",
        "Warning (values_skipped)",
        "Warning (truncated)",
    ]
    assert re.search(".*".join(map(re.escape, expected)), result.out, re.DOTALL), result.out


def test_a_model_sees_the_tables_and_corrects_itself(ask, model):
    result = ask([query("SELECT chanel FROM sales"), query(BEST_CHANNEL), say("<think>Hm.</think>Web.")], "--json")
    document = json.loads(result.out)
    assert (result.code, document["answer"], document["sql"]) == (0, "Web.", [BEST_CHANNEL])
    assert codes(document) == {"values_skipped"}
    assert [item["tool"] for item in document["calls"]] == ["list_tables", "query_sql", "query_sql"]
    system, user = model.requests[0]["messages"]
    assert "recommended_cast" in system["content"]
    assert '"name":"sales"' in user["content"]
    mistake, answer = model.results()
    assert "Did you mean 'channel'?" in mistake["error"]["message"]
    assert answer["rows"] == [best_channel(SAMPLES / "sales.csv")]


def test_several_calls_in_a_reply_are_each_answered_even_malformed_ones(ask, model):
    broken = [call("query_sql", text) for text in ('{"sql": "SEL', "[1]", '{"sql": NaN}')]
    wanted = [*broken, call("list_tables", ""), call("query_sql", '{"sql": "SELECT \'\\ud800\'"}')]
    nameless = say(None, tool_calls=[{"function": {"name": "query_sql", "arguments": {"sql": "SELECT 2"}}}])
    result = ask([calls(*wanted, reasoning_content="Mine."), nameless, say("Done.")])
    assert (result.code, result.out.count("one valid JSON object")) == (0, 3)
    *errors, tables, odd, two = model.results()
    assert [error["error"]["code"] for error in errors] == ["invalid_argument"] * 3
    assert ("tables" in tables, odd["rows"], two["rows"]) == (True, [["\ufffd"]], [[2]])
    messages = model.requests[-1]["messages"]
    sent = [item for message in messages for item in message.get("tool_calls", [])]
    assert [item["id"] for item in sent] == [item["tool_call_id"] for item in messages if item["role"] == "tool"]
    assert all(isinstance(json.loads(item["function"]["arguments"]), dict) for item in sent)
    assert messages[2]["reasoning_content"] == "Mine."


def test_a_model_can_neither_delete_nor_replace(ask, model, server):
    delete = call("delete_table", {"table": "sales", "confirm": True})
    replace = call("import_source", {"path": "customers.csv", "table": "sales", "replace": "true"})
    result = ask([calls(delete, replace), say("It is gone.")])
    offered = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert {"delete_table", "import_source", "export_query"} - offered == {"delete_table"}
    assert ["may not" in item["error"]["message"] for item in model.results()] == [True, True]
    assert server.client.call("query_sql", sql="SELECT count(*) FROM sales")["rows"] == [[500]]
    assert "The model ran no query" in result.out


def test_an_imports_warning_is_shown_once(ask, server):
    (server.source / "ragged.csv").write_text("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    looks = calls(call("import_source", {"path": "ragged.csv"}), call("profile_table", {"table": "ragged"}))
    ending = ask([looks, query("SELECT 3"), say("Three.")]).out.partition("Answer: ")[2]
    assert re.findall(r"^(From: \w+|Warning|SQL)", ending, re.MULTILINE) == ["From: import_source", "Warning", "SQL"]


def test_the_step_limit(ask, model, monkeypatch, tmp_path):
    monkeypatch.setenv("TABULITE_LLM_MAX_STEPS", "2")
    assert ask([query("SELECT 1"), query("SELECT 2"), say("Just in time.")]).code == 0
    result = ask([query("SELECT 1")] * 3, "--json", "--html", tmp_path / "run.html")
    document = json.loads(result.out)
    assert (result.code, document["error"]["code"], len(document["calls"])) == (1, "no_answer", 3)
    assert "TABULITE_LLM_MAX_STEPS" in document["error"]["message"]
    assert "No answer: " in Page(tmp_path / "run.html").text


@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        (say(" "), "No answer: The model's reply was empty"),
        (say(None, refusal="I will not."), "No answer: I will not."),
        (say("The total is 12", "length"), "cut the model's reply short (length). Give the model a larger context"),
        (say("The total is 12", "model_length"), "short (model_length). Give the model a larger context"),
        (say("The total is 12", "content_filter"), "short (content_filter). Reword the question"),
        ((200, {"choices": [{"finish_reason": "content_filter"}]}), "short (content_filter). Reword the question"),
        (say("The total is 12", "error"), "short (error). Ask again later"),
        (say("The total is 12", "abort"), "short (abort). Ask again later"),
        (say("<think>It may be 12"), "No answer: The model's reply was empty"),
        (say("It may be 12</think>"), "No answer: The model's reply was empty"),
        ((402, {"error": {"message": "No credit."}}), "402 (No credit). Add credit"),
        ((200, {"error": {"code": 402, "message": "No credit."}}), "402 (No credit). Add credit"),
        ((413, "Too large"), "413 (Too large). The conversation is too large"),
        ((422, "No tools"), "422 (No tools). Check that TABULITE_LLM_MODEL"),
        ((401, {"error": {"message": f"Bad key {KEY}."}}), "401 (Bad key ***). Set TABULITE_LLM_API_KEY"),
        ((404, {"error": "No model."}), "404 (No model). Check TABULITE_LLM_ENDPOINT"),
        ((503, "Busy"), "503 (Busy). Ask again later"),
        ((200, "<html>Welcome"), "did not send a chat completion (<html>Welcome)"),
        ((200, {"choices": []}), "did not send a chat completion"),
        (say(None, tool_calls=["query_sql"]), "did not send a chat completion"),
    ],
)
def test_a_reply_that_is_no_answer(ask, reply, phrase):
    result = ask([reply] * 2)
    assert (result.code, "Answer:" in result.out) == (1, False)
    assert phrase in result.out + result.err


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (say("Perhaps store.\nNo.\n</think>\n\nWeb."), "Web."),
        (say("<think>Store?</think>\n<think>No.</think>Web."), "Web."),
        (say("<thinking>Store?</thinking>Web."), "Web."),
        (say([{"type": "reasoning", "text": "Store?"}, {"type": "text", "text": "Web."}]), "Web."),
        (say("One cell holds <think>a</think>."), "One cell holds <think>a</think>."),
        (say("Web.", "eos"), "Web."),
        (say("Web.", None), "Web."),
    ],
)
def test_the_answer_is_a_finished_reply_without_its_reasoning(ask, reply, answer):
    result = ask([query("SELECT 1"), reply], "--json")
    assert (result.code, json.loads(result.out)["answer"]) == (0, answer)


@pytest.mark.parametrize("key", [KEY, ""])
def test_only_our_own_key_is_sent(ask, model, monkeypatch, key):
    monkeypatch.setenv("TABULITE_LLM_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url + "/other")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: Bearer private")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    assert ask([say(f"Your key is {key}")]).code == 0
    (headers,) = model.headers
    assert headers["Authorization"] == (f"Bearer {key}" if key else None)
    assert "private" not in str(headers)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ENDPOINT", ""),
        ("MODEL", " "),
        ("ENDPOINT", KEY),
        ("ENDPOINT", f"http://me:{KEY}@127.0.0.1:port/v1"),
        ("API_KEY", f"{KEY}\nx"),
        ("MAX_STEPS", "0"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(ask, monkeypatch, name, value):
    monkeypatch.setenv(f"TABULITE_LLM_{name}", value)
    result = ask([])
    assert (result.code, result.out) == (1, "")
    assert re.match(rf"Error \(invalid_setting\): (Set )?TABULITE_LLM_{name}", result.err)


def test_without_the_extra(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "pip install -e '.[llm]'" in ask([]).err


def test_nothing_listens(ask, tabulite, server, monkeypatch, tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("TABULITE_LLM_ENDPOINT", nowhere)
    result = ask([], "--json", "--html", tmp_path / "run.html")
    assert (result.code, json.loads(result.out)["error"]["code"]) == (1, "model_failed")
    assert "cannot be reached" in result.out
    assert not list(tmp_path.iterdir())
    for url in (nowhere, server.url.removesuffix("/mcp"), server.url.removeprefix("http://")):
        result = tabulite("ask", "how many?", "--url", url)
        assert (result.code, result.err.count("\n")) == (1, 1)
        assert f"No MCP server answers at {url} " in result.err


def test_a_server_that_does_not_start_gives_its_reason(tabulite, model, monkeypatch, tmp_path):
    monkeypatch.setenv("TABULITE_MAX_ROWS", "many")
    result = tabulite("ask", "how many?", "--source", tmp_path, "--workspace", tmp_path)
    assert result.code == 1
    assert result.err.startswith("Error (connection_failed): The server did not start: TABULITE_MAX_ROWS is 'many'.")


def test_bad_arguments_fail_before_any_work(ask, model, tmp_path):
    taken = tmp_path / "taken.html"
    taken.write_text("mine")
    for result in (
        *(ask([], "--html", file) for file in (taken, tmp_path, tmp_path / "missing" / "run.html")),
        ask([], "--source", tmp_path),
        ask([], question=" "),
    ):
        assert (result.code, result.out, "invalid_argument" in result.err) == (1, "", True)
    assert (taken.read_text(), model.requests) == ("mine", [])


def test_text_stays_text_in_the_terminal_and_the_page(ask, tmp_path):
    script = [calls(call(HOSTILE, {HOSTILE: HOSTILE})), query(f"SELECT '{HOSTILE}' AS \"{HOSTILE}\""), say(HOSTILE)]
    result = ask(script, "--html", tmp_path / "run.html", question=HOSTILE)
    page = Page(tmp_path / "run.html")
    for text in (result.out, page.text):
        assert text.count("<script>alert(1)</script><img src=x>[red]x[/red]\\x1b[2J\\x9b1m") >= 9
        assert not {"\x1b", "\x9b"} & set(text)
    assert not {"script", "img", "link", "a"} & {tag for tag, _ in page.tags}


def test_a_chart_and_the_warnings_are_in_the_page(ask, tmp_path):
    sql = BEST_CHANNEL.removesuffix(" LIMIT 1")
    result = ask([query(sql), calls(call("plot_query", {"sql": sql})), say("Web.")], "--html", tmp_path / "run.html")
    assert f"Saved {tmp_path / 'run.html'}" in result.out
    page = Page(tmp_path / "run.html")
    (picture,) = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert base64.b64decode(picture.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
    assert page.text.count("Some values were left out.") == 1
    assert KEY not in page.text


def test_a_running_call_is_repeated(server):
    lock, seen = Workspace(server.workspace).write_lock(), []

    class Importer(Watch):
        def next_step(self, run):
            return None if run.outcomes else Step("import_source", {"path": "customers.csv"})

        def summarise(self, run):
            return Summary("Imported.")

        def returned(self, outcome):
            seen.append(outcome.document["status"])
            lock.release()

    async def converse(impatient):
        async with client.Client(impatient) as session:
            return await client.ask(client.Connection(session, []), "import", Importer(), Importer())

    with closing(Runtime(load_config(server.source, server.workspace))) as runtime, lock:
        run, _ = anyio.run(converse, build_server(runtime, BUILT_IN, patience=0.05))
    assert (seen[0], [outcome.document["status"] for outcome in run.outcomes]) == ("running", ["imported"])


@pytest.mark.slow
def test_a_server_that_dies_is_reported(tmp_path):
    async def converse():
        before = set(psutil.Process().children())
        async with client.connect(client.Folders(SAMPLES, tmp_path)) as connection:
            (process,) = set(psutil.Process().children()) - before
            process.kill()
            await connection.call(Step("list_tables"))

    with fails("connection_failed", "stopped answering"):
        anyio.run(converse)


@pytest.fixture
def ctrl_c_not_ignored():
    """A shell makes background jobs ignore SIGINT, and their children inherit that. A handler is not inherited."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.slow
def test_the_server_gets_no_key_and_ends_with_ctrl_c(model, tmp_path, ctrl_c_not_ignored):
    model.script = [HANG]
    command = [Path(sys.executable).with_name("tabulite"), "ask", "why?", "--source", SAMPLES, "--workspace", tmp_path]
    environment = os.environ | {"OPENAI_API_KEY": KEY, "LAKE_SECRET": "for a saved query"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as asker:
        try:
            wait_for(lambda: model.requests)
            (started,) = psutil.Process(asker.pid).children()
            inherited = started.environ()
            asker.send_signal(signal.SIGINT)
            out, err = asker.communicate(timeout=20)
        finally:
            asker.kill()
    assert (KEY in inherited.values(), inherited["LAKE_SECRET"]) == (False, "for a saved query")
    assert (asker.returncode, err) == (1, "Error (cancelled): Stopped before there was an answer.\n")
    assert "list_tables" in out
    assert not started.is_running()


def test_other_commands_load_neither_sdk():
    program = "import sys, tabulite_mcp.cli; sys.exit(bool({'mcp', 'openai'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
