"""Validating what callers write: a tool's arguments, and the steps and rules inside them.

Models and clients send one value in several shapes, such as `["a"]`, `"a"` or the JSON text of a list. `normalize`
converts each to the shape that the field's annotation declares, and pydantic then validates it.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tabulite_mcp.common.errors import TabuliteError, did_you_mean
from tabulite_mcp.common.notices import shorten

_FENCE = re.compile(r"(?is)(`{3,6}|~{3,6})(?: ?(?:\w{0,10}-?sql\w{0,10}|duckdb|postgres|text)\s)?(.*)\1")
_STARTS_AS_JSON = re.compile(r"""\s*(\[\s*["'{]|\{\s*["'])""")


def _without_fence(sql: str) -> str:
    fenced = _FENCE.fullmatch(sql.strip())
    return fenced[2].strip() if fenced else sql


class _IsName:
    """The marker by which `_alternatives` tells a `Name` from any other `str`."""


Name = Annotated[str, _IsName]  # Text that cannot usefully be empty, so "" means "not given".
Names = Annotated[list[Name], Field(min_length=1)]
SqlText = Annotated[Name, AfterValidator(_without_fence)]  # It may come in a Markdown code fence.


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def usage(cls) -> str:
        """Its keys, with `?` after the optional ones."""
        return ", ".join(name + "?" * (not field.is_required()) for name, field in cls.model_fields.items())


M = TypeVar("M", bound=BaseModel)
S = TypeVar("S", bound=Spec)

# How a validation problem is worded, by pydantic's type of error. "other" is for every other type.
_ARGUMENT_MESSAGES = {
    "extra_forbidden": "{where} has no parameter '{key}'. {hint}",
    "missing": "{where} needs the parameter '{key}'.",
    "other": "Bad value for '{key}': {reason}.",
}
_SPEC_MESSAGES = {
    "extra_forbidden": "unknown key '{key}'. {hint}",
    "missing": "'{key}' is missing.",
    "other": "{label}{reason}.",
}


def normalize(model: type[BaseModel], given: Mapping[str, Any], where: str) -> dict[str, Any]:
    """`given` in the shapes that `model` declares. Unknown keys are kept, for its validation to refuse.

    Null means "not given". So does "" in an optional field, unless that takes any text, as `quote` does.
    A list or an object may come as its JSON text, and one item may stand for a list.
    """
    normalized = dict(given)
    for key, field in model.model_fields.items():
        kinds, value = _alternatives(field.rebuild_annotation()), normalized.pop(key, None)
        is_empty = isinstance(value, str) and not value
        if value is None or (is_empty and not field.is_required() and not any(map(_accepts_empty_text, kinds))):
            continue
        try:
            normalized[key] = _reshape(value, kinds)
        except (ValueError, RecursionError) as error:
            message = f"{where}: '{key}' is not valid JSON: {error}. Send a list or an object, with double quotes."
            raise TabuliteError("invalid_argument", message) from None
    return normalized


def _alternatives(annotation: Any) -> list[Any]:
    """The types that a field takes, such as `[bool, list[Name]]`, without None and without their constraints."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return [Name] if _IsName in parts else _alternatives(parts[0])
    if origin in (Union, UnionType):
        return [kind for part in parts if part is not NoneType for kind in _alternatives(part)]
    return [annotation]


def _accepts_empty_text(kind: Any) -> bool:
    """Whether "" is a real value of this type: `str`, `Any`, or a `Literal` that lists it."""
    return kind in (str, Any) or "" in get_args(kind)


def _reshape(value: Any, kinds: list[Any]) -> Any:
    """Convert `value` to the list or object that one of `kinds` asks for. Other values pass unchanged."""
    by_origin = {get_origin(kind): kind for kind in kinds}
    if list not in by_origin:
        return _parse_json(value) if dict in by_origin and isinstance(value, str) else value
    (item,) = get_args(by_origin[list])
    if get_origin(item) is dict:  # Each object may be JSON text too, as when the option --steps is repeated.
        parts = (_parse_json(part) if isinstance(part, str) else part for part in _as_list(value))
        return [_parse_json(one) if isinstance(one, str) else one for part in parts for one in _as_list(part)]
    if isinstance(value, str):
        return _items_in(value, are_names=item == Name) if value else value
    return _as_list(value) if len(kinds) == 1 else value


def _parse_json(text: str) -> Any:
    value = json.loads(text)
    json.dumps(value, ensure_ascii=False).encode()  # Refuses an escape such as \ud800, which is no character.
    return value


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Mapping) or not isinstance(value, Iterable) else list(value)


def _items_in(text: str, are_names: bool) -> list[Any]:
    """The items of `text` if it is a JSON list, or else `text` as the only item.

    Where names are expected, `[x]` and `[2024]` are kept whole, since a column may be called that.
    """
    try:
        items = _parse_json(text)
    except (ValueError, RecursionError):
        # Broken JSON taken as a name fails later, as an unknown column. Taken as a value it would go unnoticed.
        if _STARTS_AS_JSON.match(text) and not are_names:
            raise
        return [text]
    if not isinstance(items, list) or (are_names and len(items) < 2 and not _STARTS_AS_JSON.match(text)):
        return [text]
    return items


def read_spec(kind: type[S], given: Mapping[str, Any], where: str) -> S:
    """Read a step, a rule or an entry of a saved-queries file. Null means "not given", even under an unknown key."""
    return read_model(kind, {key: value for key, value in given.items() if value is not None}, where)


def read_model(model: type[M], given: Mapping[str, Any], where: str) -> M:
    """Validate `given`, or raise `invalid_argument`. `where` names it in the message: "query_sql", "Rule 2"."""
    try:
        return model.model_validate(normalize(model, given, where))
    except ValidationError as error:
        problems = error.errors()
    if issubclass(model, Spec):
        # An unknown key comes first, since a misspelt key is also reported as a missing one.
        first = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
        usage = _model_at(model, first["loc"][:-1]).usage() or "nothing"
        message = f"{where}: {_explain(model, first, where)} It takes: {usage}."
    else:
        message = " ".join(_explain(model, problem, where) for problem in problems[:3])
    raise TabuliteError("invalid_argument", message)


def _explain(model: type[BaseModel], problem: Mapping[str, Any], where: str) -> str:
    """Word one of pydantic's problems. For a spec it names the whole path (`params.n.type`), else the parameter."""
    path, reason = problem["loc"], problem["msg"]
    if issubclass(model, Spec):
        messages, known, fallback = _SPEC_MESSAGES, _model_at(model, path[:-1]).model_fields, ""
        reason = reason.removeprefix("Value error, ")
    else:
        messages, known, path = _ARGUMENT_MESSAGES, model.model_fields, path[:1]
        fallback = f"It takes: {', '.join(known)}."
    key = shorten(".".join(map(str, path)))
    hint = did_you_mean(key.rpartition(".")[2], known, fallback)
    template = messages.get(problem["type"], messages["other"])
    return template.format(where=where, key=key, label=f"{key}: " if key else "", hint=hint, reason=reason).strip()


def _model_at(kind: type[Spec], path: Sequence[str | int]) -> type[Spec]:
    """The spec that is nested at `path`, such as `Parameter` at `params.n` in a `Query`, or else `kind` itself."""
    field = kind.model_fields.get(str(path[0])) if path else None
    inner = (item for item in get_args(field and field.annotation) if isinstance(item, type) and issubclass(item, Spec))
    return next(inner, kind)
