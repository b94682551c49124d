"""Letting SQLite compute an expression once for each distinct set of its operands, for DuckDB to look up by row.

That serves any function that has no translation, such as REGEXP or json_extract, while the operands take few values.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from tabulite_mcp.query.offload import handover
from tabulite_mcp.query.offload import values as v
from tabulite_mcp.query.offload.templates import Template
from tabulite_mcp.query.offload.values import Unsupported, Value

if TYPE_CHECKING:
    from tabulite_mcp.query.offload.translator import Translator


class Lookups:
    def __init__(self, translator: "Translator") -> None:
        self._translator = translator
        self.made: dict[tuple[str, ...], Value] = {}

    def value(self, template: Template, rows: str | None) -> Value:
        """`rows` is a FROM clause over which the operands take all their values. Without one, no lookup is added."""
        runner = self._translator.runner
        varying = [item for item in template.operands if item.constant is None and item.type != "null"]
        if not varying:
            return v.constant(*runner.evaluate(template.sql, [[item.constant for item in template.operands]]))
        key = (template.sql, *(f"{item.sql} {item.is_int}" for item in template.operands))
        if key not in self.made:
            if rows is None:
                raise Unsupported("operands whose values are not known")
            self.made[key] = self._make(template, varying, rows)
        return self.made[key]

    def _make(self, template: Template, varying: list[Value], rows: str) -> Value:
        translator = self._translator
        found = translator.fetch(f"SELECT DISTINCT {handover.select_list(varying)} {rows}")
        keys = list(handover.as_sqlite_values(iter(found), varying))
        places = [varying.index(item) if item in varying else None for item in template.operands]
        operands = [
            [
                item.constant if place is None else key[place]
                for item, place in zip(template.operands, places, strict=True)
            ]
            for key in keys
        ]
        results = translator.runner.evaluate(template.sql, operands)
        entries = [[*key, result] for key, result in zip(keys, results, strict=True)]
        table, alias = translator.define(handover.as_relation(entries, len(varying) + 1)), translator.alias()
        *columns, result = table.values_as(alias)
        tests = []
        for column, operand in zip(columns, varying, strict=True):
            tests.append(v.compare("IS NOT DISTINCT FROM", column, replace(operand, affinity=None)).sql)
            if operand.type == "mixed":  # 1 and 1.0 may give different results.
                tests.append(f"({operand.sql} IS NULL OR {v.is_int(column)} = {operand.is_int})")

        def looked_up(sql: str) -> str:
            match = (
                f"(SELECT [any_value({sql})] FROM {table.sql} {alias} WHERE {' AND '.join(tests)} HAVING count(*) > 0)"
            )
            return f"coalesce({match}, {v.unless('true', 'a value that was not foreseen', 'NULL')})[1]"

        if result.type == "null":  # It is NULL of no type, so nothing would check that each row was foreseen.
            result = Value("CAST(NULL AS VARCHAR)", "text", ascii=True)
        is_int = looked_up(result.is_int) if result.type == "mixed" else "false"
        return replace(result, sql=looked_up(result.sql), is_int=is_int)
