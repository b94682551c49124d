"""Vega-Lite's words for axes, colours and tooltips.

The data's fields are always called x, y and color. The user's names and values appear only as titles and data,
never in a field name or an expression.
"""

from collections.abc import Sequence
from statistics import median

from tabulite_mcp.common.results import Document
from tabulite_mcp.worker.charts.fields import DAY, Field, caption

WIDTH, HEIGHT = 640, 340
# Okabe and Ito's palette for colour-blind readers, with grey for black so that it shows on dark pages.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442", "#8c8c8c"]
# Properties of the mark. As channels they would split an area into one series for each point.
ABOUT = {"tooltip": {"expr": "datum.about"}, "description": {"expr": "datum.about"}}


def measure(channel: str, field: Field, places: Sequence[float], from_zero: bool = False) -> Document:
    """A continuous axis."""
    axis: Document = {"field": channel, "title": caption(field.name)}
    if field.type == "time":
        labels = _time_axis(places) | {"labelFlush": False, "labelOverlap": "parity", "labelSeparation": 10}
        return axis | {"type": "temporal", "scale": {"type": "utc", "padding": 8}, "axis": labels}
    # With padding, round ends would reach far past the data, even below zero.
    scale = {"zero": True} if from_zero else {"zero": False, "nice": False, "padding": 10}
    axis |= {"type": "quantitative", "scale": scale, "axis": {"tickCount": 8, "labelSeparation": 8}}
    if field.is_whole:
        looks_like_years = all(1000 <= place < 3000 for place in places) and not from_zero
        axis["axis"] |= {"tickMinStep": 1} | ({"format": "d"} if looks_like_years else {})
    return axis


def spread(axis: Document, places: Sequence[float]) -> None:
    """Make an axis logarithmic if half of its points would crowd into its first tenth."""
    if min(places) > 0 and len(places) >= 20 and median(places) < max(places) / 10:
        axis["scale"] = {"type": "log", "nice": False, "padding": 10}
        axis["title"] += " (log scale)"


def _time_axis(places: Sequence[float]) -> Document:
    """Labels name the year, and are no finer than the data."""
    days = (max(places) - min(places)) / DAY
    if any(place % DAY for place in places) and days < 8:
        return {"format": "%Y-%m-%d %H:%M" + (":%S" if days < 0.01 else ""), "tickCount": 4}
    if days > 4 * 365:
        return {"format": "%Y", "tickCount": min(8, int(days / 365))}
    if days > 85:
        return {"format": "%b %Y", "tickCount": min(8, int(days / 29))}
    return {"format": "%Y-%m-%d", "tickCount": max(1, min(6, int(days)))}


def category(channel: str, field: Field, order: list[str]) -> Document:
    """An axis of labels."""
    is_crowded = channel == "x" and not fits_across(order)
    axis = {
        "labelAngle": -45 if is_crowded else 0,
        "labelLimit": 300,
        "maxExtent": 320,
        "labelOverlap": len(order) > 60 or (field.type != "text" and len(order) > 30),
    }
    return {"field": channel, "type": "nominal", "title": caption(field.name), "scale": {"domain": order}, "axis": axis}


def fits_across(labels: list[str]) -> bool:
    return (max(map(len, labels)) * 6.5 + 6) * len(labels) <= WIDTH


def series(field: Field, order: list[str]) -> Document:
    title = caption(field.name) or None
    return {"field": "color", "type": "nominal", "title": title, "scale": {"domain": order, "range": PALETTE}}


def shades(title: str, is_logarithmic: bool = False) -> Document:
    scale = {"scheme": "viridis"} | ({"type": "log"} if is_logarithmic else {})
    return {"field": "color", "type": "quantitative", "title": caption(title), "scale": scale}


def chart(mark: Document, encoding: Document, points: list[Document], height: int = HEIGHT) -> Document:
    """Each point's `about` is its text for tooltips and screen readers."""
    return {
        "width": WIDTH,
        "height": height,
        "padding": 12,
        "data": {"values": points},
        "mark": mark | ABOUT | ({} if "color" in encoding else {"color": PALETTE[0]}),
        "encoding": encoding,
        "config": {
            "view": {"stroke": None},
            "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleLimit": 600, "gridOpacity": 0.6},
            "legend": {"labelLimit": 220, "labelFontSize": 11, "titleFontSize": 12},
            "title": {"anchor": "start", "fontSize": 15, "offset": 12, "limit": WIDTH + 60, "subtitlePadding": 5},
        },
    }
