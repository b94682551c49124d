"""sparse_labels: a label is written only on the first row of its group, as in a report or under merged cells."""

from collections.abc import Iterator

from sqlglot import exp

from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context
from tabulite_mcp.query.checks.facts import Facts
from tabulite_mcp.query.checks.findings import Finding, Hits, Outcome, Suspicion
from tabulite_mcp.query.checks.rows import paths, roles
from tabulite_mcp.query.checks.rows.inputs import column_of, key_uses, passed_on
from tabulite_mcp.query.checks.rows.remedies import read_instead, uses_rowid
from tabulite_mcp.reading.names import sql_name
from tabulite_mcp.specs.records import Column, Table

_LEADING_COLUMNS = 4
_LISTED = 300
_GROUP_NAMES = {"dept", "department", "division", "region", "category", "group", "team", "section", "state", "country"}


def sparse_labels(query: Context) -> Iterator[Outcome]:
    for how, node in key_uses(query):
        for ref in passed_on(query, node) if how != "distinct" else ():
            table, column = ref.source.table, column_of(ref)
            assert table
            sparse = _sparse_columns(query.facts, table) if _may_be_sparse(table, column) else []
            if any(other is column for other in sparse) and not _fills_down(query, column):
                yield from _suspicion(query, how, node, table, column, sparse)


def _may_be_sparse(table: Table, column: Column) -> bool:
    is_leading = column.index < min(_LEADING_COLUMNS, len(table.columns) - 1)
    return is_leading and column.values > 1 and column.nulls >= max(2, 0.3 * table.entry.row_count)


def _sparse_columns(facts: Facts, table: Table) -> list[Column]:
    """The leading columns that head groups. The outermost has each label once, and the first row has them all."""
    found: list[Column] = []
    for column in table.columns[:_LEADING_COLUMNS]:
        is_in_place = len(found) == column.index or not _GROUP_NAMES.isdisjoint(roles.words(column))
        if not (is_in_place and _may_be_sparse(table, column)) or roles.is_amount(column):
            continue
        field, outer = column.text_field, found[-1].text_field if found else "NULL"
        sql = (
            f"SELECT min(rowid) FILTER ({field} IS NOT NULL), count(DISTINCT {field}), "
            f"count(*) FILTER ({field} IS NULL AND {outer} IS NOT NULL) FROM {relation(table)}"
        )
        first, distinct, unheaded = facts.ask([table], sql)[0]
        if first == 0 and not unheaded and (found or distinct == column.values):
            found.append(column)
    has_details = found and any(column.nulls < found[-1].nulls / 2 for column in table.columns[found[-1].index + 1 :])
    return found if has_details else []


def _fills_down(query: Context, column: Column) -> bool:
    """Whether the query looks at the column across rows, and so seems to deal with the gaps."""
    inside = (node for window in query.find(exp.Window) for node in window.this.find_all(exp.Column))
    return uses_rowid(query) or any(column_of(ref) is column for node in inside for ref in passed_on(query, node))


def _suspicion(
    query: Context, how: str, node: Node, table: Table, column: Column, sparse: list[Column]
) -> Iterator[Suspicion]:
    field, name = column.text_field, column.sql_name
    followed = f"SELECT {field} AS label, lead({field}, 1, '') OVER (ORDER BY rowid) AS next FROM {relation(table)}"
    sql = f"SELECT DISTINCT label FROM ({followed}) WHERE label IS NOT NULL AND next IS NULL ORDER BY 1 LIMIT {_LISTED}"
    heads = [label for (label,) in query.facts.ask([table], sql) if "\0" not in label]
    is_plain = [(text.column, text.steps) for text in query.tracer.texts(node)] == [(column, ())]

    def is_affected(value: str) -> str:
        if how == "group":
            return f"{value} IS NULL" if is_plain else "1 = 1"
        tests = [f"{value} IN ({', '.join(map(literal, heads))})"] if is_plain and len(heads) < _LISTED else []
        if how == "filter" and isinstance(node.parent, exp.EQ | exp.In) and not isinstance(node.parent.parent, exp.Not):
            tests.append(query.probes.sql(node.parent))
        return " AND ".join(tests) or "1 = 1"

    def verdict(_: Hits) -> Finding:
        message = (
            f"{name} seems to be written only on the first row of each group (as for {examples(heads[:1])}): the "
            f"{column.nulls} rows below those have NULL, so this query misses them or groups them apart. Fill each gap "
            "with the nearest label above it first."
        )
        return Finding("sparse_labels", message)

    if heads and not query.probes.is_over_groups(node):
        starts = [path for path in paths.table_paths(query) if path.table.name == table.name]
        mend = [edit for path in starts for edit in read_instead(query, path, _filled(query, table, sparse))]
        # The other conditions may be meant for the rows below the label.
        yield Suspicion(
            node, None, is_affected, verdict, ignoring=lambda _: how != "group", topic=("sparse", table.name), mend=mend
        )


def _filled(query: Context, table: Table, sparse: list[Column]) -> str:
    """The table, with each gap in the sparse columns filled from above."""
    name, gaps = sql_name(table.name), [column.sql_name for column in sparse]
    if not query.is_sqlite:
        fills = ", ".join(f"last_value({gap} IGNORE NULLS) OVER (ORDER BY _place) AS {gap}" for gap in gaps)
        return (
            f"SELECT * EXCLUDE (_place) REPLACE ({fills}) FROM (SELECT *, row_number() OVER () AS _place FROM {name})"
        )
    nearest = "(SELECT {0} FROM {1} WHERE rowid <= _row.rowid AND {0} IS NOT NULL ORDER BY rowid DESC LIMIT 1) AS {0}"
    items = (nearest.format(item.sql_name, name) if item.sql_name in gaps else item.sql_name for item in table.columns)
    return f"SELECT {', '.join(items)} FROM {name} AS _row"
