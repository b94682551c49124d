"""The workspace's folders and locks, and scratch folders that are cleaned up even after a kill."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.folders import Folder
from tabulite_mcp.common.sqltext import numbered

FORMAT_VERSION = 2
_COLUMNAR_VERSION = 1  # Raise it when a cast or the layout changes: older copies are then rebuilt.
_SCRATCH_PREFIX = ".tabulite-"
_DISK_RESERVE = 256 << 20  # Left free for the user; on a small disk, 5% of it instead.


@dataclass(frozen=True)
class Workspace:
    """Where each of the workspace's files is."""

    root: Path

    @property
    def database(self) -> Path:
        return self.root / "databases" / "main.sqlite"

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.sqlite"

    @property
    def columnar(self) -> Path:
        return self.root / "columnar"

    @property
    def exports(self) -> Path:
        return self.root / "exports"

    @property
    def lineage(self) -> Path:
        return self.root / "lineage"

    @property
    def mask_key(self) -> Path:
        return self.root / "mask.key"

    @property
    def temporary(self) -> Path:
        return self.root / ".tmp"

    def columnar_file(self, table_id: str) -> Path:
        return self.columnar / columnar_name(table_id)

    def write_lock(self) -> FileLock:
        """Held, across processes, by whoever writes to the main database."""
        self.database.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.database.with_name(".write.lock"))

    def sweep(self) -> None:
        """Remove the scratch folders of processes that died."""
        for parent in (self.temporary, self.exports):
            sweep_scratch(parent)


def sweep_scratch(parent: Path) -> None:
    for found in parent.glob(f"{_SCRATCH_PREFIX}*"):
        folder, lock = found.with_suffix(""), found.with_suffix(".lock")
        with suppress(OSError, Timeout):
            # `scratch` creates the lock file just before it locks it, so leave a fresh one with no folder
            # alone. A live owner holds its lock, which makes ours time out.
            if folder.exists() or time.time() - lock.stat().st_mtime > 5:
                with FileLock(lock, timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)
                lock.unlink()


def columnar_name(table_id: str) -> str:
    return f"{table_id}.v{_COLUMNAR_VERSION}.duckdb"


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A private folder, removed on exit or, if this process dies, by the next `Workspace.sweep`."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / f"{_SCRATCH_PREFIX}{secrets.token_hex(6)}"
    lock = folder.with_suffix(".lock")
    try:
        with FileLock(lock):
            folder.mkdir()
            yield folder
    finally:
        # The lock goes first. If we are killed in between, `sweep` removes a lone folder at once, but would wait five
        # seconds for a lone lock.
        with suppress(OSError):
            lock.unlink()
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: Path, exports: Folder, stem: str, extension: str) -> dict[str, Any]:
    """Move a finished export into place, atomically, under the first free name: `a.csv`, then `a_2.csv` …

    Returns the fields that describe the file in a tool's result.
    """
    with staged.open("rb+") as stream:
        os.fsync(stream.fileno())
    size = staged.stat().st_size
    for name in numbered(stem):
        target = exports / f"{name}.{extension}"
        with suppress(FileExistsError):
            try:
                os.link(staged, target)
            except FileExistsError:
                raise
            except OSError:  # A file system without hard links: reserve the name, then move in.
                target.touch(exist_ok=False)
                staged.replace(target)
            break
    return {
        "file_name": target.name,
        "relative_path": exports.prefix + target.name,
        "path": exports.shown(target.name),
        "file_size_bytes": size,
    }


def spare_bytes(folder: Path) -> int:
    """How much we may still write to the disk that holds `folder`, leaving a reserve for its owner."""
    usage = shutil.disk_usage(folder)
    return usage.free - min(_DISK_RESERVE, usage.total // 20)


def require_space(folder: Path, needed: int = 0) -> None:
    if spare_bytes(folder) < needed:
        raise disk_full()


def disk_full() -> TabuliteError:
    return TabuliteError(
        "disk_full",
        "The workspace's disk is nearly full, so the work was stopped and nothing was kept. "
        "Free some space (delete_table, old exports) or ask for less, then try again.",
    )


def require_known_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise TabuliteError(
            "workspace_too_new",
            f"This workspace has format {version}, from a newer Tabulite; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade Tabulite or choose another workspace. Nothing was changed.",
        )


def file_sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
