"""Values that change type unnoticed on their way into an operator: dates, flags and hand-cleaned numbers."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_MOMENT, _REAL = Cast("DATETIME"), Cast("REAL")


def dates_as_numbers(query: Context) -> Iterator[Outcome]:
    """SQLite has no date type. As a number, '2025-01-31' is 2025."""
    if not query.is_sqlite:
        return
    for cast in query.find(exp.Cast):
        if cast.to.is_type(*exp.DataType.TEMPORAL_TYPES):
            remedies = [query.remedy(text, cast.this, _MOMENT) for text in query.tracer.texts(cast.this)]
            written = query.show(cast.this)
            mended = [query.recast(text, cast.this, _MOMENT) for text in query.tracer.texts(cast.this)][:1]
            wants_day = cast.to.is_type("date")
            yield Finding(
                code="lax_cast",
                message=f"SQLite has no date type, so a CAST of {written} to one keeps only the first number: "
                f"'2025-01-31' becomes 2025. Use {next(iter(remedies), f'date({written})')}.",
                mend=[query.mend.replace(cast, f"date({sql})" if wants_day else sql) for sql in mended if sql],
            )
    operands = [side for node in query.find(exp.Add, exp.Sub) for side in node.iter_expressions()]
    for operand in [*operands, *(item for call in query.calls(*syntax.SUMS) for item in syntax.arguments(call))]:
        if query.kinds.of(operand) in ("date", "datetime") and query.is_new("date as number", id(operand.parent)):
            written = query.show(operand)
            yield Finding(
                code="lax_cast",
                message=f"{written} is a date as text, and arithmetic reads only its year. Use julianday({written}) "
                f"for days between dates, or date({written}, '-30 days') to shift one.",
            )


def cast_of_a_cast(query: Context) -> Iterator[Outcome]:
    for call in query.calls("try_date"):
        if cast_of(call) == Cast("DATE") and query.kinds.of(operand := call.expressions[0]) == "datetime":
            message = f"TRY_DATE gives NULL for every value with a time of day. Use date({query.show(operand)})."
            yield Finding("wrong_format", message, [query.mend.replace(call, f"date({query.probes.sql(operand)})")])


def _tested_for_truth(query: Context) -> Iterator[Node]:
    yield from (node.this for node in query.find(exp.Where, exp.Having, exp.Not))
    yield from (node.this for node in query.find(exp.If) if not (node.parent and node.parent.args.get("this")))
    yield from (side for node in query.find(exp.And, exp.Or) for side in node.iter_expressions())
    yield from (call.expressions[0] for call in query.calls("iif"))
    for node in query.find(exp.EQ, exp.NEQ, exp.Is):
        for side, other in ((node.this, node.expression), (node.expression, node.this)):
            if isinstance(other, exp.Boolean) or syntax.number_value(other) in (0, 1):
                yield side


def words_as_flags(query: Context) -> Iterator[Outcome]:
    for node in _tested_for_truth(query) if query.is_sqlite else ():
        for text in query.tracer.texts(node):
            cast = text.column.recommended
            if cast and cast.type == "BOOLEAN":
                yield Finding(
                    code="lax_cast",
                    message=f"{query.show(node)} holds {text.column.values} words like "
                    f"{examples([text.column.example or ''])}, and SQLite takes every word for false and none for "
                    f"1 or 0. Use {cast.sql(query.show(node))}.",
                    mend=[query.mend.wrap(node, cast.sql)],
                    topic=("flag", text.key),
                )


def cleaning_by_hand(query: Context) -> Iterator[Outcome]:
    """REPLACE(x, ',', '') makes a plain number of '30,50' too: the wrong one."""
    for call in query.calls("replace"):
        if call.parent and syntax.called(call.parent) in ("replace", "trim") and call.index == 0:
            continue
        for text in query.tracer.texts(call):
            cast = text.column.recommended
            if cast and cast.is_number and text.keeps_meaning and len(query.tracer.texts(call)) == 1:
                yield from _changed_by_cleaning(query, call, text, cast)


def _changed_by_cleaning(query: Context, call: Node, text: Text, cast: Cast) -> Iterator[Outcome]:
    column = text.column
    differs = f"{column.columnar_value(cast)} <> {_REAL.duckdb(text.duckdb())}"
    field = column.text_field
    sql = f"SELECT count(*), min({field}) FROM {relation(text.table)} WHERE NOT contains({field}, '%') AND {differs}"
    count, example = query.facts.ask([text.table], sql)[0]

    def is_changed(value: str) -> str:
        return f"instr({value}, '%') = 0 AND {cast.sql(value)} <> {_REAL.sql(text.sql(value))}"

    def verdict(hits: Hits) -> Finding:
        return Finding(
            "wrong_format",
            f"{query.show(call)} turns {counted(hits.count, 'value')} into other numbers: {examples(hits.examples, 1)} "
            f"is {cast.read(hits.examples[0])}. Use {query.remedy(text, call, cast)}.",
        )

    is_cast = call.parent and (cast_of(call.parent) or isinstance(call.parent, exp.Cast))
    mended = query.recast(text, call, cast)
    mend = [query.mend.replace(call.parent if is_cast and call.parent else call, mended)] if mended else []
    in_table = Hits(count, column.values, [example])
    yield Suspicion(
        call, replace(text, steps=()), is_changed, verdict, in_table, topic=("cleaning", text.key), mend=mend
    )
