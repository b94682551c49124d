"""A database server's own dialect: the caller's SQL runs there as written, with our casts spelled out."""

from contextlib import AbstractContextManager, nullcontext

from tabulite_mcp.database.servers import gate
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Parameters
from tabulite_mcp.query.engines.base import Answer, Consumer, Rows, Statement, T
from tabulite_mcp.query.engines.expansion import expand_casts
from tabulite_mcp.specs.records import Table


class RemoteEngine:
    def __init__(self, session: Session, connection: str) -> None:
        self._session, self.server = session, session.server(connection)
        self.dialect = self.server.address.dialect

    def judge(self, sql: str, parameters: Parameters) -> list[str]:
        gate.judge(sql, self.dialect)
        return []

    def reading(self, names: list[str]) -> AbstractContextManager[list[Table]]:
        return nullcontext([])

    def profile(self, name: str, *more_parts: str) -> Table | None:
        """The checks look tables up after the query, and only if they need to."""
        return None

    def run(self, statement: Statement, consume: Consumer[T]) -> Answer[T]:
        sql = expand_casts(statement.sql, self.dialect)
        with self.server.run(sql, self._session.deadline, statement.parameters, statement.most_rows) as running:
            value = consume(Rows(statement, running.columns, running.rows, running.types))
        return Answer(value, self.server.address.engine, [])
