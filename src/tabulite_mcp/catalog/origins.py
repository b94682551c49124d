"""Whether the file that a table was imported from has changed since."""

from collections.abc import Callable
from typing import Literal

from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.config import Config
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.security import find_source
from tabulite_mcp.specs.records import Entry

SourceState = Literal["same", "changed", "gone", "unreadable"]


def source_state(
    config: Config, catalog: Catalog, entry: Entry, may_be_glob: bool = True, tick: Callable[[], None] = lambda: None
) -> SourceState:
    """Whether the table's file, or its glob's files, still hold what was imported. `tick` may raise to give up."""
    if not entry.path:
        return "gone"
    try:
        source = find_source(config.folder_of(entry.path), entry.path)
    except TabuliteError as error:
        return "gone" if error.code == "source_not_found" else "unreadable"
    if source.is_glob and not may_be_glob:  # The file 'a[1].csv' is gone, and its name now matches 'a1.csv'.
        return "gone"
    try:
        is_same = source.size() == entry.size_bytes and catalog.source_hash(source, tick) == entry.sha256
    except OSError:
        return "unreadable"
    return "same" if is_same else "changed"
