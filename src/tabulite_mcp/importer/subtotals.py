"""Recognising rows amid the table that total their neighbours. They are kept, with a caution."""

import re
from collections.abc import Iterator

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.importer.rewriting import Row
from tabulite_mcp.importer.totals import MENTIONS_TOTAL, SUBTOTAL, TOTAL_WORD, amounts_in, fetch, sums_up
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.reading.text.cells import Rows, column, row_text, usual_kind
from tabulite_mcp.specs.scopes import Cell, Scope

_LABEL_COLUMNS = 3  # A subtotal's label is looked for in the first few columns only.
_JUDGED_ROWS = 4
_SUMMED_COLUMNS = 4
_FIRST_ROWS = 50
_ANY_TOTAL_WORD = re.compile(TOTAL_WORD, re.IGNORECASE)


def subtotal_caution(builder: Builder, names: list[str], delimiter: str) -> list[tuple[Notice, Scope | None]]:
    """A caution with a WHERE clause that leaves the subtotals out, or nothing if the table has none."""
    first = fetch(builder, 0, _FIRST_ROWS)
    text_columns = [index for index in range(builder.width) if usual_kind(column(first, index)) != "number"]
    if len(text_columns) == builder.width or not builder.may_have(lambda row: _may_be_suspect(row, text_columns)):
        return []
    for index, suspect in _suspects(builder, first, text_columns):
        if not (rows := _subtotals(builder, suspect, index, text_columns)):
            continue
        mention = MENTIONS_TOTAL.search(rows[0][index])
        label = Cell(names[index], mention[0].lower(), is_word=True) if mention else Cell(names[index], None)
        count = builder.one(f"SELECT count(*) FROM {TABLE} WHERE {label.sql(f'c{index}', True, 'lower')}")[0]
        scope = Scope([[label]], count)
        message = (
            f"Rows such as {examples((row_text(row, delimiter) for row in rows), length=120)} look like subtotals, "
            f"and were kept, so sums count those amounts twice. Leave out {counted(count, 'such row')} with "
            f"WHERE {scope.excluding(sql_name)}."
        )
        return [(Notice(code="footer_rows", message=message), scope)]
    return []


def _may_be_suspect(row: Row, text_columns: list[int]) -> bool:
    """A quick test in Python, for held rows. It is true of every row that a condition from `_suspects` selects."""
    is_labelled = any(_ANY_TOTAL_WORD.search(cell or "") for cell in row[:_LABEL_COLUMNS])
    return is_labelled or {row[index] for index in text_columns[:_LABEL_COLUMNS]} == {None}


def _suspects(builder: Builder, first: Rows, text_columns: list[int]) -> Iterator[tuple[int, str]]:
    """Pairs of a column and an SQL condition that selects possible subtotals.

    Those rows either have a word such as "total" in that column, or are empty in the first text columns.
    """
    label = literal(rf"(?i)(?:^|\PL)(?:{TOTAL_WORD})(?:$|\PL)")
    for index in range(min(builder.width, _LABEL_COLUMNS)):
        # ':' sorts just after '9', so the cheap first test spares most numbers and dates the pattern.
        yield index, f"(c{index} >= ':' OR contains(c{index}, ' ')) AND regexp_matches(c{index}, {label})"
    if filled := [index for index in text_columns if first and first[0][index]]:
        yield filled[0], " AND ".join(f"c{other} IS NULL" for other in text_columns[:_LABEL_COLUMNS])


def _subtotals(builder: Builder, suspect: str, label: int, text_columns: list[int]) -> Rows:
    """The first rows that meet the condition `suspect`, if they prove to be subtotals; otherwise none.

    `label` is the index of the column that names them. The table's first and last rows are left to `totals.py`.
    """
    found = builder.duck.execute(f"SELECT rowid FROM {TABLE} WHERE {suspect} ORDER BY rowid LIMIT {_JUDGED_ROWS + 1}")
    places, end = [place for (place,) in found.fetchall()], builder.row_count()
    shown, judged, evidence = [], 0, 0
    for before, place, after in zip([-1, *places], places[:_JUDGED_ROWS], [*places[1:], end], strict=False):
        if place in (0, end - 1):
            continue
        above, row, below = fetch(builder, place - 1, place + 2)
        amounts = [index for index in amounts_in(row) if re.search("[1-9]", row[index])][-_SUMMED_COLUMNS:]
        # A subtotal may sum the rows since the previous suspect, or those up to the next. It takes at least two.
        runs = [(low, high) for low, high in ((before, place), (place, after)) if high - low > 2]
        sums = [
            row[index]
            for index in amounts
            if any(sums_up(builder, index, row[index], range(low + 1, high)) for low, high in runs)
        ]
        is_labelled = bool(SUBTOTAL.search(row[label]))
        has_gaps = any(above[index] and below[index] and not row[index] for index in {0, *text_columns})
        judged += bool(runs)
        if sums or (amounts and is_labelled and (has_gaps or row[label].lower().startswith("sub"))):
            shown.append(row)
            # Small numbers add up by chance, so more is needed: a clear label, many digits, or many such rows.
            evidence += 3 * is_labelled + has_gaps + len(re.sub("[^0-9]", "", "".join(sums)))
    return shown if evidence >= 3 and 2 * len(shown) >= judged else []
