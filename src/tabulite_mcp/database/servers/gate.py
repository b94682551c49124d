"""The first of two barriers between a caller's SQL and a server. The second is the server's own."""

from tabulite_mcp.common.sqltext import fold_name, tokens
from tabulite_mcp.database.sqlite.guard import read_only_error

_QUERIES = ("select", "with", "values", "table")


def judge(sql: str, dialect: str) -> None:
    """Raise unless `sql` is one query."""
    words = [fold_name(token) for token in tokens(sql, dialect)]
    if (verb := next((word for word in words if word != "("), "")) not in _QUERIES:
        raise read_only_error(verb.upper())
    if ";" in words:
        raise read_only_error("A second statement")
