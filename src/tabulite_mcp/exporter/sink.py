"""`Sink`, the base class of the writers of every export format."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import dumps, json_value
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.declared import Types


@dataclass(frozen=True)
class Target:
    file: Path  # Alone in a scratch folder, which a sink may use too.
    columns: list[str]
    types: Types  # Only for the formats that have types.
    escape_formulas: bool


class Sink(ABC):
    """Writes one export file. If an engine fails part-way, a new sink starts over on the same target."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.escaped = 0
        self.notes: list[str] = []
        self.warnings: list[Notice] = []

    @abstractmethod
    def write(self, batch: Sequence[Row]) -> int:
        """Write a batch of rows. Returns roughly their size in bytes, and never 0."""

    def end(self) -> None:  # noqa: B027
        """Called after the last row, while the sink's files are still open."""

    def finish(self, session: Session) -> None:  # noqa: B027
        """Called after the query has ended and the files are closed. It may run queries of its own."""


def as_text(cell: Any) -> str:
    """A non-NULL value as text. A decimal keeps all its digits."""
    if isinstance(cell, Decimal):
        return format(cell, "f")
    value = json_value(cell)
    return value if isinstance(value, str) else dumps(value)


def as_datetime(cell: Any, with_time: bool) -> datetime.datetime | None:
    """The cell as a datetime, if it is text in exactly the form that TRY_DATE (or TRY_DATETIME, `with_time`) gives."""
    if type(cell) is str and len(cell) in ((10, 19, 26) if with_time else (10,)):
        try:
            moment = datetime.datetime.fromisoformat(cell)
        except ValueError:
            return None
        if moment.tzinfo is None and str(moment).startswith(cell):
            return moment
    return None


def as_moment(cell: str, with_time: bool) -> datetime.datetime | None:
    """Like `as_datetime`, but it also takes DuckDB's forms: a short fraction of a second, and UTC's offset."""
    return as_datetime(cell.removesuffix("+00").ljust(26 if "." in cell else 0, "0"), with_time)


def plain_type(kind: str | None) -> str:
    """A declared type without its precision or zone: TIMESTAMP for every kind of timestamp. Empty if it is unknown."""
    return (kind or "").partition("_")[0].removesuffix(" WITH TIME ZONE")
