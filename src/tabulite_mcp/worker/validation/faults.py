"""The SQL, over the columnar copy, that is true for a row which breaks a rule."""

from tabulite_mcp.casting import DUCKDB_TYPES, Cast
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.sqltext import duckdb_list, duckdb_literal, literal
from tabulite_mcp.database.duckdb.columnar import relation
from tabulite_mcp.database.session import Session
from tabulite_mcp.specs.records import Column, Table
from tabulite_mcp.specs.rules import Rule
from tabulite_mcp.worker.validation.formats import has_format


class RuleTests:
    """`faults` holds a condition for each of the rule's tests. A missing value breaks only `required`."""

    def __init__(self, session: Session, table: Table, rule: Rule) -> None:
        column = session.column(table, rule.column or "")
        text = column.text_field
        partners = rule.unique if isinstance(rule.unique, list) else []
        self.columns = [column, *(session.column(table, name) for name in partners)]
        self.other_tables: list[Table] = []
        passes = {}
        if rule.unique:
            key = ", ".join(item.text_field for item in self.columns)
            single = f"row({key})" if partners else key
            repeated = (
                f"SELECT {single} FROM {relation(table)} WHERE {text} IS NOT NULL GROUP BY {key} HAVING count(*) > 1"
            )
            passes["unique"] = f"NOT coalesce({single} IN ({repeated}), false)"
        if rule.type:
            passes["type"] = (
                "true" if rule.type == "text" else f"{column.columnar_value(_cast(column, rule))} IS NOT NULL"
            )
        for key, operator, limit in (("min", ">=", rule.min), ("max", "<=", rule.max)):
            if limit is not None:
                passes[key] = _within(column, rule, operator, limit)
        for key, operator, length in (("min_length", ">=", rule.min_length), ("max_length", "<=", rule.max_length)):
            if length is not None:
                passes[key] = f"length({text}) {operator} {length}"
        if rule.enum:
            passes["enum"] = f"{text} IN ({duckdb_list(rule.enum)})"
        if rule.pattern is not None:
            passes["pattern"] = f"regexp_full_match({text}, {duckdb_literal(rule.pattern)})"
        if rule.format:
            passes["format"] = has_format(rule.format, text)
        if rule.references:
            name, _, key = rule.references.partition(".")
            other = session.table(name)
            self.other_tables.append(other)
            passes["references"] = f"{text} IN (SELECT {session.column(other, key).text_field} FROM {relation(other)})"
        self.faults = {"required": f"coalesce(trim({text}) = '', true)"} if rule.required else {}
        self.faults |= {key: f"({text} IS NOT NULL AND ({sql}) IS NOT TRUE)" for key, sql in passes.items()}


def _cast(column: Column, rule: Rule, wanted: str | None = None) -> Cast:
    """The rule's type, in the rule's format or else in the one that the profile found."""
    plain = Cast((rule.type if rule.type not in (None, "text") else wanted or "").upper())
    family = [cast for cast in column.casts if (cast.is_number, cast.is_date) == (plain.is_number, plain.is_date)]
    return Cast(plain.type, rule.type_format or (family[0].format if family else None))


def _within(column: Column, rule: Rule, operator: str, limit: int | float | str) -> str:
    if column.is_ambiguous and not rule.type_format:
        formats = " or ".join(literal(cast.format or "") for cast in column.casts)
        raise TabuliteError(
            "invalid_argument", f"'{column.name}' fits two formats. Add type_format to its rule: {formats}."
        )
    written = str(limit)
    kind = next(
        (name for name in ("INTEGER", "REAL", "DATE", "DATETIME") if Cast(name).read(written) is not None), None
    )
    is_date = kind in ("DATE", "DATETIME")
    own = next((cast.type for cast in column.casts if cast.is_date == is_date and not column.unread), None)
    cast = _cast(column, rule, own or ("DATETIME" if is_date else "REAL"))
    if kind is None or cast.is_date != is_date:
        message = f"The limit '{written}' on '{column.name}' must be a number or, for dates, written as YYYY-MM-DD."
        raise TabuliteError("invalid_argument", message)
    value = column.columnar_value(cast)
    if kind == "DATE":  # A day as a limit takes in all of that day.
        value = f"CAST({value} AS DATE)"
    return f"{value} {operator} CAST({literal(str(Cast(kind).read(written)))} AS {DUCKDB_TYPES[kind]})"
