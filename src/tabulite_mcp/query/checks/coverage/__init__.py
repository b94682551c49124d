"""What the checks could not see of a query."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import called
from tabulite_mcp.specs.records import Table


def blind_spots(session: Session, analysis: Analysis | None, read: list[str], tables: list[Table]) -> Iterator[str]:
    yield from (
        f"{name} was edited after its import, so its profile is void" for name in read if name in session.listing.edited
    )
    if not tables:
        return
    if analysis is None:
        yield "its syntax is beyond the checker"
        return
    nested_unpivot = any(node.args.get("unpivot") and node.parent for node in analysis.tree.find_all(exp.Pivot))
    if nested_unpivot or any(called(node) == "columns" for node in analysis.tree.find_all(exp.Anonymous)):
        yield "the checker cannot follow columns through COLUMNS() or UNPIVOT"
    named = {source.table.name for select in analysis.selects for source in select.sources if source.table}
    if hidden := [table.name for table in tables if table.name not in named]:
        yield f"it reads {hidden[0]} by way of a view or other construct that the checker cannot see into"
