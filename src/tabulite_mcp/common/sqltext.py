"""Quoting and lexing of SQL text. Every name or value that we put into SQL passes through here."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, count
from pathlib import Path, PurePath
from string import ascii_lowercase, ascii_uppercase

from tabulite_mcp.common.errors import TabuliteError

# One token of SQLite's SQL: white space or a comment (`skip`), a string, a quoted name, a word, or any other
# character.
_TOKEN = re.compile(
    r"""(?P<skip>\s+|--[^\n]*|/\*.*?(?:\*/|\Z))
      | '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*" | `[^`]*(?:``[^`]*)*` | \[[^\]]*\]
      | [\w$\x80-\U0010ffff]+ | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# DuckDB has no [name] or `name`, but E'escaped' and $tag$quoted$tag$ strings, and comments that nest.
_DUCKDB_TOKEN = re.compile(
    r"""(?P<skip>\s+|--[^\n\r]*) | /\* | [eE]'(?:[^'\\]|\\.|'')*+' | '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*"
      | (?P<tag>\$(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*)?\$).*?(?:(?P=tag)|\Z)
      | [\w$\x80-\U0010ffff]+ | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# PostgreSQL's are much the same. A string that goes on after a line break keeps the escapes of its first part, and a
# number ends where a word or a string begins.
_POSTGRES_TOKEN = re.compile(
    r"""(?P<skip>\s+|--[^\n\r]*) | /\* | '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*"
      | [eE]'(?:[^'\\]|\\.|''|'(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:\s|--[^\n\r]*+)*+')*+(?:'|\\?\Z)
      | (?P<tag>\$(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*)?\$).*?(?:(?P=tag)|\Z)
      | \$\d+ | \d+(?:[eE]\d+)? | (?<=\d\.)[eE]\d+ | [A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]* | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# Trino has only 'strings' and "names". Its comments do not nest, and a carriage return ends one too.
_TRINO_TOKEN = re.compile(
    r"""(?P<skip>\s+|--[^\n\r]*|/\*.*?(?:\*/|\Z))
      | '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*" | [\w\x80-\U0010ffff]+ | .""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_TOKENS = {"duckdb": _DUCKDB_TOKEN, "postgres": _POSTGRES_TOKEN, "trino": _TRINO_TOKEN}
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def duckdb_literal(text: str) -> str:
    """As `literal`, for text that may hold a NUL, which SQL source cannot."""
    if "\0" not in text:
        return literal(text)
    return "(" + " || chr(0) || ".join(map(literal, text.split("\0"))) + ")"


def duckdb_list(texts: Iterable[str]) -> str:
    return ", ".join(map(duckdb_literal, texts))


def fold_name(name: str) -> str:
    """A name in the form in which both engines compare names: ASCII letters in lower case, all others unchanged."""
    return name.translate(_ASCII_LOWER)


def numbered(name: str) -> Iterator[str]:
    """`name`, then `name_2`, `name_3` …: what to try until one is free."""
    return chain([name], (f"{name}_{number}" for number in count(2)))


def token_matches(sql: str, dialect: str = "sqlite") -> list[re.Match[str]]:
    """The tokens of SQL as regex matches, which give their positions. White space and comments are left out."""
    token = _TOKENS.get(dialect, _TOKEN)
    matches = _outside_nested_comments(sql, token) if dialect in ("duckdb", "postgres") else token.finditer(sql)
    return [match for match in matches if not match["skip"]]


def _outside_nested_comments(sql: str, token: re.Pattern[str]) -> Iterator[re.Match[str]]:
    position = 0
    while match := token.match(sql, position):
        if match[0] == "/*":
            position = _end_of_comment(sql, position)
        else:
            position = match.end()
            yield match


def _end_of_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def tokens(sql: str, dialect: str = "sqlite") -> list[str]:
    return [match[0] for match in token_matches(sql, dialect)]


def without_terminator(sql: str, dialect: str = "sqlite") -> str:
    """The statement without the semicolons and comments that follow it."""
    return sql[: max((match.end() for match in token_matches(sql, dialect) if match[0] != ";"), default=0)]


def with_backticks(sql: str) -> str:
    """The same statement with `"name"` spelled in backticks.

    SQLite reads a double-quoted name that matches no column as a string. In backticks it is an error.
    """

    def respell(match: re.Match[str]) -> str:
        token = match[0]
        if len(token) < 2 or token[0] != '"':
            return token
        return " `" + token[1:-1].replace('""', '"').replace("`", "``") + "` "

    return _TOKEN.sub(respell, sql)


def unquoted(token: str) -> str:
    """A name without its quotes: `"a b"` and `[a b]` both give `a b`."""
    if len(token) > 1 and token[0] in '"`[':
        return token[1:-1].replace(token[0] * 2, token[0]) if token[0] != "[" else token[1:-1]
    return token


def duckdb_ascii_case(function: str, operand: str) -> str:
    """SQLite's `lower` or `upper` in DuckDB, whose own also change letters beyond ASCII."""
    letters = (ascii_uppercase, ascii_lowercase) if function == "lower" else (ascii_lowercase, ascii_uppercase)
    return f"translate({operand}, '{letters[0]}', '{letters[1]}')"


def duckdb_datetime_text(operand: str) -> str:
    """A TIMESTAMP as TRY_DATETIME writes it. DuckDB's own cast drops a fraction's trailing zeros."""
    return f"replace(strftime({operand}, '%Y-%m-%d %H:%M:%S.%f'), '.000000', '')"


def enclosed(expression: str) -> str:
    """Put a caller's DuckDB expression in parentheses.

    One that would break out of them, like `1) OR (1`, is refused.
    """
    depths = list(accumulate((token == "(") - (token == ")") for token in tokens(expression, "duckdb")))
    if not depths or min(depths) < 0 or depths[-1]:
        raise TabuliteError("sql_error", f"This is not one SQL expression: {expression[:200]}. Check its parentheses.")
    return f"({expression}\n)"  # The line break ends any `--` comment in the expression.


def sqlite_uri(file: Path) -> str:
    """The file's URI for SQLite, which allows no host: a Windows share's server becomes part of the path."""
    return re.sub("^file://(?!/)", "file:////", file.as_uri())


def duckdb_can_name(file: PurePath) -> bool:
    """Whether DuckDB can be given this path.

    SQL cannot spell a path that is not UTF-8, and in a glob DuckDB takes any backslash for a separator.
    """
    return not re.search(r"[\\\ud800-\udfff]", file.as_posix())


def duckdb_path(path: str | Path) -> str:
    """One file's path as a literal. DuckDB's readers take a path for a glob, so its wildcards are escaped."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))
