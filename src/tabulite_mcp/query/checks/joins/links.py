"""How the sources of one SELECT are joined."""

from dataclasses import dataclass, field

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Select, Source
from tabulite_mcp.query.analysis.syntax import Node


@dataclass
class Links:
    # For each ordered pair of sources, the expressions over the first that must equal those over the second.
    keys: dict[tuple[Source, Source], list[tuple[Node, Node]]] = field(default_factory=dict)
    filters: dict[Source, list[Node]] = field(default_factory=dict)  # Conditions on one source alone.
    ties: list[tuple[set[Source], Node]] = field(default_factory=list)  # Other conditions on several sources.


def sources_in(analysis: Analysis, select: Select, node: Node) -> list[Source]:
    return list(dict.fromkeys(ref.source for ref in analysis.refs(node) if ref.source.owner is select))


def links_of(analysis: Analysis, select: Select) -> Links:
    links = Links()
    pairs = [pair for source in select.sources for pair in source.using]
    clauses = [source.join.args.get("on") for source in select.sources if source.join]
    clauses.append(select.node.args.get("where"))
    for condition in (part for clause in clauses for part in syntax.conjuncts(clause)):
        used = sources_in(analysis, select, condition)
        if len(used) == 1:
            links.filters.setdefault(used[0], []).append(condition)
        elif (
            isinstance(condition, exp.EQ | exp.NullSafeEQ)
            and not condition.find(exp.Query)
            and all(len(sources_in(analysis, select, side)) == 1 for side in condition.iter_expressions())
        ):
            pairs.append((condition.this, condition.expression))
        elif used:
            links.ties.append((set(used), condition))
    for left, right in pairs:
        first, second = (sources_in(analysis, select, side)[0] for side in (left, right))
        links.keys.setdefault((first, second), []).append((left, right))
        links.keys.setdefault((second, first), []).append((right, left))
    return links
