"""Trino, through its makers' client."""

import base64
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import requests
from trino import auth, dbapi, exceptions

from tabulite_mcp.common.deadline import Deadline, timeout_error
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.database.servers.base import Running, Server, timestamp_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row

_REQUEST_SECONDS = 10
_TYPES = {
    "boolean": "BOOLEAN",
    "tinyint": "BIGINT",
    "smallint": "BIGINT",
    "integer": "BIGINT",
    "bigint": "BIGINT",
    "real": "DOUBLE",
    "double": "DOUBLE",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "varbinary": "BLOB",
}
# The client gives cells as the protocol's JSON has them, since its own types would round nanoseconds.
_READERS: dict[str, Callable[[Any], Any]] = {
    "DOUBLE": float,
    "DECIMAL": Decimal,
    "TIMESTAMP": timestamp_text,
    "BLOB": base64.b64decode,
}
_CODES: dict[str, ErrorCode] = {
    "TABLE_NOT_FOUND": "unknown_table",
    "SCHEMA_NOT_FOUND": "unknown_table",
    "CATALOG_NOT_FOUND": "unknown_table",
    "COLUMN_NOT_FOUND": "unknown_column",
    "FUNCTION_NOT_FOUND": "unknown_function",
}
_FAILURES = (exceptions.Error, exceptions.HttpError, requests.RequestException)


class Trino(Server):
    def close(self) -> None:
        """Each query has a connection of its own, which carries its deadline."""

    def _connect(self, deadline: Deadline) -> Any:
        """From `trino://user:password@host:port/catalog/schema`, with the options of the makers' SQLAlchemy URLs."""
        url = urlsplit(self.address.url)
        options, user = dict(parse_qsl(url.query)), unquote(url.username or "tabulite")
        catalog, _, schema = map(unquote, url.path.strip("/").partition("/"))
        login: Any = None
        if token := options.get("access_token"):
            login = auth.JWTAuthentication(token)
        elif url.password:
            login = auth.BasicAuthentication(user, unquote(url.password))
        scheme = options.get("http_scheme", "https" if login or url.port == 443 else "http")
        verify = options.get("verify", "true")
        return dbapi.connect(  # type: ignore[no-untyped-call]
            host=url.hostname,
            port=url.port or (443 if scheme == "https" else 8080),
            user=user,
            catalog=catalog or None,
            schema=schema or None,
            http_scheme=scheme,
            auth=login,
            verify={"true": True, "false": False}.get(verify.lower(), verify),
            source="tabulite",
            timezone="UTC",
            session_properties={"query_max_run_time": f"{math.ceil(deadline.remaining * 1000) or 1}ms"},
            request_timeout=_REQUEST_SECONDS,
            legacy_primitive_types=True,
        )

    @contextmanager
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS, most_rows: int | None = None
    ) -> Iterator[Running]:
        """The SQL is never wrapped in a LIMIT, since Trino drops a subquery's ORDER BY."""
        deadline.check()
        sql, values = self.positional(sql, parameters, lambda _: "?")
        try:
            with self._connect(deadline) as db:
                cursor = db.cursor()
                try:
                    cursor.execute(sql, values or None)
                    types = [_type(column.type_code) for column in cursor.description]
                    yield Running([column.name for column in cursor.description], types, _rows(cursor, types))
                finally:
                    with suppress(*_FAILURES):
                        cursor.cancel()
        except _FAILURES as error:
            raise self._explained(error, deadline) from None

    def _explained(self, error: Exception, deadline: Deadline) -> TabuliteError:
        if not isinstance(error, exceptions.TrinoQueryError):
            return self.unreachable(error)
        if error.error_name == "EXCEEDED_TIME_LIMIT":
            return timeout_error(deadline.seconds)
        if error.error_type != "USER_ERROR":
            return self.unreachable(error.message)
        return self.error(_CODES.get(error.error_name or "", "sql_error"), f"Trino: {error.message}.")


def _type(written: str) -> str:
    """`decimal(10, 2)` gives `DECIMAL(10, 2)`."""
    name = written.partition("(")[0]
    if name == "decimal":
        return written.upper()
    return "VARCHAR" if written.endswith("zone") else _TYPES.get(name, "VARCHAR")


def _rows(cursor: Any, types: list[str]) -> Iterator[Row]:
    readers = [(index, read) for index, kind in enumerate(types) if (read := _READERS.get(kind.partition("(")[0]))]
    for row in cursor:
        for index, read in readers:
            if row[index] is not None:
                row[index] = read(row[index])
        yield tuple(row)
