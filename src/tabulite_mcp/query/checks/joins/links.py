"""How the sources of one SELECT are joined."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context

Pair = tuple[Node, Node]
_NULL_SAFE_CALLS = {"coalesce", "ifnull", "iif", "if", "concat", "concat_ws", "typeof", "greatest", "least", "printf"}
_NULL_SAFE = (exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Case, exp.If, exp.Query, exp.Exists, exp.Connector)


@dataclass
class Links:
    select: Select
    optional: set[Source]  # The sources in which a row of the join need not have a match.
    # For each ordered pair of sources, the expressions over the first that must equal those over the second.
    keys: dict[tuple[Source, Source], list[Pair]] = field(default_factory=dict)
    filters: dict[Source, list[Node]] = field(default_factory=dict)  # Conditions that select among one source's rows.
    ties: list[tuple[set[Source], Node]] = field(default_factory=list)  # Other conditions on several sources.
    pinned: list[Node] = field(default_factory=list)  # Expressions that must equal a value of an enclosing query.

    def is_tied(self, *sources: Source) -> bool:
        return any(tied >= set(sources) for tied, _ in self.ties)


def joining_selects(query: Context) -> Iterator[Select]:
    return (select for select in query.analysis.selects if len(select.sources) > 1 and can_probe(query, select))


def can_probe(query: Context, select: Select) -> bool:
    """Whether the SELECT's FROM clause can be read without a row of an enclosing query."""
    clauses = [source.join or source.node for source in select.sources]
    is_correlated = any(query.probes.is_correlated(clause, select) for clause in clauses)
    return isinstance(select.node, exp.Select) and not is_correlated


def sources_in(query: Context, select: Select, node: Node) -> list[Source]:
    target = query.analysis.target(node)
    refs = [target] if isinstance(target, Ref) else query.analysis.refs(node)
    return list(dict.fromkeys(ref.source for ref in refs if ref.source.owner is select))


def on_conditions(source: Source) -> list[Node]:
    return syntax.conjuncts(source.join.args.get("on")) if source.join else []


def links_of(query: Context, select: Select) -> Links:
    links = Links(select, _optional(select))
    pairs = [pair for source in select.sources for pair in source.using]
    where = syntax.conjuncts(select.node.args.get("where"))
    for condition in [*(part for source in select.sources for part in on_conditions(source)), *where]:
        used = sources_in(query, select, condition)
        sides = list(condition.iter_expressions()) if _is_equality(condition) else []
        if query.probes.is_correlated(condition, select):
            links.pinned += [side for side in sides if not query.probes.is_correlated(side, select)]
        elif len(used) == 1:
            # A test such as `o.id IS NULL` is about the join's blank rows, and not about the table's.
            is_about_blanks = used[0] in links.optional and not needs_match(query, condition, used)
            if not (is_about_blanks and any(condition is part for part in where)):
                links.filters.setdefault(used[0], []).append(condition)
        elif sides and all(len(sources_in(query, select, side)) == 1 for side in sides):
            pairs.append((sides[0], sides[1]))
        elif used:
            links.ties.append((set(used), condition))
    for left, right in pairs:
        first, second = (sources_in(query, select, side)[0] for side in (left, right))
        links.keys.setdefault((first, second), []).append((left, right))
        links.keys.setdefault((second, first), []).append((right, left))
    return links


def needs_match(query: Context, condition: Node, sources: Collection[Source]) -> bool:
    """Whether `condition` must fail where an outer join has filled the columns of `sources` with NULL."""
    condition = query.analysis.resolved(condition)
    if isinstance(condition, exp.And | exp.Or):
        outcomes = (needs_match(query, part, sources) for part in condition.iter_expressions())
        return any(outcomes) if isinstance(condition, exp.And) else all(outcomes)
    return null_cause(query, condition, sources) is not None


def null_cause(query: Context, node: Node, sources: Collection[Source]) -> Node | None:
    """A column of `sources` that, by being NULL, makes `node` NULL."""
    node = query.analysis.resolved(node)
    if isinstance(target := query.analysis.target(node), Ref):
        return node if target.source in sources else None
    if isinstance(node, _NULL_SAFE) or syntax.called(node) in _NULL_SAFE_CALLS:
        return None
    parts = [node.this] if isinstance(node, exp.In) else node.iter_expressions()
    return next(filter(None, (null_cause(query, part, sources) for part in parts)), None)


def _is_equality(condition: Node) -> bool:
    collations = {node.expression.name.lower() for node in condition.find_all(exp.Collate)}
    return isinstance(condition, exp.EQ | exp.NullSafeEQ) and not condition.find(exp.Query) and collations <= {"nocase"}


def _optional(select: Select) -> set[Source]:
    found: set[Source] = set()
    for position, source in enumerate(select.sources):
        if source.join and (source.join.side in ("LEFT", "FULL") or source.join.kind == "ANTI"):
            found.add(source)
        if source.join and source.join.side in ("RIGHT", "FULL"):
            found.update(select.sources[:position])
    return found
