"""Headers of several rows, where a name above (`Q1`) covers a group of names below (`Budget`, `Actual`).

Each row of such a header is a "tier". `merges` are the sheet's merged cells, placed as indexes into `rows`.
"""

import re
from itertools import pairwise

from tabulite_mcp.common.limits import MAX_NAME_CHARS
from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.cells import Rows, at, column, extent, filled, is_rule, kind
from tabulite_mcp.reading.text.header import is_names, is_second_header, is_visible_header

_MOST_TIERS = 3
_BODY_ROWS = 30
_IMPORT_ID = '{"ImportId"'  # How each cell of Qualtrics' third row begins.
_ANSWER_LABELS = ("Response", "Open-Ended Response")  # SurveyMonkey's, under a question that has no options.


def find_tiers(rows: Rows, numbers: list[int], first: int, merges: list[Area]) -> range:
    """The indexes of the header's rows. `first` is the one that would be the header alone."""
    for count in range(_MOST_TIERS, 1, -1):
        for top in range(max(first - count + 1, 0), min(first, len(rows) - count - 1) + 1):
            tiers = range(top, top + count)
            are_adjacent = numbers[tiers[-1]] - numbers[top] == count - 1
            if _is_import_ids(rows[tiers[-1]]) or (are_adjacent and _is_one_header(rows, tiers, first, merges)):
                return tiers
    return range(first, first + 1)


def given_tiers(rows: Rows, found: range, first: int, count: int) -> range:
    """The header's rows if the caller says that there are `count`. `found` is what `find_tiers` gave."""
    if count == 1:
        return range(first, first + 1)
    top, end = found.start, found.stop
    while end - top < count:
        # A row that was taken for a title joins the header, unless there are more names below.
        has_names_below = end < len(rows) and is_second_header(rows[end], rows[end + 1 :])
        is_data_below = end >= len(rows) or not is_names(rows[end])
        if top and not has_names_below and (extent(rows[top - 1]) > 1 or is_data_below):
            top -= 1
        else:
            end += 1
    return range(top, top + count)


def is_certain(rows: Rows, tiers: range, merges: list[Area]) -> bool:
    """Whether the file itself says that these rows are one header."""
    return _is_import_ids(rows[tiers[-1]]) or all(_merged_across(index, merges) for index in tiers[:-1])


def joined_names(rows: Rows, tiers: range, merges: list[Area]) -> list[str]:
    """One name for each column, from the top tier down: `Q1 Budget`."""
    kept = [index for index in tiers if not _is_import_ids(rows[index]) and not is_rule(rows[index])] or [tiers[0]]
    width = max(len(rows[index]) for index in kept)
    grid = [[" ".join(at(rows[index], place).split()) for place in range(width)] for index in kept]
    for level, index in enumerate(kept):
        if across := _merged_across(index, merges):
            for merge in across:
                for place in range(merge.left + 1, min(merge.right + 1, width)):
                    grid[level][place] = grid[level][merge.left]
        elif level + 1 < len(grid):
            _spread(grid, level)
    return [_joined(column(grid, place)) for place in range(width)]


def _is_one_header(rows: Rows, tiers: range, first: int, merges: list[Area]) -> bool:
    upper, last, body = rows[tiers[0]], rows[tiers[-1]], rows[tiers.stop : tiers.stop + _BODY_ROWS]
    if not all(is_names(rows[index]) and not is_rule(rows[index]) for index in reversed(tiers)):
        return False
    if len(tiers) == 3 and _names_index(rows[tiers[0] : tiers.stop], body):
        return True
    if len(tiers) == 2 and _are_questions(upper, last, body):
        return True
    if not all(_covers(rows, index, merges, index < first, is_above_last=index == tiers[-2]) for index in tiers[:-1]):
        return False
    if tiers[-1] == first or is_second_header(last, body) or is_visible_header(last, body):
        return True
    # No values show where the data begins. The first column's name may: it stands in one tier only, or in all.
    corner = at(last, 0).strip()
    has_stub = corner in ("", at(rows[tiers[-2]], 0).strip()) and corner not in map(str.strip, column(body, 0))
    return has_stub and (_has_repeats(last) or all(kind(cell) in ("text", "missing") for cell in last))


def _covers(rows: Rows, index: int, merges: list[Area], is_title: bool, is_above_last: bool) -> bool:
    """Whether the row at `index` names groups of the next row's cells. One that looks like a title must show more."""
    upper, lower = ([cell.strip() for cell in row] for row in rows[index : index + 2])
    named = [place for place, cell in enumerate(lower) if cell]
    if len(named) < 2 or any(cell.endswith(":") for cell in upper if is_title):
        return False
    if filled(upper) == 1 and at(upper, named[0]):
        # A lone name over the whole table is its title.
        is_whole = not any(at(row, place).strip() for row in rows[index + 1 : index + 5] for place in range(named[0]))
        if is_whole and all(merge.right >= named[-1] for merge in _merged_across(index, merges)):
            return False
    if any(merge.left in named and merge.right in named for merge in _merged_across(index, merges)):
        return not is_title or not upper[0] or upper[0] == lower[0] or _has_repeats(lower) or _are_groups(index, merges)
    groups = [
        place
        for place, following in pairwise(named)
        if at(upper, place) and at(upper, following) in ("", upper[place]) and lower[place] != lower[following]
        if following == place + 1 or not is_above_last  # The names of a middle tier stand apart.
    ]
    if not groups or not is_title:
        return bool(groups)
    has_stub = any(cell and not at(lower, place) for place, cell in enumerate(upper[: named[0]]))
    return has_stub or (len(groups) > 1 and (_has_repeats(lower) or not upper[0]))


def _are_groups(index: int, merges: list[Area]) -> bool:
    across = _merged_across(index, merges)
    return len(across) > 1 or across[0].left > 0 or any(merge.top == index < merge.bottom for merge in merges)


def _merged_across(index: int, merges: list[Area]) -> list[Area]:
    return [merge for merge in merges if merge.top <= index <= merge.bottom and 0 <= merge.left < merge.right]


def _has_repeats(row: list[str]) -> bool:
    return len({cell.strip() for cell in row} - {""}) < filled(row)


def _is_import_ids(row: list[str]) -> bool:
    return all(cell.startswith(_IMPORT_ID) for cell in row if cell)


def _are_questions(upper: list[str], lower: list[str], body: Rows) -> bool:
    """Whether these are a survey's codes above its questions, or its questions above `Response`."""
    if any(cell in _ANSWER_LABELS and cell not in column(body, place) for place, cell in enumerate(lower[:200])):
        return not lower[0] and filled(upper) > 1
    pairs = list(zip(upper, lower, strict=False))
    return any(re.match("Q[0-9]", code) and "?" in text for code, text in pairs) and (
        any(code and _plain(code) == _plain(text) for code, text in pairs) or is_second_header(lower, body)
    )


def _names_index(tiers: Rows, body: Rows) -> bool:
    """Whether pandas wrote this: repeated names, the names under them, and then a row that names the index."""
    upper, lower, last = tiers
    width = extent(last)
    return (
        width < extent(upper) - 1
        and all(upper[width : extent(upper)])
        and (_has_repeats(upper) or _has_repeats(lower))
        and is_visible_header(lower, body)
        and all(extent(row) > width for row in body)
    )


def _spread(grid: Rows, level: int) -> None:
    """Give each name of a tier to the blank cells on its right, as far as its group goes."""
    row, above, below = grid[level], grid[:level], grid[level + 1 :]
    starts = [place for place, cell in enumerate(row) if cell]
    earlier: list[list[str]] = []
    for start, limit in pairwise([*starts, len(row)]):
        end = start
        while end < limit and any(column(below, end)) and column(above, end) == column(above, start):
            end += 1
        group = [column(below, place) for place in range(start, end)]
        # After `Budget, Actual`, a group of `Budget, Actual, Notes` ends before `Notes`.
        if len(earlier) > 1 and group[: len(earlier)] == earlier:
            group = earlier
        row[start : start + len(group)] = [row[start]] * len(group)
        earlier = group


def _plain(name: str) -> str:
    return name.replace(" ", "").casefold()


def _joined(cells: list[str]) -> str:
    parts: list[str] = []
    for cell in filter(None, cells):
        if not parts or (_plain(cell) != _plain(parts[-1]) and cell not in _ANSWER_LABELS and cell != "-"):
            parts.append(cell)
    # A long question gives way to its option, which tells the columns apart.
    room = max(MAX_NAME_CHARS - len(parts[-1]) - 1, MAX_NAME_CHARS // 2) if parts else 0
    return " ".join([" ".join(parts[:-1])[:room].rstrip(), *parts[-1:]]).strip()
