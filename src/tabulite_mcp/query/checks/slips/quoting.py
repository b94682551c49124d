"""sql_slip: a column's name in single quotes, where it is only a text."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.kinds import ARITHMETIC
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome

# Functions whose first argument is pointless as a constant.
_OF_A_COLUMN = {
    *syntax.AGGREGATES,
    *FUNCTIONS,
    "round",
    "abs",
    "date",
    "julianday",
    "coalesce",
    "lag",
    "lead",
    "length",
}
_CLEANERS = {"trim", "lower", "upper", "fold", "replace", "substr"}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Like, exp.ILike, exp.Between, exp.In, exp.Is)


def quoted_names(query: Context) -> Iterator[Outcome]:
    given = query.analysis.parameters.values()
    for literal in query.find(exp.Literal):
        if not literal.is_string or literal.name in given or not (select := query.probes.select_of(literal)):
            continue
        name = fold_name(literal.name)
        is_column = any(name in source.positions for source in select.sources)
        is_alias = name in select.aliases and isinstance(literal.parent, exp.Ordered | exp.Group | exp.Predicate)
        if not (is_column or is_alias) or not any(map(str.isalpha, name)):  # '2024' is a value, whatever else it is.
            continue
        if needs_a_column(query, select, literal):
            twins = [node for node in select.node.expressions if syntax.unwrap(node) == literal] if is_column else []
            nodes = [literal, *(syntax.unwrap(twin) for twin in twins if isinstance(literal.parent, exp.Group))]
            yield Finding(
                "sql_slip",
                f"{literal.sql()} in single quotes is a text, not the column. Write {identifier(literal.name)}.",
                [query.mend.replace(node, identifier(literal.name)) for node in nodes],
                topic=("quoted name", name),
            )


def needs_a_column(query: Context, select: Select, node: Node) -> bool:
    """Whether a constant makes no sense in the place of `node`. As a label in a select list it often does."""
    parent = node.parent
    assert parent
    if isinstance(parent, exp.Paren | exp.Distinct) or (syntax.called(parent) in _CLEANERS and not node.index):
        return needs_a_column(query, select, parent)
    if isinstance(parent, exp.Anonymous):
        return not node.index and syntax.called(parent) in _OF_A_COLUMN
    if isinstance(parent, _COMPARISONS):
        return node.arg_key == "this" and not parent.find(exp.Column, exp.Query)
    if isinstance(parent, exp.Cast):
        return not parent.to.is_type(*exp.DataType.TEXT_TYPES)
    if isinstance(parent, exp.Group):  # A label may be repeated here, beside the true keys.
        return not any(map(query.analysis.refs, select.groups)) or not _is_label(select, node)
    if parent is select.node:
        is_only_text = not select.is_grouped and not any(query.analysis.refs(output.node) for output in select.outputs)
        return select is query.analysis.root and (is_only_text or " " in node.name)
    return isinstance(parent, (*ARITHMETIC, exp.Ordered)) or node.arg_key == "partition_by"


def _is_label(select: Select, node: Node) -> bool:
    return any(output.node == node and output.is_named for output in select.outputs)
