"""Which chart to draw, and from which columns, where the caller leaves that open.

`across`, `up` and `hue` are the columns for x, y and color. `free` holds those that no channel has taken yet.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.limits import MAX_CHART_COLORS, MAX_CHART_LABELS, MAX_CHART_POINTS
from tabulite_mcp.common.notices import examples, shorten
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.worker.charts.fields import Field

_FEW_BARS = 30
_COMPARABLE = 5  # Measures share an axis when none is more than this many times another.


@dataclass(frozen=True)
class Choice:
    kind: str  # Empty until it is chosen.
    x: Field
    y: Field | None = None
    color: Field | None = None
    unused: Sequence[Field] = ()
    is_sideways: bool = False  # The caller's x and y are the other way round.
    number_format: NumberFormat | None = None  # For `amount`.

    @property
    def fields(self) -> list[Field]:
        return [field for field in (self.x, self.y, self.color) if field]

    @property
    def amount(self) -> Field:
        """The column whose size the chart shows."""
        return self.color if self.kind == "heatmap" and self.color else self.y or self.x


def choose(fields: list[Field], kind: str | None, x: str | None, y: str | None, color: str | None) -> Choice:
    measures = [] if y is None else _listed(fields, y)
    across, hue = (None if name is None else _named(fields, name) for name in (x, color))
    choice = _with_columns(fields, kind, across, measures, hue)
    choice = choice if choice.kind else _with_kind(choice)
    if choice.kind == "scatter" and not choice.color and len(choice.x.values) <= MAX_CHART_POINTS:
        for group in choice.unused:
            if group.type == "text" and 1 < group.distinct <= MAX_CHART_COLORS:
                return replace(choice, color=group, unused=[field for field in choice.unused if field is not group])
    return choice


def _with_columns(
    fields: list[Field], kind: str | None, across: Field | None, measures: list[Field], hue: Field | None
) -> Choice:
    free = [field for field in fields if field not in (across, hue, *measures)]
    up = measures[0] if measures else None
    if len(measures) > 1:
        if hue or kind in ("histogram", "heatmap"):
            raise TabuliteError("invalid_argument", "Several y columns are a series each: give no color or such kind.")
        across = across or _take_x(free, needs_y=False) or _lacking(kind, fields)
        return _as_series(Choice(kind or "", across, unused=free), measures)
    if kind == "histogram":
        if across and up:
            raise TabuliteError("invalid_argument", "A histogram counts rows, so it takes no y. Use kind='bar'.")
        return _histogram(across or up or _take(free, "number", "time") or fields[0], hue, free)
    if kind == "heatmap":
        across = across or _take_x(free, needs_y=True) or _lacking(kind, fields)
        up = up or _take(free, "text", "time", "number") or _lacking(kind, fields)
        return Choice(kind, across, up, hue or _take(free, "number"), free)
    if free == fields and len(fields[0].values) == 1 and all(field.type == "number" for field in fields):
        names, figures = [field.name for field in fields], [field.values[0] for field in fields]
        return Choice(kind or "bar", Field("", names), Field("value", figures))  # One row: a mark for each column.
    if kind in (None, "bar") and up and _is_sideways(fields, kind, across, up):
        return replace(_completed(kind, up, across, hue, free), is_sideways=True)
    return _completed(kind, across, up, hue, free)


def _is_sideways(fields: list[Field], kind: str | None, across: Field | None, up: Field) -> bool:
    """Whether y names the bars and x gives their lengths. Of two numbers, the key is whole, or comes first."""
    if across is None or across.type != "number":
        return across is None and up.type == "text"
    if up.type == "text":  # Text such as $1,200.50 is an amount that lacks its cast, and names no bar.
        return not (up.likely_cast and up.likely_cast.is_number and up.likely_cast.format)
    if up.type != "number":
        return kind == "bar"
    return kind == "bar" and up.is_whole and (not across.is_whole or fields.index(up) < fields.index(across))


def _completed(
    kind: str | None, across: Field | None, up: Field | None, hue: Field | None, free: list[Field]
) -> Choice:
    """With columns from `free` for the channels that the caller left open."""
    numbers = [field for field in free if field.type == "number"]
    if hue and not across and len(free) + bool(up) == 1 and hue.distinct == len(hue.values):
        across = hue  # A colour for each bar.
    # Two figures for each of many names are points, and the names go to the tooltips.
    has_many_names = any(field.type == "text" and field.distinct > MAX_CHART_LABELS for field in free)
    if not across and len(numbers) + bool(up) > 1 and (kind == "scatter" or (kind is None and has_many_names)):
        across, kind = _take(free, "number"), "scatter"
    across = across or _take_x(free, needs_y=up is None)
    if across is None:
        return _histogram(up, hue, free) if up and kind is None else _lacking(kind, list(filter(None, (up, hue))))
    measures = [] if up else [field for field in numbers if field is not across]
    up = up or _take(free, "number")
    if up is None:
        if kind is None and across.type != "text" and not any(field.likely_cast for field in free):
            return _histogram(across, hue, free)
        _lacking(kind, [*free, across])
    choice = Choice(kind or "", across, up, hue, free)
    if hue is None and _repeats(choice):
        choice = _told_apart(choice)
    if choice.color or _repeats(choice) or kind == "scatter" or len(measures) < 2:
        return choice
    is_continuous = across.type == "number" and not across.is_whole and kind is None
    return _as_series(choice, measures) if _can_share_an_axis(measures) and not is_continuous else choice


def _can_share_an_axis(measures: list[Field]) -> bool:
    sizes = [max((abs(field.position(value) or 0) for value in field.present), default=0) for field in measures]
    return max(sizes) <= _COMPARABLE * min(sizes) and len(measures) <= MAX_CHART_COLORS


def _listed(fields: list[Field], text: str) -> list[Field]:
    """The columns of a comma-separated list, unless one has all of it for its name."""
    is_one = any(field.name == text for field in fields)
    return [_named(fields, text)] if is_one else [_named(fields, name.strip()) for name in text.split(",")]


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


def _take(free: list[Field], *types: str) -> Field | None:
    """Takes from `free` its first column of the first of these types that it has."""
    field = next((field for wanted in types for field in free if field.type == wanted), None)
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
    series = choice.color.labels if choice.color else [""] * len(choice.x.labels)
    return len(set(zip(choice.x.labels, series, strict=True))) < len(series)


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
    """Several measures as one, with a colour for each."""
    if uncast := next((field for field in measures if field.type != "number"), None):
        raise uncast.not_a_measure()

    def repeated(field: Field) -> Field:
        return Field(field.name, [value for value in field.values for _ in measures])

    sizes = [value for row in zip(*(field.values for field in measures), strict=True) for value in row]
    return replace(
        choice,
        x=repeated(choice.x),
        y=Field(", ".join(field.name for field in measures), sizes),
        color=Field("", [field.name for field in measures] * len(choice.x.values)),
        unused=[repeated(field) for field in choice.unused if field not in measures],
    )


def _with_kind(choice: Choice) -> Choice:
    """The kind that suits the columns' types, and how their rows repeat."""
    x, y, color = choice.x, choice.y, choice.color
    assert y
    if y.type == "text":
        free = list(choice.unused)
        return Choice("heatmap", x, y, color if color and color.type == "number" else _take(free, "number"), free)
    if _repeats(choice):
        if x.type != "text":
            return replace(choice, kind="scatter")
        if color is None and x.distinct <= MAX_CHART_COLORS and not x.likely_cast:
            return _histogram(y, x, list(choice.unused))
        return replace(choice, kind="bar")
    if color and color.distinct > MAX_CHART_COLORS and color.distinct < len(color.values):
        return Choice("heatmap", x, color, y, choice.unused)
    if x.type == "text" or (x.is_whole and x.distinct <= _FEW_BARS) or x.distinct == 1:
        return replace(choice, kind="bar")
    is_sequence = x.is_whole and x.distinct > (max(x.present) - min(x.present)) / 2
    return replace(choice, kind="line" if x.type == "time" or is_sequence else "scatter")
