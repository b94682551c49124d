"""Storing a draft's rows in main.sqlite. The caller holds the workspace's write lock."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import adbc_driver_sqlite.dbapi

from tabulite_mcp.catalog import manifest
from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.common.workspace import Workspace, require_space
from tabulite_mcp.database.sqlite.snapshots import disconnect
from tabulite_mcp.database.sqlite.writing import BUSY_SECONDS, transaction
from tabulite_mcp.importer.columnar import TABLE, Builder

Placer = Callable[[sqlite3.Connection, str], object]  # Makes the table of that name, within a transaction.

_PART_BYTES = 16 << 20
_PARTS_IN_WAL = 4
_SMALL_BYTES = 64 << 10


def stage(workspace: Workspace, builder: Builder, names: list[str], text_bytes: int, report: Report) -> Placer:
    """Do the long part of storing the rows, unseen by callers, and return the short part.

    A small table is written whole in the short part, since staging would parse the schema three more times.
    """
    columns = ", ".join(f"{identifier(name)} TEXT" for name in names)
    end = builder.one(f"SELECT coalesce(max(rowid) + 1, 0) FROM {TABLE}")[0]
    if text_bytes + end * len(names) > _SMALL_BYTES:
        staging = _fill_staging_table(workspace, builder, names, columns, end, text_bytes, report)
        return lambda db, name: db.execute(f"ALTER TABLE {staging} RENAME TO {identifier(name)}")
    require_space(workspace.database.parent)
    rows = list(builder.rows(0, end))

    def write(db: sqlite3.Connection, name: str) -> None:
        db.execute(f"CREATE TABLE {identifier(name)} ({columns})")
        db.executemany(f"INSERT INTO {identifier(name)} VALUES ({', '.join('?' * len(names))})", rows)

    return write


def _fill_staging_table(
    workspace: Workspace, builder: Builder, names: list[str], columns: str, end: int, text_bytes: int, report: Report
) -> str:
    staging = manifest.STAGING_PREFIX + secrets.token_hex(4)
    with transaction(workspace) as db:
        manifest.drop_staging_tables(db)
        db.execute(f"CREATE TABLE {staging} ({columns})")
    disconnect()
    fields = ", ".join(f"c{index} AS {identifier(name)}" for index, name in enumerate(names))
    # Copy in parts of about `_PART_BYTES`, since DuckDB hands over a million rows at once however long they are.
    # Callers cannot see a staging table, so each part is committed, which also keeps the WAL short.
    part_rows = max(_PART_BYTES // (text_bytes // max(end, 1) + 4 * len(names)), 1)
    # A checkpoint mostly waits for the disk, so it runs beside the next part.
    with _cursor(workspace) as cursor, _cursor(workspace) as beside, ThreadPoolExecutor(1) as background:
        for number, start in enumerate(range(0, end, part_rows), 1):
            report(start, end, "Storing and profiling rows")
            require_space(workspace.database.parent)
            rows = builder.duck.sql(
                f"SELECT {fields} FROM {TABLE} WHERE rowid >= {start} AND rowid < {start + part_rows}"
            )
            try:
                cursor.adbc_ingest(staging, rows.__arrow_c_stream__(), mode="append")
            except adbc_driver_sqlite.dbapi.InternalError as error:
                # After a failed write SQLite rolls back by itself, and ADBC reports only that its own rollback failed.
                if "cannot rollback" not in str(error):
                    raise
                require_space(workspace.database.parent)
                raise OSError("main.sqlite could not be written") from error
            checkpoint = background.submit(_checkpoint, beside)
            if number % _PARTS_IN_WAL == 0:  # The WAL starts over only if a write finds it all checkpointed.
                checkpoint.result()
    return staging


@contextmanager
def _cursor(workspace: Workspace) -> Iterator[adbc_driver_sqlite.dbapi.Cursor]:
    with (
        adbc_driver_sqlite.dbapi.connect(str(workspace.database), autocommit=True) as adbc,
        adbc.cursor() as cursor,
    ):
        for setting in (f"busy_timeout = {BUSY_SECONDS * 1000}", "synchronous = NORMAL", "wal_autocheckpoint = 0"):
            cursor.execute(f"PRAGMA {setting}")
        yield cursor


def _checkpoint(cursor: adbc_driver_sqlite.dbapi.Cursor) -> None:
    with suppress(adbc_driver_sqlite.dbapi.Error):  # The rows stay in the WAL, and a later checkpoint moves them.
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
