"""The barrier behind the gate. To DuckDB a path that it may read is one that it may write, so it gets no real path."""

import io
import os
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

from duckdb import DuckDBPyConnection
from fsspec import AbstractFileSystem

from tabulite_mcp.common.sqltext import duckdb_list

PREFIX = "source://"


class _Handle(io.RawIOBase):
    """An open file with a position for each thread. DuckDB's threads share it, and each seeks and then reads."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._lock = file, threading.Lock()
        self._positions: dict[int, int] = {}

    def tell(self) -> int:
        return self._positions.get(threading.get_ident(), 0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._lock:
            self._file.seek(self.tell())
            self._positions[threading.get_ident()] = self._file.seek(offset, whence)
        return self.tell()

    def read(self, size: int = -1) -> bytes:
        with self._lock:
            self._file.seek(self.tell())
            content = self._file.read(size)
            self._positions[threading.get_ident()] = self._file.tell()
        return content

    def close(self) -> None:
        """Also called when the handle is dropped, which is all that DuckDB does with it."""
        self._file.close()
        super().close()


class ReadOnlyFiles(AbstractFileSystem):  # type: ignore[misc]
    """A fixed set of files, which can be opened for reading and nothing else."""

    protocol = PREFIX.removesuffix("://")
    cachable = False

    def __init__(self, files: Mapping[str, Path]) -> None:
        super().__init__()
        self._files = dict(files)

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": self._file(path).stat().st_size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self._file(path).stat().st_mtime, UTC)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> _Handle:
        if mode != "rb":
            self._refuse()
        return _Handle(self._file(path).open("rb"))

    def _file(self, path: str) -> Path:
        if file := self._files.get(PREFIX + path.removeprefix(PREFIX)):
            return file
        raise FileNotFoundError(path)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise PermissionError("Source files are read-only.")

    mkdir = makedirs = rmdir = rm = rm_file = mv = cp_file = touch = _refuse


def mount(duck: DuckDBPyConnection, files: Mapping[str, Path]) -> list[str]:
    """Let a connection read `files` even once it is sealed. Returns their addresses, which are never globs."""
    addresses = {PREFIX + quote(os.fsencode(name)): file for name, file in files.items()}
    duck.register_filesystem(ReadOnlyFiles(addresses))
    duck.execute(f"SET allowed_paths = [{duckdb_list(addresses)}]")
    return list(addresses)
