"""Writing to main.sqlite, and clearing up after work that was cut short."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.workspace import Workspace, columnar_name, spare_bytes
from tabulite_mcp.database.sqlite.snapshots import current_listing

BUSY_SECONDS = 30
_PAGE_BYTES = 16384
_PAGES_PER_SHRINK = 2048


@contextmanager
def transaction(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """A write transaction on main.sqlite, committed if the block succeeds. The caller must hold the write lock."""
    with closing(sqlite3.connect(workspace.database, timeout=BUSY_SECONDS, isolation_level=None)) as db:
        db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        if not db.execute("PRAGMA page_count").fetchone()[0]:
            db.execute("PRAGMA journal_mode = MEMORY")  # A journal file left by a kill would lock readers out.
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA secure_delete = OFF")
        # Renaming a table must neither rewrite nor trip over the views that a user has added.
        db.execute("PRAGMA legacy_alter_table = ON")
        db.execute("BEGIN IMMEDIATE")
        yield db
        db.execute("COMMIT")
        db.execute("PRAGMA busy_timeout = 100")
        with suppress(sqlite3.OperationalError):  # The commit stands; a later writer empties the log.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def tidy(workspace: Workspace) -> bool:
    """Remove whatever killed or failed work left. False if the workspace is not one that we may change."""
    try:
        listing = current_listing(workspace)
    except (TabuliteError, OSError, sqlite3.Error):  # The next call explains it.
        return False
    workspace.sweep()
    # If main.sqlite is missing, every columnar copy looks unused. Keep them: the user may be about to restore it.
    if listing.staging or (listing.has_manifest and _stray_copies(workspace, listing)):
        # If a writer has the lock, the leftovers are its work, or it will remove them.
        with suppress(OSError, sqlite3.Error), workspace.write_lock().acquire(blocking=False):
            remove_leftovers(workspace)
            shrink(workspace)
    return True


def remove_leftovers(workspace: Workspace) -> None:
    """Remove staging tables, and the columnar copies and catalog rows of deleted tables. Needs the write lock."""
    listing = current_listing(workspace)
    for file in _stray_copies(workspace, listing):
        discard_copy(file)
    if listing.staging:
        with suppress(sqlite3.OperationalError), transaction(workspace) as db:  # On a full disk, next time.
            manifest.drop_staging_tables(db)
    Catalog(workspace.catalog).keep_only({entry.id for entry in listing.entries.values()})


def discard_copy(file: Path) -> None:
    with suppress(OSError):  # Windows refuses while a query has it open; the next write tries again.
        if spare_bytes(file.parent) < 0:  # Low on disk. Unlinking frees nothing while a reader has the file open.
            os.truncate(file, 0)
        file.unlink()


def shrink(workspace: Workspace) -> None:
    """Return main.sqlite's free pages to the disk, in small batches, since moving pages takes space in the WAL."""
    with (
        suppress(sqlite3.OperationalError),  # Pages that stay are used by the next import.
        closing(sqlite3.connect(workspace.database, timeout=1, isolation_level=None)) as db,
    ):
        left = db.execute("PRAGMA freelist_count").fetchone()[0]
        while left > 0:
            affordable = shutil.disk_usage(workspace.database.parent).free // (4 * _PAGE_BYTES)
            pages = max(1, min(_PAGES_PER_SHRINK, affordable))
            db.executescript(f"PRAGMA incremental_vacuum({pages})")
            left -= pages
            is_blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if is_blocked:  # A reader is blocking the checkpoint. Stop, or the WAL keeps growing.
                break


def _stray_copies(workspace: Workspace, listing: manifest.Listing) -> set[Path]:
    names = set(os.listdir(workspace.columnar) if workspace.columnar.is_dir() else ())  # noqa: PTH208 (paths are slow)
    names -= {columnar_name(entry.id) for entry in listing.entries.values()}
    return {workspace.columnar / name for name in names if name.endswith(".duckdb")}
