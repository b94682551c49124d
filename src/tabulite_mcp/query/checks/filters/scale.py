"""filter_mismatch: a threshold or a column on another scale than the column it is compared with."""

import re
from collections.abc import Iterator
from decimal import Decimal

from sqlglot import exp

from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Outcome, note
from tabulite_mcp.specs.records import Column

_KEEP_SCALE = ("avg", "mean", "median", "min", "max", "round", "abs", "coalesce", "ifnull")
_PERCENT_NAME = re.compile(r"%|percent|pct|perc\b|share|rate(?![a-z])", re.IGNORECASE)
_SCORE_NAME = re.compile(r"rating|score|stars|critic|%|percent|pct|share", re.IGNORECASE)
_MULTIPLES = {3: "thousands", 6: "millions", 9: "billions"}
_MULTIPLE_NAMES = {3: "thousand|000s?(?![,0-9])|[_ (]k\\b", 6: "million|[_ ($]m[mn]?\\b", 9: "billion|[_ (]bn\\b"}


def thresholds(query: Context) -> Iterator[Outcome]:
    for test in query.find(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between):
        sides = list(test.iter_expressions())
        bounds: dict[Node, int | float] = {side: number for side in sides if (number := syntax.number_value(side))}
        subjects = [side for side in sides if syntax.number_value(side) is None]
        column = _column(query, subjects[0]) if bounds and len(subjects) == 1 else None
        if column and (finding := _fault(query, subjects[0], column, bounds)):
            yield finding


def unlike_columns(query: Context) -> Iterator[Outcome]:
    for test in query.find(exp.LT, exp.LTE, exp.GT, exp.GTE):
        sides = [(column, side) for side in (test.this, test.expression) if (column := _column(query, side))]
        if len(sides) < 2:
            continue
        (small, _), (large, _) = sides = sorted(sides, key=lambda side: side[0].high or 0)
        if small.low is None or large.low is None or not small.high or not large.high:
            continue
        if not (0 <= small.low < small.high <= large.high / 5 and large.low < large.high):
            continue
        is_marks = small.high <= 10 and 50 < large.high <= 100 and all(_SCORE_NAME.search(c.name) for c, _ in sides)
        # A bonus is always less than the pay. Only a name or a far wider gap points to another scale.
        is_suspect = small.high <= large.high / 50 or any(_SCORE_NAME.search(c.name) for c, _ in sides)
        if (is_suspect and small.high < large.low) or (is_marks and _is_never_greater(query, small, large)):
            ranges = " and ".join(f"{query.show(side)} runs from {c.low:g} to {c.high:g}" for c, side in sides)
            message = f"{ranges}, and every row falls on the same side. If their scales differ, convert one."
            yield Finding("filter_mismatch" if is_marks else None, message, topic=("scale", id(small), id(large)))


def _is_never_greater(query: Context, small: Column, large: Column) -> bool:
    tables = (source.table for select in query.analysis.selects for source in select.sources if source.table)
    table = next((table for table in tables if {id(small), id(large)} <= set(map(id, table.columns))), None)
    test = " > ".join(column.columnar_value(column.casts[0]) for column in (small, large))
    return table is not None and not query.facts.ask([table], f"SELECT 1 FROM {relation(table)} WHERE {test} LIMIT 1")


def _column(query: Context, node: Node) -> Column | None:
    """The column whose least and greatest numbers also bound `node`."""
    node = query.tracer.definition(node)
    if syntax.called(node) in _KEEP_SCALE and node.expressions:
        return _column(query, syntax.arguments(node)[0])
    cast = cast_of(node)
    operand = node.expressions[0] if cast else node.this if isinstance(node, exp.Cast) else node
    texts = query.tracer.texts(operand)
    if len(texts) != 1 or texts[0].steps or not texts[0].is_number:
        return None
    column = texts[0].column
    is_as_profiled = (cast.format if cast else None) == column.casts[0].format
    return column if is_as_profiled and not (column.is_code or column.is_ambiguous) else None


def _fault(query: Context, subject: Node, column: Column, bounds: dict[Node, int | float]) -> Finding | None:
    low, high, least, most = column.low, column.high, min(bounds.values()), max(bounds.values())
    if low is None or high is None or low == high or least < 0:
        return None
    said = f"{query.show(subject)} runs only from {low:g} to {high:g}, so every row is on the same side of {least:g}."
    topic = ("scale", id(column))

    def rescaled(why: str, power: int) -> Finding:
        numbers = {node: f"{Decimal(str(old)).scaleb(power).normalize():f}" for node, old in bounds.items()}
        mend = [query.mend.replace(node, number) for node, number in numbers.items()]
        return Finding("filter_mismatch", f"{said} {why}, write {' and '.join(numbers.values())}.", mend, topic)

    has_sign, is_named = "%" in (column.example or ""), _PERCENT_NAME.search(column.name)
    is_fraction = column.casts[0].type == "REAL" and low >= -1 and high <= 1
    # A bound of 1 or of 100 is how one checks that a share is valid.
    if max(high, 1) < least < 100 and most <= 100:
        is_within = low <= least / 100 <= high
        if (has_sign and (is_within or is_fraction)) or (is_fraction and (is_named or (is_within and least >= 5))):
            return rescaled(f"It is a fraction: for {least:g}%", -2)
    if is_named and not has_sign and most < 1 <= low <= least * 100 <= high <= 100:
        return rescaled(f"It is in percent: for {least * 100:g}%", 2)
    for power, unit in _MULTIPLES.items() if least > high else ():
        if re.search(_MULTIPLE_NAMES[power], column.name, re.IGNORECASE) and low <= least / 10**power <= high * 10:
            return rescaled(f"By its name it is in {unit}; if so", -power)
    if least >= 1000 and least > 100 * high > 0 and any(low <= least / 10**power <= high for power in _MULTIPLES):
        return note(f"{said} Check its unit: it may be in thousands or millions.", topic)
    return None
