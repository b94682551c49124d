"""A literal or a search that matches no value of its column: the cause if one shows, or else a note of the fact."""

import re
from collections.abc import Iterator

from tabulite_mcp.casting.grammar import without_accents
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.filters.equalities import Equality, is_only_stored, is_under_not
from tabulite_mcp.query.checks.filters.nearest import alternatives, are_same_words, nearest, words
from tabulite_mcp.query.checks.filters.patterns import Pattern, like_matches, patterns
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Outcome, note


def found_nothing(query: Context) -> bool:
    """Whether the result has no rows, or a column of only NULL and 0."""
    rows = query.shown
    return rows is not None and (
        not rows or any(all(cell in (None, 0) for cell in cells) for cells in zip(*rows, strict=True))
    )


def written_otherwise(query: Context, test: Equality, value: str) -> Finding | None:
    """The column has `value`, but without its leading zeros, or with other punctuation."""
    text = test.text
    said = f"No row has {query.show(test.subject)} = '{value}'."
    if text.is_number:
        return _lost_zeros(query, text, value, said) if value.isdigit() else None
    same = [other for other in nearest(query.facts, text, value) if are_same_words(words(value), words(other))]
    if not same or test.asked.intersection(same):
        return None
    mend = [query.mend.replace(test.literals[value], literal(same[0]))] if len(same) == 1 else []
    message = f"{said} The column writes it as {examples(same)}. Use that spelling."
    return Finding("near_value", message, mend, ("absent", text.key, value))


def unmatched_note(query: Context, test: Equality) -> Finding | None:
    if test.is_negated or not found_nothing(query):
        return None
    text = test.text
    near = [] if text.column.casts else nearest(query.facts, text, next(iter(test.literals)))
    said = f"No row has {query.show(test.subject)} = {examples(test.literals)}."
    return note(f"{said} {alternatives(query.facts, text, near)}".strip(), ("absent", text.key))


def unmatched_searches(query: Context) -> Iterator[Outcome]:
    for pattern in patterns(query):
        text = pattern.text
        is_padded = text.is_number and pattern.like.startswith("0")
        if not (is_padded or found_nothing(query)) or not text.column.values or not words(pattern.like):
            continue
        if _is_found(query, pattern) or not is_only_stored(query, pattern.subject):
            continue
        said = f"No value of {query.show(pattern.subject)} matches '{pattern.literal.name}'."
        if finding := _lost_zeros(query, text, pattern.like, said):
            yield finding
        elif found_nothing(query) and not _is_negated(pattern) and has_stored_shape(query, text, pattern.like):
            yield _unmatched_search(query, pattern, said)


def has_stored_shape(query: Context, text: Text, like: str) -> bool:
    """False for a date in another form than its column's, which the checks of dates tell of."""
    if not text.is_date:
        return True
    shape = re.sub("[0-9]", "9", like)
    return any(like_matches(shape, re.sub("[0-9]", "9", value)) for value in known_values(query.facts, text).counts)


def _is_negated(pattern: Pattern) -> bool:
    return pattern.is_negated != is_under_not(pattern.node)


def _is_found(query: Context, pattern: Pattern) -> bool:
    """Whatever the case and accents, which have a check of their own."""
    like, known = without_accents(pattern.like.lower()), known_values(query.facts, pattern.text)
    if any(like_matches(like, without_accents(value.lower())) for value in known.counts):
        return True
    test = f"strip_accents(lower(v)) LIKE strip_accents(lower({literal(pattern.like)}))"
    return not known.is_all and query.facts.any(pattern.text, test, keep=False)


def _unmatched_search(query: Context, pattern: Pattern, said: str) -> Finding:
    text, sought = pattern.text, pattern.like.replace("%", " ").strip()
    near = [] if text.column.casts else nearest(query.facts, text, sought)
    if same := [value for value in near if _has_words(value, pattern.like)]:
        message = f"{said} The column writes it as in {examples(same)}. Search for that spelling."
        return Finding("near_value", message, topic=("absent", text.key))
    return note(f"{said} {alternatives(query.facts, text, near)}".strip(), ("absent", text.key))


def _has_words(value: str, like: str) -> bool:
    """Whether `value` has the words of the pattern, where the pattern asks for them."""
    own, wanted = words(value), words(like)
    if not re.fullmatch(r"%?[^\W_][^%]*[^\W_]%?", like):
        return False  # Punctuation at either end is itself what is sought.
    starts = range(len(own)) if like.startswith("%") else [0]
    return any(
        are_same_words(wanted, own[start:end])
        for start in starts
        for end in (range(start + 1, start + len(wanted) + 3) if like.endswith("%") else [len(own)])
    )


def _lost_zeros(query: Context, text: Text, like: str, said: str) -> Finding | None:
    """Codes that were once saved as numbers, and would match if they were padded to one width again."""
    column = text.column
    if not like.startswith("0") or not text.is_number or column.casts[0].type != "INTEGER" or column.width:
        return None
    width, field = len(str(int(column.high or 0))), column.text_field
    padded = (
        f"SELECT lpad({field}, {width}, '0') AS {field} FROM {relation(text.table)} WHERE strlen({field}) < {width}"
    )
    sql = f"SELECT 1 FROM ({padded}) WHERE {text.duckdb()} LIKE {literal(like)} LIMIT 1"
    if not query.facts.ask([text.table], sql, keep=False):
        return None
    message = (
        f"{said} The codes in {column.sql_name} have lost their leading zeros. In its place, use "
        f"printf('%0{width}d', TRY_INTEGER({column.sql_name}))."
    )
    return Finding("filter_mismatch", message, topic=("absent", text.key))
