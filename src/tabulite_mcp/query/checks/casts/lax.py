"""lax_cast: raw text read by something that guesses, where the guess is wrong."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.catalog.describe import ambiguity
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.kinds import ARITHMETIC
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome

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
            column, written = text.column, query.show(operand)
            if column.is_ambiguous and not text.steps:
                if query.is_new("ambiguous", text.key):
                    yield Finding.of(ambiguity(column, written))
                if strict.is_number:
                    continue
            count, shown = query.facts.unread(text, [strict])
            if count and not _is_time_of_day(strict, shown) and query.is_new("lax", text.key):
                outcome = "as NULL or a wrong date" if strict.is_date else "as 0, as their first digits, or not at all"
                outcome = outcome if query.is_sqlite else "as NULL, or by a guess such as rounding"
                remedy = query.remedy(text, operand, _REAL if strict.is_number else _MOMENT)
                if text.is_date and strict.is_number:
                    remedy = f"julianday({query.remedy(text, operand, _MOMENT)})" if text.keeps_meaning else remedy
                yield Finding(
                    code="lax_cast",
                    message=f"{reader} reads {written} leniently, and takes {counted(count, 'value')} "
                    f"({examples(shown)}) {outcome}. Use {remedy}.",
                )


def _is_time_of_day(strict: Cast, shown: list[str]) -> bool:
    """SQLite's date functions also read a bare time, rightly."""
    return strict is _MOMENT and all(_MOMENT.read(f"2000-01-01 {value}") for value in shown)
