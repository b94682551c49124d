"""The engines that run caller SQL. Those for files outside the workspace are in `worker/connections`."""

from collections.abc import Callable

from tabulite_mcp.database.session import Session
from tabulite_mcp.query.engines.base import Engine
from tabulite_mcp.query.engines.duckdb import WorkspaceDuckdb
from tabulite_mcp.query.engines.remote import RemoteEngine
from tabulite_mcp.query.engines.sqlite import WorkspaceSqlite

_BY_DIALECT: dict[str, Callable[[Session], Engine]] = {"sqlite": WorkspaceSqlite, "duckdb": WorkspaceDuckdb}


def engine_for(session: Session, dialect: str, connection: str | None = None) -> Engine:
    """The workspace in that dialect, or else the server of that name in its own."""
    return RemoteEngine(session, connection) if connection else _BY_DIALECT[dialect](session)
