"""Mends that change which rows of a table a query sees."""

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID
from tabulite_mcp.query.analysis.writing import Edit, written_as
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.probes import lineage
from tabulite_mcp.query.checks.rows.paths import Path, named
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.scopes import Scope

_REBINDING = ("pivots", "sample", "joins")


def uses_rowid(query: Context) -> bool:
    return any(ref.index == ROWID for ref in query.analysis.refs(query.analysis.tree))


def read_instead(query: Context, path: Path, select: str) -> list[Edit]:
    """Put a subquery in the place of the table."""
    node = path.start.node
    if uses_rowid(query) or node.alias_column_names or any(map(node.args.get, _REBINDING)):
        return []
    alias = node.args["alias"].this if node.alias else node.this
    return [written_as(node, f"({select}) AS {alias.sql(query.analysis.dialect)}")]


def leave_out(query: Context, path: Path, rows: Scope) -> list[Edit]:
    """Keep these rows from the query. There is no mend if the query asks for them by name, since it needs them."""
    select = path.start.owner

    def plain(name: str) -> str:
        return named(path.table, name).sql_name

    if asks_for(query, rows) or not isinstance(select.node, exp.Select) or path.start.node.args.get("pivots"):
        return []
    if any(source.join and source.join.side for source in select.sources):  # A WHERE would undo an outer join.
        return read_instead(query, path, f"SELECT * FROM {sql_name(path.table.name)} WHERE {rows.excluding(plain)}")
    is_alone = len(select.sources) == 1 and not path.start.node.alias_column_names
    return [query.mend.require(select, rows.excluding(plain if is_alone else path.stored))]


def asks_for(query: Context, rows: Scope) -> bool:
    """Whether the query picks out the rows' label, as in `country = 'World'`."""
    labels = [cell for cells in rows.rows for cell in cells[:1] if cell.value]
    for node in query.find(exp.Literal):
        written = (syntax.string_value(node) or "").strip("%").casefold()
        is_label = any(
            (cell.value or "") in written if cell.is_word else (cell.value or "").casefold() == written
            for cell in labels
        )
        is_negated = any(isinstance(holder, exp.Not | exp.NEQ) or holder.args.get("negate") for holder in lineage(node))
        if is_label and not is_negated and isinstance(node.parent, exp.EQ | exp.In | exp.Like | exp.ILike | exp.If):
            return True
    return False
