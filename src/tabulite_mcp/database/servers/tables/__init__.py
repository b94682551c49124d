"""What a server's catalog says of the tables that the connection's role may read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.database.servers.base import Server
from tabulite_mcp.database.servers.tables import postgres, trino
from tabulite_mcp.database.servers.tables.model import ForeignKey, Name, ServerColumn, ServerTable

__all__ = [
    "ForeignKey",
    "Name",
    "ServerColumn",
    "ServerTable",
    "describe_tables",
    "estimate_rows",
    "find_table",
    "table_names",
    "with_comments",
]

_UNSPELLABLE = re.compile("[\0\ud800-\udfff]")


def find_table(server: Server, parts: Sequence[str], deadline: Deadline) -> ServerTable | None:
    """The table or view that a query means by a name, in one round trip.

    Each part is as the query writes it, with its quotes: `["sales", '"Order Lines"']`. On Trino the result has no
    table comment or estimate, which cost further queries.
    """
    if not 1 <= len(parts) <= 3 or any(map(_UNSPELLABLE.search, parts)):
        return None
    return (trino.find if _is_trino(server) else postgres.find)(server, parts, deadline)


def table_names(server: Server, deadline: Deadline, skipped: list[str] | None = None) -> list[Name]:
    """All but the server's own. Those that a query can name without a schema come first.

    Any of Trino's catalogs that does not answer is added to `skipped`.
    """
    if _is_trino(server):
        return trino.names(server, deadline, [] if skipped is None else skipped)
    return postgres.names(server, deadline)


def describe_tables(server: Server, names: Sequence[Name], deadline: Deadline) -> list[ServerTable]:
    """As `find_table`, for many in one round trip. One that has been dropped since it was named is left out."""
    found = (trino.describe if _is_trino(server) else postgres.describe)(server, names, deadline) if names else []
    return sorted(found, key=lambda table: names.index(table.name))


def with_comments(server: Server, tables: list[ServerTable], deadline: Deadline) -> list[ServerTable]:
    """The tables with their own comments, which take one more round trip on Trino."""
    if not (tables and _is_trino(server)):
        return tables
    comments = trino.comments(server, [table.name for table in tables], deadline)
    return [replace(table, comment=comments.get(table.name.parts)) for table in tables]


def estimate_rows(server: Server, table: ServerTable, deadline: Deadline) -> int | None:
    """From the server's statistics, which take a round trip for each table on Trino."""
    if _is_trino(server) and table.kind == "table":
        return trino.estimate_rows(server, table.name, deadline)
    return table.estimated_rows


def _is_trino(server: Server) -> bool:
    return server.address.engine == "trino"
