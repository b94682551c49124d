"""Works out the types of a query's columns from its SQL, for when the values do not show them.

In SQLite's dialect a date is text, in both dialects TRY_BOOLEAN gives 1 or 0, and an empty result has no values.
"""

from collections.abc import Iterator
from contextlib import suppress

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.kinds import Kinds
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Tracer
from tabulite_mcp.query.engines.base import Rows
from tabulite_mcp.specs.records import Column

Types = list[str | None]  # For each column, DuckDB's name for its type; None if the SQL does not show it.

_OF_KIND = {"integer": "BIGINT", "real": "DOUBLE", "date": "DATE", "datetime": "TIMESTAMP"}


def declared_types(rows: Rows) -> Types:
    analysis, columns = rows.statement.analysis, rows.columns
    traced: Types = [None] * len(columns)
    if analysis and not _is_stacked_by_name(analysis):
        tracer = Tracer(analysis)
        kinds = Kinds(tracer, lambda _: False)
        with suppress(RecursionError):
            traced = [_type_of(tracer, kinds, nodes) for nodes in _expressions(analysis, columns)]
    if rows.types is None:
        return traced
    # Use DuckDB's own types, except that it reports TRY_BOOLEAN as BIGINT.
    return [ours if (own, ours) == ("BIGINT", "BOOLEAN") else own for own, ours in zip(rows.types, traced, strict=True)]


def stored_columns(rows: Rows) -> list[Column | None]:
    """For each column that passes on nothing but stored text, the stored column. Of several read alike, the first."""
    analysis = rows.statement.analysis
    if analysis is None or _is_stacked_by_name(analysis):
        return [None] * len(rows.columns)
    tracer = Tracer(analysis)
    # A column of USING has the values of both sides of a right or full join, but is traced to the left one alone.
    merged = [
        [text.column for node in pair for text in tracer.texts(node)]
        for select in analysis.selects
        for source in select.sources
        for pair in source.using
    ]
    is_outer = any(join.side in ("RIGHT", "FULL") for join in analysis.tree.find_all(exp.Join))
    mixed = [column for pair in merged if is_outer and not _are_read_alike(pair) for column in pair]
    found = [_stored_column(tracer, nodes) for nodes in _expressions(analysis, rows.columns)]
    return [None if any(column is other for other in mixed) else column for column in found]


def _stored_column(tracer: Tracer, nodes: list[Node]) -> Column | None:
    columns: list[Column] = []
    literals, waiting, seen = [], list(nodes), set[int]()
    while waiting:
        for node in list(_origins(tracer, waiting.pop(), seen)):
            if syntax.called(node) == "trim" and node.expressions:
                waiting.append(node.expressions[0])
            elif (literal := syntax.string_value(node)) is not None:
                literals.append(literal)
            elif (texts := tracer.texts(node)) and not any(text.steps for text in texts):
                columns += [text.column for text in texts]
            else:  # A computed 1.125 must not be read in a column's own format, where it may be a thousand.
                return None
    if not _are_read_alike(columns):
        return None
    # A label such as 'Total' is read by no cast, and '0' alike by all.
    readings = ((cast.read(text), Cast(cast.type).read(text)) for cast in columns[0].casts for text in literals)
    return columns[0] if all(own in (None, plain) for own, plain in readings) else None


def _are_read_alike(columns: list[Column]) -> bool:
    return len({tuple(column.casts) for column in columns}) == 1


def _is_stacked_by_name(analysis: Analysis) -> bool:
    """Then a column's position says nothing of where it comes from."""
    return any(node.args.get("by_name") for node in analysis.tree.find_all(exp.SetOperation))


def _expressions(analysis: Analysis, columns: list[str]) -> list[list[Node]]:
    """For each column, its expression in each branch of the query."""
    branches = analysis.root.branches if analysis.root else []
    if all(len(branch.outputs) == len(columns) for branch in branches):
        return [[branch.outputs[index].node for branch in branches] for index in range(len(columns))]
    # A `*` over unknown columns makes the positions unknown, so match the columns by name instead.
    named = {out.name: out.node for out in branches[0].outputs} if len(branches) == 1 else {}
    return [[named[name]] if name in named and columns.count(name) == 1 else [] for name in columns]


def _type_of(tracer: Tracer, kinds: Kinds, nodes: list[Node]) -> str | None:
    seen: set[int] = set()
    origins = [origin for node in nodes for origin in _origins(tracer, node, seen)]
    if {syntax.called(node) for node in origins if not _is_truth_value(node)} == {"try_boolean"}:
        return "BOOLEAN"
    found = {_OF_KIND.get(kinds.of(node) or "") for node in origins}
    if found in ({"BIGINT", "DOUBLE"}, {"DATE", "TIMESTAMP"}):
        return "DOUBLE" if "DOUBLE" in found else "TIMESTAMP"
    if found == {"DATE", None} and all(kinds.of(node) or syntax.string_value(node) for node in origins):
        return "DATE"  # As in coalesce(TRY_DATE(x), '2025-01-01'). Non-date values override this.
    return found.pop() if len(found) == 1 else None


def _origins(tracer: Tracer, node: Node, seen: set[int]) -> Iterator[Node]:
    """The expressions that compute the values which `node` passes on."""
    node = tracer.definition(node)
    if id(node) in seen or isinstance(node, exp.Null):
        return
    seen.add(id(node))
    options = tracer.alternatives(node)
    if not options:
        yield node
    for option in options:
        yield from _origins(tracer, option, seen)


def _is_truth_value(node: Node) -> bool:
    return isinstance(node, exp.Boolean) or syntax.number_value(node) in (0, 1)
