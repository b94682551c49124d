"""Asking the data whether one step of a join meets several rows."""

from contextlib import suppress
from dataclasses import dataclass

import duckdb

from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.joins.links import Links, sources_in
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.expressions import Scope
from tabulite_mcp.query.offload.translator import Translator


@dataclass(frozen=True)
class Repeat:
    repeated: Source
    by: Source
    keys: list[tuple[Node, Node]]
    count: int  # Of keys with several rows,
    example: str  # the one with most,
    most: int  # and how many it has.
    depth: int = 0  # How many sources were joined soundly before.


def probe(
    query: Context, select: Select, links: Links, reached: list[Source], source: Source, groups: list[Node]
) -> Repeat | None:
    """Whether a row of the sources reached so far meets several rows of `source` within one group.

    Raises `Unsupported` when that cannot be told.
    """
    joined = [near for near in reached if (near, source) in links.keys]
    near = (joined or reached)[0]
    keys = [theirs for other in joined for _, theirs in links.keys[other, source]]
    groups = [node for node in groups if sources_in(query.analysis, select, node) == [source]]
    if _repeats_by_design(source) or _is_one_row_per(query, source, keys + groups):
        return None
    # The plain question comes first, because its answer is kept and mostly settles the matter.
    question = _Question(query, select, near, source, links.keys.get((near, source), []))
    repeat = question.ask(keys, {})
    if ties := [(sources, node) for sources, node in links.ties if source in sources]:
        if not repeat or any(sources != {near, source} for sources, _ in ties):
            return None
        return question.ask_by_joining([node for _, node in ties], groups, links.filters)
    if repeat and (groups or source in links.filters or near in links.filters):
        return question.ask(keys + groups, links.filters)
    return repeat


def _repeats_by_design(source: Source) -> bool:
    """json_each, a calendar, a table that we did not import: nothing is known of them. Some joins never repeat."""
    join, query = source.join, source.query
    if join and (join.kind in ("SEMI", "ANTI") or join.method == "ASOF"):
        return True
    if query is None:
        return source.table is None
    return any(
        select.node.args.get("qualify") or any(map(_repeats_by_design, select.sources)) for select in query.branches
    )


def _is_one_row_per(query: Context, source: Source, keys: list[Node]) -> bool:
    """Whether a subquery's own GROUP BY shows it, so that the data need not be asked."""
    inner, analysis = source.query, query.analysis
    if not isinstance(inner, Select) or not inner.is_grouped:
        return False

    def meaning(node: Node) -> object:
        node = analysis.resolved(node)
        return analysis.target(node) or node

    fixed = [meaning(inner.outputs[key.index].node) for key in map(meaning, keys) if isinstance(key, Ref)]
    return all(meaning(group) in fixed for group in inner.groups)


@dataclass(frozen=True)
class _Question:
    query: Context
    select: Select
    near: Source
    source: Source
    pairs: list[tuple[Node, Node]]

    def ask(self, keys: list[Node], filters: dict[Source, list[Node]]) -> Repeat | None:
        translator = Translator(self.query.analysis, is_exact=False)
        scope = Scope(translator, self.select, None)

        def rows(side: Source) -> str:
            item = translator.attach(scope, side)
            return f"FROM {item} WHERE {' AND '.join(map(scope.condition, filters.get(side, []))) or 'true'}"

        def value(node: Node) -> str:
            return v.typed_as(v.plain(scope.value(node)), "int")

        far = rows(self.source)
        compared, met = [value(theirs) for _, theirs in self.pairs], ""
        with suppress(v.Unsupported):  # Then every repeated key counts, joined or not.
            near = rows(self.near)
            sides = [v.comparable(scope.value(ours), scope.value(theirs)) for ours, theirs in self.pairs]
            compared = [theirs for _, theirs in sides]
            tests = "".join(f" AND {ours} = k{number}" for number, (ours, _) in enumerate(sides))
            met = f"WHERE EXISTS (SELECT 1 {near}{tests})"
        named = "".join(f"{sql} AS k{number}, " for number, sql in enumerate(compared))
        label = " || ', ' || ".join(f"CAST(k{number} AS VARCHAR)" for number in range(len(compared))) or "''"
        grouped = ", ".join([*map(value, keys), *compared]) or "()"
        repeated = f"SELECT {named}count(*) AS n {far} GROUP BY {grouped} HAVING n > 1"
        sql = f"SELECT count(*), arg_max({label}, n), max(n) FROM ({repeated}) {met} HAVING count(*) > 0"
        return self._run(translator, sql, self.pairs, keep=not filters)

    def ask_by_joining(self, ties: list[Node], groups: list[Node], filters: dict[Source, list[Node]]) -> Repeat | None:
        """With a range or an OR between the tables, only the join itself tells how many rows match."""
        translator = Translator(self.query.analysis, is_exact=False)
        scope = Scope(translator, self.select, None)
        near, _, alias = translator.attach(scope, self.near).rpartition(" ")
        far = translator.attach(scope, self.source)
        tests = [v.compare("=", scope.value(ours), scope.value(theirs)).sql for ours, theirs in self.pairs]
        tests += map(scope.condition, [*ties, *filters.get(self.near, []), *filters.get(self.source, [])])
        keys = ", ".join([f"{alias}.place", *(v.typed_as(v.plain(scope.value(node)), "int") for node in groups)])
        joined = f"(SELECT *, row_number() OVER () AS place FROM {near}) {alias} JOIN {far} ON {' AND '.join(tests)}"
        sql = f"SELECT count(*), '', max(n) FROM (SELECT count(*) AS n FROM {joined} GROUP BY {keys} HAVING n > 1)"
        return self._run(translator, sql + " HAVING count(*) > 0", [], keep=False)

    def _run(self, translator: Translator, sql: str, keys: list[tuple[Node, Node]], keep: bool) -> Repeat | None:
        tables = list(translator.tables.values())
        try:
            found = self.query.facts.ask(tables, translator.statement(sql), keep) if tables else []
        except duckdb.DataError as error:
            raise v.Unsupported(str(error)) from error
        return Repeat(self.near, self.source, keys, *found[0]) if found else None
