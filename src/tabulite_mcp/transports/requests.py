"""Running one request's work off the event loop, and wording its failure."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import anyio
import anyio.from_thread
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from tabulite_mcp.common.deadline import Deadline, Report
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import dumps, within
from tabulite_mcp.tools.offering.locking import without_absolute_paths
from tabulite_mcp.tools.runtime.calls import Call, Runtime

Context = ServerRequestContext[Any]
T = TypeVar("T")

_MAX_CALLS = 256
_SERVER_FAULTS = ("busy", "disk_full", "internal_error", "memory_limit", "timeout", "worker_failed", "workspace_error")
_log = logging.getLogger(__name__)


class Requests:
    def __init__(self, runtime: Runtime, patience: float, is_locked: bool) -> None:
        self._runtime = runtime
        self._patience = patience
        self._is_locked = is_locked
        self._threads = anyio.CapacityLimiter(_MAX_CALLS)

    async def run(self, context: Context, work: Callable[[Call], T]) -> T:
        """Run `work` in a thread and return its result. Any failure becomes a `TabuliteError`."""
        call = Call(self._runtime, _progress_reporter(context), Deadline(self._patience))
        try:
            return await anyio.to_thread.run_sync(work, call, abandon_on_cancel=True, limiter=self._threads)
        except TabuliteError:
            raise
        except Exception as error:
            _log.exception("%s failed", context.method)
            raise TabuliteError(
                "internal_error", f"Unexpected {error!r}. Try once more; the server's log has details."
            ) from error
        finally:
            call.cancelled.set()  # Cancelling a task does not stop its thread, so tell the work to stop.

    async def answer(self, context: Context, work: Callable[[Call], T]) -> T:
        """Like `run`, but a failure becomes a JSON-RPC error, with our error code in its `data`.

        This is for resources, prompts and completions. Only a tool call can return an error as its result.
        """
        try:
            return await self.run(context, work)
        except TabuliteError as error:
            number = types.INTERNAL_ERROR if error.code in _SERVER_FAULTS else types.INVALID_PARAMS
            message = json.loads(self.error_text(error))["error"]["message"]
            raise MCPError(number, message, {"code": error.code}) from None

    def error_text(self, error: TabuliteError) -> str:
        if self._is_locked:
            error = without_absolute_paths(error, self._runtime.config)
        return dumps(within(error.document(), self._runtime.config.max_result_chars))


def _progress_reporter(context: Context) -> Report:
    last = 0.0

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal last
        last = round(max(done, last + 0.001), 3)  # The protocol requires progress to increase every time.
        with suppress(Exception):  # The client may be gone, and the work goes on.
            anyio.from_thread.run(context.session.report_progress, last, total, message)

    return report
