"""The real server process, and a real MCP client whose calls block."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mcp
import psutil
from anyio.from_thread import BlockingPortal, start_blocking_portal

Document = dict[str, Any]


class ToolFailed(Exception):
    pass


@dataclass
class Client:
    session: mcp.Client
    portal: BlockingPortal  # Runs the session's coroutines.

    def raw(self, tool: str, arguments: Mapping[str, Any], **options: Any) -> mcp.types.CallToolResult:
        return self.portal.call(partial(self.session.call_tool, tool, dict(arguments), **options))

    def once(self, tool: str, /, **arguments: Any) -> Document:
        result = self.raw(tool, arguments)
        if result.is_error:
            raise ToolFailed(result.content[0].text)
        return json.loads(result.content[0].text)

    def call(self, tool: str, /, **arguments: Any) -> Document:
        """The final result: the call is repeated for as long as it answers `running`."""
        while (document := self.once(tool, **arguments)).get("status") == "running":
            pass
        return document

    def timed(self, tool: str, /, **arguments: Any) -> tuple[float, Document]:
        return timed(partial(self.call, tool, **arguments))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


@contextmanager
def connect(target: Any, **options: Any) -> Iterator[Client]:
    """`target` and `options` are those of `mcp.Client`."""
    # `closing` keeps the caller's exceptions from the client, which would wrap them in groups.
    with start_blocking_portal() as portal, closing(ExitStack()) as stack:
        yield Client(stack.enter_context(portal.wrap_async_context_manager(mcp.Client(target, **options))), portal)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_healthy(process: subprocess.Popen[bytes], port: int) -> None:
    end = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < end:
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.05)
    raise RuntimeError("The server did not start.")


@dataclass
class Server:
    client: Client
    process: psutil.Process
    workspace: Path
    port: int | None  # None over stdio.


@contextmanager
def serve(
    source: Path, workspace: Path | None = None, transport: str = "http", host: str = "127.0.0.1", **settings: object
) -> Iterator[Server]:
    """Start `tabulite-mcp`, by default on an empty workspace. `max_rows=5` sets TABULITE_MAX_ROWS."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TABULITE_")}
    environment |= {f"TABULITE_{name.upper()}": str(value) for name, value in settings.items()}
    with ExitStack() as stack:
        if workspace is None:
            workspace = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="workspace-")))
        arguments = ["-m", "tabulite_mcp.server", "--source", str(source), "--workspace", str(workspace)]
        if transport == "stdio":
            before, port = set(psutil.Process().children()), None
            command = mcp.StdioServerParameters(command=sys.executable, args=[*arguments, "--stdio"], env=environment)
            client = stack.enter_context(connect(command))
            (process,) = set(psutil.Process().children()) - before
        else:
            port = free_port()
            log = stack.enter_context(tempfile.TemporaryFile())
            flags = ["--host", host, "--port", str(port)]
            child = subprocess.Popen([sys.executable, *arguments, *flags], env=environment, stderr=log)
            stack.enter_context(child)
            stack.callback(child.terminate)
            try:
                wait_until_healthy(child, port)
            except RuntimeError as error:
                log.seek(0)
                error.add_note(log.read().decode(errors="replace"))
                raise
            process, client = psutil.Process(child.pid), stack.enter_context(connect(f"http://127.0.0.1:{port}/mcp"))
        yield Server(client, process, workspace, port)
