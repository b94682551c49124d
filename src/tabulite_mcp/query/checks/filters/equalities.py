"""A query's tests of stored text against literals: =, <>, IS, IN and CASE x WHEN."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context

_MOST_LITERALS = 40


@dataclass(frozen=True, eq=False)
class Equality:
    node: Node
    subject: Node
    text: Text
    literals: dict[str, Node]  # By the text that each is compared as.
    is_plain: bool  # Whether `subject IN (literals)`, or NOT IN, could stand in the place of `node`.
    asked: set[str]  # Every literal that the whole query compares this text with.

    @property
    def is_unequal(self) -> bool:
        return isinstance(self.node, exp.NEQ | exp.NullSafeNEQ)

    @property
    def is_negated(self) -> bool:
        return self.is_unequal != is_under_not(self.node)


def is_under_not(node: Node) -> bool:
    holder = node.parent
    while isinstance(holder, exp.Paren):
        holder = holder.parent
    return isinstance(holder, exp.Not)


def among(subject: str, values: Iterable[str], is_negated: bool = False) -> str:
    return f"{subject} {'NOT ' * is_negated}IN ({', '.join(map(literal, values))})"


def equalities(query: Context) -> list[Equality]:
    found: list[Equality] = []
    asked: dict[object, set[str]] = {}
    room = _MOST_LITERALS
    for node, subject, options in comparisons(query):
        nodes = [option for option in map(syntax.unwrap, options) if isinstance(option, exp.Literal)]
        if not nodes or subject.find(exp.Collate):
            continue
        literals: dict[str, Node] = {_as_compared(option): option for option in nodes if len(option.name) <= 200}
        is_plain = len(nodes) == len(options) and all(len(option.name) <= 200 for option in nodes)
        is_plain &= not isinstance(node, exp.Case | exp.NullSafeEQ | exp.NullSafeNEQ)
        is_plain &= not isinstance(node.parent, exp.Pivot)  # There, each literal makes a column.
        for text in query.tracer.texts(subject):
            asked.setdefault(text.key, set()).update(literals)
            if literals and room > 0:
                found.append(Equality(node, subject, text, literals, is_plain, asked[text.key]))
                room -= len(literals)
    return found


def compared_as_text(query: Context, test: Equality) -> list[str]:
    """Its literals, less the numbers in DuckDB, which converts the column to match them."""
    values = [value for value, node in test.literals.items() if node.is_string or query.is_sqlite]
    return values[:_MOST_LITERALS]


def is_only_stored(query: Context, node: Node) -> bool:
    """Whether every value of `node` comes from a stored column, unlike those of `coalesce(city, 'none')`."""
    node = query.analysis.resolved(node)
    if not query.tracer.texts(node):
        return isinstance(node, exp.Null)
    name = syntax.called(node)
    inner = [node.this] if isinstance(node, exp.Cast) else query.tracer.alternatives(node)
    return all(is_only_stored(query, option) for option in inner or (node.expressions[:1] if name else []))


def comparisons(query: Context) -> Iterator[tuple[Node, Node, list[Node]]]:
    for node in query.find(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ):
        yield node, node.this, [node.expression]
        yield node, node.expression, [node.this]
    for member in query.find(exp.In):
        yield member, member.this, member.expressions
    for case in query.find(exp.Case):
        if case.this:
            yield case, case.this, [branch.this for branch in case.args["ifs"]]


def _as_compared(node: Node) -> str:
    """Against a text column, the number 01234 is '1234'."""
    return node.name if node.is_string else str(syntax.number_value(node))
