"""Charts that count rows, however many there are: histograms, and the density of points."""

from collections.abc import Iterable

from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.query.engines.base import Native
from tabulite_mcp.worker.charts import encoding
from tabulite_mcp.worker.charts.binning import Bins
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.fields import Field, as_datetime, caption
from tabulite_mcp.worker.charts.marks import Drawing, all_null, series_of
from tabulite_mcp.worker.charts.tally import tally_natively, tally_rows


def draw_counts(choice: Choice, fields: list[Field], rows: Iterable[Row], native: Native | None) -> Drawing:
    """`fields` holds only the first of `rows`. `native` gives them all too, if DuckDB can."""
    axes = [choice.x, choice.y] if choice.y else [choice.x]
    for axis in axes:
        if axis.type == "text":
            raise axis.not_a_measure()
    tally = native and tally_natively(fields, axes, choice.color, native)
    tally = tally or tally_rows(fields, axes, choice.color, rows)
    bins, placed = tally.bins, tally.counts.total()
    if not placed:
        raise all_null(axes)
    color = Field(choice.color.name, tally.groups) if choice.color else None
    colors = {"color": series_of(color)} if color else {}
    channels, points, edges = {}, [], []
    for channel, axis, binned in zip("xy", axes, bins, strict=False):
        channels[channel] = encoding.measure(channel, axis, binned.edges)
        channels[channel]["scale"] |= {"nice": False, "padding": 0}
        channels[f"{channel}2"] = {"field": f"{channel}2"}
        number_format = choice.number_format if axis is choice.amount else None
        encoding.apply_format(channels[channel], number_format)
        edges.append(edge_labels(axis, binned.edges, number_format))
    below: dict[int, int] = {}
    counted = sorted(tally.counts.items())
    if color:  # Stacked as the legend lists them.
        order = color.order()
        counted.sort(key=lambda item: -order.index(color.labels[item[0][-1]]))
    for (*indices, group), number in counted:
        point: Document = {}
        about = []
        for channel, axis, binned, labels, index in zip("xy", axes, bins, edges, indices, strict=False):
            point[channel], point[f"{channel}2"] = binned.edges[index - 1 : index + 1]
            about.append(encoding.about(axis.name, f"{labels[index - 1]} to below {labels[index]}"))
        if choice.y:
            point["color"] = number
        else:
            point["y2"] = below.get(indices[0], 0)
            point["y"] = below[indices[0]] = point["y2"] + number
        if color:
            point["color"] = color.labels[group]
            about.append(encoding.about(color.name, point["color"]))
        points.append(point | {"about": "; ".join([*about, f"rows: {number}"])})

    widths = " by ".join(_width(choice, axis, binned) for axis, binned in zip(axes, bins, strict=True))
    remarks = [f"{placed:,} rows, counted in bins of {widths}{', stacked by colour' if color else ''}."]
    if choice.y:
        counts = [point["color"] for point in points]
        channels["color"] = encoding.shades("rows", is_logarithmic=max(counts) > 100 * min(counts))
    else:
        channels |= {"y": encoding.measure("y", Field("rows", [1]), [], from_zero=True), "y2": {"field": "y2"}}
    mark = {"type": "rect"} | encoding.ABOUT | ({} if choice.y else {"x2Offset": -1})
    spec = encoding.chart([{"mark": mark}], channels | colors, points)
    return Drawing(spec, tally.row_count, tally.row_count - placed, remarks, tally)


def _width(choice: Choice, axis: Field, bins: Bins) -> str:
    if choice.number_format and axis is choice.amount and axis.type == "number":
        width = float(bins.width)
        pattern = choice.number_format.positive
        if round(width, pattern.decimals + pattern.shift) == width:  # Or the format would misstate it.
            return caption(choice.number_format.text(width))
    return bins.width


def edge_labels(axis: Field, edges: list[float], number_format: NumberFormat | None) -> list[str]:
    if axis.type != "number":
        return [as_datetime(edge).isoformat(" ").removesuffix(" 00:00:00") for edge in edges]
    formatted = [caption(number_format.text(edge)) for edge in edges] if number_format else []
    return formatted if len(set(formatted)) == len(edges) else [f"{edge:.15g}" for edge in edges]
