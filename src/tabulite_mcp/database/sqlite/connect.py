"""Opens an SQLite database for reading, even in a read-only folder or on a full disk.

That takes care because a reader of a database in WAL mode normally creates two files beside it: the write-ahead log
(`-wal`), and an index of that log (`-shm`).
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tabulite_mcp.common.sqltext import sqlite_uri

_NO_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


def open_read_only(file: Path) -> sqlite3.Connection:
    """A workspace with no database yet reads as an empty one."""
    if not file.exists():
        return _connect(":memory:")
    db = _open(file)
    page = db.execute("PRAGMA page_size").fetchone()[0]
    # Refuse a file truncated in mid-page, whose missing part SQLite would read as zeros. If the log has content, a
    # writer may still be adding that page. Check the size again, in case that writer has just finished.
    if file.stat().st_size % page and not _has_log(file) and file.stat().st_size % page:
        db.close()
        raise sqlite3.DatabaseError("it is malformed, and ends within a page")
    return db


def _has_log(file: Path) -> bool:
    try:
        return Path(f"{file}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def _open(file: Path) -> sqlite3.Connection:
    target = f"{sqlite_uri(file)}?mode=ro"
    if _is_read_unlocked(file):
        if not Path(f"{file}-wal").exists():
            return _connect(f"{target}&immutable=1")
        # `immutable` would miss the commits in the log. In this mode SQLite indexes them in memory.
        return _connect(f"{target}&vfs={_NO_LOCKS}", "PRAGMA locking_mode = EXCLUSIVE")
    try:
        return _connect(target)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_IOERR:
            raise
        return _connect(f"{target}&readonly_shm=1")  # The disk has no room for the index.


def unlocked_state(file: Path) -> list[tuple[int, int]] | None:
    """The sizes and times of the database and its log, with which a reader that has no locks can detect a write.

    None if the reader can use locks, since SQLite then keeps its snapshot consistent.
    """
    if not _is_read_unlocked(file):
        return None
    statuses = (each.stat() for each in (file, Path(f"{file}-wal")) if each.exists())
    return [(status.st_size, status.st_mtime_ns) for status in statuses]


@contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection in a transaction, so that all its queries see the same data."""
    with closing(open_read_only(file)) as db:
        db.execute("BEGIN")
        yield db


def _is_read_unlocked(file: Path) -> bool:
    """Whether we must read without locks: they need the `-wal` and `-shm` files, and we cannot create those."""
    return not os.access(file.parent, os.W_OK) and not all(Path(f"{file}{end}").exists() for end in ("-wal", "-shm"))


def _connect(target: str, *setup: str) -> sqlite3.Connection:
    # A cached statement would skip the authorizer.
    db = sqlite3.connect(target, uri=True, timeout=10, isolation_level=None, cached_statements=0)
    try:
        for statement in (*setup, "PRAGMA query_only = ON", "PRAGMA schema_version"):
            db.execute(statement).close()
    except sqlite3.Error:
        db.close()
        raise
    return db
