"""join_fanout: a join that repeats the rows which are then summed, averaged or counted."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.query.checks.joins import rewrites
from tabulite_mcp.query.checks.joins.intent import Intent, intent_of, is_yardstick
from tabulite_mcp.query.checks.joins.links import can_probe, links_of, on_conditions
from tabulite_mcp.query.checks.joins.measures import Measure, measures_of
from tabulite_mcp.query.checks.joins.repeats import Question, Repeat, is_per_row
from tabulite_mcp.query.checks.joins.sides import name_of, spread

_Mends = dict[Source, list[Edit]]  # One rewriting of a source serves all the aggregates that it disturbs.


def join_fanout(query: Context) -> Iterator[Outcome]:
    if not any(len(select.sources) > 1 for select in query.analysis.selects):
        return
    for select in query.analysis.selects:
        mends: _Mends = {}
        for call in select.aggregates if can_probe(query, select) else ():
            name = syntax.called(call)
            is_over_groups = syntax.window_of(call) and select.is_grouped  # Their own aggregates are judged.
            if (name in syntax.SUMS or name == "count") and not syntax.is_distinct(call) and not is_over_groups:
                measures = measures_of(query, select, call)
                yield from filter(None, (_judge(query, call, measure, mends) for measure in measures))


def _judge(query: Context, call: Node, measure: Measure, mends: _Mends) -> Finding | None:
    """Rows are counted once if, from some source of the measure, every join leads to at most one row."""
    links, refs = links_of(query, measure.select), measure.refs(query)
    question = Question(query, links, [*measure.groups, *links.pinned], measure.tests_sql(query))
    repeats, within = [], []
    roots = list(dict.fromkeys(ref.source for ref in refs)) or measure.select.sources
    if any(map(question.is_keyed, roots)):
        return None
    for root in roots:
        if repeat := next(question.repeats(root), None):
            repeats.append(repeat)
        elif found := [item for inner in measure.inside(query, root) if (item := _judge(query, call, inner, mends))]:
            within += found
        else:
            return None
    if within or not repeats:
        return next(iter(within), None)
    # The join to blame is the one that stops the root from which most others lead to one row.
    repeat = max(repeats, key=lambda repeat: repeat.depth)
    # With a grain, the join has one row for each row of some source. Without, as for two children, it has none.
    known = list(filter(_is_known, measure.select.sources))
    has_grain = any(map(question.is_keyed, known)) or any(not any(question.repeats(source)) for source in known)
    intent = _intent(question, call, refs, repeat, has_grain)
    topic = ("fanout", measure.select)
    if intent == "doubtful":
        return note(_doubt(query, call, repeat), topic)
    if intent == "meant":
        return None
    mend = _count_once(question, call, repeat)
    if not mend and (edits := _match_once(question, call, repeat, has_grain)):
        mend = mends.setdefault(repeat.by, edits)
    return Finding("join_fanout", _warning(query, call, repeat), mend, topic)


def _is_known(source: Source) -> bool:
    return bool(source.table or source.query) and not (source.join and source.join.kind in ("SEMI", "ANTI"))


def _intent(question: Question, call: Node, refs: list[Ref], repeat: Repeat, has_grain: bool) -> Intent:
    query, links, name = question.query, question.links, syntax.called(call)
    is_count = name == "count" or not refs
    if is_count and name_of(repeat.repeated) == name_of(repeat.by) and links.is_tied(repeat.repeated, repeat.by):
        return "meant"  # It counts pairs, such as products that are bought together.
    if has_grain and is_yardstick(query, call, refs):
        return "meant"
    if not has_grain or not repeat.keys:
        return "mistaken"
    if name not in ("sum", "total") and is_per_row(query, links, repeat.repeated, question.groups):
        return "meant"  # A count of the parent's children, or an average of one value.
    return intent_of(query, call, refs, repeat)


def _count_once(question: Question, call: Node, repeat: Repeat) -> list[Edit]:
    """COUNT(DISTINCT id), if the counted column tells the repeated rows apart."""
    query, arguments = question.query, syntax.arguments(call)
    if syntax.called(call) != "count" or syntax.window_of(call) or not arguments:
        return []
    target = query.analysis.target(arguments[0])
    if not isinstance(target, Ref) or target.source is not repeat.repeated:
        return []
    if is_per_row(query, question.links, target.source, question.groups):  # It would give 1 for every group.
        return []
    is_key = spread(query, target.source, arguments).is_unique
    return [query.mend.replace(call, f"COUNT(DISTINCT {query.probes.sql(arguments[0])})")] if is_key else []


def _match_once(question: Question, call: Node, repeat: Repeat, has_grain: bool) -> list[Edit]:
    """Join a SELECT DISTINCT of the columns that the query uses, if that leaves one row for each key."""
    query, links, by = question.query, question.links, repeat.by
    select, keys = links.select, [theirs for _, theirs in repeat.keys]
    if not (keys and by.table and rewrites.is_flat(by) and query.probes.select_of(call) is select):
        return []
    filters = links.filters.get(by, [])
    movable = on_conditions(by) if by in links.optional else [*on_conditions(by), *query.probes.conditions(select)]
    if not select.is_grouped or links.is_tied(by) or any(test not in movable for test in filters):
        return []
    for other in select.aggregates:  # One that is about the rows of `by` would change too.
        refs = query.analysis.refs(syntax.with_filter(other))
        if any(ref.source is by for ref in refs) or (has_grain and not refs):
            return []
    moved = {id(column) for test in filters for column in test.walk()}
    columns: list[Node] = [column for column in select.node.find_all(exp.Column) if id(column) not in moved]
    columns += [side for source in select.sources for pair in source.using for side in pair]
    used = {ref: node for node in columns if isinstance(ref := query.analysis.target(node), Ref) and ref.source is by}
    if any(ref.index < 0 or (by.table.columns[ref.index].nulls and node not in keys) for ref, node in used.items()):
        return []
    if spread(query, by, list(used.values()), filters).keys != spread(query, by, keys, filters).keys:
        return []
    if len(list(question.repeats(repeat.repeated))) > 1:
        return []
    return [rewrites.filtered_first(by, filters, [by.names[ref.index] for ref in used])]


def _fact(query: Context, repeat: Repeat) -> str:
    repeated, by = name_of(repeat.repeated), name_of(repeat.by)
    most = f"up to {repeat.most} times"
    if repeat.keys:
        most = f"{repeat.most} times for {query.show(repeat.keys[0][1])} = {examples([repeat.example])}"
    return f"The join to {by} repeats {counted(repeat.count, 'row')} of {repeated} ({most})"


def _warning(query: Context, call: Node, repeat: Repeat) -> str:
    by = name_of(repeat.by)
    if not repeat.keys:
        remedy = "Give the join an ON condition that leaves one match, or filter with EXISTS instead"
    elif syntax.called(call) == "count":
        remedy = f"Count DISTINCT ids, or first reduce {by} to one row per key (GROUP BY or DISTINCT)"
    else:
        remedy = f"First reduce {by} to one row per key (GROUP BY or DISTINCT), or filter with IN (SELECT …) instead"
    return f"{_fact(query, repeat)}, so {query.show(call)} counts them repeatedly. {remedy}."


def _doubt(query: Context, call: Node, repeat: Repeat) -> str:
    return (
        f"{_fact(query, repeat)}, so {query.show(call)} is over the rows of {name_of(repeat.by)}. To take each row of "
        f"{name_of(repeat.repeated)} once, filter it with IN (SELECT …) instead of joining."
    )
