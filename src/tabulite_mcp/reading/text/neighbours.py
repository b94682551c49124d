"""Several tables in one sheet or file: where the next one begins, and which columns belong together.

A blank row or column alone parts nothing, since single tables have those too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise, takewhile

from tabulite_mcp.reading.sheet_facts import Area
from tabulite_mcp.reading.text.cells import Rows, at, column, extent, filled, is_prose, kind, value_columns
from tabulite_mcp.reading.text.head import HEAD_LINES
from tabulite_mcp.reading.text.header import header_words, is_header, is_names, is_visible_header
from tabulite_mcp.reading.text.lines import is_blank

ROWS_AHEAD = 12  # How many rows after a gap are looked at.
SAMPLE_ROWS = 100  # How many rows of a table the rows after a gap are compared with.
JUDGED_GAPS = 1000  # After this many gaps, stop looking for the header of another table.
_MOST_TITLES = 4

Numbered = tuple[int, list[str]]  # A row that is not blank, after the number of records above it.


def next_header(ahead: Rows, after_gap: list[bool], table: Rows) -> int | None:
    """If the rows `ahead`, which follow a gap, begin another table: the index of its header, below any titles.

    `table` is the first rows of the table so far, with its header.
    """
    start = next((index for index, row in enumerate(ahead) if filled(row) > 1 or not is_names(row)), len(ahead))
    if start > _MOST_TITLES or start + 1 >= len(ahead) or len(table) < 2:
        return None
    row = ahead[start]
    if not is_names(row) or is_prose(row) or any(cell.rstrip().endswith(":") for cell in row):
        return None
    if any(_plain(row) == _plain(other) for other in table[:3]):
        return None  # The same table goes on, as on a new page.
    body = ahead[start + 1 : next((index for index in range(start + 2, len(ahead)) if after_gap[index]), len(ahead))]
    if len(body) == 1 and filled(row) == 2 < filled(table[0]):
        return None  # Two notes, such as who exported the file and when.
    return start if filled(body[0]) > 1 and _heads_other_rows(row, body, table) else None


def _heads_other_rows(row: list[str], body: Rows, table: Rows) -> bool:
    header, data = table[0], table[1:]
    names = {place: cell for place, cell in enumerate(row[:200]) if cell.strip()}
    if any(cell != at(header, place) and cell in column(data, place) for place, cell in names.items()):
        return False
    kinds = value_columns(data)
    is_over_values = any(place in kinds and kind(cell) != kinds[place] for place, cell in names.items())
    has_names = bool(header_words(row)) or any(cell == at(header, place) for place, cell in names.items())
    is_elsewhere = not any(at(other, place).strip() for other in table for place in list(names)[-1:])
    if any(kind(cell) != "text" for cell in names.values()) and not (is_over_values or has_names or is_elsewhere):
        return False
    if is_visible_header(row, body) or (is_names(body[0]) and is_visible_header(body[0], body[1:]) and kinds):
        goes_on = extent(row) == extent(header) and kinds == value_columns(body)
        # In rows like the table's, one word among figures is only an odd value.
        return not goes_on or all(at(row, place).strip() for place in kinds)
    # A table of text alone. Two columns of it under a wider table are more likely notes.
    if len(body) < 2 or not is_header(row, body):
        return False
    if is_over_values and not kinds.keys() & value_columns(body).keys():
        return has_names or len(names) > 2 or len(names) == filled(header)
    return header_words(row) > 1 or (
        has_names and (is_elsewhere or all(extent(each) < extent(header) for each in body))
    )


def _plain(row: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in row[: extent(row)]]


@dataclass
class _Block:
    """Rows from one header down to the next."""

    rows: list[Numbered]  # Only the first ones.
    bottom: int
    right: int = 0

    def area(self) -> Area:
        left = min(next(place for place, cell in enumerate(row) if cell.strip()) for _, row in self.rows)
        return Area(self.rows[0][0], left, self.bottom, self.right)


def _blocks(source: Iterable[Numbered], spacing: int) -> Iterator[_Block]:
    rest, gaps = iter(source), 0
    ahead, block = list(islice(rest, ROWS_AHEAD)), None
    while ahead:
        if block and ahead[0][0] - block.bottom > spacing + 1 and (gaps := gaps + 1) <= JUDGED_GAPS:
            after_gap = [True, *(later - earlier > spacing + 1 for (earlier, _), (later, _) in pairwise(ahead))]
            table = [row for _, row in block.rows[:SAMPLE_ROWS]]
            if next_header([row for _, row in ahead], after_gap, table) is not None:
                yield block
                block = None
        number, row = ahead.pop(0)
        ahead += islice(rest, 1)
        if block is None and filled(row) == 1:
            continue  # A title.
        block = block or _Block([], number)
        block.bottom, block.right = number, max(block.right, extent(row) - 1)
        if len(block.rows) < HEAD_LINES:
            block.rows.append((number, row))
    if block:
        yield block


def find_tables(source: Iterable[Numbered], spacing: int) -> Iterator[Area]:
    """The areas of the tables in these rows: from top to bottom, and then from left to right."""
    for block in _blocks(source, spacing):
        bands = _side_by_side(block.rows)
        if not bands:
            yield block.area()
        for band in bands:
            for part in _blocks(_within(block.rows, band), spacing):
                # Only the block's first rows were kept, so a table that reaches the last of them may go on.
                bottom = block.bottom if part.bottom == block.rows[-1][0] else part.bottom
                yield Area(part.rows[0][0], band.start, bottom, band.stop - 1)


def _side_by_side(rows: list[Numbered]) -> list[range]:
    """The columns of each table, if empty columns part several. Otherwise an empty list."""
    unused = set(range(max(len(row) for _, row in rows)))
    for _, row in rows:
        unused = {place for place in unused if not at(row, place).strip()}
        if not unused:
            return []
    places = range(max(extent(row) for _, row in rows))
    runs = [list(run) for is_unused, run in groupby(places, unused.__contains__) if not is_unused]
    bands = [range(run[0], run[-1] + 1) for run in runs[:1]]
    for run in runs[1:JUDGED_GAPS]:
        band = range(run[0], run[-1] + 1)
        if len(band) > 1 and _are_apart(_within(rows, bands[-1]), _within(rows, band)):
            bands.append(band)
        else:
            bands[-1] = range(bands[-1].start, band.stop)
    return bands if len(bands) > 1 else []


def _within(rows: list[Numbered], band: range) -> list[Numbered]:
    return [(number, cells) for number, row in rows if not is_blank(cells := row[band.start : band.stop])]


def _are_apart(left: list[Numbered], right: list[Numbered]) -> bool:
    """Whether two runs of columns are tables of their own: each has a header, and their rows do not line up."""
    one, other = _first_table(left), _first_table(right)
    if len(one) < 2 or len(other) < 2:
        return False
    (header, *body), (other_header, *other_body) = ([row for _, row in side] for side in (one, other))
    if not all(map(is_names, (header, other_header))) or not is_header(other_header, other_body):
        return False
    # Figures with no labels of their own belong to the labels on their left.
    kinds, other_kinds = value_columns(body), value_columns(other_body)
    is_repeat = header[0].strip() == other_header[0].strip()
    if other_kinds.get(0) == "number" and len(other_kinds) >= extent(other_header) and not is_repeat:
        return other[-1][0] > left[-1][0] + 1
    if one[0][0] != other[0][0]:
        return is_visible_header(other_header, other_body)
    shorter, longer = sorted((one, other), key=len)
    rest = [row for number, row in (left if shorter is other else right) if number > shorter[-1][0]]
    beside = [row for number, row in (right if shorter is other else left) if number > shorter[-1][0]]
    if beside and not is_names(next((row for row in beside if filled(row) > 1), ["title"])):
        return False  # The shorter side goes on, so it only has empty cells.
    extra = sum(filled(row) > 1 and "total" not in row[0].casefold() for row in rest[: len(longer) - len(shorter)])
    if is_repeat:
        return bool(extra) or column(body, 0) != column(other_body, 0)
    return (
        bool(kinds or other_kinds)
        and extra >= (1 if kinds and other_kinds else 2)
        and (bool(other_kinds) or len(other_body) > 1)
    )


def _first_table(rows: list[Numbered]) -> list[Numbered]:
    """The rows from the first that has two cells, down to the first blank one."""
    start = next((index for index, (_, row) in enumerate(rows) if filled(row) > 1), len(rows))
    pairs = takewhile(lambda pair: pair[1][0] == pair[0][0] + 1, pairwise(rows[start:]))
    return list(chain(rows[start : start + 1], (later for _, later in pairs)))


def tables_among_titles(rows: list[Numbered], spacing: int) -> list[Area]:
    """The tables in the rows that were set aside above the one that is read."""
    found = []
    for area in find_tables(rows, spacing):
        header, *body = [row[area.left : area.right + 1] for number, row in rows if area.top <= number <= area.bottom]
        while body and filled(body[-1]) < 2:
            body.pop()  # The title of the next table.
        if len(body) > 1 and is_names(header) and not header[0].endswith(":") and is_visible_header(header, body):
            numbers = [number for number, _ in rows if number >= area.top]
            found.append(area._replace(bottom=numbers[len(body)]))
    return found
