"""The `:name` placeholders of saved SQL. Only placeholders are ever written into the text, never values."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tabulite_mcp.sqltext import fold_name, token_matches


def _find(sql: str) -> list[tuple[int, int, str, str]]:
    """Each placeholder's start, end and name, and the two tokens before it."""
    matches, found = token_matches(sql), []
    for index, match in enumerate(matches):
        # Not DuckDB's x::INT, {key:value} or lambda x:x.
        name = re.compile(r"(?<![\w:'\"`)\]]):([A-Za-z_]\w*)").match(sql, match.start())
        if name:
            before = "".join(fold_name(other[0]) for other in matches[max(index - 2, 0) : index])
            found.append((name.start(), name.end(), name[1], before))
    return found


def names_in(sql: str) -> list[str]:
    return list(dict.fromkeys(name for _, _, name, _ in _find(sql)))


def has_other_placeholders(sql: str) -> bool:
    return any(match[0] == "?" or re.match(r"\$\w+$", match[0]) for match in token_matches(sql))


def bound(sql: str, dialect: str, values: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The SQL with its engine's placeholders, and their values. A list in `IN (:name)` gets one for each item."""
    mark, pieces, position = ":" if dialect == "sqlite" else "$", [], 0
    parameters: dict[str, Any] = {}
    for start, end, name, before in _find(sql):
        value = values.get(name)
        if isinstance(value, list) and before == "in(":
            these = {f"_{name}_{number}": item for number, item in enumerate(value)}
        else:
            these = {name: json.dumps(value) if isinstance(value, list) and dialect == "sqlite" else value}
        parameters |= these
        pieces += [sql[position:start], ", ".join(mark + key for key in these)]
        position = end
    return "".join([*pieces, sql[position:]]), parameters
