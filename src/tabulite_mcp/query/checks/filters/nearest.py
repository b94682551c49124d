"""The stored values that are most like a text which no row has."""

import difflib
import html
import re

from tabulite_mcp.casting.grammar import without_accents
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.facts import Facts, values_of
from tabulite_mcp.query.checks.filters.values import known_values

_MOST_LISTED = 20
_WORD = re.compile(r"[^\W\d_]+|[0-9]+|[+#]|^-|-$")  # A sign tells C from C#, and A+ from A-.


def words(value: str) -> list[str]:
    """Its words and numbers, without case, accents, HTML entities, punctuation or leading zeros."""
    plain = without_accents(html.unescape(html.unescape(value)).lower()).replace("&", " and ")
    return [word.lstrip("0") or "0" for word in _WORD.findall(plain)]


def are_same_words(one: list[str], other: list[str]) -> bool:
    """Where words break does not matter, except between numbers."""
    has_same_numbers = list(filter(str.isdigit, one)) == list(filter(str.isdigit, other))
    return has_same_numbers and "".join(one) == "".join(other) and len("".join(one)) > 2


def nearest(facts: Facts, text: Text, value: str) -> list[str]:
    """Values that share words with `value` or are spelled much like it, the likest first."""
    known, wanted = known_values(facts, text), words(value)
    telling = [word for word in wanted if len(word) > 2 and word not in ("the", "and")][:8]
    options = list(known.counts)
    if not known.is_all:
        likeness = f"jaro_winkler_similarity(lower(v), {literal(value.lower())})"
        shared = "".join(f" + contains(lower(v), {literal(word)})::INTEGER" for word in telling)
        distinct = f"(SELECT DISTINCT v FROM {values_of(text)} WHERE strlen(v) < 400)"
        sql = f"SELECT v FROM {distinct} ORDER BY {likeness}{shared} DESC, v LIMIT 50"
        options = [other for (other,) in facts.ask([text.table], sql, keep=False)]
    matcher = difflib.SequenceMatcher(None, "", "".join(wanted))

    def score(other: str) -> float:
        own = words(other)
        matcher.set_seq1("".join(own))
        shared = sum(any(word.startswith(part) for word in own) for part in telling)
        return shared + matcher.ratio() if shared or matcher.quick_ratio() >= 0.7 else 0

    scores = {other: score(other) for other in options}
    return sorted((other for other in options if scores[other] >= 0.7), key=lambda other: -scores[other])


def alternatives(facts: Facts, text: Text, near: list[str]) -> str:
    """A sentence on what the column has instead."""
    known = known_values(facts, text)
    if known.is_all and len(known.counts) <= _MOST_LISTED and sum(map(len, known.counts)) <= 240:
        return f"It holds only {examples(dict.fromkeys([*near, *known.counts]), _MOST_LISTED)}."
    if near:
        return f"Nearest values: {examples(near, 4)}."
    return f"Its values are like {examples(known.counts, 3, 40)}." if known.counts else ""
