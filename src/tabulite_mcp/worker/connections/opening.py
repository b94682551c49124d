"""Opening a named connection, read-only and for one call, so that its owner can still write to it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from tabulite_mcp.common.addresses import expanded, hidden
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import identifier, literal, sqlite_uri
from tabulite_mcp.common.workspace import scratch
from tabulite_mcp.database.servers import require_client
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.engines.base import Engine
from tabulite_mcp.query.engines.duckdb import DuckdbEngine
from tabulite_mcp.query.engines.remote import RemoteEngine
from tabulite_mcp.query.engines.sqlite import SqliteFile
from tabulite_mcp.security import split_pattern
from tabulite_mcp.specs.connections import Connection
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.requests import NamedConnection
from tabulite_mcp.worker.connections import remote
from tabulite_mcp.worker.connections.files import VIEW, SourceFiles

_MAIN = "connection"


class Connector:
    def __init__(self, connection: NamedConnection) -> None:
        self.name, self._folder, self.declared = connection.name, connection.folder, Connection(**connection.declared)

    def check(self, session: Session) -> None:
        """Raise for any fault that shows without the network, and without a lock that the owner may hold."""
        with self._hiding_secrets():
            path = expanded(self.declared.path)
            storage = self._storage()
            if self.declared.url:
                require_client(session.config.connections[self.name])
            elif self._is_remote():
                remote.require_support(path, storage)
            elif self.declared.kind == "files":
                SourceFiles(session, *self._split(path))
            elif self.declared.kind == "sqlite":
                with self.opened(session):
                    pass
            else:
                self._databases()

    @contextmanager
    def opened(self, session: Session) -> Iterator[Engine]:
        with self._hiding_secrets():
            path = expanded(self.declared.path)
            if self.declared.url:
                yield RemoteEngine(session, self.name)
            elif self._is_remote():
                with scratch(session.workspace.temporary) as folder:
                    yield SourceFiles(session, folder, remote.fetch(path, self._storage(), folder, session.deadline))
            elif self.declared.kind == "files":
                yield SourceFiles(session, *self._split(path))
            elif self.declared.kind == "duckdb":
                yield _DuckdbFiles(session, self._databases(), self.declared.setup or [])
            else:
                files = self._databases()
                with session.other_database(files.pop(_MAIN), lambda db: self._set_up(db, files)) as database:
                    yield SqliteFile(session, database)

    @property
    def columns_sql(self) -> str:
        """Lists each column of each table, as the table's name, its own, and its type. Not for a server."""
        if self.declared.kind == "files":
            return f"SELECT '{VIEW}', column_name, column_type FROM (DESCRIBE {VIEW})"
        if self.declared.kind == "duckdb":
            return (
                f"SELECT concat_ws('.', nullif(nullif(table_catalog, '{_MAIN}'), 'temp'), "
                "nullif(table_schema, 'main'), table_name), column_name, data_type FROM information_schema.columns "
                "ORDER BY 1, ordinal_position"
            )
        prefixes = {"main": "", "temp": ""} | {name: f"{name}." for name in self.declared.attach}
        return " UNION ALL ".join(
            f"SELECT {literal(prefix)} || m.name, c.name, c.type FROM {identifier(schema)}.sqlite_master m, "
            f"pragma_table_info(m.name, {literal(schema)}) c WHERE m.type IN ('table', 'view') "
            "AND m.name NOT GLOB 'sqlite_*'"
            for schema, prefix in prefixes.items()
        )

    def _is_remote(self) -> bool:
        if "://" not in expanded(self.declared.path):
            return False
        if not self.declared.external_access or self.declared.kind != "files":
            message = "A remote path needs external_access = true on its connection, and must name data files."
            raise TabuliteError("path_not_allowed", message)
        return True

    def _storage(self) -> dict[str, Any]:
        return {
            key: expanded(value) if isinstance(value, str) else value for key, value in self.declared.storage.items()
        }

    def _local(self, path: str) -> Path:
        return self._folder / Path(path).expanduser()

    def _split(self, path: str) -> tuple[Path, str]:
        return split_pattern(self._local(path))

    def _databases(self) -> dict[str, Path]:
        files = {
            name: self._local(expanded(path))
            for name, path in ({_MAIN: self.declared.path} | self.declared.attach).items()
        }
        for file in files.values():
            if not file.is_file():
                raise TabuliteError("connection_failed", f"The file '{file.name}' of {self.name} is not there.")
        return {name: file.resolve() for name, file in files.items()}

    def _set_up(self, db: sqlite3.Connection, attached: dict[str, Path]) -> None:
        db.execute("PRAGMA query_only = OFF")  # For temporary objects. The files themselves are opened read-only.
        for name, file in attached.items():
            db.execute(f"ATTACH ? AS {identifier(name)}", [f"{sqlite_uri(file)}?mode=ro"])
        for statement in self.declared.setup or ():
            db.execute(statement)
        db.execute("PRAGMA query_only = ON")

    @contextmanager
    def _hiding_secrets(self) -> Iterator[None]:
        """Every failure leaves here as our own error, without the secrets, so that nothing logs them."""
        try:
            yield
        except (MemoryError, duckdb.OutOfMemoryException):
            raise
        except Exception as error:
            code: ErrorCode = "connection_failed"
            text = f"The connection {self.name} failed: {type(error).__name__}: {error}"
            if isinstance(error, TabuliteError):
                code, text = error.code, error.message
            text = hidden(text, map(os.environ.get, self.declared.variables))
            raise TabuliteError(code, shorten(text, 600)) from None


class _DuckdbFiles(DuckdbEngine):
    def __init__(self, session: Session, files: dict[str, Path], setup: list[str]) -> None:
        super().__init__(session)
        self._files, self._setup = files, setup

    def require_tables(self, names: list[str]) -> list[str]:
        return []  # The SQL is the databases' owner's, and may name any of their tables.

    @contextmanager
    def opened(self, tables: list[Table]) -> Iterator[dict[str, str]]:
        session = self.session
        with session.columnar.afresh():
            with session.columnar.using([], session.deadline) as duck:
                for name, file in self._files.items():
                    duck.execute(f"ATTACH {literal(str(file))} AS {identifier(name)} (READ_ONLY, TYPE duckdb)")
                duck.execute(f"USE {identifier(_MAIN)}")
            with session.columnar.using([], session.deadline, sealed=True) as duck:
                for statement in self._setup:
                    duck.execute(statement)
            yield {}
