"""Writing to main.sqlite. Whoever calls a function that writes holds the workspace's write lock."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import adbc_driver_sqlite.dbapi

from tabulite_mcp.catalog import manifest
from tabulite_mcp.catalog.store import Catalog
from tabulite_mcp.database.connect import open_read_only
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.progress import Report
from tabulite_mcp.sqltext import identifier
from tabulite_mcp.workspace import Workspace

_BUSY_SECONDS = 30
_PAGES_PER_SHRINK = 2048
_PART_BYTES = 16 << 20


def current_listing(workspace: Workspace) -> manifest.Listing:
    with closing(open_read_only(workspace.database)) as db:
        db.execute("BEGIN")
        return manifest.read(db)


@contextmanager
def transaction(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(workspace.database, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
        db.execute("PRAGMA page_size = 16384")
        if not db.execute("PRAGMA page_count").fetchone()[0]:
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


def stage(workspace: Workspace, builder: Builder, names: list[str], text_bytes: int, report: Report) -> str:
    """Copy the columnar text into a staging table, and return that table's name."""
    staging = manifest.STAGING_PREFIX + secrets.token_hex(4)
    with transaction(workspace) as db:
        manifest.drop_staging_tables(db)
        db.execute(f"CREATE TABLE {staging} ({', '.join(f'{identifier(name)} TEXT' for name in names)})")
    fields = ", ".join(f"c{index} AS {identifier(name)}" for index, name in enumerate(names))
    end = builder.one(f"SELECT coalesce(max(rowid) + 1, 0) FROM {TABLE}")[0]
    # In parts, since DuckDB hands over a million rows at once however long they are. Nobody sees a staging
    # table, so each part is committed, which keeps the log short too.
    part_rows = max(_PART_BYTES // (text_bytes // max(end, 1) + 4 * len(names)), 1)
    with (
        adbc_driver_sqlite.dbapi.connect(str(workspace.database), autocommit=True) as adbc,
        adbc.cursor() as cursor,
    ):
        cursor.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        cursor.execute("PRAGMA synchronous = NORMAL")
        for start in range(0, end, part_rows):
            report(start, end, "Storing and profiling rows")
            rows = builder.duck.sql(
                f"SELECT {fields} FROM {TABLE} WHERE rowid >= {start} AND rowid < {start + part_rows}"
            )
            cursor.adbc_ingest(staging, rows.__arrow_c_stream__(), mode="append")
    return staging


def shrink(workspace: Workspace) -> None:
    """Give free pages back to the disk, a few at a time: the log of moving them needs space too."""
    with (
        suppress(sqlite3.OperationalError),  # Pages that stay are used by the next import.
        closing(sqlite3.connect(workspace.database, timeout=1, isolation_level=None)) as db,
    ):
        for _ in range(0, db.execute("PRAGMA freelist_count").fetchone()[0], _PAGES_PER_SHRINK):
            db.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_SHRINK})")
            is_blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if is_blocked:  # By a long read, during which the log could only grow.
                break


def remove_leftovers(workspace: Workspace, catalog: Catalog) -> None:
    """Remove staging tables, and the columnar copies and catalog rows of tables that are no more."""
    with suppress(sqlite3.OperationalError), transaction(workspace) as db:  # On a full disk, next time.
        manifest.drop_staging_tables(db)
    listing = current_listing(workspace)
    wanted = {workspace.columnar_file(entry.id) for entry in listing.entries.values()}
    unwanted = [file for file in workspace.columnar.glob("*.duckdb") if file not in wanted]
    live = {entry.id for entry in listing.entries.values()}
    catalog.forget({file.name.partition(".")[0] for file in unwanted} - live)
    for file in unwanted:
        with suppress(OSError):  # Windows refuses while a query has it open; the next write tries again.
            file.unlink()
