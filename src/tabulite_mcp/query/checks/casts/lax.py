"""lax_cast: raw text read by something that guesses, where the guess is wrong."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog.describe import ambiguity
from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.kinds import ARITHMETIC
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.casts.strict import unread_by
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_MATH = ("abs", "round", "floor", "ceil", "ceiling", "sqrt", "ln", "log", "log10", "exp", "pow", "power", "sign")
_DATES = ("date", "datetime", "julianday", "unixepoch", "strftime")
_REAL, _INTEGER, _MOMENT = Cast("REAL"), Cast("INTEGER"), Cast("DATETIME")


def _readers(query: Context) -> Iterator[tuple[str, Node, Cast]]:
    """Each lenient reader, its operand, and the strict cast that takes just what it reads correctly."""
    for cast in query.find(exp.Cast):
        if cast.to.is_type(*exp.DataType.INTEGER_TYPES):
            yield "CAST", cast.this, _INTEGER
        elif cast.to.is_type(*exp.DataType.NUMERIC_TYPES):
            yield "CAST", cast.this, _REAL
        elif cast.to.is_type(*exp.DataType.TEMPORAL_TYPES) and not cast.to.is_type("time") and not query.is_sqlite:
            yield "CAST", cast.this, _MOMENT
    for node in query.find(*ARITHMETIC, exp.Neg):
        for operand in node.iter_expressions():
            yield "Arithmetic", operand, _INTEGER if isinstance(node, exp.Mod) else _REAL
    for call in query.calls(*syntax.SUMS, *_MATH):
        yield from ((f"{call.name.upper()}()", operand, _REAL) for operand in syntax.arguments(call))
    for call in query.calls("printf", "format"):
        template = syntax.string_value(call.expressions[0]) if call.expressions else None
        codes = re.findall("%[^a-zA-Z%]*([a-zA-Z])", template or "")
        for code, operand in zip(codes, call.expressions[1:], strict=False):
            if code in "dfeg":
                yield "printf()", operand, _REAL
    for call in query.calls(*_DATES) if query.is_sqlite else ():
        operands = call.expressions[1:] if syntax.called(call) == "strftime" else call.expressions
        if operands and not any(syntax.string_value(node) in ("unixepoch", "auto", "julianday") for node in operands):
            yield f"{call.name.lower()}()", operands[0], _MOMENT


def lax_casts(query: Context) -> Iterator[Outcome]:
    for reader, operand, strict in _readers(query):
        for text in query.tracer.texts(operand):
            if strict.is_date and text.is_number and query.is_sqlite:
                continue  # It reads a Julian day, which the checks of time judge.
            if text.column.is_ambiguous and not text.steps:
                yield Finding.of(ambiguity(text.column, query.show(operand)))
                if strict.is_number:
                    continue
            count, shown = query.facts.unread(text, [strict])
            if count and not _is_time_of_day(strict, shown):
                yield _suspicion(query, reader, operand, text, strict, Hits(count, text.column.values, shown))


def _suspicion(query: Context, reader: str, operand: Node, text: Text, strict: Cast, in_table: Hits) -> Suspicion:
    wanted = _REAL if strict.is_number else _MOMENT
    remedy, mended = query.remedy(text, operand, wanted), query.recast(text, operand, wanted)
    if text.is_date and strict.is_number and text.keeps_meaning:
        remedy = f"julianday({query.remedy(text, operand, _MOMENT)})"
    outcome = "as NULL or a wrong date" if strict.is_date else "as 0, as their first digits, or not at all"
    outcome = outcome if query.is_sqlite else "as NULL, or by a guess such as rounding"

    def verdict(hits: Hits) -> Finding:
        values = f"{counted(hits.count, 'value')} ({hits.quoted()})"
        return Finding(
            "lax_cast", f"{reader} reads {query.show(operand)} leniently, and takes {values} {outcome}. Use {remedy}."
        )

    # Our cast takes the place of a CAST to a number. A CAST to DATE still drops the time, so it stays.
    place = operand.parent if reader == "CAST" and strict.is_number and operand.parent else operand
    mend = [query.mend.replace(place, mended)] if mended else []
    return Suspicion(operand, text, unread_by([strict.sql]), verdict, in_table, topic=("lax", text.key), mend=mend)


def _is_time_of_day(strict: Cast, shown: list[str]) -> bool:
    """SQLite's date functions also read a bare time, rightly."""
    return strict is _MOMENT and all(_MOMENT.read(f"2000-01-01 {value}") for value in shown)
