"""How a tool sends its requests to the worker processes, and waits for the answers."""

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
from tabulite_mcp.tools.runtime.jobs import Job, Jobs, Key, Work
from tabulite_mcp.tools.runtime.pool import KILL_GRACE, Pool, Task, cancelled_error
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
    """One call of a tool. The tool gets its work done through `read`, `paint`, `export` and `write`."""

    runtime: Runtime
    report: Report = silent
    patience: Deadline = field(default_factory=lambda: Deadline(math.inf))  # How long the caller will wait.
    cancelled: threading.Event = field(default_factory=threading.Event)
    budget: Deadline = field(default_factory=lambda: Deadline(math.inf))  # The time that a pipeline's steps share.
    inherited: list[Notice] = field(default_factory=list)  # Warnings from earlier steps or imports, for the result.
    pictures: list[Picture] | None = None  # A tool appends its images here. None if the caller cannot show images.
    view: Document | None = None  # Gets the sort orders of the last rows read. None if the caller shows no view.
    is_abandoned: Callable[[], bool] = lambda: False  # For a job's call: whether the job's own caller has cancelled.

    @property
    def config(self) -> Config:
        return self.runtime.config

    def read(self, request: requests.ReadRequest, seconds: float | None = None) -> Document:
        """Run a quick read, by default within the query timeout. It is stopped if the caller stops waiting."""
        self.budget.check()
        return self._read(
            self.runtime.readers, min(seconds or self.config.query_timeout, self.budget.remaining), request
        )

    def paint(self, request: requests.PaintRequest) -> Document:
        """Run the chart library. Like `read`, but with its own time limit in place of the query timeout."""
        return self._read(self.runtime.painters, _PAINT_SECONDS, request)

    def export(self, request: requests.ReadRequest) -> Document:
        """Run a long read. If the caller stops waiting, this returns the status `running` and the work goes on."""

        def work(job: Job) -> Document:
            return self._unhurried(job)._read(self.runtime.exporters, self.config.export_timeout, request)

        return self._await((type(request), repr((request, self.inherited))), work)

    def job(self, kind: type, arguments: str, work: Callable[["Call"], Document]) -> Document:
        """Do long work that takes several requests. `work` gets a call that waits for each, however long it takes."""
        return self._await((kind, arguments), lambda job: work(self._unhurried(job)))

    def _unhurried(self, job: Job) -> "Call":
        return Call(self.runtime, job.report, inherited=self.inherited, is_abandoned=lambda: job.is_abandoned)

    def write(self, request: requests.WriteRequest, state: str = "") -> Document:
        """Change the workspace. Like `export`, this may return `running` while the work goes on.

        A repeated request waits for the same job only if `state` is equal too. Imports pass their files' state, so
        that a file which has changed meanwhile is imported again.
        """

        def work(job: Job) -> Document:
            result = self.runtime.writers.call(Task(Envelope(request), job.report))
            assert not isinstance(result, RebuildFirst)
            self.runtime.jobs.drop_finished(*_outdated_by(request))
            return result

        return self._await((type(request), repr((request, state))), work)

    def _read(self, pool: Pool, timeout: float, request: requests.Request) -> Document:
        def seconds() -> float:
            return max(min(timeout, self.patience.remaining - 2 * KILL_GRACE), TICK)

        envelope = Envelope(request, self.inherited, for_view=self.view is not None)
        task = Task(envelope, self.report, seconds, self._tick, self.is_abandoned)
        while isinstance(answer := pool.call(task), RebuildFirst):
            self._rebuild(answer.tables)
            task = replace(task, envelope=replace(envelope, may_rebuild=False))
        if self.view is not None and requests.ORDERS in answer:
            self.view[requests.ORDERS] = answer.pop(requests.ORDERS)
        return answer

    def _rebuild(self, tables: list[str]) -> None:
        seconds = self.patience.remaining if math.isinf(self.patience.seconds) else _REBUILD_WAIT
        rebuilding = Call(self.runtime, silent, Deadline(seconds), self.cancelled)
        self.runtime.jobs.drop_finished(requests.RebuildCopy)
        for table in tables:
            with suppress(TabuliteError):  # The call is tried again either way.
                rebuilding.write(requests.RebuildCopy(table))

    def _tick(self) -> None:
        """Called repeatedly during a read. Raises once the caller has cancelled or can wait no longer."""
        if self.cancelled.is_set():
            raise cancelled_error()
        if not self.patience.remaining:
            raise TabuliteError("busy", "Every worker is busy with other queries. Try again shortly.")

    def _await(self, key: Key, work: Work) -> Document:
        """Start the job for `key`, or join it, and wait for its result for as long as the caller allows."""
        job, reported = self.runtime.jobs.join(key, work), 0.0
        while not wait([job.future], TICK).done:
            done, total, step = job.progress
            is_cancelled = self.cancelled.is_set()
            job.is_abandoned = is_cancelled or self.is_abandoned()
            if is_cancelled or not self.patience.remaining:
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
    """The kinds of job whose finished but uncollected results may be out of date once `write` has succeeded."""
    about_tables: list[type] = [
        requests.ImportSource,
        requests.ExportQuery,
        requests.ExportTransform,
        requests.ExportReport,
        requests.DiffTables,
        requests.StageRows,
        requests.PlanRefresh,
    ]
    match write:
        case requests.ImportSource() | requests.StoreRows():
            return [requests.DeleteTable, *(about_tables if write.replace else ())]
        case requests.DeleteTable(confirm=True):
            return about_tables
    return []
