"""The engines that run caller SQL. Those for data outside the workspace are in `worker/connections`."""

from collections.abc import Callable

from tabulite_mcp.database.session import Session
from tabulite_mcp.query.engines.base import Engine
from tabulite_mcp.query.engines.duckdb import WorkspaceDuckdb
from tabulite_mcp.query.engines.sqlite import WorkspaceSqlite

_BY_DIALECT: dict[str, Callable[[Session], Engine]] = {"sqlite": WorkspaceSqlite, "duckdb": WorkspaceDuckdb}


def workspace_engine(session: Session, dialect: str) -> Engine:
    return _BY_DIALECT[dialect](session)
