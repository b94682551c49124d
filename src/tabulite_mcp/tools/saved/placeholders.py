"""The `:name` placeholders of saved SQL. Only placeholders are ever written into the text, never values."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from tabulite_mcp.common.sqltext import fold_name, token_matches, tokens

_PLACEHOLDER = re.compile(r"(?<![\w:'\"`)\]]):([A-Za-z_]\w*)")  # Not DuckDB's x::INT, {key:value} or lambda x:x.
_AFTER_SORT_KEY = ("", ",", ")", ";", "asc", "desc", "limit", "having", "order")


class Placeholder(NamedTuple):
    start: int
    end: int
    name: str
    listed_in: str | None  # `in` or `not in`, if it is an item of such a list.
    is_sort_key: bool  # Whether it stands where a column's name or position would, in ORDER BY or GROUP BY.


def find(sql: str, dialect: str, declared: Collection[str]) -> list[Placeholder]:
    """The placeholders in `sql`, in order.

    Inside square brackets a colon may be a DuckDB slice, as in `items[:n]`, so only `declared` names count there.
    """
    matches, found, brackets = token_matches(sql, dialect), [], 0
    words = ["", "", *(fold_name(match[0]) for match in matches), "", "", ""]
    opened: list[str | None] = [None]
    for index, match in enumerate(matches, 2):
        if words[index] == "(":
            is_list = words[index - 1] == "in" and words[index + 1] not in ("select", "with", "from", "values")
            opened.append(("not in" if words[index - 2] == "not" else "in") if is_list else None)
        elif words[index] == ")" and len(opened) > 1:
            opened.pop()
        elif words[index] in ("[", "]"):
            brackets += 1 if words[index] == "[" else -1
        elif (name := _PLACEHOLDER.match(sql, match.start())) and (not brackets or name[1] in declared):
            is_item = not brackets and words[index - 1] in ("(", ",") and words[index + 2] in (",", ")")
            is_key = words[index - 1] == "by" and words[index + 2] in _AFTER_SORT_KEY
            found.append(Placeholder(name.start(), name.end(), name[1], opened[-1] if is_item else None, is_key))
    return found


def names_in(sql: str, dialect: str, declared: Collection[str]) -> list[str]:
    return list(dict.fromkeys(item.name for item in find(sql, dialect, declared)))


def has_other_placeholders(sql: str, dialect: str) -> bool:
    return any(token == "?" or re.match(r"\$\w+$", token) for token in tokens(sql, dialect))


def bound(sql: str, dialect: str, values: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The SQL with its engine's placeholders, and their values. A list in `IN (:name)` gets one for each item."""
    mark, pieces, position = "$" if dialect == "duckdb" else ":", [], 0
    parameters: dict[str, Any] = {}
    for start, end, name, listed_in, _ in find(sql, dialect, values):
        value = values.get(name)
        if isinstance(value, list) and listed_in:
            these = {f"_{name}_{number}": item for number, item in enumerate(value)}
        else:
            these = {name: json.dumps(value) if isinstance(value, list) and dialect == "sqlite" else value}
        parameters |= these
        pieces += [sql[position:start], ", ".join(mark + key for key in these)]
        position = end
    return "".join([*pieces, sql[position:]]), parameters
