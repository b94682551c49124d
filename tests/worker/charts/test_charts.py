"""plot_query, through a real MCP client. What a chart shows is read back from its SVG."""

import base64
import csv
import io
import json
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest
from PIL import Image

from tabulite_mcp import TabuliteError
from tabulite_mcp.worker.charts.encoding import PALETTE
from tabulite_mcp.worker.charts.marks import NothingToDraw
from tabulite_mcp.worker.charts.query import draw
from tests.support import SAMPLES, best_channel, codes, message
from tests.support.charts import marks, numbers, texts, values

REVENUE = "SUM(TRY_REAL(revenue)) AS revenue"
MONTH = "strftime('%Y-%m', TRY_DATE(order_date)) AS month"
BY_CHANNEL = f"SELECT channel, {REVENUE} FROM sales GROUP BY 1 ORDER BY 2 DESC"


def counted_rows(svg):
    return [int(mark.get("aria-label").rpartition("rows: ")[2]) for mark in marks(svg, "rect")]


def test_the_result_is_a_summary_with_warnings_then_a_picture(charts):
    before = set(charts.project.workspace.glob("exports/*"))
    text, image = charts.result(BY_CHANNEL).content
    summary = json.loads(text.text)
    assert next(iter(summary)) == "warnings"
    assert codes(summary) == {"values_skipped"}
    assert (summary["kind"], summary["x"], summary["y"], summary["row_count"]) == ("bar", "channel", "revenue", 4)
    assert summary["highest"] == best_channel(SAMPLES / "sales.csv")
    picture = Image.open(io.BytesIO(base64.b64decode(image.data)))
    assert (image.mime_type, picture.format) == ("image/png", "PNG")
    commonest = [color for _, color in sorted(picture.getcolors(1 << 16), reverse=True)[:2]]
    assert commonest == [(255, 255, 255), (0x00, 0x72, 0xB2)]
    assert set(charts.project.workspace.glob("exports/*")) == before


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT {REVENUE}, channel FROM sales GROUP BY 2", ["bar", "channel", "revenue", None]),
        (f"SELECT {MONTH}, {REVENUE} FROM sales GROUP BY 1", ["line", "month", "revenue", None]),
        (f"SELECT channel, {MONTH}, {REVENUE} FROM sales GROUP BY 1, 2", ["line", "month", "revenue", "channel"]),
        (f"SELECT product, channel, {REVENUE} FROM sales GROUP BY 1, 2", ["bar", "product", "revenue", "channel"]),
        (
            f"SELECT channel, customer_id, {REVENUE} FROM sales GROUP BY 1, 2",
            ["heatmap", "channel", "customer_id", "revenue"],
        ),
        ("SELECT TRY_INTEGER(quantity) q, COUNT(*) n FROM sales GROUP BY 1", ["bar", "q", "n", None]),
        ("SELECT TRY_INTEGER(quantity) q, TRY_REAL(revenue) r FROM sales", ["scatter", "q", "r", None]),
        ("SELECT TRY_DATE(order_date) d, TRY_REAL(revenue) r FROM sales", ["scatter", "d", "r", None]),
        ("SELECT TRY_REAL(revenue) r FROM sales", ["histogram", "r", None, None]),
        ("SELECT channel, TRY_REAL(revenue) r FROM sales", ["histogram", "r", None, "channel"]),
        (numbers(90, "i, i * i AS square"), ["line", "i", "square", None]),
        (numbers(5, "2020 + i AS year, i AS sold, 2 * i AS bought"), ["bar", "year", "sold, bought", None]),
        (numbers(5, "2020 + i AS year, i AS share, 100 * i AS n"), ["bar", "year", "share", None]),
        (numbers(200, "'k' || i AS k, sin(i) AS a, cos(i) AS b, 'g' || (i % 2) AS g"), ["scatter", "a", "b", "g"]),
        ("SELECT 1.5 AS beer, 2 AS wine", ["bar", None, "value", None]),
        (numbers(168, "i % 24 AS hour, i % 7 AS day, i AS calls"), ["bar", "hour", "calls", "day"]),
    ],
)
def test_the_chart_follows_from_the_types(charts, sql, expected):
    summary = charts.summary(sql)
    assert [summary.get(key) for key in ("kind", "x", "y", "color")] == expected, summary


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    ("kind", "mark", "count"),
    [
        ("bar", "rect", 48),
        ("line", "symbol", 48),
        ("area", "area", 4),
        ("scatter", "symbol", 48),
        ("heatmap", "rect", 48),
    ],
)
def test_each_kind_draws_every_row(charts, dialect, kind, mark, count):
    month = "substr(order_date, 1, 7) AS month"
    _, svg = charts.drawn(f"SELECT {month}, channel, {REVENUE} FROM sales GROUP BY 1, 2", kind=kind, dialect=dialect)
    assert len(marks(svg, mark)) == count
    assert texts(svg, "role-axis-title") == [["month"], ["channel" if kind == "heatmap" else "revenue"]]
    if kind in ("bar", "area"):
        assert {item.get("fill") for item in marks(svg, mark)} == set(PALETTE[:4])


def test_bars_keep_the_querys_order_and_proportions(charts):
    _, svg = charts.drawn(values("('b', 30), ('c', 20), ('a', 10)"))
    assert texts(svg, "role-axis-label")[0] == ["b", "c", "a"]
    heights = [float(mark.get("d").split("v")[1].split("h")[0]) for mark in marks(svg, "rect")]
    assert [height / heights[-1] for height in heights] == pytest.approx([3, 2, 1], abs=0.01)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("('2025-04', 1), ('2024-12', 2), ('2025-01', 3)", ["2024-12", "2025-01", "2025-02", "2025-03", "2025-04"]),
        ("('2025-07-01', 1), ('2025-01-01', 2), ('2025-04-01', 3)", ["2025-01-01", "2025-04-01", "2025-07-01"]),
        ("('2025-01-20', 1), ('2025-01-06', 2)", ["2025-01-06", "2025-01-13", "2025-01-20"]),
        ("('1', 1), ('10', 2), ('2', 3)", ["1", "2", "10"]),
        ("(10, 1), (-1, 2), (2, 3)", ["-1", "2", "10"]),
    ],
)
def test_dates_and_numbers_are_in_order_and_gaps_show(charts, rows, labels):
    assert texts(charts.drawn(values(rows), kind="bar")[1], "role-axis-label")[0] == labels


@pytest.mark.parametrize(
    "rows", ["('2025-03-01', 1), ('2025-01-01', 2), ('2025-02-01', 3)", "('z', 1), ('a', 2), ('m', 3)"]
)
def test_a_line_runs_from_left_to_right(charts, rows):
    (line,) = marks(charts.drawn(values(rows), kind="line")[1], "line")
    across = [float(point.split(",")[0]) for point in line.get("d")[1:].split("L")]
    assert len(across) == 3
    assert across == sorted(across)


def test_an_area_has_one_height_at_each_place(charts):
    (area,) = marks(charts.drawn(values("('2025-01', 1), ('2025-02', 2)"), kind="area")[1], "area")
    assert [point.split(",")[1] for point in area.get("d")[1:-1].split("L")] == ["170", "0", "340", "340"]


@pytest.mark.parametrize(
    "sql", [values("(1990, 2.5), (2000, 7.5)"), values("(1990, 2), (2000, 7)"), values("('1990', 2), ('2000', 7)")]
)
def test_x_and_y_swapped_turn_the_bars_sideways(charts, sql):
    summary, svg = charts.drawn(sql, kind="bar", x="size", y="label")
    assert (summary["x"], summary["y"], str(summary["highest"][0])) == ("size", "label", "2000")
    assert texts(svg, "role-axis-label")[1] == ["1990", "2000"]


def test_swapped_bars_that_become_a_heatmap_report_its_axes(charts):
    sql = numbers(18, "'p' || (i % 2) AS place, 'g' || (i % 9) AS many, i AS size")
    summary, svg = charts.drawn(sql, x="size", y="place", color="many")
    assert summary["kind"] == "heatmap"
    assert texts(svg, "role-axis-title") == [[summary["x"]], [summary["y"]]]


def test_y_may_list_columns_of_any_size(charts):
    _, svg = charts.drawn(values("('a', 1, 900, 5)", "k, few, many, other"), y="few, many")
    assert texts(svg, "role-legend-label") == [["few"], ["many"]]


def test_a_scatter_stays_above_zero_and_spreads_skewed_values(charts):
    _, svg = charts.drawn(numbers(40, "i * 1e7 AS budget, pow(2, i) AS gross"), kind="scatter")
    assert texts(svg, "role-axis-title") == [["budget"], ["gross (log scale)"]]
    assert "−" not in "".join(texts(svg, "role-axis-label")[0])


def test_uncast_dates_are_warned_of(charts):
    summary = charts.summary("SELECT day AS d, TRY_INTEGER(n) AS n FROM days", kind="line")
    assert "TRY_DATE(d, '%d/%m/%Y')" in message(summary, "text_comparison")
    assert codes(charts.summary("SELECT TRY_DATE(day, '%d/%m/%Y') AS d, TRY_INTEGER(n) AS n FROM days")) == set()


def test_what_is_left_out_is_said(charts):
    summary, svg = charts.drawn(values("('a', 1, 5000), ('b', NULL, 1), ('c', 9e999, 1), (NULL, 2, 1)", "k, v, other"))
    assert "leaves out 2 points where v is NULL" in message(summary, "values_skipped")
    assert "Not drawn: 'other'" in summary["note"]
    assert texts(svg, "role-axis-label")[0] == ["a", "b", "c", "(missing)"]
    assert texts(svg, "role-title-subtitle") == [["Not shown, for want of a value: 2 points."]]


def test_a_histogram_counts_as_python_does(charts):
    with (SAMPLES / "sales.csv").open(encoding="utf-8") as stream:
        cells = [row["revenue"] for row in csv.DictReader(stream)]
    expected = Counter(float(cell) // 200 for cell in cells if cell[:1].isdigit())
    summary, svg = charts.drawn("SELECT TRY_REAL(revenue) AS revenue FROM sales")
    assert "bins of 200" in summary["note"]
    assert counted_rows(svg) == [expected[key] for key in sorted(expected)]


@pytest.mark.parametrize(
    ("select", "counts"),
    [
        ("(i % 10) / 10.0", [2] * 10),
        ("7", [20]),
        ("i % 2 - 1", [10, 10]),
        ("1e18 + i", [20]),
        ("(i % 2) * 1e-9", [10, 10]),
        ("(i % 2) * 5e-324", [20]),
    ],
)
def test_values_on_an_edge_fall_in_the_bin_that_it_starts(charts, select, counts):
    assert counted_rows(charts.drawn(numbers(20, f"{select} AS v"))[1]) == counts


@pytest.mark.parametrize(
    ("select", "kind"),
    [
        ("sin(i) AS a", "histogram"),
        ("sin(i) AS a, cos(i * i) AS b", "heatmap"),
        ("date(2460000 + i % 400), i", "heatmap"),
    ],
)
def test_many_points_are_binned_and_none_is_lost(charts, select, kind):
    summary, svg = charts.drawn(numbers(30_000, select))
    assert (summary["kind"], summary["row_count"], sum(counted_rows(svg))) == (kind, 30_000, 30_000)
    assert "30,000 rows, counted in bins" in summary["note"]


@pytest.mark.parametrize(
    ("sql", "options", "code", "advice"),
    [
        (numbers(5001, "i, i AS j"), {"kind": "line"}, "limit_exceeded", "GROUP BY"),
        (numbers(5001, "i, i AS j, i % 2 AS k"), {"kind": "scatter", "color": "k"}, "limit_exceeded", "no color"),
        (numbers(200, "'k' || i, i"), {}, "limit_exceeded", "LIMIT"),
        (numbers(9, "i, i AS j, 'k' || i AS k"), {"color": "k"}, "limit_exceeded", "'Other'"),
        ("SELECT channel, TRY_REAL(revenue) AS r FROM sales", {"kind": "bar"}, "invalid_argument", "GROUP BY channel"),
        ("SELECT channel, revenue FROM sales", {}, "invalid_argument", "TRY_REAL(revenue)"),
        ("SELECT revenue FROM sales", {"kind": "histogram"}, "invalid_argument", "TRY_REAL(revenue)"),
        (numbers(6000, "iif(i < 6000, i, 'n/a') AS v"), {}, "invalid_argument", "'n/a'"),
        ("SELECT channel FROM sales", {}, "invalid_argument", "COUNT(*)"),
        (BY_CHANNEL, {"y": "revenu"}, "unknown_column", "Did you mean 'revenue'"),
        (BY_CHANNEL, {"kind": "pie"}, "invalid_argument", "heatmap"),
        (BY_CHANNEL, {"file_name": "a.pdf"}, "unsupported_format", ".svg"),
        (BY_CHANNEL, {"file_name": "../a.png"}, "path_not_allowed", "exports"),
        ("SELECT product, COUNT(*) FROM sales WHERE channel = 'Web' GROUP BY 1", {}, "no_rows", "'web'"),
        ("SELECT TRY_DATE(day) AS d, 1 FROM days", {"kind": "line"}, "no_rows", "%d/%m/%Y"),
        ("DELETE FROM sales", {}, "read_only", "SELECT"),
    ],
)
def test_refusals_say_what_to_do(charts, sql, options, code, advice):
    error = charts.summary(sql, **options)["error"]
    assert error["code"] == code, error
    assert advice in error["message"]


def test_any_result_and_arguments_give_a_chart_or_a_refusal():
    dice, drawn = random.Random(1), Counter()
    pools = [
        [0, 1, 2, 2024, -(2**63), None],
        [0.0, 1e-300, 2.5, -1e299, float("inf"), None],
        ["2025-01", "2025-02-03", "0001-01-01", "9999-12-31 23:59:59", None],
        ["a", "b", "", "1", "2", "03/04/2025", "constructor", None],
        [1, "a", b"\xff", 2.5, [1], True],
    ]
    for _ in range(3000):
        columns = [dice.sample(pool, dice.randint(1, len(pool))) for pool in dice.choices(pools, k=dice.randint(1, 4))]
        rows = [tuple(map(dice.choice, columns)) for _ in range(dice.choice([1, 2, 3, 25]))]
        names = list("abcd"[: len(columns)])
        kind = dice.choice([None, None, "bar", "line", "area", "scatter", "histogram", "heatmap"])
        channels = [dice.choice([None] * 8 + [*names, "a, b"]) for _ in range(3)]
        with suppress(TabuliteError, NothingToDraw):
            choice, drawing = draw(names, iter(rows), kind, *channels)
            json.dumps(drawing.spec, allow_nan=False)
            drawn[choice.kind] += 1
    assert len(drawn) == 6


def test_hostile_text_stays_text(charts):
    labels = [
        "</script><b>",
        "constructor",
        "__proto__",
        "'+alert(1)+'",
        '"]\\',
        "http://127.0.0.1:1/x",
        "=1+1",
        "&lt;",
    ]
    rows = ", ".join(f"('{label.replace(chr(39), chr(39) * 2)}', {size})" for size, label in enumerate(labels, 1))
    sql, name = values(rows, '"a.b[0] <i>", "it\'s ""x"""'), "a.b[0] <i>"
    _, svg = charts.drawn(sql, color=name, title="</title><script>x\x00")
    assert texts(svg, "role-axis-label")[1] == labels
    assert sorted(label for (label,) in texts(svg, "role-legend-label")) == sorted(labels)
    assert texts(svg, "role-axis-title") == [['it\'s "x"'], [name]]
    assert texts(svg, "role-title-text") == [["</title><script>x\\x00"]]
    page = charts.saved(sql, "page.html", title="</title><script>x")[1].decode()
    assert (page.count("<script"), page.count("</script"), page.count("</title")) == (2, 2, 1)


def test_labels_that_would_look_alike_stay_apart(charts):
    long = "x" * 2000
    _, svg = charts.drawn(values(f"('a', 1), ('a ', 2), (NULL, 3), ('(missing)', 4), ('{long}1', 5), ('{long}2', 6)"))
    assert len({mark.get("d") for mark in marks(svg, "rect")}) == 6
    assert texts(svg, "role-axis-label")[1][:4] == ["a", "a  [2]", "(missing)", "(missing) [2]"]


def test_files_are_never_overwritten_and_python_gets_one_unasked(charts):
    first, second = (charts.project.api.plot_query(BY_CHANNEL) for _ in range(2))
    assert (first["file_name"], second["file_name"]) == ("chart.png", "chart_2.png")
    file = charts.project.workspace / first["relative_path"]
    assert file.stat().st_size == first["file_size_bytes"]
    assert file.read_bytes() == base64.b64decode(charts.result(BY_CHANNEL).content[1].data)


def test_tools_name_views_that_can_be_read(charts):
    portal, session = charts.client.portal, charts.client.session
    uris = {tool.name: tool.meta["ui"]["resourceUri"] for tool in portal.call(session.list_tools).tools if tool.meta}
    assert uris["query_sql"] == uris["sample_table"] != uris["plot_query"]
    for uri in set(uris.values()):
        (page,) = portal.call(session.read_resource, uri).contents
        assert page.mime_type == "text/html;profile=mcp-app"
        assert "ui/initialize" in page.text
        assert "default-src 'none'" in page.text
    assert len(charts.result(BY_CHANNEL).meta["tabulite/chart"]["data"]["values"]) == 4


@pytest.mark.slow
def test_without_the_extra_the_tool_is_not_offered(tmp_path):
    def run(*arguments):
        program = "import sys; sys.modules['vl_convert'] = None; from tabulite_mcp.cli import main; main()"
        command = [sys.executable, "-c", program, "--json", "--source", tmp_path, "--workspace", tmp_path, *arguments]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    offered = [tool["name"] for tool in run("tools")]
    assert "query_sql" in offered
    assert "plot_query" not in offered
    assert '".[charts]"' in run("plot", "SELECT 1")["error"]["message"]
