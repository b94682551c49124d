"""Turning whatever went wrong in a worker into a reply."""

import errno
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.workspace import disk_full, spare_bytes

_log = logging.getLogger(__name__)
_FULL = re.compile("disk is full|no space left|quota exceeded|file too large|max_temp_directory_size", re.IGNORECASE)
_DAMAGED = re.compile("malformed|not a database|unsupported file format|could not decode to utf-8", re.IGNORECASE)
_READ_ONLY = re.compile("readonly|read-only|permission denied", re.IGNORECASE)
_STORAGE = re.compile("unable to open|disk i/o|^IO Error", re.IGNORECASE)
# After these errors the worker is replaced: it may be in a bad state, hold on to memory, or have no room to spill.
_REPLACE_WORKER_AFTER = ("memory_limit", "internal_error", "disk_full")


def reply_to_failure(error: Exception, config: Config) -> dict[str, Any]:
    known = error if isinstance(error, TabuliteError) else _explain(error, config)
    return known.document() | {"retire": known.code in _REPLACE_WORKER_AFTER}


def _explain(error: Exception, config: Config) -> TabuliteError:
    text = str(error)
    reason = getattr(error, "strerror", None) or text  # Leave out the file name, which could match a pattern.
    if _FULL.search(reason) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return disk_full()
    with suppress(OSError):
        if _STORAGE.search(text) and spare_bytes(config.workspace_dir) < 0:
            return disk_full()
    is_memory = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException"
    if is_memory or re.search("bad_alloc|can't start new thread|allocate", reason):
        return TabuliteError(
            "memory_limit",
            f"The work needed more than the memory limit of {config.memory_limit >> 20} MB and was stopped. "
            "Filter or aggregate earlier, avoid building huge values, or raise TABULITE_MEMORY_LIMIT.",
        )
    if "database is locked" in text:
        return TabuliteError("busy", "Another program is writing to main.sqlite. Close it or wait, then try again.")
    if isinstance(error, OSError) and error.filename and not _is_of_workspace(Path(error.filename), config):
        return TabuliteError(
            "source_unreadable",
            f"Cannot read '{Path(error.filename).name}': {error.strerror}. Check its permissions, and close "
            "any program that has locked it.",
        )
    if _DAMAGED.search(text):
        return TabuliteError(
            "workspace_error",
            f"databases/main.sqlite in {config.workspace_dir} is damaged: {shorten(text, 200)}. Nothing was deleted. "
            "Ask the user to restore it from a backup, or to move it away; then import the files again.",
        )
    if _READ_ONLY.search(text):
        return TabuliteError(
            "workspace_error",
            f"The workspace is read-only, or closed to this user: {shorten(text, 200)}. Tables that it lists can "
            f"still be queried. For this call, ask the user to make {config.workspace_dir} writable.",
        )
    if isinstance(error, OSError) or _STORAGE.search(text):
        return TabuliteError(
            "workspace_error",
            f"The workspace could not be used: {shorten(text, 200)}. Check that {config.workspace_dir} can be "
            "written and has space.",
        )
    _log.error("Unexpected failure", exc_info=error)
    return TabuliteError(
        "internal_error",
        f"Unexpected {type(error).__name__}: {shorten(text, 300)}. Nothing was changed. Try once more, and "
        "report it with the server's log if it persists.",
    )


def _is_of_workspace(file: Path, config: Config) -> bool:
    """Whether `file` is in the workspace, or is one of its parent folders, which we may have had to create."""
    return file.is_relative_to(config.workspace_dir) or config.workspace_dir.is_relative_to(file)
