"""Charts with a mark for each row: bars, lines, areas, points and the cells of a heatmap."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import product

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_CHART_COLORS, MAX_CHART_LABELS, MAX_CHART_PERIODS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts import encoding
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.fields import Field, caption, every_period

_TOLD_UNUSED = 2  # Columns that only the tooltips show.
_ZOOM = [{"name": "zoom", "select": {"type": "interval", "zoom": "wheel![event.shiftKey]"}, "bind": "scales"}]


@dataclass
class Drawing:
    spec: Document
    row_count: int
    left_out: int  # Points with no place on an axis.
    remarks: list[str] = field(default_factory=list)  # What a reader of the picture must know.


class NothingToDraw(Exception):
    pass


def draw_rows(choice: Choice) -> Drawing:
    x, y, color = choice.x, choice.y, choice.color
    assert y
    if empty := [item for item in choice.fields if not item.present]:
        raise all_null(empty)
    if choice.kind == "heatmap":
        return _heatmap(choice, x, y, color)
    if y.type == "text" or (y.type == "time" and choice.kind != "scatter"):
        raise y.not_a_measure()
    if choice.kind == "scatter":
        return _scatter(choice, x, y, color)
    _require_one_row_each(choice.kind, [x, color] if color else [x], y)
    return _bars(choice, x, y) if choice.kind == "bar" else _lines(choice, x, y)


def series_of(color: Field) -> Document:
    if color.distinct > MAX_CHART_COLORS:
        raise TabuliteError(
            "limit_exceeded",
            f"'{shorten(color.name)}' has {color.distinct} values, and more than {MAX_CHART_COLORS} colours cannot be "
            "told apart. Keep the largest, group the rest as 'Other' with CASE, or use kind='heatmap'.",
        )
    return encoding.series(color, color.order())


def all_null(fields: list[Field]) -> NothingToDraw:
    names = " or ".join(f"'{shorten(item.name)}'" for item in fields)
    return NothingToDraw(f"Every row has NULL in {names}, so there is nothing to draw.")


def _require_one_row_each(kind: str, keys: list[Field], size: Field) -> None:
    """Vega-Lite would stack or zigzag through the repeats, and show a total that nobody asked for."""
    key, rows = Counter(zip(*(item.labels for item in keys), strict=True)).most_common(1)[0]
    if rows > 1:
        names = ", ".join(shorten(item.name) for item in keys)
        raise TabuliteError(
            "invalid_argument",
            f"A {kind} chart needs one row for each {names}, and '{shorten(', '.join(key))}' has {rows}. Aggregate "
            f"{shorten(size.name)} with SUM or AVG and GROUP BY {names}; or use color, or kind='histogram'.",
        )


def _points(choice: Choice, measured: dict[str, Field], labelled: dict[str, Field]) -> list[Document]:
    """The rows that have a place on every measured axis."""
    points, told = [], [*choice.fields, *choice.unused[:_TOLD_UNUSED]]
    for row in range(len(choice.x.values)):
        point: Document = {channel: item.position(item.values[row]) for channel, item in measured.items()}
        if None not in point.values():
            about = (f"{caption(item.name) or 'series'}: {item.labels[row]}" for item in told)
            labels = {channel: item.labels[row] for channel, item in labelled.items()}
            points.append(point | labels | {"about": "; ".join(about)})
    if not points:
        raise all_null(list(measured.values()))
    return points


def _encode(choice: Choice, fields: dict[str, Field], measures: set[str], zero: str = "") -> tuple[Document, Drawing]:
    """Channels in `measures` are continuous, and the one named by `zero` starts there. The mark is still to come."""
    measured = {channel: item for channel, item in fields.items() if channel in measures}
    points = _points(choice, measured, {channel: item for channel, item in fields.items() if channel not in measures})
    channels: Document = {}
    for channel, item in fields.items():
        if channel == "color":
            channels[channel] = encoding.shades(item.name) if channel in measures else series_of(item)
        elif channel in measures:
            channels[channel] = encoding.measure(channel, item, [point[channel] for point in points], channel == zero)
        else:
            others = [other for other in fields.values() if other is not item and other not in measured.values()]
            channels[channel] = _category(channel, item, others[0].labels if others else [""] * len(item.values))
    spec = encoding.chart({}, channels, points)
    return spec["encoding"], Drawing(spec, len(choice.x.values), len(choice.x.values) - len(points))


def _category(channel: str, item: Field, series: list[str]) -> Document:
    most = MAX_CHART_PERIODS if item.type == "time" else MAX_CHART_LABELS
    if item.distinct > most:
        cast = " Cast it, to get a continuous axis." if item.likely_cast else ""
        raise TabuliteError(
            "limit_exceeded",
            f"'{shorten(item.name)}' has {item.distinct} values, and an axis has room for {most} labels."
            f"{cast} Group them more coarsely, or keep the largest with ORDER BY and LIMIT.",
        )
    return encoding.category(channel, item, every_period(item) or item.order(series))


def _with_color(choice: Choice, **fields: Field) -> dict[str, Field]:
    return fields | ({"color": choice.color} if choice.color else {})


def _bars(choice: Choice, place: Field, size: Field) -> Drawing:
    """Bars stand side by side, since a stack would add up what may be averages."""
    is_sideways = choice.is_sideways or (place.type == "text" and not encoding.fits_across(list(set(place.labels))))
    along, up = ("y", "x") if is_sideways else ("x", "y")
    fields = _with_color(choice, **{along: place, up: size})
    channels, drawing = _encode(choice, fields, {up}, zero=up)
    drawing.spec["mark"] |= {"type": "bar"}
    bars = place.distinct
    if choice.color and bars < len(place.values):
        channels[f"{along}Offset"] = {"field": "color", "scale": {"domain": channels["color"]["scale"]["domain"]}}
        bars *= choice.color.distinct
    if is_sideways:
        drawing.spec["height"] = min(max(place.distinct * 22, bars * 10, 120), 1500)
    return drawing


def _lines(choice: Choice, x: Field, y: Field) -> Drawing:
    is_area = choice.kind == "area"
    sizes = [abs(y.position(value) or 0) for value in y.present]
    from_zero = is_area or min(sizes) < max(sizes) / 2  # Zero would flatten a line that stays far from it.
    measures = {"y"} if x.type == "text" else {"x", "y"}
    channels, drawing = _encode(choice, _with_color(choice, x=x, y=y), measures, zero="y" if from_zero else "")
    points = drawing.spec["data"]["values"]
    if choice.color and (absent := _absent(points)) and (is_area or len(absent) < 3 * len(points)):
        # Or a series would run on through places where it has no row. Lines on no common grid are left whole.
        points += [{"x": place, "y": 0 if is_area else None, "color": name, "about": ""} for place, name in absent]
        drawing.remarks.append(f"Where a series has no row, it {'counts as 0' if is_area else 'has a gap'}.")
    if x.type == "text":  # Vega-Lite joins the points in the alphabet's order unless it is given another.
        rank = {label: index for index, label in enumerate(channels["x"]["scale"]["domain"])}
        points.sort(key=lambda point: rank[point["x"]])
        drawing.spec["mark"] |= {"order": False}
    else:
        drawing.spec["params"] = _ZOOM
    dots = {"size": 28 if x.distinct <= 60 else 6} | ({} if choice.color else {"color": encoding.PALETTE[0]})
    drawing.spec["mark"] |= {"type": choice.kind} | ({"opacity": 0.85} if is_area else {"point": dots | encoding.ABOUT})
    if is_area and choice.color:
        drawing.remarks.append("The areas are stacked.")
    return drawing


def _absent(points: list[Document]) -> list[tuple[object, str]]:
    present = {(point["x"], point["color"]) for point in points}
    places, names = (dict.fromkeys(point[channel] for point in points) for channel in ("x", "color"))
    return [pair for pair in product(places, names) if pair not in present]


def _scatter(choice: Choice, x: Field, y: Field, color: Field | None) -> Drawing:
    measures = {"y"} if x.type == "text" else {"x", "y"}
    if color and color.type == "number" and color.distinct > MAX_CHART_COLORS:
        measures.add("color")
    channels, drawing = _encode(choice, _with_color(choice, x=x, y=y), measures)
    for channel in ("x", "y"):
        if channels[channel]["type"] == "quantitative":
            encoding.spread(channels[channel], [point[channel] for point in drawing.spec["data"]["values"]])
    is_dense = len(x.values) > 500
    drawing.spec["mark"] |= {"type": "circle", "size": 16 if is_dense else 45, "opacity": 0.5 if is_dense else 0.8}
    if x.type != "text":
        drawing.spec["params"] = _ZOOM
    return drawing


def _heatmap(choice: Choice, x: Field, y: Field, color: Field | None) -> Drawing:
    if color is None:
        raise TabuliteError(
            "invalid_argument", "A heatmap of labels needs a number for each cell. Select COUNT(*) with GROUP BY."
        )
    if color.type != "number":
        raise color.not_a_measure()
    _require_one_row_each("heatmap", [x, y], color)
    _, drawing = _encode(choice, {"x": x, "y": y, "color": color}, {"color"})
    drawing.spec["mark"] |= {"type": "rect"}
    drawing.spec["height"] = min(max(y.distinct * 20, 200), 1500)
    return drawing
