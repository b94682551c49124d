"""Background jobs, which go on when their caller stops waiting. Repeating the call waits for the same job."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document

Key = tuple[type, str]  # The kind of request, and all that its result depends on, as text.

_MAX_UNFINISHED = 64
_KEPT_SECONDS = 3600


class Job:
    def __init__(self, work: "Work") -> None:
        self.future: Future[Document] = Future()
        self.progress: tuple[float, float | None, str] = (0, None, "Waiting for a worker")
        self.finished_at: float | None = None
        self.is_abandoned = False  # Its caller has cancelled. That stops only work on a database server.
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: "Work") -> None:
        try:
            self.future.set_result(work(self))
        except Exception as error:
            self.future.set_exception(error)
        self.finished_at = time.monotonic()

    def report(self, done: float, total: float | None, message: str) -> None:
        self.progress = (done, total, message)

    @property
    def was_stopped(self) -> bool:
        error = self.future.exception() if self.future.done() else None
        return isinstance(error, TabuliteError) and error.code == "cancelled"


Work = Callable[[Job], Document]


class Jobs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[Key, Job] = {}

    def join(self, key: Key, work: Work) -> Job:
        """The job under `key`, started now unless it is running or its result is still uncollected."""
        with self._lock:
            cutoff = time.monotonic() - _KEPT_SECONDS
            self._jobs = {key: job for key, job in self._jobs.items() if (job.finished_at or cutoff) >= cutoff}
            if key not in self._jobs or self._jobs[key].was_stopped:
                if sum(not job.future.done() for job in self._jobs.values()) >= _MAX_UNFINISHED:
                    message = f"{_MAX_UNFINISHED} imports and exports are under way. Let some finish, then try again."
                    raise TabuliteError("busy", message)
                self._jobs[key] = Job(work)
            self._jobs[key].is_abandoned = False
            return self._jobs[key]

    def collect(self, key: Key, job: Job) -> Document:
        with self._lock:
            if self._jobs.get(key) is job:
                del self._jobs[key]
        return dict(job.future.result())

    def drop_finished(self, *kinds: type) -> None:
        """Forget uncollected results that later changes have outdated."""
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if not (key[0] in kinds and job.future.done())}
