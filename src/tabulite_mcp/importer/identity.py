"""Which table an import gives: one that exists already, or a new one, and under which name and id.

No choice made here changes a table that the call does not name, with one exception: a table follows its file to a
new path once the old path is gone.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from tabulite_mcp.catalog.manifest import Listing
from tabulite_mcp.catalog.origins import SourceState
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.specs.records import Entry, Table


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Target:
    """The table that a call asks for."""

    name: str
    is_explicit: bool  # Whether the caller chose the name. Otherwise it comes from the file's.
    replace: bool
    replaces_id: str | None = None  # If given, only this version of the table may be replaced.

    def reusable(
        self, listing: Listing, path: str, equal: list[Table], state_of: Callable[[Table], SourceState]
    ) -> tuple[Table, bool] | None:
        """An existing table that makes this import needless, or None.

        `equal` is the tables with the same content and read options. The flag that is returned with the table says
        whether to record `path` as its source from now on.
        """
        named = [table for table in equal if fold_name(table.name) == self.name]
        if self.replace and (self.is_explicit or self.name in listing.names):
            return (named[0], True) if named else None
        # Prefer a table from this very path, then one with the wanted name.
        for table in sorted(equal, key=lambda table: (table.entry.path != path, table not in named)):
            # Do not reuse a table whose own file has changed: its queries would warn about a file that the caller
            # never named.
            state = "same" if table.entry.path == path else state_of(table)
            if state in ("same", "gone"):
                return table, state == "gone"
        return None

    def free_name(self, listing: Listing, content_id: str) -> str:
        """The name for a new table. It is free, or that of the table which the call replaces."""
        wanted = self.name
        if self.replaces_id and getattr(listing.entries.get(wanted), "id", None) != self.replaces_id:
            raise TabuliteError("busy", f"Another call changed '{wanted}' meanwhile, and it was left so. Try again.")
        if wanted not in listing.names or (self.replace and listing.imported(wanted)):
            return wanted
        if self.is_explicit and listing.imported(wanted):
            message = f"The table '{wanted}' exists. Pass replace=true to replace it, or choose another name."
            raise TabuliteError("table_exists", message)
        if self.is_explicit or self.replace:
            message = f"'{wanted}' was not made by Tabulite and is never replaced. Choose another name with table."
            raise TabuliteError("table_exists", message)
        suffixed = (f"{wanted}_{content_id[:length]}" for length in range(6, len(content_id)))
        return next(name for name in suffixed if name not in listing.names)


def free_id(listing: Listing, name: str, content_id: str) -> str:
    """The id for the table `name`. Tables of equal content need different ones, as each has its own columnar copy."""
    entries: dict[str, Entry] = listing.entries | listing.edited
    taken = {entry.id for key, entry in entries.items() if key != fold_name(name)}
    candidates = (digest(content_id, attempt) if attempt else content_id for attempt in count())
    return next(candidate for candidate in candidates if candidate not in taken)
