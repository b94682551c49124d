"""The columns that an UNPIVOT stacks. The checks see each apart, as one branch of a UNION ALL."""

from sqlglot import exp

from tabulite_mcp.common.notices import Notice, counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Compound, Query, Ref
from tabulite_mcp.query.analysis.expansions import written
from tabulite_mcp.query.analysis.syntax import Node

_LATE_CLAUSES = ("limit", "offset", "qualify", "distinct")


def narrow(analysis: Analysis) -> bool:
    """Repeat a filter on the name, such as `WHERE month = 'jan'`, in each branch. Returns whether there was any.

    A probe does not see past a UNION, so without this it would count the values of columns that the query leaves out.
    """
    for stack in _stacks(analysis):
        tests = [] if stack.node.meta.get("is_narrowed") else _tests(analysis, stack)
        stack.node.meta["is_narrowed"] = True
        excluded = [
            branch.node
            for branch in stack.branches
            if isinstance(branch.node, exp.Select)
            and any(not _admits(test, branch.outputs[index].node) for index, test in tests)
        ]
        for node in excluded:
            node.where(exp.false(), copy=False)
        if excluded:
            return True
    return False


def _stacks(analysis: Analysis) -> list[Compound]:
    queries = (source.query for source in analysis.sources)
    unions = dict.fromkeys(query for query in queries if isinstance(query, Compound))
    return [union for union in unions if written(union.node) or (union.node.parent and written(union.node.parent))]


def _tests(analysis: Analysis, query: Query) -> list[tuple[int, Node]]:
    """The conditions that its only reader puts on a query's outputs, each with the index of that output."""
    readers = [source for source in analysis.sources if source.query is query]
    if len(readers) != 1:
        return []
    reader, select = readers[0], readers[0].owner
    tests = [(test.this, test) for test in syntax.conjuncts(select.node.args.get("where"))]
    if not (select.is_grouped or select.node.find(exp.Window) or any(map(select.node.args.get, _LATE_CLAUSES))):
        tests += [(select.outputs[index].node, test) for index, test in _tests(analysis, select)]
    targets = ((analysis.target(subject), test) for subject, test in tests if isinstance(test, exp.EQ | exp.In))
    return [(ref.index, test) for ref, test in targets if isinstance(ref, Ref) and ref.source is reader]


def _admits(test: Node, output: Node) -> bool:
    name = syntax.string_value(output)
    wanted = list(map(syntax.string_value, test.expressions or [test.expression or test]))
    return name is None or None in wanted or name in wanted


def told_once(analysis: Analysis | None, warnings: list[Notice]) -> list[Notice]:
    """Of the warnings that stacked columns get for one expression, which start alike, keep the first."""
    if len(warnings) < 2 or not analysis or analysis.dialect != "duckdb" or not _stacks(analysis):
        return warnings
    alike: dict[tuple[str, ...], list[Notice]] = {}
    for warning in warnings:
        alike.setdefault((warning["code"], *warning["message"].split()[:3]), []).append(warning)
    for first, *others in alike.values():
        if others:
            first["message"] += f" The same goes for {counted(len(others), 'more unpivoted column')}."
        for other in others:
            if "suggested_sql" in other:
                first["suggested_sql"] = other["suggested_sql"]
    return [first for first, *_ in alike.values()]
