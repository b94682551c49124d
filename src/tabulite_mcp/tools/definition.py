"""How a tool is defined, once, for the MCP server, the command line and the Python API."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Concatenate, Generic, ParamSpec, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.common.results import SURROGATE, Document, within
from tabulite_mcp.pages import View
from tabulite_mcp.specs.base import as_meant
from tabulite_mcp.tools.runtime.calls import Call

P = ParamSpec("P")
_BOUNDS = ("minimum", "maximum", "minLength", "maxItems")


@dataclass(frozen=True)
class Effects:
    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True
    open_world: bool = False


@dataclass(frozen=True)
class Tool(Generic[P]):
    """The function's name, docstring and annotated parameters are the tool's."""

    function: Callable[Concatenate[Call, P], Document]
    title: str
    command: str  # Its name in the `tabulite` command.
    effects: Effects
    is_terse: bool = True  # Whether its schema leaves out what goes without saying.
    view: View | None = None  # How a client that renders MCP Apps shows its result.

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @property
    def usage(self) -> list[str]:
        """Its parameters, with `?` after the optional ones."""
        return [name + "?" * (item.default is not item.empty) for name, item in self.signature.parameters.items()]

    @cached_property
    def model(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in self.signature.parameters.items()
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """Flat, since nullable unions break several clients. Null is still taken as "not given".

        A model reads this in every conversation, so what goes without saying is left out: empty defaults, and
        bounds, which an error names when one is passed.
        """
        schema = self.model.model_json_schema()
        del schema["title"]
        for field in schema["properties"].values():
            del field["title"]
            field.update(field.pop("anyOf", [{}])[0])
            field.get("items", {}).pop("additionalProperties", None)
            for bound in _BOUNDS if self.is_terse else ():
                field.pop(bound, None)
            if field.get("default", True) is None or (self.is_terse and not field.get("default", True)):
                del field["default"]
        return schema

    def read_arguments(self, arguments: Mapping[str, Any] | str | None) -> Mapping[str, Any]:
        """A mapping, or its JSON text."""
        try:
            given = json.loads(arguments.strip() or "null") if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError) as error:
            raise TabuliteError("invalid_argument", f"Send the arguments as valid JSON: {error}.") from None
        if not isinstance(given, Mapping | None):
            raise TabuliteError("invalid_argument", f"Send the arguments as an object with: {', '.join(self.usage)}.")
        return given or {}

    def run(self, call: Call, arguments: Mapping[str, Any]) -> Document:
        try:
            values = dict(self.model.model_validate(as_meant(self.model, arguments, self.name)))
        except ValidationError as error:
            problems = " ".join(self._word(problem) for problem in error.errors()[:3])
            raise TabuliteError("invalid_argument", problems) from None
        if SURROGATE.search(json.dumps(values, ensure_ascii=False, default=str)):
            raise TabuliteError("invalid_argument", "An argument is not valid Unicode text. Send it as UTF-8.")
        function: Callable[..., Document] = self.function
        return within(function(call, **values), call.config.max_result_chars)

    def _word(self, problem: Mapping[str, Any]) -> str:
        name, known = shorten(str(next(iter(problem["loc"]), ""))), list(self.signature.parameters)
        if problem["type"] == "extra_forbidden":
            hint = did_you_mean(name, known, f"It takes: {', '.join(known)}.")
            return f"{self.name} has no parameter '{name}'. {hint}"
        if problem["type"] == "missing":
            return f"{self.name} needs the parameter '{name}'."
        return f"Bad value for '{name}': {problem['msg']}."


def tool(
    title: str, command: str, effects: Effects | None = None, view: View | None = None
) -> Callable[[Callable[Concatenate[Call, P], Document]], Tool[P]]:
    return lambda function: Tool(function, title, command, effects or Effects(), view=view)
