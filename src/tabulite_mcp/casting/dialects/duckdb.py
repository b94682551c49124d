"""DuckDB's primitives."""

import re

from tabulite_mcp.casting.dialects.base import Body, Dialect, GroupsBody
from tabulite_mcp.common.sqltext import literal

_SURELY_FINITE = r"-?[0-9]{1,20}(?:\.[0-9]*)?"  # Testing any other for overflow makes DuckDB convert it twice.


class Duckdb(Dialect):
    def pattern(self, pattern: str) -> str:
        return literal(pattern)

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_full_match({text}, {literal(pattern)})"

    def contains(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {literal(pattern)})"

    def let(self, value: str, name: str, body: Body) -> str:
        return f"list_transform([{value}], lambda {name}: {body(name)})[1]"

    def with_groups(self, text: str, pattern: str, body: GroupsBody) -> str:
        names = list(re.compile(pattern).groupindex)
        found = f"regexp_extract({text}, {literal(f'^(?:{pattern})$')}, {names})"
        return self.let(found, "_parts", lambda parts: body({name: f"{parts}['{name}']" for name in names}))

    def if_groups(self, text: str, pattern: str, body: GroupsBody, in_turn: bool) -> str:
        """Text that does not fit has empty groups, so the pattern need run only once."""
        return self.with_groups(text, pattern, body)

    def integer(self, digits: str, source: str) -> str:
        return f"TRY_CAST({digits} AS BIGINT)"

    def real(self, digits: str, source: str) -> str:
        value = f"TRY_CAST({digits} AS DOUBLE)"
        return f"CASE WHEN isfinite({value}) THEN {value} END"

    def shortcut(self, text: str, kind: str) -> tuple[str, str] | None:
        return (self.matches(text, _SURELY_FINITE), self.short_real(text)) if kind == "REAL" else None

    def iso_date(self, text: str) -> str:
        return f"TRY_CAST({text} AS DATE)"

    def iso_moment(self, text: str) -> str:
        return f"TRY_CAST({text} AS TIMESTAMP)"

    def moment(self, year: str, month: str, day: str, time: list[str]) -> str:
        return f"TRY_CAST(concat({year}, '-', {month}, '-', {day}, ' ', {', '.join(time)}) AS TIMESTAMP)"

    def add_seconds(self, moment: str, seconds: str) -> str:
        return f"({moment} + to_seconds({seconds}))"
