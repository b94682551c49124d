"""One tool call's way to the workers."""

import json
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report, silent
from tabulite_mcp.common.errors import CopyUnusable, TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.runtime.jobs import Jobs, Key
from tabulite_mcp.tools.runtime.pool import KILL_GRACE, Errand, Pool
from tabulite_mcp.tools.runtime.process import TICK

_REBUILD_WAIT = 15.0
_REPORT_INTERVAL = 0.25
_PAINT_SECONDS = 60.0


class Runtime:
    """The workers and jobs of one server, command or Python object."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.jobs = Jobs()
        self.readers = Pool("reader", 8, config, express=2)
        self.exporters = Pool("reader", 3, config)  # Apart, so that long exports never hold up a query.
        self.writers = Pool("writer", 3, config)
        self.painters = Pool("painter", 2, config)

    def close(self) -> None:
        for pool in (self.readers, self.exporters, self.writers, self.painters):
            pool.close()


@dataclass(frozen=True)
class Picture:
    png: str  # In base64.
    spec: Document  # The same chart in Vega-Lite, for a view to draw.


@dataclass
class Call:
    runtime: Runtime
    report: Report = silent
    patience: Deadline = field(default_factory=lambda: Deadline(math.inf))  # How long the caller will wait.
    cancelled: threading.Event = field(default_factory=threading.Event)
    # For a step of a pipeline: the time that all its steps share, and the warnings of those before it.
    budget: Deadline = field(default_factory=lambda: Deadline(math.inf))
    inherited: list[Notice] = field(default_factory=list)
    pictures: list[Picture] | None = None  # Where a tool leaves them, if the caller can show any.

    @property
    def config(self) -> Config:
        return self.runtime.config

    def read(self, operation: str, **arguments: Any) -> Document:
        """A quick read. It ends with the call."""
        return self._read(self.runtime.readers, self.config.query_timeout, operation, arguments)

    def read_within(self, seconds: float, operation: str, **arguments: Any) -> Document:
        """A read with a time limit of its own, which takes the call's `inherited` warnings."""
        self.budget.check()
        arguments["warnings"] = self.inherited
        return self._read(self.runtime.readers, min(seconds, self.budget.remaining), operation, arguments)

    def paint(self, operation: str, **arguments: Any) -> Document:
        """Work with the chart library. It ends with the call, but is not held to a short query timeout."""
        return self._read(self.runtime.painters, _PAINT_SECONDS, operation, arguments)

    def export(self, operation: str, **arguments: Any) -> Document:
        """A long read, which goes on if the caller stops waiting."""

        def work(report: Report) -> Document:
            return Call(self.runtime, report)._read(
                self.runtime.exporters, self.config.export_timeout, operation, arguments
            )

        return self._await((operation, json.dumps(arguments)), work)

    def write(self, operation: str, state: str = "", outdates: Sequence[str] = (), **arguments: Any) -> Document:
        """A change to the workspace, which goes on likewise. Calls join only if their `state` is equal.

        `outdates` names the operations whose uncollected results may be untrue once this one has succeeded.
        """

        def work(report: Report) -> Document:
            request = {"operation": operation, "arguments": arguments}
            result = self.runtime.writers.call(Errand(request, report))
            self.runtime.jobs.drop_finished(*outdates)
            return result

        return self._await((operation, json.dumps([arguments, state])), work)

    def _read(self, pool: Pool, timeout: float, operation: str, arguments: dict[str, Any]) -> Document:
        def seconds() -> float:
            return max(min(timeout, self.patience.remaining - 2 * KILL_GRACE), TICK)

        def attempt(may_rebuild: bool) -> Document:
            request = {"operation": operation, "arguments": arguments, "may_rebuild": may_rebuild}
            return pool.call(Errand(request, self.report, seconds, self._tick))

        try:
            return attempt(may_rebuild=True)
        except CopyUnusable as unusable:
            self._rebuild(unusable.tables)
        try:
            return attempt(may_rebuild=False)
        except CopyUnusable as unusable:
            raise TabuliteError(
                "busy",
                f"The columnar copy of '{unusable.tables[0]}' was missing or damaged, and is not rebuilt yet. "
                "Try again shortly. If this persists, check that the workspace can be written and has space.",
            ) from None

    def _rebuild(self, tables: list[str]) -> None:
        seconds = self.patience.remaining if math.isinf(self.patience.seconds) else _REBUILD_WAIT
        helper = Call(self.runtime, silent, Deadline(seconds), self.cancelled)
        self.runtime.jobs.drop_finished("rebuild_copy")
        for table in tables:
            with suppress(TabuliteError):  # The call is tried again either way.
                helper.write("rebuild_copy", table=table)

    def _tick(self) -> None:
        if self.cancelled.is_set():
            raise TabuliteError("cancelled", "The call was cancelled. Make it again if it is still wanted.")
        if not self.patience.remaining:
            raise TabuliteError("busy", "Every worker is busy with other queries. Try again shortly.")

    def _await(self, key: Key, work: Callable[[Report], Document]) -> Document:
        job, reported = self.runtime.jobs.join(key, work), 0.0
        while not wait([job.future], TICK).done:
            done, total, step = job.progress
            if self.cancelled.is_set() or not self.patience.remaining:
                return {
                    "status": "running",
                    "progress": f"{step} ({done / total:.0%})" if total else step,
                    "note": "The work goes on. Repeat this same call to wait for its result.",
                }
            if time.monotonic() - reported > _REPORT_INTERVAL:
                reported = time.monotonic()
                self.report(done, total, step)
        return self.runtime.jobs.collect(key, job)
