"""Keeps callers' SQL read-only on SQLite. The authorizer enforces it; `check_text` only gives clearer errors."""

import sqlite3

from tabulite_mcp.catalog.manifest import RESERVED_PREFIX
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_SQL_CHARS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import fold_name, tokens

_DENIED_FUNCTIONS = {"load_extension", "fts3_tokenizer", "sqlite_log"}
_DENIED_TABLES = {"sqlite_stmt", "sqlite_dbpage", "sqlite_memstat", "dbstat", "bytecode", "tables_used"}
_OTHER_STATEMENTS = (
    "alter analyze attach begin commit create delete detach drop end insert pragma reindex release replace "
    "rollback savepoint update vacuum"
)


def read_only_error(what: str) -> TabuliteError:
    return TabuliteError(
        "read_only",
        f"{what} is not allowed: SQL here is one read-only SELECT. Use WITH for steps, export_query to save "
        "a result, profile_table to see columns, and delete_table to remove a table.",
    )


def require_sql_text(sql: str) -> None:
    if len(sql) > MAX_SQL_CHARS:
        message = f"The SQL has {len(sql)} characters; the limit is {MAX_SQL_CHARS}. Import long lists, and join."
        raise TabuliteError("limit_exceeded", message)
    if "\0" in sql or not sql.strip(" \t\r\n;"):
        raise TabuliteError("sql_error", "The SQL is empty or holds a NUL character. Send one SELECT statement.")


def check_text(sql: str) -> None:
    words = [fold_name(token) for token in tokens(sql)]
    verb = next((word for word in words if word not in ("explain", "query", "plan")), None)
    if verb is None:
        raise TabuliteError("sql_error", "The SQL holds no statement. Send one SELECT statement.")
    if verb in _OTHER_STATEMENTS.split():
        raise read_only_error(verb.upper())
    if ";" in words:
        raise read_only_error("A second statement")


class Authorizer:
    """Allows reading and nothing else, and notes the tables that a statement reads."""

    def __init__(self) -> None:
        self.tables: dict[str, None] = {}
        self.refusal: TabuliteError | None = None

    def __call__(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        name = fold_name(first or "")
        if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_READ:
            if name.startswith(RESERVED_PREFIX) or name in _DENIED_TABLES:
                return self._deny(f"Reading the internal table '{shorten(name)}'")
            self.tables[name] = None
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_FUNCTION:
            is_denied = fold_name(second or "") in _DENIED_FUNCTIONS
            return self._deny(f"{second}()") if is_denied else sqlite3.SQLITE_OK
        # Opening a virtual table such as json_each makes older SQLite ask for these. Nothing is written.
        if action == sqlite3.SQLITE_UPDATE and name == "sqlite_master":
            return sqlite3.SQLITE_IGNORE
        if action == sqlite3.SQLITE_PRAGMA and (
            name == "table_info" or (name in ("data_version", "page_size") and not second)
        ):
            return sqlite3.SQLITE_OK
        return self._deny("PRAGMA" if action == sqlite3.SQLITE_PRAGMA else "Changing or attaching a database")

    def _deny(self, what: str) -> int:
        self.refusal = self.refusal or read_only_error(what)
        return sqlite3.SQLITE_DENY
