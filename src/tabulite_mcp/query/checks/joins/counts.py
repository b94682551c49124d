"""outer_join: COUNT(*) that gives 1 for a parent with no children, because an outer join made a blank row for it."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.sqltext import identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.joins.links import can_probe, links_of, sources_in
from tabulite_mcp.query.checks.joins.measures import Measure, groups_of
from tabulite_mcp.query.checks.joins.outer import Outer, label_of, null_tests, outer_joins, result_rows
from tabulite_mcp.query.checks.joins.repeats import Question, is_per_row
from tabulite_mcp.query.checks.joins.sides import key_sql, name_of


def counts_every_row(call: Node) -> bool:
    """COUNT(*), COUNT(1) or SUM(1)."""
    is_constant = all(node.is_star or syntax.number_value(node) == 1 for node in syntax.arguments(call))
    return syntax.called(call) in ("count", "sum") and is_constant and not isinstance(call.parent, exp.Filter)


def counted_blanks(query: Context) -> Iterator[Outcome]:
    if not any(join.side for join in query.find(exp.Join)):
        return
    for select in query.analysis.selects:
        if not can_probe(query, select) or query.probes.is_correlated(select.node, select):
            continue
        for call in select.aggregates:
            if _is_count(call) and not (syntax.window_of(call) and select.is_grouped):
                yield from _judge(query, call, Measure(select, syntax.arguments(call), groups_of(select, call)))


def _is_count(call: Node) -> bool:
    if counts_every_row(call):
        return True
    is_plain = not syntax.is_distinct(call) and not isinstance(call.parent, exp.Filter)
    return syntax.called(call) == "count" and is_plain and isinstance(syntax.arguments(call)[0], exp.Column)


def _judge(query: Context, call: Node, measure: Measure) -> Iterator[Outcome]:
    """The outer join may be in the SELECT that counts, or in the one subquery that it reads."""
    select = measure.select
    via = select.sources[0] if len(select.sources) == 1 and query.probes.can_carry(select.sources[0]) else None
    for seen in measure.inside(query, via) if via else [measure]:
        suspects = [outer for outer in outer_joins(query, seen.select) if _lists_children(query, seen, outer)]
        if suspects and not _knows_of_blanks(query, select, suspects[0], via):
            yield from _count_blanks(query, call, select, seen, suspects, via)


def _is_per_parent(query: Context, measure: Measure, outer: Outer) -> bool:
    if outer.kept.table or outer.kept.query:
        return is_per_row(query, links_of(query, measure.select), outer.kept, measure.groups)
    return bool(measure.groups) and not outer.is_lookup(query)  # A calendar, or a list of values.


def _lists_children(query: Context, measure: Measure, outer: Outer) -> bool:
    """Whether the count can only be meant as one of the optional source's rows."""
    select = measure.select
    used = {source for node in [*measure.groups, *measure.values] for source in sources_in(query, select, node)}
    if outer.words == "FULL JOIN" or used & links_of(query, select).optional:
        return False
    if null_tests(query, select.node.args.get("where"), outer.optional):
        return False
    if _is_per_parent(query, measure, outer):
        return True
    if measure.refs(query) or outer.is_lookup(query):
        return False
    question = Question(query, links_of(query, select), [])
    return any(repeat.by is outer.optional for repeat in question.repeats(outer.kept))


def _knows_of_blanks(query: Context, select: Select, outer: Outer, via: Source | None) -> bool:
    """Beside a count of the matches, or a test for NULL, COUNT(*) is meant to include the blank rows."""

    def is_optional(node: Node) -> bool:
        meanings = query.tracer.behind(node) if via else [node]
        return any(outer.optional in sources_in(query, outer.optional.owner, meaning) for meaning in meanings)

    counts = [call for call in select.aggregates if _is_count(call)]
    tests = [node for node in syntax.own_nodes(select.node) if isinstance(node, exp.Is)]
    operands = [*(node for call in counts for node in syntax.arguments(call)), *(test.this for test in tests)]
    return any(map(is_optional, operands))


def _count_blanks(
    query: Context, call: Node, select: Select, seen: Measure, suspects: list[Outer], via: Source | None
) -> Iterator[Outcome]:
    outer = suspects[0]
    marker = key_sql(query, outer.marker)
    written = _passed_on(query, via, outer.marker) if via else query.probes.sql(outer.marker)
    if via:
        marker = query.probes.carry(via, marker)
    is_per_parent = _is_per_parent(query, seen, outer)
    mend = [query.mend.replace(call, f"COUNT({written})")] if written and is_per_parent and len(suspects) == 1 else []
    test = f"count({marker}) < count(*)" if select.is_grouped else f"{marker} IS NULL"
    label = label_of(query, select, groups_of(select, call))
    count, example = result_rows(query, select, test, label)
    if not count and mend and select.node.args.get("having"):  # As in HAVING COUNT(*) = 0, which no group meets.
        count, example = result_rows(query, select, test, label, mend)
    if count:
        kept, optional = name_of(outer.kept), name_of(outer.optional)
        remedy = f"To count {optional}, use COUNT({written or query.show(outer.marker)})"
        if len(suspects) > 1:
            remedy = "Count a column of the table whose rows are wanted"
        elif not is_per_parent:
            remedy += f"; to count {kept}, count its DISTINCT ids"
        message = (
            f"{query.show(call)} counts 1, not 0, for a row of {kept} that the {outer.words} keeps with no match in "
            f"{optional}{example}. {remedy}."
        )
        yield Finding("outer_join", message, mend, ("counted blanks", outer.optional))


def _passed_on(query: Context, via: Source, marker: Node) -> str | None:
    """The name under which the subquery gives a column of the optional source that is NULL only in blank rows."""
    assert isinstance(via.query, Select)
    wanted = query.analysis.target(marker)
    assert isinstance(wanted, Ref)
    for name, output in zip(via.names, via.query.outputs, strict=True):
        ref = query.analysis.target(output.node)
        if isinstance(ref, Ref) and ref.source is wanted.source and via.names.count(name) == 1:
            table = ref.source.table
            if ref == wanted or (table and not table.columns[ref.index].nulls):
                return identifier(name)
    return None
