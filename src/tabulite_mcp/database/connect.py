"""Opening main.sqlite for reading."""

import os
import sqlite3
from pathlib import Path


def open_read_only(file: Path) -> sqlite3.Connection:
    """A workspace with no database yet reads as an empty one."""
    target = f"{file.as_uri()}?mode=ro" if file.exists() else ":memory:"
    # In a folder that cannot be written SQLite cannot make its WAL files. With none there, none is needed.
    if file.exists() and not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists():
        target += "&immutable=1"
    # A cached statement would skip the authorizer.
    db = sqlite3.connect(target, uri=True, timeout=10, isolation_level=None, cached_statements=0)
    db.execute("PRAGMA query_only = ON")
    return db
