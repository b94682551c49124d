"""Running a query, and putting its result and its limits into words."""

import math
from collections.abc import Iterator
from typing import Any

from tabulite_mcp.cli.agent import wording
from tabulite_mcp.cli.agent.offline import english
from tabulite_mcp.cli.agent.offline.calls import Calls
from tabulite_mcp.cli.agent.offline.query import MAX_ROWS, Query
from tabulite_mcp.cli.agent.offline.schema import Column
from tabulite_mcp.cli.agent.planner import Summary
from tabulite_mcp.common.sqltext import identifier

Rows = list[list[Any]]


def answer(calls: Calls, query: Query, notes: list[str]) -> Summary:
    compared = (query.group if not query.period else None, query.measure if query.function == "DISTINCT" else None)
    folded = [column for column in compared if column and _has_variants(calls, column)]
    outcome = calls.make("query_sql", sql=query.sql(folded))
    rows = outcome.document["rows"]
    has_more = outcome.document["truncated"] or len(rows) > MAX_ROWS
    if not query.group:
        text = f": {_figure(query, rows[0][0])}."
    else:
        text = _ranking(query, rows, has_more) if query.order else _listing(query, rows, has_more)
    merged = [f"Values of {column.name} that differ only in case or spacing are taken as one." for column in folded]
    return Summary("\n".join([query.describe() + text, *merged, *_caveats(query), *notes]), [outcome])


def _has_variants(calls: Calls, column: Column) -> bool:
    """Whether the column has values that differ only in case or spacing, such as `Web` and `web `."""
    if not column.is_text or column.is_unique:
        return False
    name = identifier(column.name)
    variants = f"COUNT(DISTINCT {name}) - COUNT(DISTINCT FOLD({name}))"
    sql = f"SELECT {variants} AS variant_spellings FROM {identifier(column.table)}"
    return bool(calls.make("query_sql", sql=sql).document["rows"][0][0])


def _listing(query: Query, rows: Rows, has_more: bool) -> str:
    if not rows:
        return ": no rows match."
    rest = f"\nOnly the first {len(rows[:MAX_ROWS])} are shown; `tabulite query` or `export` gives all." * has_more
    return f":\n{_lines(query, rows[:MAX_ROWS])}{rest}"


def _ranking(query: Query, rows: Rows, has_more: bool) -> str:
    ranked = [row for row in rows if row[1] is not None]
    if not ranked:
        return ": there is nothing to rank."
    last = ranked[: query.top][-1][1]
    shown = ranked[: query.top] + [row for row in ranked[query.top :] if _is_tie(row[1], last)]
    text = f", {query.order} first:"
    if len(shown) == query.top == 1:
        places = [f"{_label(query, label)}, with {_figure(query, figure)}." for label, figure in ranked[:2]]
        text += " " + " Next is ".join(places)
    else:
        text += f"\n{_lines(query, shown)}"
    if len(shown) > query.top:
        tied = [row for row in shown if _is_tie(row[1], last)]
        text += f"\n{len(tied)} tie for place {len(shown) - len(tied) + 1}."
    if has_more and len(shown) == len(rows):
        text += "\nThe result was cut there, so others may belong in it too."
    elif len(shown) < query.top:
        text += f"\nThere are only {len(shown)} to rank."
    return text


def _is_tie(one: Any, other: Any) -> bool:
    # Sums of equal amounts can differ in their last bits.
    return math.isclose(one, other, rel_tol=1e-12) if isinstance(one, float) else bool(one == other)


def _lines(query: Query, rows: Rows) -> str:
    return wording.figure_list([(_label(query, label), _figure(query, figure)) for label, figure in rows])


def _label(query: Query, value: Any) -> str:
    if value is None:
        return "(no value)"
    if query.group and query.group.type == "BOOLEAN" and not query.group.is_text:
        return "yes" if value else "no"
    return " ".join(str(value).split())


def _figure(query: Query, value: Any) -> str:
    if value is None:
        return "no value"
    is_stored = query.function in ("MIN", "MAX")
    if isinstance(value, str) or (is_stored and query.measure and query.measure.is_code):
        return str(value)
    if isinstance(value, int) or (is_stored and round(value, 2) != value):
        return f"{value:,}"
    return f"{value:,.2f}" if abs(value) >= 1 or math.isclose(round(value, 2), value) else f"{value:.4g}"


def _caveats(query: Query) -> Iterator[str]:
    """Sentences on what the figures leave out or assume, as far as the profiles show."""
    table, link, group = query.table, query.link, query.group
    for column in (query.measure, group if query.order else None):
        if column and column.missing:
            yield f"Rows with no {column.name} are left out ({column.missing:,} in all of {column.table})."
    if link and not link.is_complete:
        yield f"Rows whose {link.column.name} is not in {link.key.table} are left out."
    if group and query.order == "lowest" and not query.has_empty_groups:
        yield f"A {query.period or group.name} with nothing to count or measure in {table.name} is not ranked."
    if table.duplicates:
        yield f"Rows that repeat an earlier one exactly are included ({table.duplicates:,} in all of {table.name})."
    is_of_people = query.function == "DISTINCT" and query.measure and query.measure.words[0] in english.PEOPLE
    is_of_amounts = query.measure and query.measure.is_measure
    for column in (column for column in table.columns if column not in query.columns):
        if (column.words[-1] == "status" and is_of_people) or (column.words[0] == "currency" and is_of_amounts):
            yield f"Every row counts, whatever its {column.name}."
