"""bare_column: beside an aggregate, SQLite takes a column that is not grouped from any one row of the group."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.sqlite.functions import fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import can_probe, is_same, selected

_MOST_COLUMNS = 20


def bare_columns(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects if query.is_sqlite else ():
        calls = [call for call in select.aggregates if not syntax.window_of(call)]
        # With just one MIN or MAX, SQLite takes the row that has that value.
        extremes = {call.sql().lower() for call in calls if syntax.called(call) in ("min", "max")}
        if not calls or len(extremes) == 1 or select.node.find_ancestor(exp.Exists):
            continue
        having = select.node.args.get("having")
        roots = [*(output.node for output in select.outputs), *(key for _, key in select.orders[:1])]
        parts = [part for root in [*roots, *syntax.conjuncts(having)] for part in _bare_parts(query, select, root)]
        parts = [part for part in parts[:_MOST_COLUMNS] if not _follows_from_keys(query, select, part)]
        if parts and can_probe(query, select, *parts) and (varying := _varying(query, select, parts)):
            yield _finding(query, select, varying)


def _is_aggregate(node: Node) -> bool:
    call = node.this if isinstance(node, exp.Filter) else node
    return (syntax.is_aggregate(call) or syntax.called(call) == "json_group_object") and not syntax.window_of(call)


def _bare_parts(query: Context, select: Select, node: Node) -> list[Node]:
    """The largest parts of `node` that are about a single row, and use a column that is not a key."""
    if isinstance(query.analysis.target(node), Node):  # An alias, whose output is looked at anyway.
        return []
    if _is_aggregate(node) or isinstance(node, exp.Query) or any(is_same(query, node, key) for key in select.groups):
        return []
    if isinstance(ref := query.analysis.target(node), Ref):
        return [node] if ref.source.owner is select else []
    parts = [part for child in node.iter_expressions() for part in _bare_parts(query, select, child)]
    inside = (part for own in node.walk() for part in query.analysis.resolved(own).walk())
    is_value = isinstance(node, exp.Anonymous | exp.Cast | exp.Case | exp.Binary | exp.Predicate)
    if parts and is_value and not any(syntax.is_aggregate(part) or isinstance(part, exp.Window) for part in inside):
        return parts if syntax.window_of(node) else [node]
    return parts


def _follows_from_keys(query: Context, select: Select, part: Node) -> bool:
    """Whether the keys settle the value in the whole table, as an id does a name. That saves a probe."""
    keys = [ref for key in select.groups if isinstance(ref := query.analysis.target(query.analysis.resolved(key)), Ref)]
    for ref in query.analysis.refs(part):
        table, inner = ref.source.table, ref.source.query
        if isinstance(inner, Select) and inner.is_grouped and not inner.node.args.get("group"):
            continue  # It has one row.
        indexes = sorted({key.index for key in keys if key.source is ref.source})
        if ROWID in indexes:
            continue
        if not table or not indexes or ref.index == ROWID:
            return False
        own, fields = table.columns[ref.index].text_field, ", ".join(table.columns[i].text_field for i in indexes)
        sql = f"SELECT 1 FROM {relation(table)} GROUP BY {fields} HAVING min({own}) <> max({own}) LIMIT 1"
        if query.facts.ask([table], sql):
            return False
    return True


def _varying(query: Context, select: Select, parts: list[Node]) -> list[tuple[Node, list[str]]]:
    """The parts that have several values in some group, each with two of those."""
    items, pairs = [], []
    for n, sql in enumerate(map(query.probes.sql, parts)):
        items += [f"min({sql}) AS low{n}", f"max({sql}) AS high{n}"]
        pairs.append((f"low{n}", f"high{n}"))
    # A HAVING that has a bare column may be what hides the groups that show the fault.
    having = select.node.args.get("having")
    is_sound = not (having and _bare_parts(query, select, having))
    groups = selected(query, select, items, ("having", "limit") if is_sound else ())
    differs = " OR ".join(f"{low} <> {high}" for low, high in pairs)
    rows = query.probes.ask(select, f"SELECT * FROM ({groups}) WHERE {differs} LIMIT 200")
    found = []
    for n, part in enumerate(parts):
        ends = (row[2 * n : 2 * n + 2] for row in rows)
        # Under GROUP BY FOLD(city), any one spelling of the city will do.
        if pair := next((pair for pair in ends if fold(str(pair[0])) != fold(str(pair[1]))), None):
            found.append((part, [str(value) for value in pair]))
    return found


def _finding(query: Context, select: Select, varying: list[tuple[Node, list[str]]]) -> Finding:
    def is_label(part: Node) -> bool:
        """An amount wants an aggregate, and only the caller knows which."""
        texts = query.tracer.texts(part)
        is_output = any(is_same(query, output.node, part) for output in select.outputs)
        return is_output and bool(texts) and not any(text.column.casts for text in texts)

    def regroup(old: Node) -> Node:
        assert isinstance(old, exp.Select)
        return old.group_by(*dict.fromkeys(part.copy() for part, _ in varying), copy=False)

    part, values = varying[0]
    is_mechanical = select is query.analysis.root and all(is_label(part) and part.parent for part, _ in varying)
    return Finding(
        "bare_column",
        f"{query.show(part)} is neither grouped nor aggregated, yet has several values in one group "
        f"({examples(values)}), so SQLite takes that of an arbitrary row. Add it to GROUP BY, or aggregate it.",
        [Edit(select.node, regroup)] if is_mechanical else [],
    )
