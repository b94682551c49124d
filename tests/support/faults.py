"""A server whose writes are cut short by a kill or a full disk, and the checks that nothing was lost."""

import csv
import re
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import audit
from tests.support.sales import HEADER, lines
from tests.support.servers import Document, ToolFailed, serve


@dataclass(frozen=True)
class Operation:
    role: str  # Of the worker that writes.
    tool: str
    arguments: Document
    before: str | None = None  # The file that the table `sales` holds at the start and at the end, if it exists.
    after: str | None = None


def _export(extension: str) -> Operation:
    sql = "SELECT *, TRY_REAL(revenue) AS amount FROM kept"
    return Operation("reader", "export_query", {"sql": sql, "file_name": f"out.{extension}"})


_IDLE_SCRATCH = re.compile(r"\.tmp/[^/]+")  # Every killed reader leaves this, busy or not.
_CHART = "SELECT channel, count(*) AS orders FROM kept GROUP BY 1 ORDER BY 1"
OPERATIONS = {
    "import": Operation("writer", "import_source", {"path": "old.csv", "table": "sales"}, None, "old.csv"),
    "replace": Operation(
        "writer", "import_source", {"path": "new.csv", "table": "sales", "replace": True}, "old.csv", "new.csv"
    ),
    "save": Operation("writer", "save_table", {"name": "sales", "sql": "SELECT * FROM kept"}, None, "kept.csv"),
    "delete": Operation("writer", "delete_table", {"table": "sales", "confirm": True}, "old.csv", None),
    **{extension: _export(extension) for extension in ("csv", "parquet", "xlsx")},
    "chart": Operation("painter", "plot_query", {"sql": _CHART, "file_name": "out.png"}),
}


class Rig:
    """A server that is started again whenever it is killed, and what its tables must hold."""

    def __init__(self, source: Path, workspace: Path, rows: int) -> None:
        self.source, self.workspace = source, workspace
        self._digests: dict[str | None, audit.Digest] = {}
        self._running = ExitStack()
        data = list(lines(rows))[1:]
        for name, part in {"old.csv": data, "new.csv": data[1:], "kept.csv": data[: rows // 10]}.items():
            (source / name).write_text(HEADER + "".join(part), encoding="utf-8")
            self._digests[name] = audit.digest([cell.replace("N/A", "") for cell in row] for row in csv.reader(part))
        self.restart()
        self.server.client.call("import_source", path="kept.csv")

    def restart(self) -> None:
        self.close()
        self.server = self._running.enter_context(serve(self.source, self.workspace, transport="stdio"))

    def close(self) -> None:
        self._running.close()

    def rehearse(self, operation: Operation) -> float:
        """Run it undisturbed. Returns its seconds."""
        self._prepare(operation)
        return self.server.client.timed(operation.tool, **operation.arguments)[0]

    def kill(self, operation: Operation, victim: str, wait: Callable[[], object]) -> Counter[str]:
        """Kill the "server" or the "worker" when `wait` returns, and check what is left."""
        with self._disturbed(operation, wait) as (outcome, failure):
            server = self.server.process
            server.suspend()  # So that it neither starts a worker that we miss, nor tidies before we look.
            try:
                doomed = [item for item in server.children() if victim == "server" or _role(item) == operation.role]
                for process in [server] if victim == "server" else doomed:
                    process.kill()
                _require_gone(doomed)
                debris = audit.leftovers(self.workspace)
                outcome["left debris"] += any(not _IDLE_SCRATCH.fullmatch(name) for name in debris)
            finally:
                with suppress(psutil.NoSuchProcess):
                    server.resume()
            if victim == "server":
                failure()
                self.restart()
            else:
                assert failure() is None or "worker_failed" in str(failure()), failure()
            self.server.client.call("list_tables")
            assert audit.leftovers(self.workspace) == []
        return outcome

    def fill(self, operation: Operation, wait: Callable[[], object]) -> Counter[str]:
        """Fill the workspace's disk when `wait` returns. This server and a new one must still answer queries."""
        ballast = self.workspace.with_name("ballast")
        with self._disturbed(operation, wait) as (outcome, failure):
            for _ in range(2):  # The work may free some space as it ends.
                _fill(ballast)
                assert failure() is None or "disk_full" in str(failure()), failure()
            for step in (self.restart, ballast.unlink):
                for dialect in ("sqlite", "duckdb"):
                    answer = self.server.client.call("query_sql", sql="SELECT count(*) FROM kept", dialect=dialect)
                    assert answer["rows"] == [[self._digests["kept.csv"][0]]]
                step()
        return outcome

    @contextmanager
    def _disturbed(
        self, operation: Operation, wait: Callable[[], object]
    ) -> Iterator[tuple[Counter[str], Callable[[], BaseException | None]]]:
        """Yields a tally, and a function that waits for the call and gives its failure."""
        self._prepare(operation)
        with ThreadPoolExecutor(1) as beside:
            call = beside.submit(self.server.client.call, operation.tool, **operation.arguments)
            wait()
            outcome = Counter({"moments": 1})
            yield outcome, call.exception
        outcome["cut short"] += call.exception() is not None
        allowed = (operation.before, operation.after) if call.exception() else (operation.after,)
        found = audit.tables(self.server.client, self.workspace)
        assert found in [self._holding(file) for file in allowed], found
        try:
            self.server.client.call(operation.tool, **operation.arguments)
        except ToolFailed as error:  # A delete that was committed leaves nothing to delete.
            assert operation.tool == "delete_table" and "sales" not in found and "unknown_table" in str(error), error
        assert audit.tables(self.server.client, self.workspace) == self._holding(operation.after)
        exports = [_content(file) for file in self.workspace.glob("exports/out*")]
        assert len(set(exports)) == ("file_name" in operation.arguments), "An export is missing or not whole."
        assert audit.leftovers(self.workspace) == []

    def _holding(self, file: str | None) -> dict[str, audit.Digest]:
        return {"kept": self._digests["kept.csv"]} | ({"sales": self._digests[file]} if file else {})

    def _prepare(self, operation: Operation) -> None:
        call = self.server.client.call
        if operation.before:
            call("import_source", path=operation.before, table="sales", replace=True)
        elif any(table["name"] == "sales" for table in call("list_tables")["tables"]):
            call("delete_table", table="sales", confirm=True)
        for file in self.workspace.glob("exports/out*"):
            file.unlink()


def _role(worker: psutil.Process) -> str | None:
    with suppress(psutil.Error, IndexError):
        return worker.cmdline()[-1]
    return None


def _require_gone(processes: list[psutil.Process]) -> None:
    end = time.monotonic() + 60
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                assert time.monotonic() < end, f"{process} outlived its server."
                time.sleep(0.01)


def _content(export: Path) -> bytes:
    if export.suffix != ".xlsx":
        return export.read_bytes()
    with zipfile.ZipFile(export) as book:  # Its other parts hold the time of writing.
        return book.read("xl/worksheets/sheet1.xml")


def _fill(ballast: Path) -> None:
    with ballast.open("ab", buffering=0) as stream:
        for size in (1 << 20, 1):
            with suppress(OSError):
                while stream.write(bytes(size)):
                    pass
