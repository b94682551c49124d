"""Vega-Lite's words for axes, colours and tooltips.

The data's fields are always called x, y and color. The user's names and values appear only as titles and data,
never in a field name or an expression.

What depends on the room is an expression of `width` or of `isNarrow`, which a page sets to suit its frame. A channel
lists the parameters that its expressions use under "params", and `chart` gathers them.
"""

from collections.abc import Sequence
from statistics import median

from tabulite_mcp.common.limits import MAX_CHART_LABELS
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts.fields import Field, caption
from tabulite_mcp.worker.charts.figures import tick_labels
from tabulite_mcp.worker.charts.lettering import FONT_SIZE, isolated, shortened, text_width
from tabulite_mcp.worker.charts.time_axis import time_ticks

WIDTH, HEIGHT = 640, 340
# Okabe and Ito's palette for colour-blind readers, with grey for black so that it shows on dark pages.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442", "#8c8c8c"]
TITLE_SIZE, SUBTITLE_SIZE = 15, 12
ABOUT = {"description": {"expr": "datum.about"}}  # A mark's text for screen readers, which a page shows as its tooltip.
_LABEL_ROOM, _NARROW_LABEL_ROOM = 300, 150


def measure(channel: str, field: Field, places: Sequence[float], from_zero: bool = False) -> Document:
    """A continuous axis."""
    axis: Document = {"field": channel, "title": heading(field.name)}
    if field.type == "time":
        ticks, params = time_ticks(channel, places)
        ticks |= {"labelFlush": False, "labelOverlap": "greedy", "labelSeparation": 6}
        return axis | {"type": "temporal", "scale": {"type": "utc", "padding": 8}, "axis": ticks, "params": params}
    # With padding, round ends would reach far past the data, even below zero.
    scale = {"zero": True} if from_zero else {"zero": False, "nice": False, "padding": 10}
    count = "clamp(floor(width / 60), 2, 8)" if channel == "x" else "8"
    if field.is_whole:  # No more ticks than whole steps. Vega's tickMinStep allows one more, and so halves.
        count = f"clamp(floor(abs(span(domain('{channel}')))), 1, {count})"
    axis |= {"type": "quantitative", "scale": scale, "axis": {"tickCount": {"expr": count}, "labelSeparation": 8}}
    if field.is_whole and not from_zero and all(1000 <= place < 3000 for place in places):
        axis["axis"]["format"] = "d"  # Years.
    return axis


def spread(axis: Document, places: Sequence[float]) -> None:
    """Make an axis logarithmic if half of its points would crowd into its first tenth."""
    if min(places) > 0 and len(places) >= 20 and median(places) < max(places) / 10:
        axis["scale"] = {"type": "log", "nice": False, "padding": 10}
        axis["title"] += " (log scale)"


def apply_format(channel: Document, number_format: NumberFormat | None) -> None:
    """Label the ticks of an axis or a legend of numbers in this format."""
    if number_format and channel["type"] == "quantitative":
        expression, affixes = tick_labels(number_format)
        channel.setdefault("legend" if channel["field"] == "color" else "axis", {})["labelExpr"] = expression
        channel["params"] = [{"name": "affixes", "value": [[*map(caption, pair)] for pair in affixes]}]


def heading(name: str) -> str:
    return isolated(caption(name))


def category(channel: str, field: Field, order: list[str]) -> Document:
    """An axis of labels. Along x they slant, stand upright, and at last thin out, as they get less room."""
    text, widest, params = _labels(channel, order)
    axis: Document = {"labelExpr": text, "labelLimit": 0, "maxExtent": _LABEL_ROOM + 60}
    if channel == "x":
        step = f"width / {len(order)}"
        angle = f"({step} >= {widest} + 4 ? 0 : {step} >= 20 ? -45 : -90)"
        axis["labelAngle"] = {"expr": angle}
        axis["labelAlign"] = {"expr": f"{angle} ? 'right' : 'center'"}
        axis["labelBaseline"] = {"expr": f"{angle} == -90 ? 'middle' : 'top'"}
        axis |= {"labelOverlap": {"expr": f"{step} < 13"}, "labelSeparation": 3}
    else:
        axis["labelOverlap"] = len(order) > MAX_CHART_LABELS
    named = {"field": channel, "type": "nominal", "title": heading(field.name)}
    return named | {"scale": {"domain": order}, "axis": axis, "params": params}


def _labels(channel: str, order: list[str]) -> tuple[str, str, list[Document]]:
    """Expressions for a label as it is drawn and for the width of the widest, and the parameters that they use."""
    wide, narrow = ([*map(isolated, shortened(order, room))] for room in (_LABEL_ROOM, _NARROW_LABEL_ROOM))
    widest = f"(isNarrow ? {max(map(text_width, narrow)):.0f} : {max(map(text_width, wide)):.0f})"
    if wide == narrow == order:
        return "datum.value", widest, []
    text = f"{channel}Labels[isNarrow ? 1 : 0][indexof(domain('{channel}'), datum.value)]"
    return text, widest, [{"name": f"{channel}Labels", "value": [wide, narrow]}]


def fits_across(labels: list[str]) -> bool:
    return (max(map(text_width, labels)) + 6) * len(labels) <= WIDTH


def series(field: Field, order: list[str]) -> Document:
    text, widest, params = _labels("color", order)
    columns = {"expr": f"isNarrow ? max(1, floor(width / ({widest} + 28))) : 1"}
    named = {"field": "color", "type": "nominal", "title": heading(field.name) or None}
    legend = {"labelExpr": text, "labelLimit": 0, "columns": columns}
    return named | {"scale": {"domain": order, "range": PALETTE}, "legend": legend, "params": params}


def shades(title: str, is_logarithmic: bool = False) -> Document:
    scale = {"scheme": "viridis"} | ({"type": "log"} if is_logarithmic else {})
    return {"field": "color", "type": "quantitative", "title": heading(title), "scale": scale}


def about(name: str, text: str) -> str:
    """One part of a tooltip."""
    return f"{heading(name) or 'series'}: {isolated(text)}"


def value_labels(fits: str, properties: Document, encoding: Document) -> Document:
    """A layer that writes each point's `figure` if the expression `fits` holds."""
    mark = {"type": "text", "text": {"expr": f"{fits} ? datum.figure : ''"}, "fontSize": FONT_SIZE, "aria": False}
    return {"mark": mark | properties, "encoding": encoding}


def allow_zoom(channels: Document, layers: list[Document]) -> None:
    """A page zooms by setting xZoom and yZoom to the ends of what is to be seen."""
    for name in "xy":
        channels[name]["scale"]["domainRaw"] = {"expr": f"{name}Zoom"}
        channels[name].setdefault("params", []).append({"name": f"{name}Zoom", "value": None})
    for layer in layers:
        layer["mark"]["clip"] = {"expr": "isValid(xZoom)"}


def chart(layers: list[Document], channels: Document, points: list[Document], height: int = HEIGHT) -> Document:
    """All layers share the channels and the points."""
    params = [param for channel in channels.values() for param in channel.pop("params", ())]
    return {
        "width": WIDTH,
        "height": height,
        "padding": 12,
        "params": [{"name": "isNarrow", "value": False}, *params],
        "data": {"values": points},
        "encoding": channels,
        "layer": layers,
        "config": {
            "view": {"stroke": None},
            "mark": {"color": PALETTE[0]},
            "rule": {"color": PALETTE[0]},
            "axis": {"labelFontSize": FONT_SIZE, "titleFontSize": 12, "gridOpacity": 0.6},
            "axisX": {"titleLimit": {"expr": "width"}},
            "axisY": {"titleLimit": max(height, 200)},
            "legend": {"labelFontSize": FONT_SIZE, "titleFontSize": 12},
            "title": {
                "anchor": "start",
                "fontSize": TITLE_SIZE,
                "subtitleFontSize": SUBTITLE_SIZE,
                "offset": 16,
                "subtitlePadding": 5,
            },
        },
    }
