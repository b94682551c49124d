"""The manifest: a table in main.sqlite that lists the imported tables.

It changes in the same transaction as they do, so it is always right, and the catalog is only a cache of it.
"""

import sqlite3
from dataclasses import astuple, dataclass, field, fields

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.sqltext import fold_name, identifier, literal
from tabulite_mcp.common.workspace import FORMAT_VERSION, require_known_format
from tabulite_mcp.specs.records import Entry, Record

RESERVED_PREFIX = "_tabulite_"
STAGING_PREFIX = f"{RESERVED_PREFIX}staging_"
_MANIFEST = f"{RESERVED_PREFIX}manifest"
_NOTES = f"{RESERVED_PREFIX}notes"
_INPUTS = f"{RESERVED_PREFIX}inputs"  # It repeats what the records say, so that a listing need not parse them.
_ENTRY_FIELDS = ", ".join(item.name for item in fields(Entry))
_EDITS = ("insert", "update", "delete")


@dataclass
class Listing:
    """The tables of main.sqlite, keyed by folded name."""

    names: dict[str, str] = field(default_factory=dict)  # Every table and view that callers may read.
    entries: dict[str, Entry] = field(default_factory=dict)  # Those that are as we imported them.
    edited: dict[str, Entry] = field(default_factory=dict)  # Those changed since by another program.
    staging: list[str] = field(default_factory=list)  # Tables of imports that are under way, or were cut short.
    has_manifest: bool = False
    notes: dict[str, dict[str, str]] = field(default_factory=dict)  # As in a `Table`.
    inputs: dict[str, list[str]] = field(default_factory=dict)  # For each of `entries`, what it is made from.

    def notes_of(self, name: str) -> dict[str, str]:
        return self.notes.get(fold_name(name), {})

    def imported(self, name: str) -> Entry | None:
        """The entry of a table that came from an import, edited or not."""
        return self.entries.get(fold_name(name)) or self.edited.get(fold_name(name))

    def resolve(self, name: str) -> str:
        """The folded name of an existing table."""
        if fold_name(name) not in self.names:
            raise self.unknown(name)
        return fold_name(name)

    def unknown(self, name: str) -> TabuliteError:
        hint = did_you_mean(name, self.names.values(), "Call list_tables, or import_source to add a file.")
        return TabuliteError("unknown_table", f"No table '{name}'. {hint}")


def read(db: sqlite3.Connection) -> Listing:
    """List the database's tables, and find out which imported ones another program has changed."""
    objects = db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master").fetchall()
    definitions = {name: sql for kind, name, _, sql in objects if kind in ("table", "view")}
    triggers = {name: table for kind, name, table, _ in objects if kind == "trigger"}
    listing = Listing(
        {
            fold_name(name): name
            for name in sorted(definitions)
            if not fold_name(name).startswith((RESERVED_PREFIX, "sqlite_"))
        },
        staging=[name for name in definitions if name.startswith(STAGING_PREFIX)],
        has_manifest=_MANIFEST in definitions,
    )
    if not listing.has_manifest:
        return listing
    try:
        require_known_format(db.execute(f"SELECT coalesce(max(format), 0) FROM {_MANIFEST}").fetchone()[0])
        rows = db.execute(f"SELECT edited, definition, {_ENTRY_FIELDS} FROM {_MANIFEST}").fetchall()
        notes = db.execute(f"SELECT * FROM {_NOTES}").fetchall() if _NOTES in definitions else []
        inputs = db.execute(f"SELECT * FROM {_INPUTS}").fetchall() if _INPUTS in definitions else []
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        raise sqlite3.DatabaseError(f"its manifest is malformed ({error})") from None
    for edited, definition, *values in rows:
        entry = Entry(*values)
        # `publish` gave the table three triggers. They go when it is dropped, and follow it when it is renamed.
        watched = [triggers.get(_trigger(entry.id, edit)) == entry.name for edit in _EDITS]
        if not any(watched):  # Dropped or renamed. Whatever has the name now is the user's own.
            continue
        intact = all(watched) and not edited and definitions[entry.name] == definition
        (listing.entries if intact else listing.edited)[fold_name(entry.name)] = entry
    for table, column, note in notes:
        listing.notes.setdefault(table, {})[column] = note
    names = {entry.id: name for name, entry in listing.entries.items()}
    for table_id, other in inputs:
        if table_id in names:
            listing.inputs.setdefault(names[table_id], []).append(other)
    return listing


def stored_record(db: sqlite3.Connection, entry: Entry) -> Record:
    (text,) = db.execute(f"SELECT CAST(record AS BLOB) FROM {_MANIFEST} WHERE id = ?", [entry.id]).fetchone()
    try:
        return Record.from_json(text.decode())
    except (ValueError, TypeError, LookupError):
        raise TabuliteError(
            "workspace_error",
            f"The profile of '{entry.name}' in main.sqlite is damaged. Call delete_table on it, then "
            + (f"import '{entry.path}' again." if entry.path else "make it again."),
        ) from None


def _upgrade(db: sqlite3.Connection) -> None:
    """Bring a new or older database to today's format, within the caller's transaction.

    Format 2 adds notes, inputs, and casts that format 1 cannot read. Until something is stored, a format 1 workspace is
    read as it is. Afterwards the number in each row makes an older release refuse it, even one that is running.
    """
    db.execute(
        f"CREATE TABLE IF NOT EXISTS {_MANIFEST} (format INTEGER NOT NULL, edited INTEGER NOT NULL, "
        "name TEXT NOT NULL, id TEXT PRIMARY KEY, request TEXT NOT NULL, path TEXT NOT NULL, "
        "sha256 TEXT NOT NULL, size_bytes INTEGER NOT NULL, row_count INTEGER NOT NULL, "
        "imported_at TEXT NOT NULL, definition TEXT NOT NULL, record TEXT NOT NULL)"
    )
    db.execute(
        f"CREATE TABLE IF NOT EXISTS {_NOTES} (table_name TEXT NOT NULL, column_name TEXT NOT NULL, "
        "note TEXT NOT NULL, PRIMARY KEY (table_name, column_name)) WITHOUT ROWID"
    )
    db.execute(
        f"CREATE TABLE IF NOT EXISTS {_INPUTS} (id TEXT NOT NULL, input TEXT NOT NULL, PRIMARY KEY (id, input)) "
        "WITHOUT ROWID"
    )
    db.execute(f"UPDATE {_MANIFEST} SET format = {FORMAT_VERSION} WHERE format < {FORMAT_VERSION}")


def set_note(db: sqlite3.Connection, table: str, column: str, note: str) -> None:
    """`column` is '' for the table's own note. An empty note removes it."""
    _upgrade(db)
    key = [fold_name(table), fold_name(column)]
    db.execute(f"DELETE FROM {_NOTES} WHERE table_name = ? AND column_name = ?", key)
    if note:
        db.execute(f"INSERT INTO {_NOTES} VALUES (?, ?, ?)", [*key, note])


def drop_notes(db: sqlite3.Connection, table: str) -> None:
    if _exists(db, _NOTES):
        db.execute(f"DELETE FROM {_NOTES} WHERE table_name = ?", [fold_name(table)])


def _exists(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def publish(db: sqlite3.Connection, entry: Entry, record: Record) -> None:
    """Give the new table `entry.name` its manifest row. The caller holds a transaction."""
    _upgrade(db)
    for (other,) in db.execute(f"SELECT id FROM {_MANIFEST} WHERE name = ?", [entry.name]).fetchall():
        _forget(db, other)
    _forget(db, entry.id)
    definition = db.execute("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", [entry.name])
    values = [FORMAT_VERSION, 0, *astuple(entry), definition.fetchone()[0], record.to_json()]
    db.execute(f"INSERT INTO {_MANIFEST} VALUES ({', '.join('?' * len(values))})", values)
    db.executemany(f"INSERT INTO {_INPUTS} VALUES (?, ?)", [(entry.id, name) for name in record.inputs])
    # Any SQLite tool can edit the table, after which its profile and columnar copy would lie.
    for edit in _EDITS:
        db.execute(
            f"CREATE TRIGGER {_trigger(entry.id, edit)} AFTER {edit} ON {identifier(entry.name)} BEGIN "
            f"UPDATE {_MANIFEST} SET edited = 1 WHERE id = {literal(entry.id)} AND NOT edited; END"
        )


def update(db: sqlite3.Connection, entry: Entry, record: Record) -> None:
    """Store a table's new source path or given options. Its rows stay as they are."""
    _upgrade(db)
    db.execute(f"UPDATE {_MANIFEST} SET path = ?, record = ? WHERE id = ?", [entry.path, record.to_json(), entry.id])


def drop(db: sqlite3.Connection, entry: Entry) -> None:
    _forget(db, entry.id)
    db.execute(f"DROP TABLE {identifier(entry.name)}")


def drop_staging_tables(db: sqlite3.Connection) -> None:
    """Drop what interrupted imports left. The caller must hold the write lock, so that none of them is in use."""
    for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if name.startswith(STAGING_PREFIX):
            db.execute(f"DROP TABLE {identifier(name)}")


def _forget(db: sqlite3.Connection, table_id: str) -> None:
    """Remove a table's manifest row and triggers, but not the table."""
    for edit in _EDITS:
        db.execute(f"DROP TRIGGER IF EXISTS {_trigger(table_id, edit)}")
    db.execute(f"DELETE FROM {_MANIFEST} WHERE id = ?", [table_id])
    if _exists(db, _INPUTS):
        db.execute(f"DELETE FROM {_INPUTS} WHERE id = ?", [table_id])


def _trigger(table_id: str, edit: str) -> str:
    return f"{RESERVED_PREFIX}{table_id}_{edit}"
