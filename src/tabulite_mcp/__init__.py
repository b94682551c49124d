"""Tabulite: analyse big CSV files in read-only SQL. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.version import VERSION as __version__

if TYPE_CHECKING:
    from tabulite_mcp.api import Tabulite

__all__ = ["Tabulite", "TabuliteError", "__version__"]


def __getattr__(name: str) -> object:
    # Imported on first use: workers import this package too, and the tool definitions would slow their start.
    if name == "Tabulite":
        from tabulite_mcp.api import Tabulite

        return Tabulite
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
