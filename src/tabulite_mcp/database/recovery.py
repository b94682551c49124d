"""What a reader does when a table's columnar copy is missing or damaged. No operation needs to know of this.

1. If a writer has replaced or deleted the table meanwhile, the work starts again on a fresh snapshot.
2. Otherwise the reader answers `RebuildFirst`. The server has a writer rebuild the copy, and asks once more.
3. If the copy is still unusable then, using it is an ordinary `busy` error, and work that can do without goes on.
"""

from collections.abc import Callable
from typing import NoReturn, TypeVar

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.specs.requests import RebuildFirst

T = TypeVar("T")


class _Abandon(BaseException):
    """Aborts the current attempt. It is a `BaseException` so that no `except Exception` on the way catches it."""

    def __init__(self, rebuild: list[str]) -> None:
        self.rebuild = rebuild


class Recovery:
    def __init__(self, were_replaced: Callable[[list[str]], bool]) -> None:
        self._were_replaced = were_replaced
        self._may_rebuild = False

    def run(self, work: Callable[[], T], deadline: Deadline, may_rebuild: bool) -> T | RebuildFirst:
        """Call `work`, and call it again whenever `copies_lost` finds that its tables were replaced."""
        self._may_rebuild = may_rebuild
        while True:
            try:
                return work()
            except _Abandon as abandoned:
                if abandoned.rebuild:
                    return RebuildFirst(abandoned.rebuild)
            deadline.check()

    def copies_lost(self, tables: list[str]) -> NoReturn:
        if self._were_replaced(tables):
            raise _Abandon(rebuild=[])
        if self._may_rebuild:
            raise _Abandon(rebuild=tables)
        raise TabuliteError(
            "busy",
            f"The columnar copy of '{tables[0]}' was missing or damaged, and is not rebuilt yet. Try again shortly. "
            "If this persists, check that the workspace can be written and has space.",
        )
