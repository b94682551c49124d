"""text_comparison: numbers that the query itself turns into text, and then orders or compares."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.order.uses import ordered


def formatted_numbers(query: Context) -> Iterator[Outcome]:
    for use in ordered(query):
        made = query.tracer.definition(use.node)
        if number := _number_in(query, made):
            is_own = query.probes.select_of(made) is query.probes.select_of(use.place)
            is_sort = isinstance(use.place, exp.Ordered) and not isinstance(use.place.this, exp.Var)
            yield Finding(
                "text_comparison",
                f"{query.show(made)} is text, so '9' sorts after '10'. Order by {query.show(number)} itself.",
                [query.mend.replace(use.place.this, query.probes.sql(number))] if is_own and is_sort else [],
            )


def _number_in(query: Context, made: Node) -> Node | None:
    if syntax.called(made) in ("printf", "format") and made.expressions:
        is_number = re.fullmatch(r"\W?%[,.0-9]*(?<!0[0-9])[fd]\W*", syntax.string_value(made.expressions[0]) or "")
        return made.expressions[-1] if is_number else None
    if isinstance(made, exp.DPipe):
        parts = [part for part in made.flatten() if syntax.string_value(part) is None]
        is_quarter = syntax.string_value(made.this) == "Q"  # It has one digit.
        if len(parts) == 1 and not is_quarter and query.kinds.of(parts[0]) in ("integer", "real"):
            return parts[0]
    return None


def text_equal_to_real(query: Context) -> Iterator[Outcome]:
    for equal in query.find(exp.EQ) if query.is_sqlite else ():
        for side, other in ((equal.this, equal.expression), (equal.expression, equal.this)):
            is_computed = not isinstance(query.tracer.definition(other), exp.Cast | exp.Literal | exp.Neg)
            texts = query.tracer.texts(side) if is_computed and query.kinds.of(other) == "real" else []
            for text in texts:
                cast = text.column.recommended
                is_mechanical = len(texts) == 1 and text.is_number and not text.steps
                yield Finding(
                    "text_comparison",
                    f"{query.show(side)} is text, so {query.show(other)} is compared with it as text, and '1' is not "
                    f"'1.0'. Use {query.remedy(text, side, Cast('REAL'))}.",
                    [query.mend.wrap(side, cast.sql)] if cast and is_mechanical else [],
                )
