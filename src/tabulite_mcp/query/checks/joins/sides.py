"""One side of a join: SQL for its keys and its selected rows, and how often its keys repeat."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import to_sql
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.links import Links
from tabulite_mcp.query.checks.probes import lineage

_NEARLY_ONE = 1.25  # Rows per key. A few namesakes or duplicates do not change what a column is for.


class Spread(NamedTuple):
    """How many rows have a key, and how many different keys they have."""

    rows: int
    keys: int

    @property
    def rows_per_key(self) -> float:
        return self.rows / self.keys if self.keys else 1

    @property
    def is_unique(self) -> bool:
        return self.rows == self.keys

    @property
    def is_nearly_unique(self) -> bool:
        return self.rows_per_key <= _NEARLY_ONE


def name_of(source: Source) -> str:
    return (isinstance(source.node, exp.Table) and source.node.name) or source.node.alias or "the subquery"


def key_sql(query: Context, key: Node) -> str:
    """SQL for a key, such that two values are equal just when the join finds them so."""
    if key.parent is None and isinstance(ref := query.analysis.target(key), Ref):  # USING implies it.
        qualifier = f"{identifier(ref.source.node.alias_or_name)}." if ref.source.alias else ""
        return qualifier + identifier(ref.source.names[ref.index])
    sql = query.probes.sql(key.this if isinstance(key, exp.Collate) else key)
    return f"lower({sql})" if _is_caseless(key) else sql


def source_sql(query: Context, source: Source) -> str:
    """The source as an item of FROM, without the joins that hang from it when it opens a parenthesis."""
    node = source.node.copy()
    node.set("joins", None)
    return to_sql(node, query.analysis.dialect)


def rows_of(query: Context, source: Source, tests: Iterable[str] = ()) -> str:
    where = " AND ".join(f"({test})" for test in tests)
    return f"FROM {source_sql(query, source)}" + (f" WHERE {where}" if where else "")


def selection(query: Context, links: Links, source: Source, apart: set[Source], key: Node) -> list[str]:
    """The tests that the query makes of a source's rows: its own filters, and those of the sources joined to it.

    The sources in `apart`, and any condition that holds `key`, are disregarded: their effect is what is in question.
    """
    holders = {id(holder) for holder in lineage(key)}
    tests = [query.probes.sql(test) for test in links.filters.get(source, []) if id(test) not in holders]
    for (near, far), pairs in links.keys.items():
        if near is source and far not in apart and far not in links.optional and (far.table or far.query):
            further = selection(query, links, far, apart | {source}, key)
            if further or far.query:
                rows = rows_of(query, far, further)
                tests += [f"{key_sql(query, a)} IN (SELECT {key_sql(query, b)} {rows})" for a, b in pairs]
    return tests


def stored(query: Context, keys: list[Node]) -> list[Text] | None:
    """The columns of one columnar copy whose values the keys have, if nothing but text cleaning lies between."""
    if query.rules.is_server:
        return None
    texts = [text for key in keys if (text := _stored(query, key))]
    return texts if len(texts) == len(keys) and len({text.table.name for text in texts}) == 1 else None


def column_names(query: Context, source: Source, keys: list[Node]) -> list[str]:
    """The name of each key that is a plain column of `source`, and '' for any other."""
    refs = (query.analysis.target(query.analysis.resolved(key)) for key in keys)
    columns = source.table.columns if source.table else []
    return [
        columns[ref.index].name if columns and isinstance(ref, Ref) and ref.source is source else "" for ref in refs
    ]


def is_declared_key(query: Context, source: Source, keys: list[Node]) -> bool:
    return source.table is not None and query.facts.is_key(source.table, column_names(query, source, keys))


def stored_spread(query: Context, texts: list[Text]) -> Spread:
    """Over the whole table. It is learned once, and kept."""
    table, values = texts[0].table, sorted({text.duckdb() for text in texts})
    present = " AND ".join(f"{value} IS NOT NULL" for value in values)
    sql = f"SELECT count(*), count(DISTINCT ({', '.join(values)})) FROM {relation(table)} WHERE {present}"
    return Spread(*query.facts.ask([table], sql)[0])


def has_unmatched(query: Context, ours: list[Text], theirs: list[Text]) -> bool:
    """Whether any key in the whole of one table is missing from the other. It is learned once, and kept."""

    def keys(texts: list[Text]) -> str:
        values = ", ".join(f"{text.duckdb()} AS k{number}" for number, text in enumerate(texts))
        return f"(SELECT {values} FROM {relation(texts[0].table)})"

    names = [f"k{number}" for number in range(len(ours))]
    present = " AND ".join(f"{name} IS NOT NULL" for name in names)
    sql = f"SELECT 1 FROM {keys(ours)} ANTI JOIN {keys(theirs)} USING ({', '.join(names)}) WHERE {present} LIMIT 1"
    return bool(query.facts.ask([ours[0].table, theirs[0].table], sql))


def spread(query: Context, source: Source, keys: list[Node], filters: Iterable[Node] = ()) -> Spread:
    """Of the rows of a source that pass `filters`. Keys that are unique in the whole table need no probe."""
    if source.table and is_declared_key(query, source, keys):
        return Spread(source.table.entry.row_count, source.table.entry.row_count)
    tests = list(map(query.probes.sql, filters))
    if source.table and (texts := stored(query, keys)):
        whole = stored_spread(query, texts)
        if whole.is_unique or not tests:
            return whole
    values = [key_sql(query, key) for key in keys]
    rows = rows_of(query, source, [*tests, *(f"({value}) IS NOT NULL" for value in values)])
    counts = f"SELECT count(*) AS n {rows}" + (f" GROUP BY {', '.join(values)}" if values else "")
    total, distinct = query.probes.ask(source.owner, f"SELECT sum(n), count(*) FROM ({counts}) AS counts")[0]
    return Spread(int(total), distinct) if total else Spread(0, 0)


def _is_caseless(key: Node) -> bool:
    sides = key.parent.iter_expressions() if isinstance(key.parent, exp.EQ | exp.NullSafeEQ) else [key]
    return any(isinstance(side, exp.Collate) for side in sides)


def _stored(query: Context, key: Node) -> Text | None:
    texts, node = query.tracer.texts(key), query.analysis.resolved(key)
    if len(texts) != 1 or _is_caseless(key):
        return None
    steps = [name for name, _ in texts[0].steps]
    while True:
        if steps and syntax.called(node) == steps[-1]:
            steps.pop()
            node = query.analysis.resolved(node.expressions[0])
        elif len(behind := query.tracer.behind(node)) == 1:
            node = query.analysis.resolved(behind[0])
        else:
            target = query.analysis.target(node)
            return texts[0] if isinstance(target, Ref) and target.source.table else None
