"""Worker processes: started on demand, reused, and killed when they will not stop."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.deadline import Deadline, Report, timeout_error
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.sqlite.writing import tidy
from tabulite_mcp.specs.requests import Envelope, InspectSource, RebuildFirst
from tabulite_mcp.tools.runtime.process import TICK, Worker

KILL_GRACE = 1.0  # Seconds that a worker gets to stop by itself before it is killed.
_IDLE_SECONDS = 60.0  # After this long a worker ends. A pool's last one waits twice as long.
_STALL_SECONDS = 0.5
_EXPRESS_SECONDS = 2.0


@dataclass(frozen=True)
class Task:
    """A request, with the callbacks that report its progress, limit its time and cancel it."""

    envelope: Envelope
    report: Report
    seconds: Callable[[], float | None] = lambda: None  # Its time limit, asked for once a worker is ready.
    tick: Callable[[], None] = lambda: None  # Called repeatedly while waiting. It raises to abandon the request.
    is_abandoned: Callable[[], bool] = lambda: False  # If so, it goes on here, but may not keep a database server busy.


def cancelled_error() -> TabuliteError:
    return TabuliteError("cancelled", "The call was cancelled. Make it again if it is still wanted.")


class _FairSemaphore:
    """A semaphore that serves its callers in order of arrival. Polling a plain one lets some of them starve."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._free = size
        self._waiting: deque[threading.Event] = deque()
        self.moved_at = time.monotonic()

    def join(self) -> threading.Event:
        """Join the queue. The event is set when this caller's turn comes. Always pass it to `leave` afterwards."""
        turn = threading.Event()
        with self._lock:
            self._waiting.append(turn)
            self._admit()
        return turn

    def leave(self, turn: threading.Event) -> None:
        with self._lock:
            if turn.is_set():
                self._free += 1
                self._admit()
            else:
                self._waiting.remove(turn)

    def _admit(self) -> None:
        if self._free and self._waiting:
            self._free -= 1
            self._waiting.popleft().set()
            self.moved_at = time.monotonic()


class Pool:
    """Up to `size` workers of one role, which serve calls in order of arrival.

    `express` more workers keep quick queries from waiting behind slow ones. When the queue stalls, each waiting call
    gets one short try on an express worker. If that times out, the call still has its place in the queue.
    """

    def __init__(self, role: str, size: int, config: Config, express: int = 0) -> None:
        self._role, self._config = role, config
        self._turns = _FairSemaphore(size)
        self._express = threading.Semaphore(express)
        self._lock = threading.RLock()
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._reaper: threading.Timer | None = None
        self._stays_warm = False

    def warm(self) -> None:
        """Start a worker now, and a fresh one whenever the last has ended, so that no call waits for one."""
        self._stays_warm = True
        self._release(self._take_idle() or self._start())

    def call(self, task: Task) -> Document | RebuildFirst:
        turn, has_tried = self._turns.join(), False
        try:
            while not turn.wait(TICK):
                task.tick()
                is_stalled = time.monotonic() - self._turns.moved_at > _STALL_SECONDS
                if is_stalled and not has_tried and self._express.acquire(blocking=False):
                    has_tried = True
                    try:
                        return self._run(replace(task, seconds=lambda: min(task.seconds() or 0, _EXPRESS_SECONDS)))
                    except TabuliteError as error:
                        if error.code != "timeout":
                            raise
                    finally:
                        self._express.release()
            return self._run(task)
        finally:
            self._turns.leave(turn)

    def _run(self, task: Task) -> Document | RebuildFirst:
        idle = self._take_idle()
        worker = idle or self._start()
        try:
            reply = _exchange(worker, task)
        except BaseException as error:
            has_died = isinstance(error, TabuliteError) and error.code == "worker_failed" and worker in self._all
            self._retire(worker)
            if idle and has_died and not worker.has_begun:  # It died while idle, which is no fault of this request.
                return self._run(task)
            raise
        if reply.get("retire"):
            self._retire(worker)
        else:
            self._release(worker)
        if "rebuild" in reply:
            return RebuildFirst(reply["rebuild"])
        if "error" in reply:
            raise TabuliteError(**reply["error"])
        return dict(reply["result"])

    def _take_idle(self) -> Worker | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _start(self) -> Worker:
        with self._lock:
            worker = Worker(self._role, self._config)
            self._all.add(worker)
            return worker

    def _release(self, worker: Worker) -> None:
        with self._lock:
            worker.idle_since, worker.has_begun = time.monotonic(), False
            self._idle.append(worker)
            self._plan_reaping()

    def _plan_reaping(self) -> None:
        if self._reaper is None and (len(self._idle) > 1 or any(worker.is_ready for worker in self._idle)):
            self._reaper = threading.Timer(_IDLE_SECONDS / 2, self._reap)
            self._reaper.daemon = True
            self._reaper.start()

    def _reap(self) -> None:
        """Stop workers that have long been idle. Nothing less returns all the memory that their work took."""

        def is_spare(worker: Worker) -> bool:
            idle = time.monotonic() - worker.idle_since
            return worker.is_ready and idle > 2 * _IDLE_SECONDS if worker is self._idle[-1] else idle > _IDLE_SECONDS

        with self._lock:
            spare = list(filter(is_spare, self._idle))
            self._idle, self._reaper = [worker for worker in self._idle if worker not in spare], None
            if self._stays_warm and spare and self._all.issubset(spare):
                self._idle.append(self._start())
            self._plan_reaping()
        for worker in spare:
            self._retire(worker)

    def _retire(self, worker: Worker) -> None:
        worker.stop()
        with self._lock:
            self._all.discard(worker)
        tidy(Workspace(self._config.workspace_dir))

    def close(self) -> None:
        with self._lock:
            workers, idle, self._all, self._idle = self._all, self._idle, set(), []
        for worker in workers:
            worker.stop(KILL_GRACE if worker in idle and worker.is_ready else 0)
        if workers:
            tidy(Workspace(self._config.workspace_dir))


def _exchange(worker: Worker, task: Task) -> dict[str, Any]:
    """Send the request and wait for its reply, passing on progress. Raises if the worker overruns its time limit."""
    if not worker.is_ready:
        worker.is_ready = worker.receive(task.tick)["ready"]
    limit = task.seconds()
    hard = Deadline(limit + KILL_GRACE) if limit else None

    def watch() -> None:
        if limit and hard and not hard.remaining:
            raise timeout_error(limit, is_preview=isinstance(task.envelope.request, InspectSource))
        if worker.unfinished and task.is_abandoned():
            raise cancelled_error()
        task.tick()

    worker.send(replace(task.envelope, seconds=limit))
    while "progress" in (message := worker.receive(watch)):
        task.report(*message["progress"])
    return message
