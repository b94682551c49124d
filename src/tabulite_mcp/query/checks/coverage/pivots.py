"""PIVOT as a GROUP BY with filtered aggregates, and UNPIVOT as a UNION ALL, from both of DuckDB's syntaxes."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from sqlglot import Dialect, TokenType, exp

from tabulite_mcp.common.sqltext import fold_name, identifier, literal
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Source
from tabulite_mcp.query.analysis.expansions import remember, written
from tabulite_mcp.query.analysis.syntax import Node, Unparsable
from tabulite_mcp.query.analysis.writing import Edit, to_sql
from tabulite_mcp.query.checks.coverage.stars import has_known_columns, is_columns

_MOST_COLUMNS = 300  # That one PIVOT makes, or one UNPIVOT stacks.
_STATEMENTS = {"pivot": "PIVOT", "pivot_wider": "PIVOT", "unpivot": "UNPIVOT", "pivot_longer": "UNPIVOT"}
_NESTING = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_ENDINGS = (TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET)


class _Choice(NamedTuple):
    """One value of a PIVOT's IN list."""

    name: str
    test: str


def parsed(sql: str) -> Node:
    """The query's tree, in which each PIVOT or UNPIVOT statement stands alone in a subquery."""
    tree = syntax.parse(_in_subqueries(sql), "duckdb")
    for pivot in tree.find_all(exp.Pivot):
        whole = pivot.parent if pivot.arg_key == "pivots" and pivot.parent else pivot
        remember(whole, _without(whole, "joins"))
    return tree


def _in_subqueries(sql: str) -> str:
    """`PIVOT t … ORDER BY x`, which sqlglot cannot read, becomes `SELECT * FROM (PIVOT t …) ORDER BY x`."""
    tokens = Dialect.get_or_raise("duckdb").tokenize(sql)
    changes: list[tuple[int, int, str]] = []
    for place, token in enumerate(tokens):
        keyword = _STATEMENTS.get(sql[token.start : token.end + 1].lower())
        if not keyword or (place and tokens[place - 1].token_type not in _NESTING):
            continue
        depth, last, is_statement = 0, token, False
        for later in tokens[place + 1 :]:
            depth += _NESTING.get(later.token_type, 0)
            if depth < 0 or (depth == 0 and later.token_type in _ENDINGS):
                break
            if not is_statement and (depth, later.token_type) in ((1, TokenType.FOR), (0, TokenType.JOIN)):
                break  # The other syntax, as in `PIVOT (… FOR …)`, or a table that is named pivot.
            is_statement |= depth == 0 and later.token_type in (TokenType.ON, TokenType.USING)
            last = later
        if is_statement:
            changes += [(token.start, token.end + 1, f"SELECT * FROM ({keyword}"), (last.end + 1, last.end + 1, ")")]
    for start, end, text in sorted(changes, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def expand(analysis: Analysis) -> bool:
    """Spell out one PIVOT or UNPIVOT whose input has known columns. Returns whether there was any."""
    for source in filter(has_known_columns, analysis.sources):
        node, owner = source.node, source.owner.node
        first, *later = node.args.get("pivots") or [owner]
        if not isinstance(first, exp.Pivot) or not first.parent or node.args.get("joins"):
            continue
        try:
            query = syntax.parse((_unpivoted if first.unpivot else _pivoted)(first, source), "duckdb")
        except Unparsable:
            continue
        old = first if first is owner else node
        new = query if first is owner else exp.Subquery(this=query, alias=first.args.get("alias"), pivots=later)
        remember(new, written(old) or "")
        old.replace(new)
        return True
    return False


def _sql(node: Node) -> str:
    return to_sql(node, "duckdb")


def _without(node: Node, part: str) -> str:
    copy = node.copy()
    copy.set(part, None)
    return _sql(copy)


def _other_columns(source: Source, used: Iterable[Node]) -> list[str]:
    names = {fold_name(column.name) for node in used for column in node.find_all(exp.Column)}
    return [_sql(exp.column(name)) for name in source.names if fold_name(name) not in names]


def _unaliased(node: Node) -> tuple[Node, str]:
    return (node.this, node.args["alias"].name) if isinstance(node, exp.Alias) else (node, "")


def _members(node: Node) -> list[Node]:
    return node.expressions if isinstance(node, exp.Tuple) else [syntax.unwrap(node)]


def _unpivoted(pivot: exp.Pivot, source: Source) -> str:
    if pivot.fields:
        entries, label, values = pivot.fields[0].expressions, pivot.fields[0].this.name, _members(pivot.expressions[0])
    else:
        into = pivot.args.get("into")
        entries, label = pivot.expressions, into.this.name if into else "name"
        values = into.expressions if into else [exp.column("value")]
    is_open = any(is_columns(node) or isinstance(node, exp.Star) for entry in entries for node in entry.walk())
    if is_open or len(entries) > _MOST_COLUMNS:
        raise Unparsable
    rows, start = _without(source.node, "pivots"), ""
    if not isinstance(source.node, exp.Table):  # So that the subquery is written, and checked, only once.
        start = f"WITH _wide AS (SELECT * FROM {rows}) "
        rows = f"_wide AS {identifier(source.alias)}" if source.alias else "_wide"
    kept, branches = _other_columns(source, entries), []
    for entry, alias in map(_unaliased, entries):
        name = alias or "_".join(column.name for column in entry.find_all(exp.Column, bfs=False))
        cells = list(map(_sql, _members(entry)))
        items = [*kept, f"{literal(name)} AS {identifier(label)}"]
        items += [f"{cell} AS {identifier(value.name)}" for cell, value in zip(cells, values, strict=True)]
        present = " AND ".join(f"{cell} IS NOT NULL" for cell in cells)
        where = "" if pivot.args.get("include_nulls") else f" WHERE {present}"
        branches.append(f"SELECT {', '.join(items)} FROM {rows}{where}")
    return start + " UNION ALL ".join(branches)


def _pivoted(pivot: exp.Pivot, source: Source) -> str:
    fields, measures = (pivot.fields, pivot.expressions) if pivot.fields else (pivot.expressions, pivot.args["using"])
    measures = measures or [syntax.parse("count(*)", "duckdb")]
    group = pivot.args.get("group")
    keys = list(map(_sql, group.expressions)) if group else _other_columns(source, [*fields, *measures])
    items = list(keys)
    for choices in product(*map(_choices, fields)):
        for measure, alias in map(_unaliased, measures):
            own = alias or (_sql(measure).replace("count(*)", "count_star()") if len(measures) > 1 else "")
            name = "_".join(filter(None, [*(choice.name for choice in choices), own])) or _sql(measure)
            items.append(f"{_filtered(measure, [choice.test for choice in choices])} AS {identifier(name)}")
        if len(items) > len(keys) + _MOST_COLUMNS:
            raise Unparsable
    rows = _without(source.node, "pivots")
    return f"SELECT {', '.join(items)} FROM {rows}" + (f" GROUP BY {', '.join(keys)}" if keys else "")


def _choices(field: Node) -> list[_Choice]:
    if not isinstance(field, exp.In) or not field.expressions:
        raise Unparsable
    choices = []
    for entry, alias in map(_unaliased, field.expressions):
        values = list(map(_value, _members(entry)))
        tests = (
            f"{_sql(subject)} IS NULL" if value is None else f"{_sql(subject)} = {literal(value)}"
            for subject, value in zip(_members(field.this), values, strict=True)
        )
        name = alias or "_".join("NULL" if value is None else value for value in values)
        choices.append(_Choice(name, " AND ".join(tests)))
    return choices


def _value(node: Node) -> str | None:
    """DuckDB compares a listed value as text, and takes a bare word for one."""
    if isinstance(node, exp.Literal | exp.Column):
        return node.name
    if isinstance(node, exp.Neg | exp.Boolean):
        return _sql(node).lower()
    if isinstance(node, exp.Null):
        return None
    raise Unparsable


def _filtered(measure: Node, tests: list[str]) -> str:
    """The measure with a FILTER on its aggregate. One that we do not know, such as first(), is the innermost call."""
    calls = [node for node in measure.walk() if syntax.is_aggregate(node)]
    if not calls and syntax.called(measure) and not any(map(syntax.called, measure.expressions)):
        calls = [measure]
    if not calls or measure.find(exp.Filter):
        raise Unparsable

    def add_filter(call: Node) -> Node:
        return exp.Filter(this=call, expression=exp.Where(this=syntax.parse(" AND ".join(tests), "duckdb")))

    return to_sql(measure, "duckdb", [Edit(call, add_filter) for call in calls if tests])
