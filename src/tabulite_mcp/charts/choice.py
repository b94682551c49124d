"""Which chart to draw, and from which columns, where the caller leaves that open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from tabulite_mcp.charts.fields import Field
from tabulite_mcp.errors import TabuliteError, did_you_mean
from tabulite_mcp.limits import MAX_CHART_COLORS
from tabulite_mcp.notices import examples, shorten

_FEW_BARS = 30
_COMPARABLE = 20  # Measures share an axis when none is more than this many times another.


@dataclass(frozen=True)
class Choice:
    kind: str
    x: Field
    y: Field | None = None
    color: Field | None = None
    unused: Sequence[Field] = ()

    @property
    def fields(self) -> list[Field]:
        return [field for field in (self.x, self.y, self.color) if field]


def choose(fields: list[Field], kind: str | None, x: str | None, y: str | None, color: str | None) -> Choice:
    across, up, hue = (None if name is None else _named(fields, name) for name in (x, y, color))
    free = [field for field in fields if field not in (across, up, hue)]
    if kind == "histogram":
        if across and up:
            raise TabuliteError("invalid_argument", "A histogram counts rows, so it takes no y. Use kind='bar'.")
        measure = across or up or _take(free, "number") or _take(free, "time")
        return _histogram(measure or fields[0], hue, free)

    if hue and not across and len(free) + bool(up) == 1 and hue.distinct == len(hue.values):
        across = hue  # A colour for each bar.
    is_sideways = up is not None and up.type == "text" and kind in (None, "bar")
    across = across or (is_sideways and _take(free, "number")) or _take_x(free, needs_y=up is None)
    if across is None:
        return _histogram(up or fields[0], hue, free) if kind is None else _lacking(kind, fields)
    if kind == "heatmap":
        up = up or _take(free, "text") or _take(free, "time") or _take(free, "number") or _lacking(kind, fields)
        return Choice(kind, across, up, hue or _take(free, "number"), free)

    measures = [] if up else [field for field in free if field.type == "number"]
    up = up or _take(free, "number")
    if up is None:
        if kind is None and across.type != "text" and not any(field.likely_cast for field in free):
            return _histogram(across, hue, free)
        _lacking(kind, [*free, across])
    choice = Choice(kind or "", across, up, hue, free)
    if hue is None and _repeats(choice):
        choice = _told_apart(choice)
    is_continuous = across.type == "number" and not across.is_whole and kind is None
    if choice.color is None and len(measures) > 1 and not _repeats(choice) and kind != "scatter" and not is_continuous:
        choice = _as_series(choice, measures)
    return choice if kind else _by_types(choice)


def _named(fields: list[Field], name: str) -> Field:
    found = [field for field in fields if field.name == name]
    found = found or [field for field in fields if field.name.casefold() == name.strip('"').casefold()]
    if len(found) > 1:
        raise TabuliteError("invalid_argument", f"The result has two columns '{shorten(name)}'. Rename one with AS.")
    if not found:
        names = [field.name for field in fields]
        hint = did_you_mean(name, names, f"It has {examples(names, 12)}.")
        raise TabuliteError("unknown_column", f"The query's result has no column '{shorten(name)}'. {hint}")
    return found[0]


def _take(free: list[Field], type: str) -> Field | None:
    field = next((field for field in free if field.type == type), None)
    if field:
        free.remove(field)
    return field


def _take_x(free: list[Field], needs_y: bool) -> Field | None:
    """Time, or else the first column, unless that is the only measure."""
    if field := _take(free, "time"):
        return field
    if needs_y and sum(field.type == "number" for field in free) == 1 and (field := _take(free, "text")):
        return field
    return free.pop(0) if free else None


def _lacking(kind: str | None, fields: list[Field]) -> NoReturn:
    if uncast := next((field for field in fields if field.likely_cast and field.likely_cast.is_number), None):
        raise uncast.not_a_measure()
    raise TabuliteError(
        "invalid_argument",
        f"A {kind + ' ' if kind else ''}chart needs a column for x and a column of numbers, and this result has "
        f"{examples((field.name for field in fields), 6)}. To count rows, select COUNT(*) with GROUP BY.",
    )


def _histogram(measure: Field, hue: Field | None, free: list[Field]) -> Choice:
    return Choice("histogram", measure, None, hue, [field for field in free if field is not measure])


def _repeats(choice: Choice) -> bool:
    """Whether two rows fall on one place of one series."""
    assert choice.y
    place = choice.y if choice.y.type == "text" and choice.x.type == "number" else choice.x
    series = choice.color.labels if choice.color else [""] * len(place.labels)
    return len(set(zip(place.labels, series, strict=True))) < len(series)


def _told_apart(choice: Choice) -> Choice:
    """With a colour for the column that tells the rows of one x apart, as in GROUP BY month, channel."""
    assert choice.y
    options = [(field, choice.y) for field in choice.unused if field.type != "number"]
    if choice.y.is_whole and choice.y.distinct * choice.x.distinct < 2 * len(choice.y.values):  # A second key.
        options += [(choice.y, field) for field in choice.unused if field.type == "number"][:1]
    for hue, up in options:
        colored = replace(choice, y=up, color=hue, unused=[field for field in choice.unused if field not in (hue, up)])
        if not _repeats(colored):
            return colored
    return choice


def _as_series(choice: Choice, measures: list[Field]) -> Choice:
    """Several measures as one, with a colour for each, if they can share an axis."""
    sizes = [max((abs(field.position(value) or 0) for value in field.present), default=0) for field in measures]
    if len(measures) > MAX_CHART_COLORS or max(sizes) > _COMPARABLE * min(sizes):
        return choice
    if len({field.name for field in measures}) < len(measures):
        return choice
    return replace(
        choice,
        x=Field(choice.x.name, [value for value in choice.x.values for _ in measures]),
        y=Field(
            ", ".join(field.name for field in measures),
            [value for row in zip(*(field.values for field in measures), strict=True) for value in row],
        ),
        color=Field("", [field.name for field in measures] * len(choice.x.values)),
        unused=[field for field in choice.unused if field not in measures],
    )


def _by_types(choice: Choice) -> Choice:
    x, y, color = choice.x, choice.y, choice.color
    assert y
    if y.type == "text" and x.type != "number":
        free = list(choice.unused)
        return Choice("heatmap", x, y, color if color and color.type == "number" else _take(free, "number"), free)
    if _repeats(choice):
        if x.type != "text" and y.type != "text":
            return replace(choice, kind="scatter")
        label, measure = (x, y) if x.type == "text" else (y, x)
        if color is None and label.distinct <= MAX_CHART_COLORS and not label.likely_cast:
            return _histogram(measure, label, list(choice.unused))
        return replace(choice, kind="bar")
    if color and color.distinct > MAX_CHART_COLORS and color.distinct < len(color.values):
        return replace(choice, kind="heatmap", y=color, color=y)
    if "text" in (x.type, y.type) or (x.is_whole and x.distinct <= _FEW_BARS) or x.distinct == 1:
        return replace(choice, kind="bar")
    is_sequence = x.is_whole and x.distinct > (max(x.present) - min(x.present)) / 2
    return replace(choice, kind="line" if x.type == "time" or is_sequence else "scatter")
