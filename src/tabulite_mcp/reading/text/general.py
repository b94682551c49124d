"""The general reader: strict `csv` over any file, accounting for every record."""

import csv
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import accumulate, islice, pairwise, repeat
from operator import itemgetter
from pathlib import Path

from tabulite_mcp.common.deadline import Report
from tabulite_mcp.common.limits import MAX_COLUMNS
from tabulite_mcp.reading.formulas import unescaped
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.bounds import bounded_lines
from tabulite_mcp.reading.text.cells import Rows, extent, row_text
from tabulite_mcp.reading.text.ending import Record, until_next_table
from tabulite_mcp.reading.text.head import too_many_columns
from tabulite_mcp.reading.text.layout import Layout
from tabulite_mcp.reading.text.lines import is_blank, lines, open_text, quoting_error, records
from tabulite_mcp.reading.text.neighbours import JUDGED_GAPS
from tabulite_mcp.reading.text.notes import Row, Table, is_heading, may_be_note, split_notes
from tabulite_mcp.reading.text.ranges import OPEN_END
from tabulite_mcp.reading.text.wrapped import OPENING, unwrapped

_TAIL_ROWS = 24  # The last rows that are held back, in case they are notes.
_NOTE_ROWS = 200  # Held back instead while the latest row looks like a note.
_BATCH_ROWS = 200
_BATCH_BYTES = 1 << 20


def read_rows(
    file: Path, layout: Layout, skip_footer: int | None, account: Account, report: Report
) -> Generator[list[str]]:
    """The data rows, each at least as wide as the header. `account` is complete when they run out."""
    width, delimiter = account.width, layout.dialect.delimiter
    # A header may end in a delimiter that the rows lack; they are not short for that.
    table = Table(max(extent(layout.first_row), 1), layout.kinds)
    # A range that the caller closed is one table, whatever it holds.
    gaps = JUDGED_GAPS if layout.place.is_given and account.area.bottom != OPEN_END else 0

    def fit_to_width(line: int, cells: list[str], after_gap: bool) -> list[str]:
        """Pad a short row, trim empty extra cells, and count the row's faults in `account`."""
        nonlocal gaps
        gaps += after_gap
        if after_gap and gaps <= JUDGED_GAPS and cells != account.header and is_heading(cells, table):
            account.headings.add(line)
        if len(cells) < width:
            if len(cells) < table.width and not layout.window:
                account.short.add(line)
            return cells + [""] * (width - len(cells))
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise too_many_columns(len(cells), line)
        if len(cells) > width:
            account.long.add(line)
            account.widest = max(account.widest, len(cells))
        return cells

    # The last rows are held back until it is known which of them are notes.
    held: list[Record] = []
    batches = _record_batches(file, layout, account, report)
    if layout.has_header and not layout.export and not layout.place.is_given:
        batches = until_next_table(batches, file, layout, skip_footer, account)
    for batch in filter(None, batches):
        if layout.header_rows > 1:
            batch = _without_header(batch, layout, account)
            if not batch:
                continue
        held += [(line, unescaped(cells), gap) for line, cells, gap in batch] if layout.is_escaped else batch
        hold = _NOTE_ROWS if may_be_note(held[-1][1], table) else _TAIL_ROWS
        hold = hold if skip_footer is None else skip_footer
        ready = max(len(held) - hold, 0)
        yield from [
            cells if len(cells) == width and not after_gap else fit_to_width(line, cells, after_gap)
            for line, cells, after_gap in held[:ready]
        ]
        del held[:ready]

    tail = [Row(*row) for row in held]
    # With `skip_footer`, exactly that many rows were held, and all of them are the footer.
    notes, doubtful = split_notes(tail, table) if skip_footer is None else (len(tail), 0)
    kept = tail[: len(tail) - notes]
    account.footer = [row_text(row.cells, delimiter) for row in tail[len(kept) :]]
    account.doubtful_notes = [row_text(row.cells, delimiter) for row in kept[len(kept) - doubtful :]]
    account.last_short = [row.line if len(row.cells) < table.width and not layout.window else None for row in kept]
    for row in kept:
        yield fit_to_width(*row)


def row_numbers(file: Path, layout: Layout) -> Iterator[int]:
    """For each row that `read_rows` gives, the number of records above it. More may follow the last."""
    with open_text(file, layout.encoding) as stream:
        for number, row in islice(enumerate(records(lines(stream), layout.dialect)), layout.rows_above, None):
            cells = layout.cut(row)
            if (not is_blank(cells) or (cells == [""] and len(layout.first_row) == 1)) and not _repeats(cells, layout):
                yield number


def _repeats(cells: list[str], layout: Layout) -> bool:
    """Whether the row repeats one of a header of several rows, as on each page of a report."""
    return layout.header_rows > 1 and bool(layout.kinds) and cells in layout.tiers


def _without_header(batch: list[Record], layout: Layout, account: Account) -> list[Record]:
    kept = [record for record in batch if not _repeats(record[1], layout)]
    account.repeats += len(batch) - len(kept)
    account.outside += len(batch) - len(kept)
    return kept


def _record_batches(file: Path, layout: Layout, account: Account, report: Report) -> Iterator[list[Record]]:
    """The records below the header that are not blank."""
    width, blanks = account.width, 0
    may_have_wrapped = False

    def watch(text: str) -> None:
        nonlocal may_have_wrapped
        may_have_wrapped = may_have_wrapped or (layout.unwraps and "=" in text and OPENING in text)

    for starts, rows in _parse(file, layout, report, watch):
        room = max(account.area.bottom + 1 - layout.rows_above - account.records, 0)
        account.records += len(rows)
        if layout.window:
            blank = sum(map(is_blank, rows[room:]))
            account.blank, account.outside = account.blank + blank, account.outside + len(rows[room:]) - blank
            starts, rows = starts[: room + 1], [layout.cut(cells) for cells in rows[:room]]
        if may_have_wrapped:
            written, rows = rows, list(map(unwrapped, rows))
            account.has_wrapped = account.has_wrapped or rows != written
        if not blanks and isinstance(starts, range) and all(rows) and all(map(str.strip, map(itemgetter(0), rows))):
            yield list(zip(starts, rows, repeat(False)))  # The usual batch: one line a row, and none blank.
            continue
        if not any(rows):  # Empty lines, of which there may be millions.
            account.blank += len(rows)
            blanks += len(rows)
            continue
        batch = []
        for (line, following), cells in zip(pairwise(starts), rows, strict=True):
            # In a single column, `""` is how a writer marks an empty value.
            if is_blank(cells) and not (width == 1 and cells == [""]):
                account.blank += 1
                blanks += 1
                continue
            if following > line + 1 and _looks_like_merged_rows(
                cells, following - line, width, layout.dialect.delimiter
            ):
                account.merged.add(line)
            batch.append((line, cells, blanks > layout.spacing))
            blanks = 0
        yield batch


def _parse(
    file: Path, layout: Layout, report: Report, watch: Callable[[str], None]
) -> Iterator[tuple[Sequence[int], Rows]]:
    """Batches of records below the header, with the line where each starts and the line after the last."""
    size, skipped = file.stat().st_size, layout.skipped_lines
    with open_text(file, layout.encoding) as stream:
        line, position, batch_rows = skipped + 1, 0, 1
        rows: Rows = []
        source = bounded_lines(stream, layout.dialect, lambda: _start_lines(line, rows)[-1], watch)
        reader = records(islice(source, skipped, None), layout.dialect)
        try:
            for _ in islice(reader, layout.rows_above - layout.top):
                line = skipped + reader.line_num + 1
            while True:
                rows = []
                rows.extend(islice(reader, batch_rows))  # After an error, it keeps the records before it.
                if not rows:
                    return
                end = skipped + reader.line_num + 1
                yield range(line, end + 1) if end - line == len(rows) else _start_lines(line, rows), rows
                line, before, position = end, position, stream.buffer.tell()
                # Batches grow while rows are small, and go back to one row when they are large, to bound memory.
                batch_rows = min(2 * batch_rows, _BATCH_ROWS) if position - before < _BATCH_BYTES else 1
                if position > before:
                    report(position, size, "Reading rows")
        except csv.Error as error:
            raise quoting_error(error, _start_lines(line, rows)[-1]) from None


def _start_lines(line: int, rows: Rows) -> list[int]:
    """The line where each of `rows` starts, then the line after the last. The first starts at `line`."""
    texts = (",".join(cells) for cells in rows)
    return list(
        accumulate((1 + text.count("\n") + text.count("\r") - text.count("\r\n") for text in texts), initial=line)
    )


def _looks_like_merged_rows(cells: list[str], spanned: int, width: int, delimiter: str) -> bool:
    """Whether each line of a record has a whole row's delimiters, as when two stray quotes pair up."""
    if width < 2:
        return False
    text = delimiter.join(cells)
    pieces = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if len(pieces) != spanned or any(piece.count(delimiter) != width - 1 for piece in pieces):
        return False
    return all(f"{delimiter} " not in cell for cell in cells)
