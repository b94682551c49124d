"""Works around a crash when our statistics run over a window frame that may start out empty.

An example is `median(x) OVER (ROWS BETWEEN 7 PRECEDING AND 1 PRECEDING)`. Python's sqlite3 crashes the process when
SQLite asks a window function for its value before giving it a row. So such a call is rewritten: SQLite's own
`group_concat` gathers the frame's values, and a scalar function computes the statistic from them.
"""

import json
from itertools import pairwise

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name, token_matches, unquoted
from tabulite_mcp.database.sqlite.statistics import AGGREGATES, number

PACK, OF_FRAME = "_tabulite_pack", "_tabulite_of_frame"


def pack(*arguments: object) -> str:
    return json.dumps([number(argument) for argument in arguments])


def of_frame(name: str, packed: str | None) -> object:
    try:
        state = AGGREGATES[name][1]()
        for arguments in json.loads(f"[{packed or ''}]"):
            state.step(*arguments)
    except (LookupError, TypeError, ValueError, RecursionError):
        raise TabuliteError("sql_error", f"{OF_FRAME}() is internal. Call the statistic itself, with OVER.") from None
    return state.value()


class RewrittenQuery:
    """A query with those calls rewritten. Its `sql` is safe to run, and means the same as the original."""

    def __init__(self, original: str) -> None:
        self.sql = original
        self._changes: list[tuple[str, str]] = []
        if "over" not in fold_name(original):
            return
        matches = token_matches(original)
        words, pieces, position = [fold_name(match[0]) for match in matches], [], 0
        for first, word in enumerate(words):
            name = unquoted(word)
            if name in AGGREGATES and matches[first].start() >= position and (call := _unsafe_call(words, first)):
                start, end = matches[first].start(), matches[call[1]].end()
                arguments = original[matches[first].end() : matches[call[0]].end()]
                window = original[matches[call[0]].end() : end]
                rewritten = f" {OF_FRAME}('{name}', group_concat({PACK}{arguments}){window})"
                self._changes.append((rewritten.lstrip(), original[start:end]))
                pieces += [original[position:start], rewritten]
                position = end
        self.sql = "".join(pieces) + original[position:]

    def column_name(self, name: str) -> str:
        """Undo the rewriting in a column's name. SQLite names a column that has no alias after its SQL."""
        for rewritten, original in self._changes:
            name = name.replace(f" {rewritten}", original).replace(rewritten, original)
        return name


def _unsafe_call(words: list[str], name: int) -> tuple[int, int] | None:
    """If the call at `words[name]` may start with an empty frame, the indexes where its arguments and window end."""
    arguments_end = over = _closing(words, name + 1)
    if is_filtered := words[over + 1 : over + 2] == ["filter"]:
        over = _closing(words, over + 2)
    if words[name + 1 : name + 2] != ["("] or words[over + 1 : over + 2] != ["over"] or over + 2 >= len(words):
        return None
    end = _closing(words, over + 2)
    if words[end] == ")":
        openings = [over + 2]
    else:  # A named window.
        named = (index for index, word in enumerate(words) if unquoted(word) == unquoted(words[end]))
        openings = [index + 2 for index in named if words[index + 1 : index + 3] == ["as", "("]]
    frames = (words[opening : _closing(words, opening) + 1] for opening in openings)
    return (arguments_end, end) if is_filtered or any(map(_may_lack_current_row, frames)) else None


def _may_lack_current_row(window: list[str]) -> bool:
    pairs = set(pairwise(window))
    ends_early = "between" in window and ("preceding", ")") in pairs
    return ends_early or ("following", "and") in pairs or "exclude" in window


def _closing(words: list[str], opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or `opening` if there is none."""
    depth = 0
    for index in range(opening, len(words)):
        depth += {"(": 1, ")": -1}.get(words[index], 0)
        if depth <= 0:
            return index
    return opening
