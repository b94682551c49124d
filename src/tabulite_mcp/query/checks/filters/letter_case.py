"""near_value: a search that misses values because of their case or accents."""

import re
from collections.abc import Callable, Iterator

from tabulite_mcp.casting.grammar import without_accents
from tabulite_mcp.common.notices import counted
from tabulite_mcp.common.sqltext import duckdb_ascii_case, fold_name, literal
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts, values_of
from tabulite_mcp.query.checks.filters.equalities import among
from tabulite_mcp.query.checks.filters.patterns import Pattern, like_matches, patterns
from tabulite_mcp.query.checks.filters.values import known_values
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_MOST_MISSED = 200
_MOST_ACCENTS = 8


def missed_by_case(query: Context) -> Iterator[Outcome]:
    searches = patterns(query)
    for pattern in filter(_may_miss, searches):
        twins = [other for other in searches if _loose(other.like) == _loose(pattern.like)]
        loosely = _matched_only_loosely(query.facts, pattern)
        missed = [value for value in loosely if _is_meant(pattern, value)]
        missed = [value for value in missed if not any(twin.matches(value) for twin in twins)]
        if missed:
            yield _suspicion(query, pattern, missed, loosely)


def _loose(text: str) -> str:
    return without_accents(text.lower())


def _may_miss(pattern: Pattern) -> bool:
    like, steps = pattern.like, pattern.text.steps
    if not any(map(str.isalpha, like)):
        return False
    if not (like.isascii() and pattern.text.column.ascii):
        return True
    last = next((name for name, _ in reversed(steps) if name in ("lower", "upper", "fold")), None)
    is_one_case = last is not None and like == (like.upper() if last == "upper" else like.lower())
    return pattern.folding == "none" and not is_one_case


def _matched_only_loosely(facts: Facts, pattern: Pattern) -> list[str]:
    """The commonest values that would match if case and accents were ignored, but do not."""
    text, loose = pattern.text, _loose(pattern.like)
    known = known_values(facts, text)
    if known.is_all:
        found = [value for value in known.counts if like_matches(loose, _loose(value)) and not pattern.matches(value)]
        return found[: _MOST_MISSED + 1]
    strict = {
        "none": f"v LIKE {literal(pattern.like)}",
        "ascii": f"{duckdb_ascii_case('lower', 'v')} LIKE {literal(fold_name(pattern.like))}",
        "all": f"v ILIKE {literal(pattern.like)}",
    }[pattern.folding]
    plain = "lower(v)" if text.column.ascii else "strip_accents(lower(v))"
    # A search that ignores case can miss only by a letter beyond ASCII, which is quick to rule out.
    suspect = "strlen(v) > length(v)" if pattern.folding != "none" and pattern.like.isascii() else "true"
    sql = (
        f"SELECT v FROM {values_of(text)} WHERE {suspect} AND {plain} LIKE {literal(loose)} AND NOT {strict} "
        f"AND strlen(v) < 2000 GROUP BY v ORDER BY count(*) DESC, v LIMIT {_MOST_MISSED + 1}"
    )
    return [value for (value,) in facts.ask([text.table], sql, keep=False)]


def _is_meant(pattern: Pattern, value: str) -> bool:
    """A capital starts a word, and a few capitals are all of one: '%Art%' is not after 'party', nor '%US%' 'Use'."""
    word = re.match(r"[^\W\d_]*", pattern.like.lstrip("%"))
    if not (word and word[0][:1].isupper()) or pattern.folding != "none":
        return True
    end = r"\b" if word[0].isupper() and 1 < len(word[0]) <= 3 and pattern.like.startswith("%") else ""
    return bool(re.search(rf"(?<![^\W\d_]){re.escape(_loose(word[0]))}{end}", _loose(value)))


def _suspicion(query: Context, pattern: Pattern, missed: list[str], loosely: list[str]) -> Suspicion:
    by_accent = not all(like_matches(pattern.like.lower(), value.lower()) for value in missed)
    plain = _loose if by_accent else str.lower
    loosen = _loosening(query, pattern, missed, by_accent)
    written, wanted = query.show(pattern.subject), literal(plain(pattern.literal.name))
    is_exact = len(missed) == len(loosely)  # Whether ignoring case brings in nothing else.
    is_counted = len(loosely) <= _MOST_MISSED or not is_exact

    def is_missed(value: str) -> str:
        if is_counted:
            return among(value, missed)
        found = f"{value} {'I' * (pattern.folding == 'all')}LIKE {literal(pattern.like)}"
        if query.is_sqlite and pattern.folding == "none":
            found = f"{value} GLOB {literal(_as_glob(pattern.like))}"
        return f"{loosen(value)} LIKE {literal(plain(pattern.like))} AND NOT {found}"

    def verdict(hits: Hits) -> Finding:
        remedy = f"Search {loosen(written)} for {wanted}." if is_exact else "Add a pattern for each spelling."
        return Finding(
            "near_value",
            f"Searching {written} for '{pattern.literal.name}' misses {counted(hits.count, 'row')} because of "
            f"{'accents or case' if by_accent else 'case'}: {hits.quoted()}. {remedy}",
        )

    mend = [query.mend.wrap(pattern.subject, loosen), query.mend.replace(pattern.literal, wanted)]
    topic = ("case", pattern.text.key, _loose(pattern.like))
    return Suspicion(pattern.subject, pattern.text, is_missed, verdict, topic=topic, mend=mend if is_exact else [])


def _as_glob(like: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", like).replace("%", "*").replace("_", "?")


def _loosening(query: Context, pattern: Pattern, missed: list[str], by_accent: bool) -> Callable[[str], str]:
    """From a text's SQL, SQL for it in lower case, and without accents if they matter."""
    if not query.is_sqlite:
        return lambda sql: f"strip_accents(lower({sql}))" if by_accent else f"lower({sql})"
    # SQLite has no function for accents, and its lower() knows only ASCII.
    letters = set(_loose(pattern.like))
    seen = dict.fromkeys("".join([pattern.like, *missed]).lower()) if by_accent else {}
    accented = [char for char in seen if without_accents(char) in letters - {char}]

    def loosen(sql: str) -> str:
        sql = f"{'lower' if pattern.text.column.ascii else 'FOLD'}({sql})"
        for char in accented[:_MOST_ACCENTS]:
            sql = f"replace({sql}, {literal(char)}, {literal(without_accents(char))})"
        return sql

    return loosen
