"""Which objects an `s3://` path stands for.

Spark writes a table as a folder with a file's name, `sales.parquet/`, and its own bookkeeping beside the parts. A
path or glob that names such a folder stands for those parts.

The listing is our own because the file system's `glob` takes a refused or failed request for an empty folder.
"""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from tabulite_mcp.common import formats
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.globs import fits, is_glob

_FORMATS_IN_PARTS = ("parquet", "csv", "json", "jsonl")


class Listing:
    """Names are relative to the last folder that the path spells out, with no glob in it."""

    def __init__(self, system: Any, path: str, deadline: Deadline) -> None:
        self._system, self._deadline = system, deadline
        self._bucket, *steps = PurePosixPath(path).parts
        fixed = list(takewhile(lambda step: not is_glob(step), steps[:-1]))
        self._prefix, self._pattern = "".join(f"{step}/" for step in fixed), "/".join(steps[len(fixed) :])

    def files(self) -> dict[str, str]:
        """By its address, the name of each object."""
        return {f"{self._bucket}/{self._prefix}{name}": name for name in self._names()}

    def _names(self) -> Iterator[str]:
        name = self._pattern
        if is_glob(name):
            yield from self._walk("")
            return
        try:  # One object may be readable without the right to list its folder.
            self._system.call_s3("head_object", Bucket=self._bucket, Key=self._prefix + name)
        except FileNotFoundError:
            yield from self._walk(f"{name}/")  # Unlike HEAD, this also tells when the bucket is what is missing.
        else:
            yield name

    def _walk(self, folder: str) -> Iterator[str]:
        request = {"Bucket": self._bucket, "Prefix": self._prefix + folder, "Delimiter": "/"}
        while True:
            self._deadline.check()
            page = self._system.call_s3("list_objects_v2", **request)
            for item in page.get("Contents", ()):
                name = item["Key"].removeprefix(self._prefix)
                if name != folder and self._is_wanted(name):  # An empty object may stand for the folder itself.
                    yield name
            for item in page.get("CommonPrefixes", ()):
                name = item["Prefix"].removeprefix(self._prefix)
                if self._is_in_named_table(name) or self._leads_to_matches(name):
                    yield from self._walk(name)
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def _is_wanted(self, name: str) -> bool:
        return (fits(name, self._pattern) or self._is_in_named_table(name)) and not _is_bookkeeping(self._prefix + name)

    def _is_in_named_table(self, name: str) -> bool:
        folders = name.split("/")[:-1]
        return any(
            _is_table(folder) and fits("/".join(folders[:depth]), self._pattern)
            for depth, folder in enumerate(folders, 1)
        )

    def _leads_to_matches(self, folder: str) -> bool:
        steps = self._pattern.split("/")
        starts = ("/".join(steps[:length]) for length in range(1, len(steps) + (steps[-1] == "**")))
        return any(fits(folder.removesuffix("/"), start) for start in starts)


def _is_table(folder: str) -> bool:
    found = formats.by_extension(folder)
    return found is not None and found.name in _FORMATS_IN_PARTS


def _is_bookkeeping(key: str) -> bool:
    """`_SUCCESS`, `_temporary/…` and `.part-0.crc` in a table's folder. A partition such as `_year=2025/` is data."""
    parts = key.split("/")
    table = next((index for index, folder in enumerate(parts[:-1]) if _is_table(folder)), len(parts))
    return any(part.startswith(("_", ".")) and "=" not in part for part in parts[table + 1 :])
