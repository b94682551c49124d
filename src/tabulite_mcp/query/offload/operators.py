"""Arithmetic, LIKE and CAST."""

import math
from dataclasses import replace

from sqlglot import exp

from tabulite_mcp.casting.grammar import any_case, escaped
from tabulite_mcp.common.sqltext import duckdb_ascii_case, fold_name, literal
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.values import Unsupported, Value


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    """DuckDB raises where an integer overflows, which sends the query to SQLite."""
    left, right = v.number(left), v.number(right)
    kinds = {left.type, right.type}
    if "null" in kinds:
        return v.NULL
    if kinds == {"int"}:
        return Value(_on_integers(operator, left.sql, right.sql), "int", _bound(operator, left, right, True))
    if operator == "%":
        raise Unsupported("% of numbers that are not all integers")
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
        guarded = v.unless(f"strlen({pattern.sql}) > 200", "a long LIKE pattern", change_case("lower", pattern).sql)
        return v.truth(f"({change_case('lower', subject).sql} LIKE {guarded})")
    if len(written.encode()) > 200 or (escape is not None and (len(escape) != 1 or escape in "%_")):
        raise Unsupported("this LIKE pattern")
    if escape is None and (subject.ascii or written.lower() == written.upper()):
        folded = subject.sql if written.lower() == written.upper() else f"lower({subject.sql})"
        return v.truth(f"({folded} LIKE {literal(fold_name(written))})")
    pieces, chars = [], iter(written)
    for char in chars:
        wildcard = {"%": ".*", "_": "."}.get(char)
        if char == escape and not (char := next(chars, "")):
            raise Unsupported("a LIKE pattern that ends in its escape")
        pieces.append(wildcard or (any_case(char) if char.isascii() else escaped(char)))
    return v.truth(f"regexp_full_match({subject.sql}, {literal('(?s)' + ''.join(pieces))})")


def change_case(function: str, value: Value) -> Value:
    value = v.text(value)
    return value.computed(f"{function}({value.sql})" if value.ascii else duckdb_ascii_case(function, value.sql))


def cast(value: Value, target: exp.DataType) -> Value:
    value = v.plain(value)
    if target.is_type("text", "varchar"):
        result = v.text(value)
        return replace(result.computed(result.sql), affinity="text")
    if target.is_type("float", "double"):
        result = v.leading_real(v.text(value)) if value.is_text else Value(v.double(value), "real", value.bound)
    elif not target.is_type("int", "bigint"):
        raise Unsupported(f"CAST to {target.sql()}")
    elif value.is_text:
        result = v.leading_integer(v.text(value))
    else:
        whole = f"trunc({value.sql})" if value.type in ("real", "mixed") else value.sql
        result = Value(f"CAST({whole} AS BIGINT)", "int", value.bound)
    return replace(result, affinity="numeric")
