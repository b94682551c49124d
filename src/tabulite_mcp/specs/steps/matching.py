"""The `match` step, which pairs the rows of two tables one to one.

In its SQL, `a` is the left side and `b` the right, `v0`, `v1` … are the values that it compares, and `d0`, `d1` … are
a pair's distances.
"""

from itertools import islice
from typing import Annotated, Any, NamedTuple, Self

import pydantic

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.notices import examples
from tabulite_mcp.specs.base import Name
from tabulite_mcp.specs.steps import tolerances
from tabulite_mcp.specs.steps.frame import ROW_ORDER, Field, Frame, Step
from tabulite_mcp.specs.steps.tables import with_distinct_names

_MOST_PAIRS = 10_000_000
_MOST_BANDED = 3  # Each banded tolerance doubles the left side's rows.
_EXAMPLES = {
    "within": '"within": {"amount": 0.01, "day": 3}',
    "similar": '"similar": {"name": 0.9}',
    "right": '"right": {"day": "booked_on"}',
}


class _Test(NamedTuple):
    """One comparison: SQL for its value on each side. With neither `most` nor `least`, the two must be equal."""

    left: str
    right: str
    most: int = 0  # The greatest difference.
    least: float | None = None  # The least similarity.

    @property
    def is_equality(self) -> bool:
        return not self.most and self.least is None


class Match(Step):
    """Pair rows one to one with another table's: equal in `on`, numbers or days `within` `{"amount": 0.01}`,
    names `similar` `{"payee": 0.9}`. `right` maps columns to its names for them. Every row of both is kept, as
    `matched`, `ambiguous` or `unmatched`."""

    table: str
    on: list[Name] = pydantic.Field(default=[])
    within: dict[str, Annotated[float, pydantic.Field(ge=0, le=1e15)]] = pydantic.Field(default={})
    similar: dict[str, Annotated[float, pydantic.Field(gt=0, le=1)]] = pydantic.Field(default={})
    right: dict[str, str] = pydantic.Field(default={})

    @pydantic.field_validator(*_EXAMPLES, mode="before")
    @classmethod
    def _is_by_column(cls, value: Any, about: pydantic.ValidationInfo) -> Any:
        if not isinstance(value, dict):
            raise ValueError(f"give a value for each column, as in {_EXAMPLES[str(about.field_name)]}")
        return value

    @pydantic.field_validator("on", mode="before")
    @classmethod
    def _is_of_names(cls, value: Any) -> Any:
        if any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value])):
            raise ValueError(f'list this table\'s columns, as in "on": ["day"], and theirs as in {_EXAMPLES["right"]}')
        return value

    @pydantic.model_validator(mode="after")
    def _compares_something(self) -> Self:
        if not (self.on or self.within or self.similar):
            raise ValueError(f'say what to compare, as in "on": ["ref"], {", ".join(_EXAMPLES.values())}')
        return self

    def apply(self, frame: Frame) -> Frame:
        # Each side is read twice, and must give the same rows both times, even after a random sample.
        left, right = (
            side.then(f"SELECT * FROM {side.name}", hint="MATERIALIZED") for side in (frame, frame.open(self.table))
        )
        tests = self._tests(left, right)
        return _labelled(left, right, _judged(_candidates(left, right, tests), tests))

    def _tests(self, left: Frame, right: Frame) -> list[_Test]:
        partners = {tolerances.column_of(left, ours)[0]: theirs for ours, theirs in self.right.items()}
        equal, similar = left.named(self.on), left.named(self.similar)
        near = [tolerances.column_of(left, given)[0] for given in self.within]
        if unused := [item.name for item in partners if item not in (*equal, *near, *similar)]:
            message = f"right names {examples(unused)}, but on, within and similar do not. Add it to one of them."
            raise TabuliteError("invalid_argument", message)

        def partner(item: Field) -> str:
            if item not in partners and not right.find(item.name):
                known = examples([other.name for other in right.fields], most=30)
                message = f"The other table has no '{item.name}'. Name its column, as in {_EXAMPLES['right']}."
                raise TabuliteError("unknown_column", f"{message} It has {known}.")
            return partners.get(item, item.name)

        tests = [_equality(left, item, right, right.field(partner(item))) for item in equal]
        for item, (given, most) in zip(near, self.within.items(), strict=True):
            ours, theirs = tolerances.read(left, given, "within"), tolerances.read(right, partner(item), "right")
            tests.append(_Test(*tolerances.tolerance(ours, theirs, most)))
        for item, least in zip(similar, self.similar.values(), strict=True):
            tests.append(_Test(f"FOLD({item.text})", f"FOLD({right.field(partner(item)).text})", least=least))
        return tests


def _equality(left: Frame, ours: Field, right: Frame, theirs: Field) -> _Test:
    """As text, unless both are amounts or dates, which two files seldom write alike: 7.50 is 7.5."""
    casts = {*ours.casts, *theirs.casts}
    are_alike = all(cast.is_number for cast in casts) or all(cast.is_date for cast in casts)
    if not (len(ours.casts) == len(theirs.casts) == 1 and are_alike and casts != {Cast("INTEGER")}):
        return _Test(ours.text, theirs.text)
    values = tolerances.tolerance(tolerances.read(left, ours.name, "on"), tolerances.read(right, theirs.name, "on"), 0)
    # A cell that its cast cannot read is still equal to the same text.
    return _Test(f"coalesce('=' || {values.left}, {ours.text})", f"coalesce('=' || {values.right}, {theirs.text})")


def _values(side: Frame, values: list[str]) -> Frame:
    """The compared values of the rows that have them all."""
    items = ", ".join(f"{sql} AS v{n}" for n, sql in enumerate(values))
    read = side.then(f"SELECT {ROW_ORDER} AS id, {items} FROM {side.name}", [], "MATERIALIZED")
    return read.keep("WHERE " + " AND ".join(f"v{n} IS NOT NULL" for n in range(len(values))))


def _blocks(left: Frame, right: Frame, tests: list[_Test]) -> tuple[Frame, Frame, list[str]]:
    """Each side's values, and the columns that are equal in any pair worth comparing.

    A tolerance is cut into bands of twice its size. A right row lies in one band, and a left row is listed in the one
    or two that it can reach.
    """
    a, b = _values(left, [test.left for test in tests]), _values(right, [test.right for test in tests])
    keys = [f"v{n}" for n, test in enumerate(tests) if test.is_equality]
    for n, most in islice(((n, test.most) for n, test in enumerate(tests) if test.most), _MOST_BANDED):
        reach = f"list_distinct([(v{n} - {most}) // {2 * most}, (v{n} + {most}) // {2 * most}])"
        a = a.then(f"SELECT *, unnest({reach}) AS band{n} FROM {a.name}")
        b = b.then(f"SELECT *, v{n} // {2 * most} AS band{n} FROM {b.name}")
        keys.append(f"band{n}")
    return a, b, keys


def _joined(a: Frame, b: Frame, keys: list[str]) -> str:
    return f"{a.name} a JOIN {b.name} b ON {' AND '.join(f'a.{key} = b.{key}' for key in keys) or 'true'}"


def _require_few_pairs(a: Frame, b: Frame, keys: list[str]) -> None:
    """Count the pairs from the blocks' sizes, without making them."""
    items = ", ".join([*keys, "count(*) AS n"])
    a, b = (side.then(f"SELECT {items} FROM {side.name} GROUP BY ALL") for side in (a, b))
    pairs = int(b.ask(f"SELECT coalesce(sum(a.n * b.n), 0) FROM {_joined(a, b, keys)}", 1)[0][0])
    if pairs > _MOST_PAIRS:
        raise TabuliteError(
            "limit_exceeded",
            f"That would compare {pairs:,} pairs of rows; the limit is {_MOST_PAIRS:,}. Add a column to on or within "
            "that few rows share, narrow a tolerance, or keep fewer rows with where.",
        )


def _candidates(left: Frame, right: Frame, tests: list[_Test]) -> Frame:
    """The pairs that pass every test, with their distances."""
    a, b, keys = _blocks(left, right, tests)
    _require_few_pairs(a, b, keys)
    items, limits = ["a.id AS a_id", "b.id AS b_id"], []
    for n, test in enumerate(tests):
        if test.least is not None:
            items.append(f"-round(jaro_winkler_similarity(a.v{n}, b.v{n}), 9) AS d{n}")
            limits.append(f"d{n} <= -{test.least:.17e}")
        elif test.most:
            items.append(f"abs(a.v{n} - b.v{n}) AS d{n}")
            limits.append(f"d{n} <= {test.most}")
    pairs = b.then(f"SELECT {', '.join(items)} FROM {_joined(a, b, keys)}")
    return pairs.then(f"SELECT * FROM {pairs.name} WHERE {' AND '.join(limits) or 'true'}", hint="MATERIALIZED")


def _choices(pairs: Frame, tests: list[_Test], own: str, other: str) -> Frame:
    """Each row that has candidates, and its `choice`: the only one that is nearest by every distance, or NULL."""
    distances = [f"d{n}" for n, test in enumerate(tests) if not test.is_equality]
    items = ", ".join([own, *(f"min({name}) AS {name}" for name in distances)])
    nearest = pairs.then(f"SELECT {items} FROM {pairs.name} GROUP BY {own}")
    is_nearest = " AND ".join(f"p.{name} = n.{name}" for name in [own, *distances])
    return pairs.then(
        f"SELECT n.{own} AS id, CASE WHEN min(p.{other}) = max(p.{other}) THEN min(p.{other}) END AS choice "
        f"FROM {nearest.name} n LEFT JOIN {pairs.name} p ON {is_nearest} GROUP BY n.{own}"
    )


def _judged(pairs: Frame, tests: list[_Test]) -> Frame:
    """A row for each two that chose each other, and one for every other row that has candidates."""
    a, b = _choices(pairs, tests, "a_id", "b_id"), _choices(pairs, tests, "b_id", "a_id")
    mutual = "a.choice = b.id AND b.choice = a.id"
    return pairs.then(f"SELECT a.id AS a_id, b.id AS b_id FROM {a.name} a FULL JOIN {b.name} b ON {mutual}")


def _labelled(left: Frame, right: Frame, judged: Frame) -> Frame:
    """Every row of both sides: the left in their order, then what remains of the right."""
    a_id, b_id = f"a.{ROW_ORDER}", f"b.{ROW_ORDER}"
    side = f"CASE WHEN {b_id} IS NULL THEN 'left' WHEN {a_id} IS NULL THEN 'right' ELSE 'both' END"
    status = (
        "CASE WHEN j.a_id IS NOT NULL AND j.b_id IS NOT NULL THEN 'matched' "
        "WHEN j.a_id IS NULL AND j.b_id IS NULL THEN 'unmatched' ELSE 'ambiguous' END"
    )
    fields = with_distinct_names([Field("match_status"), Field("match_side"), *left.fields, *right.fields])
    cells = (f"{alias}.{item.sql}" for alias, part in (("a", left), ("b", right)) for item in part.fields)
    return left.project(
        list(zip(fields, [status, side, *cells], strict=True)),
        f"a FULL JOIN {judged.name} j ON {a_id} = j.a_id FULL JOIN {right.name} b ON {b_id} = j.b_id",
        f"row_number() OVER (ORDER BY {a_id} NULLS LAST, {b_id})",
    )
