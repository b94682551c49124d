"""Runs saved queries in order. Each takes its arguments from the call, or from the result of an earlier one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import Notice
from tabulite_mcp.common.results import Document
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.tools.saved.declarations import Parameter, Pipeline
from tabulite_mcp.tools.saved.file import QueriesFile


def run_pipeline(
    call: Call, file: QueriesFile, tools: Mapping[str, Tool[...]], pipeline: Pipeline, given: Document
) -> Document:
    """The last step's result, which carries the warnings of every step."""
    results: dict[str, Document] = {}
    result: Document = {}
    for step in pipeline.steps:
        name, declared = step.name or step.query, file.queries[step.query].params
        try:
            arguments = {key: value for key, value in given.items() if key in declared} | step.values
            for key, origin in step.bind.items():
                owner, _, part = origin.partition(".")
                arguments[key] = (
                    given[part] if owner == "params" else _argument_from(results[owner], origin, declared[key])
                )
            inherited: list[Notice] = result.get("warnings", [])
            result = results[name] = tools[step.query].run(replace(call, inherited=inherited), arguments)
        except TabuliteError as error:
            raise TabuliteError(error.code, f"In the step {name}: {error.message}") from None
        if result.get("status") == "running":
            break
    return result


def _argument_from(result: Document, origin: str, parameter: Parameter) -> Any:
    """The argument that `origin`, such as `top.id`, takes from an earlier step's result.

    A list parameter gets the column's non-NULL values, and any other its single value. If the result was truncated or
    has too many rows, this raises rather than drop some.
    """
    owner, _, column = origin.partition(".")
    if column not in result["columns"]:
        hint = did_you_mean(column, result["columns"])
        raise TabuliteError("invalid_queries", f"The step {owner} gave no column '{column}'. {hint}".strip())
    cells = [row[result["columns"].index(column)] for row in result["rows"]]
    values = [str(cell) if parameter.type == "string" else cell for cell in cells if cell is not None]
    if result["truncated"] or (len(cells) > 1 and not parameter.list):
        message = f"{origin} has more rows than the next step can take. The step {owner} needs a LIMIT or a filter."
        raise TabuliteError("limit_exceeded", message)
    if not values:
        raise TabuliteError(
            "no_rows", f"The step {owner} found no value for {column}, so there is nothing to go on with."
        )
    return values if parameter.list else values[0]
