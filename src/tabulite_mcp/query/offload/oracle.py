"""Asks an in-memory SQLite database, for answers that depend on the installed SQLite, such as how it rounds."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import Any

from tabulite_mcp.common.limits import MAX_ROW_BYTES
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.sqlite import functions
from tabulite_mcp.query.offload.values import Unsupported
from tabulite_mcp.specs.records import Table

_DETERMINISTIC = 0x800  # A flag of PRAGMA function_list.
_MOST_STEPS = 20_000_000  # About a third of a second.


@cache
def _scratch() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 8 * MAX_ROW_BYTES)
    db.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
    functions.register(db, lambda error: None)
    return db


@cache
def is_pure_function(name: str) -> bool:
    """Whether this is a scalar function whose value depends on its arguments alone."""
    sql = "SELECT 1 FROM pragma_function_list WHERE name = ? AND type = 's' AND flags & ?"
    return bool(_scratch().execute(sql, [name, _DETERMINISTIC]).fetchall())


def evaluate_row(expressions: str, values: Sequence[object]) -> Sequence[Any]:
    try:
        return tuple(_scratch().execute(f"SELECT {expressions}", values).fetchone())
    except sqlite3.Error as error:
        raise Unsupported(str(error)) from error


def evaluate(expression: str, values: Sequence[object] = ()) -> Any:
    return evaluate_row(expression, values)[0]


def column_names(sql: str, parameters: Mapping[str, Any], tables: list[Table]) -> list[str]:
    """The names that SQLite gives a query's columns, found by running it on empty tables with the same columns.

    There is no guard here. Pass only SQL that was judged and translated, and so is a plain SELECT.
    """
    db = _scratch()
    db.execute("BEGIN")
    db.set_progress_handler(lambda: True, _MOST_STEPS)  # Without rows, a recursive CTE may never end.
    try:
        for table in tables:
            columns = ", ".join(f"{identifier(column.name)} TEXT" for column in table.columns)
            db.execute(f"CREATE TABLE {identifier(table.name)} ({columns})")
        with closing(db.execute(sql, dict(parameters))) as cursor:
            return [column[0] for column in cursor.description]
    except sqlite3.Error as error:
        raise Unsupported(str(error)) from error
    finally:
        db.set_progress_handler(None, 0)
        db.rollback()
