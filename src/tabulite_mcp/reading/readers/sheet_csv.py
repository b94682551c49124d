"""Writing a sheet's rows as CSV, with a record for each row from the first and without the empty columns on its left.

Rows are written as they are read, so the sheet is never in memory. But its width, merges and stand-ins are known only
at its end. If they change any row, the file is written once more.
"""

import csv
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise, repeat, zip_longest
from pathlib import Path
from typing import TextIO

from tabulite_mcp.common.workspace import require_space
from tabulite_mcp.reading.readers.sheet_merges import Merges
from tabulite_mcp.reading.readers.sheet_survey import Survey, require_within_cell_limit, require_within_sheet
from tabulite_mcp.reading.tables import oversized_row

_Numbered = Iterable[tuple[int, list[str]]]
_BATCH_ROWS = 512
_JOINED_CHARS = 1 << 22  # A larger batch is written row by row, to bound memory.
_LONGEST_PADDED_GAP = 1000  # In a longer gap, such as that above a stray cell, rows are bare line ends.


def write_sheet(
    rows: _Numbered, survey: Survey, target: Path, require_size: Callable[[int], None], skip_rows: int
) -> int:
    """Return the number of records.

    Line breaks in the first `skip_rows` rows become spaces, so that skipping that many lines skips those rows.
    """
    numbers, widths = array("q"), set()

    def as_read() -> Iterator[list[str]]:
        for number, cells in rows:
            numbers.append(number)
            widths.add(len(cells))
            yield cells

    with target.open("w", encoding="utf-8", newline="") as out:
        _write(as_read(), out, survey, require_size)
    if not numbers:
        return 0
    require_within_sheet(min(numbers), max(numbers))
    require_within_cell_limit(len(numbers), survey.columns)
    is_even = widths == {survey.columns} and numbers == array("q", range(len(numbers)))
    if not is_even or skip_rows or survey.facts.left or survey.facts.merges or survey.stand_ins:
        draft = target.replace(target.with_suffix(".draft"))
        with (
            draft.open(encoding="utf-8", newline="") as source,
            target.open("w", encoding="utf-8", newline="") as out,
        ):
            try:
                finished = _finished(_in_order(numbers, csv.reader(source)), survey, skip_rows)
                _write(_with_gaps(finished), out, survey, require_size)
            except csv.Error:
                raise oversized_row() from None
        draft.unlink()
    return max(numbers) + 1


def _write(rows: Iterator[list[str]], out: TextIO, survey: Survey, require_size: Callable[[int], None]) -> None:
    """A row without cells is a bare line end."""
    writer, folder, size, count = csv.writer(out), Path(out.name).parent, 0, 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        if not any(batch):
            out.write("\r\n" * len(batch))
            continue
        chars = sum(map(len, chain.from_iterable(batch)))
        size, count = size + chars, count + len(batch) - batch.count([])
        require_size(size)
        require_within_cell_limit(count, survey.columns)
        require_space(folder)
        if chars <= _JOINED_CHARS and not _needs_quotes(batch):
            out.write("\r\n".join(map(",".join, batch)) + "\r\n")  # Several times as fast as `csv`.
        else:
            writer.writerows(batch)


def _needs_quotes(rows: list[list[str]]) -> bool:
    text = "".join(map("".join, rows))
    return [""] in rows or any(mark in text for mark in ',"\r\n')


def _in_order(numbers: "array[int]", rows: Iterator[list[str]]) -> _Numbered:
    """Excel writes each row once and in order. Any other sheet is sorted in memory, and a cell's last value counts."""
    numbered = zip(numbers, rows, strict=True)
    if all(earlier < later for earlier, later in pairwise(numbers)):
        return numbered
    found: dict[int, list[str]] = {}
    for number, cells in numbered:
        found[number] = [new or old for old, new in zip_longest(found.get(number, ()), cells, fillvalue="")]
    return sorted(found.items())


def _finished(rows: _Numbered, survey: Survey, skip_rows: int) -> _Numbered:
    facts = survey.facts
    merges = Merges(facts) if facts.merges else None
    for number, cells in rows:
        cells += [""] * (survey.columns - len(cells))
        if number in survey.stand_ins:
            for column, formula in survey.stand_ins[number].items():
                cells[column] = formula
        if merges:
            merges.apply(number, cells)
        del cells[: facts.left]
        yield number, [" ".join(cell.split()) for cell in cells] if number < skip_rows else cells


def _with_gaps(rows: _Numbered) -> Iterator[list[str]]:
    """The rows, and the empty ones between them. In a single column an empty row is a value, so it keeps its cell."""
    following = 0
    for number, cells in rows:
        if gap := number - following:
            yield from repeat([""] * len(cells) if gap <= _LONGEST_PADDED_GAP or len(cells) == 1 else [], gap)
        yield cells
        following = number + 1
