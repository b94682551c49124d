"""Spells out the TRY_* casts in SQL for a server. All else stays as the caller wrote it."""

import re
from dataclasses import dataclass, field
from functools import partial

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.casting.dialects import SERVERS
from tabulite_mcp.casting.typed import cast_of_any_type
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name, identifier, token_matches

_AFTER_SELECT_LIST = {"from", "where", "group", "having", "window", "order", "limit", "offset", "fetch"}
_AFTER_SELECT_LIST |= {"union", "intersect", "except"}
_STRING = re.compile("'(?:[^']|'')*'")
_MOST_CHARACTERS = 10_000_000


@dataclass
class _Bracket:
    """An open parenthesis or square bracket, or the statement itself. Positions count tokens."""

    start: int
    commas: list[int] = field(default_factory=list)
    item: int | None = None  # Where the current item of its select list starts. None outside that list.


@dataclass(frozen=True)
class _Edit:
    """What replaces the characters from `start` up to `end`."""

    start: int
    end: int
    sql: str


def expand_casts(sql: str, dialect: str) -> str:
    """A cast that is a whole result column, and has no alias, is named as it was written."""
    if "try_" not in fold_name(sql):
        return sql
    tokens = token_matches(sql, dialect)
    words = [*(fold_name(token[0]) for token in tokens), "", ""]  # Both ends have empty neighbours.
    brackets, edits, length = [_Bracket(-1)], list[_Edit](), len(sql)
    for at, word in enumerate(words):
        if word in ("(", "["):
            brackets.append(_Bracket(at))
        elif word in (")", "]") and len(brackets) > 1:
            closed = brackets.pop()
            name, outer = closed.start - 1, brackets[-1]
            if words[name] == "on" and outer.item == name:  # DISTINCT ON (…)
                outer.item = at + 1
            elif words[name] in FUNCTIONS and words[name + 1] + word == "()" and words[name - 1] not in (".", "as"):
                start, end = tokens[name].start(), tokens[at].end()
                inner = []
                while edits and edits[-1].start > start:
                    inner.append(edits.pop())
                call = _expanded(sql, tokens[name : at + 1], [comma - name for comma in closed.commas], inner, dialect)
                if outer.item == name and words[at + 1] in {",", ")", ";", "", *_AFTER_SELECT_LIST}:
                    call += f" AS {identifier(' '.join(sql[start:end].split()))}"
                edits.append(_Edit(start, end, call))
                length += len(call) - sum(len(edit.sql) for edit in inner)
                if length > _MOST_CHARACTERS:
                    raise TabuliteError("sql_error", "The casts make this query too long for a server. Use fewer.")
        else:
            _follow(brackets[-1], words, at)
    return _edited(sql, 0, len(sql), edits)


def _follow(bracket: _Bracket, words: list[str], at: int) -> None:
    """Note the commas, and where the items of a select list start."""
    word, before = words[at], words[at - 1]
    if word == ",":
        bracket.commas.append(at)
        if bracket.item is not None:
            bracket.item = at + 1
    elif before in (".", "as"):  # A name, though it may look like a keyword.
        return
    elif word == "select" or (before == "select" and word in ("distinct", "all")):
        bracket.item = at + 1
    elif word in _AFTER_SELECT_LIST and before not in ("distinct", "within"):  # IS DISTINCT FROM, WITHIN GROUP
        bracket.item = None


def _expanded(sql: str, call: list[re.Match[str]], commas: list[int], inner: list[_Edit], dialect: str) -> str:
    """`call` is the tokens from a cast's name to its closing parenthesis, and `inner` the casts within, last first."""
    name, operand_end = call[0][0].upper(), commas[0] if commas else len(call) - 1
    operand, rest = call[2:operand_end], [token[0] for token in call[operand_end + 1 : -1]]
    if not operand or (commas and not (len(rest) == 1 and _STRING.fullmatch(rest[0]))):
        raise TabuliteError(
            "sql_error", f"{name} takes a value and, optionally, a format as a string literal: {name}(x, 'format')."
        )
    cast = Cast(FUNCTIONS[name.lower()], rest[0][1:-1].replace("''", "'") if rest else None)
    value = _edited(sql, operand[0].start(), operand[-1].end(), inner[::-1])
    return f"({SERVERS[dialect].with_operand(value, partial(cast_of_any_type, cast, dialect), bool(inner))})"


def _edited(sql: str, start: int, end: int, edits: list[_Edit]) -> str:
    pieces = []
    for edit in edits:
        pieces += [sql[start : edit.start], edit.sql]
        start = edit.end
    return "".join([*pieces, sql[start:end]])
