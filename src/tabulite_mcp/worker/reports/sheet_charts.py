"""A section's chart as one of Excel's own.

It is drawn over the table's cells where they hold just what it shows. Otherwise it gets cells of its own: a column for
each series, an empty row for each period that has no data, or a histogram's bins.
"""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document
from tabulite_mcp.exporter.sheets import Sheet, day_number
from tabulite_mcp.worker.charts.choice import Choice
from tabulite_mcp.worker.charts.counts import edge_labels
from tabulite_mcp.worker.charts.encoding import PALETTE
from tabulite_mcp.worker.charts.fields import Field, as_datetime, caption, every_period, is_number
from tabulite_mcp.worker.charts.gaps import broken, every_numbered_period
from tabulite_mcp.worker.reports.columns import ReportColumn, usual_format
from tabulite_mcp.worker.reports.gathering import Gathered

CHART_COLUMNS = 10  # How many empty columns a chart covers, at 64 pixels each.
_ROW_PIXELS = 20
_OWN_WIDTH = 20
_MOST_LABELLED_BARS = 15
_MOST_CACHED = 5000
_GREY = {"color": "#d9dde3"}
_COUNTS = NumberFormat.parse("#,##0")


@dataclass
class _Series:
    """A column of cells under a heading. `values` is None for one of the table's that is too long to hold here."""

    column: ReportColumn
    values: list[Any] | None
    index: int | None = None  # Its place on the sheet.


class SheetChart:
    def __init__(self, gathered: Gathered, sheet: Sheet, top: int, left: int) -> None:
        """`top` is the header's row, and `left` the column where the chart's own cells would start."""
        assert gathered.choice
        self._gathered, self._sheet, self._top, self._choice = gathered, sheet, top, gathered.choice
        self._kind = _excel_kind(self._choice)
        self.cells: list[list[tuple[int, Any, ReportColumn]]] = []  # Its own, by row: a place, a value and a format.
        lay_out = {"histogram": self._bins, "scatter": self._points, "lines": self._points}.get(self._kind, self._grid)
        self._across, *self._series = every = lay_out()
        if self._kind == "area" and any(None in (item.values or ()) for item in self._series):
            self._kind = "stacks"  # Excel would slope an area down to 0 wherever a value is missing.
        if self._kind == "lines" and self._choice.kind == "area":
            gathered.remarks.append("Excel cannot space an area's points unevenly, so it has lines, not stacked.")
        self.is_grid = self._kind == "heatmap"  # Then its cells are the picture.
        left -= CHART_COLUMNS + 1 if self.is_grid else 0
        if any(item.index is None for item in every) and (self.is_grid or not self._find_in_table(every)):
            for index, item in enumerate(every, left):
                item.index = index
                sheet.worksheet.set_column(index, index, max(_OWN_WIDTH, min(len(item.column.name) + 4, 40)))
            columns = [[item.column.name, *(item.values or ())] for item in every]
            self.cells = [
                [(left + place, value, every[place].column) for place, value in enumerate(row)]
                for row in zip(*columns, strict=True)
            ]

    def _places(self, field: Field, places: list[Any]) -> _Series:
        """Computed text such as 2025-08-01 has no format in the table, but needs one where it is placed as a date."""
        column = self._gathered.column_of(field)
        return _Series(replace(column, format=column.format or usual_format(field.name, places)), places)

    def _grid(self) -> list[_Series]:
        """A row for each x, and a column for each series. A heatmap's series are its x, so that it reads the same."""
        x, y, color = self._choice.x, self._choice.y, self._choice.color
        assert y
        across, up, split = (y, color, x) if self._kind == "heatmap" and color else (x, y, color)
        if split and split.labels == across.labels:  # A colour for each bar says nothing more.
            split = None
        keys = split.labels if split else [up.name] * len(up.values)
        sizes = dict(zip(zip(across.labels, keys, strict=True), up.values, strict=True))
        known = dict(zip(across.labels, across.values, strict=True))
        labels = every_period(across) or self._numbered_periods(across) or across.order(keys)
        is_dated = any(isinstance(value, datetime.date) for value in across.present)
        places = [_place(across, label, known.get(label), is_dated) for label in labels]
        shown = self._gathered.column_of(up).format
        return [
            self._places(across, places),
            *(
                _Series(ReportColumn(key, format=shown), [_finite(sizes.get((label, key))) for label in labels])
                for key in (split.order() if split else [up.name])
            ),
        ]

    def _points(self) -> list[_Series]:
        x, y, color = self._choice.x, self._choice.y, self._choice.color
        assert y
        names = self._gathered.names
        if len(x.values) < self._gathered.row_count:  # Too many to hold, and with no colour.
            return [_Series(self._gathered.column_of(field), None, names.index(field.name)) for field in (x, y)]
        if color and color.distinct > len(PALETTE):
            self._gathered.remarks.append(f"Excel cannot shade points by '{color.name}', so they have one colour.")
            color = None
        keys = color.labels if color else [y.name] * len(y.values)
        # Excel would number the points 1, 2, 3 … if one x were missing.
        rows = [row for row, value in enumerate(x.values) if value is not None]
        points: list[Document] = [{"row": row, "y": y.position(y.values[row]), "color": keys[row]} for row in rows]
        if self._kind == "lines":  # Each series has its own run of rows, with an empty one in each gap.
            placed = [point | {"x": x.position(x.values[row])} for row, point in zip(rows, points, strict=True)]
            points, _ = broken([point for point in placed if point["x"] is not None], x, [])

        def cells(field: Field, is_shown: Callable[[Document], bool]) -> list[Any]:
            every = [_place(field, *pair, is_dated=True) for pair in zip(field.labels, field.values, strict=True)]
            return [every[point["row"]] if is_shown(point) else None for point in points]

        def series(key: str) -> _Series:
            own = self._places(y, cells(y, lambda point: point["color"] == key and point["y"] is not None))
            return replace(own, column=replace(own.column, name=key))

        return [self._places(x, cells(x, lambda _: True)), *map(series, color.order() if color else [y.name])]

    def _numbered_periods(self, field: Field) -> list[str] | None:
        return every_numbered_period(field) if field.type == "text" and self._kind in ("line", "area") else None

    def _bins(self) -> list[_Series]:
        x, tally = self._choice.x, self._gathered.tally
        assert tally
        edges = edge_labels(x, tally.bins[0].edges, self._choice.number_format)
        groups = Field("", tally.groups if self._choice.color else ["rows"])

        def counts(label: str) -> list[int]:
            return [tally.counts[index, groups.labels.index(label)] for index in range(1, len(edges))]

        return [
            _Series(ReportColumn(x.name), [f"{low} to < {high}" for low, high in pairwise(edges)]),
            *(_Series(ReportColumn(label, format=_COUNTS), counts(label)) for label in groups.order()),
        ]

    def _find_in_table(self, every: list[_Series]) -> bool:
        """Whether each is one of the table's columns, cell for cell. If so, each gets that column's place."""
        gathered = self._gathered
        if len(self._across.values or ()) != gathered.row_count:
            return False
        held = list(zip(gathered.names, map(list, zip(*gathered.rows(), strict=True)), strict=True))
        if not all((item.column.name, item.values) in held for item in every):
            return False
        for item in every:
            item.index = held.index((item.column.name, item.values or []))
        return True

    def insert(self, row: int, column: int) -> None:
        worksheet, kind, choice = self._sheet.worksheet, self._kind, self._choice
        rows = len(self.cells) - 1 if self.cells else self._gathered.row_count
        if self.is_grid:
            corners = (self._top + 1, self._series[0].index, self._top + rows, self._series[-1].index)
            shades = {"type": "2_color_scale", "min_color": "#f2f8fc", "max_color": PALETTE[4]}
            worksheet.conditional_format(*corners, shades)
            self._gathered.remarks.append("Excel has no heatmap chart, so it is a shaded grid beside the table.")
            return
        is_bars = kind in ("bar", "histogram", "stacks")
        is_long = choice.x.type == "text" and sum(map(len, set(choice.x.labels))) > 70
        is_sideways = kind == "bar" and (choice.is_sideways or is_long)
        chart = self._sheet.book.workbook.add_chart(_type(kind, is_sideways, choice.x.type == "text"))
        for number, item in enumerate(self._series):
            series = self._range("categories", self._across, rows) | self._range("values", item, rows)
            series |= {"name": [worksheet.name, self._top, item.index], "name_data": [item.column.name]}
            series |= _look(kind, PALETTE[number % len(PALETTE)], rows, choice.x.type == "text")
            if kind == "bar" and rows * len(self._series) <= _MOST_LABELLED_BARS:
                series["data_labels"] = {"value": True, "font": {"size": 9}}
            chart.add_series(series)
        along: Document = {"name": _not_a_reference(self._across.column.name), "line": _GREY, "label_position": "low"}
        along |= {"reverse": is_sideways, "text_axis": kind not in ("scatter", "lines") or choice.x.type == "text"}
        if is_sideways:  # The first bar is at the top, and the scale stays at the bottom.
            along["crossing"] = "max"
        up: Document = {"name": _not_a_reference(choice.y.name if choice.y else "rows"), "line": {"none": True}}
        up |= {"major_gridlines": {"visible": True, "line": _GREY}}
        if is_bars and all(size is None or size >= 0 for item in self._series for size in item.values or ()):
            up["min"] = 0  # Excel may start the axis elsewhere, which makes the bars' lengths lie.
        for axis, item in ((along, self._across), (up, self._series[0])):
            axis |= {"name_font": {"bold": False}} | (
                {"num_format": item.column.format.code} if item.column.format else {}
            )
        chart.set_x_axis(up if is_sideways else along)
        chart.set_y_axis(along if is_sideways else up)
        chart.set_title({"name": _not_a_reference(self._gathered.section.title), "name_font": {"size": 12}})
        chart.set_legend({"position": "bottom"} if len(self._series) > 1 else {"none": True})
        chart.show_blanks_as("gap")
        if self.cells:
            chart.show_hidden_data()  # The table's filter hides whole rows, and these have nothing to do with it.
        height = min(max(rows * len(self._series) * 16 + 120, 360), 1600) if is_sideways else 360
        chart.set_size({"width": 64 * CHART_COLUMNS, "height": height})
        worksheet.insert_chart(row, column, chart, {"object_position": 3, "y_offset": 4})
        if self.cells:  # Printed, they would shrink the page.
            last_row = max(self._top + self._gathered.row_count, row + height // _ROW_PIXELS + 1)
            worksheet.print_area(0, 0, last_row, column + CHART_COLUMNS)

    def _range(self, key: str, item: _Series, rows: int) -> dict[str, Any]:
        """The values go along, for the viewers that draw a chart without reading its cells."""
        cells = [self._sheet.worksheet.name, self._top + 1, item.index, self._top + rows, item.index]
        values = item.values if item.values and rows <= _MOST_CACHED else []
        cached = [day_number(value) if isinstance(value, datetime.date) else value for value in values]
        return {key: cells, f"{key}_data": ["" if value is None else str(value) for value in cached]}


def _excel_kind(choice: Choice) -> str:
    """Our own kinds, and `lines` for lines whose places are unevenly spaced, which Excel draws as a scatter."""
    x = choice.x
    if choice.kind == "heatmap" and choice.color is None:
        return "scatter"
    if choice.kind in ("line", "area") and x.type != "text" and every_period(x) is None:
        is_even = x.is_whole and max(x.present) - min(x.present) + 1 == x.distinct
        return choice.kind if is_even else "lines"
    return choice.kind


def _type(kind: str, is_sideways: bool, is_labelled: bool) -> dict[str, str]:
    if kind == "scatter":
        return {"type": "line" if is_labelled else "scatter"}
    return {
        "bar": {"type": "bar" if is_sideways else "column"},
        "histogram": {"type": "column", "subtype": "stacked"},
        "stacks": {"type": "column", "subtype": "stacked"},
        "line": {"type": "line"},
        "lines": {"type": "scatter", "subtype": "straight_with_markers"},
        "area": {"type": "area", "subtype": "stacked"},
    }[kind]


def _look(kind: str, color: str, rows: int, is_labelled: bool) -> dict[str, Any]:
    marker = {"type": "circle", "size": 5 if rows <= 60 else 2, "fill": {"color": color}, "border": {"color": color}}
    if kind == "scatter":
        return {"marker": marker | {"size": 5 if rows <= 500 else 3}} | (
            {"line": {"none": True}} if is_labelled else {}
        )
    if kind in ("line", "lines"):
        return {"marker": marker, "line": {"color": color, "width": 2}}
    return {"fill": {"color": color}} | ({} if kind == "area" else {"gap": 60 if kind == "bar" else 4})


def _place(field: Field, label: str, value: Any, is_dated: bool) -> Any:
    """The cell for a place on an axis. `value` is None for a period that has no row."""
    if field.type == "time" and is_dated and not isinstance(value, datetime.date) and label[:1].isdecimal():
        moment = as_datetime(field.position(label) or 0)
        return moment if len(label) > 10 else moment.date()
    return value if isinstance(value, str | datetime.date) or is_number(value) else label


def _finite(size: Any) -> Any:
    return size if size is not None and abs(size) < float("inf") else None


def _not_a_reference(text: str) -> str:
    """XlsxWriter takes a name such as `Sales!Q1` for a cell's address. A space of no width parts it."""
    return caption(text).replace("!", "!\u200b")
