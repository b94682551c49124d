"""values_skipped, wrong_format and ambiguous_format: what a strict cast leaves out."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS, Cast
from tabulite_mcp.catalog.describe import ambiguity, lacks_only_numbers
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.casts.units import units_together
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.specs.records import Column


def strict_casts(query: Context) -> Iterator[Outcome]:
    for call in query.calls(*FUNCTIONS):
        for text in query.tracer.texts(call.expressions[0]) if cast_of(call) else ():
            options = [
                (option, cast)
                for option in tried_together(call)
                if (cast := cast_of(option)) and query.tracer.may_yield(option.expressions[0], text)
            ]
            casts = [cast for _, cast in options]
            if options[0][0] is call and query.rules.is_server:
                yield from unread_on_server(query, call, call.expressions[0], text, [cast.sql for cast in casts])
            elif options[0][0] is call:
                yield from _judge(query, call, text, casts)


def tried_together(call: Node) -> list[Node]:
    """COALESCE(TRY_DATE(x, …), TRY_DATE(x, …)) reads a column that has two formats."""
    parent = call.parent
    return parent.expressions if parent and syntax.called(parent) in ("coalesce", "ifnull") else [call]


def is_null_test(call: Node) -> bool:
    """The very purpose of `TRY_…(x) IS NULL` is to find what the cast leaves out."""
    return isinstance(call.parent, exp.Is) and not isinstance(call.parent.parent, exp.Not)


def unread_by(conversions: Iterable[Callable[[str], str]]) -> Callable[[str], str]:
    """The condition for a value that each of these conversions turns into NULL."""
    tried = list(conversions)
    return lambda value: " AND ".join([f"{value} IS NOT NULL", *(f"{convert(value)} IS NULL" for convert in tried)])


def share(column: Column, hits: Hits) -> str:
    counts = f"{hits.count} of the {hits.among} values" if hits.among == column.values else hits.share()
    return f"{counts} in {column.sql_name} ({hits.quoted()})"


def wrong_format(call: str, left_out: str, remedy: str) -> str:
    return f"{call} is not this column's type or format: it gives NULL for {left_out}. Use {remedy}."


def values_skipped(call: str, left_out: str, operand: str) -> str:
    return (
        f"{call} leaves out {left_out}; sums, averages and filters ignore them. Mention this with the answer. "
        f"To see them: WHERE {operand} IS NOT NULL AND {call} IS NULL."
    )


def _judge(query: Context, call: Node, text: Text, casts: list[Cast]) -> Iterator[Outcome]:
    column, operand = text.column, call.expressions[0]
    written = query.show(operand)
    is_stored = text.keeps_meaning and not any(name == "replace" for name, _ in text.steps)
    if column.is_ambiguous and is_stored and not any(cast.format for cast in casts):
        yield Finding.of(ambiguity(column, written))
        return
    if column.units and text.keeps_meaning:
        yield from units_together(query, call, text)
    count, shown = query.facts.unread(text, casts)
    if not count or (count == column.unread and lacks_only_numbers(column)):
        return
    in_table = Hits(count, column.values, shown)

    is_unread = unread_by([cast.sql for cast in casts])
    if column.casts and (text.keeps_meaning or (text.is_number and not column.is_code)) and count > column.unread:
        own, remedy = column.casts[0], query.remedy(text, operand, column.casts[0])
        if wants_day := {cast.type for cast in casts} == {"DATE"} and own.type == "DATETIME":
            remedy += ", inside date() for the day"
        mended = None if len(casts) > 1 or own.is_date != casts[0].is_date else query.recast(text, operand, own)
        if mended and wants_day:
            mended = f"date({mended})" if query.is_sqlite else f"CAST({mended} AS DATE)"
        yield Suspicion(
            operand,
            text,
            is_unread,
            lambda hits: Finding("wrong_format", wrong_format(query.show(call), share(column, hits), remedy)),
            in_table,
            topic=("misread", text.key),
            mend=[query.mend.replace(call, mended)] if mended else [],
        )
    elif not is_null_test(call):
        skipped = partial(_skipped, query, call, operand, column)
        yield Suspicion(operand, text, is_unread, skipped, in_table, topic=("skipped", text.key))


def _skipped(query: Context, call: Node, operand: Node, column: Column, hits: Hits) -> Finding:
    if isinstance(call.parent, exp.Is):  # IS NOT NULL: the query itself asks to leave them out.
        return note(f"{query.show(call)} IS NOT NULL leaves out {share(column, hits)}.")
    return Finding("values_skipped", values_skipped(query.show(call), share(column, hits), query.show(operand)))


def unread_on_server(
    query: Context, call: Node, operand: Node, text: Text, tried: list[Callable[[str], str]]
) -> Iterator[Suspicion]:
    """With no profile, a probe counts what is left out. The format is wrong if a sample's cast reads those values."""
    column, is_unread = text.column, unread_by(tried)

    def verdict(hits: Hits) -> Finding:
        own = next(
            (cast for cast in column.casts if any(cast.read(value) is not None for value in hits.examples)), None
        )
        if not own or not text.keeps_meaning or len(tried) > 1:
            return _skipped(query, call, operand, column, hits)
        cast = cast_of(call)
        # The sample may fit the caller's format too, which these values rule out.
        remedy = own.sql(query.show(operand)) if cast in column.casts else query.remedy(text, operand, own)
        is_alike = cast and (cast.type == own.type or (cast.is_number and own.is_number))
        mended = query.recast(text, operand, own) if is_alike else None
        mend = [query.mend.replace(call, mended)] if mended else []
        return Finding("wrong_format", wrong_format(query.show(call), share(column, hits), remedy), mend)

    if not is_null_test(call):
        # An import would have stored a blank cell as NULL.
        yield Suspicion(operand, text, lambda value: f"trim({value}) <> '' AND {is_unread(value)}", verdict)
