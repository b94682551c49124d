"""The five strict casts. Each grammar is written once, and serves the profiler and every engine."""

from dataclasses import dataclass
from functools import lru_cache

from tabulite_mcp.casting import booleans, dates, durations, numbers, serials
from tabulite_mcp.casting.dialects import DUCKDB, SERVERS
from tabulite_mcp.casting.grammar import Grammar, Value
from tabulite_mcp.common.sqltext import literal

DUCKDB_TYPES = {
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
    "BOOLEAN": "BIGINT",
}
FUNCTIONS = {f"try_{name.lower()}": name for name in DUCKDB_TYPES}


@dataclass(frozen=True)
class Cast:
    """One way to read text: a logical type, in its plain form or in a named format."""

    type: str
    format: str | None = None

    @property
    def is_number(self) -> bool:
        return self.type in ("INTEGER", "REAL")

    @property
    def is_date(self) -> bool:
        return self.type in ("DATE", "DATETIME")

    @property
    def is_duration(self) -> bool:
        return self.is_number and self.format in durations.FORMATS

    @property
    def is_serial(self) -> bool:
        """Whether it reads nothing but a spreadsheet's day numbers."""
        return self.is_date and self.format in serials.FORMATS

    @property
    def ending(self) -> str:
        """What follows the digits in a number format such as `1,234.56 CR`. Empty for most."""
        return numbers.split_ending(self.format)[1] if self.is_number and self.format else ""

    @property
    def decimal_mark(self) -> str:
        """`.` or `,`. Only for casts to a number."""
        return numbers.marks(self.format)[1] if self.format and not self.is_duration else "."

    def read(self, text: str) -> Value:
        """The value of `text`, or None if this cast does not accept it."""
        return grammar(self.type, self.format).read(text)

    def duckdb(self, operand: str) -> str:
        """DuckDB SQL for the value of a VARCHAR expression."""
        return grammar(self.type, self.format).sql(DUCKDB, operand)

    def on_server(self, dialect: str, operand: str) -> str:
        """The same in `postgres` or `trino`, for an expression of text. It never raises, and repeats `operand`."""
        return grammar(self.type, self.format).sql(SERVERS[dialect], operand)

    def sql(self, operand: str) -> str:
        """The call as a user writes it, in any dialect."""
        return f"TRY_{self.type}({operand}{f', {literal(self.format)}' if self.format else ''})"


FORMATTED_REALS = [Cast("REAL", form) for form in numbers.FORMATS]


@lru_cache(maxsize=512)
def grammar(logical_type: str, format: str | None) -> Grammar:
    """The grammar of a type in a format. Raises `unknown_format` if the format is not valid."""
    if logical_type == "BOOLEAN":
        return booleans.plain() if format is None else booleans.formatted(format)
    if logical_type in ("DATE", "DATETIME"):
        with_time = logical_type == "DATETIME"
        return dates.plain(with_time) if format is None else dates.formatted(format, with_time)
    whole = logical_type == "INTEGER"
    if format in durations.FORMATS:
        return durations.formatted(format, whole)
    return numbers.plain(whole) if format is None else numbers.formatted(format, whole)
