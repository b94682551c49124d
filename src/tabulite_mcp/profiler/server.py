"""How the text columns of a server's table read, judged from a sample by the profiler of imports."""

import json
from collections.abc import Sequence

import duckdb

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.duckdb_settings import duckdb_settings
from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import ServerColumn, ServerTable
from tabulite_mcp.profiler.profile import Profiler
from tabulite_mcp.specs.records import Column

_GLANCE_ROWS = 1000
_LONGEST = 401  # The profiler tries no cast on a text of over 400 characters.


def glance(server: Server, table: ServerTable, columns: Sequence[ServerColumn], deadline: Deadline) -> list[Column]:
    """Profiles of text columns over about a thousand rows, in one cheap query. Their counts are of those rows alone.

    The rows are scattered only on a PostgreSQL table with statistics, and otherwise the first. So a column may look
    ambiguous that later rows would settle.
    """
    source = table.name.sql
    if server.address.engine == "postgresql" and table.size_bytes and (table.estimated_rows or 0) > 10 * _GLANCE_ROWS:
        source += f" TABLESAMPLE SYSTEM ({100 * _GLANCE_ROWS / (table.estimated_rows or 1):.9f}) REPEATABLE (0)"
    rows = server.fetch(f"SELECT {', '.join(map(text_sql, columns))} FROM {source} LIMIT {2 * _GLANCE_ROWS}", deadline)
    return profile_texts(columns, [[row[index] for row in rows] for index in range(len(columns))])


def text_sql(column: ServerColumn) -> str:
    """As much of a column's text as the profiler needs."""
    return f"substr(CAST({identifier(column.name)} AS varchar), 1, {_LONGEST})"


def profile_texts(columns: Sequence[ServerColumn], texts: Sequence[Sequence[str | None]]) -> list[Column]:
    """Profile each column's texts. A shorter list is filled up with NULLs."""
    items = ", ".join(f"unnest(from_json(?, '[\"VARCHAR\"]')) AS c{index}" for index in range(len(columns)))
    with duckdb.connect(config=duckdb_settings(None, threads=1)) as duck:
        duck.execute(f"CREATE TABLE sample AS SELECT {items}", [json.dumps(values) for values in texts])
        profiler = Profiler(duck, "sample", [(column.name, column.sql_name) for column in columns])
        return profiler.profile("sample", {}, delimiter=None, may_have_nul=False)
