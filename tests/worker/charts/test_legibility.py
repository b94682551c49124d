"""What a chart's reader sees: its numbers, ticks, labels and cautions, in a result small enough to arrive."""

import base64
import io
import json
import random

import pytest
from PIL import Image

from tabulite_mcp.worker.charts.lettering import shortened, text_width
from tests.support.charts import marks, numbers, texts, values

LONG = "Department of Administrative Affairs and Public Works"
NOISE = "hex(randomblob(60))"


def figures(svg):
    return [mark.text for mark in marks(svg, "text") if mark.text]


def test_float_noise_is_hidden_from_the_reader_only(charts):
    summary, svg = charts.drawn(values("(0.1 + 0.2, 112736.74999999997), (0.7, 0.29306930693069305)"), kind="bar")
    assert [bar.get("aria-label") for bar in marks(svg, "rect")] == [
        "label: 0.3; size: 112736.75",
        "label: 0.7; size: 0.293",
    ]
    assert texts(svg, "role-axis-label")[0] == ["0.3", "0.7"]
    assert figures(svg) == ["112,737", "0.2931"]
    assert summary["highest"] == [0.1 + 0.2, 112736.74999999997]


@pytest.mark.parametrize("kind", ["bar", "line", "scatter"])
@pytest.mark.parametrize("most", [1, 2, 3, 5])
def test_an_axis_of_whole_numbers_has_no_ticks_between_them(charts, kind, most):
    _, svg = charts.drawn(values(f"(1, 0), (2, {most}), (3, 1)"), kind=kind)
    for labels in texts(svg, "role-axis-label"):
        assert len(labels) > 1 and all(map(str.isdigit, labels)), labels


@pytest.mark.parametrize(
    ("code", "sizes", "written", "ticks"),
    [
        ("0.0%", (0.293, 0.5), ["29.3%", "50.0%"], {"0.0%", "50.0%"}),
        ('0"\x01";-0;', (0, 10), ["10\\x01"], {"10\\x01"}),
        ("0%", (0.01, 0.02), ["1%", "2%"], {"1%", "1.2%"}),
        ("$#,##0;($#,##0)", (-2000, 4000), ["($2,000)", "$4,000"], {"($2,000)", "$0", "$4,000"}),
        ('0.0,," m\'+x"', (-2e6, 4e6), ["-2.0 m'+x", "4.0 m'+x"], {"-2.0 m'+x", "4.0 m'+x"}),
    ],
)
def test_a_format_applies_to_the_axis_the_figures_and_the_tooltips(charts, code, sizes, written, ticks):
    _, svg = charts.drawn(values("('a', {}), ('b', {})".format(*sizes)), format=code)
    assert figures(svg) == written
    assert [bar.get("aria-label").partition("size: ")[2] for bar in marks(svg, "rect")][-len(written) :] == written
    labels = texts(svg, "role-axis-label")[1]
    assert ticks <= set(labels)
    assert len(set(labels)) == len(labels)


@pytest.mark.parametrize(("kind", "axis"), [("line", 1), ("area", 1), ("scatter", 1), ("histogram", 0)])
def test_a_format_finds_each_kinds_value_axis(charts, kind, axis):
    sql = numbers(9, "i / 10.0 AS share" if kind == "histogram" else "i, i / 10.0 AS share")
    axes = texts(charts.drawn(sql, kind=kind, format="0%")[1], "role-axis-label")
    assert [{label.endswith("%") for label in labels} for labels in axes] == [{axis == 0}, {axis == 1}]


def test_a_heatmaps_cells_carry_figures_that_stand_out_if_they_fit(charts):
    _, svg = charts.drawn(values("('a', 'x', 0.1), ('b', 'x', 0.9)", "a, b, v"), kind="heatmap", format="0%")
    assert [(mark.text, mark.get("fill")) for mark in marks(svg, "text")] == [("10%", "white"), ("90%", "black")]
    assert {label[-1] for labels in texts(svg, "role-legend-label") for label in labels} == {"%"}
    assert figures(charts.drawn(numbers(60, "i, 'x' AS b, i * 1000 AS v"), kind="heatmap", x="i", y="b")[1]) == []


@pytest.mark.parametrize(("divisor", "width"), [(10.0, "10%"), (1e4, "0.0001")])
def test_a_bins_width_takes_the_format_unless_that_would_round_it(charts, divisor, width):
    assert f"bins of {width}." in charts.summary(numbers(9, f"i / {divisor} AS share"), format="0%")["note"]


def test_a_bad_format_is_refused_with_examples(charts):
    assert "0.0%" in charts.summary("SELECT 1", format="percent")["error"]["message"]


@pytest.mark.parametrize(
    ("places", "ticks"),
    [
        (["2025-01", "2025-02", "2025-03"], ["Jan 2025", "Feb 2025", "Mar 2025"]),
        (["2025-01-01", "2025-04-01", "2025-07-01"], ["Jan 2025", "Apr 2025", "Jul 2025"]),
        (["2024-01-01", "2025-01-01"], ["2024", "2025"]),
        (["2025-01-30", "2025-01-31"], ["2025-01-30", "2025-01-31"]),
        (["2025-01-30 09:00", "2025-01-30 10:00"], ["2025-01-30 09:00", "2025-01-30 10:00"]),
    ],
)
def test_ticks_are_no_finer_than_the_data(charts, places, ticks):
    _, svg = charts.drawn(values(", ".join(f"('{place}', 1)" for place in places)), kind="line")
    assert texts(svg, "role-axis-label")[0] == ticks


def test_long_labels_keep_where_they_differ_and_a_long_title_wraps(charts):
    title = f"{LONG} and the {LONG}"
    _, svg = charts.drawn(values(f"('{LONG}, North', 1), ('{LONG}, South', 2)"), title=title)
    assert [label.partition("…")[2] for label in texts(svg, "role-axis-label")[1]] == ["North", "South"]
    offices = [f"{LONG}, {place}" for place in ("North", "Southern Division 1", "Southern Division 2")]
    assert [label[-1] for label in shortened(offices, 150)] == ["h", "1", "2"]
    assert texts(svg, "role-title-text") == [[title]]


def test_shortened_labels_fit_and_stay_distinct():
    dice = random.Random(1)
    for _ in range(200):
        labels = list({"".join(dice.choices([LONG, "東京都千代田区", " 1", "2", "…"], k=4)) for _ in range(12)})
        short = shortened(labels, 150)
        assert len(set(short)) == len(labels)
        assert max(map(text_width, short)) <= 150 + text_width(" [12]")


def test_a_saved_chart_speaks_to_a_person(charts):
    sql = "SELECT day AS d, TRY_INTEGER(n) AS n, 'x' AS spare FROM days"
    summary, svg = charts.drawn(sql, kind="line")
    assert "Choose with" in summary["note"]
    assert texts(svg, "role-title-subtitle") == [["This may be wrong. Values were compared as text."]]


def test_a_series_of_one_point_survives_the_pictures_reduction(charts):
    sql = numbers(5000, "iif(i = 1, 3, sin(i)) AS a, cos(i * i) AS b, iif(i = 1, 'rare', 'g' || (i % 7)) AS g")
    picture = Image.open(io.BytesIO(base64.b64decode(charts.result(sql, kind="scatter").content[1].data)))
    assert picture.mode == "P"
    right = picture.convert("L").crop(
        (picture.width * 0.6, picture.height * 0.1, picture.width * 0.9, picture.height * 0.8)
    )
    assert 180 < right.getextrema()[0] < 215  # Half of the last series' grey. The grid is paler.


def stress(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("sql", "kind", "is_interactive"),
    [
        (numbers(5000, "sin(i) AS a, cos(i * i) AS b, 'g' || (i % 8) AS g"), "scatter", True),
        (numbers(120, f"'{LONG} ' || i AS name, sin(i) AS v"), "bar", True),
        stress(numbers(5000, f"sin(i) AS a, cos(i * i) AS b, 'g' || (i % 8) AS g, {NOISE} AS id"), "scatter", False),
        stress(
            numbers(960, f"'東京都 {LONG} ' || (i / 8 % 120) AS name, 'g' || (i % 8) AS g, sin(i) AS v"), "bar", True
        ),
        stress(numbers(5000, "date(2460000 + i / 8) AS day, 'g' || (i % 8) AS g, sin(i * i) AS v"), "line", True),
        stress(numbers(5000, "date(2460000 + i / 8) AS day, 'g' || (i % 8) AS g, i * i % 97 AS v"), "area", True),
        stress(numbers(5000, "'a' || (i % 50) AS a, 'b' || (i / 50) AS b, i * i % 997 AS v"), "heatmap", True),
        stress(numbers(50_000, "sin(i) AS a, cos(i * i) AS b"), "heatmap", True),
        stress(numbers(50_000, f"'{LONG}' || (i % 8) AS g, sin(i) AS a"), "histogram", True),
    ],
    ids=lambda value: "" if len(str(value)) > 10 else value,
)
def test_the_whole_result_is_under_150_000_characters(charts, sql, kind, is_interactive):
    result = charts.result(sql, kind=kind)
    assert len(json.dumps(result.model_dump(mode="json", by_alias=True))) < 150_000
    assert bool(result.meta["tabulite/chart"]) == is_interactive
    assert Image.open(io.BytesIO(base64.b64decode(result.content[1].data))).width >= 600
