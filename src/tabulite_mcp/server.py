"""The MCP server, and the `tabulite-mcp` command that runs it.

The SDK takes a second to import, so it is imported inside the functions, while the first worker is starting.
"""

import argparse
import os
import signal
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from tabulite_mcp.common.config import load_config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.common.version import VERSION
from tabulite_mcp.tools.runtime.calls import Call, Picture, Runtime

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

    from tabulite_mcp.tools.offering.definition import Offering

# Seconds that a call may wait before it must answer. Clients give up at 60 s, and we promise an answer within 45.
PATIENCE = 42.0


def build_server(
    runtime: Runtime, offering: "Offering", patience: float = PATIENCE, has_one_client: bool = False
) -> "Server[Any]":
    """An MCP server for the offering's tools, resources and prompts.

    It is built on the SDK's low-level server, since the high-level one ignores unknown arguments and rewrites errors.
    `has_one_client` is true on stdio.
    """
    from mcp import types
    from mcp.server.lowlevel import Server

    from tabulite_mcp.pages import SPEC_KEY
    from tabulite_mcp.tools.adapters.schemas import tool_schemas
    from tabulite_mcp.transports import apps
    from tabulite_mcp.transports.requests import Context, Requests
    from tabulite_mcp.transports.resources import ResourcesAndPrompts
    from tabulite_mcp.transports.tracking import Tracking

    requests = Requests(runtime, patience, offering.is_locked)

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        schemas = tool_schemas(offering.tools, "mcp")
        return types.ListToolsResult(tools=[types.Tool.model_validate(schema) for schema in schemas])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        pictures: list[Picture] = []
        view: Document | None = {} if apps.is_shown(context, offering, params.name) else None

        def run(call: Call) -> Document:
            call.pictures, call.view = pictures, view
            return offering.tool(params.name).run(call, params.arguments or {})

        try:
            document = await requests.run(context, run)
        except TabuliteError as error:
            failure = types.CallToolResult(content=[types.TextContent(text=requests.error_text(error))], is_error=True)
            return apps.with_view(failure, view)
        result = types.CallToolResult(content=[types.TextContent(text=dumps(document))])
        for picture in pictures:
            result.content.append(types.ImageContent(data=picture.png, mime_type="image/png"))
            result.meta = {SPEC_KEY: picture.spec}  # For the chart page. Clients do not show `_meta` to the model.
        return apps.with_view(result, view)

    others = ResourcesAndPrompts(offering, requests)
    server: Server[Any] = Server(
        "tabulite",
        title="Tabulite",
        version=VERSION,
        instructions=offering.instructions,
        get_tool_input_schema={tool.name: tool.input_schema for tool in offering.tools}.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=others.list_resources,
        on_list_resource_templates=others.list_templates,
        on_read_resource=others.read_resource,
        on_list_prompts=others.list_prompts,
        on_get_prompt=others.get_prompt,
        on_completion=others.complete,
        **Tracking(runtime, offering).handlers(has_one_client),
    )
    server.extensions[apps.EXTENSION] = {}
    return server


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tabulite-mcp", description="Serve Tabulite to an MCP client.")
    parser.add_argument("--stdio", action="store_true", help="speak on standard input and output, not HTTP")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (default: %(default)s)")
    parser.add_argument(
        "--source", metavar="DIR", action="extend", nargs="+", help="folders of data files; never written"
    )
    parser.add_argument("--workspace", metavar="DIR", help="folder for the databases and exports")
    parser.add_argument("--queries", metavar="FILE", help="TOML file of saved queries")
    parser.add_argument(
        "--connect", metavar="NAME=URL", action="append", help="a postgresql:// or trino:// server; may be repeated"
    )
    parser.add_argument("--version", action="version", version=VERSION)
    return parser


def main() -> None:
    if os.getpid() == 1:  # A container's first process gets only the signals that it handles.
        # Not sys.exit, which would wait for the thread that reads standard input.
        signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    try:
        _serve(_parser().parse_args())
    except TabuliteError as error:
        sys.exit(f"tabulite-mcp: {error}")


def _serve(flags: argparse.Namespace) -> None:
    config = load_config(flags.source, flags.workspace, queries=flags.queries, connect=flags.connect)
    sources = ", ".join(str(folder.path) for folder in config.sources)
    print(f"Tabulite reads {sources} and writes to {config.workspace_dir}", file=sys.stderr)
    with closing(Runtime(config)) as runtime, suppress(KeyboardInterrupt):
        runtime.readers.warm()
        from tabulite_mcp.tools.saved import load_offering

        server = build_server(runtime, load_offering(runtime), has_one_client=flags.stdio)
        runtime.writers.warm()  # Only now, since on two cores it would delay the tool list.
        if flags.stdio:
            from tabulite_mcp.transports.stdio import serve_stdio

            serve_stdio(server)
        else:
            from tabulite_mcp.transports.http import serve_http

            # Uvicorn raises SIGTERM again once it has shut down. Exit normally then, so that the workers are stopped.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            serve_http(server, flags.host, flags.port, config.allowed_hosts)


if __name__ == "__main__":
    main()
