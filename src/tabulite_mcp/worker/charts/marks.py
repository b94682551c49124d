"""Charts with a mark for each row: bars, lines, areas, points and the cells of a heatmap."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_CHART_COLORS, MAX_CHART_LABELS, MAX_CHART_PERIODS
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts import encoding, gaps
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.fields import Field, as_text, caption, every_period
from tabulite_mcp.worker.charts.figures import brief
from tabulite_mcp.worker.charts.lettering import FONT_SIZE, text_width
from tabulite_mcp.worker.charts.tally import Tally

_TOLD_UNUSED = 2  # Columns that only the tooltips show.
_TALLEST = 1600  # Pixels: enough for the most labels that an axis may have.


@dataclass
class Drawing:
    spec: Document
    row_count: int
    left_out: int  # Points with no place on an axis.
    remarks: list[str] = field(default_factory=list)  # What a reader of the picture must know.
    tally: Tally | None = None  # For a chart that counts rows.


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
    """A point for each row. It has None for a measure that is NULL or infinite."""
    points, told = [], [*choice.fields, *choice.unused[:_TOLD_UNUSED]]
    for row in range(len(choice.x.values)):
        point: Document = {channel: item.position(item.values[row]) for channel, item in measured.items()}
        about = (
            encoding.about(item.name, item.labels[row] if item in labelled.values() else _told(choice, item, row))
            for item in told
        )
        point |= {channel: item.labels[row] for channel, item in labelled.items()}
        points.append(point | {"about": "; ".join(about)})
    return points


def _told(choice: Choice, item: Field, row: int) -> str:
    value = item.values[row]
    if choice.number_format and item is choice.amount and item.type == "number" and item.position(value) is not None:
        return caption(choice.number_format.text(value))
    return as_text(value)


def _placed(points: list[Document]) -> list[Document]:
    return [point for point in points if None not in point.values()]


def _encode(
    choice: Choice, fields: dict[str, Field], measures: set[str], zero: str = ""
) -> tuple[Document, list[Document]]:
    """The channels, and the points. Channels in `measures` are continuous, and the one named by `zero` starts there."""
    measured = {channel: item for channel, item in fields.items() if channel in measures}
    points = _points(choice, measured, {channel: item for channel, item in fields.items() if channel not in measures})
    if not _placed(points):
        raise all_null(list(measured.values()))
    channels: Document = {}
    for channel, item in fields.items():
        if channel == "color":
            channels[channel] = encoding.shades(item.name) if channel in measures else series_of(item)
        elif channel in measures:
            places = [point[channel] for point in points if point[channel] is not None]
            channels[channel] = encoding.measure(channel, item, places, channel == zero)
        else:
            others = [other for other in fields.values() if other is not item and other not in measured.values()]
            series = others[0].labels if others else [""] * len(item.values)
            channels[channel] = _category(channel, item, series, is_joined=choice.kind in ("line", "area"))
        if item is choice.amount:
            encoding.apply_format(channels[channel], choice.number_format)
    return channels, points


def _drawing(choice: Choice, spec: Document) -> Drawing:
    rows = len(choice.x.values)
    return Drawing(spec, rows, rows - len(_placed(spec["data"]["values"])))


def _with_figures(choice: Choice, points: list[Document], channel: str) -> tuple[list[Document], float]:
    """The points that have a place, each with the `figure` to write on it; and the width of the widest."""
    text = choice.number_format.text if choice.number_format else brief
    rows = zip(points, choice.amount.values, strict=True)
    figured = [point | {"figure": caption(text(value))} for point, value in rows if point[channel] is not None]
    return figured, round(max(text_width(point["figure"]) for point in figured))


def _category(channel: str, item: Field, series: list[str], is_joined: bool) -> Document:
    most = MAX_CHART_PERIODS if item.type == "time" else MAX_CHART_LABELS
    if item.distinct > most:
        cast = " Cast it, to get a continuous axis." if item.likely_cast else ""
        raise TabuliteError(
            "limit_exceeded",
            f"'{shorten(item.name)}' has {item.distinct} values, and an axis has room for {most} labels."
            f"{cast} Group them more coarsely, or keep the largest with ORDER BY and LIMIT.",
        )
    periods = gaps.every_numbered_period(item) if is_joined else every_period(item)
    return encoding.category(channel, item, periods or item.order(series))


def _with_color(choice: Choice, **fields: Field) -> dict[str, Field]:
    return fields | ({"color": choice.color} if choice.color else {})


def _bars(choice: Choice, place: Field, size: Field) -> Drawing:
    """Bars stand side by side, since a stack would add up what may be averages."""
    is_sideways = choice.is_sideways or (place.type == "text" and not encoding.fits_across(list(set(place.labels))))
    along, up = ("y", "x") if is_sideways else ("x", "y")
    channels, points = _encode(choice, _with_color(choice, **{along: place, up: size}), {up}, zero=up)
    points, widest = _with_figures(choice, points, up)
    places = bars = len(channels[along]["scale"]["domain"])
    band = along
    if choice.color and place.distinct < len(place.values):
        band = f"{along}Offset"
        channels[band] = {"field": "color", "scale": {"domain": channels["color"]["scale"]["domain"]}}
        bars *= choice.color.distinct
    if is_sideways and choice.color:
        channels["color"]["legend"]["offset"] = {"expr": f"isNarrow ? 18 : {widest + 12}"}  # Clear of the figures.
    # The figure of a bar below zero stands across the zero line from it, where it cannot run into the axis's labels.
    beyond = {"align": "left", "dx": 4} if is_sideways else {"baseline": "bottom", "dy": -3}
    fits = f"bandwidth('{band}') >= {FONT_SIZE if is_sideways else widest}"
    figures = encoding.value_labels(fits, beyond, {up: {"field": "end"}, "color": {"value": "#333"}})
    figures |= {"name": "figures", "transform": [{"calculate": f"max(datum.{up}, 0)", "as": "end"}]}
    layers = [{"mark": {"type": "bar"} | encoding.ABOUT}, figures]
    height = min(max(places * 22, bars * 15, 120), _TALLEST) if is_sideways else encoding.HEIGHT
    return _drawing(choice, encoding.chart(layers, channels, points, height))


def _lines(choice: Choice, x: Field, y: Field) -> Drawing:
    is_area = choice.kind == "area"
    sizes = [abs(y.position(value) or 0) for value in y.present]
    from_zero = is_area or min(sizes) < max(sizes) / 2  # Zero would flatten a line that stays far from it.
    measures = {"y"} if x.type == "text" else {"x", "y"}
    channels, points = _encode(choice, _with_color(choice, x=x, y=y), measures, zero="y" if from_zero else "")
    labels = channels["x"]["scale"].get("domain", [])
    points, has_gaps = gaps.broken([point for point in points if point["x"] is not None], x, labels)
    # Without `order`, Vega-Lite sorts the points again, and labels by the alphabet.
    path = {"type": choice.kind, "order": False, "invalid": "break-paths-show-domains", "aria": False}
    size = {"expr": f"datum.isLone ? 36 : {28 if x.distinct <= 60 else 6}"}
    dots = {"mark": {"type": "circle", "size": size, "opacity": 1} | encoding.ABOUT}
    layers: list[Document] = [{"mark": path}, dots]
    if is_area:
        _stack(points, channels["color"]["scale"]["domain"] if choice.color else [None])
        channels["y"]["stack"] = None
        base = {"y2": {"field": "base"}}
        post = {"mark": {"type": "rule", "strokeWidth": 4, "aria": False}, "transform": [{"filter": "datum.isLone"}]}
        layers = [{"mark": path | {"opacity": 0.85}, "encoding": base}, post | {"encoding": base}, dots]
    if x.type != "text":
        encoding.allow_zoom(channels, layers)
    drawing = _drawing(choice, encoding.chart(layers, channels, points))
    if is_area and choice.color:
        drawing.remarks.append("The areas are stacked.")
    if has_gaps:
        drawing.remarks.append(f"{'An area' if is_area else 'A line'} has a gap where there is no value.")
    return drawing


def _stack(points: list[Document], series: list[Any]) -> None:
    """Raise each point onto those of later series. Vega-Lite's own stacking would close the gaps with zeros."""
    reached: dict[tuple[object, bool], float] = {}
    for point in sorted(points, key=lambda point: -series.index(point.get("color"))):
        point["base"] = 0
        if point["y"] is not None:
            pile = point["x"], point["y"] < 0
            point["base"] = reached.get(pile, 0)
            point["y"] = reached[pile] = point["base"] + point["y"]


def _scatter(choice: Choice, x: Field, y: Field, color: Field | None) -> Drawing:
    measures = {"y"} if x.type == "text" else {"x", "y"}
    if color and color.type == "number" and color.distinct > MAX_CHART_COLORS:
        measures.add("color")
    channels, points = _encode(choice, _with_color(choice, x=x, y=y), measures)
    points = _placed(points)
    for channel in ("x", "y"):
        if channels[channel]["type"] == "quantitative":
            encoding.spread(channels[channel], [point[channel] for point in points])
    is_dense = len(x.values) > 500
    dots = {"type": "circle", "size": 16 if is_dense else 45, "opacity": 0.5 if is_dense else 0.8}
    layers = [{"mark": dots | encoding.ABOUT}]
    if x.type != "text":
        encoding.allow_zoom(channels, layers)
    return _drawing(choice, encoding.chart(layers, channels, points))


def _heatmap(choice: Choice, x: Field, y: Field, color: Field | None) -> Drawing:
    if color is None:
        raise TabuliteError(
            "invalid_argument", "A heatmap of labels needs a number for each cell. Select COUNT(*) with GROUP BY."
        )
    if color.type != "number":
        raise color.not_a_measure()
    _require_one_row_each("heatmap", [x, y], color)
    channels, points = _encode(choice, {"x": x, "y": y, "color": color}, {"color"})
    points, widest = _with_figures(choice, points, "color")
    fits = f"bandwidth('x') >= {widest + 2} && bandwidth('y') > {FONT_SIZE}"
    ink = {"value": {"expr": "luminance(scale('color', datum.color)) > 0.18 ? 'black' : 'white'"}}
    layers = [{"mark": {"type": "rect"} | encoding.ABOUT}, encoding.value_labels(fits, {}, {"color": ink})]
    height = min(max(len(channels["y"]["scale"]["domain"]) * 20, 200), _TALLEST)
    return _drawing(choice, encoding.chart(layers, channels, points, height))
