"""near_value, for GROUP BY and DISTINCT: one value counted as several, because of case or spaces."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome

_MOST_KEYS = 8  # Past that, a query is after rows that are exactly the same.


def _groupings(query: Context) -> Iterator[tuple[str, list[Node]]]:
    for select in query.analysis.selects:
        yield "GROUP BY", select.groups
        if (distinct := select.node.args.get("distinct")) and not select.node.find_ancestor(exp.In, exp.Exists):
            on = distinct.args.get("on")
            yield "DISTINCT", on.expressions if on else [output.node for output in select.outputs]
        yield from (("DISTINCT", syntax.arguments(call)) for call in select.aggregates if syntax.is_distinct(call))


def _texts(query: Context, key: Node) -> list[Text]:
    texts = query.tracer.texts(key)
    return [text.then("lower") for text in texts] if isinstance(query.tracer.definition(key), exp.Collate) else texts


def _is_pinned(query: Context, text: Text) -> bool:
    """Whether a WHERE lists the values to keep. The check of filters speaks for those."""
    tests = (test for where in query.find(exp.Where) for test in syntax.conjuncts(where))
    return any(
        query.tracer.may_yield(test.this, text)
        for test in tests
        if (isinstance(test, exp.In) and test.expressions)
        or (isinstance(test, exp.EQ) and isinstance(test.expression, exp.Literal))
    )


def split_groups(query: Context) -> Iterator[Outcome]:
    for clause, keys in _groupings(query):
        traced = [(key, text) for key in keys for text in _texts(query, key)] if len(keys) <= _MOST_KEYS else []
        for key, text in traced:
            if any(name == "fold" for name, _ in text.steps) or _is_pinned(query, text):
                continue
            # Another key may tell the rows apart anyway, as an id does beside a name.
            beside = [other for node, other in traced if node is not key and other.table.name == text.table.name]
            found = _variants(query, text, [])
            found = _variants(query, text, beside) if found and beside else found
            if found and query.is_new("groups", text.key):
                count, spellings = found
                written = query.show(key)
                yield Finding(
                    code="near_value",
                    message=f"{clause} splits {counted(count, 'value')} of {written} into spellings that differ only "
                    f"in case or spaces, such as {examples(spellings)}. To treat them alike, use FOLD({written}).",
                )


def _variants(query: Context, text: Text, beside: list[Text]) -> tuple[int, list[str]] | None:
    """How many values have several spellings among rows that agree in `beside`, and those of the commonest."""
    others = "".join(f", {_folded(other.duckdb())} AS k{number}" for number, other in enumerate(beside))
    counts = f"SELECT {text.duckdb()} AS v{others}, count(*) AS n FROM {relation(text.table)} GROUP BY ALL"
    # Case matters in an id such as a0B5x.
    is_id = "regexp_full_match(v, '[\\w-]*') AND regexp_matches(v, '[0-9]') AND v <> lower(v) AND v <> upper(v)"
    keys = "".join(f", k{number}" for number in range(len(beside)))
    split = (
        f"SELECT {_folded('v')} AS folded, sum(n) AS n, min(v) AS first, max(v) AS last FROM ({counts}) "
        f"GROUP BY folded{keys} HAVING count(*) > 1"
    )
    ids = " AND ".join(f"list_transform([{end}], lambda v: {is_id})[1]" for end in ("first", "last"))
    rows = query.facts.ask(
        [text.table],
        f"SELECT count(DISTINCT folded) OVER (), left(first, 100), left(last, 100) FROM ({split}) WHERE NOT ({ids}) "
        "ORDER BY n DESC, first LIMIT 1",
    )
    return (rows[0][0], rows[0][1:]) if rows else None


def _folded(operand: str) -> str:
    """Most text needs only lower(), which takes a third of the time."""
    is_odd = f"regexp_matches({operand}, '[^ -~]|^ | $|  ')"
    return f"CASE WHEN {is_odd} THEN {duckdb_fold(operand)} ELSE lower({operand}) END"
