"""A line or an area is drawn only between neighbours that both have a value."""

import re

import pytest

from tests.support.charts import marks, texts, values


def runs(path, kind="line"):
    """How many points each unbroken piece of a path joins. An area's outline passes each of them twice."""
    return [len(piece.split("L")) // (2 if kind == "area" else 1) for piece in path.get("d").split("M")[1:]]


def rows(places):
    return values(", ".join(f"({place!r}, {size})" for size, place in enumerate(places, 1)))


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        (["2025-04", "2025-05", "2025-09", "2025-10"], [2, 2]),
        (["2025-01", "2025-03", "2025-05"], [1, 1, 1]),
        (["2024-01-31", "2024-02-29", "2024-03-31", "2024-05-31"], [3, 1]),
        (["2025-02-27", "2025-02-28", "2025-03-01", "2025-03-03"], [3, 1]),
        (["2025-01-06", "2025-01-13", "2025-01-27", "2025-02-10", "2025-02-17"], [2, 1, 2]),
        (["2024-10-01", "2025-01-01", "2025-07-01"], [2, 1]),
        (["2019-01-01", "2020-01-01", "2021-01-01", "2023-01-01"], [3, 1]),
        (["2025-01-01 09:00", "2025-01-01 10:00", "2025-01-01 12:00"], [2, 1]),
        ([f"2025-01-01 09:{time}" for time in ("00:00", "01:03", "02:01", "40:00", "41:07")], [3, 2]),
        ([2018, 2021, 2022], [1, 2]),
        ([1990, 2000, 2010], [3]),
        ([1, 2, 3, 7, 8], [3, 2]),
        ([1, 2, 4, 8, 16], [5]),
        ([0.5, 0.75, 9.5], [3]),
        (["2018", "2021", "2022"], [1, 2]),
        (["2024-Q3", "2024-Q4", "2025-Q1", "2025-Q3"], [3, 1]),
        (["Q4 2023", "Q4 2024", "Q4 2025"], [3]),
        (["2024-W52", "2025-W01", "2025-W03"], [2, 1]),
        (["2020-52", "2020-53", "2021-00", "2021-01", "2021-03"], [4, 1]),
        (["1900-W01", "1900-W02", "2025-W01"], [2, 1]),
        (["2019-20", "2020-21", "2021-22"], [3]),
        (["04", "05", "09"], [2, 1]),
    ],
)
def test_a_line_breaks_at_missing_periods(charts, places, expected):
    summary, svg = charts.drawn(rows(places), kind="line")
    (line,) = marks(svg, "line")
    assert runs(line) == expected
    assert len(marks(svg, "symbol")) == len(places)
    assert ("gap" in summary.get("note", "")) == (len(expected) > 1)


def test_missing_quarters_are_named_on_the_axis(charts):
    _, svg = charts.drawn(rows(["2025-Q2", "2024-Q3"]), kind="line")
    assert texts(svg, "role-axis-label")[0] == ["2024-Q3", "2024-Q4", "2025-Q1", "2025-Q2"]


@pytest.mark.parametrize("kind", ["line", "area"])
def test_null_breaks_a_path_and_keeps_its_place_on_the_axis(charts, kind):
    sizes = ["NULL", 1, 2, "NULL", 3, "9e999", 4, 5, "NULL"]
    sql = values(", ".join(f"('2025-0{month}', {size})" for month, size in enumerate(sizes, 1)))
    summary, svg = charts.drawn(sql, kind=kind)
    assert runs(*marks(svg, kind), kind) == [2, 1, 2]
    assert texts(svg, "role-axis-label")[0][::8] == ["Jan 2025", "Sep 2025"]
    assert "leaves out 4 points" in summary["warnings"][0]["message"]
    assert len(marks(svg, "rule")) == (kind == "area")  # The lone point's area has no width.


@pytest.mark.parametrize("kind", ["line", "area"])
@pytest.mark.parametrize("places", [(1, 2, 3), ("'x'", "'y'", "'z'")])
def test_each_series_has_its_own_gaps(charts, kind, places):
    sql = values("({0}, 'a', 2), ({1}, 'a', 2), ({2}, 'a', 2), ({0}, 'b', 2), ({2}, 'b', 2)".format(*places), "x, k, v")
    _, svg = charts.drawn(sql, kind=kind)
    assert [runs(path, kind) for path in marks(svg, kind)] == [[3], [1, 1]]


def test_areas_stack_only_what_is_there(charts):
    sql = values("(1, 'a', 2), (2, 'a', 2), (3, 'a', 2), (1, 'b', 2), (2, 'b', NULL), (3, 'b', -4)", "x, k, v")
    dots = marks(charts.drawn(sql, kind="area")[1], "symbol")
    heights = [4 - float(re.findall("[0-9.]+", dot.get("transform"))[1]) * 8 / 340 for dot in dots]
    assert heights == pytest.approx([4, 2, 2, 2, -4])
