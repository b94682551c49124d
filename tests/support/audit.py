"""Whether a workspace is sound, judged from outside: by its files, by SQLite, and by what a server answers."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout

from tests.support.servers import Client

Digest = tuple[int, str]  # Of a table: how many rows, and a hash of all its cells in order.
_OWN = re.compile(r"catalog\.sqlite(-journal)?|main\.sqlite(-wal|-shm)?|\.(write|mask)\.lock|mask\.key")


def digest(rows: Iterable[Sequence[str | None]]) -> Digest:
    joined = [",".join(cell or "" for cell in row) for row in rows]
    return len(joined), hashlib.md5("\n".join(joined).encode()).hexdigest()


def tables(client: Client, workspace: Path) -> dict[str, Digest]:
    """Every listed table, each of which the listing, SQLite and the columnar copy must agree on."""
    found = {}
    with closing(_open(workspace)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for table in client.call("list_tables")["tables"]:
            name, rows = table["name"], db.execute(f"SELECT * FROM {table['name']}")
            cells = ", ".join(f"coalesce(\"{column[0]}\", '')" for column in rows.description)
            sql = f"SELECT count(*), md5(string_agg(concat_ws(',', {cells}), chr(10) ORDER BY #1::INT)) FROM {name}"
            found[name] = digest(rows)
            assert client.call("query_sql", sql=sql, dialect="duckdb")["rows"] == [list(found[name])], name
            assert table["row_count"] == found[name][0], name
    return found


def leftovers(workspace: Path) -> list[str]:
    """Staging tables, and the files and scratch folders that no table, export or idle reader accounts for."""
    with closing(_open(workspace)) as db:
        found = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE name GLOB '_tabulite_staging*'")]
        ids = {table_id for (table_id,) in db.execute("SELECT id FROM _tabulite_manifest")}
    for path in workspace.rglob("*"):
        folder, *rest = path.relative_to(workspace).parts
        if not rest and path.is_dir():
            continue
        if folder == "columnar":
            is_known = path.suffix == ".duckdb" and path.name.partition(".")[0] in ids
        elif folder == "exports":
            is_known = not rest[0].startswith(".")
        elif folder == "lineage":
            is_known = bool(re.fullmatch("[0-9a-f]{64}", path.name))
        elif folder == ".tmp":
            lock = workspace / folder / f"{rest[0].removesuffix('.lock')}.lock"
            is_known = rest[1:] in ([], ["duckdb"]) and _is_held(lock)  # DuckDB keeps its spill folder, empty.
        else:
            is_known = bool(_OWN.fullmatch(path.name))
        if not is_known:
            found.append(path.relative_to(workspace).as_posix())
    return found


def _is_held(lock: Path) -> bool:
    try:
        if lock.exists():
            with FileLock(lock, timeout=0):
                pass
    except Timeout:
        return True
    return False


def _open(workspace: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{(workspace / 'databases/main.sqlite').as_uri()}?mode=ro", uri=True)
