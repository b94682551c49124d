"""Likely joins between tables, from the names of columns and the overlap of their values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from tabulite_mcp.common.results import Document
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Column, Table

_SKETCH = 16  # A column's smallest hashes. Columns that share their values share these.
_KEYLIKE = 0.6  # The share of distinct values from which a column may be a key with some repeats.
_MAX_COLUMNS = 200
_MAX_PARTNERS = 4
_CELLS_AT_ONCE = 200_000
_KEY_WORD = re.compile("(?:id|key|code|no|nr|number|sku|uuid|ref)$")


@dataclass(frozen=True, eq=False)
class _Candidate:
    table: Table
    column: Column
    distinct: int
    sketch: list[int]

    @property
    def is_keylike(self) -> bool:
        return self.distinct >= max(2, _KEYLIKE * self.column.values)

    @cached_property
    def word(self) -> str:
        return re.sub(r"[\W_]", "", self.column.name.lower())

    @property
    def full_words(self) -> set[str]:
        """What other tables would call it: `customers.id` is their `customer_id`."""
        stem = re.sub(r"[\W_]", "", self.table.name.rpartition("_")[2])
        singulars = {stem, stem.removesuffix("s"), stem.removesuffix("es"), re.sub("ies$", "y", stem)}
        generic = _KEY_WORD.fullmatch(self.word)
        return {singular + self.word for singular in singulars} | (singulars if generic else {self.word})


def relationships(session: Session, wanted: list[Table], tables: list[Table]) -> Iterator[Document]:
    """Those that lead from one of `wanted` to a key in one of `tables`."""
    if len(tables) < 2:
        return
    candidates = {table.name: _candidates(session, table) for table in tables}
    by_word, by_hash = defaultdict(list), defaultdict(list)
    for key in (item for items in candidates.values() for item in items if item.is_keylike):
        for word in key.full_words:
            by_word[word].append(key)
        # Small integers overlap by chance, so for them only a name counts.
        for value in key.sketch if key.column.logical_type == "TEXT" or (key.column.low or 0) > 10_000 else ():
            by_hash[value].append(key)
    seen = set()
    for child in (item for table in wanted for item in candidates[table.name]):
        is_identifier = child.column.logical_type == "TEXT" or _KEY_WORD.search(child.word)
        named = [key for key in by_word[child.word] if is_identifier or key.word != child.word]
        overlapping = (key for value in child.sketch for key in by_hash[value][: 4 * _MAX_PARTNERS])
        partners = (
            key for key in dict.fromkeys([*named, *overlapping]) if key.table.entry.path != child.table.entry.path
        )
        for key in islice(partners, _MAX_PARTNERS):
            is_reverse = child.is_keylike and child.distinct * key.column.values > key.distinct * child.column.values
            if is_reverse or frozenset((child, key)) in seen:
                continue
            found = _measure(session, child, key)
            if found["matched"] >= (0.2 if key in named else 0.7):
                seen.add(frozenset((child, key)))
                yield found


def _candidates(session: Session, table: Table) -> list[_Candidate]:
    columns = [column for column in table.columns if column.logical_type in ("TEXT", "INTEGER") and column.values]
    columns, step = columns[:_MAX_COLUMNS], max(_CELLS_AT_ONCE // max(table.entry.row_count, 1), 1)
    sketches = []
    for start in range(0, len(columns), step):  # Each step is kept, so that a search cut short goes on from there.
        group = columns[start : start + step]
        question = f"sketches of {[column.index for column in group]}"
        sketches += session.fact(table, question, partial(_sketches, session, table, group))
    return [_Candidate(table, column, *found) for column, found in zip(columns, sketches, strict=True)]


def stacked_hashes(columns: list[Column], source: str) -> str:
    """A relation with each value's hash `h` and the `place` of its column, so that one query serves many columns."""
    hashes = ", ".join(f"if({column.text_field} IS NULL, NULL, hash({column.text_field}))" for column in columns)
    places = list(range(len(columns)))
    items = f"unnest({places}) AS place, unnest([{hashes}])" if places[1:] else f"0 AS place, {hashes}"
    return f"(FROM (SELECT {items} AS h FROM {source}) WHERE h IS NOT NULL)"


def _sketches(session: Session, table: Table, columns: list[Column]) -> list[tuple[int, list[int]]]:
    """For each column, its number of distinct values and their smallest hashes."""
    fetch = partial(session.fetch, [table])
    hashes = stacked_hashes(columns, relation(table))
    if columns[0].values < _CELLS_AT_ONCE or columns[1:]:
        different = f"(SELECT DISTINCT * FROM {hashes})"
        return fetch(f"SELECT count(*), min(h, {_SKETCH}) FROM {different} GROUP BY place ORDER BY place")
    distinct = min(fetch(f"SELECT approx_count_distinct(h) FROM {hashes}")[0][0], columns[0].values)
    ceiling = min(2**64 - 1, 2**64 * 4 * _SKETCH // max(distinct, 1))
    smallest = fetch(f"SELECT DISTINCT h FROM {hashes} WHERE h <= {ceiling} ORDER BY h LIMIT {_SKETCH}")
    return [(distinct, [value for (value,) in smallest])]


def _measure(session: Session, child: _Candidate, key: _Candidate) -> Document:
    def counts(side: _Candidate) -> str:
        field = side.column.text_field
        return f"(SELECT {field} AS v, count(*) AS n FROM {relation(side.table)} WHERE v IS NOT NULL GROUP BY v)"

    sql = (
        f"SELECT coalesce(sum(a.n) FILTER (b.n > 0), 0), max(a.n) > 1, coalesce(max(b.n) > 1, false) "
        f"FROM {counts(child)} a LEFT JOIN {counts(key)} b USING (v)"
    )
    tables = [child.table, key.table]
    matched, *repeats = session.fact(child.table, sql, lambda: session.fetch(tables, sql)[0])
    return {
        "from": f"{child.table.name}.{child.column.sql_name}",
        "to": f"{key.table.name}.{key.column.sql_name}",
        "cardinality": "-to-".join("many" if repeated else "one" for repeated in repeats),
        "matched": matched * 10_000 // child.table.entry.row_count / 10_000,
    }
