"""Recognising a first or last row that totals all the other rows."""

import re
from enum import IntEnum

from tabulite_mcp.casting import FORMATTED_REALS
from tabulite_mcp.importer.sums import Sums, amounts_in, digits_in
from tabulite_mcp.reading.text.cells import Rows, column, filled, is_rule, kind, usual_kind

_TAIL_ROWS = 24
_NOTE_ROWS = 12
TOTAL_WORD = (
    r"(?:grand |sub-?|overall )?totals?|sum|(?:zwischen)?summe|gesamt(?:summe|ergebnis|betrag)?|insgesamt|"
    r"total(?:e|es|t)|totaux|(?:sub)?totaal|somme|suma|summa|soma|razem|celkem|toplam|yhteensä|i alt|итого|всего|"
    r"合計|総計|小計|合计|总计|小计|합계|소계"
)
ONLY_TOTAL = re.compile(rf"\W*(?:{TOTAL_WORD})\W*", re.IGNORECASE)  # The whole cell: "Total", "** Sum:".
MENTIONS_TOTAL = re.compile(rf"\b(?:{TOTAL_WORD})\b", re.IGNORECASE)  # Anywhere, even in "Total Recall".
# "North total" or "Total for North".
SUBTOTAL = re.compile(rf"\b(?:{TOTAL_WORD})\W*$|^total (?:for|of) ", re.IGNORECASE)
_MEANS_ALL = re.compile(r"\W*(?:all|overall|alle|combined)\b", re.IGNORECASE)
_SUMMARY = re.compile(r"\W*(?:average|avg|mean|median|count|min|max|minimum|maximum|durchschnitt)\W*", re.IGNORECASE)
# Labels of a last row that is not data, although it is no sum either.
_CLOSING = re.compile(r"\W*(?:average|avg|mean|(?:closing|ending) balance|endsaldo)\W*", re.IGNORECASE)
_OPENING = re.compile(r"\W*(?:(?:opening|starting|beginning) balance|balance brought forward|anfangssaldo)\W*", re.I)


class Verdict(IntEnum):
    DATA = 0
    DOUBT = 1  # Kept, with a caution.
    TOTAL = 2  # Set aside.


def last_rows(sums: Sums) -> tuple[range, range]:
    """Where a last total would be, with any summary rows beside it; and the notes below it."""
    tail = sums.rows(sums.count - _TAIL_ROWS, sums.count)
    offset, stop = sums.count - len(tail), len(tail)
    while stop > max(len(tail) - _NOTE_ROWS, 2) and _may_be_note(tail[stop - 1]):
        stop -= 1
    if not stop or (not any(map(MENTIONS_TOTAL.search, tail[stop - 1])) and not _is_summary(tail[stop - 1])):
        stop = len(tail)
    start = max(stop - 1, 0)
    while start > 1 and _is_summary(tail[start]) and _is_summary(tail[start - 1]):
        start -= 1
    if start > 1 and is_rule(tail[start - 1]):  # A line drawn above the totals goes with them.
        start -= 1
    return range(offset + start, offset + stop), range(offset + stop, sums.count)


def judge_last(sums: Sums, last: range) -> Verdict:
    """Whether the rows that `last_rows` gave total those above them."""
    if last.start < 1:
        return Verdict.DATA
    before = sums.rows(last.start - _TAIL_ROWS + 1, last.start)
    # Compare with ordinary rows, and not with subtotals, unless there are no others.
    above = [row for row in before if not any(map(SUBTOTAL.search, row[:3]))] or before
    return max(_judge(sums, row, above, range(last.start)) for row in sums.rows(last.start, last.stop))


def judge_first(sums: Sums, stop: int, named_columns: int) -> Verdict:
    """Whether the first row totals the rows from there to `stop`. The header names `named_columns` columns."""
    if stop < 2 or not amounts_in(row := sums.row(0)):
        return Verdict.DATA
    below, others = sums.rows(1, min(stop, _TAIL_ROWS)), range(1, stop)
    texts = [index for index, cell in enumerate(row) if kind(cell) not in ("missing", "number")]
    if any(_OPENING.fullmatch(row[index]) and row[index] not in column(below, index) for index in texts):
        # In a column of running balances it does no harm, and there it leaves the amount empty.
        return Verdict.DOUBT if len(amounts_in(row)) >= len(amounts_in(below[0])) else Verdict.DATA
    # Analytics exports put the label past the last column. Their totals count each visitor once, so are no sums.
    if len(texts) == 1 and texts[0] >= named_columns > 0 and ONLY_TOTAL.fullmatch(row[texts[0]]):
        return Verdict.DATA if any(column(below, texts[0])) else Verdict.TOTAL
    is_hinted = any(MENTIONS_TOTAL.search(row[index]) or _MEANS_ALL.match(row[index]) for index in texts)
    if stop < 3 or not (is_hinted or (not texts and not row[0])):
        return Verdict.DATA
    verdict = _judge(sums, row, below, others)
    if verdict != Verdict.DOUBT:
        return verdict
    # A list of measures may well start with one called "Total", so it must at least be near the sum.
    is_near = any(sums.adds_up(index, row[index], others, within=0.25) for index in amounts_in(row))
    is_named = any(ONLY_TOTAL.fullmatch(row[index]) for index in texts)
    return verdict if is_named and (is_near or filled(row) < min(map(filled, below))) else Verdict.DATA


def overlapping_columns(sums: Sums, last: range) -> list[int]:
    """The columns in which a last row that is named a total exceeds each row above it, but not their sum.

    Some of those rows are then parts of others, as in a pivot table that has lost its indents.
    """
    if not (sums.is_in_memory and last.start > 2 and any(map(ONLY_TOTAL.fullmatch, sums.row(last.start)[:2]))):
        return []
    row = sums.row(last.start)
    return [index for index in amounts_in(row) if sums.is_between_most_and_sum(index, row[index], range(last.start))]


def _may_be_note(row: list[str]) -> bool:
    return filled(row) <= 2 and not amounts_in(row) and not _is_summary(row)


def _is_summary(row: list[str]) -> bool:
    return any(ONLY_TOTAL.fullmatch(cell) or _SUMMARY.fullmatch(cell) for cell in row[:2])


def _judge(sums: Sums, row: list[str], above: Rows, others: range) -> Verdict:
    """Whether `row` is a total, going by its label, its empty cells and whether its numbers are sums.

    `above` is the few rows next to it, for comparison. `others` is the rowids of all the rows that it may total.
    """
    texts = {index: cell for index, cell in enumerate(row) if kind(cell) not in ("missing", "number")}
    labels = [cell for index, cell in texts.items() if cell not in column(above, index)]
    is_named = any(map(ONLY_TOTAL.fullmatch, labels))
    is_mentioned = any(map(MENTIONS_TOTAL.search, labels))
    # A total leaves out the names and dates that every other row has.
    gaps = [index for index, cell in enumerate(row) if not cell.strip() and all(map(str.strip, column(above, index)))]
    has_gaps = any(index == 0 or usual_kind(column(above, index)) != "number" for index in gaps)
    amounts = amounts_in(row)

    def adds_up(index: int) -> bool:
        return (is_named or bool(re.search("[1-9]", row[index]))) and sums.adds_up(index, row[index], others)

    # A sum formula that was never calculated. It proves little if the row above has formulas too.
    if any(cell.upper().startswith(("=SUM(", "=SUBTOTAL(")) for cell in row):
        if not any(cell.startswith("=") for cell in above[-1]):
            return Verdict.TOTAL if is_named or has_gaps else Verdict.DOUBT
        return Verdict.TOTAL if is_named else Verdict.DATA
    if is_named:
        if any(map(adds_up, amounts)):
            return Verdict.TOTAL
        starts_with_total = ONLY_TOTAL.fullmatch(next(cell for cell in row if cell.strip()))
        return (
            Verdict.DOUBT
            if has_gaps or (starts_with_total and (gaps or re.search("[0-9]", "".join(row))))
            else Verdict.DATA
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
        return Verdict.DOUBT if has_gaps and amounts and is_labelled else Verdict.DATA
    # 1, 2, 3 add up by chance; many rows, many columns or many digits do not.
    digits = digits_in(row, matching)
    if is_hinted:
        is_sure = has_gaps or (matching == amounts and (digits >= 4 or len(matching) > 1 or len(above) > 4))
        return Verdict.TOTAL if is_sure else Verdict.DOUBT
    if has_gaps and not texts and (matching == amounts or len(matching) > 1) and (len(above) > 2 or 0 in gaps):
        return Verdict.TOTAL
    is_suspicious = digits >= 4 or (len(above) > 2 and matching == amounts) or (0 in gaps and not texts)
    return Verdict.DOUBT if is_suspicious else Verdict.DATA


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
