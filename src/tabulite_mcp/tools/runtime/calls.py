"""One tool call's way to the workers."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report, silent
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.specs import requests
from tabulite_mcp.specs.requests import Envelope, RebuildFirst
from tabulite_mcp.tools.runtime.jobs import Jobs, Key
from tabulite_mcp.tools.runtime.pool import KILL_GRACE, Pool, Task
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
    budget: Deadline = field(default_factory=lambda: Deadline(math.inf))  # The time that a pipeline's steps share.
    inherited: list[Notice] = field(default_factory=list)  # From earlier steps or imports. Its reads repeat them.
    pictures: list[Picture] | None = None  # Where a tool leaves them, if the caller can show any.

    @property
    def config(self) -> Config:
        return self.runtime.config

    def read(self, request: requests.ReadRequest, seconds: float | None = None) -> Document:
        """A quick read, by default within the query timeout. It ends with the call."""
        self.budget.check()
        return self._read(
            self.runtime.readers, min(seconds or self.config.query_timeout, self.budget.remaining), request
        )

    def paint(self, request: requests.PaintRequest) -> Document:
        """Work with the chart library. It ends with the call, but is not held to a short query timeout."""
        return self._read(self.runtime.painters, _PAINT_SECONDS, request)

    def export(self, request: requests.ReadRequest) -> Document:
        """A long read, which goes on if the caller stops waiting."""

        def work(report: Report) -> Document:
            unhurried = Call(self.runtime, report, inherited=self.inherited)
            return unhurried._read(self.runtime.exporters, self.config.export_timeout, request)

        return self._await((type(request), repr((request, self.inherited))), work)

    def write(self, request: requests.WriteRequest, state: str = "") -> Document:
        """A change to the workspace, which goes on likewise. Calls join only if their `state` is equal."""

        def work(report: Report) -> Document:
            result = self.runtime.writers.call(Task(Envelope(request), report))
            assert not isinstance(result, RebuildFirst)
            self.runtime.jobs.drop_finished(*_outdated_by(request))
            return result

        return self._await((type(request), repr((request, state))), work)

    def _read(self, pool: Pool, timeout: float, request: requests.Request) -> Document:
        def seconds() -> float:
            return max(min(timeout, self.patience.remaining - 2 * KILL_GRACE), TICK)

        envelope = Envelope(request, self.inherited)
        while isinstance(answer := pool.call(Task(envelope, self.report, seconds, self._tick)), RebuildFirst):
            self._rebuild(answer.tables)
            envelope = replace(envelope, may_rebuild=False)
        return answer

    def _rebuild(self, tables: list[str]) -> None:
        seconds = self.patience.remaining if math.isinf(self.patience.seconds) else _REBUILD_WAIT
        rebuilding = Call(self.runtime, silent, Deadline(seconds), self.cancelled)
        self.runtime.jobs.drop_finished(requests.RebuildCopy)
        for table in tables:
            with suppress(TabuliteError):  # The call is tried again either way.
                rebuilding.write(requests.RebuildCopy(table))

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


def _outdated_by(write: requests.WriteRequest) -> list[type]:
    """The long requests whose uncollected results may be untrue once `write` has succeeded."""
    about_tables: list[type] = [
        requests.ImportSource,
        requests.ExportQuery,
        requests.ExportTransform,
        requests.DiffTables,
    ]
    match write:
        case requests.ImportSource():
            return [requests.DeleteTable, *(about_tables if write.replace else ())]
        case requests.DeleteTable(confirm=True):
            return about_tables
    return []
