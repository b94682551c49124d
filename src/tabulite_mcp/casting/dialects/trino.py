"""Trino's primitives. Its `try_cast` accepts more than we do, so it is given only text that fits a pattern."""

import re

from tabulite_mcp.casting.dialects.base import Body, GroupsBody, ServerDialect, without_names
from tabulite_mcp.common.sqltext import literal

_COLUMN = re.compile(r'(?:\w+|"[^"]*")(?:\.(?:\w+|"[^"]*"))*')


class Trino(ServerDialect):
    timestamp = "TIMESTAMP(6)"
    float_types = ("real", "double")
    decimal_types = ("decimal",)
    moment_types = ("date", "timestamp", "timestamp with time zone")

    def pattern(self, pattern: str) -> str:
        return literal(without_names(pattern))

    def matches(self, text: str, pattern: str) -> str:
        return self.contains(text, _whole(pattern))

    def contains(self, text: str, pattern: str) -> str:
        return f"regexp_like({text}, {self.pattern(pattern)})"

    def remove(self, text: str, pattern: str) -> str:
        return f"regexp_replace({text}, {self.pattern(pattern)})"

    def let(self, value: str, name: str, body: Body) -> str:
        return f"transform(ARRAY[{value}], {name} -> {body(name)})[1]"

    def with_groups(self, text: str, pattern: str, body: GroupsBody) -> str:
        """One replacement gives all the groups, none of which can hold a bar."""
        groups = re.compile(pattern).groupindex
        joined = "|".join(f"${number}" for number in groups.values())
        found = f"split(regexp_replace({text}, {self.pattern(_whole(pattern))}, '{joined}'), '|')"
        return self.let(found, "_parts", lambda parts: body({name: f"{parts}[{at}]" for name, at in groups.items()}))

    def integer(self, digits: str, source: str) -> str:
        return f"try_cast(split_part(trim({digits}), '.', 1) AS BIGINT)"

    def real(self, digits: str, source: str) -> str:
        return f"nullif(nullif(try_cast({digits} AS DOUBLE), infinity()), -infinity())"

    def iso_date(self, text: str) -> str:
        return f"try_cast(trim({text}) AS DATE)"

    def iso_moment(self, text: str) -> str:
        return f"try_cast(replace(replace({text}, 'T', ' '), 'Z') AS TIMESTAMP(6))"

    def moment(self, year: str, month: str, day: str, time: list[str]) -> str:
        return f"try_cast(concat({year}, '-', {month}, '-', {day}, ' ', {', '.join(time)}) AS TIMESTAMP(6))"

    def add_seconds(self, moment: str, seconds: str) -> str:
        return f"({moment} + CAST({seconds} AS BIGINT) * INTERVAL '1' SECOND)"

    def text(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR)"

    def has_type(self, value: str, types: tuple[str, ...]) -> str:
        name = self.remove(f"typeof(CASE WHEN false THEN {value} END)", r"\(.*\)")
        return f"{name} IN ({', '.join(map(literal, types))})"

    def written_out(self, text: str) -> str:
        """Every double has an exponent. A negative one stays, since a decimal could round the number to 0."""
        decimal = f"CAST(try_cast({text} AS DECIMAL(38, 19)) AS VARCHAR)"
        return self.remove(f"IF({self.contains(text, 'E[0-9]')}, {decimal}, {text})", r"\.0*$")

    def own_moment(self, text: str) -> str:
        """Digits beyond microseconds are dropped, where Trino would round them."""
        cut = self.remove(text, r"(?<=\.[0-9]{6})[0-9]+")
        return f"CAST(try_cast({cut} AS TIMESTAMP(6) WITH TIME ZONE) AT TIME ZONE 'UTC' AS TIMESTAMP(6))"

    def with_operand(self, operand: str, body: Body, holds_cast: bool) -> str:
        return body(operand) if _COLUMN.fullmatch(operand) else self.let(operand, "_operand", body)


def _whole(pattern: str) -> str:
    return rf"\A(?:{pattern})\z"  # `$` would also match before a final line break.
