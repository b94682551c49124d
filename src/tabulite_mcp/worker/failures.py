"""Turning whatever went wrong in a worker into a reply."""

import errno
import logging
import re
from pathlib import Path
from typing import Any

from tabulite_mcp.config import Config
from tabulite_mcp.errors import CopyUnusable, TabuliteError
from tabulite_mcp.notices import shorten
from tabulite_mcp.workspace import disk_full

_log = logging.getLogger(__name__)
_FULL = re.compile("disk is full|no space left|file too large|max_temp_directory_size", re.IGNORECASE)
_STORAGE = re.compile(
    "readonly|read-only|unable to open|disk i/o|malformed|not a database|permission denied", re.IGNORECASE
)


def reply_to_failure(error: Exception, config: Config) -> dict[str, Any]:
    if isinstance(error, CopyUnusable):
        return {"rebuild": error.tables}
    known = error if isinstance(error, TabuliteError) else _explain(error, config)
    # After these the process may be in a poor state, or hold memory that it will not give back.
    return known.document() | {"retire": known.code in ("memory_limit", "internal_error")}


def _explain(error: Exception, config: Config) -> TabuliteError:
    text = str(error)
    if _FULL.search(text) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return disk_full()
    is_memory = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException"
    if is_memory or re.search("bad_alloc|can't start new thread|allocate", text):
        return TabuliteError(
            "memory_limit",
            f"The work needed more than the memory limit of {config.memory_limit >> 20} MB and was stopped. "
            "Filter or aggregate earlier, avoid building huge values, or raise TABULITE_MEMORY_LIMIT.",
        )
    if "database is locked" in text:
        return TabuliteError("busy", "Another program is writing to main.sqlite. Close it or wait, then try again.")
    if isinstance(error, OSError) and error.filename and not Path(error.filename).is_relative_to(config.workspace_dir):
        return TabuliteError(
            "source_unreadable",
            f"Cannot read '{Path(error.filename).name}': {error.strerror}. Check its permissions, and close "
            "any program that has locked it.",
        )
    if isinstance(error, OSError) or _STORAGE.search(text):
        return TabuliteError(
            "workspace_error",
            f"The workspace could not be used: {shorten(text, 200)}. Check that {config.workspace_dir} can be "
            "written and has space. If main.sqlite is damaged, move it away and import the files again.",
        )
    _log.error("Unexpected failure", exc_info=error)
    return TabuliteError(
        "internal_error",
        f"Unexpected {type(error).__name__}: {shorten(text, 300)}. Nothing was changed. Try once more, and "
        "report it with the server's log if it persists.",
    )
