"""Reading a saved-queries file, and every check that needs no engine."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from tabulite_mcp.common.addresses import NAME, Address
from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.specs.base import S, Spec, read_spec
from tabulite_mcp.specs.connections import Connection
from tabulite_mcp.tools.saved import placeholders
from tabulite_mcp.tools.saved.declarations import Pipeline, Query

Tables = dict[str, dict[str, Any]]


class _Sections(Spec):
    locked: bool = False
    connections: Tables = Field(default_factory=dict)
    queries: Tables = Field(default_factory=dict)
    pipelines: Tables = Field(default_factory=dict)


@dataclass(frozen=True)
class QueriesFile:
    path: Path
    locked: bool
    connections: dict[str, Connection]
    queries: dict[str, Query]
    pipelines: dict[str, Pipeline]

    def dialect(self, query: Query) -> str:
        return self.connections[query.connection].dialect if query.connection else query.dialect or "sqlite"


def refuse(path: Path, entry: str, fault: str) -> TabuliteError:
    return TabuliteError("invalid_queries", f"{path.name}, {entry}: {fault}")


def read_file(path: Path, servers: Mapping[str, Address]) -> QueriesFile:
    """Its queries may use `servers`, wherever those were named."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise TabuliteError("invalid_queries", f"Cannot read the saved queries in {path}: {error}.") from None

    def read(kind: type[S], given: dict[str, Any], entry: str) -> S:
        try:
            return read_spec(kind, given, f"{path.name}, {entry}")
        except TabuliteError as error:
            raise TabuliteError("invalid_queries", error.message) from None

    def section(kind: type[S], title: str) -> dict[str, S]:
        for name in content.get(title, {}):
            if not re.fullmatch(NAME, name):
                raise refuse(path, f"{title}.{name}", "a name is up to 48 letters, digits, _ and -.")
        return {name: read(kind, given, f"{title}.{name}") for name, given in content.get(title, {}).items()}

    locked = read(_Sections, content, "top level").locked
    declared = section(Connection, "connections")
    if clash := next((name for name in servers if name in declared and not declared[name].url), None):
        raise refuse(path, f"connections.{clash}", "a server has this name too. Rename one.")
    connections = {name: Connection(url=address.written) for name, address in servers.items()} | declared
    file = QueriesFile(path, locked, connections, section(Query, "queries"), section(Pipeline, "pipelines"))
    for name, query in file.queries.items():
        for fault in _query_faults(file, query):
            raise refuse(path, f"queries.{name}", fault)
    for name, pipeline in file.pipelines.items():
        for fault in _pipeline_faults(file, pipeline):
            raise refuse(path, f"pipelines.{name}", fault)
    return file


def _query_faults(file: QueriesFile, query: Query) -> Iterator[str]:
    if query.connection and query.connection not in file.connections:
        yield f"there is no connection '{query.connection}'. {did_you_mean(query.connection, file.connections)}"
    if query.dialect not in (None, file.dialect(query)):
        yield f"its connection speaks {file.dialect(query)}. Remove dialect."
    dialect = file.dialect(query)
    used = placeholders.names_in(query.sql, dialect, query.params)
    if placeholders.has_other_placeholders(query.sql, dialect):
        yield "write each parameter as :name."
    for name in [*used, *re.findall(r"\{\+?(\w+)\}", query.uri or "")]:
        if name not in query.params:
            yield f"the parameter '{name}' is not declared. Add params.{name}."
    for name, parameter in query.params.items():
        if name not in used:
            yield f"the parameter '{name}' is declared, but the SQL has no :{name}."
        if query.uri and parameter.is_required and not re.search(rf"\{{\+?{name}\}}", query.uri):
            yield f"the required parameter '{name}' must be in the uri, as {{{name}}}."
    if len({name.lower() for name in used}) < len(used):
        yield "two parameters differ only in case. Rename one."
    for item in placeholders.find(query.sql, dialect, query.params):
        declared = query.params[item.name]
        if item.is_sort_key:
            yield f"a bound value names no column, so BY :{item.name} does nothing. Use CASE :{item.name} WHEN … END."
        is_tested = re.search(rf"(?i):{item.name}\s+IS\s+NULL", query.sql)
        if item.listed_in == "not in" and not (declared.is_required or declared.default is not None or is_tested):
            yield f"without {item.name}, NOT IN matches no row. Put :{item.name} IS NULL OR before that test."
    if re.search("[{}]", re.sub(r"\{\+?\w+\}", "", query.uri or "")):
        yield "its uri has a brace that is not part of a {name}."
    if query.track and placeholders.names_in(query.track.sql, dialect, query.params):
        yield "its tracking SQL cannot have parameters."


def _pipeline_faults(file: QueriesFile, pipeline: Pipeline) -> Iterator[str]:
    earlier, unused = {"params"}, set(pipeline.params)
    for step in pipeline.steps:
        name, query = step.name or step.query, file.queries.get(step.query)
        if query is None:
            yield f"there is no query '{step.query}'. {did_you_mean(step.query, file.queries)}"
            return
        for key in [*step.bind, *step.values]:
            if key not in query.params:
                yield f"the query {step.query} has no parameter '{key}'."
        for key, value in step.values.items():
            if misfit := query.params[key].misfit(value):
                yield f"the step {name} has a bad value for '{key}': {misfit}."
        unused -= query.params.keys() - {*step.bind, *step.values}
        unused -= {origin.removeprefix("params.") for origin in step.bind.values()}
        for key, origin in step.bind.items():
            owner, _, part = origin.partition(".")
            if owner not in earlier or not part or (owner == "params" and part not in pipeline.params):
                yield f"{key} = '{origin}' is neither a declared params.NAME nor STEP.COLUMN of an earlier step."
        for key, parameter in query.params.items():
            if parameter.is_required and key not in {*step.bind, *step.values, *pipeline.params}:
                yield f"nothing gives the step {name} its parameter '{key}'. Add it to bind, values or params."
        if name in earlier:
            yield f"the step name '{name}' is taken. Give the step a name."
        earlier.add(name)
    for key in sorted(unused):
        yield f"the parameter '{key}' is declared, but no step takes it."
