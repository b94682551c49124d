"""What a dialect must be able to say. Arguments and results are SQL, except for patterns and the names of types."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

Body = Callable[[str], str]
GroupsBody = Callable[[dict[str, str]], str]


class Dialect(ABC):
    """No primitive's SQL may raise, given what its docstring asks for."""

    timestamp = "TIMESTAMP"

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Whether the whole text fits the pattern."""

    @abstractmethod
    def contains(self, text: str, pattern: str) -> str: ...

    def find(self, text: str, pattern: str) -> str:
        """The first match of a pattern without groups."""
        return f"regexp_extract({text}, {self.pattern(pattern)})"

    def remove(self, text: str, pattern: str) -> str:
        return f"regexp_replace({text}, {self.pattern(pattern)}, '', 'g')"

    def joined(self, texts: list[str]) -> str:
        """None of them is NULL."""
        return f"concat({', '.join(texts)})"

    def in_capitals(self, text: str, table: dict[int, int]) -> str:
        """`table` gives the capital of each small letter that the text may hold."""
        return f"upper({text})"

    @abstractmethod
    def pattern(self, pattern: str) -> str:
        """One of our patterns as a literal."""

    @abstractmethod
    def let(self, value: str, name: str, body: Body) -> str:
        """`body` of `value`, which is computed once if the dialect can name it."""

    @abstractmethod
    def with_groups(self, text: str, pattern: str, body: GroupsBody) -> str:
        """`body` of the named groups of a text that fits the pattern. A group that took no part is empty."""

    @abstractmethod
    def integer(self, digits: str, source: str) -> str:
        """The value of a plain integer such as ` -12.0`, or NULL past 64 bits. It was taken from the text `source`."""

    @abstractmethod
    def real(self, digits: str, source: str) -> str:
        """The value of a plain real such as ` -1.5e3`, or NULL if it overflows. It was taken from the text `source`."""

    def short_real(self, digits: str) -> str:
        """As `real`, for one that is surely in range."""
        return f"TRY_CAST({digits} AS DOUBLE)"

    @abstractmethod
    def iso_date(self, text: str) -> str:
        """The value of `2025-01-31`, which may be padded. NULL if the month has no such day."""

    @abstractmethod
    def iso_moment(self, text: str) -> str:
        """As `iso_date`, for the forms from `2025-01-31` to `2025-01-31T10:00:00.123456Z`, without padding."""

    @abstractmethod
    def moment(self, year: str, month: str, day: str, time: list[str]) -> str:
        """A timestamp from texts. The pieces of `time` join to `9:05:00.0`. NULL if the month has no such day."""

    @abstractmethod
    def add_seconds(self, moment: str, seconds: str) -> str:
        """`seconds` is a whole number, of any numeric type."""

    def when_matches(self, text: str, pattern: str, value: str) -> str:
        return f"CASE WHEN {self.matches(text, pattern)} THEN {value} END"

    def if_groups(self, text: str, pattern: str, body: GroupsBody, in_turn: bool) -> str:
        """As `with_groups`, for any text: NULL if it does not fit. `body` must give NULL if all groups are empty.

        `in_turn` promises that each group can be found without looking ahead: it is the longest match of its own
        pattern, after the longest match of what precedes it.
        """
        return self.when_matches(text, pattern, self.with_groups(text, pattern, body))

    def shortcut(self, text: str, kind: str) -> tuple[str, str] | None:
        """A quick test that passes only texts of the plain cast to `kind`, with the value of those that pass."""
        return None

    def after_shortcut(self, text: str, kind: str, general: str) -> str:
        quick = self.shortcut(text, kind)
        return f"CASE WHEN {quick[0]} THEN {quick[1]} ELSE {general} END" if quick else general


class ServerDialect(Dialect):
    """A server's columns have types, which only it knows."""

    # The server's names for its types of each kind.
    float_types: tuple[str, ...]
    decimal_types: tuple[str, ...]
    moment_types: tuple[str, ...]

    @abstractmethod
    def text(self, value: str) -> str:
        """A value of any type as text."""

    @abstractmethod
    def has_type(self, value: str, types: tuple[str, ...]) -> str:
        """Whether an expression is of one of these types. It is not evaluated."""

    @abstractmethod
    def written_out(self, text: str) -> str:
        """The `text` of a number, with `1.2E1` and `12.00` as `12`."""

    @abstractmethod
    def own_moment(self, text: str) -> str:
        """The timestamp in UTC, given the `text` of a date or a timestamp."""

    @abstractmethod
    def with_operand(self, operand: str, body: Body, holds_cast: bool) -> str:
        """`body` of a caller's expression, in a form that does not multiply the length of nested casts."""


def without_names(pattern: str, opening: str = "(") -> str:
    """The pattern without the names of its groups, which the servers cannot read."""
    return re.sub(r"(?<!\\)\(\?P<\w+>", opening, pattern)
