"""text_comparison, for SUMMARIZE: the least and the greatest of numbers or dates that are stored as text."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import counted, examples
from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Output, Select
from tabulite_mcp.query.analysis.syntax import Node, parse
from tabulite_mcp.query.analysis.writing import Edit, to_sql
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.findings import Finding, Outcome
from tabulite_mcp.reading.names import sql_name


class _Typed(NamedTuple):
    """A summarized column of text that holds numbers or dates."""

    name: str
    cast: Cast
    is_certain: bool  # Whether the profile names just this cast.

    @property
    def sql(self) -> str:
        return self.cast.sql(sql_name(self.name))


def summarized_text(query: Context) -> Iterator[Outcome]:
    for select in query.analysis.selects:
        if isinstance(select.node, exp.Summarize) and _shows_extremes(query, select):
            typed = [found for output in _wanted(query, select) if (found := _typed(query, output))]
            if wrong := list(_wrong_extremes(query, select, typed)):
                column, extreme = wrong[0]
                others = f" So too for {counted(len(wrong) - 1, 'more column')}." if wrong[1:] else ""
                yield Finding(
                    "text_comparison",
                    f"SUMMARIZE takes min and max as text: for {sql_name(column.name)} it gives {extreme}.{others} "
                    f"Summarize the casts, as in SUMMARIZE SELECT {column.sql} FROM …",
                    [_with_casts(select, typed)] if all(item.is_certain for item in typed) else [],
                )


def _shows_extremes(query: Context, select: Select) -> bool:
    """False for `SELECT column_name, null_percentage FROM (SUMMARIZE t)`."""
    root = query.analysis.tree
    outside = list(root.walk(prune=lambda node: node is select.node))
    if any(isinstance(node, exp.Column) and fold_name(node.name) in ("min", "max") for node in outside):
        return True
    return not isinstance(root, exp.Query) or root.is_star or select.node is root.unnest()


def _wanted(query: Context, select: Select) -> list[Output]:
    """The summarized columns, less those that a `WHERE column_name = …` around the summary leaves out."""
    outer = query.probes.select_of(select.node)
    for test in query.probes.conditions(outer) if outer else ():
        if isinstance(test, exp.EQ | exp.In) and fold_name(test.this.name) == "column_name":
            names = list(map(syntax.string_value, test.expressions or [test.expression or test]))
            if None not in names:
                return [output for output in select.outputs if output.name in names]
    return select.outputs


def _typed(query: Context, output: Output) -> _Typed | None:
    texts = [text for text in query.tracer.texts(output.node) if text.keeps_meaning and output.name]
    columns = [text.column for text in texts if not text.column.is_code]
    casts = dict.fromkeys(cast for column in columns for cast in column.casts if cast.is_number or cast.is_date)
    return _Typed(output.name, next(iter(casts)), len(casts) == 1) if casts else None


def _wrong_extremes(query: Context, select: Select, typed: list[_Typed]) -> Iterator[tuple[_Typed, str]]:
    """Each column whose text has another least or greatest value than its cast, with that in words."""
    if not typed:
        return
    items = []
    for column in typed:
        text, cast = identifier(column.name), column.cast.sql
        for end in ("max", "min"):
            true, shown = f"{end}({cast(text)})", f"{end}({text})"
            items += [f"{cast(shown)} IS DISTINCT FROM {true}", shown, f"arg_{end}({text}, {cast(text)})"]
    row = iter(query.probes.ask(select, f"SELECT {', '.join(items)} FROM {_rows(select.node.this)}")[0])
    for column in typed:
        ends = [(end, next(row), next(row), next(row)) for end in ("max", "min")]
        for end, is_wrong, shown, true in ends:
            if is_wrong:
                yield column, f"the {end} {examples([shown])}, not {examples([true])}"
                break


def _rows(summarized: Node) -> str:
    sql = to_sql(summarized, "duckdb")
    return sql if isinstance(summarized, exp.Table) else f"({sql})"


def _with_casts(select: Select, typed: list[_Typed]) -> Edit:
    casts = ", ".join(f"{column.sql} AS {sql_name(column.name)}" for column in typed)
    return Edit(
        select.node, lambda old: parse(f"SUMMARIZE SELECT * REPLACE ({casts}) FROM {_rows(old.this)}", "duckdb")
    )
