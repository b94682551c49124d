"""diff_tables: compares two tables as text, matching rows by a key or else by their whole content."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice, counted, examples, shorten
from tabulite_mcp.common.results import Document, Result
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.specs.requests import DiffTables

_EXAMPLES = 5
_SHOWN_COLUMNS = 8


@dataclass(frozen=True)
class _Side:
    table: Table
    shared: list[Column]  # The columns that both tables have, in one order.

    @property
    def rows(self) -> str:
        items = "".join(f", {column.text_field} AS v{number}" for number, column in enumerate(self.shared))
        return f"(SELECT rowid AS id{items} FROM {relation(self.table)})"


def _fields(numbers: list[int]) -> str:
    return ", ".join(f"v{number}" for number in numbers)


def _same(numbers: list[int]) -> str:
    return " AND ".join(f"l.v{number} IS NOT DISTINCT FROM r.v{number}" for number in numbers)


def diff_tables(session: Session, request: DiffTables) -> Result:
    diff = _Diff(session, session.table(request.left), session.table(request.right))
    warnings: list[Notice] = []
    counts, changes, shown = diff.by_key(request.key, warnings) if request.key else diff.without_key()
    result = Result({"left": diff.left.table.name, "right": diff.right.table.name, **counts}, warnings)
    result.add_list(sorted(changes.items(), key=lambda item: -item[1]), lambda most: {"changes_by_column": dict(most)})
    for section, lists in (("schema", diff.schema_changes()), ("examples", shown)):
        for kind, items in lists.items():
            result.add_list(items, partial(_nested, section, kind), flag_cut=section == "schema")
    return result


def _nested(section: str, kind: str, items: list[Any]) -> Document:
    return {section: {kind: items}}


Outcome = tuple[Document, dict[str, int], dict[str, list[Any]]]  # Counts, changes by column, and examples.


class _Diff:
    def __init__(self, session: Session, left: Table, right: Table) -> None:
        self._session, self.tables = session, [left, right]
        theirs = {fold_name(column.name): column for column in right.columns}
        shared = [column for column in left.columns if fold_name(column.name) in theirs]
        if not shared:
            message = f"{left.name} and {right.name} have no column name in common. Rename some with transform_table."
            raise TabuliteError("invalid_argument", message)
        self.left, self.right = _Side(left, shared), _Side(right, [theirs[fold_name(column.name)] for column in shared])
        self._all = list(range(len(shared)))

    def _fetch(self, sql: str) -> list[Any]:
        return self._session.fetch(self.tables, sql)

    def schema_changes(self) -> dict[str, list[Any]]:
        def only_in(side: _Side) -> list[str]:
            shared = {column.index for column in side.shared}
            return [column.name for column in side.table.columns if column.index not in shared]

        retyped = [
            {"column": ours.name, "left": ours.logical_type, "right": theirs.logical_type}
            for ours, theirs in zip(self.left.shared, self.right.shared, strict=True)
            if ours.logical_type != theirs.logical_type
        ]
        return {"added_columns": only_in(self.right), "removed_columns": only_in(self.left), "changed_types": retyped}

    def without_key(self) -> Outcome:
        """Compare without a key. Duplicates count: a row that is on the left twice and the right once is 1 removed."""
        both = f"SELECT *, -1 AS side FROM {self.left.rows} UNION ALL SELECT *, 1 FROM {self.right.rows}"
        ids = "max(id) FILTER (side < 0) AS left_id, max(id) FILTER (side > 0) AS right_id"
        surplus = f"SELECT sum(side) AS n, {ids} FROM ({both}) GROUP BY {_fields(self._all)}"
        added, removed, new, gone = self._fetch(
            f"SELECT coalesce(sum(n) FILTER (n > 0), 0), coalesce(sum(-n) FILTER (n < 0), 0), "
            f"min(right_id, {_EXAMPLES}) FILTER (n > 0), min(left_id, {_EXAMPLES}) FILTER (n < 0) FROM ({surplus})"
        )[0]
        shown = {"added": self._rows(self.right, new, []), "removed": self._rows(self.left, gone, []), "changed": []}
        return self._counts(added, removed, 0), {}, shown

    def by_key(self, key: list[str], warnings: list[Notice]) -> Outcome:
        # Look the key up in both tables, so that a column missing from either is an error.
        _, indexes = [[self._session.column(table, name).index for name in key] for table in self.tables]
        keys = [number for number, column in enumerate(self.right.shared) if column.index in indexes]
        repeats = {
            name: self._repeated(side, keys, warnings) for name, side in (("left", self.left), ("right", self.right))
        }
        left, right, pairing = self.left.rows, self.right.rows, _same(keys)
        if any(repeats.values()):
            left, right = self._unmatched(left, right, keys), self._unmatched(right, left, keys)
            pairing += " AND l.n = r.n"
        others = [number for number in self._all if number not in keys]
        differs = [f"l.v{n} IS DISTINCT FROM r.v{n}" for n in others]
        # Give each row a list of the columns that differ. With one aggregate per column, planning time is quadratic.
        listed = f"list_where({others}::INTEGER[], [{', '.join(differs)}]::BOOLEAN[])"
        uneven = (
            f"SELECT l.id AS left_id, r.id AS right_id, if(l.id + r.id IS NULL, NULL, {listed}) AS changes "
            f"FROM {left} l FULL JOIN {right} r ON {pairing} WHERE {' OR '.join(['l.id + r.id IS NULL', *differs])}"
        )
        kinds = {"right_id": "left_id IS NULL", "left_id": "right_id IS NULL"}
        kinds["[left_id, right_id]"] = "changes IS NOT NULL"
        items = [f"count(*) FILTER ({test}), min({ids}, {_EXAMPLES}) FILTER ({test})" for ids, test in kinds.items()]
        items.append("(SELECT histogram(n) FROM (SELECT unnest(changes) AS n FROM uneven))")
        sql = f"WITH uneven AS MATERIALIZED ({uneven}) SELECT {', '.join(items)} FROM uneven"
        added, new, removed, gone, changed, altered, per_column = self._fetch(sql)[0]
        shown = {
            "added": self._rows(self.right, new, keys),
            "removed": self._rows(self.left, gone, keys),
            "changed": self._changes(altered or [], keys),
        }
        changes = {self.left.shared[n].name: count for n, count in (per_column or {}).items()}
        return self._counts(added, removed, changed) | {"duplicate_keys": repeats}, changes, shown

    def _counts(self, added: int, removed: int, changed: int) -> Document:
        unchanged = self.left.table.entry.row_count - removed - changed
        return {"added": added, "removed": removed, "changed": changed, "unchanged": unchanged}

    def _repeated(self, side: _Side, keys: list[int], warnings: list[Notice]) -> int:
        """Count the key values that occur more than once on one side, and add a warning if there are any."""
        label = " || ', ' || ".join(f"coalesce(v{number}, 'NULL')" for number in keys)
        groups = f"SELECT {label} AS label FROM {side.rows} GROUP BY {_fields(keys)} HAVING count(*) > 1"
        sql = f"SELECT count(*), min(label, 3) FROM ({groups})"
        count, shown = self._session.fact(side.table, sql, lambda: self._fetch(sql)[0])
        if count:
            message = (
                f"In {side.table.name} the key is not unique: {counted(count, 'value')} repeat ({examples(shown)}). Of "
                "their rows, identical ones were matched first and the rest in file order. Add a column to the key."
            )
            warnings.append(Notice(code="duplicate_keys", message=message))
        return int(count)

    def _unmatched(self, ours: str, theirs: str, keys: list[int]) -> str:
        """SQL for the rows of `ours` with no identical partner in `theirs`, numbered `n` within each key."""
        # Pack each row into one list, since sorting and joining take memory for every column.
        whole = f"SELECT id, {_fields(keys)}, [{_fields(self._all)}] AS whole"
        twins = "SELECT *, row_number() OVER (PARTITION BY whole ORDER BY id) AS twin"
        rest = (
            f"SELECT l.* FROM ({twins} FROM ({whole} FROM {ours})) l "
            f"ANTI JOIN ({twins} FROM ({whole} FROM {theirs})) r ON l.twin = r.twin "
            "AND l.whole IS NOT DISTINCT FROM r.whole"
        )
        number = f"row_number() OVER (PARTITION BY {_fields(keys)} ORDER BY id) AS n"
        return f"(FROM {ours} JOIN (SELECT id, {number} FROM ({rest})) USING (id))"

    def _cells(self, side: _Side, ids: list[int]) -> dict[int, list[str | None]]:
        rows = self._fetch(f"FROM {side.rows} WHERE id IN ({', '.join(map(str, ids))})") if ids else []
        return {row[0]: list(row[1:]) for row in rows}

    def _named(self, cells: list[str | None], numbers: list[int]) -> Document:
        return {self.left.shared[n].name: (cell := cells[n]) and shorten(cell) for n in numbers[:_SHOWN_COLUMNS]}

    def _rows(self, side: _Side, ids: list[int] | None, keys: list[int]) -> list[Document]:
        cells, order = self._cells(side, ids or []), list(dict.fromkeys([*keys, *self._all]))
        return [self._named(cells[row], order) for row in ids or []]

    def _changes(self, pairs: list[list[int]], keys: list[int]) -> list[Document]:
        before = self._cells(self.left, [pair[0] for pair in pairs])
        after = self._cells(self.right, [pair[1] for pair in pairs])
        found = []
        for old, new in ((before[ours], after[theirs]) for ours, theirs in pairs):
            differing = [number for number in self._all if old[number] != new[number]]
            found.append(
                {
                    "key": self._named(old, keys),
                    "left": self._named(old, differing),
                    "right": self._named(new, differing),
                }
            )
        return found
