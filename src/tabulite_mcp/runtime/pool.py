"""Worker processes: started on demand, reused, and killed when they will not stop."""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tabulite_mcp.config import Config
from tabulite_mcp.deadline import Deadline, timeout_error
from tabulite_mcp.errors import CopyUnusable, TabuliteError
from tabulite_mcp.progress import Report
from tabulite_mcp.results import Document
from tabulite_mcp.workspace import Workspace

TICK = 0.05  # How often a waiting caller looks up to see whether it should give up.
KILL_GRACE = 1.0
_IDLE_SECONDS = 60


class _Worker:
    def __init__(self, role: str, config: Config) -> None:
        command = [sys.executable, "-P", "-m", "tabulite_mcp.worker", role]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.is_ready = False
        self.idle_since = time.monotonic()
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(config.to_json())

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as replies:
            for line in replies:
                self._messages.put(line)
        self.process.wait()
        self._messages.put(b"")

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # It has died, which `receive` reports.
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self, tick: Callable[[], None]) -> dict[str, Any]:
        while True:
            tick()
            with suppress(queue.Empty):
                line = self._messages.get(timeout=TICK)
                if not line.endswith(b"\n"):
                    raise TabuliteError(
                        "worker_failed",
                        "The worker process died, most often for lack of memory. Nothing is half done. Try "
                        "again; if it recurs, ask for less at once or raise TABULITE_MEMORY_LIMIT.",
                    )
                return dict(json.loads(line))

    def stop(self, patience: float = 0) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()
        self.process.wait()


class Pool:
    def __init__(self, role: str, size: int, config: Config) -> None:
        self._role, self._config = role, config
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()

    def warm(self) -> None:
        """Start a worker now, so that the first call does not wait for one."""
        self._release(self._acquire())

    def call(
        self,
        request: dict[str, Any],
        seconds: Callable[[], float | None],
        report: Report,
        tick: Callable[[], None],
    ) -> Document:
        """`seconds` gives the time limit once a worker is ready. `tick` raises to abandon the call."""
        while not self._slots.acquire(timeout=TICK):
            tick()
        try:
            worker = self._acquire()
            try:
                reply = self._exchange(worker, request, seconds, report, tick)
            except BaseException:
                self._retire(worker)
                raise
            if reply.get("retire"):
                self._retire(worker)
            else:
                self._release(worker)
        finally:
            self._slots.release()
        if "rebuild" in reply:
            raise CopyUnusable(reply["rebuild"])
        if "error" in reply:
            raise TabuliteError(**reply["error"])
        return dict(reply["result"])

    def _exchange(
        self,
        worker: _Worker,
        request: dict[str, Any],
        seconds: Callable[[], float | None],
        report: Report,
        tick: Callable[[], None],
    ) -> dict[str, Any]:
        worker.is_ready = worker.is_ready or worker.receive(tick)["ready"]
        limit = seconds()
        hard = Deadline(limit + KILL_GRACE) if limit else None

        def watch() -> None:
            if limit and hard and not hard.remaining:
                raise timeout_error(limit)
            tick()

        worker.send(request | {"seconds": limit})
        while "progress" in (message := worker.receive(watch)):
            report(*message["progress"])
        return message

    def _acquire(self) -> _Worker:
        while True:
            with self._lock:
                if not self._idle:
                    worker = _Worker(self._role, self._config)
                    self._all.add(worker)
                    return worker
                worker = self._idle.pop()
            if worker.process.poll() is None:
                return worker
            self._retire(worker)

    def _release(self, worker: _Worker) -> None:
        worker.idle_since = time.monotonic()
        with self._lock:
            self._idle.append(worker)
            is_spare = worker.idle_since - self._idle[0].idle_since > _IDLE_SECONDS
            spare = self._idle.pop(0) if is_spare else None
        if spare:
            self._retire(spare)

    def _retire(self, worker: _Worker) -> None:
        worker.stop()
        with self._lock:
            self._all.discard(worker)
        Workspace(self._config.workspace_dir).sweep()

    def close(self) -> None:
        with self._lock:
            workers, idle, self._all, self._idle = self._all, self._idle, set(), []
        for worker in workers:
            worker.stop(KILL_GRACE if worker in idle and worker.is_ready else 0)
        if workers:
            Workspace(self._config.workspace_dir).sweep()
