"""catalog.sqlite: source hashes, import records, facts computed on demand, and exports.

No answer depends on it. A lost or damaged catalog is started afresh and refilled from the manifest, and
one that cannot be written (a read-only workspace, a full disk) only stops remembering. SQLite does not notice
damage within a row, so each row that is read back carries a checksum, its `seal`.
"""

import hashlib
import json
import logging
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tabulite_mcp.common.formats import with_logs
from tabulite_mcp.common.workspace import FORMAT_VERSION, require_known_format
from tabulite_mcp.security import Source, source_stamp
from tabulite_mcp.specs.records import Record

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources (path TEXT PRIMARY KEY, stamp TEXT, sha256 TEXT, seal INTEGER);
CREATE TABLE IF NOT EXISTS imports (id TEXT PRIMARY KEY, record TEXT, seal INTEGER);
CREATE TABLE IF NOT EXISTS facts (id TEXT, question TEXT, answer TEXT, seal INTEGER, PRIMARY KEY (id, question));
CREATE TABLE IF NOT EXISTS exports (
    file_name TEXT NOT NULL, exported_at TEXT NOT NULL, sql TEXT NOT NULL, dialect TEXT NOT NULL,
    row_count INTEGER NOT NULL, sources TEXT NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# SQLite errors that do not mean the file is damaged, so it is not replaced.
_TRANSIENT_ERRORS = ("BUSY", "CANTOPEN", "FULL", "IOERR", "LOCKED", "NOMEM", "PERM", "READONLY", "TOOBIG")
_log = logging.getLogger(__name__)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _hash_of_list(items: list[tuple[str, str]]) -> str:
    return hashlib.sha256(json.dumps(items).encode()).hexdigest()


def _hash_of_file(file: Path, tick: Callable[[], None]) -> str:
    digest = hashlib.sha256()
    for each in with_logs(file):
        with each.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
                tick()
    return digest.hexdigest()


def _seal(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())


class Catalog:
    """A cache on disk. If it cannot be used, reads find nothing and writes are dropped."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._hashes: dict[tuple[str, str], str] = {}  # By path and stamp, in case the file cannot be written.

    def check_format(self) -> None:
        """Raise `workspace_too_new` if a newer Tabulite wrote the catalog."""
        if self._file.exists():
            self._run("SELECT 1")

    def raise_format(self) -> None:
        """Follow main.sqlite, once that has today's format."""
        self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def record(self, table_id: str, from_manifest: Callable[[], Record]) -> Record:
        """A table's import record, from the catalog or else from `from_manifest`."""
        if known := self._recall("SELECT record, seal FROM imports WHERE id = ?", table_id):
            return Record.from_json(known)
        record = from_manifest()
        self.save_record(table_id, record)
        return record

    def save_record(self, table_id: str, record: Record) -> None:
        self._remember("imports", table_id, record.to_json())

    def known_fact(self, table_id: str, question: str) -> Any:
        """What `fact` has cached, or None."""
        answer = self._recall("SELECT answer, seal FROM facts WHERE id = ? AND question = ?", table_id, question)
        return answer and json.loads(answer)

    def save_fact(self, table_id: str, question: str, answer: Any) -> None:
        self._remember("facts", table_id, question, json.dumps(answer))

    def fact(self, table_id: str, question: str, compute: Callable[[], Any]) -> Any:
        """The cached result of `compute`, which must be JSON. `question` is its key within the table, such as its
        SQL.
        """
        answer = self._recall("SELECT answer, seal FROM facts WHERE id = ? AND question = ?", table_id, question)
        if answer is None:
            answer = json.dumps(compute())
            self._remember("facts", table_id, question, answer)
        return json.loads(answer)

    def keep_only(self, table_ids: set[str]) -> None:
        """Forget all that is known of other tables."""
        for (table_id,) in self._run("SELECT id FROM imports UNION SELECT id FROM facts"):
            if table_id not in table_ids:
                # A fact about several tables is stored under one of them, and has the others' ids in its question.
                self._run("DELETE FROM facts WHERE id = ? OR instr(question, ?)", [table_id, table_id])
                self._run("DELETE FROM imports WHERE id = ?", [table_id])

    def save_hash(self, path: str, seen: str, sha256: str) -> None:
        """Remember a source's hash. `seen` is its `source_stamp` at the time of hashing."""
        self._remember("sources", path, seen, sha256)

    def source_hash(self, source: Source, tick: Callable[[], None] = lambda: None) -> str:
        """A file's SHA-256, or that of a glob's paths and hashes. It is read again only if it was touched.

        `tick` may raise to give up.
        """
        key = source.path, source_stamp(source)
        if key not in self._hashes:
            sha256 = self._recall("SELECT sha256, seal FROM sources WHERE path = ? AND stamp = ?", *key)
            if sha256 is None:
                hashes = [(path, _hash_of_file(file, tick)) for path, file in source.files]
                sha256 = _hash_of_list(hashes) if source.is_glob else hashes[0][1]
                self.save_hash(*key, sha256)
            self._hashes[key] = sha256
        return self._hashes[key]

    def save_export(self, file_name: str, sql: str, dialect: str, rows: int, sources: dict[str, str]) -> None:
        values = [file_name, now(), sql, dialect, rows, json.dumps(sources)]
        self._run("INSERT INTO exports VALUES (?, ?, ?, ?, ?, ?)", values)

    def _remember(self, table: str, *row: str) -> None:
        self._run(f"INSERT OR REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)", [*row, _seal(*row)])

    def _recall(self, sql: str, *key: str) -> str | None:
        """The value that `sql` selects along with its seal. None if there is no row, or it fails its checksum."""
        return next((value for value, seal in self._run(sql, key) if seal == _seal(*key, value)), None)

    def _run(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Run one statement and return its rows, or none if the catalog cannot be used. A damaged file is set aside."""
        for _ in range(2):  # The second time on a fresh file.
            try:
                with closing(sqlite3.connect(self._file, isolation_level=None)) as db:
                    version = db.execute("PRAGMA user_version").fetchone()[0]
                    require_known_format(version)
                    if version == 0:
                        db.executescript(_SCHEMA)
                    return db.execute(sql, values).fetchall()
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                _log.warning("The catalog could not be used: %s", error)
                if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_TRANSIENT_ERRORS):
                    break
                with suppress(OSError):
                    self._file.replace(self._file.with_suffix(".damaged"))
        return []
