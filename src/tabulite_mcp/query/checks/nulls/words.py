"""null_logic: IS NULL and COUNT(column) take a word such as `Unknown` for a value."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.nulls.nullable import is_optional
from tabulite_mcp.query.checks.selection import holders, is_in_aggregate

_WORDS = (
    *("unknown", "missing", "n/a", "#n/a", "n.a.", "null", "(null)", "\\n", "undefined", "(blank)", "?", "-", "--"),
    *("not available", "not known", "not recorded", "not reported", "not provided", "not specified", "no data"),
    *("..", "...", "–", "—", "**"),
)
# Among names these may be real values: Nan is a name, and None is an answer.
_AMONG_NUMBERS = ("none", "na", "nan", "nil", "unk", "tbd", "tba", "n.d.", ".", "*", "x")
_MOST_COLUMNS = 12  # Past that, a query surveys the table, and each column would cost a scan.


def means_missing(value: str) -> bool:
    return value.strip().lower() in (*_WORDS, *_AMONG_NUMBERS)


def _tests(query: Context) -> Iterator[tuple[Node, str]]:
    """Each value that is tested for being there, with the test's name."""
    for test in query.find(exp.Is):
        if isinstance(test.expression, exp.Null) and not any(
            isinstance(n, exp.Order | exp.Join) for n in holders(test)
        ):
            yield test.this, "IS NOT NULL" if isinstance(test.parent, exp.Not) else "IS NULL"
    for call in query.calls("count"):
        if len(call.expressions) == 1 and not syntax.is_distinct(call):
            yield call.expressions[0], "COUNT"


def missing_as_words(query: Context) -> Iterator[Outcome]:
    found = [(node, name, texts[0]) for node, name in _tests(query) if len(texts := query.tracer.texts(node)) == 1]
    of_names = {text.key for _, _, text in found if not text.column.casts}
    for node, name, text in found:
        select = query.probes.select_of(node)
        if not select or (text.key in of_names and len(of_names) > _MOST_COLUMNS):
            continue
        if any(is_optional(ref.source) for ref in query.analysis.refs(node)):  # The test is for a row that joined.
            continue
        if name != "IS NULL" and not _counts_values(query, select, node, name, text):
            continue
        if (words := _stored_words(query, text)) and not _knows_of_them(query, text, words):
            yield _suspect(query, node, name, text, words)


def _counts_values(query: Context, select: Select, node: Node, name: str, text: Text) -> bool:
    """Whether the point is to count who has a value. It is not if the values are shown, or read by a cast."""
    if name == "IS NOT NULL" and not is_in_aggregate(node):
        uses = [use for use in query.find(exp.Column) if query.tracer.may_yield(use, text)]
        return len(uses) == 1 and any(syntax.called(call) == "count" for call in select.aggregates)
    return not any(query.tracer.may_yield(key, text) for key in select.groups)


def _stored_words(query: Context, text: Text) -> list[str]:
    """The words for a missing value that the text has, as they are written, the commonest first."""
    column = text.column
    if not column.values or (column.casts and not column.unread) or not text.keeps_meaning:
        return []
    words = (*_WORDS, *_AMONG_NUMBERS) if column.casts else _WORDS
    if column.width is not None and column.width not in (len(word.encode()) for word in words):
        return []
    is_word = f"strlen(v) <= {max(map(len, words)) + 2} AND lower(trim(v)) IN ({', '.join(map(literal, words))})"
    sql = f"SELECT v FROM {values_of(text)} WHERE {is_word} GROUP BY v ORDER BY count(*) DESC, v LIMIT 8"
    return [word for (word,) in query.facts.ask([text.table], sql)]


def _knows_of_them(query: Context, text: Text, words: list[str]) -> bool:
    """Whether the query names the words, or asks which values a cast reads."""
    named = {node.name.strip("% ").lower() for node in query.find(exp.Literal) if node.is_string}
    if not text.steps and named.issuperset(word.strip().lower() for word in words):
        return True
    tested = (query.tracer.definition(node) for node, _ in _tests(query))
    casts = (node for node in tested if isinstance(node, exp.Cast) or (syntax.called(node) or "").startswith("try_"))
    operands = (node.this if isinstance(node, exp.Cast) else node.expressions[0] for node in casts)
    return any(other.column is text.column for operand in operands for other in query.tracer.texts(operand))


def _suspect(query: Context, node: Node, name: str, text: Text, words: list[str]) -> Suspicion:
    written = query.show(node)

    def blanked(sql: str) -> str:
        for word in words:
            sql = f"NULLIF({sql}, {literal(word)})"
        return sql

    def verdict(hits: Hits) -> Finding:
        return Finding(
            "null_logic",
            f"{written} has a word in place of a missing value in {counted(hits.count, 'row')} "
            f"({hits.quoted()}), which {name} takes for a value. To treat it as missing, use "
            f"{blanked(written)}.",
        )

    def is_word(value: str) -> str:
        return f"{value} IN ({', '.join(map(literal, words))})"

    return Suspicion(node, text, is_word, verdict, topic=("words", text.key), mend=[query.mend.wrap(node, blanked)])
