"""PostgreSQL's primitives.

It has no cast that gives NULL, so a test stands before each conversion. The tests use only immutable functions: the
planner then settles them for a constant, and drops the conversion that would raise before it tries to fold it.

Nor can it name a value, except in a subquery. That would forbid a parallel scan, and hide the value from GROUP BY,
aggregates and windows. So values are repeated.
"""

import re
from collections.abc import Iterator

from tabulite_mcp.casting.dialects.base import Body, GroupsBody, ServerDialect, without_names
from tabulite_mcp.common.sqltext import literal

_PADDING = "' \t'"
_MISSING_DAYS = "'02-29', '02-30', '02-31', '04-31', '06-31', '09-31', '11-31'"
_LEAP_DAY = "(?:(?:0[48]|[2468][048]|[13579][26])(?:00)?)-02-29"
# A double is 0 below the first and infinite from the second. PostgreSQL raises for both.
_DOUBLE_RANGE = "ARRAY[2.47032822920623272088284396435e-324, 2::numeric ^ 1024 - 2::numeric ^ 970]"
_MOST_DIGITS = 12_000  # More than a four-digit exponent can bring into that range, and fewer than a numeric holds.
_SURE_DAY = "[12][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30))"
_CLOCK = r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?"
# What its own conversions read as we do, and never refuse: a pattern, a length and the conversion.
_SHORTCUTS = {
    "INTEGER": ("-?[0-9]+", 18, "bigint"),
    "REAL": (r"-?[0-9]+\.?[0-9]*", 200, "float8"),
    "DATE": (_SURE_DAY, 10, "date"),
    "DATETIME": (f"{_SURE_DAY}{_CLOCK}(?:Z|[+-](?:0[0-9]|1[0-4]):?[0-5][0-9])?", 32, "timestamptz AT TIME ZONE 'UTC'"),
}
_PATTERN_TOKEN = re.compile(r"\\.|\[[^\]]*\]|\(\?P<(\w+)>|[()]")
_MOST_REPEATED = 60_000  # Characters of a cast that holds another.


class Postgres(ServerDialect):
    float_types = ("real", "double precision")
    decimal_types = ("numeric",)
    moment_types = ("date", "timestamp", "timestamptz")

    def pattern(self, pattern: str) -> str:
        return literal(without_names(pattern))

    def matches(self, text: str, pattern: str) -> str:
        return self.contains(text, f"^(?:{pattern})$")

    def contains(self, text: str, pattern: str) -> str:
        return f"({text}) ~ {self.pattern(pattern)}"

    def find(self, text: str, pattern: str) -> str:
        return f"substring({text}, {self.pattern(pattern)})"

    def joined(self, texts: list[str]) -> str:
        return f"({' || '.join(texts)})"  # `concat` is not immutable.

    def in_capitals(self, text: str, table: dict[int, int]) -> str:
        """Its `upper` depends on the collation."""
        small, capital = (literal("".join(map(chr, letters))) for letters in (table, table.values()))
        return f"translate({text}, {small}, {capital})"

    def let(self, value: str, name: str, body: Body) -> str:
        return body(f"({value})")

    def with_groups(self, text: str, pattern: str, body: GroupsBody) -> str:
        found = f"(regexp_match({text}, {self.pattern(f'^(?:{pattern})$')}))"
        return body({name: f"coalesce({found}[{at}], '')" for name, at in re.compile(pattern).groupindex.items()})

    def if_groups(self, text: str, pattern: str, body: GroupsBody, in_turn: bool) -> str:
        """Two patterns without groups take a small part of the time of one with groups."""
        if not in_turn:
            return super().if_groups(text, pattern, body, in_turn)
        groups = {}
        for name, before, own in _groups_in_turn(pattern):
            rest = f"substr({text}, length({self.find(text, f'^(?:{before})')}) + 1)"
            groups[name] = f"coalesce({self.find(rest, f'^(?:{own})')}, '')"
        return self.when_matches(text, pattern, body(groups))

    def integer(self, digits: str, source: str) -> str:
        whole = f"split_part({digits}, '.', 1)"
        return (
            f"CASE WHEN octet_length({source}) < 19 THEN {whole}::bigint"
            f" WHEN {self.contains(whole, '[1-9][0-9]{19}')} THEN NULL"
            f" WHEN {whole}::numeric <@ numrange({-(2**63)}, {2**63}) THEN {whole}::bigint END"
        )

    def real(self, digits: str, source: str) -> str:
        mantissa = f"left('0' || ltrim({self.find(digits, '[0-9.]+')}, '0'), {_MOST_DIGITS})::numeric"
        scale = f"('1' || coalesce({self.find(digits, '[eE].[0-9]*')}, ''))::numeric"
        is_modest = f"octet_length({source}) < 200 AND NOT {self.contains(source, '[eE][+-]?[0-9]{3}')}"
        return (
            f"CASE CASE WHEN {is_modest} THEN 1 ELSE width_bucket({mantissa} * {scale}, {_DOUBLE_RANGE}) END"
            f" WHEN 0 THEN 0 WHEN 1 THEN ({digits})::float8 END"
        )

    def short_real(self, digits: str) -> str:
        return f"({digits})::float8"

    def shortcut(self, text: str, kind: str) -> tuple[str, str]:
        pattern, longest, conversion = _SHORTCUTS[kind]
        return f"octet_length({text}) <= {longest} AND {self.matches(text, pattern)}", f"(({text})::{conversion})"

    def iso_date(self, text: str) -> str:
        return self._if_day_exists(f"ltrim({text}, {_PADDING})", f"({text})::date")

    def iso_moment(self, text: str) -> str:
        return self._if_day_exists(text, f"({text})::timestamp")

    def _if_day_exists(self, text: str, value: str) -> str:
        is_leap_day = self.contains(text, _LEAP_DAY)
        return f"CASE WHEN substr({text}, 6, 5) NOT IN ({_MISSING_DAYS}) OR {is_leap_day} THEN {value} END"

    def moment(self, year: str, month: str, day: str, time: list[str]) -> str:
        first, days = f"make_date(({year})::int, ({month})::int, 1)", f"({day})::int"
        last = f"extract(day FROM {first} + interval '1 month -1 day')"
        clock = f"{self.joined(time)}::time"
        return f"CASE WHEN {days} <= 28 OR {days} <= {last} THEN {first} + ({days} - 1) + {clock} END"

    def add_seconds(self, moment: str, seconds: str) -> str:
        return f"({moment} + ({seconds}) * interval '1 second')"

    def text(self, value: str) -> str:
        return f'({value})::text COLLATE "C"'  # Patterns are refused under a collation that ignores case.

    def has_type(self, value: str, types: tuple[str, ...]) -> str:
        return f"pg_typeof(CASE WHEN false THEN {value} END) = ANY('{{{','.join(types)}}}'::regtype[])"

    def written_out(self, text: str) -> str:
        """Only from 1e+15 up does a double have a positive exponent."""
        large = self.find(text, r"^-?[0-9](?:\.[0-9]{1,17})?e\+1[0-9]$")
        return self.remove(f"coalesce({large}::numeric::text, {text})", r"\.0*$")

    def own_moment(self, text: str) -> str:
        """The session's zone is UTC. The test leaves out infinity and the years before 1 and after 9999."""
        return f"CASE WHEN substr({text}, 5, 1) = '-' AND right({text}, 1) <> 'C' THEN ({text})::timestamp END"

    def with_operand(self, operand: str, body: Body, holds_cast: bool) -> str:
        """A long nest needs the subquery after all. In its FROM, a window or `count(*)` is refused, not misread."""
        if len(repeated := body(operand)) <= _MOST_REPEATED or not holds_cast:
            return repeated
        return f"(SELECT {body('_operand')} FROM unnest(ARRAY[{operand}]) AS _cast(_operand))"


def _groups_in_turn(pattern: str) -> Iterator[tuple[str, str, str]]:
    """Each group's name, a pattern without groups for all that precedes it, and its own pattern."""
    opened = []
    for token in _PATTERN_TOKEN.finditer(pattern):
        if token[0][0] == "(":
            opened.append(token)
        elif token[0] == ")" and (group := opened.pop())[1]:
            before = without_names(pattern[: group.start()], "(?:") + ")" * len(opened)
            yield group[1], before, pattern[group.end() : token.start()]
