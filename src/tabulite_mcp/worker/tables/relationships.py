"""Likely joins between tables, from declared keys, the names of columns and the overlap of their values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from tabulite_mcp.catalog.lineage import ancestors
from tabulite_mcp.common.results import Document
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.checks.rows import roles
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.worker.tables.links import End, declared_keys, foreign_keys, measure, primary_key

_SKETCH = 16  # A column's smallest hashes. Columns that share their values share these.
_KEYLIKE = 0.6  # The share of distinct values from which a column may be a key with some repeats.
_MAX_COLUMNS = 200
_MAX_PARTNERS = 4
_CELLS_AT_ONCE = 200_000
_KEY_WORD = re.compile("(?:id|key|code|no|nr|number|sku|uuid|ref)$")
_MEASURE_WORD = re.compile(
    "(?:amount|amt|price|cost|total|subtotal|sum|revenue|sale|salary|salarie|pay|paid|wage|fee|tax|balance|spend|spent"
    "|income|profit|budget|actual|forecast|target|debit|credit|expense|gross|net|bonus|cent|usd|eur|gbp|quantity|qty"
    "|count|population|weight|size|byte|length|duration|second|millisecond|distance|betrag|preis|montant|importe)s?"
)
# As the last word, these name a thing, as in `cost_center`.
_THING_WORD = re.compile("center|centre|rep|person|account|list|group|type|class|office|region|order|invoice|plan|item")
_ROUND = 50  # Amounts are often multiples of this, and both ends of a range of ids seldom are.


@dataclass(frozen=True, eq=False)
class _Candidate:
    table: Table
    column: Column
    distinct: int
    sketch: list[int]

    @property
    def is_keylike(self) -> bool:
        return self.distinct >= max(2, _KEYLIKE * self.column.values)

    @property
    def end(self) -> End:
        return End(self.table, [self.column])

    @cached_property
    def is_measure(self) -> bool:
        """Whether it holds amounts, which two tables may share without being joined by them."""
        column = self.column
        if not any(cast.is_number for cast in column.casts) or column.is_code or roles.is_id(column):
            return False
        if column.logical_type == "TEXT" and 2 * column.unread > column.values:
            return False
        is_plain = all(cast.type == "INTEGER" and not cast.format for cast in column.casts)
        words = roles.words(column)
        is_named = any(map(_MEASURE_WORD.fullmatch, words)) and not _THING_WORD.fullmatch(words[-1])
        return is_named or not is_plain or bool(column.units)

    @property
    def has_telling_values(self) -> bool:
        """Whether sharing its values is a sign of a join. Small integers and round ones overlap by chance."""
        column, low, high = self.column, self.column.low or 0, self.column.high or 0
        if column.logical_type == "TEXT":
            return True
        is_round = low % _ROUND == high % _ROUND == 0 and self.distinct < (high - low) / 2
        return low > 10_000 and (roles.is_id(column) or not is_round)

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
    declared = [link for table in wanted for link in foreign_keys(table, tables)]
    for child, key in declared:
        yield measure(session, child, key) | {"declared": True}
    if len(tables) > 1:
        settled = {(child.table.name, column.index) for child, _ in declared for column in child.columns}
        yield from (link for link in _guessed(session, wanted, tables, settled) if not _is_inherited(session, link))


def _is_inherited(session: Session, link: Document) -> bool:
    """Whether it only joins a saved table's column to the column that it was copied from."""
    (table, _, column), (other, _, other_column) = (link[end].partition(".") for end in ("from", "to"))
    inputs = session.listing.inputs
    return column == other_column and (other in ancestors([table], inputs) or table in ancestors([other], inputs))


def _guessed(
    session: Session, wanted: list[Table], tables: list[Table], settled: set[tuple[str, int]]
) -> Iterator[Document]:
    """`settled` is the columns whose joins are declared, each as its table's name and its index."""
    candidates = {table.name: _candidates(session, table) for table in tables}
    declaring = {table.entry.path for table in tables if declared_keys(table).get("foreign_keys")}
    by_word, by_hash = defaultdict(list), defaultdict(list)
    for key in (item for items in candidates.values() for item in items if item.is_keylike and not item.is_measure):
        for word in key.full_words:
            by_word[word].append(key)
        for value in key.sketch if key.has_telling_values else ():
            by_hash[value].append(key)
    seen = set()
    for child in (item for table in wanted for item in candidates[table.name]):
        if child.is_measure or (child.table.name, child.column.index) in settled:
            continue
        is_identifier = child.column.logical_type == "TEXT" or _KEY_WORD.search(child.word)
        named = [key for key in by_word[child.word] if is_identifier or key.word != child.word]
        overlapping = (key for value in child.sketch for key in by_hash[value][: 4 * _MAX_PARTNERS])
        partners = (key for key in dict.fromkeys([*named, *overlapping]) if _may_join(child, key, declaring))
        links = []
        for key in islice(partners, _MAX_PARTNERS):
            is_reverse = child.is_keylike and child.distinct * key.column.values > key.distinct * child.column.values
            if is_reverse or frozenset((child, key)) in seen:
                continue
            found = measure(session, child.end, key.end)
            if found["matched"] >= (0.2 if key in named else 0.7):
                seen.add(frozenset((child, key)))
                links.append(found)
        # Two columns that refer to one key also share their values, but the key is what each joins.
        best = max((link["matched"] for link in links if link["cardinality"].endswith("one")), default=0)
        yield from (link for link in links if link["cardinality"].endswith("one") or link["matched"] > best)


def _may_join(child: _Candidate, key: _Candidate, declaring: set[str]) -> bool:
    """`declaring` is the paths of the databases that declare foreign keys."""
    ours, theirs = child.table, key.table
    if (ours.entry.path or ours.entry.sha256) != (theirs.entry.path or theirs.entry.sha256):
        return True
    if (ours.sheet, ours.record.options.get("range")) == (theirs.sheet, theirs.record.options.get("range")):
        return False  # The same table, or another version of it.
    if ours.entry.path in declaring:  # It may have left some out, but those lead to a primary key too.
        return primary_key(theirs) == [key.column] and primary_key(ours) != [child.column]
    # Each table of a file numbers its own rows.
    return not (child.word == key.word == "id" and child.column.logical_type == "INTEGER")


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
