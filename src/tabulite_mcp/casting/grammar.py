"""What every cast is made of: one pattern, read by Python for SQLite and by SQL for the other engines.

Patterns keep to the syntax that Python, DuckDB, PostgreSQL and Trino read alike, and to forms that do not
backtrack, since a cell may be megabytes long.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from tabulite_mcp.casting.dialects import Dialect

Value = int | float | str | None

PLAIN_PAD = "[ \t]*"
SPACE = "[ \t\u00a0\u2009\u202f]"  # Also the no-break and thin spaces that group digits.


@dataclass(frozen=True)
class Grammar:
    """One cast, implemented twice. Both must give the same value, or None and NULL, for any text."""

    read: Callable[[str], Value]
    sql: Callable[[Dialect, str], str]  # From an expression of text to the expression of its value.


def first_of(grammars: list[Grammar]) -> Grammar:
    """The value that the first of `grammars` to read a text gives."""
    return Grammar(
        lambda text: next((value for one in grammars if (value := one.read(text)) is not None), None),
        lambda dialect, operand: f"coalesce({', '.join(one.sql(dialect, operand) for one in grammars)})",
    )


def escaped(text: str) -> str:
    """As `re.escape`, but only for the characters that are special in every engine."""
    return "".join(f"\\{char}" if char in r"\.^$*+?()[]{}|" else char for char in text)


def without_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def any_case(word: str) -> str:
    """A pattern for `word` in either case. The engines' own case flags differ beyond ASCII."""
    return "".join(
        f"[{char.lower()}{char.upper()}]" if char.isalpha() and len(char.upper()) == 1 else escaped(char)
        for char in word
    )
