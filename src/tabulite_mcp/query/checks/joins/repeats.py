"""Asking whether a join repeats the rows of one of its sources."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, to_sql, verbatim
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.links import Links, Pair, sources_in
from tabulite_mcp.query.checks.joins.sides import is_declared_key, key_sql, source_sql, spread


@dataclass(frozen=True)
class Repeat:
    repeated: Source
    by: Source
    keys: list[Pair]  # What joins `by`, whose own expression is the second of each pair.
    count: int  # Of the selected rows of `repeated` that are met several times,
    most: int  # how often at most,
    example: str  # and the key that is.
    depth: int  # How many sources were joined soundly before.


@dataclass(frozen=True)
class Question:
    """Whether, within one of `groups`, a selected row of some source meets several rows of another."""

    query: Context
    links: Links
    groups: list[Node]
    tests: list[str] = field(default_factory=list)  # What a row must pass, besides the WHERE, to be counted.

    def repeats(self, root: Source) -> Iterator[Repeat]:
        """Walk the joins outward from `root`, taking first those that lead to at most one row."""
        reached, waiting = [root], [source for source in self.links.select.sources if source is not root]
        while waiting:
            linked = [source for source in waiting if self._pairs(reached, source)] or waiting
            source = next((source for source in linked if self._is_single(reached, source)), None)
            if source is None:
                source = linked[0]
                if repeat := self._probe(reached, source):
                    yield repeat
            reached.append(source)
            waiting.remove(source)

    def is_keyed(self, root: Source) -> bool:
        """Whether declared keys alone show that every join from a table leads to at most one row."""
        reached = [root]
        for near in reached:
            for source in self.links.select.sources:
                keys = [theirs for _, theirs in self._pairs([near], source)]
                if source not in reached and is_declared_key(self.query, source, keys):
                    reached.append(source)
        return root.table is not None and len(reached) == len(self.links.select.sources)

    def _pairs(self, reached: list[Source], source: Source) -> list[Pair]:
        return [pair for near in reached for pair in self.links.keys.get((near, source), [])]

    def _is_single(self, reached: list[Source], source: Source) -> bool:
        """Whether `source` alone shows that it has at most one match, so that the join need not be run."""
        query = self.query
        keys = [theirs for _, theirs in self._pairs(reached, source)]
        groups = [node for node in self.groups if sources_in(query, source.owner, node) == [source]]
        if _repeats_by_design(source) or _is_one_row_per(query, source, keys + groups):
            return True
        if sources_in(query, source.owner, source.node):  # A lateral subquery cannot be read alone.
            return False
        return spread(query, source, keys, self.links.filters.get(source, [])).is_unique

    def _probe(self, reached: list[Source], source: Source) -> Repeat | None:
        """Run the query's own join, with the rows of both sources numbered."""
        query, select, root = self.query, self.links.select, reached[0]
        if _is_opaque(root):
            return None
        probes, pairs = query.probes, self._pairs(reached, source)
        (ours, our_edits), (theirs, their_edits) = _numbered(query, root), _numbered(query, source)
        clauses = [select.node.args["from_"], *(select.node.args.get("joins") or [])]
        joined = " ".join(probes.sql(clause, our_edits + their_edits) for clause in clauses)
        tests = [*map(probes.sql, probes.conditions(select)), *self.tests, f"{ours} IS NOT NULL"]
        groups = [probes.sql(node) for node in self.groups if sources_in(query, select, node)]
        label = probes.as_example(key_sql(query, pairs[0][1])) if pairs else "''"
        met = (
            f"SELECT count(DISTINCT {theirs}) AS n, min({label}) AS label {joined} "
            f"WHERE {' AND '.join(f'({test})' for test in tests)} GROUP BY {', '.join([ours, *groups])}"
        )
        sql = f"SELECT count(*) OVER (), n, label FROM ({met}) AS met WHERE n > 1 ORDER BY n DESC, label LIMIT 1"
        for count, most, example in probes.ask(select, sql):
            return Repeat(root, source, pairs, count, most, str(example), len(reached))
        return None


def _numbered(query: Context, source: Source) -> tuple[str, list[Edit]]:
    """SQL that tells the rows of `source` apart, and the edits of the FROM clause that provide it."""
    name = f"_row{source.owner.sources.index(source)}"
    alias = identifier(source.node.alias_or_name or f"{name}_source")
    if Ref(source, ROWID) in query.analysis.refs(source.owner.node):  # A subquery would hide it from the query.
        return f"{alias}.rowid", []
    numbered = f"(SELECT *, row_number() OVER () AS {name} FROM {source_sql(query, source)}) AS {alias}"

    def change(old: Node) -> Node:
        joins = [to_sql(join, query.analysis.dialect) for join in old.args.get("joins") or []]
        return verbatim(" ".join([numbered, *joins]))

    return name, [Edit(source.node, change)]


def _is_opaque(source: Source) -> bool:
    """json_each, a calendar, a table that we did not import: nothing is known of them."""
    return source.table is None and source.query is None


def _repeats_by_design(source: Source) -> bool:
    """Also true of the kinds of join that never repeat."""
    if source.join and (source.join.kind in ("SEMI", "ANTI") or source.join.method in ("ASOF", "POSITIONAL")):
        return True
    branches = source.query.branches if source.query else []
    return _is_opaque(source) or any(_repeats_by_design(inner) for select in branches for inner in select.sources)


def _is_one_row_per(query: Context, source: Source, keys: list[Node]) -> bool:
    """Whether a subquery's own GROUP BY or DISTINCT shows it, so that the data need not be asked."""
    inner, analysis = source.query, query.analysis
    if not isinstance(inner, Select):
        return False
    if inner.is_grouped:
        if inner.node.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            return False
        distinct = inner.groups
    elif inner.node.args.get("distinct"):
        distinct = [output.node for output in inner.outputs]
    else:
        return False

    def meaning(node: Node) -> object:
        node = analysis.resolved(node)
        return analysis.target(node) or node

    refs = [key for key in map(meaning, keys) if isinstance(key, Ref) and key.index < len(inner.outputs)]
    fixed = [meaning(inner.outputs[ref.index].node) for ref in refs]
    return all(meaning(node) in fixed for node in distinct)


def is_per_row(query: Context, links: Links, source: Source, groups: list[Node]) -> bool:
    """Whether the groups are, by and large, single rows of `source`: one for each customer, say."""
    targets = [query.analysis.target(query.analysis.resolved(node)) for node in groups]
    keys = [node for node in groups if sources_in(query, source.owner, node) == [source]]
    for (near, _), pairs in links.keys.items():  # To group by the other side's key is to group by this side's.
        if near is source:
            keys += [ours for ours, theirs in pairs if (ref := query.analysis.target(theirs)) and ref in targets]
    return bool(keys) and spread(query, source, keys).is_nearly_unique
