"""A user's view in main.sqlite, as a subquery with the view's definition."""

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.database.sqlite.guarded import GuardedSqlite
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.expansions import remember
from tabulite_mcp.query.analysis.syntax import Node, Unparsable, parse
from tabulite_mcp.query.analysis.writing import to_sql


def expand(database: GuardedSqlite, analysis: Analysis) -> bool:
    """Put its definition in the place of one view, if the query has any that we can read."""
    for source in analysis.sources:
        node, name = source.node, source.stored_name
        if name and not source.table and not node.args.get("joins") and (query := _definition(database, name)):
            # The caller's CTEs must not take the place of the view's own tables.
            captured = _cte_names(analysis.tree) - _cte_names(query)
            for table in query.find_all(exp.Table):
                if fold_name(table.name) in captured:
                    table.set("db", exp.to_identifier("main"))
            subquery = exp.Subquery(this=query, alias=node.args.get("alias") or exp.TableAlias(this=node.this)).copy()
            remember(subquery, to_sql(source.node, "sqlite"))
            node.replace(subquery)
            return True
    return False


def _cte_names(tree: Node) -> set[str]:
    return {fold_name(cte.alias) for cte in tree.find_all(exp.CTE)}


def _definition(database: GuardedSqlite, name: str) -> Node | None:
    """The view's query, with the view's own names for its columns."""
    created = database.view_sql(name)
    try:
        tree = parse(created, "sqlite") if created else None
    except Unparsable:
        return None
    if not tree or not isinstance(query := tree.expression, exp.Query):
        return None
    is_named = all(isinstance(item, exp.Alias | exp.Column | exp.Star) for item in query.selects)
    if is_named and not isinstance(tree.this, exp.Schema):
        return query
    names = ", ".join(map(identifier, database.column_names(name)))
    return parse(f"WITH _view({names}) AS ({to_sql(query, 'sqlite')}) SELECT * FROM _view", "sqlite")
