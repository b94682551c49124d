"""Arithmetic, LIKE and CAST."""

import math
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.casting.grammar import any_case, escaped
from tabulite_mcp.common.sqltext import literal
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value

ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    """DuckDB raises where an integer overflows, which sends the query to SQLite."""
    left, right = v.number(left), v.number(right)
    kinds = {left.type, right.type}
    if "null" in kinds:
        return v.NULL
    if kinds == {"int"}:
        return Value(_on_integers(operator, left.sql, right.sql), "int", _bound(operator, left, right, True))
    if operator == "%":
        return _remainder(left, right)
    divisor = f"nullif({v.double(right)}, 0)" if operator == "/" else v.double(right)
    sql, bound = f"({v.double(left)} {operator} {divisor})", _bound(operator, left, right, False)
    if "real" in kinds:
        return v.real(sql, bound)
    if any(side.type == "int" and side.bound >= v.EXACT for side in (left, right)):
        left, right = (v.mixed(v.double(side), v.is_int(side), side.bound) for side in (left, right))
        return arithmetic(operator, left, right)
    whole = f"({v.is_int(left)} AND {v.is_int(right)})"
    if operator == "/":
        quotient = _on_integers("/", f"CAST({left.sql} AS BIGINT)", f"CAST({right.sql} AS BIGINT)")
        sql = f"CASE WHEN {whole} THEN CAST({quotient} AS DOUBLE) ELSE {sql} END"
    return v.mixed(sql, whole, bound)


def _remainder(left: Value, right: Value) -> Value:
    """SQLite cuts both sides to integers, and gives a real if either was one."""
    sql = v.exact_double(arithmetic("%", v.integer(left), v.integer(right)))
    if "real" in (left.type, right.type):
        return Value(sql, "real", right.bound)
    return v.mixed(sql, f"({v.is_int(left)} AND {v.is_int(right)})", right.bound)


def _on_integers(operator: str, left: str, right: str) -> str:
    if operator in "/%":
        return f"({left} {'//' if operator == '/' else '%'} nullif({right}, 0))"
    return f"({left} {operator} {right})"


def _bound(operator: str, left: Value, right: Value, whole: bool) -> float:
    """The largest magnitude that the result can have. `whole` means integer arithmetic."""
    if operator in "+-":
        return left.bound + right.bound
    if operator == "*":
        return left.bound * right.bound if left.bound and right.bound else 0
    if whole or right.type == "int":
        return left.bound
    return left.bound / right.bound if right.constant else math.inf


def like(subject: Value, pattern: Value, escape: str | None) -> Value:
    """SQLite's LIKE ignores the case of ASCII letters, and of no others."""
    subject, pattern = v.text(subject), v.text(pattern)
    written = pattern.constant
    if not isinstance(written, str):
        if escape is not None:
            raise Unsupported("ESCAPE with a computed pattern")
        guarded = v.unless(f"strlen({pattern.sql}) > 200", "a long LIKE pattern", v.change_case("lower", pattern).sql)
        return v.truth(f"({v.change_case('lower', subject).sql} LIKE {guarded})")
    if len(written.encode()) > 200 or (escape is not None and (len(escape) != 1 or escape in "%_")):
        raise Unsupported("this LIKE pattern")
    if escape is None and written.lower() == written.upper():
        return v.truth(f"({subject.sql} LIKE {literal(written)})")
    if escape is None and subject.ascii and written.isascii():
        return v.truth(f"({subject.sql} ILIKE {literal(written)})")
    pieces, chars = [], iter(written)
    for char in chars:
        wildcard = {"%": ".*", "_": "."}.get(char)
        if char == escape and not (char := next(chars, "")):
            raise Unsupported("a LIKE pattern that ends in its escape")
        pieces.append(wildcard or (any_case(char) if char.isascii() else escaped(char)))
    return v.truth(f"regexp_full_match({subject.sql}, {literal('(?s)' + ''.join(pieces))})")


def cast(value: Value, target: exp.DataType) -> Value:
    value = v.plain(value)
    if value.collation == "column":
        raise Unsupported("CAST of a column with a collation")
    if target.is_type("text", "varchar"):
        text = v.text(value)
        result = text.computed(text.sql)
    elif target.is_type("float", "double"):
        result = v.leading_real(v.text(value)) if value.is_text else Value(v.double(value), "real", value.bound)
    elif target.is_type("int", "bigint"):
        result = v.integer(value)
    else:
        raise Unsupported(f"CAST to {target.sql()}")
    return with_affinity(result, target)


def with_affinity(value: Value, target: exp.DataType) -> Value:
    return replace(value, affinity="text" if target.is_type("text", "varchar") else "numeric")
