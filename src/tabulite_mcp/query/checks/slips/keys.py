"""What the checks of split groups and of split sets share: reading a key, and mending it with FOLD."""

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.query.analysis.binding import Query
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding
from tabulite_mcp.query.checks.selection import holders
from tabulite_mcp.query.checks.slips.spellings import Split

MOST_KEYS = 8  # Past that, a query is after rows that are exactly the same.


def texts_of(query: Context, key: Node) -> list[Text]:
    """The stored texts behind a key that may have several spellings."""
    texts = [text for text in query.tracer.texts(key) if not any(name == "fold" for name, _ in text.steps)]
    return [text.then("lower") for text in texts] if isinstance(query.tracer.definition(key), exp.Collate) else texts


def compared(query: Context, key: Node) -> str:
    sql = query.probes.sql(key)
    return f"lower({sql})" if isinstance(query.tracer.definition(key), exp.Collate) else sql


def other_keys(query: Context, keys: list[Node]) -> list[str]:
    written = (f"FOLD({query.probes.sql(key)})" if query.tracer.texts(key) else query.probes.sql(key) for key in keys)
    return [f"{sql} AS k{number}" for number, sql in enumerate(written)]


def folded(query: Context, node: Node) -> Edit:
    return query.mend.wrap(node, lambda old: f"FOLD({old})")


def is_used_outside(query: Context, inner: Query, index: int) -> bool:
    """Whether another query does more with this output than the result's showing it."""
    if isinstance(inner.node.parent, exp.SetOperation) or inner.node.find_ancestor(exp.Predicate):
        return True
    readers = [source for select in query.analysis.selects for source in select.sources if source.query is inner]
    if any(source.owner is not query.analysis.root or len(source.owner.sources) > 1 for source in readers):
        return True
    uses = (
        use
        for use in query.find(exp.Column)
        for ref in query.analysis.refs(use)
        if ref.source in readers and ref.index == index
    )
    return any(isinstance(holder, exp.Predicate) for use in uses for holder in holders(use))


def split_finding(query: Context, clause: str, key: Node, found: Split, mend: list[Edit], text: Text) -> Finding:
    written = query.show(key)
    return Finding(
        "near_value",
        f"{clause} splits {counted(found.values, 'value')} of {written} into spellings that differ only in case or "
        f"spaces, such as {examples(found.spellings)}. To treat them alike, use FOLD({written}).",
        mend,
        topic=("groups", text.key),
    )
