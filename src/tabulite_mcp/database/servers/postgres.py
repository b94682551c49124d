"""PostgreSQL, through psycopg. A call's queries share one read-only transaction, which is never committed."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import TextLoader

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline, timeout_error
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.database.servers.base import Running, Server, timestamp_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters

_CONNECT_SECONDS = 10
_CHUNK_ROWS = 1000
_TYPES = {
    "bool": "BOOLEAN",
    "int2": "BIGINT",
    "int4": "BIGINT",
    "int8": "BIGINT",
    "float4": "DOUBLE",
    "float8": "DOUBLE",
    "numeric": "DECIMAL",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    "bytea": "BLOB",
}
_NOT_TEXT = ("bool", "int2", "int4", "int8", "float4", "float8", "numeric", "bytea")
_CODES: dict[type[psycopg.Error], ErrorCode] = {
    errors.UndefinedTable: "unknown_table",
    errors.UndefinedColumn: "unknown_column",
    errors.UndefinedFunction: "unknown_function",
    errors.ReadOnlySqlTransaction: "read_only",
}


class _TimestampLoader(Loader):
    def load(self, data: Buffer) -> str:
        return timestamp_text(bytes(data).decode())


class Postgres(Server):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._db: psycopg.Connection[Any] | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connect(self, deadline: Deadline) -> psycopg.Connection[Any]:
        seconds = max(min(int(deadline.remaining), _CONNECT_SECONDS), 2)
        db = psycopg.connect(
            self.address.url, autocommit=True, connect_timeout=seconds, client_encoding="UTF8", prepare_threshold=None
        )
        # Python's own types would lose infinity, months and the digits of JSON's numbers.
        for kind in db.adapters.types:
            if kind.name not in _NOT_TEXT:
                db.adapters.register_loader(kind.oid, _TimestampLoader if kind.name == "timestamp" else TextLoader)
        db.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; "
            "SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 3; SAVEPOINT clean"
        )
        return db

    @contextmanager
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS, most_rows: int | None = None
    ) -> Iterator[Running]:
        deadline.check()
        sql, values = self.positional(sql, parameters, "${}".format)
        # As a subquery it can be nothing but a query. `stream` refuses a second statement.
        sql = f"SELECT * FROM (\n{sql}\n) q" + ("" if most_rows is None else f" LIMIT {most_rows}")
        try:
            db = self._db = self._db or self._connect(deadline)
            milliseconds = math.ceil(min(deadline.remaining * 1000, 2**31 - 1)) or 1
            db.execute(f"ROLLBACK TO clean; SET LOCAL statement_timeout = {milliseconds}")
            with psycopg.RawCursor(db) as cursor, closing(cursor.stream(sql, values, size=_CHUNK_ROWS)) as rows:  # type: ignore[type-var]
                first = list(islice(rows, 1))
                described = cursor.pgresult if first else self._describe(db, sql)
                assert described
                fields = range(described.nfields)
                names = [(described.fname(index) or b"").decode() for index in fields]
                types = [_type(described.ftype(index), described.fmod(index)) for index in fields]
                yield Running(names, types, chain(first, rows))
        except psycopg.Error as error:
            raise self._explained(error, deadline) from None

    def _describe(self, db: psycopg.Connection[Any], sql: str) -> pq.abc.PGresult:
        """A stream of no rows names no columns. Its statement is still the connection's unnamed one."""
        return db.pgconn.describe_prepared(b"")

    def _explained(self, error: psycopg.Error, deadline: Deadline) -> TabuliteError:
        if isinstance(error, errors.QueryCanceled):
            return timeout_error(deadline.seconds)
        if self._db is None or self._db.closed or not error.sqlstate:
            with suppress(psycopg.Error):
                self.close()
            return self.unreachable(error)
        about = error.diag
        message = ". ".join(part.rstrip(".") for part in (about.message_primary, about.message_hint) if part)
        return self.error(_CODES.get(type(error), "sql_error"), f"PostgreSQL: {message}.")


def _type(oid: int, modifier: int) -> str:
    known = psycopg.postgres.types.get(oid)
    if known is None or known.name not in _TYPES:
        return "VARCHAR[]" if known and oid == known.array_oid else "VARCHAR"
    return _TYPES[known.name] + "[]" * (oid == known.array_oid)
