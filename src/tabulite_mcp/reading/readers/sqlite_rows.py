"""The tables of a SQLite database as records. Nothing is written beside the database, not even a lock."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from tabulite_mcp.common.formats import with_logs
from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.sqltext import identifier, sqlite_uri
from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.readers.schemas import Schema, choose_table
from tabulite_mcp.reading.tables import Opened, Records, damaged, oversized_row


@contextmanager
def open_sqlite(file: Path, folder: Path, sheet: str | None) -> Iterator[Opened]:
    try:
        with closing(sqlite3.connect(_uri_to_read(file, folder), uri=True)) as db:
            db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES)  # A longer value is not even read.
            db.text_factory = lambda raw: raw.decode("utf-8", "backslashreplace")
            db.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")
            if file.stat().st_size % db.execute("PRAGMA page_size").fetchone()[0]:  # SQLite would pad it with zeros.
                raise sqlite3.DatabaseError("it ends within a page")
            names = db.execute(
                r"SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' "
                "ORDER BY name"
            )
            schema = choose_table([_schema(db, name) for (name,) in names.fetchall()], sheet)
            found = db.execute(f"SELECT * FROM {identifier(schema.name)} NOT INDEXED")
            columns = [column[0] for column in found.description]
            rows = ([cell if cell is None or type(cell) is str else _text(cell) for cell in row] for row in found)
            types = [schema.columns.get(name, "") for name in columns]
            yield Opened("sqlite", Records(columns, rows, declared_types=types, keys=schema.keys()), schema.name)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_TOOBIG:
            raise oversized_row() from None
        raise damaged("a SQLite database", error) from None


def _uri_to_read(file: Path, folder: Path) -> str:
    """The URI to open. A database with a WAL or journal is copied first, or SQLite would write files beside it."""
    files = with_logs(file)
    if len(files) == 1:
        return f"{sqlite_uri(file)}?mode=ro&immutable=1"
    require_space(folder, sum(each.stat().st_size for each in files))
    for each in files:
        shutil.copyfile(each, folder / f"copy{each.name.removeprefix(file.name)}")
    return sqlite_uri(folder / "copy")


def _text(value: int | float | bytes) -> str:
    return value.hex() if isinstance(value, bytes) else repr(value)


def _schema(db: sqlite3.Connection, table: str) -> Schema:
    schema = Schema(table)
    with suppress(sqlite3.OperationalError):  # A virtual table whose module is missing must not hide the others.
        columns = db.execute("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1", [table])
        schema.columns = dict(columns.fetchall())
        schema.primary_key = _primary_key(db, table)
        links = db.execute('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq', [table])
        for (_, target), group in groupby(links.fetchall(), itemgetter(0, 1)):
            _, _, own, theirs = map(list, zip(*group, strict=True))
            # A foreign key that names no columns refers to the other table's primary key.
            schema.add_foreign_key(own, target, theirs if all(theirs) else _primary_key(db, target))
    return schema


def _primary_key(db: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])]
