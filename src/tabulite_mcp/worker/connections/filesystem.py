"""The barrier behind the gate. To DuckDB a path that it may read is one that it may write, so it gets no real path."""

import io
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, NoReturn
from urllib.parse import quote

from duckdb import DuckDBPyConnection
from fsspec import AbstractFileSystem

from tabulite_mcp.common.sqltext import duckdb_list

PREFIX = "source://"


class _Handle(io.BufferedReader):
    def __del__(self) -> None:
        self.close()  # DuckDB drops its files without closing them.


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

    def _open(self, path: str, mode: str = "rb", **options: Any) -> BinaryIO:
        if mode != "rb":
            self._refuse()
        return _Handle(io.FileIO(self._file(path)))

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
