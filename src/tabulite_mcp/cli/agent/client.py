"""The MCP client: a connection to a server, and the loop that makes the calls that a planner asks for."""

import asyncio
import base64
import json
import logging
import os
import sys
import tempfile
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, cast

from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from tabulite_mcp.cli.agent.planner import Outcome, Planner, Run, Step, Summary, Watch
from tabulite_mcp.common.errors import TabuliteError

_TIMEOUT = 90.0  # Twice what the server allows itself for a call.
_MODEL_SETTINGS = ("TABULITE_LLM_", "OPENAI_")

# Otherwise the SDK logs a traceback for errors that we report ourselves.
logging.getLogger("mcp").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Folders:
    """The folders for a server that we start over stdio. None leaves the choice to the server's settings."""

    source: str | Path | list[str] | None = None
    workspace: str | Path | None = None


@dataclass(frozen=True)
class Connection:
    client: Client
    tools: list[dict[str, Any]]

    async def call(self, step: Step) -> Outcome:
        if step.refusal:
            return _failure(step, "invalid_argument", step.refusal)
        try:
            result = await self.client.call_tool(step.tool, step.arguments)
        except (ConnectionClosedError, RequestTimeoutError):
            raise
        except MCPError as error:
            return _failure(step, "connection_failed", str(error))
        return _outcome(step, result)


def _failure(step: Step, code: str, message: str) -> Outcome:
    return Outcome(step, {"error": {"code": code, "message": message}})


def _outcome(step: Step, result: types.CallToolResult) -> Outcome:
    text = next((part.text for part in result.content if isinstance(part, types.TextContent)), "")
    pictures = [part for part in result.content if isinstance(part, types.ImageContent)]
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        return _failure(step, "connection_failed", f"The result is not one of Tabulite's: {text}")
    return Outcome(step, document, base64.b64decode(pictures[0].data) if pictures else None)


def _command(folders: Folders) -> StdioServerParameters:
    sources = folders.source if isinstance(folders.source, list) else [folders.source]
    named = [*(("source", folder) for folder in sources), ("workspace", folders.workspace)]
    flags = [f"--{name}={folder}" for name, folder in named if folder]
    return StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "tabulite_mcp.server", "--stdio", *flags],  # -P: import nothing from the current folder.
        # Pass on everything but the model's settings, since a saved query may use any variable.
        env={name: value for name, value in os.environ.items() if not name.startswith(_MODEL_SETTINGS)},
    )


@asynccontextmanager
async def connect(target: str | Folders) -> AsyncIterator[Connection]:
    """Connect to the server at a URL, or start one for the length of the block.

    Raises `connection_failed` if the server cannot be reached, or is lost.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        connection = None
        try:
            async with Client(
                target if isinstance(target, str) else stdio_client(_command(target), errlog=cast(TextIO, log)),
                read_timeout_seconds=_TIMEOUT,
                keep_open_on_network_error=isinstance(target, str),
            ) as client:
                tools = (await client.list_tools()).tools
                connection = Connection(client, [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
                yield connection
        except (Exception, BaseExceptionGroup) as raised:
            error: BaseException = raised
            while isinstance(error, BaseExceptionGroup):  # The SDK's task groups wrap even the caller's own errors.
                error = error.exceptions[0]
            if not isinstance(error, MCPError if connection else Exception):
                raise error from None
            log.seek(0)
            raise _connection_error(
                target, str(error) or type(error).__name__, log.read(), connection is not None
            ) from None


def _connection_error(target: str | Folders, reason: str, log: str, had_started: bool) -> TabuliteError:
    if isinstance(target, str):
        message = (
            f"No MCP server answers at {target} ({reason.rstrip('.')}). Start one with tabulite-mcp and give its "
            "whole address, such as http://127.0.0.1:8000/mcp, or leave out --url."
        )
    elif had_started:
        message = f"The server stopped answering ({reason.rstrip('.')}). Ask again: nothing is half done."
    else:
        server_error = log.rpartition("tabulite-mcp: ")[2] if "tabulite-mcp: " in log else log[-1000:]
        message = f"The server did not start: {server_error.strip() or reason}"
    return TabuliteError("connection_failed", message)


async def _next_step(planner: Planner, run: Run) -> Step | None:
    """Ask the planner in a daemon thread. It may wait minutes for a model, and any other thread would delay Ctrl-C."""
    future: Future[Step | None] = Future()
    future.set_running_or_notify_cancel()

    def plan() -> None:
        try:
            future.set_result(planner.next_step(run))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=plan, daemon=True).start()
    return await asyncio.wrap_future(future)


async def ask(connection: Connection, question: str, planner: Planner, watch: Watch) -> tuple[Run, Summary]:
    """Make the planner's calls until it has no more, and tell `watch` of everything as it happens."""
    run = Run(question, connection.tools, connection.client.instructions or "")
    watch.asked(question)
    while step := await _next_step(planner, run):
        watch.calling(step)
        while (outcome := await connection.call(step)).document.get("status") == "running":
            watch.returned(outcome)
        run.outcomes.append(outcome)
        watch.returned(outcome)
    summary = planner.summarise(run)
    watch.answered(summary)
    return run, summary
