"""Charts that count rows, however many there are: histograms, and the density of points."""

from array import array
from collections import Counter
from collections.abc import Iterable

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_BINNED_ROWS, MAX_CHART_COLORS
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document, dumps, json_value
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.worker.charts import encoding
from tabulite_mcp.worker.charts.binning import Bins, bins_for
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.fields import Field, as_datetime, caption
from tabulite_mcp.worker.charts.marks import Drawing, all_null, series_of


def draw_counts(choice: Choice, fields: list[Field], rows: Iterable[Row]) -> Drawing:
    """`fields` holds only the first of `rows`."""
    axes = [choice.x, choice.y] if choice.y else [choice.x]
    for axis in axes:
        if axis.type == "text":
            raise axis.not_a_measure()
    places, groups, keys, total = _gather(fields, axes, choice.color, rows)
    if not places[0]:
        raise all_null(axes)
    bins = [bins_for(axis, values) for axis, values in zip(axes, places, strict=True)]
    color = Field(choice.color.name, keys) if choice.color else None
    colors = {"color": series_of(color)} if color else {}
    channels, points, edges = {}, [], []
    for channel, axis, binned in zip("xy", axes, bins, strict=False):
        channels[channel] = encoding.measure(channel, axis, binned.edges)
        channels[channel]["scale"] |= {"nice": False, "padding": 0}
        channels[f"{channel}2"] = {"field": f"{channel}2"}
        number_format = choice.number_format if axis is choice.amount else None
        encoding.apply_format(channels[channel], number_format)
        edges.append(_edge_labels(axis, binned.edges, number_format))
    below: dict[int, int] = {}
    counted = sorted(Counter(zip(*map(Bins.indices, bins, places), groups, strict=True)).items())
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
    remarks = [f"{len(places[0]):,} rows, counted in bins of {widths}{', stacked by colour' if color else ''}."]
    if choice.y:
        counts = [point["color"] for point in points]
        channels["color"] = encoding.shades("rows", is_logarithmic=max(counts) > 100 * min(counts))
    else:
        channels |= {"y": encoding.measure("y", Field("rows", [1]), [], from_zero=True), "y2": {"field": "y2"}}
    mark = {"type": "rect"} | encoding.ABOUT | ({} if choice.y else {"x2Offset": -1})
    return Drawing(encoding.chart([{"mark": mark}], channels | colors, points), total, total - len(places[0]), remarks)


def _gather(
    fields: list[Field], axes: list[Field], color: Field | None, rows: Iterable[Row]
) -> tuple[list["array[float]"], "array[int]", list[object], int]:
    """The rows' places on each axis and their groups, packed; the groups' values; and how many rows there were."""
    places, groups = [array("d") for _ in axes], array("B")
    keys: dict[object, int] = {}
    first, last = axes[0], axes[-1]
    at_first, at_last, at_color = fields.index(first), fields.index(last), fields.index(color or first)
    total = 0
    for total, row in enumerate(rows, 1):
        if total > MAX_BINNED_ROWS:
            raise TabuliteError(
                "limit_exceeded",
                f"More than {MAX_BINNED_ROWS:,} rows are too many to bin here. Count them in SQL and draw bars: "
                "SELECT floor(x / 10) * 10, COUNT(*) … GROUP BY 1.",
            )
        across = first.position(row[at_first])
        up = across if last is first else last.position(row[at_last])
        if across is None or up is None:
            continue
        places[0].append(across)
        if len(places) > 1:
            places[1].append(up)
        key = row[at_color] if color else None
        groups.append(keys.setdefault(dumps(json_value(key)) if isinstance(key, list | dict) else key, len(keys)))
        if len(keys) > 10 * MAX_CHART_COLORS:  # Enough for the refusal.
            break
    return places, groups, list(keys), total


def _width(choice: Choice, axis: Field, bins: Bins) -> str:
    if choice.number_format and axis is choice.amount and axis.type == "number":
        width = float(bins.width)
        pattern = choice.number_format.positive
        if round(width, pattern.decimals + pattern.shift) == width:  # Or the format would misstate it.
            return caption(choice.number_format.text(width))
    return bins.width


def _edge_labels(axis: Field, edges: list[float], number_format: NumberFormat | None) -> list[str]:
    if axis.type != "number":
        return [as_datetime(edge).isoformat(" ").removesuffix(" 00:00:00") for edge in edges]
    formatted = [caption(number_format.text(edge)) for edge in edges] if number_format else []
    return formatted if len(set(formatted)) == len(edges) else [f"{edge:.15g}" for edge in edges]
