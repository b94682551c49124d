"""wrong_date: two-digit years that put a birth, a hiring or another past event in the future."""

from collections.abc import Iterator

from tabulite_mcp.casting import Cast, centuries
from tabulite_mcp.common.notices import examples
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.casts.strict import share
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion


def future_years(query: Context) -> Iterator[Outcome]:
    for call in query.calls("try_date", "try_datetime"):
        cast = cast_of(call)
        if not (cast and centuries.has_open_century(cast)):
            continue
        for text in query.tracer.texts(call.expressions[0]):
            if last := centuries.last_year(text.column.name):
                yield from _judge(query, call, text, cast, centuries.ending_in(cast, last))


def _judge(query: Context, call: Node, text: Text, cast: Cast, past: Cast) -> Iterator[Suspicion]:
    count, shown = query.facts.failing(text, f"{cast.duckdb('v')} > {past.duckdb('v')}")
    if not count:
        return
    operand = call.expressions[0]

    def verdict(hits: Hits) -> Finding:
        message = (
            f"{query.show(call)} puts {share(text.column, hits)} in the future: {examples(shown[:1])} becomes "
            f"{cast.read(shown[0])}. Use {past.sql(query.show(operand))}, where the number is the earliest year meant."
        )
        return Finding("wrong_date", message)

    yield Suspicion(
        operand,
        text,
        lambda value: f"{cast.sql(value)} > {past.sql(value)}",
        verdict,
        Hits(count, text.column.values, shown),
        ignoring=lambda condition: any(node is call for node in condition.walk()),
        topic=("century", text.key),
        mend=[query.mend.replace(call, past.sql(query.probes.sql(operand)))],
    )
