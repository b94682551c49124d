"""text_comparison: numbers and dates that are ordered or compared as text."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog.describe import ambiguity
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Compound
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome

RANGES = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_DUCKDB_ORDERING = ("median", "quantile", "quantile_disc", "list_max", "list_min", "list_sort")


def _notice(message: str) -> Finding:
    return Finding(code="text_comparison", message=message)


def _ordered(query: Context) -> Iterator[tuple[Node, list[Node]]]:
    """Each expression whose order matters, with what it is compared to."""
    analysis = query.analysis
    for select in analysis.selects:
        targets = [target for _, target in select.orders]
        yield from ((target, []) for target in targets if target is targets[0] or not _is_id(query, target))
    for operation in query.find(exp.SetOperation):
        if isinstance(compound := analysis.query(operation), Compound):
            places = [place for _, place in compound.orders if place is not None]
            yield from (
                (out.node, [])
                for side in compound.branches
                for place in places
                for out in side.outputs[place : place + 1]
            )
    for order in query.find(exp.Order):
        if not isinstance(order.parent, exp.Query):
            yield from ((term.this, []) for term in order.expressions)
    for node in query.find(*RANGES):
        sides = (side.expressions if isinstance(side, exp.Tuple) else [side] for side in node.iter_expressions())
        for left, right in zip(*sides, strict=False):
            if not (_is_id(query, left) and left.name == right.name):  # a.id < b.id only lists each pair once.
                yield from ((left, [right]), (right, [left]))
    for between in query.find(exp.Between):
        ends = [between.args["low"], between.args["high"]]
        yield from ((between.this, ends), *((end, [between.this]) for end in ends))
    for call in query.calls("min", "max", "greatest", "least", *([] if query.is_sqlite else _DUCKDB_ORDERING)):
        yield from ((argument, []) for argument in syntax.arguments(call))
    for call in query.calls("arg_min", "arg_max", "min_by", "max_by"):
        yield from ((argument, []) for argument in syntax.arguments(call)[1:2])


def _is_id(query: Context, node: Node) -> bool:
    """Any order of ids will do to break a tie."""
    texts = query.tracer.texts(node)
    return bool(texts) and all(re.search("(?:^|[^a-z])(?:id|ID)$|Id$", text.column.name) for text in texts)


def numbers_made_text(query: Context) -> Iterator[Outcome]:
    for node, _ in _ordered(query):
        made, number = query.tracer.definition(node), None
        if syntax.called(made) in ("printf", "format") and made.expressions:
            is_number = re.fullmatch(r"\W?%[,.0-9]*(?<!0[0-9])[fd]\W*", syntax.string_value(made.expressions[0]) or "")
            number = made.expressions[-1] if is_number else None
        elif isinstance(made, exp.DPipe):
            parts = [part for part in made.flatten() if syntax.string_value(part) is None]
            number = parts[0] if len(parts) == 1 and query.kinds.of(parts[0]) in ("integer", "real") else None
        if number and query.is_new("order", id(made)):
            yield _notice(f"{query.show(made)} is text, so '9' sorts after '10'. Order by {query.show(number)} itself.")
    for equal in query.find(exp.EQ) if query.is_sqlite else ():
        for side, other in ((equal.this, equal.expression), (equal.expression, equal.this)):
            is_computed = not isinstance(query.tracer.definition(other), exp.Cast | exp.Literal | exp.Neg)
            for text in query.tracer.texts(side) if is_computed and query.kinds.of(other) == "real" else ():
                yield _notice(
                    f"{query.show(side)} is text, so {query.show(other)} is compared with it as text, and '1' is not "
                    f"'1.0'. Use {query.remedy(text, side, Cast('REAL'))}."
                )


def text_order(query: Context) -> Iterator[Outcome]:
    for node, others in _ordered(query):
        # Against a real number SQLite converts the text, and its only fault is with what is not plain.
        converts = query.is_sqlite and any(
            isinstance(query.tracer.definition(other), exp.Cast) and query.kinds.of(other) for other in others
        )
        for text in query.tracer.texts(node):
            if not text.keeps_meaning or (converts and not query.facts.unread(text, [Cast("REAL")])[0]):
                continue
            fault = _number_fault(query, text, others) if text.is_number else _date_fault(query, text)
            if fault and query.is_new("order", text.key[:2]):
                written = query.show(node)
                remedy = query.remedy(text, node, text.column.casts[0])
                if text.is_date:
                    remedy += ", and write dates as 'YYYY-MM-DD'"
                elif others:
                    remedy += ", with unquoted numbers"
                yield _notice(f"{written} is ordered or compared as text, {fault}. Use {remedy}.")
                if text.column.is_ambiguous:
                    yield Finding.of(ambiguity(text.column, written))


def _number_fault(query: Context, text: Text, others: list[Node]) -> str | None:
    column = text.column
    if column.is_code and not any(query.kinds.of(other) in ("integer", "real") for other in others):
        return None
    digits = {len(str(int(end or 0))) for end in (column.low, column.high)}
    width = column.width if column.is_code else digits.pop() if len(digits) == 1 else None
    # Years, or codes of one length, sort the same either way.
    even = f"[0-9]{{{width}}}" + ("" if others else r"(?:\.[0-9]+)?")
    if (
        0 < (width or 0) < 1000
        and not (column.unread or column.is_ambiguous)
        and all(_has_width(query, other, width) for other in others)
        and not query.facts.any(text, f"NOT regexp_full_match(v, '{even}')")
    ):
        return None
    numbers = f"{counted(column.values - column.unread, 'number')} like {examples([column.example or ''])}"
    words = f", and {examples(column.unread_examples, 1)} is ranked too" if column.unread else ""
    return f"though it holds {numbers}: '9' comes after '10'{words}"


def _has_width(query: Context, other: Node, width: int | None) -> bool:
    other = query.analysis.resolved(other)
    if isinstance(other, exp.Literal):
        return other.name.isdigit() and len(other.name) == width
    texts = query.tracer.texts(other)
    return bool(texts) and all(text.column.width == width or (width == 4 and text.is_date) for text in texts)


def _date_fault(query: Context, text: Text) -> str | None:
    column = text.column
    if not text.is_date or column.casts[0].format == "%Y%m%d":
        return None
    if column.casts[0].format:
        dates = f"{counted(column.values - column.unread, 'date')} written like {examples([column.example or ''])}"
        return f"but holds {dates}, which does not sort by time"
    count, unread = query.facts.unread(text, column.casts)
    if count:
        return f"which also ranks {counted(count, 'value')} that are not dates ({examples(unread)})"
    # Offsets, or a mix of spellings, put text out of time order.
    uneven = "v <> trim(v)"
    if column.casts[0].type == "DATETIME":
        uneven += " OR regexp_matches(v, ':.*[+-][0-9:]*[1-9]')"
    if column.width not in (10, 19, 20) and query.facts.any(text, uneven):
        return "but some values have a time-zone offset or spaces, so text order is not time order"
    return None
