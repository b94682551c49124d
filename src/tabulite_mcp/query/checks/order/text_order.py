"""text_comparison: numbers, dates and labels that are ordered or compared as text, where that changes the result."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.catalog.describe import ambiguity
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import counted
from tabulite_mcp.query.analysis.writing import Edit
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.order.comparisons import Sides, date_literal, is_constant, true_sides, written
from tabulite_mcp.query.checks.order.misorder import can_probe, misorder
from tabulite_mcp.query.checks.order.readings import made_reading, readings, sorts_rightly
from tabulite_mcp.query.checks.order.recasting import Recasting, Suspect
from tabulite_mcp.query.checks.order.uses import ordered
from tabulite_mcp.query.checks.probes import lineage

_LARGE = 20_000  # Rows.


def text_order(query: Context) -> Iterator[Outcome]:
    suspects = list(_suspects(query))
    mends = _mends(query, suspects)
    # A faulty filter may be all that hides the rows that would show another place's fault, so all are mended together.
    every_edit = [edit for edits in mends.values() for edit in edits or ()]
    for suspect in suspects:
        topic, text = _topic(query, suspect), suspect.text
        if query.has_said(topic) or not (outcome := _judge(query, suspect, suspects)):
            continue
        if isinstance(outcome, Finding):
            query.is_new(topic)
            query.is_new("misordered", id(suspect.use.place))
        yield replace(outcome, topic=topic, mend=every_edit if mends[topic] else ())
        if text and text.column.is_ambiguous and not query.rules.is_server:  # There only a sample says so.
            yield _instead(outcome, Finding.of(ambiguity(text.column, query.show(suspect.use.node))))


def _instead(outcome: Outcome, finding: Finding) -> Outcome:
    """`finding`, on the same evidence as `outcome`."""
    return finding if isinstance(outcome, Finding) else replace(outcome, verdict=lambda hits: finding)


def _suspects(query: Context) -> Iterator[Suspect]:
    for use in ordered(query):
        texts = query.tracer.texts(use.node)
        # Columns that each sort rightly, as 8.9 and 34.4 do in theirs, need not do so once they are stacked.
        are_alike = len({len(str(int(text.column.high or 0))) for text in texts if text.is_number}) < 2
        for text in texts:
            for reading in () if are_alike and sorts_rightly(query, use, text) else readings(query, text):
                suspect = Suspect(use, reading, text)
                if reading.cast or not use.others or true_sides(query, *suspect):
                    yield suspect
        if not texts and not query.rules.is_server and (made := made_reading(query, use.node)):
            yield Suspect(use, made, None)


def _topic(query: Context, suspect: Suspect) -> Hashable:
    return "order", suspect.text.key[:2] if suspect.text else id(query.tracer.definition(suspect.use.node))


def _mends(query: Context, suspects: list[Suspect]) -> dict[Hashable, list[Edit] | None]:
    """By topic, the edits for all of its places, or None if one of them has none."""
    recasting = Recasting(query, suspects)
    mends: dict[Hashable, list[Edit] | None] = {}
    for suspect in suspects:
        topic = _topic(query, suspect)
        earlier, edits = mends.get(topic, []), recasting.edits(suspect)
        mends[topic] = None if earlier is None or edits is None or not query.mend.can_make(edits) else earlier + edits
    return mends


def _judge(query: Context, suspect: Suspect, suspects: list[Suspect]) -> Outcome | None:
    use, reading, text = suspect
    if use.others:
        sides = true_sides(query, use, reading, text)
        if sides and (suspicion := _changes_rows(query, suspect, sides, suspects)):
            return suspicion
    elif can_probe(query, use):
        try:
            example = misorder(query, use, reading, is_large=not text or text.column.values > _LARGE)
            return _finding(query, suspect, example) if example else None
        except TabuliteError as error:  # If the engine refuses the probe, the profile's word stands.
            if error.code == "timeout":
                raise
    if not reading.cast:
        return None
    if query.rules.is_server:  # A sample says too little of the selected rows.
        query.gaps["order"] = None
        return None
    return _finding(query, suspect, "'9' comes after '10'" if reading.is_number else "they do not sort by time")


def _changes_rows(query: Context, suspect: Suspect, sides: Sides, suspects: list[Suspect]) -> Suspicion | None:
    """The rows for which the comparison comes out otherwise than it should. None if they cannot be probed."""
    use, probes = suspect.use, query.probes
    text = suspect.text if all(map(is_constant, use.others)) else None
    select = probes.select_of(use.place)
    is_in_join = any(isinstance(holder, exp.Join) for holder in lineage(use.place))
    if not select or (
        not text and (is_in_join or probes.is_over_groups(use.place) or probes.is_correlated(use.place, select))
    ):
        return None
    # SQLite turns a number into text to compare it with a column, but not to compare it with an expression.
    is_column = isinstance(query.tracer.definition(use.node), exp.Column)

    def differs(value: str) -> str:
        value = value if is_column or not text else f"({value} || '')"
        given = [value if node is use.node else probes.sql(node) for node, _ in sides]
        true = [rewrite(sql) for (_, rewrite), sql in zip(sides, given, strict=True)]
        return " <> ".join(f"CASE WHEN {written(use.place, each)} THEN 1 ELSE 0 END" for each in (given, true))

    def verdict(hits: Hits) -> Finding:
        wrong = f"{counted(hits.count, 'value')} ({hits.quoted()})"
        return _finding(query, suspect, f"the comparison is wrong for {wrong}")

    faulty = {id(holder) for other in suspects if other.use.others for holder in lineage(other.use.place)}
    return Suspicion(use.node, text, differs, verdict, ignoring=lambda condition: id(condition) in faulty)


def _finding(query: Context, suspect: Suspect, example: str) -> Finding:
    use, reading, text = suspect
    shown = query.show(use.node)
    remedy = query.remedy(text, use.node, reading.cast) if text and reading.cast else reading.key(shown)
    if use.others and reading.is_number:
        remedy += ", with unquoted numbers"
    elif use.others:
        remedy += (
            f", and write dates as {date_literal(query, 'YYYY-MM-DD')}"
            if reading.cast
            else ", and the same on the other side"
        )
    elif reading.is_rank:
        remedy += " in an ORDER BY"
    return Finding(
        "text_comparison", f"{shown} holds {reading.noun} but is ordered or compared as text: {example}. Use {remedy}."
    )
