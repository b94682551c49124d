"""Describing the rows that a caution concerns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tabulite_mcp.common.notices import Notice
from tabulite_mcp.importer.columnar import TABLE, Builder
from tabulite_mcp.specs.scopes import Cell, Scope

_MOST_DESCRIPTIONS = 50  # Each becomes a condition of a probe.
_MOST_CELLS = 8
_LONGEST_CELL = 200


def scope_of_rows(builder: Builder, names: list[str], rowids: Collection[int]) -> Scope | None:
    """These rows of the draft, each by as few cells as tell it from the others. None if some row has a twin."""
    if len(rowids) > _MOST_DESCRIPTIONS:
        return None
    others = f"SELECT count(*) FROM {TABLE} WHERE rowid NOT IN ({', '.join(map(str, rowids))})"
    described: list[list[Cell]] = []
    for rowid in rowids:
        cells = _telling_cells(names, next(builder.rows(rowid, rowid + 1)))
        for length in range(1, len(cells) + 1):
            alike = in_draft(Scope([cells[:length]]), names)
            if not builder.one(f"{others} AND {alike}")[0]:
                described += [] if cells[:length] in described else [cells[:length]]
                break
        else:
            return None
    return Scope(described, len(rowids))


def recounted(builder: Builder, names: list[str], scope: Scope | None) -> Scope | None:
    """The scope with the number of rows that it now has in the draft."""
    if not scope or not scope.rows:
        return scope
    if not all(cell.column in names for cells in scope.rows for cell in cells):
        return None
    return replace(scope, row_count=builder.one(f"SELECT count(*) FROM {TABLE} WHERE {in_draft(scope, names)}")[0])


def in_draft(scope: Scope, names: list[str]) -> str:
    """A condition for the scope's rows, in SQL over the draft."""
    return scope.matching(lambda name: f"c{names.index(name)}", fold="lower")


def _telling_cells(names: list[str], row: Sequence[str | None]) -> list[Cell]:
    """The cells to try, in order: the row's first value, which is mostly its label; its gaps; its other values."""
    cells = [Cell(name, value) for name, value in zip(names, row, strict=False)]
    filled = [cell for cell in cells if cell.value and len(cell.value) <= _LONGEST_CELL and "\0" not in cell.value]
    empty = [cell for cell in cells if cell.value is None]
    if filled and any(map(str.isalpha, filled[0].value or "")):
        return [filled[0], *empty[:2], *filled[1:]][:_MOST_CELLS]
    return [*empty[:2], *filled][:_MOST_CELLS]


def scopes_by_file(
    cautions: list[Notice], found: list[tuple[str, Notice]], scopes: Mapping[tuple[str, str], Scope], names: list[str]
) -> dict[str, Scope]:
    """The scopes of a glob's `cautions`, from those that were `found` in its files. `scopes` is by path and message.

    The last caution of a code also speaks for the files that are not named.
    """
    spelled = {name.casefold(): name for name in names}
    combined = {}
    for code in dict.fromkeys(caution["code"] for caution in cautions):
        told = [caution["message"] for caution in cautions if caution["code"] == code]
        keys = [(path, notice["message"]) for path, notice in found if notice["code"] == code]
        for place, message in enumerate(told):
            own = keys[place:] if place == len(told) - 1 else [keys[place]]
            if not all(key in scopes and scopes[key].rows and not scopes[key].columns for key in own):
                continue
            rows = [
                [*(cell._replace(column=spelled[cell.column.casefold()]) for cell in cells), Cell(names[-1], key[0])]
                for key in own
                for cells in scopes[key].rows
            ]
            if len(rows) <= _MOST_DESCRIPTIONS:
                combined[message] = Scope(rows, sum(scopes[key].row_count for key in own))
    return combined
