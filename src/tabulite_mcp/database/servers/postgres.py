"""PostgreSQL, through psycopg. A call's queries share one read-only transaction, which is never committed."""

import math
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline, timeout_error
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.common.unfinished import UNFINISHED
from tabulite_mcp.database.servers.base import SILENCE_SECONDS, Running, Server, timestamp_text
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row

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
    "json": "JSON",
    "jsonb": "JSON",
    "uuid": "UUID",
}
_NOT_TEXT = ("bool", "int2", "int4", "int8", "float4", "float8", "numeric", "bytea")
_CODES: dict[type[psycopg.Error], ErrorCode] = {
    errors.UndefinedTable: "unknown_table",
    errors.UndefinedColumn: "unknown_column",
    errors.UndefinedFunction: "unknown_function",
    errors.ReadOnlySqlTransaction: "read_only",
    errors.OutOfMemory: "limit_exceeded",
    errors.ConfigurationLimitExceeded: "limit_exceeded",
}
# By the start of a message, advice that is more to the point than the server's own.
_HINTS = {
    "function median(": "Write percentile_cont(0.5) WITHIN GROUP (ORDER BY x)",
    "function percentile(": "Write percentile_cont(0.9) WITHIN GROUP (ORDER BY x), with a fraction",
    "function round(double precision, integer)": "Write round(CAST(x AS numeric), 2)",
}
# The classes of SQLSTATE for a lost connection, a conflict with a standby's recovery, and an operator's intervention.
_PASSING_STATES = ("08", "40", "57")
_REFUSED_LOGIN = re.compile(
    "authentication failed|no password supplied|pg_hba.conf|does not exist|not permitted to log"
)
# What the URL may override. With these, a host that has vanished is noticed within a minute.
_DEFAULTS = {"application_name": "tabulite", "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
# One round trip. Its second result says why the login is too powerful, if it is. The check interval makes the server
# stop a query whose client has died; it exists from version 14, and not on Windows.
_BEGIN = """
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT rolname, power FROM pg_catalog.pg_roles r, LATERAL (SELECT CASE
    WHEN rolsuper THEN 'is a superuser'
    WHEN rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program') OR rolreplication
      OR EXISTS (
        SELECT FROM pg_catalog.pg_proc p WHERE pg_catalog.has_function_privilege(r.oid, p.oid, 'EXECUTE')
        AND proname IN ('pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_file_write', 'lo_import', 'lo_export')
      ) THEN 'can reach the server''s files'
    WHEN rolcreaterole AND pg_catalog.current_setting('server_version_num')::int < 160000
      THEN 'can grant itself access to the server''s files, with CREATEROLE'
  END) AS found (power)
WHERE pg_catalog.pg_has_role(session_user, r.oid, 'MEMBER') AND power IS NOT NULL
ORDER BY rolname <> session_user LIMIT 1;
SELECT pg_catalog.set_config('client_connection_check_interval', '250', true)
WHERE pg_catalog.current_setting('server_version_num')::int >= 140000 AND pg_catalog.version() !~* 'visual|msvc|mingw';
SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 3;
SAVEPOINT clean
"""
_PROPER_ROLE = (
    "CREATE ROLE tabulite LOGIN PASSWORD '...'; GRANT USAGE ON SCHEMA public TO tabulite; "
    "GRANT SELECT ON ALL TABLES IN SCHEMA public TO tabulite;"
)


class _MomentLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = bytes(data).decode()
        if not text.endswith(" BC"):
            return timestamp_text(text)
        day, _, time = text.removesuffix(" BC").partition(" ")
        return f"{day} (BC) {time}".rstrip()  # As DuckDB writes and reads it.


class Postgres(Server):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._db: psycopg.Connection[Any] | None = None
        self._is_hung = False

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connect(self, deadline: Deadline) -> psycopg.Connection[Any]:
        try:
            given = conninfo_to_dict(self.address.url)
        except psycopg.ProgrammingError:  # Its message may quote part of a password.
            raise self.login_refused("its URL has an option that libpq does not know") from None
        seconds = max(min(int(deadline.remaining), _CONNECT_SECONDS), 2)
        options: dict[str, Any] = {**_DEFAULTS, "connect_timeout": seconds, **given, "client_encoding": "UTF8"}
        db = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        # Python's own types would lose infinity, months and the digits of JSON's numbers.
        for kind in db.adapters.types:
            if kind.name not in _NOT_TEXT:
                is_moment = kind.name in ("date", "timestamp", "timestamptz")
                db.adapters.register_loader(kind.oid, _MomentLoader if is_moment else TextLoader)
        return db

    def _begin(self, db: psycopg.Connection[Any]) -> None:
        """Start the transaction, unless the login could do harm that no transaction holds back."""
        try:
            results = db.execute(_BEGIN)
            results.nextset()
            if found := results.fetchone():
                role, power = found
                who = f"Its role {role}" if role == db.info.user else f"Its role can act as {role}, which"
                problem = self.address.hide_secrets(f"The connection {self.address.name} is not used. {who} {power}.")
                advice = f"Ask the user to connect as a role that can only read, made like this: {_PROPER_ROLE}"
                raise TabuliteError("invalid_setting", f"{problem} {advice}")
        except BaseException:
            self.close()
            raise

    @contextmanager
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS, most_rows: int | None = None
    ) -> Iterator[Running]:
        deadline.check()
        sql, values = self.positional(sql, parameters, "${}".format)
        # As a subquery it can be nothing but a query. `stream` refuses a second statement.
        sql = f"SELECT * FROM (\n{sql}\n) q" + ("" if most_rows is None else f" LIMIT {most_rows}")
        is_new, self._is_hung = self._db is None or self._db.closed, False
        with UNFINISHED.during(self.address.name, self.address.name), self._explaining(deadline):
            db = self._db = self._db if self._db and not is_new else self._connect(deadline)
            with self._hanging_up(db, deadline), psycopg.RawCursor(db) as cursor:
                if is_new:
                    self._begin(db)
                milliseconds = math.ceil(min(deadline.remaining * 1000, 2**31 - 1)) or 1
                db.execute(f"ROLLBACK TO clean; SET LOCAL statement_timeout = {milliseconds}")
                with closing(cursor.stream(sql, values, size=_CHUNK_ROWS)) as rows:  # type: ignore[type-var]
                    first = list(islice(rows, 1))
                    # A stream of no rows names no columns. Its statement is still the connection's unnamed one.
                    names, types = _columns(cursor.pgresult if first else db.pgconn.describe_prepared(b""))
                    if most_rows is not None and most_rows <= _CHUNK_ROWS:
                        first += rows  # Leaving a stream before its end costs a second connection, to cancel it.
                    yield Running(names, types, chain(first, self._rest(rows, deadline)))

    def _rest(self, rows: Iterator[Row], deadline: Deadline) -> Iterator[Row]:
        with self._explaining(deadline):
            yield from rows

    @contextmanager
    def _hanging_up(self, db: psycopg.Connection[Any], deadline: Deadline) -> Iterator[None]:
        """Cut the line if the server stays silent past the deadline, at which it should have sent an error."""

        def hang_up() -> None:
            self._is_hung = True
            with (
                suppress(OSError, psycopg.Error),
                socket.fromfd(db.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line,
            ):
                line.shutdown(socket.SHUT_RDWR)

        with Deadline(min(deadline.remaining + SILENCE_SECONDS, threading.TIMEOUT_MAX / 2)).alarm(hang_up):
            yield

    @contextmanager
    def _explaining(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._explained(error, deadline) from None

    def _explained(self, error: psycopg.Error, deadline: Deadline) -> TabuliteError:
        if isinstance(error, errors.QueryCanceled) and not deadline.remaining:
            return timeout_error(deadline.seconds)
        if self._is_hung:
            return self.unreachable("the server stopped answering")
        if not error.sqlstate and _REFUSED_LOGIN.search(str(error)):
            return self.login_refused(error)
        if not error.sqlstate and isinstance(error, psycopg.DataError):  # A parameter that cannot be sent.
            return self.rejected("sql_error", str(error))
        # A placeholder without a value counts as a violation of the protocol, but is the query's fault.
        is_passing = (error.sqlstate or "08").startswith(_PASSING_STATES)
        if is_passing and not isinstance(error, errors.ProtocolViolation):
            return self.unreachable(error)
        about = error.diag
        hint = next((hint for start, hint in _HINTS.items() if (about.message_primary or "").startswith(start)), None)
        message = ". ".join(part.rstrip(".") for part in (about.message_primary, hint or about.message_hint) if part)
        is_denied = isinstance(error, errors.InsufficientPrivilege)
        return self.rejected(_CODES.get(type(error), "sql_error"), message, is_denied)


def _columns(result: pq.abc.PGresult | None) -> tuple[list[str], list[str]]:
    if result is None or result.status == pq.ExecStatus.FATAL_ERROR:
        raise psycopg.OperationalError("the server did not describe the result")
    if not result.nfields:
        raise TabuliteError("sql_error", "The query selects no column. Name at least one after SELECT.")
    fields = range(result.nfields)
    return [(result.fname(index) or b"").decode() for index in fields], [_type(result.ftype(index)) for index in fields]


def _type(oid: int) -> str:
    """An array is JSON, since its type does not say how many dimensions each of its values has."""
    known = psycopg.postgres.types.get(oid)
    if known is None:
        return "VARCHAR"
    return "JSON" if oid == known.array_oid else _TYPES.get(known.name, "VARCHAR")
