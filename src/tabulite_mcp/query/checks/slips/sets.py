"""near_value, for UNION, INTERSECT and EXCEPT: one value taken for several, because of case or spaces."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.query.analysis.binding import Compound
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Outcome
from tabulite_mcp.query.checks.selection import can_probe, selected
from tabulite_mcp.query.checks.slips import spellings
from tabulite_mcp.query.checks.slips.keys import (
    MOST_KEYS,
    compared,
    folded,
    is_used_outside,
    other_keys,
    split_finding,
    texts_of,
)
from tabulite_mcp.query.checks.slips.spellings import Split


def split_sets(query: Context) -> Iterator[Outcome]:
    for node in query.find(exp.SetOperation):
        compound = query.analysis.query(node)
        if not isinstance(compound, Compound) or not node.args.get("distinct") or len(compound.outputs) > MOST_KEYS:
            continue
        if node.find_ancestor(exp.In, exp.Exists) or len({len(branch.outputs) for branch in compound.branches}) > 1:
            continue
        for index, output in enumerate(compound.outputs):
            keys = [branch.outputs[index].node for branch in compound.branches]
            texts = list(
                {text.key: text for key in keys for text in texts_of(query, key) if not text.column.casts}.values()
            )
            if not texts or not all(map(query.tracer.texts, keys)) or not spellings.in_columns(query, texts, []):
                continue
            if found := _split_in_branches(query, compound, index):
                is_free = not is_used_outside(query, compound, index)
                mend = [folded(query, key) for key in keys] if is_free else []
                yield split_finding(query, node.key.upper(), output.node, found, mend, texts[0])


def _split_in_branches(query: Context, compound: Compound, index: int) -> Split | None:
    parts = []
    for branch in compound.branches:
        keys = [output.node for output in branch.outputs]
        if not can_probe(query, branch, *keys):
            return None
        side = int(branch in compound.right.branches)
        items = [f"{compared(query, keys.pop(index))} AS v", *other_keys(query, keys), f"{side} AS side"]
        parts.append(f"SELECT * FROM ({selected(query, branch, items, ('having', 'qualify', 'limit'))})")
    across_sides = not isinstance(compound.node, exp.Union)
    rows = " UNION ALL ".join(parts)
    return spellings.in_selection(query, compound.branches[0], rows, len(compound.outputs) - 1, across_sides)
