"""Checking a query against what is known of the data. A check warns; it never blocks or alters a query."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis.binding import Analysis
from tabulite_mcp.query.analysis.syntax import called
from tabulite_mcp.query.checks import (
    casts,
    coercions,
    comparisons,
    division,
    fanout,
    groups,
    lax,
    literals,
    mismatch,
    native,
    near,
    orphans,
)
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.offload import Unsupported
from tabulite_mcp.specs.records import Table

# The cheap ones first, in case time runs out.
_CHECKS: dict[Callable[[Context], Iterator[Notice | str]], str] = {
    comparisons.text_order: "text comparisons",
    comparisons.numbers_made_text: "text comparisons",
    literals.mismatched_literals: "text comparisons",
    lax.lax_casts: "casts",
    coercions.dates_as_numbers: "casts",
    coercions.cast_of_a_cast: "casts",
    coercions.words_as_flags: "casts",
    coercions.cleaning_by_hand: "casts",
    casts.strict_casts: "casts",
    native.native_casts: "casts",
    division.integer_division: "divisions",
    near.near_values: "filter values",
    groups.split_groups: "groups",
    fanout.join_fanout: "joins",
    mismatch.join_mismatch: "joins",
    orphans.orphans: "joins",
}
_MOST_SECONDS = 15.0
_log = logging.getLogger(__name__)


def check(session: Session, analysis: Analysis | None, read: list[str]) -> tuple[list[Notice], list[str]]:
    """Warnings and notes for a query that reads the tables named `read`. `analysis` is None if it was unparsable."""
    tables = [table for name in read if (table := session.find(name))]
    found: list[Notice | str] = []
    context = analysis and Context(analysis, Facts(session))
    jobs = [(partial(function, context), subject) for function, subject in _CHECKS.items()] if context else []
    skipped: dict[str, None] = {}
    with session.allowing(min(session.deadline.remaining * 0.9, _MOST_SECONDS)):
        for job, subject in jobs:
            try:
                found.extend(job())
            except Exception as error:
                if not isinstance(error, TabuliteError | RecursionError | Unsupported):
                    _log.exception("A check of %s failed", subject)
                skipped[subject] = None
    reasons = [f"the checks of {' and '.join(skipped)} could not be finished"] if skipped else []
    reasons += _blind_spots(session, analysis, read, tables)
    if reasons:
        message = (
            f"The query ran but went unchecked, wholly or in part: {'; '.join(reasons)}. Make sure yourself that "
            "numbers and dates use their recommended casts, and that joins do not repeat or drop rows."
        )
        found.append(Notice(code="unchecked", message=message))
    return [item for item in found if not isinstance(item, str)], [item for item in found if isinstance(item, str)]


def _blind_spots(session: Session, analysis: Analysis | None, read: list[str], tables: list[Table]) -> Iterator[str]:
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
