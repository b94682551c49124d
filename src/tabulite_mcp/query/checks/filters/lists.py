"""filter_mismatch: equality with one value, in a column whose cells list several."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.filters.equalities import Equality, among, equalities
from tabulite_mcp.query.checks.filters.patterns import patterns
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_SEPARATORS = "|;,/"


class _Layout(NamedTuple):
    """How a column writes its lists."""

    mark: str  # The separator; or the quote around each item, as in ["a", "b"].
    paddings: tuple[str, ...] = ()  # The spellings of the separator that have a space.

    def holds(self, cell: str, item: str) -> str:
        """SQL, for either dialect, that tests whether `cell` lists `item`."""
        mark = literal(self.mark)
        for padded in self.paddings:
            cell = f"replace({cell}, {literal(padded)}, {mark})"
        if self.mark in _SEPARATORS:
            cell = f"{mark} || {cell} || {mark}"
        return f"instr({cell}, {literal(self.mark + item + self.mark)}) > 0"


def values_in_lists(query: Context) -> Iterator[Outcome]:
    for test in equalities(query):
        layout = _layout(query.facts, test.text)
        # A query that names a whole list, or also searches the text, knows of the lists.
        if not layout or any(layout.mark in value for value in test.asked):
            continue
        if any(pattern.text.column is test.text.column for pattern in patterns(query)):
            continue
        if items := [value for value in test.literals if is_in_a_list(query.facts, test.text, value)]:
            yield _suspicion(query, test, layout, items)


def is_in_a_list(facts: Facts, text: Text, value: str) -> bool:
    layout = _layout(facts, text)
    if not (layout and value):
        return False
    return facts.any(text, f"v <> {literal(value)} AND {layout.holds('v', value)}", keep=False)


def _suspicion(query: Context, test: Equality, layout: _Layout, items: list[str]) -> Suspicion:
    written = query.show(test.subject)

    def lists_any(cell: str, values: list[str]) -> str:
        return " OR ".join(layout.holds(cell, value) for value in values)

    def verdict(hits: Hits) -> Finding:
        return Finding(
            "filter_mismatch",
            f"Cells of {written} list several values, so comparing it with {examples(items)} misses "
            f"{counted(hits.count, 'row')} such as {examples(hits.examples, 2, 40)}. Unless only that value alone is "
            f"meant, use {'NOT ' * test.is_negated}{layout.holds(written, items[0])}.",
        )

    mended = lists_any(query.probes.sql(test.subject), list(test.literals))
    return Suspicion(
        test.subject,
        test.text,
        lambda cell: f"{among(cell, test.literals, is_negated=True)} AND ({lists_any(cell, items)})",
        verdict,
        topic=("lists", test.text.key),
        mend=[query.mend.replace(test.node, f"NOT ({mended})" if test.is_unequal else mended)] if test.is_plain else [],
    )


def _layout(facts: Facts, text: Text) -> _Layout | None:
    if text.column.logical_type != "TEXT" or text.is_date:
        return None

    def find() -> _Layout | None:
        cells = list(known_values(facts, text).counts)
        for quote in "\"'":
            if sum(cell.startswith(f"[{quote}") and cell.endswith("]") for cell in cells) > len(cells) / 2:
                return _Layout(quote)
        for mark in _SEPARATORS:
            if _separates_items(mark, cells):
                paddings = (f"{mark} ", f" {mark}")
                return _Layout(mark, tuple(padded for padded in paddings if any(padded in cell for cell in cells)))
        return None

    layout: _Layout | None = facts.session.fact(text.table, f"lists in {text.duckdb()}", find, keep=False)
    return layout


def _separates_items(mark: str, cells: list[str]) -> bool:
    """The items of a list also stand alone or change places. The parts of 'Portland, OR' and 'N/A' do not."""
    lists = [[item.strip() for item in cell.split(mark)] for cell in cells if mark in cell]
    lists = [items for items in lists if all(items) and not re.fullmatch("[nN][aA]|[0-9]*", "".join(items))]
    if not lists:
        return False
    first, later = {items[0] for items in lists}, {item for items in lists for item in items[1:]}
    free = {*cells, *(first & later)}
    if mark in "|;":  # These are seldom part of a name, so an item need only recur.
        free |= {item for item, count in Counter(item for items in lists for item in items).items() if count > 1}
    needed = 1 if mark in "|;" else 2
    return 2 * sum(len(free.intersection(items)) >= needed for items in lists) >= len(lists)
