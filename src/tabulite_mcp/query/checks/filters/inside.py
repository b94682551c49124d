"""filter_mismatch: a search for one category that also matches inside another, as '%male%' does in 'Female'."""

import re
from collections.abc import Iterator

from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.filters.equalities import among
from tabulite_mcp.query.checks.filters.patterns import Pattern, patterns
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_MOST_LISTED = 8
_NEGATION = r"\b(?:un|in|im|ir|il|dis|fe|wo|non[- ]?|not[ _-]|no[ _-]|never )"
_ENDING = "(?:s|es|e?d|ing|e?rs?|al|ly|ments?|ions?)?"  # These make a form of the same word.


def matches_inside_words(query: Context) -> Iterator[Outcome]:
    for pattern in patterns(query):
        word = pattern.like.strip("%").lower()
        if "%" not in pattern.like or not re.fullmatch(r"[^\W\d_](?:[^\W\d_]|[ -])*[^\W\d_]", word):
            continue
        known = known_values(query.facts, pattern.text)
        matched = [value for value in known.counts if pattern.matches(value)]
        whole = re.compile(rf"(?<![^\W_]){re.escape(word)}{_ENDING}(?![^\W_])")
        negated = re.compile(rf"{_NEGATION}{re.escape(word)}{_ENDING}\b")
        meant = [value for value in matched if whole.search(negated.sub("", value.lower()))]
        others = [value for value in matched if value not in meant]
        opposites = [value for value in others if negated.search(value.lower())]
        is_category = any(value.strip().lower() == word for value in meant)
        # In free text, as opposed to a column of categories, a 'not' says little.
        is_labels = known.is_all and all(len(value) <= 60 for value in matched)
        if meant and is_labels and (opposites or (others and is_category)):
            yield _suspicion(query, pattern, meant, opposites or others, is_opposite=bool(opposites))


def _suspicion(query: Context, pattern: Pattern, meant: list[str], others: list[str], is_opposite: bool) -> Suspicion:
    written, is_short = query.show(pattern.subject), len(meant) <= _MOST_LISTED

    def verdict(hits: Hits) -> Finding:
        remedy = among(written, meant, pattern.is_negated) if is_short else "a list of the values"
        return Finding(
            "filter_mismatch" if is_opposite else None,
            f"Searching {written} for '{pattern.literal.name}' also matches inside other words, in "
            f"{counted(hits.count, 'row')} ({hits.quoted()}). Unless that is meant, use {remedy}.",
        )

    mend = query.mend.replace(pattern.node, among(query.probes.sql(pattern.subject), meant, pattern.is_negated))
    return Suspicion(
        pattern.subject,
        pattern.text,
        lambda value: among(value, others),
        verdict,
        topic=("inside", pattern.text.key, pattern.like),
        mend=[mend] if is_short and len(query.tracer.texts(pattern.subject)) == 1 else [],
    )
