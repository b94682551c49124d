"""The tools as an MCP server.

This builds on the SDK's low-level server, because the high-level one ignores unknown arguments and
rewrites the text of errors.
"""

import logging
from contextlib import suppress
from typing import Any

import anyio
import anyio.from_thread
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tabulite_mcp.deadline import Deadline
from tabulite_mcp.errors import TabuliteError
from tabulite_mcp.progress import Report
from tabulite_mcp.results import dumps, within
from tabulite_mcp.runtime.calls import Call, Runtime
from tabulite_mcp.tools import INSTRUCTIONS, TOOLS, find_tool
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.version import VERSION

PATIENCE = 42.0  # Clients give up at 60 s, and we promise an answer within 45.
_MAX_CALLS = 256
_log = logging.getLogger(__name__)


def build_server(runtime: Runtime, patience: float = PATIENCE) -> Server[Any]:
    threads = anyio.CapacityLimiter(_MAX_CALLS)

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in TOOLS.values()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = Call(runtime, _progress_of(context), Deadline(patience))
        try:
            tool = find_tool(params.name)
            document = await anyio.to_thread.run_sync(
                tool.run, call, params.arguments or {}, abandon_on_cancel=True, limiter=threads
            )
        except Exception as error:
            if not isinstance(error, TabuliteError):
                _log.exception("%s failed", params.name)
                error = TabuliteError(
                    "internal_error", f"Unexpected {error!r}. Try once more; the server's log has details."
                )
            text = dumps(within(error.document(), runtime.config.max_result_chars))
            return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
        finally:
            call.cancelled.set()  # Cancelling a task does not stop its thread.
        return types.CallToolResult(content=[types.TextContent(text=dumps(document))])

    return Server(
        "tabulite",
        title="Tabulite",
        version=VERSION,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: TOOLS[name].input_schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _describe(tool: Tool[Any]) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effects.read_only,
            destructive_hint=tool.effects.destructive,
            idempotent_hint=tool.effects.idempotent,
            open_world_hint=False,
        ),
    )


def _progress_of(context: ServerRequestContext[Any]) -> Report:
    last = 0.0

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal last
        last = round(max(done, last + 0.001), 3)  # The protocol wants each figure above the one before.
        with suppress(Exception):  # The client may be gone, and the work goes on.
            anyio.from_thread.run(context.session.report_progress, last, total, message)

    return report


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
