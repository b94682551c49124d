"""What is lost of a server's values that have a type already."""

from collections.abc import Iterator
from functools import partial

from sqlglot import exp

from tabulite_mcp.casting import FUNCTIONS
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Ref
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import FileColumn
from tabulite_mcp.query.checks.casts.division import if_lost
from tabulite_mcp.query.checks.casts.strict import is_null_test, tried_together, unread_by
from tabulite_mcp.query.checks.context import Context, cast_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

# The kinds of value that each cast always reads.
_READS = {
    "INTEGER": ("integer",),
    "REAL": ("integer", "real"),
    "DATE": ("date", "datetime"),
    "DATETIME": ("date", "datetime"),
}


def _declared_type(query: Context, node: Node) -> str | None:
    """The type of the column that `node` is, unless that is text."""
    ref = query.analysis.target(query.tracer.definition(node))
    column = ref.source.table.columns[ref.index] if isinstance(ref, Ref) and ref.source.table else None
    return column.declared_type if isinstance(column, FileColumn) and column.is_typed else None


def typed_casts(query: Context) -> Iterator[Outcome]:
    """As in TRY_REAL of PostgreSQL's `money`, or TRY_INTEGER of a decimal."""
    for call in query.calls(*FUNCTIONS):
        if not (cast := cast_of(call)) or is_null_test(call) or len(tried_together(call)) > 1:
            continue
        operand = call.expressions[0]
        if query.probes.is_over_groups(operand) or query.kinds.of(operand) in _READS.get(cast.type, ()):
            continue
        if declared := _declared_type(query, operand):
            yield Suspicion(operand, None, unread_by([cast.sql]), partial(_unread, query, call, declared))


def _unread(query: Context, call: Node, declared: str, hits: Hits) -> Finding:
    written = query.show(call.expressions[0])
    return Finding(
        "values_skipped",
        f"{query.show(call)} leaves out {hits.share()} ({hits.quoted()}), since {written} is {declared} and not text. "
        f"Use {written} as it is, or the server's own CAST.",
    )


def may_sum_reals(query: Context) -> bool:
    return query.rules.sums_reals_roughly and any(call.find(exp.Column) for call in query.calls("sum"))


def rough_sums(query: Context) -> Iterator[Outcome]:
    """PostgreSQL adds `real` values in single precision, so the error grows with the number of rows."""
    sql, as_double = query.probes.sql, "CAST({} AS double precision)".format
    for call in query.calls("sum"):
        operand = syntax.arguments(call)[0]
        options = query.tracer.alternatives(operand) or [operand]
        if not any(_declared_type(query, option) == "real" for option in options):
            continue
        whole, mend = syntax.with_clauses(call), query.mend.wrap(operand, as_double)
        rough, true = sql(whole), sql(whole, [mend])
        finding = Finding(
            "lost_precision",
            f"{query.show(call)} adds values of the type real, which keeps only about 6 digits of the total. "
            f"Sum {as_double(query.show(operand))}.",
            [mend],
        )
        yield from if_lost(query, whole, finding, f"abs({rough} - {true}) > greatest(0.005, 1e-9 * abs({true}))")
