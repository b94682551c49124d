"""What becomes of a table's totals: the certain ones are set aside, and the others kept under one caution."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tabulite_mcp.common.notices import Notice, counted, examples
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.importer.outlines import find_outline
from tabulite_mcp.importer.scopes import in_draft, recounted, scope_of_rows
from tabulite_mcp.importer.subtotals import find_subtotals, label_of
from tabulite_mcp.importer.sums import Groups, Sums
from tabulite_mcp.importer.totals import (
    MENTIONS_TOTAL,
    ONLY_TOTAL,
    Verdict,
    judge_first,
    judge_last,
    last_rows,
    overlapping_columns,
)
from tabulite_mcp.reading.names import column_names, sql_name
from tabulite_mcp.reading.tables import require_width
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.cells import extent, row_text
from tabulite_mcp.specs.scopes import Cell, Scope

_LISTED_ROWS = 6  # A filter for more rows than this would be too long to read.
_REMARK_ROWS = 3

_Values = dict[int, str]  # A column's cells, by rowid.


@dataclass
class Totals:
    count: int = 0  # The rows set aside above or amid the table. Those below it go to the account's footer.
    added_names: list[str] = field(default_factory=list)  # Of the columns that were added after the file's own.
    warnings: list[Notice] = field(default_factory=list)
    cautions: list[tuple[Notice, Scope | None]] = field(default_factory=list)


@dataclass
class _Found:
    """By rowid, what is to become of the rows that are not plainly data."""

    groups: Groups
    inner: set[int]  # Set aside from above or amid the table.
    footer: range  # Set aside from below it.
    doubtful: set[int]  # Kept under the caution.
    overlapping: list[int] = field(default_factory=list)  # Not rows: the columns that add up to more than their total.


def set_totals_aside(
    builder: Builder,
    account: Account,
    names: list[str],
    depths: dict[int, int],
    delimiter: str,
    skip_footer: int | None,
) -> Totals:
    """Find the totals and act on them. `depths` has the outline levels of a sheet's rows, by rowid."""
    totals = Totals()
    if skip_footer == 0:
        return totals
    sums = Sums(builder)
    found = _find(sums, account, depths, skip_footer)

    def shown(rowids: Iterable[int]) -> list[str]:
        return [row_text(sums.row(rowid), delimiter).strip() for rowid in rowids]

    headings = _headings(sums, found)
    filled, columns = _group_names(sums, found, names, headings)
    if found.inner:
        where = examples(shown(sorted(found.inner)[:_LISTED_ROWS]), length=120)
        message = f"Set aside {counted(len(found.inner), 'row')} of totals above or amid the table's rows: {where}. "
        if headings:
            message += f"Also set aside {counted(len(headings), 'heading')} of their groups. "
        found.inner |= headings
        totals.count = len(found.inner)
        if filled or columns:
            listed = ", ".join(map(sql_name, [*(names[index] for index in filled), *_free_names(names, columns)]))
            message += f"The names of their groups were added to the rows, in {listed}. "
        message += "To keep every row, import again with skip_footer=0 and replace=true."
        totals.warnings.append(Notice(code="footer_rows", message=message))
    if 0 in found.inner and account.long.count and extent(sums.row(0)) > account.width:
        account.long.count -= 1
        del account.long.lines[0]
    if found.footer:
        account.set_aside(shown(found.footer))

    scope = _scope(sums, found, names) if found.doubtful else None
    is_last = bool(found.doubtful) and min(found.doubtful) + len(found.doubtful) == found.footer.start
    if found.doubtful and not scope and not is_last:
        columns["row_kind"] = dict.fromkeys(found.doubtful, "total")
        scope = Scope([[Cell(_free_names(names, columns)[-1], "total")]])
    doubted = shown(sorted(found.doubtful)[:_LISTED_ROWS])
    totals.added_names = _free_names(names, columns) if columns else []
    _change_draft(builder, found, filled | dict(enumerate(columns.values(), builder.width)))
    if found.doubtful:
        scope = recounted(builder, names + totals.added_names, scope)
        if is_last and found.groups.is_complete:
            message = _about_last_rows(doubted, len(found.doubtful), len(account.footer), totals.count)
        elif scope:
            message = (
                f"Rows such as {examples(doubted, length=120)} look like totals, but were kept, so sums may count "
                f"those amounts twice. Leave out {counted(scope.row_count, 'such row')} with "
                f"WHERE {scope.excluding(sql_name)}."
            )
        totals.cautions.append((Notice(code="footer_rows", message=message), scope))
    if overlapping := [names[index] for index in found.overlapping]:
        message = (
            f"The rows add up to more than the table's own total in {examples(overlapping)}, so some may be subtotals "
            'or parts of others ("of which"). Look at the rows, and sum only one level of them.'
        )
        totals.cautions.append((Notice(code="footer_rows", message=message), Scope(columns=overlapping)))
    return totals


def _find(sums: Sums, account: Account, depths: dict[int, int], skip_footer: int | None) -> _Found:
    last, notes = last_rows(sums)
    groups = find_outline(sums, depths, last.stop)
    if not groups.runs:
        groups = find_subtotals(sums, last)
    # With too many subtotals to leave them all out, the ends cannot be tested by their sums.
    sums.leave_out(groups.runs if sums.is_in_memory or len(groups.runs) <= _LISTED_ROWS else [])
    at_end = judge_last(sums, last)
    stop = last.start if at_end else sums.count
    at_start = judge_first(sums, stop, extent(account.header))
    if at_start == Verdict.TOTAL and at_end != Verdict.TOTAL:
        sums.also_leave_out(0)
        at_end = judge_last(sums, last)

    found = _Found(groups, set(), range(sums.count, sums.count), set())
    rowids = set(groups.runs)
    if at_end == Verdict.TOTAL and skip_footer is None and groups.labels.keys().isdisjoint(last):
        found.footer = range(last.start, sums.count)
    elif at_end == Verdict.TOTAL or (at_end and skip_footer is None):
        found.doubtful.update(last, notes)
        if at_end == Verdict.DOUBT and not groups.runs.get(last.start):
            found.overlapping = overlapping_columns(sums, last)
    elif skip_footer is None:
        found.doubtful.update(range(sums.count - len(account.doubtful_notes), sums.count))
    if groups.is_certain:
        found.inner = {rowid for rowid in rowids if groups.runs[rowid]}
        found.doubtful.update(_remarks(sums, groups))
    if at_start == Verdict.TOTAL and 0 not in groups.labels:
        found.inner.add(0)
    elif at_start:
        rowids.add(0)
    found.inner.difference_update(found.footer)
    found.doubtful = (found.doubtful | rowids).difference(found.inner, found.footer)
    return found


def _remarks(sums: Sums, groups: Groups) -> range:
    """The few rows, such as an exchange rate, that follow a total of everything above."""
    rowid = max(groups.runs)
    is_grand = groups.runs[rowid] == range(rowid) and any(
        ONLY_TOTAL.fullmatch(cell) and not cell.lower().startswith("sub") for cell in sums.row(rowid)
    )
    return range(rowid + 1, sums.count) if is_grand and sums.count - rowid - 1 <= _REMARK_ROWS else range(0)


def _headings(sums: Sums, found: _Found) -> set[int]:
    """The rows that start a group whose total is set aside, and hold nothing but its name, which its rows will get."""
    headings = set()
    for total in found.inner & found.groups.labels.keys():
        name = found.groups.labels[total][1].casefold()
        for rowid in found.groups.runs[total]:  # The headings of the groups around it may come first.
            cells = [cell.strip().casefold() for cell in sums.row(rowid) if cell.strip()]
            if cells == [name]:
                headings.add(rowid)
            if len(cells) > 1 or cells == [name]:
                break
    return headings


def _group_names(
    sums: Sums, found: _Found, names: list[str], headings: set[int]
) -> tuple[dict[int, _Values], dict[str, _Values]]:
    """Where the names of the totals that are set aside go, so that they are not lost.

    They fill their own column if all their rows leave it empty. Otherwise each level gets a new one, outermost first.
    """
    groups, stem = found.groups, ""
    filled: dict[int, _Values] = {}
    levels: list[_Values] = []
    totals = sorted(found.inner & groups.labels.keys(), key=lambda rowid: -len(groups.runs[rowid]))
    named = [(groups.runs[rowid], *groups.labels[rowid]) for rowid in totals]
    taken = {index for run, index, _ in named if any(sums.row(other)[index] for other in run if other not in headings)}
    for run, index, name in named:
        if index not in taken:
            level = filled.setdefault(index, {})
        else:
            stem = stem or f"{names[index]} group"
            if all(run[0] in level for level in levels):
                levels.append({})
            level = next(level for level in levels if run[0] not in level)
        level.update(dict.fromkeys(run, name))
    return filled, {f"{stem} {number}" if len(levels) > 1 else stem: level for number, level in enumerate(levels, 1)}


def _free_names(names: list[str], added: Iterable[str]) -> list[str]:
    wanted = [*names, *added]
    return column_names(wanted, len(wanted))[0][len(names) :]


def _scope(sums: Sums, found: _Found, names: list[str]) -> Scope | None:
    """The doubtful rows, by the word that they share or else one by one. None if no short filter tells them."""
    builder, rest = sums.builder, set(found.doubtful)
    tests: list[list[Cell]] = []
    for rowid in sorted(rest & found.groups.runs.keys())[:50]:
        row = sums.row(rowid)
        if (index := label_of(row)) is not None and (word := MENTIONS_TOTAL.search(row[index])):
            # "total" also finds "subtotal" and "grand total".
            test = [Cell(names[index], "total" if "total" in word[0].lower() else word[0].lower(), is_word=True)]
        elif not any(row[index] for index in sums.text_columns[:3]):
            test = [Cell(names[index], None) for index in sums.text_columns[:3]]
        else:
            continue
        tests += [test] if test and test not in tests else []
    if tests:
        selected = f"SELECT rowid FROM {TABLE} WHERE {in_draft(Scope(tests), names)}"
        if not found.groups.is_complete:
            among = builder.duck.execute(f"{selected} INTERSECT SELECT unnest({sorted(rest)})")
            rest -= {rowid for (rowid,) in among.fetchall()}
        else:
            meant = rest.union(found.inner, found.footer)
            rowids = {rowid for (rowid,) in builder.duck.execute(f"{selected} LIMIT {len(meant) + 1}").fetchall()}
            tests, rest = (tests, rest - rowids) if rowids <= meant else ([], rest)
    if len(rest) > _LISTED_ROWS:
        return None
    listed = scope_of_rows(builder, names, sorted(rest)) if rest else Scope()
    return Scope(tests + listed.rows) if listed else None


def _about_last_rows(shown: list[str], count: int, footer: int, inner: int) -> str:
    message = (
        f"The table ends in {counted(count, 'row')} that may be a total or a note, but was kept: "
        f"{examples(shown, length=120)}. Sums and counts include it. If it is not data, import again "
        f"with skip_footer={count + footer} and replace=true"
    )
    # skip_footer=0 would bring the other totals back.
    return message + ("." if inner and not footer else f"; if it is, with skip_footer={footer}.")


def _change_draft(builder: Builder, found: _Found, cells: dict[int, _Values]) -> None:
    """Delete the rows that are set aside, and write `cells`, which are by column. Those may be new columns."""
    if cells or (builder.held is not None and (found.inner or found.footer)):
        rows = enumerate(builder.rows(0, found.footer.start))
        added = [None] * sum(index >= builder.width for index in cells)
        builder.width += len(added)
        require_width(builder.width)

        def changed(rowid: int, row: list[str | None]) -> list[str | None]:
            for index, values in cells.items():
                row[index] = values.get(rowid, row[index])
            return row

        builder.load_rows((changed(at, [*row, *added]) for at, row in rows if at not in found.inner), exact=True)
    elif found.inner or found.footer:
        listed = ", ".join(map(str, [*found.inner, *found.footer]))
        builder.duck.execute(f"DELETE FROM {TABLE} WHERE rowid IN (SELECT unnest([{listed}]))")
