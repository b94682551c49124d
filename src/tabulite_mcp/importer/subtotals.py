"""Recognising rows amid the table that total their neighbours, and say so or have no label at all."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, count, islice

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.importer.columnar import TABLE
from tabulite_mcp.importer.sums import Groups, Sums, amounts_in, digits_in, nonzero_in
from tabulite_mcp.importer.totals import MENTIONS_TOTAL, ONLY_TOTAL, SUBTOTAL, TOTAL_WORD

LABEL_COLUMNS = 3  # A subtotal's label is looked for in the first few cells that its row fills.
_SAMPLED_ROWS = 4  # The suspects that are judged before a table is worth loading, or if it is too large for that.
_JUDGED_ROWS = 5000
_MOST_MISSES = 20
_COUNTED_CELLS = 50  # To the left of a label, in SQL.
_NESTED_GROUPS = 400  # The most groups that a total of totals is tried against.
_TOTAL_PART = re.compile(rf"^\W*(?:{TOTAL_WORD})\b(?: for| of)?[\s:-]*|[\s:-]*\b(?:{TOTAL_WORD})\W*$", re.IGNORECASE)
# Lines of a financial statement that are worked out from its totals.
_RESULT = re.compile(
    r"\W*(?:(?:net|gross|operating) (?:\w+ )?(?:income|profit|loss|margin|result)|ebit)", re.IGNORECASE
)


@dataclass
class _Reading:
    """What the suspects prove to be, if totals stand below their rows; or if they stand above."""

    runs: dict[int, range] = field(default_factory=dict)
    matches: dict[int, list[int]] = field(default_factory=dict)  # The columns that add up, where any do.
    misses: int = 0  # Suspects that add up nothing, although they have rows to add.
    is_complete: bool = True


def find_subtotals(sums: Sums, last: range) -> Groups:
    """The subtotals. If there are any, a grand total is among them too. `last` is where a last total would be."""
    suspects = _suspects(sums)
    if not any(0 < rowid < last.start for rowid in suspects):
        return Groups()
    if not sums.is_in_memory:
        sample = _judge(sums, suspects, _SAMPLED_ROWS, last)
        if not sample.runs:
            return sample
        sums.load()
        if not sums.is_in_memory:
            return sample
    return _judge(sums, suspects, _JUDGED_ROWS, last)


def group_name(label: str) -> str:
    """`North` for `North Total` or `Total for North`, and nothing for `Grand Total`."""
    return "" if ONLY_TOTAL.fullmatch(label) else _TOTAL_PART.sub("", label).strip()


def _label_columns(row: list[str]) -> Iterator[int]:
    return islice(compress(count(), row), LABEL_COLUMNS)


def label_of(row: list[str]) -> int | None:
    """The column in which the row has a word such as "total"."""
    return next((index for index in _label_columns(row) if MENTIONS_TOTAL.search(row[index])), None)


def is_total_like(row: list[str]) -> bool:
    """Whether the row has an amount, and is labelled as a total or as a result such as "Net income"."""
    cells = (row[index] for index in _label_columns(row))
    return any(_TOTAL_PART.search(cell) or _RESULT.match(cell) for cell in cells) and bool(nonzero_in(row))


def _suspects(sums: Sums) -> list[int]:
    """The rows that have a word such as "total", or are empty in the first text columns."""
    texts = sums.text_columns[:LABEL_COLUMNS]
    if len(sums.text_columns) == sums.builder.width:
        return []
    blank = texts if any(row[index] for row in sums.head[:2] for index in texts) else []
    if sums.builder.held is not None:
        sums.load()
    if sums.is_in_memory:
        return [
            rowid
            for rowid, row in enumerate(sums.rows(0, sums.count))
            if label_of(row) is not None or (blank and not any(row[index] for index in blank))
        ]
    word = literal(rf"(?i)(?:^|\PL)(?:{TOTAL_WORD})(?:$|\PL)")
    tests = []
    for index in sorted({*range(min(sums.builder.width, LABEL_COLUMNS)), *texts}):
        filled = " + ".join(["0", *(f"(c{other} IS NOT NULL)::INT" for other in range(min(index, _COUNTED_CELLS)))])
        # ':' sorts just after '9', so the cheap second test spares most numbers and dates the pattern.
        tests.append(
            f"{filled if index >= LABEL_COLUMNS else 0} < {LABEL_COLUMNS} "
            f"AND (c{index} >= ':' OR contains(c{index}, ' ')) AND regexp_matches(c{index}, {word})"
        )
    tests += [" AND ".join(f"c{index} IS NULL" for index in blank)] if blank else []
    each = " UNION ".join(f"(SELECT rowid FROM {TABLE} WHERE {test} LIMIT {_JUDGED_ROWS + 1})" for test in tests)
    return sorted(rowid for (rowid,) in sums.builder.duck.execute(each).fetchall())


def _judge(sums: Sums, suspects: list[int], most: int, last: range) -> Groups:
    below = _read(sums, suspects[:most], range(last.stop), 1)
    # A total above its rows ends at the next suspect.
    end = min([last.stop, *suspects[most:]])
    above = _read(sums, suspects[:most][::-1], range(end), -1)
    found = max(below, above, key=lambda reading: sum(map(len, reading.matches.values())))
    is_complete = found.is_complete and len(suspects) <= most
    for rowid in {0, last.stop - 1}.intersection(suspects).difference(found.matches) if is_complete else ():
        # The grand total may stand at the other end from the subtotals.
        sums.leave_out({*found.runs, rowid})
        if found.matches and (columns := sums.matching(rowid, range(last.stop))):
            found.runs[rowid], found.matches[rowid] = range(rowid == 0, last.stop - (rowid > 0)), columns
    sums.leave_out(found.runs)
    evidence = sum(
        3 * _is_labelled(sums.row(rowid)) + _has_gaps(sums, rowid) + _digits(sums, rowid, found)
        for rowid in found.runs
        if sums.size(found.runs[rowid]) > 1 or (0 < rowid < last.start and _is_labelled(sums.row(rowid)))
    )
    has_inner = any(0 < rowid < last.start for rowid in found.runs)
    if not has_inner or evidence < 3 or len(found.runs) < found.misses:
        return Groups()
    groups = Groups(found.runs, is_complete=is_complete)
    if not is_complete or not sums.is_in_memory:
        return groups
    summed = {
        rowid
        for run in found.runs.values()
        for rowid in suspects[bisect_left(suspects, run.start) : bisect_left(suspects, run.stop)]
    }
    # Beside true totals, whatever else looks like one is in doubt, unless some total has counted it as data.
    # "Total Wine" looks like one only where the others are worded like that.
    is_word_first = not all(_is_labelled(sums.row(rowid)) for rowid in found.runs)
    for rowid in {*suspects, *(rowid + 1 for rowid in found.runs)}.difference(found.runs, summed):
        if rowid >= last.stop or not is_total_like(row := sums.row(rowid)):
            continue
        if is_word_first or _is_labelled(row) or label_of(row) is None or _has_gaps(sums, rowid):
            found.runs[rowid] = range(0)
    groups.is_certain = _is_certain(sums, found, last) and not any(
        label_of(row := sums.row(rowid)) is None and nonzero_in(row)
        for rowid in set(suspects).difference(found.runs, summed, last)
    )
    for rowid, run in found.runs.items() if groups.is_certain else ():
        if (index := label_of(sums.row(rowid))) is not None and (name := group_name(sums.row(rowid)[index])):
            rows = (row for row in sums.rows(run.start, run.stop) if amounts_in(row))
            if run and not any(name.casefold() == cell.strip().casefold() for row in rows for cell in row):
                groups.labels[rowid] = index, name
    return groups


def _read(sums: Sums, suspects: list[int], table: range, step: int) -> _Reading:
    """Judge the suspects in turn, each against the rows that came before it. With a `step` of -1 that is upwards."""
    found = _Reading()
    edges = [table.start - 1 if step > 0 else table.stop]  # The rows just outside of where a group may begin.
    sums.leave_out([])
    for rowid in (rowid for rowid in suspects if rowid in table):
        row = sums.row(rowid)
        is_nested = edges[-1] == rowid - step
        tried = edges[: -(_NESTED_GROUPS if is_nested else 3 if sums.is_in_memory else 1) - 1 : -1]
        has_rows = False
        for edge in dict.fromkeys([*tried, *_edge_of_like_rows(sums, rowid, edges[-1], step)]):
            run = range(min(edge, rowid) + 1, max(edge, rowid))
            if sums.size(run) < (2 if label_of(row) is None else 1):
                continue
            has_rows = True
            columns = sums.matching(rowid, run)
            # A year or a code also equals that of a single row.
            if columns and (sums.size(run) > 1 or columns == nonzero_in(row)[-len(columns) :]):
                found.runs[rowid], found.matches[rowid] = run, columns
            elif _is_labelled(row) and _is_zero(row) and all(map(_is_zero, map(sums.row, run[:_SAMPLED_ROWS]))):
                found.runs[rowid], found.matches[rowid] = run, []
            else:
                continue
            while edges[-1] in run:
                edges.pop()
            break
        if rowid not in found.runs and nonzero_in(row) and _is_plain_total(sums, rowid):
            found.runs[rowid] = range(0)
        if rowid in found.runs:
            sums.also_leave_out(rowid)
        found.misses += has_rows and rowid not in found.runs
        edges.append(rowid)
        if found.misses + len(found.runs) - len(found.matches) > _MOST_MISSES:
            found.is_complete = False
            break
    return found


def _edge_of_like_rows(sums: Sums, rowid: int, limit: int, step: int) -> list[int]:
    """Where the rows next to a total stop having the same first cell, as after rows that have no total."""
    if not sums.is_in_memory or limit == rowid - step:
        return []
    name = sums.row(rowid - step)[0]
    if not name or name not in sums.row(rowid)[0]:
        return []
    return [next((other for other in range(rowid - step, limit, -step) if sums.row(other)[0] != name), limit)]


def _is_certain(sums: Sums, found: _Reading, last: range) -> bool:
    """Whether all the totals add up, beyond chance, and hold nothing else that would be lost with them."""
    evidence, needed = 0, 3
    for rowid, run in found.runs.items():
        if rowid not in found.matches:
            if rowid in last and not _RESULT.match(sums.row(rowid)[0]):  # It is judged as the last row.
                continue
            return False
        row, is_plain = sums.row(rowid), _is_plain_total(sums, rowid)
        label = label_of(row)
        if sums.says_more(rowid, run, -1 if label is None else label):
            return False
        # In statistics, "Total" is a category like the others, with rates that no sum could bring back.
        others = set(nonzero_in(row)).difference(found.matches[rowid])
        if not is_plain and any(row[index] != sums.row(run[0])[index] for index in others):
            return False
        evidence += (sums.size(run) > 1) * digits_in(row, found.matches[rowid]) + 2 * (is_plain or label is None)
        evidence += len(found.matches) > 1
        needed = needed if _is_labelled(row) or (label is not None and len(found.matches) > 1) else 5
    return evidence >= needed


def _digits(sums: Sums, rowid: int, found: _Reading) -> int:
    return len(re.sub("[^0-9]", "", "".join(sums.row(rowid)[index] for index in found.matches.get(rowid, []))))


def _is_zero(row: list[str]) -> bool:
    return bool(amounts_in(row)) and not nonzero_in(row)


def _is_labelled(row: list[str]) -> bool:
    return any(SUBTOTAL.search(row[index]) for index in _label_columns(row))


def _is_plain_total(sums: Sums, rowid: int) -> bool:
    """Whether the row looks like a total even before any sum is tried."""
    row = sums.row(rowid)
    if (index := label_of(row)) is None or not SUBTOTAL.search(row[index]):
        return False
    return row[index].strip().lower().startswith(("sub", "grand ")) or _has_gaps(sums, rowid)


def _has_gaps(sums: Sums, rowid: int) -> bool:
    """Whether the row lacks a text that the rows beside it have. Other totals beside it are passed over."""
    near = sums.rows(rowid - 3, rowid + 4)
    own = min(rowid, 3)
    sides = [
        [row for row in side if label_of(row) is None and amounts_in(row)][:1]
        for side in (near[:own][::-1], near[own + 1 :])
    ]
    beside = sides[0] + sides[1]
    return bool(beside) and any(
        not near[own][index] and all(row[index] for row in beside) for index in {0, *sums.text_columns}
    )
