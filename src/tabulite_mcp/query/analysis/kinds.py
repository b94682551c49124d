"""The type of value that an expression yields in SQLite, where that is certain."""

from collections.abc import Callable
from typing import Literal

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import Text, Tracer

# `digits` is computed text that looks like a number, such as the '2025' from strftime('%Y', d).
Kind = Literal["integer", "real", "date", "datetime", "digits"]

_INTEGERS = "try_integer try_boolean count length instr row_number rank dense_rank ntile unixepoch sign"
_REALS = "try_real round julianday sqrt ln log log10 exp pow power percent_rank cume_dist jaro_winkler_similarity"
_OF_FUNCTION: dict[str, Kind] = {
    **dict.fromkeys(_INTEGERS.split(), "integer"),
    **dict.fromkeys([*_REALS.split(), *syntax.SUMS - {"sum"}], "real"),
    **dict.fromkeys(("try_date", "date"), "date"),
    **dict.fromkeys(("try_datetime", "datetime"), "datetime"),
}
_NUMERIC_CODES = {"%Y", "%m", "%d", "%H", "%M", "%S", "%w", "%W", "%j", "%s", "%Y%m", "%Y%m%d"}
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)


class Kinds:
    """Infers the `Kind` of expressions. None means any other text, or a type that is not certain."""

    def __init__(self, tracer: Tracer, has_whole_numbers: Callable[[Text], bool]) -> None:
        self._tracer, self._has_whole_numbers = tracer, has_whole_numbers
        self._known: dict[int, Kind | None] = {}

    def of(self, node: Node) -> Kind | None:
        node = self._tracer.definition(node)
        if id(node) not in self._known:
            self._known[id(node)] = self._infer(node)
        return self._known[id(node)]

    def as_operand(self, node: Node, in_any_row: bool = False) -> Kind | None:
        """The kind that `node` has in arithmetic, where SQLite reads the text '7' as an integer and '7.5' as a real.

        Stored text counts as an integer if its column's profile suggests an INTEGER cast. With `in_any_row`, it also
        counts if just some of its values are whole numbers.
        """
        texts = self._tracer.texts(node)
        if not texts:
            kind = self.of(node)
            return "integer" if kind == "digits" else kind
        is_whole = all(
            any(cast.type == "INTEGER" for cast in text.column.casts) or (in_any_row and self._has_whole_numbers(text))
            for text in texts
        )
        return "integer" if is_whole else "real"

    def scale(self, node: Node) -> int | None:
        """The places of a decimal. None for any other value, and SQLite has no decimals."""
        return None

    def _infer(self, node: Node) -> Kind | None:
        name, number = syntax.called(node), syntax.number_value(node)
        if number is not None:
            return "integer" if isinstance(number, int) else "real"
        if isinstance(node, exp.Predicate | exp.Not | exp.Connector | exp.Boolean):
            return "integer"
        if isinstance(node, exp.Cast):
            if node.to.is_type("decimal"):  # SQLite casts to an integer or a real, depending on the value.
                return self.as_operand(node.this)
            is_real = node.to.is_type(*exp.DataType.FLOAT_TYPES)
            return "integer" if node.to.is_type(*exp.DataType.INTEGER_TYPES) else "real" if is_real else None
        if isinstance(node, (*ARITHMETIC, exp.Neg)) or name in ("sum", "abs"):
            operands = syntax.arguments(node) if name else node.iter_expressions()
            kinds = {self.as_operand(operand) for operand in operands}
            return "real" if "real" in kinds else "integer" if kinds == {"integer"} else None
        if name == "strftime" and node.expressions:
            return "digits" if syntax.string_value(node.expressions[0]) in _NUMERIC_CODES else None
        if name in ("substr", "substring") and node.expressions:
            source = node.expressions[0]
            has_digits = self.of(source) or any(text.column.casts for text in self._tracer.texts(source))
            return "digits" if has_digits else None
        if name in _OF_FUNCTION:
            return _OF_FUNCTION[name]
        options = [option for option in self._tracer.alternatives(node) if not isinstance(option, exp.Null)]
        kinds = set(map(self.of, options))
        return "real" if kinds == {"integer", "real"} else kinds.pop() if len(kinds) == 1 else None
