"""A real MCP client on a server that was given a saved-queries file."""

import json
from contextlib import closing, contextmanager

from tabulite_mcp.common.config import load_config
from tabulite_mcp.server import build_server
from tabulite_mcp.tools.runtime.calls import Runtime
from tabulite_mcp.tools.saved import load_offering
from tests.support.servers import connect


@contextmanager
def runtime_for(folder, text, **settings):
    (folder / "source").mkdir(exist_ok=True)
    (folder / "queries.toml").write_text(text, encoding="utf-8")
    environment = {f"TABULITE_{name.upper()}": str(value) for name, value in settings.items()}
    config = load_config(folder / "source", folder / "workspace", environment, str(folder / "queries.toml"))
    with closing(Runtime(config)) as runtime:
        yield runtime


@contextmanager
def client_for(folder, text, **settings):
    with (
        runtime_for(folder, text, **settings) as runtime,
        connect(build_server(runtime, load_offering(runtime))) as client,
    ):
        yield client


def error_of(client, tool, **arguments):
    result = client.raw(tool, arguments)
    assert result.is_error, result
    return json.loads(result.content[0].text)["error"]


def ask(client, method, *arguments):
    return client.portal.call(getattr(client.session, method), *arguments)


def resource_rows(client, uri):
    return json.loads(ask(client, "read_resource", uri).contents[0].text)["rows"]
