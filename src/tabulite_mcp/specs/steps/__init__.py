"""transform_table's steps.

Each is one class: its fields are the step's keys, `apply` makes its SQL, and its docstring is the help that users see.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.specs.base import read_spec
from tabulite_mcp.specs.steps import cleaning, columns, hints, masking, matching, reshaping, rows, tables
from tabulite_mcp.specs.steps.frame import Step

_ALL: list[type[Step]] = [
    rows.Where, columns.Add, columns.Select, columns.Rename, columns.Replace, cleaning.Trim, cleaning.Map, rows.Search,
    columns.Fill, rows.Dedup, rows.Sort, rows.Reverse, rows.Head, rows.Tail, rows.Slice, rows.Sample, columns.Enum,
    tables.Explode, tables.Transpose, reshaping.Unpivot, reshaping.Pivot,
    tables.Join, matching.Match, tables.Exclude, tables.Cat, masking.Mask,
]  # fmt: skip
STEPS = {kind.op(): kind for kind in _ALL}


def read_steps(given: Sequence[Mapping[str, Any]]) -> list[Step]:
    steps = []
    for number, item in enumerate(given, 1):
        op = shorten(str(item.get("op") or ""))
        if op not in STEPS:
            raise TabuliteError("invalid_argument", f"Step {number}: {_not_a_step(op)}")
        fields = {key: value for key, value in item.items() if key != "op"}
        steps.append(read_spec(STEPS[op], fields, f"Step {number} ({op})"))
    return steps


def _not_a_step(op: str) -> str:
    ops = f"The ops are: {', '.join(STEPS)}."
    if not op:
        return f'\'op\' is missing. A step is one flat object, such as {{"op": "head", "count": 2}}. {ops}'
    return f"unknown op '{op}'. " + (hints.for_op(op) or f"{did_you_mean(op, STEPS)} {ops}".strip())


def summary() -> str:
    return " ".join(f"{op}({kind.usage().replace(' ', '')})" for op, kind in STEPS.items())


def manual() -> list[tuple[str, str, str]]:
    """Each step's name, keys and meaning."""
    return [(op, kind.usage(), " ".join((kind.__doc__ or "").split())) for op, kind in STEPS.items()]
