"""text_comparison: dates that are searched or sliced as if they were written 'YYYY-MM-DD'."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import values_of
from tabulite_mcp.query.checks.filters.patterns import Pattern, patterns
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion

_ISO_PATTERN = re.compile("%?(?:[0-9]{4}|____)-.*|[0-9]{4}%|%[0-9]{4}%|%-[0-9]{2}-.*")
# The slices that take a field, or the first few, from 'YYYY-MM-DD HH:MM:SS'.
_ISO_SLICES = [*(slice(0, end) for end in (4, 7, 10, 13)), slice(5, 7), slice(5, 10), slice(8, 10), slice(11, 13)]


def _cast(text: Text) -> Cast:
    """The cast that reads the dates. The profile takes those such as 20240115 for numbers."""
    return text.column.casts[0] if text.is_date else Cast("DATE", "%Y%m%d")


def _format(text: Text) -> str | None:
    """The format of a column of dates that do not start as ISO dates do."""
    ends = (text.column.low, text.column.high)
    is_compact = text.column.width == 8 and all(
        end and 19e6 < end < 21e6 and _cast(text).read(f"{end:.0f}") for end in ends
    )
    form = _cast(text).format if (text.is_date or is_compact) and text.keeps_meaning else None
    return form if form and ("|" in form or not form.startswith("%Y-%m")) else None


def _as_iso(query: Context, text: Text, sql: str) -> str:
    read = _cast(text).sql(sql)
    return read if query.is_sqlite else f"CAST({read} AS VARCHAR)"


def _mend(query: Context, node: Node, text: Text) -> list[Edit]:
    is_mechanical = not text.column.is_ambiguous and len(query.tracer.texts(node)) == 1
    return [query.mend.wrap(node, lambda sql: _as_iso(query, text, sql))] if is_mechanical else []


def _remedy(query: Context, node: Node, text: Text) -> str:
    if text.column.is_ambiguous:
        return query.remedy(text, node, text.column.casts[0])
    return _as_iso(query, text, query.show(node))


def date_patterns(query: Context) -> Iterator[Outcome]:
    for pattern in patterns(query):
        if (form := _format(pattern.text)) and (finding := _pattern_fault(query, pattern, form)):
            yield finding


def _pattern_fault(query: Context, pattern: Pattern, form: str) -> Outcome | None:
    text, subject, like = pattern.text, pattern.subject, literal(pattern.like)
    cast, written = _cast(text), query.show(subject)
    holds = f"{written} holds dates written like {examples([text.column.example or ''])}"
    if _ISO_PATTERN.fullmatch(pattern.like):
        if query.facts.any(text, f"v LIKE {like}", keep=False):
            return None
        is_year = "-" not in pattern.like
        if is_year and not query.facts.any(text, f"CAST({cast.duckdb('v')} AS VARCHAR) LIKE {like}", keep=False):
            return None
        message = f"{holds}, so '{pattern.literal.name}' matches none of them. Use {_remedy(query, subject, text)}."
        return Finding("text_comparison", message, _mend(query, subject, text), ("date text", text.key))
    # '03/%' misses '3/5/2024'.
    bare = re.sub("(?<![0-9:])0(?=[1-9](?![0-9]))", "", pattern.like)
    if bare == pattern.like or text.column.width or not re.match("%[md].%[md]", form) or pattern.like[0] == "%":
        return None
    return Suspicion(
        subject,
        text,
        lambda value: f"{value} LIKE {literal(bare)} AND NOT {value} LIKE {like}",
        lambda hits: Finding(
            "text_comparison",
            f"'{pattern.literal.name}' misses {counted(hits.count, 'date')} of {written} with no leading zero, such as "
            f"{examples(hits.examples, 1)}. Filter on {query.remedy(text, subject, cast)}.",
        ),
    )


def date_slices(query: Context) -> Iterator[Outcome]:
    for node, operand, part in _slices(query):
        for text in query.tracer.texts(operand):
            form = _format(text)
            if form and (suspicion := _slice_fault(query, node, operand, part, text, form)):
                yield suspicion


def _slices(query: Context) -> Iterator[tuple[Node, Node, slice]]:
    for call in query.calls("substr", "substring", "left", "right"):
        given = [syntax.number_value(node) for node in call.expressions[1:]]
        numbers = [number for number in given if isinstance(number, int) and number]
        if not numbers or len(numbers) < len(given):
            continue
        first, name = numbers[0], syntax.called(call)
        if name in ("left", "right"):
            yield call, call.expressions[0], slice(0, first) if name == "left" else slice(-first, None)
        elif numbers[-1] > 0 or len(numbers) == 1:
            start = first - 1 if first > 0 else first
            stop = start + numbers[1] if len(numbers) > 1 else None
            yield call, call.expressions[0], slice(start, None if stop is not None and start < 0 <= stop else stop)
    for bracket in query.find(exp.Bracket):
        if isinstance(cut := bracket.expressions[0], exp.Slice) and cut.expression:
            low, high = syntax.number_value(cut.this) if cut.this else 1, syntax.number_value(cut.expression)
            if isinstance(low, int) and isinstance(high, int) and 0 < low <= high:
                yield bracket, bracket.this, slice(low - 1, high)


def _slice_fault(query: Context, node: Node, operand: Node, part: slice, text: Text, form: str) -> Suspicion | None:
    taken = {shape: _fields(shape, part, form) for shape in _shapes(query, text)}
    usual = next((fields for fields in taken.values() if fields), None)
    wrong = [shape for shape, fields in taken.items() if not fields or fields != usual]
    if not wrong:
        return None
    is_iso = part in _ISO_SLICES and (usual is None or part == slice(0, 10))

    def verdict(hits: Hits) -> Finding:
        example, remedy = hits.examples[0], _remedy(query, operand, text)
        return Finding(
            "text_comparison",
            f"{query.show(node)} cuts {counted(hits.count, 'date')} in the wrong place: of '{example}' it gives "
            f"'{example[part]}'. Take the part from {remedy}, which is written 'YYYY-MM-DD'.",
        )

    return Suspicion(
        operand,
        text,
        lambda value: " OR ".join(f"{value} LIKE {literal(re.sub('[9a]', '_', shape))}" for shape in wrong),
        verdict,
        topic=("date text", text.key),
        mend=_mend(query, operand, text) if is_iso else [],
    )


def _shapes(query: Context, text: Text) -> list[str]:
    """How the dates are laid out, as in '9/99/9999', commonest first."""
    shape = "regexp_replace(regexp_replace(v, '\\pL', 'a', 'g'), '[0-9]', '9', 'g')"
    some = f"(SELECT DISTINCT v FROM (FROM {values_of(text)} LIMIT 100000))"
    sql = (
        f"SELECT {shape} FROM {some} WHERE {_cast(text).duckdb('v')} IS NOT NULL "
        "GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 40"
    )
    return [shape for (shape,) in query.facts.ask([text.table], sql)]


def _fields(shape: str, part: slice, form: str) -> list[int] | None:
    """The positions of the fields that `part` takes from a date of this shape. None if it cuts through one."""
    spans = [match.span() for match in re.finditer("9+|a+", shape)]
    if form.startswith("%Y%m%d"):
        spans = [(0, 4), (4, 6), (6, 8), *((at, at + 2) for at in range(8, spans[0][1], 2)), *spans[1:]]
    elif re.search("%[a-zA-Z]%", form):
        return [0]  # Fields that touch cannot be told apart by their shape.
    start, stop, _ = part.indices(len(shape))
    found = []
    for position, (low, high) in enumerate(spans):
        piece = (max(start, low) - low, min(stop, high) - low)
        if piece[0] >= piece[1]:
            continue
        is_of_year = high - low == 4 and piece in ((2, 4), (0, 3)) and low <= start  # '24', or the decade.
        is_short_name = shape[low] == "a" and piece == (0, 3)
        if piece != (0, high - low) and not (is_of_year or is_short_name):
            return None
        found.append(position)
    return found
