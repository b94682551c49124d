"""Trino, through its makers' client."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import requests
from trino import auth, dbapi, exceptions

from tabulite_mcp.common.addresses import Address
from tabulite_mcp.common.deadline import Deadline, timeout_error
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.common.unfinished import UNFINISHED
from tabulite_mcp.database.servers.base import SILENCE_SECONDS, Running, Server
from tabulite_mcp.database.servers.trino_values import Kind, kind_of
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row

_REQUEST_SECONDS = 30.0
_POLL_SECONDS = 2.0  # A sound server answers each request within this, if only to say that it is still working.
_STOP_SECONDS = 2.0
_LONGEST_SECONDS = 86_400 * 100  # Trino's own default limit.
_CODES: dict[str, ErrorCode] = {
    "TABLE_NOT_FOUND": "unknown_table",
    "SCHEMA_NOT_FOUND": "unknown_table",
    "CATALOG_NOT_FOUND": "unknown_table",
    "MISSING_CATALOG_NAME": "unknown_table",
    "MISSING_SCHEMA_NAME": "unknown_table",
    "COLUMN_NOT_FOUND": "unknown_column",
    "FUNCTION_NOT_FOUND": "unknown_function",
}
_INTERRUPTIONS = ("USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "ABANDONED_QUERY")


class _Http(requests.Session):
    """Holds each of the client's requests to the deadline."""

    def __init__(self, server: Server, deadline: Deadline) -> None:
        super().__init__()
        self._server, self._deadline = server, deadline

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        self._deadline.check()
        started = time.monotonic()
        options["timeout"] = min(self._deadline.remaining + SILENCE_SECONDS / 2, _REQUEST_SECONDS)
        options["verify"] = self.verify  # Or REQUESTS_CA_BUNDLE would overrule the URL.
        try:
            response = super().request(*arguments, **options)
        except requests.Timeout:  # Raised as our own error, so that the client does not wait as long again.
            if time.monotonic() - started < _POLL_SECONDS:
                raise timeout_error(self._deadline.seconds) from None
            raise self._server.unreachable("the server stopped answering") from None
        if response.status_code in (401, 403):
            raise self._server.login_refused(f"HTTP {response.status_code} {response.text}")
        return response


class Trino(Server):
    def __init__(self, address: Address) -> None:
        """From `trino://user:password@host:port/catalog/schema`, with the options of the makers' SQLAlchemy URLs."""
        super().__init__(address)
        self._parts = parts = address.parts
        self._user = parts.user or "tabulite"
        self._login: Any = None
        if token := parts.options.get("access_token", "").strip():
            self._login = auth.JWTAuthentication(token)
        elif parts.password:
            self._login = auth.BasicAuthentication(self._user, parts.password)
        scheme = parts.options.get("http_scheme", "https" if self._login or parts.hosts.endswith(":443") else "http")
        has_port = ":" in parts.hosts.rpartition("]")[2]
        self._root = f"{scheme}://{parts.hosts}" + ("" if has_port else ":443" if scheme == "https" else ":8080")

    def close(self) -> None:
        """Each query has a connection of its own, which carries its deadline."""

    def _http(self, deadline: Deadline) -> _Http:
        http, verify = _Http(self, deadline), self._parts.options.get("verify", "true")
        http.verify = {"true": True, "false": False}.get(verify.lower(), verify)
        if self._login:
            self._login.set_http_session(http)
        return http

    def _connect(self, deadline: Deadline) -> Any:
        catalog, schema, *_ = [*self._parts.path, None, None]
        milliseconds = math.ceil(min(deadline.remaining, _LONGEST_SECONDS) * 1000) or 1
        return dbapi.connect(  # type: ignore[no-untyped-call]
            host=self._root,
            user=self._user,
            catalog=catalog,
            schema=schema,
            http_session=self._http(deadline),
            source="tabulite",
            timezone="UTC",
            session_properties={"query_max_run_time": f"{milliseconds}ms"},
            legacy_primitive_types=True,
            legacy_prepared_statements=False,
        )

    def stop(self, query_id: str, seconds: float = _STOP_SECONDS) -> None:
        """If the server cannot be told, the query's own deadline still ends it."""
        with suppress(OSError, ValueError, TabuliteError), self._http(Deadline(seconds)) as http:
            http.delete(f"{self._root}/v1/query/{quote(query_id, safe='')}", headers={"X-Trino-User": self._user})

    @contextmanager
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS, most_rows: int | None = None
    ) -> Iterator[Running]:
        """The SQL is never wrapped in a LIMIT, since Trino drops a subquery's ORDER BY."""
        deadline.check()
        sql, values = self.positional(sql, parameters, lambda _: "?")
        latest: dict[str, Any] = {}

        def note(stats: dict[str, Any]) -> None:
            """Called with each response. Trino starts work only at the request that follows the first."""
            latest.update(stats)
            UNFINISHED.add(stats["queryId"], self.address.name)

        with self._explaining(deadline):
            db = self._connect(deadline)
        try:
            with self._explaining(deadline):
                cursor = db.cursor(stats_callback=note).execute(sql, values or None)
                columns = cursor._query.columns  # `description` leaves out the parts of nested types.
                names = [column["name"] for column in columns]
                kinds = [kind_of(column["typeSignature"]) for column in columns]
            yield Running(names, [kind.name for kind in kinds], self._rows(cursor, kinds, deadline))
        finally:
            db.close()
            if latest:
                if latest.get("state") != "FINISHED":
                    self.stop(latest["queryId"], min(deadline.remaining + SILENCE_SECONDS / 2, _STOP_SECONDS))
                UNFINISHED.remove(latest["queryId"])

    def _rows(self, cursor: Any, kinds: list[Kind], deadline: Deadline) -> Iterator[Row]:
        readers = [(index, kind.convert) for index, kind in enumerate(kinds) if kind.convert]
        with self._explaining(deadline):
            for row in cursor:
                for index, read in readers:
                    if row[index] is not None:
                        row[index] = read(row[index])
                yield tuple(row)

    @contextmanager
    def _explaining(self, deadline: Deadline) -> Iterator[None]:
        try:
            yield
        except exceptions.TrinoQueryError as error:
            raise self._explained(error, deadline) from None
        except (exceptions.Error, exceptions.HttpError, OSError) as error:
            raise self.unreachable(error) from None
        except (ValueError, KeyError, TypeError):
            raise self.unreachable("what answered does not speak Trino's protocol") from None

    def _explained(self, error: exceptions.TrinoQueryError, deadline: Deadline) -> TabuliteError:
        name = error.error_name or ""
        if name == "EXCEEDED_TIME_LIMIT":
            return timeout_error(deadline.seconds)
        if name.startswith("EXCEEDED_"):
            return self.rejected("limit_exceeded", error.message)
        if error.error_type != "USER_ERROR" or name in _INTERRUPTIONS:
            return self.unreachable(error.message)
        return self.rejected(_CODES.get(name, "sql_error"), error.message, is_denied=name == "PERMISSION_DENIED")
