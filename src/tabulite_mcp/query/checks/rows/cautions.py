"""An import's cautions, such as footer_rows, told only to a query that selects the rows which they concern."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.rows import paths
from tabulite_mcp.query.checks.rows.paths import Path
from tabulite_mcp.query.checks.rows.remedies import leave_out
from tabulite_mcp.specs.records import Table
from tabulite_mcp.specs.scopes import Scope


def scoped_cautions(query: Context) -> Iterator[Outcome]:
    """A table that is not struck off `unjudged_reads` here has all its cautions repeated by `worker.doubts`."""
    unjudged = query.facts.session.unjudged_reads
    starts = [path for path in paths.table_paths(query) if path.table.record.scopes]
    for name, table in {path.table.name: path.table for path in starts}.items():
        scopes = table.record.scopes
        if unjudged[name] != 1 or _reads_a_view(query) or not all(_holds(query, table, it) for it in scopes.values()):
            continue
        for caution in table.record.cautions:
            if scope := scopes.get(caution["message"]):
                met = [path for path in starts if path.table.name == name and _concerns(query, path, scope)]
                for path in met:
                    mend = leave_out(query, path, scope) if scope.rows else []
                    yield Finding(caution["code"], f"In {name}: {caution['message']}", mend)
        unjudged[name] = 0


def in_columnar_copy(table: Table, scope: Scope) -> str:
    """A condition for the scope's rows, in SQL over the columnar copy."""
    return scope.matching(lambda name: paths.named(table, name).text_field, fold="lower")


def _holds(query: Context, table: Table, scope: Scope) -> bool:
    """Whether the scope still describes the right rows. Null markers were cleared after it was made."""
    sql = f"SELECT count(*) FROM {relation(table)} WHERE {in_columnar_copy(table, scope)}"
    return not scope.rows or query.facts.ask([table], sql)[0][0] == scope.row_count


def _reads_a_view(query: Context) -> bool:
    """Whether the query may also read the table in a way that we cannot see."""
    known = {id(source.node) for select in query.analysis.selects for source in select.sources if source.table}
    ctes = {fold_name(cte.alias) for cte in query.find(exp.CTE)}
    return any(
        isinstance(node.this, exp.Identifier) and id(node) not in known and fold_name(node.name) not in ctes
        for node in query.find(exp.Table)
    )


def _concerns(query: Context, path: Path, scope: Scope) -> bool:
    if scope.columns and not _reads_any(query, path, scope.columns):
        return False
    try:
        return _arrives(query, path, scope.matching(path.stored))
    except TabuliteError as error:  # The engine refuses the probe, so the rows may well be selected.
        if error.code == "timeout":
            raise
        return True


def _reads_any(query: Context, path: Path, names: list[str]) -> bool:
    wanted = {paths.named(path.table, name).index for name in names}
    roots = [query.analysis.tree, *(output.node for output in path.select.outputs)]
    return any(ref.source is path.start and ref.index in wanted for root in roots for ref in query.analysis.refs(root))


def _arrives(query: Context, path: Path, condition: str) -> bool:
    """Whether a row that meets `condition` has a part in the result."""
    select = path.select
    # Through a window, the row changes others, even if it is dropped later.
    if any(isinstance(node, exp.Window) for node in syntax.own_nodes(select.node)):
        return paths.is_among_rows(query, select, path.flag(query, condition))
    if longer := paths.next_paths(query, path):
        return any(_arrives(query, onward, condition) for onward in longer)
    return paths.is_in_result(query, select, path.flag(query, condition))
