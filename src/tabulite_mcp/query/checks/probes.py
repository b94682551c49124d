"""Asking the query's own engine about the rows that one of its SELECTs works on.

A probe is SQL in the caller's dialect, written from the caller's own FROM, WHERE and CTEs. It thus selects exactly what
the query did, on any engine.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name, identifier
from tabulite_mcp.database.session import Session
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Ref, Select, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.writing import Edit, to_sql, verbatim, written_as
from tabulite_mcp.query.engines.base import Engine, Statement, first_rows

_MOST_ROWS = 2000
_VOLATILE = re.compile(r"\b(?:now|today|random|current_\w+)\b", re.IGNORECASE)


class Probes:
    def __init__(self, session: Session, engine: Engine, statement: Statement, is_immutable: bool) -> None:
        """`is_immutable` says that the statement reads only imported tables, so that answers can be remembered."""
        assert statement.analysis
        self._session, self._engine, self._statement, self._is_immutable = session, engine, statement, is_immutable
        self._analysis = statement.analysis
        self._selects = {id(select.node): select for select in self._analysis.selects}
        self._added: dict[Select, dict[str, str]] = {}  # The columns that we add to subqueries: by SQL, their names.
        self._numbers = count(1)
        self._answers: dict[str, list[Sequence[Any]]] = {}  # Those that are good for this statement only.

    def select_of(self, node: Node) -> Select | None:
        """The SELECT in which `node` stands."""
        for holder in lineage(node):
            if holder is not node and id(holder) in self._selects:
                return self._selects[id(holder)]
        target = self._analysis.target(node)  # A column that `*` or USING implies.
        return target.source.owner if isinstance(target, Ref) else None

    def sql(self, node: Node, edits: Iterable[Edit] = ()) -> str:
        """An expression with its SELECT's aliases written out, so that it is valid without the select list."""
        edits = list(edits)
        for column in syntax.own_nodes(node):
            if isinstance(meaning := self._analysis.target(column), Node):
                edits.append(written_as(column, f"({self.sql(meaning)})"))
        return to_sql(node, self._analysis.dialect, edits)

    def as_example(self, sql: str) -> str:
        """A value in a form of which `min` can pick one. PostgreSQL has no least boolean or uuid."""
        return f"CAST({sql} AS VARCHAR)" if self._analysis.rules.is_server else sql

    def correlated_keys(self, select: Select) -> list[Node]:
        """`b.year`, for a subquery with `WHERE b.year = a.year`, which takes one year at a time."""
        tests = (test for test in syntax.conjuncts(select.node.args.get("where")) if self.is_correlated(test, select))
        sides = (side for test in tests if isinstance(test, exp.EQ) for side in (test.this, test.expression))
        return [side for side in sides if not self.is_correlated(side, select)]

    def conditions(self, select: Select) -> list[Node]:
        """The parts of the WHERE, less any that depend on an enclosing query's row."""
        return [
            part for part in syntax.conjuncts(select.node.args.get("where")) if not self.is_correlated(part, select)
        ]

    def is_over_groups(self, node: Node) -> bool:
        """Whether an expression holds an aggregate or a window, and so has no value in a single row."""
        return any(
            isinstance(part, exp.Window)
            or syntax.is_aggregate(part)
            or (isinstance(meaning := self._analysis.target(part), Node) and self.is_over_groups(meaning))
            for part in (() if isinstance(node, exp.Query) else syntax.own_nodes(node))
        )

    def is_correlated(self, node: Node, select: Select) -> bool:
        """Whether `node`, within `select`, uses a column of a SELECT around that."""
        outer, enclosing = select.parent, []
        while outer:
            enclosing.append(outer)
            outer = outer.parent
        return bool(enclosing) and any(ref.source.owner in enclosing for ref in self._analysis.refs(node))

    def rows(self, select: Select, where: Iterable[str] | None = None, only: Source | None = None) -> str:
        """`FROM … WHERE …` for the rows of a SELECT before grouping.

        `where` takes the place of its own conditions. With `only`, that one source is read, without the joins.
        """
        tests = list(map(self.sql, self.conditions(select)) if where is None else where)
        dialect, edits = self._analysis.dialect, list(self._inlined(select))
        if only or not isinstance(select.node, exp.Select):
            parts = ["FROM", to_sql((only or select.sources[0]).node, dialect, edits)]
        else:
            clauses = [select.node.args.get("from_"), *(select.node.args.get("joins") or [])]
            parts = [self.sql(clause, edits) for clause in clauses if clause]
        return " ".join(parts) + (f" WHERE {' AND '.join(f'({test})' for test in tests)}" if tests else "")

    def groups(self, select: Select) -> str:
        """The SELECT's `GROUP BY …`, or nothing."""
        keys = [self.sql(key) for key in select.groups if self._analysis.refs(key)]
        return f"GROUP BY {', '.join(keys)}" if keys else ""

    def add_column(self, select: Select, sql: str) -> str:
        """Have a subquery also give the value of `sql`, in all probes from now on. Returns that column's name."""
        added = self._added.setdefault(select, {})
        if sql not in added:
            added[sql] = f"_probe{next(self._numbers)}"
        return added[sql]

    def carry(self, source: Source, sql: str) -> str:
        """`sql` is valid inside the subquery `source`. Returns SQL for the same value in the SELECT around it."""
        assert isinstance(source.query, Select)
        name = self.add_column(source.query, sql)
        return f"{identifier(source.node.alias_or_name)}.{name}" if source.alias else name

    def can_carry(self, source: Source) -> bool:
        """Whether a column can be added to the subquery `source` without changing its rows."""
        inner = source.query
        if not isinstance(inner, Select) or source.node.args.get("pivots"):
            return False
        shadows_table = isinstance(source.node, exp.Table) and any(
            fold_name(own.node.name) == fold_name(source.node.name) for own in inner.sources
        )
        return not (shadows_table or inner.node.args.get("distinct")) and isinstance(source.owner.node, exp.Select)

    def whole(self, select: Select, edits: Iterable[Edit] = ()) -> str:
        """The entire SELECT, with the columns that were added to it."""
        added = [verbatim(f"{sql} AS {name}") for sql, name in self._added.get(select, {}).items()]

        def widen(node: Node) -> Node:
            node.set("expressions", [*node.expressions, *added])
            return node

        return to_sql(select.node, self._analysis.dialect, [*self._inlined(select), Edit(select.node, widen), *edits])

    def _inlined(self, select: Select) -> Iterator[Edit]:
        """Edits that put each widened subquery or CTE in the place of its source."""
        for source in select.sources:
            if isinstance(source.query, Select) and source.query in self._added and self.can_carry(source):
                sql = self.whole(source.query)
                if source.names != [output.name for output in source.query.outputs]:  # As in `WITH t(a, b) AS`.
                    names = ", ".join([*map(identifier, source.names), *self._added[source.query].values()])
                    sql = f"WITH _renamed({names}) AS ({sql}) SELECT * FROM _renamed"
                alias = f" AS {identifier(source.node.alias_or_name)}" if source.alias else ""
                yield written_as(source.node, f"({sql}){alias}")

    def ask(self, select: Select, sql: str) -> list[Sequence[Any]]:
        """The first rows of `sql`, a SELECT with no WITH of its own, which sees the CTEs that `select` sees."""
        sql, tables = self._with_clause(select) + sql, self._statement.tables
        if not (tables and self._is_immutable) or self._statement.parameters or _VOLATILE.search(sql):
            if sql not in self._answers:
                self._answers[sql] = self._run(sql)
            return self._answers[sql]
        question = f"{self._engine.dialect} {[(table.name, table.entry.id) for table in tables]} {sql}"
        rows: list[Sequence[Any]] = self._session.fact(tables[0], question, lambda: self._run(sql), keep=False)
        return rows

    def _run(self, sql: str) -> list[Sequence[Any]]:
        engine = self._engine
        analysis = Analysis(sql, engine.dialect, engine.profile)
        used = {node.name for node in analysis.tree.find_all(exp.Placeholder)}  # DuckDB refuses any others.
        parameters = {name: value for name, value in self._statement.parameters.items() if name in used}
        engine.judge(sql, parameters)
        statement = Statement(sql, parameters, analysis, self._statement.tables, _MOST_ROWS)
        return engine.run(statement, first_rows(_MOST_ROWS)).value

    def _with_clause(self, select: Select) -> str:
        holders = list(lineage(select.node))
        visible: list[Node] = []
        is_recursive = False
        for clause in filter(None, (holder.args.get("with_") for holder in reversed(holders))):
            is_recursive |= bool(clause.args.get("recursive"))
            for cte in clause.expressions:
                is_own = any(holder is cte for holder in holders)
                if is_own and self._analysis.dialect != "sqlite" and not clause.args.get("recursive"):
                    break  # Outside SQLite, a CTE sees only those before it.
                visible.append(cte)
        written = ", ".join(to_sql(cte, self._analysis.dialect) for cte in visible)
        return f"WITH {'RECURSIVE ' * is_recursive}{written} " if visible else ""


def lineage(node: Node | None) -> Iterator[Node]:
    """`node`, its parent, and so on up."""
    while node is not None:
        yield node
        node = node.parent
