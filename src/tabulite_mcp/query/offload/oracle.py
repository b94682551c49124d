"""Asks an in-memory SQLite database, for answers that depend on the installed SQLite, such as how it rounds."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import Any

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.sqlite import functions
from tabulite_mcp.query.offload.values import Unsupported
from tabulite_mcp.specs.records import Table


@cache
def _scratch() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    functions.register(db, lambda error: None)
    return db


def evaluate_row(expressions: str, values: Sequence[object]) -> Sequence[Any]:
    try:
        return tuple(_scratch().execute(f"SELECT {expressions}", values).fetchone())
    except sqlite3.Error as error:
        raise Unsupported(str(error)) from error


def evaluate(expression: str, values: Sequence[object] = ()) -> Any:
    return evaluate_row(expression, values)[0]


def column_names(sql: str, parameters: Mapping[str, Any], tables: list[Table]) -> list[str]:
    """The names that SQLite gives a query's columns, found by running it on empty tables with the same columns.

    There is no guard or deadline here. Pass only SQL that was judged and translated, and so is a plain SELECT.
    """
    db = _scratch()
    db.execute("BEGIN")
    try:
        for table in tables:
            columns = ", ".join(f"{identifier(column.name)} TEXT" for column in table.columns)
            db.execute(f"CREATE TABLE {identifier(table.name)} ({columns})")
        with closing(db.execute(sql, dict(parameters))) as cursor:
            return [column[0] for column in cursor.description]
    except sqlite3.Error as error:
        raise Unsupported(str(error)) from error
    finally:
        db.rollback()
