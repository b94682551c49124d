"""The entries of a saved-queries file, as its owner writes them."""

import datetime
import keyword
import re
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from tabulite_mcp.common.config import parse_seconds
from tabulite_mcp.specs.base import Spec

MAX_LIST_ITEMS = 1000
_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool, "date": datetime.date}


def _seconds(value: object) -> float:
    try:
        return parse_seconds(str(value))
    except ValueError:
        raise ValueError("give a time such as 30, '30s' or '5m'") from None


def _parameter_name(name: str) -> str:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name) or hasattr(BaseModel, name):
        raise ValueError(f"'{name}' cannot name a parameter: use letters, digits and _, and no reserved word")
    return name


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


def _in_64_bits(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise ValueError("the number must fit in 64 bits")
    return number


def _misfit(annotation: Any, value: object, strict: bool = False) -> str | None:
    try:
        TypeAdapter(annotation).validate_python(value, strict=strict)
    except ValidationError as error:
        return error.errors()[0]["msg"]
    return None


_RULES: dict[str, list[Any]] = {
    "integer": [AfterValidator(_in_64_bits)],
    "string": [AfterValidator(_without_nul)],
    "number": [Field(allow_inf_nan=False)],
}
Seconds = Annotated[float, BeforeValidator(_seconds)]
Limit = int | float | datetime.date


class Parameter(Spec):
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"
    description: str = ""
    required: bool | None = None  # If not given, the parameter is required unless it has a default.
    default: Any = None
    enum: Annotated[tuple[Any, ...], Field(min_length=1)] | None = None
    min: Limit | None = None
    max: Limit | None = None
    list: bool = False

    @property
    def is_required(self) -> bool:
        return self.default is None if self.required is None else self.required

    @property
    def words(self) -> str:
        """Its description, plus any date range, which JSON Schema cannot express."""
        limits = (("From", self.min), ("Until", self.max)) if self.type == "date" else ()
        return " ".join([self.description, *(f"{word} {limit}." for word, limit in limits if limit)]).strip()

    @property
    def annotation(self) -> Any:
        is_ranged = self.min is not None or self.max is not None
        rules = [*([Field(ge=self.min, le=self.max)] if is_ranged else []), *_RULES.get(self.type, [])]
        item: Any = Annotated[_TYPES[self.type], *rules] if rules else _TYPES[self.type]
        if self.enum:
            item = Literal[self.enum]
        listed: Any = GenericAlias(list, item)
        return Annotated[listed, Field(min_length=1, max_length=MAX_LIST_ITEMS)] if self.list else item

    def misfit(self, value: object) -> str | None:
        """Why `value` is not valid for this parameter, or None if it is."""
        return _misfit(self.annotation, value)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        if limits and self.type in ("string", "boolean"):
            raise ValueError("min and max are for numbers and dates")
        if len(limits) == 2 and type(limits[0]) is type(limits[1]) and limits != sorted(limits):
            raise ValueError("min is above max")
        if self.required and self.default is not None:
            raise ValueError("a required parameter has no default")
        misfits = [_misfit(_TYPES[self.type], value, strict=True) for value in [*limits, *(self.enum or ())]]
        if misfit := next(filter(None, misfits), None) or (self.default is not None and self.misfit(self.default)):
            raise ValueError(f"its default, enum or range does not fit it: {misfit}")
        return self


Parameters = dict[Annotated[str, AfterValidator(_parameter_name)], Parameter]


class Tracking(Spec):
    sql: str
    interval: Seconds


class Query(Spec):
    description: Annotated[str, Field(min_length=1)]
    sql: str
    params: Parameters = Field(default_factory=dict)
    kind: Literal["tool", "resource", "prompt", "step"] = "tool"
    uri: Annotated[str, Field(pattern=r"^[a-z][a-z0-9+.-]*://[^\s?]+$")] | None = None
    track: Tracking | None = None
    text: str | None = None
    max_rows: Annotated[int, Field(ge=1)] | None = None
    timeout: Seconds | None = None
    dialect: Literal["sqlite", "duckdb"] | None = None
    source: str | None = None
    table: str | None = None
    connection: str | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        faults = {
            "a resource needs a uri": self.kind == "resource" and not self.uri,
            'uri and track go with kind = "resource"': self.kind != "resource" and (self.uri or self.track),
            'text goes with kind = "prompt"': self.kind != "prompt" and self.text,
            "text must hold {result}": self.text and "{result}" not in self.text,
            "give a source or a connection, not both": self.source and self.connection,
            "table names the table of a source": self.table and not self.source,
            "a source with wildcards needs a table name": re.search("[*?]", self.source or "") and not self.table,
        }
        for words, is_at_fault in faults.items():
            if is_at_fault:
                raise ValueError(words)
        return self


class PipelineStep(Spec):
    query: str
    name: str | None = None
    bind: dict[str, str] = Field(default_factory=dict)  # From `params.NAME` or `STEP.COLUMN`.
    values: dict[str, Any] = Field(default_factory=dict)


class Pipeline(Spec):
    description: Annotated[str, Field(min_length=1)]
    steps: Annotated[list[PipelineStep], Field(min_length=1)]
    params: Parameters = Field(default_factory=dict)
    timeout: Seconds | None = None
