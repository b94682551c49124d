"""One worker process, from the parent's end of its pipes."""

import json
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.specs.requests import Envelope

TICK = 0.05  # Seconds between a waiting caller's checks for cancellation and timeouts.
_CLEANUP_SECONDS = 5.0  # The longest wait for a dead worker's queries to be stopped.


class Worker:
    def __init__(self, role: str, config: Config) -> None:
        self.process = self.start_process(role)
        self.is_ready = False
        self.has_begun = False  # Whether it has taken up the request that it was last sent.
        self.idle_since = time.monotonic()
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.unfinished: dict[str, str] = {}  # As in `common.unfinished`.
        self._listener = threading.Thread(target=self._listen, args=[config], daemon=True)
        self._listener.start()
        self.send(config)

    def start_process(self, role: str) -> subprocess.Popen[bytes]:
        """The tests override this, to start workers faster or with smaller limits."""
        command = [sys.executable, "-P", "-m", "tabulite_mcp.worker", role]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _listen(self, config: Config) -> None:
        assert self.process.stdout
        with self.process.stdout as replies:
            for line in replies:
                if line.startswith(b'{"unfinished"') and line.endswith(b"\n"):
                    self.unfinished = json.loads(line)["unfinished"]
                elif line.startswith(b'{"begun"'):
                    self.has_begun = True
                else:
                    self._messages.put(line)
        self.process.wait()
        self._messages.put(b"")
        if self.unfinished:
            from tabulite_mcp.database.servers import stop_queries

            stop_queries(self.unfinished, config.connections)

    def send(self, message: Config | Envelope) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # It has died, which `receive` reports.
            self.process.stdin.write(pickle.dumps(message))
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
        """Ask the worker to exit by closing its input, and kill it if it has not after `patience` seconds."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()
        self.process.wait()
        if self.unfinished:
            self._listener.join(_CLEANUP_SECONDS)
