"""Turns DuckDB's errors about a caller's SQL into errors that say what to write instead."""

import re
from collections.abc import Callable

import duckdb

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.database import hints
from tabulite_mcp.database.sqlite.guard import read_only_error

FAULTS_OF_SQL = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError, duckdb.PermissionException)


def explain(error: duckdb.Error, sql: str, unknown_column: Callable[[str], TabuliteError]) -> TabuliteError:
    text = shorten(" ".join(str(error).partition("\n\nLINE")[0].split()), 500)
    if isinstance(error, duckdb.PermissionException):
        return read_only_error("Opening a file")
    if column := re.search('(?:Referenced column|does not have a column named) "(.*?)"', text):
        hint = hints.for_keyword(column[1], sql, "duckdb")
        return (
            TabuliteError("unknown_column", f"No column '{column[1]}'. {hint}") if hint else unknown_column(column[1])
        )
    if "lambda_syntax" in text:
        return TabuliteError("sql_error", "DuckDB 2 writes x -> x + 1 as lambda x: x + 1.")
    if missing := re.search(r"Function with name (\S+)", text):
        hint = hints.for_function(missing[1], "duckdb")
        return TabuliteError("unknown_function", f"No function '{missing[1]}'. {hint}" if hint else f"DuckDB: {text}")
    misused = re.search(r"No function matches .*? '((\w+)\(.*?\))'", text)
    if misused and (hint := hints.for_function(misused[2], "duckdb")):
        return TabuliteError("sql_error", f"DuckDB has no {misused[1]}. {hint}")
    advice = "Columns of TEXT need a TRY_ cast to be numbers or dates." if "VARCHAR" in text else "Mend the SQL."
    return TabuliteError("sql_error", f"DuckDB: {text} {advice}")
