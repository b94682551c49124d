"""Resolving each name in a query to a column of a source, by SQLite's rules."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from tabulite_mcp.common.sqltext import fold_name
from tabulite_mcp.database.sqlite.guarded import NO_PARAMETERS, Parameters
from tabulite_mcp.query.analysis.dialects import RULES
from tabulite_mcp.query.analysis.syntax import (
    Node,
    called,
    is_aggregate,
    number_value,
    own_nodes,
    parse,
    unwrap,
    window_of,
    with_values,
)
from tabulite_mcp.specs.records import Table

ROWID = -1  # The `Ref.index` of a table's implicit rowid column.


@dataclass(eq=False)
class Source:
    """One item of a FROM clause: an imported table (`table`), or a subquery or CTE (`query`).

    Both are None for VALUES, a table function or a table without a profile.
    """

    node: Node
    alias: str
    owner: "Select"
    join: exp.Join | None
    table: Table | None = None
    query: "Query | None" = None
    stored_name: str | None = None  # The folded name of the database's table or view, if the item is one.
    names: list[str] = field(default_factory=list)  # Of its columns, in order.
    has_all_names: bool = False  # Whether `names` is known to be complete.
    using: list[tuple[Node, Node]] = field(default_factory=list)  # The column pairs of a USING or NATURAL join.
    merged: set[int] = field(default_factory=set)  # Positions of its columns in `using`, which a bare `*` skips.

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, by case-folded name. If a name repeats, the first column wins."""
        return {fold_name(name): index for index, name in reversed(list(enumerate(self.names)))}


@dataclass(frozen=True)
class Ref:
    """One column of a source, by position."""

    source: Source
    index: int


@dataclass(eq=False)
class Output:
    """One result column of a SELECT. A `*` is expanded to one `Output` per column."""

    name: str
    node: Node
    is_named: bool  # Whether its name comes from AS or from `*`. ORDER BY prefers such names to source columns.


@dataclass(eq=False)
class Select:
    """One SELECT, with its names resolved. In `groups` and `orders`, a position such as 2 becomes that output."""

    node: Node
    parent: "Select | None"  # The enclosing SELECT, whose columns a correlated subquery may use.
    sources: list[Source] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    groups: list[Node] = field(default_factory=list)
    orders: list[tuple[exp.Ordered, Node]] = field(default_factory=list)
    aliases: dict[str, Node] = field(default_factory=dict)

    @cached_property
    def aggregates(self) -> list[Node]:
        """Its calls of aggregate functions, over groups or windows."""
        return [node for node in own_nodes(self.node) if is_aggregate(node)]

    @property
    def is_grouped(self) -> bool:
        return bool(self.node.args.get("group")) or any(not window_of(call) for call in self.aggregates)

    @property
    def branches(self) -> "list[Select]":
        return [self]


@dataclass(eq=False)
class Compound:
    """A UNION, INTERSECT or EXCEPT. `orders` pairs each ORDER BY term with its output's index, or None if unknown."""

    node: exp.SetOperation
    left: "Query"
    right: "Query"
    orders: list[tuple[exp.Ordered, int | None]] = field(default_factory=list)

    @property
    def outputs(self) -> list[Output]:
        return self.left.outputs

    @property
    def branches(self) -> list[Select]:
        return [*self.left.branches, *self.right.branches]


Query = Select | Compound


@dataclass(eq=False)
class _Cte:
    node: exp.CTE
    visible: "dict[str, _Cte]"  # The CTEs that its body may refer to.
    parent: Select | None
    query: Query | None = None
    is_open: bool = False  # True while its body is being bound, so that a reference to itself is recognised.


class Analysis:
    """A parsed query, with its names resolved. The constructor raises `Unparsable` if sqlglot cannot read the SQL."""

    def __init__(
        self,
        sql: str,
        dialect: str,
        find_table: Callable[..., Table | None],
        parameters: Parameters = NO_PARAMETERS,
        tree: Node | None = None,
    ) -> None:
        """With a `tree`, that is bound and `sql` is not parsed.

        `find_table` is given a table's name; or for a server, each part of the name as it is written.
        """
        self.parameters = parameters
        self.sql, self.dialect, self._find_table = sql, dialect, find_table
        self.rules = RULES[dialect]
        self.tree = tree or with_values(parse(sql, dialect), parameters, self.rules.is_server)
        self.selects: list[Select] = []
        # Keyed by id(node): sqlglot compares nodes by value, and `x` may mean different columns in two places.
        self._targets: dict[int, Ref | Node] = {}
        self._queries: dict[int, Query] = {}
        self.root = self._bind(self.tree, None, {})

    @property
    def sources(self) -> list[Source]:
        return [source for select in self.selects for source in select.sources]

    def target(self, column: Node) -> Ref | Node | None:
        """What a column node names: a source's column, or the expression behind an alias."""
        return self._targets.get(id(column))

    def query(self, node: Node) -> Query | None:
        """The bound query for a subquery node, ignoring any parentheses around it."""
        while isinstance(node, exp.Subquery | exp.Paren):
            node = node.this
        return self._queries.get(id(node))

    def resolved(self, node: Node) -> Node:
        """`node` without parentheses, and with an alias replaced by its expression."""
        node = unwrap(node)
        target = self.target(node)
        return self.resolved(target) if isinstance(target, Node) else node

    def refs(self, root: Node) -> list[Ref]:
        """Every source column that an expression uses, in nested queries too."""
        targets = (self.target(node) for node in root.find_all(exp.Column))
        return [ref for item in targets if item for ref in ([item] if isinstance(item, Ref) else self.refs(item))]

    def _bind(self, node: Node, parent: Select | None, ctes: dict[str, _Cte]) -> Query | None:
        if with_clause := node.args.get("with_"):
            ctes = dict(ctes)
            ctes.update({fold_name(cte.alias): _Cte(cte, ctes, parent) for cte in with_clause.expressions})
        query: Query | None = None
        if isinstance(node, exp.Subquery | exp.Paren):
            return self._bind(node.this, parent, ctes)
        if isinstance(node, exp.Select):
            query = self._bind_select(node, parent, ctes)
        elif isinstance(node, exp.SetOperation):
            left, right = self._bind(node.this, parent, ctes), self._bind(node.expression, parent, ctes)
            if left and right:
                query = Compound(node, left, right)
                query.orders = [(term, _position(term.this, query.branches)) for term in _order_terms(node)]
        elif isinstance(node, exp.Pivot | exp.Summarize | exp.Describe):
            self._bind_reshaping(node, parent, ctes)
        if query:
            self._queries[id(node)] = query
        return query

    def _bind_reshaping(self, node: Node, parent: Select | None, ctes: dict[str, _Cte]) -> None:
        """Bind the input of DuckDB's PIVOT, SUMMARIZE or DESCRIBE. Their output columns stay unknown.

        The `outputs` of a SUMMARIZE are the columns that it describes.
        """
        select = Select(node, parent)
        self.selects.append(select)
        self._add_source(select, node.this, None, ctes)
        if isinstance(node, exp.Summarize):
            select.outputs = self._expand(select, exp.Star())
        for part in node.iter_expressions():
            if part.arg_key not in ("this", "with_"):
                self._bind_names(part, select, ctes)

    def _bind_select(self, node: exp.Select, parent: Select | None, ctes: dict[str, _Cte]) -> Select:
        select = Select(node, parent)
        self.selects.append(select)
        if from_clause := node.args.get("from_"):
            if joins := from_clause.this.args.get("joins"):  # Where the parser puts them in a query that starts FROM.
                from_clause.this.set("joins", None)
                node.set("joins", [*joins, *(node.args.get("joins") or [])])
            self._add_source(select, from_clause.this, None, ctes)
        self._add_joins(select, node, ctes)
        for item in node.expressions:
            if item.is_star and isinstance(item, exp.Star | exp.Column):
                select.outputs += self._expand(select, item)
                continue
            self._bind_names(item, select, ctes)
            name = item.alias or (unwrap(item).name if isinstance(unwrap(item), exp.Column) else "")
            select.outputs.append(Output(name, unwrap(item), bool(item.alias)))
            if self.dialect == "duckdb" and item.alias:  # DuckDB lets later items of the list use this alias.
                select.aliases.setdefault(fold_name(name), unwrap(item))
        select.aliases = {fold_name(out.name): out.node for out in reversed(select.outputs) if out.is_named}

        conditions = [source.join.args.get("on") for source in select.sources if source.join]
        clauses = [node.args.get(key) for key in ("where", "group", "having", "qualify", "order", "limit")]
        for clause in [*conditions, *clauses, *(node.args.get("windows") or [])]:
            if clause:
                self._bind_names(clause, select, ctes)
        if group := node.args.get("group"):
            plain = [out.node for out in select.outputs if not any(map(is_aggregate, own_nodes(out.node)))]
            select.groups = plain if group.args.get("all") else [_numbered(term, select) for term in group.expressions]
        for term in _order_terms(node):
            bare = unwrap(term.this.this if isinstance(term.this, exp.Collate) else term.this)
            if isinstance(bare, exp.Column) and not bare.table and fold_name(bare.name) in select.aliases:
                self._targets[id(bare)] = select.aliases[fold_name(bare.name)]
            if isinstance(bare, exp.Var) and bare.name.upper() == "ALL":
                select.orders += [(term, out.node) for out in select.outputs]
            else:
                select.orders.append((term, _numbered(term.this, select)))
        return select

    def _add_source(self, select: Select, node: Node, join: exp.Join | None, ctes: dict[str, _Cte]) -> None:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not node.alias:
            node = node.this  # A join in parentheses.
        source = Source(node, fold_name(node.alias_or_name), select, join)
        renames = node.alias_column_names
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            cte = None if node.db else ctes.get(fold_name(node.name))
            if cte and cte.is_open and self.dialect != "sqlite" and not isinstance(cte.node.this, exp.Union):
                cte = None  # Outside SQLite, the inner `t` of `WITH t AS (SELECT * FROM t)` is the real table.
            if cte and not cte.is_open:
                cte.is_open = True
                cte.query = cte.query or self._bind(cte.node.this, cte.parent, cte.visible)
                cte.is_open = False
                source.query, renames = cte.query, renames or cte.node.alias_column_names
            elif not cte:
                parts = [part.sql(self.dialect) for part in node.parts] if self.rules.is_server else [node.name]
                source.table, source.stored_name = self._find_table(*parts), fold_name(node.name)
        elif isinstance(node, exp.Query):
            source.query = self._bind(node, select.parent, ctes)
        else:
            self._bind_names(node, select, ctes)
        if source.table:
            source.names = [column.name for column in source.table.columns]
        elif source.query:
            source.names = [output.name for output in source.query.outputs]
        elif self.dialect == "sqlite":
            source.names = _built_in_names(node)
        source.has_all_names = bool(source.table or source.query or (source.names and isinstance(node, exp.Values)))
        source.names[: len(renames)] = renames
        if join:
            self._merge_columns(select, source, join)
        select.sources.append(source)
        for pivot in node.args.get("pivots") or []:
            self._bind_names(pivot, select, ctes)
        if not isinstance(node, exp.Select):
            self._add_joins(select, node, ctes)

    def _add_joins(self, select: Select, holder: Node, ctes: dict[str, _Cte]) -> None:
        for join in holder.args.get("joins") or []:
            self._add_source(select, join.this, join, ctes)

    def _merge_columns(self, select: Select, source: Source, join: exp.Join) -> None:
        """Record the columns that a USING or NATURAL join shares between `source` and the sources before it."""
        shared = source.names if join.method == "NATURAL" else [name.name for name in join.args.get("using") or []]
        for name in map(fold_name, shared):
            earlier = next((other for other in select.sources if name in other.positions), None)
            if earlier and name in source.positions:
                source.merged.add(source.positions[name])
                left, right = (self._column(Ref(side, side.positions[name])) for side in (earlier, source))
                source.using.append((left, right))

    def _column(self, ref: Ref) -> Node:
        """Make a node for a column that `*` or USING implies. The caller must keep it, or its id() may be reused."""
        node = exp.column(ref.source.names[ref.index], table=ref.source.node.alias_or_name or None)
        self._targets[id(node)] = ref
        return node

    def _expand(self, select: Select, item: Node) -> list[Output]:
        """The outputs that `*` or `t.*` stands for, after DuckDB's EXCLUDE, REPLACE and RENAME."""
        qualifier = fold_name(item.table) if isinstance(item, exp.Column) else None
        star = item.this if isinstance(item, exp.Column) else item
        excluded = {fold_name(column.name) for column in star.args.get("except_") or []}
        replaced = {fold_name(alias.alias): alias.this for alias in star.args.get("replace") or []}
        renamed = {fold_name(alias.this.name): alias.alias for alias in star.args.get("rename") or []}
        for node in replaced.values():
            self._bind_names(node, select, {})
        return [
            Output(
                renamed.get(fold_name(name), name),
                replaced.get(fold_name(name)) or self._column(Ref(source, index)),
                True,
            )
            for source in select.sources
            if qualifier in (None, source.alias)
            for index, name in enumerate(source.names)
            if (qualifier or index not in source.merged) and fold_name(name) not in excluded
        ]

    def _bind_names(self, root: Node, select: Select, ctes: dict[str, _Cte]) -> None:
        for node in root.walk(prune=lambda node: isinstance(node, exp.Query)):
            if isinstance(node, exp.Query):
                self._bind(node, select, ctes)
            elif isinstance(node, exp.Column) and (target := _look_up(node, select)):
                self._targets[id(node)] = target


def _built_in_names(node: Node) -> list[str]:
    """The names that SQLite gives the columns of VALUES and of its table functions, less hidden ones."""
    if isinstance(node, exp.Values):
        return [f"column{number + 1}" for number in range(len(node.expressions[0].expressions))]
    is_json = isinstance(node, exp.Table) and node.this and called(node.this) in ("json_each", "json_tree")
    return ["key", "value", "type", "atom", "id", "parent", "fullkey", "path"] if is_json else []


def _look_up(column: exp.Column, select: Select | None) -> Ref | Node | None:
    """Resolve a name: first among this SELECT's sources, then its aliases, then in each enclosing SELECT."""
    name, qualifier = fold_name(column.name), fold_name(column.table)
    while select:
        sources = [source for source in select.sources if qualifier in ("", source.alias)]
        for source in sources:
            if name in source.positions:
                return Ref(source, source.positions[name])
        if not all(source.has_all_names for source in sources):
            return None  # The name may belong to the source whose columns we do not know.
        if name in ("rowid", "oid", "_rowid_") and sources:
            return Ref(sources[0], ROWID) if len(sources) == 1 and sources[0].table else None
        if not qualifier and name in select.aliases:
            return select.aliases[name]
        select = select.parent
    return None


def _order_terms(node: Node) -> list[exp.Ordered]:
    return list(order.expressions) if (order := node.args.get("order")) else []


def _numbered(term: Node, select: Select) -> Node:
    """`ORDER BY 2` and `GROUP BY 2` mean the second output."""
    number = number_value(term)
    return select.outputs[number - 1].node if isinstance(number, int) and 0 < number <= len(select.outputs) else term


def _position(term: Node, branches: list[Select]) -> int | None:
    """Which output a compound's ORDER BY term means."""
    term = unwrap(term)
    if isinstance(number := number_value(term), int):
        return number - 1
    if not isinstance(term, exp.Column) or term.table:
        return None
    outputs = list(enumerate(branches[0].outputs))
    same = [(not out.is_named, index) for index, out in outputs if fold_name(out.name) == fold_name(term.name)]
    return min(same)[1] if same else None
