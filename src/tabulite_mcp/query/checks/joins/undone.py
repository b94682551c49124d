"""outer_join: a WHERE, or a later inner join, that drops the rows which an outer join was to keep."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.query.checks.joins import rewrites
from tabulite_mcp.query.checks.joins.counts import counts_every_row
from tabulite_mcp.query.checks.joins.links import joining_selects, links_of, needs_match, on_conditions, sources_in
from tabulite_mcp.query.checks.joins.outer import (
    Outer,
    first_null_cause,
    label_of,
    null_tests,
    outer_joins,
    result_rows,
)
from tabulite_mcp.query.checks.joins.repeats import is_per_row
from tabulite_mcp.query.checks.joins.sides import key_sql, name_of, spread


def undone_outer_joins(query: Context) -> Iterator[Outcome]:
    for select in joining_selects(query):
        for outer in outer_joins(query, select):
            if not query.probes.is_correlated(select.node, select) and (finding := _judge(query, outer)):
                yield finding


def _judge(query: Context, outer: Outer) -> Finding | None:
    select, chain = outer.optional.owner, _chain(query, outer)
    where = query.probes.conditions(select)
    if any(isinstance(test, exp.Not) and null_tests(query, test, outer.optional) for test in where):
        return None  # IS NOT NULL says that only matches are wanted.
    conditions = [test for test in where if needs_match(query, test, chain) or _spares_blanks(query, test, outer)]
    inner = [source for source in chain[1:] if source.join and not source.join.side]
    if not conditions and not inner:
        return None
    is_anti_join = any(isinstance(test, exp.Is) and null_tests(query, test, outer.optional) for test in where)
    if conditions and not is_anti_join:
        if not inner and all(_blank_would_pass(query, test) for test in conditions) and outer.is_lookup(query):
            return _lost_blanks(query, outer, conditions)
        if _is_filter(query, outer, chain, conditions):
            return None
    return _lost_rows(query, outer, chain, conditions, inner)


def _chain(query: Context, outer: Outer) -> list[Source]:
    """The optional source, and the later ones that can only match where it does."""
    sources, chain = outer.optional.owner.sources, [outer.optional]
    for source in sources[sources.index(outer.joined) + 1 :]:
        tests = [*on_conditions(source), *(left for left, _ in source.using)]
        is_plain = source.join and source.join.side in ("", "LEFT") and source.join.kind in ("", "INNER", "OUTER")
        if is_plain and any(needs_match(query, test, chain) for test in tests):
            chain.append(source)
    return chain


def _spares_blanks(query: Context, condition: Node, outer: Outer) -> bool:
    """`status = 'paid' OR status IS NULL` keeps parents with no children, but not those with only unpaid ones."""
    source = outer.optional
    if not isinstance(condition, exp.Or) or sources_in(query, source.owner, condition) != [source]:
        return False
    is_measured = any(source in sources_in(query, source.owner, call) for call in source.owner.aggregates)
    return is_measured and any(test.parent is condition for test in null_tests(query, condition, source))


def _blank_would_pass(query: Context, condition: Node) -> bool:
    """Whether a row with no match meets the condition as a person reads it: "not in Peru", "under 3 orders"."""
    if isinstance(condition, exp.NEQ | exp.Not) or condition.args.get("negate"):
        inner = syntax.unwrap(condition.this)
        is_listed = not inner.find(exp.Query) and all(len(node.name) for node in condition.find_all(exp.Literal))
        return is_listed and len(query.analysis.refs(condition)) == 1 and not _is_tally(query, inner)
    if not isinstance(condition, exp.LT | exp.LTE | exp.EQ) or not _is_tally(query, condition.this):
        return False
    limit = syntax.number_value(condition.expression)
    return limit is not None and (limit == 0 if isinstance(condition, exp.EQ) else limit > 0)


def _is_tally(query: Context, node: Node) -> bool:
    return syntax.called(query.tracer.definition(node)) in ("count", "sum", "total")


def _is_filter(query: Context, outer: Outer, chain: list[Source], conditions: list[Node]) -> bool:
    """Whether the conditions are plainly meant to choose among the kept rows, as an inner join would."""
    select, source = outer.optional.owner, outer.optional

    def reads_chain(nodes: list[Node]) -> bool:
        return any(other in chain for node in nodes for other in sources_in(query, select, node))

    if select.is_grouped:
        if not select.groups or reads_chain(select.groups):
            return True
        if not reads_chain(select.aggregates) and not any(map(counts_every_row, select.aggregates)):
            return True
        return outer.is_lookup(query) and not is_per_row(query, links_of(query, select), outer.kept, select.groups)
    is_ranked = select.node.args.get("limit") and reads_chain([target for _, target in select.orders])
    if is_ranked or not reads_chain([output.node for output in select.outputs]):
        return True
    named = [test.this for test in conditions if isinstance(test, exp.EQ | exp.In)]
    if any(sources_in(query, select, key) == [source] and spread(query, source, [key]).is_unique for key in named):
        return True
    is_full = outer.words == "FULL JOIN"
    return not is_full and (links_of(query, select).is_tied(source, outer.kept) or outer.is_lookup(query))


def _lost_blanks(query: Context, outer: Outer, conditions: list[Node]) -> Finding | None:
    select, probes = outer.optional.owner, query.probes
    is_blank = f"{key_sql(query, outer.marker)} IS NULL"
    others = [probes.sql(test) for test in probes.conditions(select) if test not in conditions]
    count = probes.ask(select, f"SELECT count(*) {probes.rows(select, [*others, is_blank])}")[0][0]
    message = (
        f"WHERE {query.show(conditions[0])} undoes the {outer.words}: it also drops {counted(count, 'row')} of "
        f"{name_of(outer.kept)} with no match in {name_of(outer.optional)}. To keep such rows, add OR "
        f"{query.show(outer.marker)} IS NULL."
    )
    mend = [query.mend.wrap(test, lambda sql: f"{sql} OR {is_blank}") for test in conditions]
    return Finding("outer_join", message, mend, ("undone", select)) if count else None


def _lost_rows(
    query: Context, outer: Outer, chain: list[Source], conditions: list[Node], inner: list[Source]
) -> Finding | None:
    """Run the SELECT as it would be if the outer join held, and count the blank rows that its result gains."""
    select, source = outer.optional.owner, outer.optional
    homes: dict[Source, list[Node]] = {}
    for test in conditions:
        last = max(sources_in(query, select, test), key=select.sources.index)
        homes.setdefault(source if last is outer.joined else last, []).append(test)
    moves = [_moved(query, outer, home, tests) for home, tests in homes.items()]
    if not all(moves):
        return None
    edits = [*filter(None, moves), *(rewrites.made_left(other.join) for other in inner if other.join)]
    marker = _marker(query, outer, [source, *homes])
    is_blank, mend = f"{marker} IS NULL", list(edits)
    if select.is_grouped and not conditions and outer.is_lookup(query):
        is_blank = f"count({marker}) < count(*)"
    elif select.is_grouped:
        is_blank, matches = f"count({marker}) = 0", f"COUNT({_marker(query, outer, [source, *inner])})"
        mend += [query.mend.replace(call, matches) for call in select.aggregates if counts_every_row(call)]
    label = label_of(query, select, select.groups or [output.node for output in select.outputs], source)
    count, example = result_rows(query, select, is_blank, label, mend)
    if not count:
        return None
    if conditions:
        cause, remedy = f"WHERE {query.show(conditions[0])}", "move the condition into the join"
    else:
        cause, remedy = f"The inner join to {name_of(inner[0])}", "make that a LEFT JOIN too"
    message = (
        f"{cause} undoes the {outer.words}: rows of {name_of(outer.kept)} with no such match in {name_of(source)} are "
        f"dropped, which affects {counted(count, 'row')} of the result{example}. To keep them, {remedy}."
    )
    if select is not query.analysis.root and not select.is_grouped:  # The query around it may have no use for them.
        return note(message, ("undone", select))
    is_mechanical = set(homes) <= {source} and _keeps_meaning(query, chain, inner)
    return Finding("outer_join", message, mend if is_mechanical else [], ("undone", select))


def _marker(query: Context, outer: Outer, sources: list[Source]) -> str:
    """SQL for a column that is NULL just where the last of `sources` has no match."""
    last = max(sources, key=outer.optional.owner.sources.index)
    tests = [*on_conditions(last), *(right for _, right in last.using)]
    return key_sql(query, (last is not outer.optional and first_null_cause(query, tests, last)) or outer.marker)


def _keeps_meaning(query: Context, chain: list[Source], inner: list[Source]) -> bool:
    """Whether the mend leaves the figures of the matched rows as they are, and counts nothing for the blank ones."""
    select = chain[0].owner
    filters = links_of(query, select).filters
    counts = [call for call in select.aggregates if syntax.called(call) == "count" and not syntax.is_distinct(call)]
    counts_kept = any(set(sources_in(query, select, call)) - set(chain) for call in counts)
    return not counts_kept and not any(filters.get(source) for source in inner)


def _moved(query: Context, outer: Outer, home: Source, conditions: list[Node]) -> Edit | None:
    """Have conditions apply to `home` before the join, and not after it."""
    joined = outer.joined if home is outer.optional else home
    assert joined.join
    if joined.join.args.get("on") and joined.join.side != "FULL":
        return rewrites.moved_to_on(joined, conditions)
    is_alone = all(sources_in(query, home.owner, test) == [home] for test in conditions)
    return rewrites.filtered_first(home, conditions) if is_alone else None
