"""Disturbing `tabulite to-parquet`, and what its folder must then hold."""

import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import psutil

from tests.support import audit, wait_for
from tests.support.faults import harm
from tests.support.faults.operations import Operation, write_sources
from tests.support.servers import timed


class ConversionRig:
    """It has the methods of a `ServerRig`. The command itself stands for the server."""

    def __init__(self, source: Path, workspace: Path, rows: int) -> None:
        self._digests, self._folder = sorted(write_sources(source, rows).values()), workspace.with_name("parts")
        self._command = [sys.executable, "-c", "from tabulite_mcp.cli import main; main()", "to-parquet", "--json"]
        self._command += [f"{source}/*.csv", str(self._folder), "--source", str(source), "--workspace", str(workspace)]

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def rehearse(self, _: Operation) -> float:
        with self._started() as command:
            seconds, _ = timed(wait_for, lambda: len(self._files()) == len(self._digests) or command.poll() is not None)
            said = command.communicate()[0]
        assert command.returncode == 0, said
        return seconds

    def kill(self, operation: Operation, victim: str, wait: Callable[[], object]) -> Counter[str]:
        with self._started() as command:
            process = psutil.Process(command.pid)
            wait()
            with harm.paused([process]):
                ended = harm.kill_parent(process) if victim == "server" else harm.kill_workers(process, operation.roles)
                harm.require_gone(ended)
                left_debris = bool(self._debris())
            said = command.communicate()[0]
        assert command.returncode in (0, -9) or "worker_failed" in said, said
        return self._checked(command.returncode) + Counter({"left debris": left_debris})

    def fill(self, _: Operation, wait: Callable[[], object]) -> Counter[str]:
        with self._started() as command:
            process = psutil.Process(command.pid)
            working = [process, *process.children()]
            wait()
            with harm.paused(working):
                harm.fill_disk(ballast := self._folder.with_name("ballast"))
            said = command.communicate()[0]
        ballast.unlink()
        assert command.returncode == 0 or "disk_full" in said, said
        return self._checked(command.returncode)

    @contextmanager
    def _started(self) -> Iterator[subprocess.Popen[str]]:
        """Yields when the work begins, since starting Python would take most of the moments."""
        self.close()
        with subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as command:
            wait_for(lambda: self._folder.exists() or command.poll() is not None)
            yield command

    def _checked(self, exit_code: int) -> Counter[str]:
        parts, outcome = self._parts(), Counter({"moments": 1})
        assert set(parts) <= set(self._digests), "A part is not whole."
        progress = "all" if parts == self._digests else "some" if parts else "none"
        if exit_code:
            outcome.update(["cut short", f"with {progress} done"])
        else:
            assert progress == "all", "The command succeeded, and a part is missing."
        subprocess.run(self._command, check=True, capture_output=True)
        assert (self._parts(), self._debris()) == (self._digests, []), self._debris()
        return outcome

    def _debris(self) -> list[Path]:
        return list(self._folder.glob(".*"))

    def _files(self) -> list[Path]:
        """Those that Trino would read."""
        return list(self._folder.glob("[!._]*"))

    def _parts(self) -> list[audit.Digest]:
        return sorted(audit.digest(duckdb.read_parquet(str(file)).fetchall()) for file in self._files())
