"""Builds the tool, resource or prompt for each entry of a saved-queries file."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from tabulite_mcp.common.deadline import Deadline
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import Document, dumps
from tabulite_mcp.pages import View
from tabulite_mcp.specs.requests import DescribeConnection
from tabulite_mcp.tools.definition import Effects, Tool, arguments_model
from tabulite_mcp.tools.offering.definition import Argument, Prompt, Resource, Tracker
from tabulite_mcp.tools.runtime.calls import Call
from tabulite_mcp.tools.saved.declarations import Parameter, Pipeline, Query
from tabulite_mcp.tools.saved.file import QueriesFile
from tabulite_mcp.tools.saved.pipelines import run_pipeline
from tabulite_mcp.tools.saved.running import Runner

_TRANSIENT = {"busy", "cancelled", "connection_failed", "disk_full", "source_changed", "timeout", "worker_failed"}
_RETRY, _NO_RETRY = "A retry may help.", "Retrying the same call will not help."


class SavedTool(Tool[...]):
    """Its errors say whether a retry may help, since its caller cannot mend the SQL."""

    def run(self, call: Call, arguments: Mapping[str, Any]) -> Document:
        try:
            return super().run(call, arguments)
        except TabuliteError as error:
            if error.message.endswith((_RETRY, _NO_RETRY)):
                raise
            advice = _RETRY if error.code in _TRANSIENT else _NO_RETRY
            raise TabuliteError(error.code, f"{error.message} {advice}") from None


def _tool(
    name: str,
    description: str,
    parameters: Mapping[str, Parameter],
    work: Callable[[Call, Document], Document],
    effects: Effects,
    view: View | None = None,
) -> Tool[...]:
    def handler(call: Call, /, **values: Any) -> Document:
        return work(call, json.loads(json.dumps(values, default=str)))  # Dates become text.

    return SavedTool(
        name=name,
        description=" ".join(description.split()),
        model=arguments_model(name, {key: _field(parameter) for key, parameter in parameters.items()}),
        handler=handler,
        title=name.replace("_", " ").capitalize(),
        command=name,
        effects=effects,
        is_terse=False,
        view=view,
    )


def _field(parameter: Parameter) -> tuple[Any, Any]:
    """The parameter's annotation and default, as `arguments_model` takes them."""
    is_nullable = not parameter.is_required and parameter.default is None
    kind = parameter.annotation | None if is_nullable else parameter.annotation
    return Annotated[
        kind, Field(description=parameter.words or None)
    ], ... if parameter.is_required else parameter.default


def _effects(file: QueriesFile, queries: list[Query]) -> Effects:
    """A query with a `source` is not read-only, since calling it may import that file."""
    connections = [file.connections[query.connection] for query in queries if query.connection]
    is_remote = any(connection.external_access or connection.url for connection in connections)
    return Effects(read_only=not any(query.source for query in queries), open_world=is_remote)


def query_tool(runner: Runner, name: str, query: Query) -> Tool[...]:
    def work(call: Call, values: Document) -> Document:
        return runner.run(call, query, query.sql, values)

    return _tool(name, query.description, query.params, work, _effects(runner.file, [query]), "grid")


def pipeline_tool(file: QueriesFile, tools: Mapping[str, Tool[...]], name: str, pipeline: Pipeline) -> Tool[...]:
    def work(call: Call, values: Document) -> Document:
        shared = replace(call, budget=Deadline(pipeline.timeout or call.config.query_timeout))
        return run_pipeline(shared, file, tools, pipeline, values)

    queries = [file.queries[step.query] for step in pipeline.steps]
    return _tool(name, pipeline.description, pipeline.params, work, _effects(file, queries), "grid")


def connection_tools(runner: Runner, name: str) -> list[Tool[...]]:
    connection = runner.file.connections[name]
    if not connection.expose_tables:
        return []
    offset = {"offset": Parameter(type="integer", min=0, default=0, description="A result's next_offset, to page on.")}
    table = {"table": Parameter(description=f"A name from {name}_tables.")}

    def work(call: Call, values: Document) -> Document:
        return call.read(DescribeConnection(runner.connection(name), values["offset"], values.get("table")))

    effects = Effects(open_world=connection.external_access or bool(connection.url))
    about_columns = f"List the columns of a table of {name}, with their types."
    return [
        _tool(f"{name}_tables", f"List the tables and views of {name}.", offset, work, effects),
        _tool(f"{name}_columns", about_columns, table | offset, work, effects),
    ]


def _answer(tool: Tool[...], query: Query, call: Call, texts: Mapping[str, str]) -> str:
    """Run a query for a resource or prompt. Their arguments are all text, so a list is comma-separated."""
    return dumps(
        tool.run(call, {key: text.split(",") if query.params[key].list else text for key, text in texts.items()})
    )


def query_resource(runner: Runner, tool: Tool[...], query: Query) -> Resource:
    def poll(call: Call) -> object:
        assert query.track
        result = runner.run(call, query.model_copy(update={"max_rows": None}), query.track.sql, {})
        if "rows" not in result:
            raise TabuliteError("busy", "Its source is still being imported.")
        if result["truncated"]:
            raise TabuliteError("limit_exceeded", "Its tracking query gives too much to compare. Use COUNT or MAX.")
        return result["rows"]

    resource = Resource(
        query.uri or "", tool.name, tool.description, lambda call, /, **texts: _answer(tool, query, call, texts)
    )
    options = tuple(name for name in query.params if name not in resource.variables)
    return replace(resource, options=options, tracker=Tracker(query.track.interval, poll) if query.track else None)


def query_prompt(tool: Tool[...], query: Query) -> Prompt:
    def render(call: Call, /, **texts: str) -> str:
        template = query.text or f"{tool.description}\n\n{{result}}"
        return template.replace("{result}", _answer(tool, query, call, texts))

    arguments = (Argument(name, item.description, item.is_required) for name, item in query.params.items())
    return Prompt(tool.name, tool.description, tuple(arguments), render)
