"""What the checks could not see of a query, in words for the warning `unchecked`."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.binding import Analysis, Compound
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.coverage.own_tables import doubt_about
from tabulite_mcp.query.checks.coverage.stars import is_columns
from tabulite_mcp.specs.records import Table


def blind_spots(session: Session, analysis: Analysis | None, read: list[str], tables: list[Table]) -> Iterator[str]:
    """`analysis` is of the query as it was spelled out, so a view or a PIVOT that is still in it was not followed."""
    edited = session.listing.edited
    yield from (f"{name} was edited after its import, so its profile is void" for name in read if name in edited)
    if not (read or tables):
        return
    if analysis is None:
        yield "its syntax is beyond the checker"
        return
    if analysis.dialect == "duckdb" and (constructs := dict.fromkeys(_constructs(analysis))):
        yield f"the checker cannot follow columns through this {' or '.join(constructs)}"
    stored = session.listing.names if read else {}
    unknown = [source for source in analysis.sources if source.stored_name in stored and not source.table]
    names = dict.fromkeys(source.stored_name or "" for source in unknown)
    views = [name for name in names if session.sqlite.view_sql(name)]
    yield from (f"the checker cannot see into the view {name}" for name in views)
    own = [source for source in unknown if source.stored_name not in (*views, *edited)]
    yield from dict.fromkeys(filter(None, (doubt_about(session, analysis, source) for source in own)))
    named = {source.table.name for source in analysis.sources if source.table}
    hidden = [table.name for table in tables if table.name not in named and fold_name(table.name) in read]
    if hidden and not views:
        yield f"it reads {hidden[0]} by way of a construct that the checker cannot see into"


def _constructs(analysis: Analysis) -> Iterator[str]:
    for node in analysis.tree.walk():
        if isinstance(node, exp.Pivot):
            yield "UNPIVOT" if node.unpivot else "PIVOT"
        elif is_columns(node):
            yield "COLUMNS()"
        elif isinstance(node, exp.Star) and isinstance(node.parent, exp.Binary):
            yield "pattern of column names"
        elif isinstance(node, exp.PositionalColumn) and not isinstance(node.parent, exp.Select):
            yield "column number"
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            yield "LATERAL subquery"
        elif node.args.get("by_name") and not _is_aligned(analysis, node):
            yield "UNION BY NAME"


def _is_aligned(analysis: Analysis, union: Node) -> bool:
    """Whether all branches give their columns in the same order, since columns are traced by position."""
    query = analysis.query(union)
    branches = query.branches if isinstance(query, Compound) else []
    return len({tuple(fold_name(output.name) for output in branch.outputs) for branch in branches}) == 1
