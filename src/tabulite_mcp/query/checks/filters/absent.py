"""A literal that no row has: a misspelling (near_value), or another way to write the values (filter_mismatch)."""

import difflib
import re
from collections.abc import Iterator

from tabulite_mcp.casting.grammar import without_accents
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.sqlite.functions import fold
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts, values_of
from tabulite_mcp.query.checks.filters.equalities import (
    Equality,
    compared_as_text,
    equalities,
    is_only_stored,
    is_under_not,
)
from tabulite_mcp.query.checks.filters.lists import is_in_a_list
from tabulite_mcp.query.checks.filters.near import is_marker
from tabulite_mcp.query.checks.filters.patterns import like_matches, patterns
from tabulite_mcp.query.checks.filters.unmatched import (
    found_nothing,
    has_stored_shape,
    unmatched_note,
    written_otherwise,
)
from tabulite_mcp.query.checks.filters.values import is_stored, known_values, spellings
from tabulite_mcp.query.checks.findings import Finding, Outcome, note

_MOST_LISTED = 12
# Careful queries guard against these whether or not the column has them.
_PLACEHOLDER = re.compile(r"\W*|n/?a|nan|null|none|unknown|missing|other|tbd|(?:grand |sub)?totals?|all", re.I)
_OPPOSITE = "(?:un|in|im|ir|dis|non|not|fe|wo)"
_TRUTH_WORDS = ({"yes", "no"}, {"true", "false"})


def absent_values(query: Context) -> Iterator[Outcome]:
    for test in equalities(query):
        text = test.text
        if not text.column.values:
            continue
        if text.is_date:
            yield from _absent_dates(query, test)
            if text.keeps_meaning:
                continue
        absent = [value for value in compared_as_text(query, test) if _is_absent(query, test, value)]
        if not absent or not is_only_stored(query, test.subject):
            continue
        causes = (_stands_for_another(query, test, value) or written_otherwise(query, test, value) for value in absent)
        findings = list(filter(None, causes))
        yield from findings
        if findings or len(absent) < len(test.literals):
            continue
        if finding := _matches_nothing(query, test) or (None if text.is_date else unmatched_note(query, test)):
            yield finding


def _absent_dates(query: Context, test: Equality) -> Iterator[Outcome]:
    if not found_nothing(query) or not is_only_stored(query, test.subject):
        return
    is_absent = all(
        node.is_string and has_stored_shape(query, test.text, value) and _is_absent(query, test, value)
        for value, node in test.literals.items()
    )
    if is_absent and (finding := unmatched_note(query, test)):
        yield finding


def fruitless_searches(query: Context) -> Iterator[Outcome]:
    """A search in a column of a few categories that finds none of them, whatever their case."""
    searches = patterns(query)
    for pattern in searches:
        text = pattern.text
        if text.column.casts or pattern.is_negated or is_under_not(pattern.node):
            continue
        known = known_values(query.facts, text)
        if not (known.is_all and 0 < len(known.counts) <= min(_MOST_LISTED, 0.9 * text.column.values)):
            continue
        likes = [without_accents(other.like.lower()) for other in searches if other.text.column is text.column]
        is_found = any(like_matches(like, without_accents(value.lower())) for like in likes for value in known.counts)
        if not is_found and _letters(pattern.like) and is_only_stored(query, pattern.subject):
            said = f"No value of {query.show(pattern.subject)} matches '{pattern.literal.name}'."
            yield note(f"{said} {_listing(query.facts, text, [])}", ("absent", text.key))


def _is_absent(query: Context, test: Equality, value: str) -> bool:
    if _PLACEHOLDER.fullmatch(value) or is_marker(test.text, value):
        return False
    if test.text.column.logical_type == "BOOLEAN" and not test.literals[value].is_string:
        return False  # The checks of casts tell of words that are taken for numbers.
    if test.text.is_number and test.text.keeps_meaning:
        # A word is a mistake among flags or month numbers. Among amounts it is a guard.
        is_word = re.search("[^-+.,0-9e ]", value)
        if not is_word or len(known_values(query.facts, test.text).counts) > _MOST_LISTED:
            return False
    return not any(
        is_stored(query.facts, text, value)
        or spellings(query.facts, text, value)
        or is_in_a_list(query.facts, text, value)
        for text in query.tracer.texts(test.subject)
    )


def _stands_for_another(query: Context, test: Equality, value: str) -> Finding | None:
    written, text = query.show(test.subject), test.text
    topic = ("absent", text.key, value)
    close = [] if text.is_number else _close(query.facts, text, value)
    stored = known_values(query.facts, text).counts
    short_or_long = [other for other in stored if _abbreviates(value, other) or _abbreviates(other, value)]
    if test.asked.intersection([*close, *short_or_long]):
        return None
    if close:
        is_sure = len(close) == 1 and _likeness(_letters(value), _letters(close[0])) >= 0.9
        message = (
            f"No row has {written} = '{value}'. Close values: {examples(close)}. If one is meant, write it "
            f"in its place, as in {written} {'<>' if test.is_negated else '='} {literal(close[0])}."
        )
        mend = [query.mend.replace(test.literals[value], literal(close[0]))] if is_sure else []
        return Finding("near_value", message, mend, topic)
    # Where the column has values of this form, or the query knows others, only initials are evidence enough.
    if test.asked.intersection(stored) or any(_form(other) == _form(value) for other in stored):
        short_or_long = [other for other in short_or_long if _has_initials(value, other) or _has_initials(other, value)]
    if not short_or_long:
        return None
    short_or_long.sort(key=lambda other: not (_has_initials(value, other) or _has_initials(other, value)))
    message = (
        f"No row has {written} = '{value}'. {_listing(query.facts, text, short_or_long)} Use the one that is meant."
    )
    return Finding("filter_mismatch", message, topic=topic)


def _matches_nothing(query: Context, test: Equality) -> Finding | None:
    text, value = test.text, next(iter(test.literals))
    known = known_values(query.facts, text)
    if not known.is_all or not known.counts or test.asked.intersection(known.counts):
        return None
    topic = ("absent", text.key)
    said = f"No row has {query.show(test.subject)} = {examples(test.literals)}. {_listing(query.facts, text, [])}"
    stored = set(known.by_fold)
    is_other_truth_word = any(fold(value) in a and stored <= b for a, b in (_TRUTH_WORDS, _TRUTH_WORDS[::-1]))
    is_other_form = not {*map(_form, test.literals)} & {*map(_form, known.counts)}
    is_key = len(known.counts) > 0.9 * text.column.values
    if is_other_truth_word or (is_other_form and not (is_key or test.is_negated)):
        return Finding("filter_mismatch", f"{said} Write the value as the column does.", topic=topic)
    is_lookup = not is_other_form and (is_key or bool(re.search("[0-9]", value)))
    return None if is_lookup or test.is_negated else note(said, topic)


def _listing(facts: Facts, text: Text, first: list[str]) -> str:
    known = known_values(facts, text)
    if known.is_all and len(known.counts) <= _MOST_LISTED:
        return f"It holds only {examples(dict.fromkeys([*first, *known.counts]), _MOST_LISTED, 30)}."
    shown = examples(dict.fromkeys([*first, *known.counts]), 6, 30)
    return f"Its {counted(len(known.counts), 'value') if known.is_all else 'values'} include {shown}."


def _form(value: str) -> str:
    """A rough class of spelling, which 'TX' and 'Texas' do not share, nor 'Q1' and '2024-Q1'."""
    if re.fullmatch("[-+.,0-9 ]+", value):
        return "number"
    if re.search("[0-9]", value):
        return "starts with a digit" if value[0].isdigit() else "has digits"
    is_code = value.isascii() and (len(value) == 1 or (len(value) <= 3 and value.isupper()))
    return "code" if is_code else "words"


def _abbreviates(short: str, long: str) -> bool:
    """As 'TX' does 'Texas', and 'Jan' 'January'."""
    if len(short) > 3 or len(long) <= len(short) + 1 or not short.isalpha() or _form(long) != "words":
        return False
    letters = iter(long.lower())
    return short[0].lower() == long[0].lower() and all(letter in letters for letter in short.lower())


def _has_initials(short: str, long: str) -> bool:
    initials = "".join(word[0] for word in long.lower().split() if word not in ("of", "and", "the"))
    return len(initials) > 1 and initials in (short.lower(), short.lower()[:-1])


def _letters(value: str) -> str:
    return re.sub(r"[\W_]", "", without_accents(value.lower()))


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


def _close(facts: Facts, text: Text, value: str) -> list[str]:
    """Values that `value` may be a misspelling of. Ids that differ in a digit are different ids."""
    wanted, digits, known = fold(value), re.sub("[^0-9]", "", value), known_values(facts, text)
    stored = {folded: same[0] for folded, same in known.by_fold.items()}
    if not known.is_all:
        likeness = f"jaro_winkler_similarity(lower(v), {literal(wanted)})"
        sql = (
            f"SELECT v FROM (SELECT DISTINCT v FROM {values_of(text)} WHERE strlen(v) < 400) WHERE {likeness} > 0.85 "
            f"AND regexp_replace(v, '[^0-9]', '', 'g') = '{digits}' ORDER BY {likeness} DESC LIMIT 20"
        )
        stored = {fold(other): other for (other,) in facts.ask([text.table], sql, keep=False)}
    letters = _letters(wanted)
    options = [other for other in stored if re.sub("[^0-9]", "", other) == digits]
    if same := [stored[other] for other in options if not digits and _letters(other) == letters and len(letters) > 1]:
        return same
    close = difflib.get_close_matches(wanted, options, cutoff=0.78)
    if len(wanted) > 3:
        close += [other for other in options if other not in close and other.startswith(wanted)][:3]
    return [stored[other] for other in close if not _are_opposites(letters, _letters(other))]


def _are_opposites(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return bool(re.fullmatch(_OPPOSITE + re.escape(short), long))
