"""Recognising a last row that totals the rows above it."""

import re
from dataclasses import dataclass

from tabulite_mcp.casting import Cast, numbers
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.reading.cells import filled, kind, row_text

_TAIL_ROWS = 24
_TOTAL_WORD = (
    r"(?:grand |sub-?|overall )?totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|totale?s?|totaal|"
    r"somme|suma|summa|razem|celkem|toplam|итого|всего|合計|総計|合计|总计|합계"
)
_ONLY_TOTAL = re.compile(rf"\W*(?:{_TOTAL_WORD})\W*", re.IGNORECASE)
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORD})\b", re.IGNORECASE)
_SUMMARY = re.compile(r"\W*(?:average|avg|mean|median|count|min|max|minimum|maximum|durchschnitt)\W*", re.IGNORECASE)
_NUMBER_CASTS = [Cast("REAL", form) for form in numbers.FORMATS]


@dataclass(frozen=True)
class Footer:
    rows: list[str]
    first_rowid: int
    is_certain: bool


def find_totals(builder: Builder, delimiter: str) -> Footer | None:
    """The total row with any summary rows under it, or a last row that may be one."""
    cells = ", ".join(f"coalesce(left({name}, 200), '')" for name in builder.fields)
    count = builder.row_count()
    found = builder.duck.execute(f"SELECT {cells} FROM {TABLE} WHERE rowid >= {count - _TAIL_ROWS} ORDER BY rowid")
    tail = [list(row) for row in found.fetchall()]
    start = len(tail) - 1
    while start > 1 and _is_summary(tail[start]) and _is_summary(tail[start - 1]):
        start -= 1
    if start < 1:
        return None
    first_rowid = count - len(tail) + start
    verdicts = {_is_total(builder, row, tail[:start], first_rowid) for row in tail[start:]}
    if verdicts == {False}:
        return None
    return Footer([row_text(row, delimiter) for row in tail[start:]], first_rowid, True in verdicts)


def _is_summary(row: list[str]) -> bool:
    return any(_ONLY_TOTAL.fullmatch(cell) or _SUMMARY.fullmatch(cell) for cell in row[:2])


def _is_total(builder: Builder, row: list[str], above: list[list[str]], rowid: int) -> bool | None:
    """None when in doubt."""
    words = [
        cell
        for index, cell in enumerate(row)
        if kind(cell) not in ("missing", "number") and all(cell != other[index] for other in above)
    ]
    repeats_words = any(kind(cell) == "text" and cell not in words for cell in row)
    named = any(_ONLY_TOTAL.fullmatch(word) for word in words)
    mentioned = any(_MENTIONS_TOTAL.search(word) for word in words)
    gaps = any(not cell.strip() and all(other[index].strip() for other in above) for index, cell in enumerate(row))
    amounts = [index for index, cell in enumerate(row) if kind(cell) == "number" and re.search("[1-9]", cell)]
    formula = any(cell.upper().startswith(("=SUM", "=SUBTOTAL")) for cell in row)
    if not (named or mentioned or gaps):
        # An ordinary row, unless every number in it outweighs the rows just above. Only then sum them all.
        if len(above) < 4 or not amounts or not all(_outweighs(row[i], [other[i] for other in above]) for i in amounts):
            return False
        return None if all(_sums_up(builder, index, row[index], rowid) for index in amounts) else False
    matching = [index for index in amounts[:20] if _sums_up(builder, index, row[index], rowid)]
    if named and formula:
        return True
    if matching and (named or (mentioned and gaps)):
        return True if len(above) > 1 or named else None
    if matching and len(matching) == len(amounts[:20]) and len(above) > 2:
        return True if (mentioned or filled(row) == len(amounts)) and not repeats_words else None
    labels_row = _ONLY_TOTAL.fullmatch(next(cell for cell in [*row, "."] if cell.strip()))
    return None if (named and (labels_row or gaps) and len(row) > 1) or (mentioned and gaps) or formula else False


def _outweighs(cell: str, above: list[str]) -> bool:
    for cast in _NUMBER_CASTS:
        if (value := cast.read(cell)) is not None:
            values = [float(other) for other in map(cast.read, above) if other]
            if len(values) > 3 and float(value) >= sum(values) * 0.999 and min(values) > 0:
                return True
    return False


def _sums_up(builder: Builder, index: int, cell: str, rowid: int) -> bool:
    """Whether `cell` is the sum of its column, to the precision that it is written in."""
    tried = set()
    for cast in _NUMBER_CASTS:
        value, mark = cast.read(cell), str(cast.format)[-3]
        if value is None or mark in tried:
            continue
        tried.add(mark)
        total, count = builder.one(
            f"SELECT fsum(x), count(x) FROM (SELECT {cast.duckdb(f'c{index}')} AS x FROM {TABLE} WHERE rowid < {rowid})"
        )
        decimals = len(re.findall("[0-9]", cell.partition(mark)[2])) + 2 * ("%" in cell)
        # Each row may have been rounded after the total was taken.
        slack = 10.0**-decimals * (0.5 + (count**0.5 / 2 if decimals else 0))
        if count and abs(total - float(value)) <= min(slack, abs(float(value)) * 0.005) + abs(total) * 1e-12:
            return True
    return False
