"""Guarded connections to database servers. A client is imported only when a connection to its server is used."""

from collections.abc import Mapping
from importlib.util import find_spec

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.servers.base import Server

_CLIENTS = {"postgresql": ("psycopg", "postgres"), "trino": ("trino", "trino")}  # The module, and its extra.


def require_client(address: Address) -> None:
    module, extra = _CLIENTS[address.engine]
    if not find_spec(module):
        message = f"The connection {address.name} needs an extra. In Tabulite's folder, run: pip install"
        raise TabuliteError("invalid_setting", f'{message} ".[{extra}]"')


def open_server(address: Address) -> Server:
    """It connects when it first runs a query."""
    require_client(address)
    if address.engine == "postgresql":
        from tabulite_mcp.database.servers.postgres import Postgres

        return Postgres(address)
    from tabulite_mcp.database.servers.trino import Trino

    return Trino(address)


def stop_queries(queries: Mapping[str, str], addresses: Mapping[str, Address]) -> None:
    """Stop what `common.unfinished` lists. PostgreSQL needs no telling: it sees the socket close."""
    for query_id, connection in queries.items():
        if addresses[connection].engine == "trino":
            from tabulite_mcp.database.servers.trino import Trino

            Trino(addresses[connection]).stop(query_id)
