"""How a tool is defined, once, for the MCP server, the command line and the Python API."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Concatenate, Generic, ParamSpec, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.results import SURROGATE, Document, within
from tabulite_mcp.pages import View
from tabulite_mcp.specs.base import Name, read_model
from tabulite_mcp.tools.runtime.calls import Call

P = ParamSpec("P")
CONNECTION = "connection"  # A parameter that `@tool` leaves out, until `taking_connection` adds it.
_BOUNDS = ("minimum", "maximum", "minLength", "maxItems")


@dataclass(frozen=True)
class Effects:
    """What a call may do. MCP clients get these as the tool's annotations."""

    read_only: bool = True
    destructive: bool = False
    idempotent: bool = True
    open_world: bool = False  # Whether it may reach beyond this machine.


@dataclass(frozen=True)
class Tool(Generic[P]):
    """One tool. `@tool` makes it from a function, and a saved query from its declaration."""

    name: str
    description: str
    model: type[BaseModel]  # One field per parameter: see `arguments_model`.
    handler: Callable[Concatenate[Call, P], Document]  # Gets the validated arguments by name.
    title: str
    command: str  # Its name in the `tabulite` command.
    effects: Effects
    is_terse: bool = True  # Whether `input_schema` leaves out bounds and empty defaults.
    view: View | None = None  # The page that shows its result in clients that render MCP Apps.

    @cached_property
    def signature(self) -> inspect.Signature:
        """The handler's signature without `call`. A built-in tool's Python method and subcommand are made from it."""
        whole = inspect.signature(self.handler)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @property
    def usage(self) -> list[str]:
        """Its parameters, with `?` after the optional ones."""
        return [name if field.is_required() else f"{name}?" for name, field in self.model.model_fields.items()]

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments.

        An optional parameter has a plain type, since `anyOf: [type, null]` breaks several clients. Null is still
        taken as "not given". A model reads the schema in every conversation, so a terse one saves tokens: it leaves
        out defaults such as 0, false and "", and also bounds, which the error names when a value is outside them.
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

    @property
    def in_full(self) -> "Tool[P]":
        """With every parameter, for a command or a Python method, which is made before the settings are known."""
        takes_one = CONNECTION in self.signature.parameters
        return self.taking_connection("A database server's name, if one is configured.") if takes_one else self

    def taking_connection(self, description: str) -> "Tool[P]":
        parameter: Any = Annotated[Name | None, Field(description=description)], None
        return replace(self, model=create_model(self.name, __base__=self.model, connection=parameter))

    def read_arguments(self, arguments: Mapping[str, Any] | str | None) -> Mapping[str, Any]:
        """The arguments as a mapping, whether they came as one or as JSON text."""
        try:
            given = json.loads(arguments.strip() or "null") if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError) as error:
            raise TabuliteError("invalid_argument", f"Send the arguments as valid JSON: {error}.") from None
        if not isinstance(given, Mapping | None):
            raise TabuliteError("invalid_argument", f"Send the arguments as an object with: {', '.join(self.usage)}.")
        return given or {}

    def run(self, call: Call, arguments: Mapping[str, Any]) -> Document:
        """Validate the arguments, call the handler, and keep its result within the size limit."""
        values = dict(read_model(self.model, arguments, self.name))
        if SURROGATE.search(json.dumps(values, ensure_ascii=False, default=str)):
            raise TabuliteError("invalid_argument", "An argument is not valid Unicode text. Send it as UTF-8.")
        handler: Callable[..., Document] = self.handler
        return within(handler(call, **values), call.config.max_result_chars)


def arguments_model(name: str, parameters: Mapping[str, Any]) -> type[BaseModel]:
    """A model that refuses unknown arguments. Each parameter is `(annotation, default)`, with `...` if required."""
    return create_model(name, __config__=ConfigDict(extra="forbid"), **parameters)


def tool(
    title: str, command: str, effects: Effects | None = None, view: View | None = None
) -> Callable[[Callable[Concatenate[Call, P], Document]], Tool[P]]:
    """Make a function a tool. Its name, docstring and annotated parameters after `call` become the tool's."""

    def define(function: Callable[Concatenate[Call, P], Document]) -> Tool[P]:
        hints = get_type_hints(function, include_extras=True)
        _call, *parameters = inspect.signature(function).parameters.values()
        fields = {
            item.name: (hints[item.name], ... if item.default is item.empty else item.default)
            for item in parameters
            if item.name != CONNECTION
        }
        return Tool(
            name=function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            model=arguments_model(function.__name__, fields),
            handler=function,
            title=title,
            command=command,
            effects=effects or Effects(),
            view=view,
        )

    return define
