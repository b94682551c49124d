"""How a writer looks at main.sqlite.

A new connection parses the whole schema, which with hundreds of tables costs more than a small import does. So within
one request a writer keeps its connection, and its listing for as long as nobody writes.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.workspace import Workspace
from tabulite_mcp.database.sqlite.connect import open_read_only, reading, unlocked_state


@dataclass
class _Kept:
    db: sqlite3.Connection | None = None
    version: int | None = None  # SQLite's `data_version` when `listing` was read.
    listing: manifest.Listing = field(default_factory=manifest.Listing)


_kept: ContextVar[_Kept | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_connection() -> Iterator[None]:
    token = _kept.set(_Kept())
    try:
        yield
    finally:
        disconnect()
        _kept.reset(token)


def disconnect() -> None:
    """Close any kept connection. It must not be open while another copy of SQLite in this process has the file."""
    if (kept := _kept.get()) and kept.db:
        kept.db.close()
        kept.db = kept.version = None


@contextmanager
def snapshot(workspace: Workspace) -> Iterator[tuple[sqlite3.Connection, manifest.Listing]]:
    """A read transaction, and the tables that it sees. They do not nest."""
    file, kept = workspace.database, _kept.get()
    if kept is None or not file.exists() or unlocked_state(file):  # Such a connection would not notice a write.
        with reading(file) as db:
            yield db, manifest.read(db)
        return
    kept.db = db = kept.db or open_read_only(file)
    db.execute("BEGIN")
    try:
        (version,) = db.execute("PRAGMA data_version").fetchone()
        if version != kept.version:
            kept.listing, kept.version = manifest.read(db), version
        yield db, kept.listing
    finally:
        db.rollback()


def current_listing(workspace: Workspace) -> manifest.Listing:
    """The workspace's tables. Raises if it is damaged or of a newer format, so call this before writing anything."""
    Catalog(workspace.catalog).check_format()
    with snapshot(workspace) as (_, listing):
        return listing
