"""Notes on groups that are not the things meant: one thing under two spellings, or two things under one name."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis.binding import Select
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion, note
from tabulite_mcp.query.checks.selection import can_probe
from tabulite_mcp.specs.records import Column

_MOST_CATEGORIES = 100
_FIRST_ROWS = 5000


def misspellings(query: Context, key: Node, text: Text) -> Iterator[Outcome]:
    if text.column.casts or text.column.width or not text.keeps_meaning:
        return
    known = known_values(query.facts, text)
    if not known.is_all or len(known.counts) > min(_MOST_CATEGORIES, 0.7 * text.column.values):
        return
    meant = {
        rare: usual
        for rare, few in known.counts.items()
        for usual, many in reversed(known.counts.items())
        if many >= few * (2 if few == 1 else 10) and _is_slip(rare.lower(), usual.lower())
    }

    def verdict(hits: Hits) -> Finding:
        rare = next((value for value in hits.examples if value in meant), next(iter(meant)))
        return note(
            f"{query.show(key)} has {examples([rare])} ({counted(known.counts[rare], 'row')}), one letter from "
            f"{examples([meant[rare]])} ({known.counts[meant[rare]]}). If it is a misspelling, merge them with CASE."
        )

    if meant:
        listed = ", ".join(map(literal, meant))
        yield Suspicion(key, text, lambda value: f"{value} IN ({listed})", verdict, topic=("misspelled", text.key))


def _is_slip(one: str, other: str) -> bool:
    """One letter dropped, added, swapped or changed, inside a long word. Short words and ends differ on purpose."""
    if one == other or abs(len(one) - len(other)) > 1:
        return False
    head = _shared_start(one, other)
    tail = _shared_start(one[len(head) :][::-1], other[len(head) :][::-1])[::-1]
    own, others = (value[len(head) : len(value) - len(tail)] for value in (one, other))
    before, after = re.split(r"[\W_]", head)[-1], re.split(r"[\W_]", tail)[0]
    word = before + max(own, others, key=len) + after
    if not (before and after and (word + own + others).isalpha()) or not set(word) - set("ivxlc"):
        return False
    if len(own) == len(others) == 1:
        return len(word) >= 8
    return len(word) >= 6 and (len(own + others) == 1 or (len(own) == 2 and own == others[::-1]))


def _shared_start(one: str, other: str) -> str:
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differences, len(other))]


def namesakes(query: Context, select: Select, key: Node, text: Text, others: list[Node]) -> Iterator[Outcome]:
    """`others` are the keys beside `key`, which may tell the things apart."""
    if text.column.casts or not text.keeps_meaning or not (own_id := _id_of(query, text)):
        return
    having = select.node.args.get("having")
    if having and re.search(r"count\(.*\) (?:> 1|>= 2)\b", having.sql(), re.IGNORECASE):
        return  # It looks for names that repeat.
    used = (other for node in [*others, *select.aggregates] for other in node.find_all(exp.Column))
    if any(other.column is own_id for node in used for other in query.tracer.texts(node)):
        return
    origins = query.routes.origins(key, text)
    if len(origins) != 1 or not can_probe(query, select, key, *others):
        return
    if not (beside := query.routes.beside(origins[0], own_id)):
        return
    probes, name = query.probes, query.probes.sql(key)
    keys = ", ".join([name, *map(probes.sql, others)])
    shared = f"SELECT {name} AS v {probes.rows(select)} GROUP BY {keys} HAVING min({beside}) <> max({beside})"
    count, example = probes.ask(select, f"SELECT count(DISTINCT v), min(v) FROM ({shared})")[0]
    if count:
        yield note(
            f"{query.show(key)} has {counted(count, 'name')} with more than one {own_id.sql_name}, such as "
            f"{examples([example])}. If those are different things, count or group by {own_id.sql_name}.",
            ("namesakes", text.key),
        )


def _name_words(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _id_of(query: Context, text: Text) -> Column | None:
    """The column that identifies what `text` names, if some names have several ids and most have one."""
    own = _name_words(text.column.name)
    thing = [word for word in own if word not in ("name", "title", "full")]
    ids = {tuple(_name_words(column.name)): column for column in text.table.columns if column is not text.column}
    named, bare = ids.get((*thing, "id")), ids.get(("id",))
    # A bare id may number the rows, such as a customer's orders. It is the thing's own if it spells the name.
    column = named or (bare if bare and not bare.casts else None)
    if not column:
        return None
    pairs = f"SELECT {text.column.text_field} AS v, {column.text_field} AS k FROM {relation(text.table)}"
    pairs += " WHERE v IS NOT NULL AND k IS NOT NULL"
    if not named:
        name, code = (f"regexp_replace(lower({part}), '[^a-z]', '', 'g')" for part in "vk")
        sql = f"SELECT avg((len({name}) > 3 AND {code} = {name})::INTEGER) FROM ({pairs} LIMIT {_FIRST_ROWS})"
        if (query.facts.ask([text.table], sql)[0][0] or 0) < 0.7:
            return None
    sql = f"SELECT count(DISTINCT v), count(DISTINCT k), count(*) FROM (SELECT DISTINCT v, k FROM ({pairs}))"
    names, things, both = query.facts.ask([text.table], sql)[0]
    return column if 0.7 * things <= names < things == both else None
