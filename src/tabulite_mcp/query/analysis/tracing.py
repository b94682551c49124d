"""Following an expression through aliases, subqueries and CTEs to the stored text behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from tabulite_mcp.common.sqltext import duckdb_ascii_case, literal
from tabulite_mcp.database.sqlite.functions import duckdb_fold
from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Analysis, Ref
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.specs.records import Column, Table

Step = tuple[str, tuple[str | int, ...]]  # A text function, and its arguments after the first.

# Functions that become a `Step`, if their other arguments are literals.
_CLEANERS = {"trim", "ltrim", "rtrim", "lower", "upper", "fold", "replace", "nullif", "substr", "substring"}
# Functions that pass on a value of their first argument, or of any argument, unchanged.
_FIRST_ARGUMENT = {"nullif", "lag", "lead", "first_value", "last_value", "nth_value", "any_value", "list"}
_ANY_ARGUMENT = {"coalesce", "ifnull", "min", "max"}


class FileColumn(Column):
    """A column that is read in place, in a file or on a server. Its profile is made when a check first looks at it."""

    is_typed = False  # Whether it has a type of its own, as in Parquet, and so no stored text to trace.
    declared_type = ""  # As a server writes it.
    is_used = False  # Whether the query takes values from it. The type of any other is judged by its first rows.


@dataclass(frozen=True, eq=False)
class Text:
    """A stored column, and the text functions applied to it: `lower(trim(city))` has the steps trim, then lower."""

    table: Table
    column: Column
    steps: tuple[Step, ...] = ()
    dialect: str = "sqlite"

    @property
    def key(self) -> tuple[str, int, tuple[Step, ...]]:
        return self.table.entry.id, self.column.index, self.steps

    @property
    def keeps_meaning(self) -> bool:
        """Whether the column's profile still describes the values after the steps.

        It does not after substr(), nor after replace() unless the column holds numbers, as in replace(price, '$', '').
        """
        return all(
            name not in ("substr", "substring") and (name != "replace" or self.is_number) for name, _ in self.steps
        )

    @property
    def is_number(self) -> bool:
        return any(cast.is_number for cast in self.column.casts)

    @property
    def is_date(self) -> bool:
        return any(cast.is_date for cast in self.column.casts)

    def then(self, name: str, *arguments: str | int) -> "Text":
        return replace(self, steps=(*self.steps, (name, arguments)))

    def sql(self, column: str) -> str:
        """These values in the query's own dialect, given the stored column's SQL."""
        for name, arguments in self.steps:
            column = f"{name}({', '.join([column, *map(_written, arguments)])})"
        return column

    def duckdb(self) -> str:
        """DuckDB SQL for these values over the columnar copy, with each step behaving as in the query's dialect."""
        sql = self.column.text_field
        for name, arguments in self.steps:
            rest = list(map(_written, arguments))
            if name == "fold":
                sql = duckdb_fold(sql)
            elif name in ("lower", "upper") and self.dialect == "sqlite" and not self.column.ascii:
                sql = duckdb_ascii_case(name, sql)
            elif name.endswith("trim") and self.dialect == "sqlite" and not rest:
                sql = f"{name}({sql}, ' ')"
            else:
                sql = f"{name}({', '.join([sql, *rest])})"
        return sql


def _written(argument: str | int) -> str:
    return literal(argument) if isinstance(argument, str) else str(argument)


class Tracer:
    """Answers where the values of an expression come from."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._texts: dict[int, list[Text]] = {}

    def behind(self, node: Node) -> list[Node]:
        """Look one level into a subquery or CTE: for `x` in `SELECT x FROM (SELECT a + 1 AS x …)`, gives [a + 1].

        A UNION gives one expression per branch. `node` may also be a scalar subquery. Anything else gives [].
        """
        target = self._analysis.target(node)
        query, index = (target.source.query, target.index) if isinstance(target, Ref) else (None, 0)
        if isinstance(node, exp.Subquery):
            query = self._analysis.query(node)
        branches = query.branches if query else []
        return [branch.outputs[index].node for branch in branches if index < len(branch.outputs)]

    def definition(self, node: Node) -> Node:
        """Follow aliases and subquery columns to the expression that defines `node`, without any OVER or FILTER.

        Stops at a column of a UNION, which has several definitions.
        """
        node = self._analysis.resolved(node)
        if isinstance(node, exp.Window | exp.Filter):
            return self.definition(node.this)
        behind = self.behind(node)
        return self.definition(behind[0]) if len(behind) == 1 else node

    def alternatives(self, node: Node) -> list[Node]:
        """The expressions whose value `node` may pass on unchanged: [a, b] for `coalesce(a, b)`, but [] for `a + b`."""
        name = syntax.called(node)
        if isinstance(node, exp.Case):
            results = [branch.args["true"] for branch in node.args["ifs"]]
            return [*results, default] if (default := node.args.get("default")) else results
        if isinstance(node, exp.If):
            return [node.args[key] for key in ("true", "false") if node.args.get(key)]
        if isinstance(node, exp.Window | exp.Filter | exp.Collate | exp.Pos):
            return [node.this]
        if name == "unnest" and node.expressions and isinstance(node.expressions[0], exp.Array):
            return list(node.expressions[0].expressions)
        if name in _ANY_ARGUMENT or name in _FIRST_ARGUMENT or name in ("iif", "if"):
            arguments = syntax.arguments(node)
            return arguments if name in _ANY_ARGUMENT else arguments[:1] if name in _FIRST_ARGUMENT else arguments[1:]
        return self.behind(node)

    def texts(self, node: Node) -> list[Text]:
        """The stored columns whose text `node` may yield: both columns for `coalesce(a, trim(b))`, none for `a + b`."""
        node = self._analysis.resolved(node)
        if id(node) not in self._texts:
            self._texts[id(node)] = list({text.key: text for text in self._trace(node)}.values())
        return self._texts[id(node)]

    def mark_used_columns(self) -> None:
        """Set `is_used` on each column of a file that the query names."""
        for node in self._analysis.tree.find_all(exp.Column):
            for text in self.texts(node):
                if isinstance(text.column, FileColumn):
                    text.column.is_used = True

    def may_yield(self, node: Node, text: Text) -> bool:
        return any(other.key == text.key for other in self.texts(node))

    def trails(self, node: Node, text: Text) -> Iterator[tuple[Node, ...]]:
        """Each chain of column references by which the stored column of `text` gets into `node`, innermost first."""
        node = self._analysis.resolved(node)
        if not any(other.column is text.column for other in self.texts(node)):
            return
        target = self._analysis.target(node)
        if isinstance(target, Ref) and target.source.table:
            yield (node,)
            return
        operand = [node.this] if isinstance(node, exp.Cast | exp.Trim) else node.expressions[:1]
        for option in self.alternatives(node) or operand:
            for trail in self.trails(option, text):
                yield (*trail, node) if isinstance(node, exp.Column | exp.Subquery) else trail

    def _trace(self, node: Node) -> list[Text]:
        target = self._analysis.target(node)
        if isinstance(target, Ref) and (table := target.source.table):
            column = table.columns[target.index]
            if target.index == ROWID or (isinstance(column, FileColumn) and column.is_typed):
                return []
            return [Text(table, column, (), self._analysis.dialect)]
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES):
            return self.texts(node.this)
        if isinstance(node, exp.Trim) and not (node.expression or node.args.get("position")):  # A server's trim().
            return [text.then("trim") for text in self.texts(node.this)]
        if (name := syntax.called(node)) in _CLEANERS and node.expressions:
            first, *rest = node.expressions
            read = syntax.number_value if name.startswith("substr") else syntax.string_value
            given = [value for value in map(read, rest) if isinstance(value, str | int)]
            if len(given) == len(rest):
                return [text.then(name, *given) for text in self.texts(first)]
        return [text for option in self.alternatives(node) for text in self.texts(option)]
