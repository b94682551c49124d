"""Reading the objects that callers write inside a parameter: transform steps and validation rules."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from tabulite_mcp.errors import TabuliteError, did_you_mean
from tabulite_mcp.notices import shorten


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]  # One name may stand alone.
Flags = Annotated[list[bool], BeforeValidator(_listed)]


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def usage(cls) -> str:
        """Its keys, with `?` after the optional ones."""
        return ", ".join(name + "?" * (not field.is_required()) for name, field in cls.model_fields.items())


S = TypeVar("S", bound=Spec)


def read_spec(kind: type[S], given: Mapping[str, Any], where: str) -> S:
    try:
        return kind.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = shorten(".".join(map(str, problem["loc"])))
        owner = _owner(kind, problem["loc"][:-1])
        faults = {
            "extra_forbidden": f"unknown key '{key}'. {did_you_mean(key.rpartition('.')[2], owner.model_fields)}",
            "missing": f"'{key}' is missing.",
        }
        fault = faults.get(problem["type"], f"{key and key + ': '}{problem['msg'].removeprefix('Value error, ')}.")
        raise TabuliteError(
            "invalid_argument", f"{where}: {fault.strip()} It takes: {owner.usage() or 'nothing'}."
        ) from None


def _owner(kind: type[Spec], path: Sequence[str | int]) -> type[Spec]:
    """The kind of object that lies at `path` in one of this kind."""
    field = kind.model_fields.get(str(path[0])) if path else None
    inner = (item for item in get_args(field and field.annotation) if isinstance(item, type) and issubclass(item, Spec))
    return next(inner, kind)
