"""null_logic: `<>`, NOT IN, NOT LIKE and NOT (…) are not true of a missing value, so its row is left out."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.query.checks.nulls.nullable import has_blanks
from tabulite_mcp.query.checks.nulls.words import means_missing
from tabulite_mcp.query.checks.selection import changes_result, holders, is_in_aggregate

_PATTERNS = (exp.Like, exp.ILike)
_RANGES = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_OF_ONE_SUBJECT = (*_PATTERNS, exp.In, exp.Between, exp.Glob, exp.RegexpLike, exp.EQ, exp.NEQ)


def is_negation(node: Node) -> bool:
    return isinstance(node, exp.NEQ | exp.Not) or (isinstance(node, _PATTERNS) and bool(node.args.get("negate")))


def dropped_rows(query: Context) -> Iterator[Outcome]:
    for test in filter(is_negation, query.find(exp.NEQ, exp.Not, *_PATTERNS)):
        inner = syntax.unwrap(test.this) if isinstance(test, exp.Not) else test
        if not has_blanks(query, inner) or not (select := query.probes.select_of(test)):
            continue
        around = holders(test)
        is_filter = is_in_aggregate(test) or any(isinstance(holder, exp.Where) for holder in around)
        is_double = (inner is not test and is_negation(inner)) or any(isinstance(n, exp.Not | exp.Is) for n in around)
        if not is_filter or is_double or any(map(syntax.is_aggregate, syntax.own_nodes(test))):
            continue
        if isinstance(inner, _RANGES) and all(map(query.analysis.refs, (inner.this, inner.expression))):
            continue  # As in NOT (ended > started), which seeks the rows that are known to be out of order.
        if not isinstance(inner, _OF_ONE_SUBJECT):
            yield from _suspect(query, select, test, inner, is_whole=True)
            continue
        sides = [inner.this, inner.expression] if isinstance(inner, exp.EQ | exp.NEQ) else [inner.this]
        subjects = [side for side in sides if query.analysis.refs(side) and not side.find(exp.Query)]
        if len(subjects) == 2:
            yield from _between_columns(query, select, test, *subjects)
        elif subjects and has_blanks(query, subjects[0]) and not _asks_for_values(inner):
            yield from _suspect(query, select, test, subjects[0], is_whole=False)


def _asks_for_values(test: Node) -> bool:
    """`x <> ''`, `x <> 0` and `x <> 'Unknown'` seek the rows that have a value, so NULL is meant to go too."""
    for side in (test.this, test.args.get("expression"), *test.expressions):
        text, number = (syntax.string_value(side), syntax.number_value(side)) if side else (None, None)
        if text is not None and (text.strip() in ("", "0") or means_missing(text.strip("%"))):
            return True
        if isinstance(side, exp.Null) or (number is not None and (number <= 0 or set(str(number)) == {"9"})):
            return True
    return False


def _only_describes(query: Context, select: Select, subject: Node) -> bool:
    """Whether the SELECT lists or sums the subject's own values, to which a NULL adds nothing."""
    blank = (column for column in subject.find_all(exp.Column) if has_blanks(query, column))
    refs = {ref for column in blank for ref in query.analysis.refs(column)}

    def is_about_it(node: Node) -> bool:
        return bool(refs.intersection(query.analysis.refs(node)))

    return any(map(is_about_it, select.groups)) or all(is_about_it(output.node) for output in select.outputs)


def _suspect(query: Context, select: Select, test: Node, subject: Node, is_whole: bool) -> Iterator[Suspicion]:
    """`subject` is the value that is tested or, if `is_whole`, all that a NOT negates."""
    if not is_in_aggregate(test) and _only_describes(query, select, subject):
        return
    written, sql, refs = query.show(subject), query.probes.sql(subject), set(query.analysis.refs(subject))
    if is_whole:
        mend = [query.mend.wrap(subject, lambda old: f"coalesce({old}, FALSE)")]
        remedy = "use NOT coalesce(…, FALSE)"
    else:
        operand = f"({sql})" if isinstance(subject, exp.Binary) else sql
        mend = [query.mend.wrap(test, lambda old: f"{old} OR {operand} IS NULL")]
        remedy = f"add OR {written} IS NULL"

    def is_alike(other: Node) -> bool:
        """In `x <> 'a' AND x <> 'b'`, each test hides the NULLs from the other."""
        inner = syntax.unwrap(other.this) if isinstance(other, exp.Not) else other
        is_plain = isinstance(inner, _OF_ONE_SUBJECT) and not _asks_for_values(inner)
        return is_negation(other) and is_plain and set(query.analysis.refs(inner.this)) == refs

    def ignoring(other: Node) -> bool:
        return all(map(is_alike, syntax.conjuncts(other)))

    def verdict(hits: Hits) -> Finding | None:
        is_alone = sum(map(is_alike, syntax.own_nodes(select.node))) < 2
        if is_alone and not changes_result(query, mend):
            return None
        return Finding(
            "null_logic",
            f"A negated test is not true of NULL, so this leaves out {counted(hits.count, 'row')} where {written} is "
            f"NULL. To keep them, {remedy}; if they are meant to go, say so with IS NOT NULL.",
        )

    yield Suspicion(
        subject, None, lambda value: f"{value} IS NULL", verdict, ignoring=ignoring, topic=("negated", sql), mend=mend
    )


def _between_columns(query: Context, select: Select, test: Node, left: Node, right: Node) -> Iterator[Suspicion]:
    """Whether a value differs from a missing one is for the caller to say."""
    if query.probes.is_correlated(test, select):
        return
    one, other = query.probes.sql(left), query.probes.sql(right)

    def verdict(hits: Hits) -> Finding:
        return note(
            f"{query.show(test)} leaves out {counted(hits.count, 'row')} where just one side is NULL. To count those "
            "as different, use IS DISTINCT FROM."
        )

    yield Suspicion(test, None, lambda _: f"(({one}) IS NULL) <> (({other}) IS NULL)", verdict)
