"""DuckDB's COLUMNS(), as one expression for each column that it stands for."""

import re
from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import to_sql
from tabulite_mcp.query.engines.base import Engine, Statement

# As in coalesce(*COLUMNS(…)), which is one call. The parser drops the star, so only the text shows it.
_UNPACKED = re.compile(r"[(\[,]\s*\*\s*columns\s*\(|\bunpack\s*\(", re.IGNORECASE)


def is_columns(node: Node) -> bool:
    return syntax.called(node) == "columns"


def has_known_columns(source: Source) -> bool:
    """Whether `source.names` is complete, leaving aside any PIVOT or UNPIVOT that follows the source."""
    if not source.query:
        return source.table is not None
    return all(
        not any(map(is_columns, syntax.own_nodes(item))) and (not item.is_star or _has_known_sources(select))
        for select in source.query.branches
        for item in select.node.expressions
    )


def _has_known_sources(select: Select) -> bool:
    return all(has_known_columns(source) and not source.node.args.get("pivots") for source in select.sources)


def expand(engine: Engine, analysis: Analysis) -> bool:
    """Spell out every use that ranges over known columns. Returns whether there was any."""
    if _UNPACKED.search(analysis.sql):
        return False
    is_changed = False
    for item, sources in list(_items(analysis)):
        star = item if isinstance(item, exp.Star) else next(filter(is_columns, syntax.own_nodes(item)), None)
        # An alias such as "max_\1" takes its text from the match.
        if star and "\\" not in item.alias and (names := _matches(engine, star, sources)):
            _replace(item, [_for_column(item, name) for name in names], names)
            is_changed = True
    return is_changed


def _items(analysis: Analysis) -> Iterator[tuple[Node, list[Source]]]:
    """Each expression that DuckDB repeats for the columns of a star in it, with the sources of those columns."""
    for select in analysis.selects:
        node = select.node
        if isinstance(node, exp.Select) and _has_known_sources(select):
            items = [item for item in node.expressions if not isinstance(item, exp.Star)]
            items += [term for term, _ in select.orders]
            items += [where.this] if (where := node.args.get("where")) else []
            yield from ((item, select.sources) for item in items if not isinstance(item, exp.Query))
        for source in filter(has_known_columns, select.sources):
            if isinstance(node, exp.Pivot) and node.unpivot:
                yield from ((item, [source]) for item in node.expressions)
            for pivot in (source.node.args.get("pivots") or [])[:1]:
                yield from ((item, [source]) for field in pivot.fields if pivot.unpivot for item in field.expressions)


def _matches(engine: Engine, star: Node, sources: list[Source]) -> list[str]:
    """DuckDB itself says which columns a pattern, a list or a lambda picks, from empty tables with their names."""
    names = [fold_name(name) for source in sources for name in source.names]
    changes_columns = any(inner.args.get("replace") or inner.args.get("rename") for inner in star.find_all(exp.Star))
    if changes_columns or len(set(names)) < len(names):
        return []
    tables = ", ".join(
        f"(SELECT {', '.join(f'NULL AS {identifier(name)}' for name in source.names)}) AS "
        + identifier(source.alias or f"_source{number}")
        for number, source in enumerate(sources)
    )
    sql = f"SELECT {to_sql(star, 'duckdb')} FROM {tables}"
    engine.judge(sql, {})
    return engine.run(Statement(sql, {}, None, [], 0), lambda rows: rows.columns).value


def _for_column(item: Node, name: str) -> Node:
    column = exp.column(name)
    if isinstance(item, exp.Star) or is_columns(item):
        return column
    copy = item.copy()
    for star in list(filter(is_columns, syntax.own_nodes(copy))):
        star.replace(column.copy())
    return copy


def _replace(item: Node, copies: list[Node], names: list[str]) -> None:
    if isinstance(item.parent, exp.Where):
        item.replace(exp.and_(*copies))
    elif isinstance(item.parent, exp.Select) and not item.alias and not is_columns(item):
        item.replace([exp.alias_(copy, name) for copy, name in zip(copies, names, strict=True)])
    else:
        item.replace(copies)
