"""Recognising a row that totals the other rows."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from tabulite_mcp.casting import FORMATTED_REALS, Cast
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.reading.text.cells import Rows, column, is_rule, kind, row_text, usual_kind

_TAIL_ROWS = 24
_SUMMED_COLUMNS = 20
_HUGE = 1e200  # Sums of smaller numbers never overflow.
TOTAL_WORD = (
    r"(?:grand |sub-?|overall )?totals?|sum|(?:zwischen)?summe|gesamt(?:summe|ergebnis|betrag)?|insgesamt|"
    r"total(?:e|es|t)|totaux|(?:sub)?totaal|somme|suma|summa|soma|razem|celkem|toplam|yhteensä|i alt|итого|всего|"
    r"合計|総計|小計|合计|总计|小计|합계|소계"
)
_ONLY_TOTAL = re.compile(rf"\W*(?:{TOTAL_WORD})\W*", re.IGNORECASE)  # The whole cell: "Total", "** Sum:".
MENTIONS_TOTAL = re.compile(rf"\b(?:{TOTAL_WORD})\b", re.IGNORECASE)  # Anywhere, even in "Total Recall".
# "North total" or "Total for North".
SUBTOTAL = re.compile(rf"\b(?:{TOTAL_WORD})\W*$|^total (?:for|of) ", re.IGNORECASE)
_MEANS_ALL = re.compile(r"\W*(?:all|overall|alle|combined)\b", re.IGNORECASE)
_SUMMARY = re.compile(r"\W*(?:average|avg|mean|median|count|min|max|minimum|maximum|durchschnitt)\W*", re.IGNORECASE)
# Labels of a last row that is not data, although it is no sum either.
_CLOSING = re.compile(r"\W*(?:average|avg|mean|(?:closing|ending) balance|endsaldo)\W*", re.IGNORECASE)


class _Verdict(IntEnum):
    DATA = 0
    DOUBT = 1  # Kept, with a caution.
    TOTAL = 2  # Set aside.


@dataclass(frozen=True)
class Footer:
    """The last rows of a table, as messages show them, which are totals or (unless `is_certain`) may be."""

    rows: list[str]
    first_rowid: int
    is_certain: bool


def find_totals(builder: Builder, delimiter: str) -> Footer | None:
    """The total row with any summary rows beside it, or last rows that may be such."""
    count = builder.row_count()
    tail = fetch(builder, count - _TAIL_ROWS, count)
    start = len(tail) - 1
    while start > 1 and _is_summary(tail[start]) and _is_summary(tail[start - 1]):
        start -= 1
    if start < 1:
        return None
    if start > 1 and is_rule(tail[start - 1]):  # A line drawn above the totals goes with them.
        start -= 1
    first_rowid = count - len(tail) + start
    # Compare with ordinary rows, and not with subtotals, unless there are no others.
    labelled = [row for row in tail[:start] if any(map(SUBTOTAL.search, row[:3]))]
    above = [row for row in tail[:start] if row not in labelled] or labelled
    verdict = max(_judge(builder, row, above, range(first_rowid)) for row in tail[start:])
    if verdict == _Verdict.DATA:
        return None
    rows = [row_text(row, delimiter) for row in tail[start:]]
    return Footer(rows, first_rowid, verdict == _Verdict.TOTAL)


def leading_total(builder: Builder, delimiter: str) -> str | None:
    """The first row, if it is labelled as the total of the rows below it and is one."""
    for row in fetch(builder, 0, 1):
        below = range(1, builder.row_count())
        is_labelled = any(map(_ONLY_TOTAL.fullmatch, row[:3])) and len(below) > 1
        if is_labelled and any(sums_up(builder, index, row[index], below) for index in amounts_in(row)):
            return row_text(row, delimiter)
    return None


def fetch(builder: Builder, start: int, stop: int) -> Rows:
    """Rows `start` to `stop` of the draft, with NULL as empty text and long cells cut short."""
    return [[(cell or "")[:200] for cell in row] for row in builder.rows(start, stop)]


def _is_summary(row: list[str]) -> bool:
    return any(_ONLY_TOTAL.fullmatch(cell) or _SUMMARY.fullmatch(cell) for cell in row[:2])


def amounts_in(row: list[str]) -> list[int]:
    """The columns where the row has a number. Zeros count only when it has no other."""
    figures = [index for index, cell in enumerate(row) if kind(cell) == "number"]
    return ([index for index in figures if re.search("[1-9]", row[index])] or figures)[:_SUMMED_COLUMNS]


def _judge(builder: Builder, row: list[str], above: Rows, others: range) -> _Verdict:
    """Whether `row` is a total, going by its label, its empty cells and whether its numbers are sums.

    `above` is the few rows just above it, for comparison. `others` is the rowids of all the rows that it may total.
    """
    texts = {index: cell for index, cell in enumerate(row) if kind(cell) not in ("missing", "number")}
    labels = [cell for index, cell in texts.items() if cell not in column(above, index)]
    is_named = any(map(_ONLY_TOTAL.fullmatch, labels))
    is_mentioned = any(map(MENTIONS_TOTAL.search, labels))
    # A total leaves out the names and dates that every other row has.
    gaps = [index for index, cell in enumerate(row) if not cell.strip() and all(map(str.strip, column(above, index)))]
    has_gaps = any(index == 0 or usual_kind(column(above, index)) != "number" for index in gaps)
    amounts = amounts_in(row)

    def adds_up(index: int) -> bool:
        return (is_named or bool(re.search("[1-9]", row[index]))) and sums_up(builder, index, row[index], others)

    # A sum formula that was never calculated. It proves little if the row above has formulas too.
    if any(cell.upper().startswith(("=SUM(", "=SUBTOTAL(")) for cell in row):
        if not any(cell.startswith("=") for cell in above[-1]):
            return _Verdict.TOTAL if is_named or has_gaps else _Verdict.DOUBT
        return _Verdict.TOTAL if is_named else _Verdict.DATA
    if is_named:
        if any(map(adds_up, amounts)):
            return _Verdict.TOTAL
        starts_with_total = _ONLY_TOTAL.fullmatch(next(cell for cell in row if cell.strip()))
        return (
            _Verdict.DOUBT
            if has_gaps or (starts_with_total and (gaps or re.search("[0-9]", "".join(row))))
            else _Verdict.DATA
        )

    is_hinted = is_mentioned or any(map(_MEANS_ALL.match, labels))
    # Summing a whole column is costly, so in a row that looks ordinary only large enough numbers are tried.
    suspects = [
        index for index in amounts if is_hinted or has_gaps or _is_big_enough_for_sum(row[index], column(above, index))
    ]
    matching = [index for index in suspects if len(above) > 1 and adds_up(index)]
    if not matching:
        is_labelled = any(_CLOSING.fullmatch(label) or SUBTOTAL.search(label) for label in labels)
        is_labelled = is_labelled or (is_mentioned and bool(MENTIONS_TOTAL.match(row[0])))
        return _Verdict.DOUBT if has_gaps and amounts and is_labelled else _Verdict.DATA
    # 1, 2, 3 add up by chance; many rows, many columns or many digits do not.
    digits = sum(len(re.sub("[^0-9]", "", row[index]).strip("0")) for index in matching)
    if is_hinted:
        is_sure = has_gaps or (matching == amounts and (digits >= 4 or len(matching) > 1 or len(above) > 4))
        return _Verdict.TOTAL if is_sure else _Verdict.DOUBT
    if has_gaps and not texts and (matching == amounts or len(matching) > 1) and (len(above) > 2 or 0 in gaps):
        return _Verdict.TOTAL
    is_suspicious = digits >= 4 or (len(above) > 2 and matching == amounts) or (0 in gaps and not texts)
    return _Verdict.DOUBT if is_suspicious else _Verdict.DATA


def _is_big_enough_for_sum(cell: str, above: list[str]) -> bool:
    """Whether `cell` is at least about the sum of the cells just `above`, as a total of the column would be.

    If those are only part of the table they must all be positive, or their sum says nothing about the whole.
    """
    for cast in FORMATTED_REALS:
        if (value := cast.read(cell)) is not None:
            values = [float(other) for other in map(cast.read, above) if other]
            is_whole_table = len(above) < _TAIL_ROWS - 1
            if len(values) > 1 and (is_whole_table or (min(values) > 0 and float(value) >= sum(values) * 0.999)):
                return abs(float(value)) >= abs(sum(values)) * 0.99
    return False


def sums_up(builder: Builder, index: int, cell: str, others: range) -> bool:
    """Whether `cell` is the sum of column `index` over the rowids `others`, to the precision that it is written in."""
    tried = set()
    for cast in FORMATTED_REALS:
        value, mark = cast.read(cell), cast.decimal_mark
        if value is None or mark in tried:
            continue
        tried.add(mark)
        total, size, count = _sum(builder, index, cast, others)
        decimals = len(re.findall("[0-9]", cell.partition(mark)[2])) + 2 * ("%" in cell)
        # Allow half a unit in the last place, and more for decimals, since each row may have been rounded after the
        # total was taken. Below, that is capped at 0.5% of the total, plus the error of adding floats.
        slack = 10.0**-decimals * (0.5 + (count**0.5 / 2 if decimals else 0))
        if count and abs(total - float(value)) <= min(slack, abs(float(value)) * 0.005) + size * count * 1e-14:
            return True
    return False


def _sum(builder: Builder, index: int, cast: Cast, rows: range) -> tuple[float, float, int]:
    """Of a column's numbers in these rows: their sum, the size of the largest, and how many are not zero."""
    if builder.held is not None:
        read = (float(cast.read(row[index] or "") or 0) for row in builder.rows(rows.start, rows.stop))
        values = [value for value in read if 0 < abs(value) < _HUGE]
        return math.fsum(values), max(map(abs, values), default=0), len(values)
    total, size, count = builder.one(
        f"SELECT fsum(x), max(abs(x)), count(nullif(x, 0)) FROM (SELECT {cast.duckdb(f'c{index}')} AS x FROM {TABLE} "
        f"WHERE rowid >= {rows.start} AND rowid < {rows.stop}) WHERE abs(x) < {_HUGE}"
    )
    return total, size, count
