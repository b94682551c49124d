"""sql_slip: conditions that read well in English, and mean something else in SQL."""

from collections.abc import Iterator
from itertools import combinations

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.query.checks.selection import is_same

_RANGES = (exp.LT, exp.LTE, exp.GT, exp.GTE)


def equals_null(query: Context) -> Iterator[Outcome]:
    if None in query.analysis.parameters.values():  # As in `:city IS NULL OR city = :city`.
        return
    for test in query.find(exp.EQ, exp.NEQ):
        for subject, other in ((test.this, test.expression), (test.expression, test.this)):
            if isinstance(syntax.unwrap(other), exp.Null) and query.analysis.refs(subject):
                right = "IS NULL" if isinstance(test, exp.EQ) else "IS NOT NULL"
                yield Finding(
                    "sql_slip",
                    f"{query.show(test)} is never true, not even of a NULL. Use {query.show(subject)} {right}.",
                    [query.mend.replace(test, f"{query.probes.sql(subject)} {right}")],
                )
    for member in query.find(exp.In):
        if any(isinstance(item, exp.Null) for item in member.expressions):
            yield _null_in_list(query, member)
    for case in query.find(exp.Case):
        if case.this and any(isinstance(branch.this, exp.Null) for branch in case.args["ifs"]):
            written = query.show(case.this)
            yield Finding("sql_slip", f"CASE {written} WHEN NULL never matches. Use CASE WHEN {written} IS NULL.")


def _null_in_list(query: Context, member: exp.In) -> Finding:
    sql, written = query.probes.sql(member.this), query.show(member.this)
    listed = ", ".join(query.probes.sql(item) for item in member.expressions if not isinstance(item, exp.Null))
    mend = [query.mend.replace(member, f"{sql} IN ({listed}) OR {sql} IS NULL" if listed else f"{sql} IS NULL")]
    if isinstance(member.parent, exp.Not):
        message = f"NOT IN is never true when its list holds NULL. Take it out, and add AND {written} IS NOT NULL."
    else:
        message = f"NULL in an IN list matches nothing. Take it out, and add OR {written} IS NULL."
    return Finding("sql_slip", message, mend)


def _chains(query: Context, *kinds: type[exp.Connector]) -> Iterator[list[Node]]:
    """The terms of each run of ORs, or of ANDs."""
    for chain in query.find(*kinds):
        if type(chain.parent) is not type(chain):
            yield [syntax.unwrap(term) for term in chain.flatten()]


def _is_against_value(test: Node) -> bool:
    return isinstance(test, exp.EQ | exp.NEQ | exp.Like | exp.ILike) and isinstance(test.expression, exp.Literal)


def lone_values(query: Context) -> Iterator[Outcome]:
    """`x = 'a' OR 'b'`."""
    for terms in _chains(query, exp.Or, exp.And):
        test = None
        for term in terms:
            if not isinstance(term, exp.Literal):
                last = syntax.conjuncts(term)[-1]
                test = last if _is_against_value(last) and query.analysis.refs(last) else None
            elif test and term.name not in ("0", "1") and not _is_parameter(query, term):
                meant = test.copy()
                meant.set("expression", term.copy())
                yield Finding(
                    "sql_slip",
                    f"{query.show(term)} stands alone as a condition, and is not compared with "
                    f"{query.show(test.this)}. Write {query.show(meant)}, or use IN (…).",
                    # In `a AND x = 1 OR 2`, the parentheses are missing too.
                    [query.mend.replace(term, query.probes.sql(meant))] if any(test is t for t in terms) else [],
                    topic=("lone value", id(test)),
                )


def _is_parameter(query: Context, literal: Node) -> bool:
    return literal.name in map(str, query.analysis.parameters.values())


def always_true(query: Context) -> Iterator[Outcome]:
    """`x <> 'a' OR x <> 'b'`."""
    for terms in _chains(query, exp.Or):
        tests = [term for term in terms if isinstance(term, exp.NEQ) and _is_against_value(term)]
        for one, other in combinations(tests[:20], 2):
            if is_same(query, one.this, other.this) and one.expression != other.expression:
                yield Finding(
                    "sql_slip",
                    f"{query.show(one)} OR {query.show(other)} is true of every value. Use AND, or NOT IN (…).",
                )
                break


def chained_comparisons(query: Context) -> Iterator[Outcome]:
    """`1 < x < 5`."""

    def split(old: Node) -> Node:
        first = old.this
        return exp.Paren(
            this=exp.And(this=first, expression=type(old)(this=first.expression.copy(), expression=old.expression))
        )

    for test in query.find(*_RANGES):
        if isinstance(test.this, _RANGES):
            yield Finding(
                "sql_slip",
                f"{query.show(test)} compares the first test's 0 or 1 with {query.show(test.expression)}. Join two "
                "tests with AND.",
                [Edit(test, split)],
            )
