"""Splitting an expression that DuckDB cannot compute into operands that it can, and the rest, which SQLite computes.

SQLite applies a template to each row of the result (see `finishing`), or to each distinct set of operands (see
`lookups`). No template holds a comparison, so it does not matter that the operands lose their affinity.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import ROWID, Analysis, Ref
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.offload import oracle, predicates
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.operators import ARITHMETIC
from tabulite_mcp.query.offload.relations import require_only
from tabulite_mcp.query.offload.values import Unsupported, Value

_ARROWS: dict[type, str] = {exp.JSONExtract: "->", exp.JSONExtractScalar: "->>"}
_OPERATORS = ARITHMETIC | _ARROWS | {exp.DPipe: "||", exp.Glob: "GLOB", exp.RegexpLike: "REGEXP"}
_CLOCKS = {exp.CurrentDate: "CURRENT_DATE", exp.CurrentTime: "CURRENT_TIME", exp.CurrentTimestamp: "CURRENT_TIMESTAMP"}
_CASTS = {"TEXT": ("text", "varchar"), "REAL": ("float", "double"), "INTEGER": ("int", "bigint")}
_JSON_READERS = {"json_extract", "json_valid", "json_type", "json_array_length"}
_ROUNDING = {"round", "floor", "ceil", "ceiling", "trunc", "count", "printf", "format", "date", "time", "datetime"}
_CHOOSING = {"coalesce", "ifnull", "iif"}


@dataclass(frozen=True)
class Template:
    sql: str  # SQLite's, with a `?` for each operand.
    operands: list[Value]


class Splitter:
    def __init__(self, analysis: Analysis, translate: Callable[[Node], Value]) -> None:
        self._analysis, self._translate = analysis, translate

    def split(self, node: Node, shows_digits: bool = False) -> Template:
        """`shows_digits` says that the value of `node` ends up in text, with all its digits."""
        form, children = self._form(node)
        name = syntax.called(node)
        if name not in _CHOOSING and not isinstance(node, (exp.Case, *ARITHMETIC)):
            shows_digits = name not in _ROUNDING
        parts = [self._operand(self._analysis.resolved(child), shows_digits) for child in children]
        return Template(form.format(*(part.sql for part in parts)), [item for part in parts for item in part.operands])

    def _operand(self, node: Node, shows_digits: bool) -> Template:
        try:
            value = v.plain(self._translate(node))
        except Unsupported as error:
            try:
                return self.split(node, shows_digits)
            except Unsupported:
                raise error from None
        if value.collation or (shows_digits and value.type in ("real", "mixed") and is_noisy(self._analysis, node)):
            raise Unsupported("an unrounded sum turned into text")
        return Template("?", [value])

    def _form(self, node: Node) -> tuple[str, list[Node]]:
        """SQLite's SQL for `node` with `{}` for each child, and those children."""
        kind, name = type(node), syntax.called(node)
        if kind in _CLOCKS:
            return _CLOCKS[kind], []
        if kind in _OPERATORS:
            predicates.require_unchained(node)
            require_only(node, "this", "expression", "safe", "typed")
            return f"({{}} {_OPERATORS[kind]} {{}})", [node.this, node.expression]
        if isinstance(node, exp.Cast):
            for target, spellings in _CASTS.items():
                if node.args["to"].is_type(*spellings):
                    return f"CAST({{}} AS {target})", [node.this]
        if isinstance(node, exp.Case) and not node.this:
            children = [side for branch in node.args["ifs"] for side in (branch.this, branch.args["true"])]
            form = f"CASE {'WHEN {} THEN {} ' * len(node.args['ifs'])}ELSE {{}} END"
            return form, [*children, node.args.get("default") or exp.Null()]
        if name and oracle.is_pure_function(name) and not syntax.is_aggregate(node) and not self._may_nest_json(name):
            return f"{name}({', '.join(['{}'] * len(node.expressions))})", node.expressions
        raise Unsupported(kind.__name__)

    def _may_nest_json(self, name: str) -> bool:
        """A function that builds JSON quotes text, but not another's JSON. As an operand, that would be mere text."""
        if not name.startswith("json") or name in _JSON_READERS:
            return False
        nodes = self._analysis.tree.walk()
        return sum(type(node) in _ARROWS or (syntax.called(node) or "").startswith("json") for node in nodes) > 1


def is_noisy(analysis: Analysis, root: Node) -> bool:
    """Whether a real may differ between the engines in its last digits, because they add in different orders."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) in seen or syntax.called(node) in _ROUNDING:
            continue
        if syntax.called(node) in syntax.SUMS:
            return True
        seen.add(id(node))
        target = analysis.target(node)
        if isinstance(target, Ref):
            if target.source.query and target.index != ROWID:
                branches = target.source.query.branches
                pending += [output.node for select in branches for output in select.outputs[target.index :][:1]]
        elif query := analysis.query(node):
            pending += [output.node for select in query.branches for output in select.outputs]
        else:
            pending += [target] if target else node.iter_expressions()
    return False
