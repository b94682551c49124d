"""The reader's half of plot_query: from SQL to a specification, and a summary of what it shows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_CHART_COLUMNS, MAX_CHART_POINTS
from tabulite_mcp.common.notices import Notice, counted, examples, shorten
from tabulite_mcp.common.number_formats import NumberFormat
from tabulite_mcp.common.results import Document, Result, json_value, noted
from tabulite_mcp.database.session import Session
from tabulite_mcp.database.sqlite.guarded import Row
from tabulite_mcp.pages.wording import warning_for_reader
from tabulite_mcp.query.engines import engine_for
from tabulite_mcp.query.engines.base import Native, Rows
from tabulite_mcp.query.execute import execute
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.requests import ChartQuery
from tabulite_mcp.worker.charts.choice import Choice, choose
from tabulite_mcp.worker.charts.counts import draw_counts
from tabulite_mcp.worker.charts.fields import Field, caption
from tabulite_mcp.worker.charts.marks import Drawing, NothingToDraw, draw_rows
from tabulite_mcp.worker.doubts import with_doubts

_LONGEST_CELL = 1000


def chart_query(session: Session, request: ChartQuery) -> Document:
    number_format = NumberFormat.parse(request.format) if request.format else None

    def draw_or_explain(rows: Rows) -> tuple[Choice, Drawing] | str:
        try:
            named = request.x, request.y, request.color
            return draw(
                rows.columns, rows.stream, request.kind, *named, number_format=number_format, native=rows.native
            )
        except NothingToDraw as reason:
            return str(reason)

    engine = engine_for(session, request.dialect, request.connection)
    answer = execute(session, engine, request.sql, draw_or_explain, suggest=True)
    warnings = with_doubts(session, answer.warnings)  # Here, since the picture repeats them.
    if isinstance(answer.value, str):  # The query's warnings most often say why.
        causes = " ".join(warning["message"] for warning in warnings)
        raise TabuliteError("no_rows", f"{answer.value} {causes or 'Check its filters and casts with query_sql.'}")
    choice, drawing = answer.value
    spec, doubts = finish(choice, drawing, request.title, warnings)
    notes = [*drawing.remarks, *answer.notes]
    if choice.unused:
        unused = examples((field.name for field in choice.unused), 5)
        notes.append(f"Not drawn: {unused}. Choose with x, color and y, which may list several.")
    x_axis, y_axis = (choice.y, choice.x) if choice.is_sideways else (choice.x, choice.y)
    channels = {"x": x_axis, "y": y_axis, "color": choice.color}
    summary = {"kind": choice.kind} | {key: field.name for key, field in channels.items() if field and field.name}
    body: Document = summary | {"row_count": drawing.row_count} | _extremes(choice) | {"engine": answer.engine}
    return {
        "summary": Result(body | noted(*notes), warnings + doubts).fit(session.config.max_result_chars),
        "spec": spec,
        "sources": answer.sources,
    }


def draw(
    columns: list[str],
    rows: Iterator[Row],
    kind: str | None,
    x: str | None,
    y: str | None,
    color: str | None,
    number_format: NumberFormat | None = None,
    native: Native | None = None,
) -> tuple[Choice, Drawing]:
    """The chart of these rows, without its title. Raises NothingToDraw if no row has a place on it."""
    if len(columns) > MAX_CHART_COLUMNS:
        raise TabuliteError("limit_exceeded", f"The result has {len(columns)} columns. Select the few to draw.")
    first = [tuple(map(_clipped, row)) for row in islice(rows, MAX_CHART_POINTS + 1)]
    if not first:
        raise NothingToDraw("The query gave no rows to draw.")
    fields = [Field(name, values) for name, values in zip(columns, zip(*first, strict=True), strict=True)]
    choice = replace(choose(fields, kind, x, y, color), number_format=number_format)
    if len(first) > MAX_CHART_POINTS:
        choice = _binned(choice)
    if choice.kind == "histogram" or (choice.kind == "heatmap" and _is_density(choice)):
        return choice, draw_counts(
            choice, fields, chain(first, rows), native if len(first) > MAX_CHART_POINTS else None
        )
    return choice, replace(draw_rows(choice), row_count=len(first))


def finish(
    choice: Choice, drawing: Drawing, title: str | None, warnings: list[Notice]
) -> tuple[Document, list[Notice]]:
    """The specification with its title and subtitle, and the warnings that the chart adds to the query's."""
    doubts = list(_doubts(choice, drawing))
    subtitle = [*drawing.remarks, *_cautions(warnings + doubts, drawing)]
    return drawing.spec | {"title": {"text": caption(title or _title(choice)), "subtitle": subtitle or None}}, doubts


def _clipped(cell: object) -> object:
    """A long cell without its bulk. It still differs from the others."""
    is_long = isinstance(cell, str | bytes) and len(cell) > _LONGEST_CELL
    return f"{str(cell)[:_LONGEST_CELL]}{hash(cell)}" if is_long else cell


def _is_density(choice: Choice) -> bool:
    return choice.color is None and all(field.type != "text" for field in choice.fields)


def _binned(choice: Choice) -> Choice:
    """The chart to draw for more rows than can each have a mark."""
    if choice.kind == "histogram":
        return choice
    if choice.kind in ("scatter", "heatmap") and _is_density(choice):
        return replace(choice, kind="heatmap")
    raise TabuliteError(
        "limit_exceeded",
        f"The query gives more than {MAX_CHART_POINTS:,} rows, too many for a {choice.kind} chart, and none are "
        "dropped silently. Aggregate with GROUP BY, for dates by strftime('%Y-%m', …). A histogram, or a scatter of "
        "numbers with no color, bins the rows itself.",
    )


def _doubts(choice: Choice, drawing: Drawing) -> Iterator[Notice]:
    if drawing.left_out:
        names = " or ".join(shorten(field.name) for field in choice.fields if field.type != "text")
        yield Notice(
            code="values_skipped",
            message=f"In all, the chart leaves out {counted(drawing.left_out, 'point')} where {names} is NULL or "
            "infinite. Report that beside it.",
        )
    for field in filter(None, (choice.x, choice.y)):
        cast = field.likely_cast
        if cast and (cast.is_date or (choice.kind in ("line", "area", "scatter") and not _counts_up(field))):
            yield Notice(
                code="text_comparison",
                message=f"{shorten(field.name)} is text such as '{shorten(str(field.present[0]))}', so its axis is "
                f"labels, neither spaced nor surely ordered by value. Select it with a cast such as "
                f"{cast.sql(sql_name(field.name))}; profile_table gives the right one.",
            )


def _counts_up(field: Field) -> bool:
    """Whether its labels are 1, 2, 3 or the like, which labels space as well as numbers would."""
    labels = field.order([""] * len(field.labels))
    return labels[0].isdecimal() and all(
        label.isdecimal() and int(label) == int(labels[0]) + at for at, label in enumerate(labels)
    )


def _cautions(warnings: list[Notice], drawing: Drawing) -> Iterator[str]:
    """A saved picture travels without its result, so it tells its reader of the doubts itself."""
    if drawing.left_out:
        yield f"Not shown, for want of a value: {counted(drawing.left_out, 'point')}."
    elif any(warning["code"] == "values_skipped" for warning in warnings):
        yield "Some of the table's cells cannot be read, and do not count."
    others = (warning_for_reader(warning).heading for warning in warnings if warning["code"] != "values_skipped")
    if headings := ". ".join(dict.fromkeys(others)):
        yield f"This may be wrong. {headings}."


def _title(choice: Choice) -> str:
    if choice.y is None:
        return f"Distribution of {choice.x.name}"
    if choice.kind == "heatmap":
        return f"{choice.color.name if choice.color else 'Rows'} by {choice.x.name} and {choice.y.name}"
    keys = " and ".join(field.name for field in (choice.x, choice.color) if field and field.name)
    return f"{choice.y.name} by {keys}" if keys else ", ".join(choice.x.labels)


def _extremes(choice: Choice) -> Document:
    """The exact rows at the top and the bottom, which a picture only suggests."""
    size = choice.color if choice.kind == "heatmap" else choice.y
    if choice.kind in ("histogram", "scatter") or size is None:
        return {}
    ranked = sorted(
        (place, row) for row, value in enumerate(size.values) if (place := size.position(value)) is not None
    )
    ends = {"highest": ranked[-1][1], "lowest": ranked[0][1]}
    return {
        end: [field.labels[row] if field.type == "text" else json_value(field.values[row]) for field in choice.fields]
        for end, row in ends.items()
    }
