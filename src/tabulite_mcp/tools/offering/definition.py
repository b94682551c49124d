"""How resources and prompts are defined, and the set of things that one server offers."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode

from tabulite_mcp.common.errors import ErrorCode, TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten
from tabulite_mcp.tools.builtin import NOT_INSTALLED
from tabulite_mcp.tools.definition import Tool
from tabulite_mcp.tools.runtime.calls import Call

_VARIABLE = re.compile(r"\{(\+?)(\w+)\}")
_MAX_URI = 16_384
_MAX_ARGUMENT = 4096
T = TypeVar("T")


Completer = Callable[[Call, str], list[str]]


@dataclass(frozen=True)
class Argument:
    name: str
    description: str
    required: bool = True
    complete: Completer | None = None


@dataclass(frozen=True)
class Tracker:
    """Detects changes to a resource: `poll` is called every `interval` seconds, and a new result means a change."""

    interval: float
    poll: Callable[[Call], object]


@dataclass(frozen=True)
class Resource:
    """`uri` may be a template: `{name}` stands for one segment, and `{+name}` for any number."""

    uri: str
    name: str
    description: str
    function: Callable[..., str]  # Takes a `Call`, then the URI's variables and options by name.
    mime_type: str = "application/json"
    options: tuple[str, ...] = ()  # What may follow a `?`.
    completers: Mapping[str, Completer] = field(default_factory=dict)
    tracker: Tracker | None = None

    @property
    def variables(self) -> list[str]:
        return [name for _, name in _VARIABLE.findall(self.uri)]

    def address(self, **values: object) -> str:
        """The URI for these variables and options."""
        path = _VARIABLE.sub(lambda match: quote(str(values[match[2]]), safe="/" if match[1] else ""), self.uri)
        query = urlencode({name: values[name] for name in self.options if values.get(name) is not None})
        return f"{path}?{query}" if query else path

    def match(self, uri: str) -> dict[str, str] | None:
        """The inverse of `address`, or None for another resource's URI. Unencoded text is taken as it is.

        This deliberately does not use the MCP SDK's `UriTemplate`, which would break released saved-query files:

        - It splits `{region}-{day}` from the right, so `north-2025-01-31` has the day `31`.
        - Its `{name}` stops at an unencoded comma, so the list `north,south` does not match.
        - It refuses a template with two `{+name}` variables.
        """
        *parts, last = _VARIABLE.split(self.uri)
        pattern = "".join(
            re.escape(text) + ("(.+)" if is_path else "([^/]+?)")
            for text, is_path in zip(parts[::3], parts[1::3], strict=True)
        )
        found = re.fullmatch(rf"{pattern}{re.escape(last)}(?:\?([^/?]*))?", uri, re.DOTALL)
        if not found:
            return None
        *values, query = found.groups("")
        options: dict[str, str] = {}
        for name, value in parse_qsl(query, keep_blank_values=True):
            if name in options:
                raise TabuliteError("invalid_argument", f"The URI repeats the option '{shorten(name)}'. Give it once.")
            options[name] = value
        _refuse_unknown(self.uri, "option", options, self.options)
        return dict(zip(self.variables, map(unquote, values), strict=True)) | options


@dataclass(frozen=True)
class Prompt:
    name: str
    description: str
    arguments: tuple[Argument, ...]
    function: Callable[..., str]  # Takes a `Call`, then the arguments that were given, by name.

    def render(self, call: Call, arguments: Mapping[str, str]) -> str:
        _refuse_unknown(self.name, "argument", arguments, [argument.name for argument in self.arguments])
        given = {name: value for name, value in arguments.items() if value.strip()}  # Forms send blanks.
        for argument in self.arguments:
            if argument.required and argument.name not in given:
                raise TabuliteError(
                    "invalid_argument", f"{self.name} needs the argument '{argument.name}'. {argument.description}"
                )
            if len(given.get(argument.name, "")) > _MAX_ARGUMENT:
                raise TabuliteError("invalid_argument", f"Keep '{argument.name}' within {_MAX_ARGUMENT} characters.")
        return self.function(call, **given)

    @property
    def completers(self) -> dict[str, Completer]:
        return {argument.name: argument.complete for argument in self.arguments if argument.complete}


@dataclass(frozen=True)
class Offering:
    """All that a caller can reach. What is left out of it cannot be called, read or completed."""

    instructions: str
    tools: Sequence[Tool[Any]] = ()
    resources: Sequence[Resource] = ()
    prompts: Sequence[Prompt] = ()
    is_locked: bool = False  # Only saved queries are offered, and errors show no absolute path.

    def tool(self, name: str) -> Tool[Any]:
        known = {tool.name: tool for tool in self.tools}
        if name in NOT_INSTALLED and name not in known:
            install = f'pip install ".[{NOT_INSTALLED[name]}]"'
            raise TabuliteError("unknown_tool", f"{name} needs an extra. In Tabulite's folder, run: {install}")
        return _find("unknown_tool", name, known)

    def prompt(self, name: str) -> Prompt:
        return _find("unknown_prompt", name, {prompt.name: prompt for prompt in self.prompts})

    def template(self, uri: str) -> Resource:
        return _find("unknown_resource", uri, {resource.uri: resource for resource in self.resources})

    def resolve(self, uri: str) -> tuple[Resource, dict[str, str]]:
        """The resource that `uri` matches, and the values of its variables and options."""
        for resource in self.resources if len(uri) <= _MAX_URI else ():
            if (values := resource.match(uri)) is not None:
                return resource, values
        known = ", ".join(resource.uri for resource in self.resources) or "none"
        raise TabuliteError("unknown_resource", f"No resource '{shorten(uri, 200)}'. The resources are: {known}.")


def _find(code: ErrorCode, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        noun = code.removeprefix("unknown_")
        hint = did_you_mean(name, known, f"The {noun}s are: {', '.join(known) or 'none'}.")
        raise TabuliteError(code, f"No {noun} '{shorten(name, 200)}'. {hint}")
    return known[name]


def _refuse_unknown(owner: str, noun: str, given: Mapping[str, str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise TabuliteError(
                "invalid_argument", f"{owner} has no {noun} '{shorten(name)}'. It takes: {', '.join(known) or 'none'}."
            )
