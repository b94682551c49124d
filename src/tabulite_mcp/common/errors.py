"""Errors. Only one type reaches callers, and its codes are stable."""

import difflib
import heapq
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Literal

_COMPARED_NAMES = 200

ErrorCode = Literal[
    "bad_encoding",
    "bad_quoting",
    "busy",
    "cancelled",
    "connection_failed",
    "disk_full",
    "empty_source",
    "internal_error",
    "invalid_argument",
    "invalid_queries",
    "invalid_setting",
    "limit_exceeded",
    "memory_limit",
    "model_failed",
    "no_answer",
    "no_rows",
    "not_imported",
    "path_not_allowed",
    "read_only",
    "source_changed",
    "source_not_found",
    "source_unreadable",
    "sql_error",
    "table_exists",
    "timeout",
    "unknown_column",
    "unknown_format",
    "unknown_function",
    "unknown_prompt",
    "unknown_resource",
    "unknown_table",
    "unknown_tool",
    "unsupported_format",
    "worker_failed",
    "workspace_error",
    "workspace_too_new",
]


class TabuliteError(Exception):
    """A failure with a stable `code` and a `message` that says what to do next."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def document(self) -> dict[str, Any]:
        """The failure as MCP clients and `--json` receive it."""
        return {"error": {"code": self.code, "message": self.message}}


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A sentence naming the closest known names, or `otherwise` when none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()[:200]
    # difflib is slow, so give it only the names whose pairs of adjacent letters are most like those of `name`.
    pairs = set(pairwise(wanted))
    likely = heapq.nsmallest(_COMPARED_NAMES, by_folded, key=lambda folded: len(pairs ^ set(pairwise(folded))))
    close = difflib.get_close_matches(wanted, likely, n=3, cutoff=0.6)
    close = close or [folded for folded in by_folded if len(wanted) > 2 and wanted in folded][:3]
    if not close:
        return otherwise
    return "Did you mean " + " or ".join(f"'{by_folded[folded]}'" for folded in close) + "?"
