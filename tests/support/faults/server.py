"""Disturbing a tool call on a real server."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import audit
from tests.support.faults import harm
from tests.support.faults.operations import Operation
from tests.support.servers import ToolFailed, serve, timed

_IDLE_SCRATCH = re.compile(r"\.tmp/[^/]+")  # Every killed reader leaves this, busy or not.


class ServerRig(ABC):
    """A server that is started again whenever it is killed. `untouched` is a table's name and its row count."""

    def __init__(self, source: Path, workspace: Path, untouched: tuple[str, int]) -> None:
        self.source, self.workspace = source, workspace
        self._untouched, self._running = untouched, ExitStack()

    @abstractmethod
    def _prepare(self, operation: Operation) -> None:
        """Put the workspace in the state that the operation starts from."""

    @abstractmethod
    def _progress(self, operation: Operation) -> str:
        """How much of the work is there: "none", "some" or "all". Raises if anything is lost or partial."""

    def restart(self) -> None:
        self.close()
        self.server = self._running.enter_context(serve(self.source, self.workspace, transport="stdio"))

    def close(self) -> None:
        self._running.close()

    def rehearse(self, operation: Operation) -> float:
        """Run it undisturbed. Returns its seconds."""
        self._prepare(operation)
        return timed(self._call, operation)[0]

    def kill(self, operation: Operation, victim: str, wait: Callable[[], object]) -> Counter[str]:
        """Kill the "server" or the "worker" when `wait` returns, and check what is left."""
        with self._disturbed(operation, wait) as (outcome, failure):
            server = self.server.process
            with harm.paused([server]):  # So that it does not tidy before we look.
                with harm.paused(self._workers):
                    ended = (
                        harm.kill_parent(server) if victim == "server" else harm.kill_workers(server, operation.roles)
                    )
                harm.require_gone(ended)
                debris = audit.leftovers(self.workspace)
            outcome["left debris"] += any(not _IDLE_SCRATCH.fullmatch(name) for name in debris)
            if victim == "server":
                failure()
                self.restart()
            else:
                assert failure() is None or "worker_failed" in str(failure()), failure()
            self.server.client.call("list_tables")
            self._require_tidy()
        return outcome

    def fill(self, operation: Operation, wait: Callable[[], object]) -> Counter[str]:
        """Fill the workspace's disk when `wait` returns. This server and a new one must still answer queries."""
        ballast, (table, count) = self.workspace.with_name("ballast"), self._untouched
        with self._disturbed(operation, wait) as (outcome, failure):
            with harm.paused([self.server.process, *self._workers]):
                harm.fill_disk(ballast)
            assert failure() is None or "disk_full" in str(failure()), failure()
            harm.fill_disk(ballast)  # The work may have freed some space as it ended.
            for step in (self.restart, ballast.unlink):
                for dialect in ("sqlite", "duckdb"):
                    answer = self.server.client.call("query_sql", sql=f"SELECT count(*) FROM {table}", dialect=dialect)
                    assert answer["rows"] == [[count]]
                step()
        return outcome

    @contextmanager
    def _disturbed(
        self, operation: Operation, wait: Callable[[], object]
    ) -> Iterator[tuple[Counter[str], Callable[[], BaseException | None]]]:
        """Yields a tally, and a function that waits for the call and gives its failure."""
        self._prepare(operation)
        self._workers = self.server.process.children()
        with ThreadPoolExecutor(1) as beside:
            call = beside.submit(self._call, operation)
            wait()
            outcome = Counter({"moments": 1})
            yield outcome, call.exception
        progress = self._progress(operation)
        if call.exception():
            outcome.update(["cut short", f"with {progress} done"])
        else:
            assert progress == "all", "The call succeeded, and its work is lost."
        try:
            self._call(operation)
        except ToolFailed as error:  # A delete that was committed leaves nothing to delete.
            assert (operation.tool, progress) == ("delete_table", "all") and "unknown_table" in str(error), error
        assert self._progress(operation) == "all", "Repeating the call did not finish its work."
        self._require_tidy()

    def _call(self, operation: Operation) -> None:
        result = self.server.client.call(operation.tool, **operation.arguments)
        if result.get("status") == "failed":  # A refresh reports each table's failure in its result.
            raise ToolFailed(str(result))

    def _note(self) -> str | None:
        return self.server.client.call("profile_table", table="sales").get("user_note")

    def _require_tidy(self) -> None:
        assert not (left := audit.leftovers(self.workspace)), left
