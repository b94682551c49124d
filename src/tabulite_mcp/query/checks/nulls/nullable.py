"""Whether an expression can be NULL, as far as the profiles tell. NULLs made by an outer join are not counted."""

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Ref, Source
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.checks.context import Context, cast_of

_UNDEFINED_FOR_ONE_ROW = (
    "stddev", "stddev_samp", "variance", "var_samp", "corr", "regr_slope", "regr_intercept", "regr_r2",
)  # fmt: skip
_NEVER_NULL = {"count", "count_if", "total", "concat", "concat_ws", "typeof", "row_number", "rank", "dense_rank"}


def is_optional(source: Source) -> bool:
    """Whether an outer join may fill the source's columns with NULL."""
    sources = source.owner.sources
    later = sources[sources.index(source) + 1 :]
    is_left_joined = bool(source.join and source.join.side in ("LEFT", "FULL"))
    return is_left_joined or any(other.join and other.join.side in ("RIGHT", "FULL") for other in later)


def has_blanks(query: Context, node: Node) -> bool:
    """Whether an empty cell can make `node` NULL."""
    return _Nullable(query, only_blanks=True).of(node)


def may_be_null(query: Context, node: Node) -> bool:
    """Whether an empty cell can, or a value that a cast skips, a CASE with no ELSE, a LAG or a division by zero."""
    return _Nullable(query, only_blanks=False).of(node)


class _Nullable:
    def __init__(self, query: Context, only_blanks: bool) -> None:
        self._query, self._only_blanks = query, only_blanks
        self._known: dict[int, bool] = {}

    def of(self, node: Node) -> bool:
        node = self._query.analysis.resolved(node)
        if id(node) not in self._known:
            self._known[id(node)] = self._passes_null(node) or (not self._only_blanks and self._makes_null(node))
        return self._known[id(node)]

    def _passes_null(self, node: Node) -> bool:
        query, name = self._query, syntax.called(node)
        if isinstance(ref := query.analysis.target(node), Ref):
            if ref.index == ROWID or (self._only_blanks and is_optional(ref.source)):
                return False
            if table := ref.source.table:
                return table.columns[ref.index].nulls > 0
        if name in _NEVER_NULL or isinstance(node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ | exp.Exists):
            return False
        if name in ("coalesce", "ifnull"):
            return all(map(self.of, node.expressions))
        if name in ("iif", "if") or isinstance(
            node, exp.Column | exp.Query | exp.Case | exp.If | exp.Window | exp.Filter
        ):
            return any(map(self.of, query.tracer.alternatives(node)))
        if isinstance(node, exp.In):
            return self.of(node.this)
        return any(map(self.of, node.iter_expressions()))

    def _makes_null(self, node: Node) -> bool:
        query, name = self._query, syntax.called(node)
        if query.rules.is_server and (cast_of(node) or isinstance(node, exp.TryCast)):
            return True
        if cast := cast_of(node):
            return any(query.facts.unread(text, [cast])[0] for text in query.tracer.texts(node.expressions[0]))
        if isinstance(node, exp.Div):  # On a server, division by zero is an error.
            return not query.rules.is_server and self._may_be_zero(node.expression)
        if isinstance(node, exp.Case):
            return not node.args.get("default")
        if isinstance(node, exp.Filter):
            return syntax.called(node.this) not in _NEVER_NULL
        if name in ("lag", "lead"):
            return len(node.expressions) < 3
        return name in ("nullif", *_UNDEFINED_FOR_ONE_ROW) or isinstance(node, exp.Null)

    def _may_be_zero(self, divisor: Node) -> bool:
        node = self._query.tracer.definition(divisor)
        if syntax.number_value(node) or (syntax.called(node) == "count" and node.find(exp.Star)):
            return False
        if cast_of(node) or syntax.called(node) in ("sum", "avg"):
            return self._may_be_zero(syntax.arguments(node)[0])
        texts = self._query.tracer.texts(node)
        return not texts or any((text.column.low or 0) <= 0 for text in texts)
