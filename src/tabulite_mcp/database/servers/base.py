"""What every kind of server offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from tabulite_mcp.common.addresses import TITLES, Address
from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import ErrorCode, TabuliteError
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.sqltext import token_matches
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters, Row

# How long past a deadline a server may stay silent before it counts as hung. A worker is killed after one second.
SILENCE_SECONDS = 0.5
_ADVICE: dict[ErrorCode, str] = {
    "unknown_table": "list_tables({}) lists the tables.",
    "unknown_column": "profile_table(table, {}) lists a table's columns.",
    "read_only": "SQL here is one read-only SELECT.",
    "limit_exceeded": "Filter or aggregate earlier.",
}
_WHEN_DENIED = "This login lacks the permission. Use what list_tables({}) shows, or ask the user to have it granted."


@dataclass(frozen=True)
class Running:
    """A query's result. Its cells are as DuckDB's would be: exact numbers, and dates and times as ISO text."""

    columns: list[str]
    types: list[str]  # DuckDB's name for each column's type. A bare DECIMAL has no fixed scale.
    rows: Iterator[Row]


class Server(ABC):
    """One call's connection. It runs whatever it is given, so a caller's SQL must pass `gate.judge` first."""

    def __init__(self, address: Address) -> None:
        self.address = address

    @abstractmethod
    def run(
        self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS, most_rows: int | None = None
    ) -> AbstractContextManager[Running]:
        """Run one query, which the server stops at the deadline, and we at the end of the block.

        `parameters` are the values of its `:name` placeholders. No more than `most_rows` will be read. Every failure
        is a `TabuliteError` without the address's secrets, and leaves the connection usable.
        """

    @abstractmethod
    def close(self) -> None: ...

    def fetch(self, sql: str, deadline: Deadline, parameters: Parameters = NO_PARAMETERS) -> list[Row]:
        """All rows of a small result of our own SQL."""
        with self.run(sql, deadline, parameters) as running:
            return list(running.rows)

    def error(self, code: ErrorCode, message: str) -> TabuliteError:
        return TabuliteError(code, shorten(self.address.hide_secrets(message), 900))

    def unreachable(self, reason: object) -> TabuliteError:
        why = self._in_short(reason)
        advice = "Try again; if it persists, ask the user to check the server. Local tables still work."
        return self.error("connection_failed", f"The connection {self.address.name} failed: {why}. {advice}")

    def login_refused(self, reason: object) -> TabuliteError:
        why = self._in_short(reason)
        advice = "Ask the user to check the login in its URL. Local tables still work."
        return self.error("invalid_setting", f"The connection {self.address.name} was refused: {why}. {advice}")

    def _in_short(self, reason: object) -> str:
        return shorten(" ".join(self.address.hide_secrets(str(reason)).split()), 400).rstrip(".")

    def rejected(self, code: ErrorCode, message: str, is_denied: bool = False) -> TabuliteError:
        """The server's own objection to a query, and what to do about it."""
        advice = _WHEN_DENIED if is_denied else _ADVICE.get(code, "")
        said = shorten(self.address.hide_secrets(message), 600).rstrip(".")
        where = f'connection="{self.address.name}"'
        return TabuliteError(code, f"{TITLES[self.address.engine]}: {said}. {advice.format(where)}".rstrip())

    def positional(self, sql: str, parameters: Parameters, mark: Callable[[int], str]) -> tuple[str, list[Any]]:
        """The SQL with the `mark` of a number for each `:name`, and the values in that order.

        A server cannot tell the type of a NULL, or of a value in `:name IS NULL`, so those are settled here.
        """
        matches = token_matches(sql, self.address.dialect) if parameters else []
        words = ["", *(match[0] for match in matches), "", "", ""]
        pieces, values, position = [], list[Any](), 0
        for index, match in enumerate(matches):
            before, word, name, after = words[index : index + 4]
            if word == ":" != before and name in parameters and matches[index + 1].start() == match.end():
                if parameters[name] is None:
                    written = "NULL"
                elif after.lower() == "is" and words[index + 4].lower() in ("null", "not"):
                    written = "1"
                else:
                    values.append(parameters[name])
                    written = mark(len(values))
                pieces += [sql[position : match.start()], written]
                position = matches[index + 1].end()
        return "".join([*pieces, sql[position:]]), values


def timestamp_text(text: str) -> str:
    """A server's timestamp as TRY_DATETIME writes it: with six digits of a fraction, or with none."""
    whole, _, fraction = text.partition(".")
    if not fraction.isdecimal() or len(fraction.rstrip("0")) > 6:
        return text
    return f"{whole}.{fraction[:6]:0<6}" if int(fraction) else whole
