"""Whether it matters to a query that a table, which the user made in main.sqlite, has no profile."""

from sqlglot import exp

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Query, Source
from tabulite_mcp.query.analysis.kinds import ARITHMETIC
from tabulite_mcp.query.analysis.syntax import Node

_SAMPLE = 1000
_READERS = (exp.Ordered, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Cast, *ARITHMETIC)
_TAKES_TEXT = {"count", "group_concat", "string_agg", "length", "lower", "upper", "fold", "instr"}


def doubt_about(session: Session, analysis: Analysis, source: Source) -> str | None:
    name = source.stored_name or ""
    if _may_repeat_rows(analysis, source):
        return f"{name} was not imported, so nothing is known of the keys that it is joined on"
    if column := _numbers_as_text(session, name, _computed_with(analysis)):
        return f"{name} was not imported, so it has no profile, and its column {column} holds digits as text"
    return None


def _may_repeat_rows(analysis: Analysis, source: Source) -> bool:
    """Whether the table takes part in a join, in a query that adds up or counts rows."""
    calls = (call for select in analysis.selects for call in select.aggregates if not syntax.is_distinct(call))
    if not any(syntax.called(call) in (*syntax.SUMS, "count") for call in calls):
        return False
    joined = (other for other in analysis.sources if len(other.owner.sources) > 1)
    return any(other is source or _reads(other.query, source) for other in joined)


def _reads(query: Query | None, source: Source) -> bool:
    inner = (other for branch in (query.branches if query else ()) for other in branch.sources)
    return any(other is source or _reads(other.query, source) for other in inner)


def _computed_with(analysis: Analysis) -> set[str]:
    """The names of the columns that are ordered, cast or computed with, and of those that they are aliases for."""
    used: list[Node] = [target for select in analysis.selects for _, target in select.orders]
    for node in analysis.tree.walk():
        if isinstance(node, _READERS) or syntax.called(node) not in (None, *_TAKES_TEXT):
            used.append(node)
    names = {fold_name(column.name) for node in used for column in node.find_all(exp.Column)}
    for output in (output for select in analysis.selects for output in select.outputs):
        if fold_name(output.name) in names:
            names |= {fold_name(column.name) for column in output.node.find_all(exp.Column)}
    return names


def _numbers_as_text(session: Session, table: str, names: set[str]) -> str | None:
    """One of these columns whose first rows have text that starts like a number, other than an ISO date."""
    for column in session.sqlite.column_names(table):
        if fold_name(column) in names:
            sql = (
                f"SELECT 1 FROM (SELECT {identifier(column)} AS v FROM {identifier(table)} LIMIT {_SAMPLE}) "
                "WHERE typeof(v) = 'text' AND ltrim(v, ' +-.($€£') GLOB '[0-9]*' AND v NOT GLOB '????-??-??*' LIMIT 1"
            )
            try:
                with session.sqlite.run(sql, session.deadline) as (_, rows):
                    if next(rows, None):
                        return column
            except TabuliteError:  # Out of time. The answer stands, with this doubt.
                return column
    return None
