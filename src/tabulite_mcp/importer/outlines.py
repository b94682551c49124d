"""Recognising the parent rows of an outline or pivot table, which total the deeper rows next to them."""

from collections.abc import Iterable

from tabulite_mcp.importer.columnar import TABLE
from tabulite_mcp.importer.subtotals import LABEL_COLUMNS, group_name, is_total_like, label_of
from tabulite_mcp.importer.sums import HEAD_ROWS, Groups, Sums, amounts_in, digits_in, nonzero_in

_SAMPLED_PARENTS = 6
_MOST_LEVELS = 16
_UNMARKED_EVIDENCE = 7  # In digits and rows that add up, where nothing else shows an outline.
_INDENT = " \t\xa0\u3000"


def find_outline(sums: Sums, marked: dict[int, int], stop: int) -> Groups:
    """The parents among the first `stop` rows. `marked` has the depths that a sheet gives its rows."""
    texts = sums.text_columns[:LABEL_COLUMNS]
    if not texts or len(sums.text_columns) == sums.builder.width:
        return Groups()
    if marked and (found := _judge(sums, [marked.get(rowid, 0) for rowid in range(stop)], 2)).runs:
        return found
    # Depths that only the text shows are first tried on the first rows, so that a stray space costs little.
    head = sums.head[:stop]
    for index in texts:
        if _is_promising(sums, _indents(row[index] for row in head)):
            return _judge(sums, _indents(_labels(sums, index, stop)), 1)
    # A pivot table may instead give each level a column, which the rows of the levels above leave empty.
    if _is_promising(sums, [_last_filled(row, texts) for row in head], in_columns=True):
        sums.load()
        if sums.is_in_memory:
            return _judge(sums, [_last_filled(row, texts) for row in sums.rows(0, stop)], 0)
    return _unmarked(sums, stop)


def _unmarked(sums: Sums, stop: int) -> Groups:
    """Parents that only their sums show, in a small table: each row is one, or is among the rows just below one.

    They stay in doubt, since no label or indent bears them out.
    """
    if sums.count >= HEAD_ROWS or stop < 3 or not (amounts := nonzero_in(sums.row(0))):
        return Groups()
    index, runs, rowid = amounts[-1], {}, 0
    sums.leave_out([])
    while rowid < stop:
        cell, is_last = sums.row(rowid)[index], rowid == stop - 1
        if is_last and is_total_like(sums.row(rowid)):
            break
        ends = range(rowid + 3, stop + 1) if label_of(sums.row(rowid)) is None else ()
        if not (end := next((end for end in ends if sums.adds_up(index, cell, range(rowid + 1, end))), 0)):
            return Groups()
        runs[rowid], rowid = range(rowid + 1, end), end
    evidence = sum(digits_in(sums.row(rowid), [index]) + len(run) for rowid, run in runs.items())
    return Groups(runs) if evidence >= _UNMARKED_EVIDENCE else Groups()


def _labels(sums: Sums, index: int, stop: int) -> Iterable[str]:
    if sums.is_in_memory:
        return (row[index] for row in sums.rows(0, stop))
    found = sums.builder.duck.execute(f"SELECT left(c{index}, 100) FROM {TABLE} WHERE rowid < {stop}")
    return (cell or "" for (cell,) in iter(found.fetchone, None))


def _indents(labels: Iterable[str]) -> list[int]:
    return [len(label) - len(label.lstrip(_INDENT)) for label in labels]


def _last_filled(row: list[str], texts: list[int]) -> int:
    return max((index for index in texts if row[index]), default=0)


def _is_promising(sums: Sums, depths: list[int], in_columns: bool = False) -> bool:
    """Whether one of the first parents adds up. `in_columns` says that each level has a column of its own."""
    for runs in _both_ways(depths):
        parents = [rowid for rowid in sorted(runs) if nonzero_in(sums.row(rowid))]
        sums.leave_out(parents)
        for rowid in parents[:_SAMPLED_PARENTS]:
            is_fit = not in_columns or _heads_its_column(sums, rowid, runs[rowid])
            if is_fit and sums.size(runs[rowid]) > 1 and sums.matching(rowid, runs[rowid]):
                return True
    return False


def _heads_its_column(sums: Sums, rowid: int, run: range) -> bool:
    """Whether the parent has a plain name, which its rows repeat or leave empty."""
    row, index = sums.row(rowid), _label(sums, rowid)
    return bool(row[index]) and label_of(row) is None and all(sums.row(at)[index] in ("", row[index]) for at in run)


def _both_ways(depths: list[int]) -> list[dict[int, range]]:
    """Each parent with its deeper rows: first if parents stand above their rows, then if they stand below."""
    if not 1 < len(set(depths)) <= _MOST_LEVELS:
        return []
    ways = []
    for order, end in ((range(len(depths)), len(depths)), (range(len(depths) - 1, -1, -1), -1)):
        runs = {}
        waiting: list[int] = []
        for rowid in [*order, end]:
            while waiting and (rowid == end or depths[waiting[-1]] >= depths[rowid]):
                parent = waiting.pop()
                if abs(rowid - parent) > 1:
                    runs[parent] = range(min(parent, rowid) + 1, max(parent, rowid))
            waiting.append(rowid)
        ways.append(runs)
    return ways


def _judge(sums: Sums, depths: list[int], trust: int) -> Groups:
    """`trust` is how much the depths alone count as evidence of totals."""
    if not (ways := _both_ways(depths)):
        return Groups()
    sums.load()
    runs, matches = max(((runs, _matches(sums, runs)) for runs in ways), key=lambda way: sum(map(len, way[1].values())))
    sums.leave_out(matches)
    proved = [rowid for rowid, columns in matches.items() if columns]
    # A parent of one row proves little, and small numbers add up by chance.
    evidence = trust + sum(
        digits_in(sums.row(rowid), matches[rowid]) + (1 if sums.size(runs[rowid]) > 1 else -1) for rowid in proved
    )
    if evidence < 3 or 2 * len(proved) < len(matches):
        return Groups()
    if not sums.is_in_memory:
        return Groups(runs)
    groups = Groups({rowid: run for rowid, run in runs.items() if amounts_in(sums.row(rowid))})
    labels = {rowid: _label(sums, rowid) for rowid in groups.runs}
    groups.is_certain = (
        evidence >= 4
        and len(proved) == len(matches)
        and not any(sums.says_more(rowid, run, labels[rowid]) for rowid, run in groups.runs.items())
    )
    # A total may also stand outside the outline: a grand total, or a result worked out from the parents.
    top = min(depths)
    for rowid in range(1, len(depths)):
        if depths[rowid] == top and rowid not in runs and is_total_like(sums.row(rowid)):
            groups.runs[rowid] = range(0)
            # A last row is judged on its own.
            groups.is_certain &= rowid == len(depths) - 1
    for rowid, index in labels.items():
        cell, run = sums.row(rowid)[index], runs[rowid]
        is_repeated = all(cell in sums.row(other) or other in runs for other in run)
        if not is_repeated and (name := group_name(cell) if label_of([cell]) == 0 else cell.strip()):
            groups.labels[rowid] = index, name
    return groups


def _matches(sums: Sums, runs: dict[int, range]) -> dict[int, list[int]]:
    """For each parent that has an amount, the columns that add up. In a large table only a few are tried."""
    tried = list(runs) if sums.is_in_memory else list(runs)[:_SAMPLED_PARENTS]  # Inner parents come first.
    parents = [rowid for rowid in tried if nonzero_in(sums.row(rowid))]
    sums.leave_out(parents)
    return {rowid: sums.matching(rowid, runs[rowid]) for rowid in parents}


def _label(sums: Sums, rowid: int) -> int:
    return _last_filled(sums.row(rowid), sums.text_columns[:LABEL_COLUMNS]) or sums.text_columns[0]
