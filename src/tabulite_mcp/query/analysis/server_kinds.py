"""The type of value that an expression yields on PostgreSQL or Trino, from the columns' declared types."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlglot import exp

from tabulite_mcp.query.analysis import syntax
from tabulite_mcp.query.analysis.binding import Analysis, Ref
from tabulite_mcp.query.analysis.kinds import ARITHMETIC, Kind, Kinds
from tabulite_mcp.query.analysis.syntax import Node
from tabulite_mcp.query.analysis.tracing import FileColumn, Tracer


class Type(NamedTuple):
    name: Literal["int", "bigint", "decimal", "double", "date", "timestamp"]
    scale: int = 0  # A decimal's places. They matter only on Trino.


_INT, _BIGINT, _DECIMAL, _DOUBLE = _NUMBERS = Type("int"), Type("bigint"), Type("decimal"), Type("double")
_DATE, _TIMESTAMP = Type("date"), Type("timestamp")
_KINDS: dict[str, Kind] = {
    "int": "integer", "bigint": "integer", "decimal": "real", "double": "real", "date": "date", "timestamp": "datetime",
}  # fmt: skip


def _each(names: str, result: Type) -> dict[str, Type]:
    return dict.fromkeys(names.split(), result)


_DECLARED = {
    **_each("tinyint smallint int integer", _INT),
    **_each("decimal numeric", _DECIMAL),
    **_each("real float double", _DOUBLE),
    **_each("timestamp timestamptz", _TIMESTAMP),
    "bigint": _BIGINT,
    "date": _DATE,
}
_DATE_PARTS = "year quarter month week day day_of_month day_of_week day_of_year hour minute"
_RESULTS = {
    **_each("length char_length octet_length strpos cardinality array_length ntile width_bucket", _INT),
    **_each("try_integer count count_if approx_distinct row_number rank dense_rank date_diff", _BIGINT),
    **_each(_DATE_PARTS, _BIGINT),
    **_each("try_real sqrt ln log10 exp percent_rank cume_dist date_part to_unixtime", _DOUBLE),
    **_each("try_date date to_date", _DATE),
    **_each("try_datetime now date_trunc to_timestamp from_unixtime date_parse from_iso8601_timestamp", _TIMESTAMP),
}


def is_date_part(node: Node) -> bool:
    """Whether it takes the year, month or the like from a date."""
    return isinstance(node, exp.Extract) or syntax.called(node) in _DATE_PARTS.split()


def _declared(written: str) -> Type | None:
    """From a type as SQL has it, such as `decimal(10, 2)` or `double precision`."""
    name, _, size = written.lower().partition("(")
    found = None if written.endswith("]") else _DECLARED.get(name.partition(" ")[0])
    places = size.partition(",")[2].strip(" )")
    return Type("decimal", int(places)) if found == _DECIMAL and places.isdecimal() else found


def _widest(types: Iterable[Type | None]) -> Type | None:
    """The type in which these meet."""
    given = set(types)
    known = [each for each in given if each and Type(each.name) in _NUMBERS]
    if len(known) < len(given) or not given:
        return given.pop() if len(given) == 1 else None
    return max(known, key=lambda each: (_NUMBERS.index(Type(each.name)), each.scale))


class ServerKinds(Kinds):
    def __init__(self, analysis: Analysis, tracer: Tracer) -> None:
        super().__init__(tracer, lambda _: False)
        self._analysis, self._is_postgres = analysis, analysis.dialect == "postgres"
        self._types: dict[int, Type | None] = {}

    def as_operand(self, node: Node, in_any_row: bool = False) -> Kind | None:
        """A server does no arithmetic on text."""
        return self.of(node)

    def scale(self, node: Node) -> int | None:
        found = self._type(node)
        return found.scale if found and found.name == "decimal" else None

    def _infer(self, node: Node) -> Kind | None:
        return _KINDS[found.name] if (found := self._type(node)) else None

    def _type(self, node: Node) -> Type | None:
        node = self._tracer.definition(node)
        if id(node) not in self._types:
            self._types[id(node)] = self._work_out(node)
        return self._types[id(node)]

    def _work_out(self, node: Node) -> Type | None:
        if isinstance(ref := self._analysis.target(node), Ref) and ref.source.table:
            column = ref.source.table.columns[ref.index]
            return _declared(column.declared_type) if isinstance(column, FileColumn) else None
        if isinstance(node, exp.Literal):
            return self._of_literal(node)
        if isinstance(node, exp.Cast):
            return _declared(node.to.sql())
        if isinstance(node, exp.Extract):
            return _DECIMAL if self._is_postgres else _BIGINT
        if isinstance(node, exp.CurrentDate):
            return _DATE
        if isinstance(node, exp.AtTimeZone):
            return _TIMESTAMP
        if isinstance(node, (*ARITHMETIC, exp.Neg)):
            return self._of_arithmetic(node)
        name = syntax.called(node)
        if name in _RESULTS:
            return _RESULTS[name]
        if name in ("sum", "avg", "abs", "try", "round", "floor", "ceil", "ceiling") and node.expressions:
            return self._of_call(name, self._type(syntax.arguments(node)[0]))
        options = node.expressions if name in ("greatest", "least", "mod") else self._tracer.alternatives(node)
        return _widest(self._type(option) for option in options if not isinstance(option, exp.Null))

    def _of_literal(self, node: exp.Literal) -> Type | None:
        number = syntax.number_value(node)
        if isinstance(number, int):
            return _INT if abs(number) < 2**31 else _BIGINT if abs(number) < 2**63 else _DECIMAL
        if number is None:
            return None
        return _DOUBLE if "e" in node.name.lower() else Type("decimal", len(node.name.partition(".")[2]))

    def _of_arithmetic(self, node: Node) -> Type | None:
        types = [self._type(operand) for operand in node.iter_expressions()]
        if self._is_postgres and types == [_DATE, _DATE]:
            return _INT
        if _TIMESTAMP in types and any(isinstance(operand, exp.Interval) for operand in node.iter_expressions()):
            return _TIMESTAMP
        widest = _widest(types)
        if widest and widest.name == "decimal" and isinstance(node, exp.Mul):
            return Type("decimal", sum(each.scale for each in types if each))
        return widest if widest not in (_DATE, _TIMESTAMP) else None

    def _of_call(self, name: str, argument: Type | None) -> Type | None:
        if argument not in (_INT, _BIGINT):
            is_whole = argument and name in ("floor", "ceil", "ceiling")
            return Type(argument.name) if argument and is_whole else argument
        if name == "sum":  # On PostgreSQL, a sum of bigints is numeric.
            return _DECIMAL if self._is_postgres and argument == _BIGINT else _BIGINT
        return _DOUBLE if name == "avg" or (self._is_postgres and name != "abs") else argument
