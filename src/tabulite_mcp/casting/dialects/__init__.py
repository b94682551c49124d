"""The primitives in which a grammar writes its SQL, for each engine that casts in SQL."""

from tabulite_mcp.casting.dialects.base import Dialect, ServerDialect
from tabulite_mcp.casting.dialects.duckdb import Duckdb
from tabulite_mcp.casting.dialects.postgres import Postgres
from tabulite_mcp.casting.dialects.trino import Trino

__all__ = ["DUCKDB", "SERVERS", "Dialect", "ServerDialect"]

DUCKDB = Duckdb()
SERVERS: dict[str, ServerDialect] = {"postgres": Postgres(), "trino": Trino()}  # By sqlglot's names.
