"""The rules that validate_table takes, inline or from a file."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_RULES
from tabulite_mcp.specs.base import Name, Names, Spec, SqlText, read_spec

_MAX_FILE_BYTES = 1 << 20
_TYPE_WORDS = {"int": "integer", "number": "real", "float": "real", "bool": "boolean", "string": "text"}
_NON_TEST_KEYS = {"name", "column", "severity", "type_format"}

Lower = BeforeValidator(
    lambda value: _TYPE_WORDS.get(value.lower(), value.lower()) if isinstance(value, str) else value
)
Length = Annotated[int, Field(ge=0, le=2**60)]
Format = Literal["email", "url", "uuid", "phone", "iban", "country", "currency", "language"]


class Rule(Spec):
    column: Name | None = None
    required: bool = False
    unique: bool | Names = False  # Further columns make a key together with this one.
    type: Annotated[Literal["integer", "real", "date", "datetime", "boolean", "text"], Lower] | None = None
    type_format: Name | None = None
    min: int | float | Name | None = None
    max: int | float | Name | None = None
    min_length: Length | None = None
    max_length: Length | None = None
    enum: Names | None = None
    pattern: str | None = None
    format: Annotated[Format, Lower] | None = None
    references: Annotated[Name, Field(pattern=r"(?s)^.+\..+$")] | None = None
    condition: SqlText | None = None
    severity: Annotated[Literal["error", "warning", "info"], Lower] = "error"
    name: Name | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        tests = {key for key, value in self if value is not None and value is not False} - _NON_TEST_KEYS
        if self.condition and tests != {"condition"}:
            raise ValueError("a condition is a rule of its own")
        if not self.condition and not (self.column and tests - {"condition"}):
            raise ValueError("give a column and something to test, or a condition")
        return self


def read_rules(given: Sequence[Mapping[str, Any]]) -> list[Rule]:
    if not 0 < len(given) <= MAX_RULES:
        raise TabuliteError("invalid_argument", f"Give from 1 to {MAX_RULES} rules, not {len(given)}.")
    return [read_spec(Rule, item, f"Rule {number}") for number, item in enumerate(given, 1)]


def load_rules(path: str, file: Path) -> list[dict[str, Any]]:
    """The rule objects of a JSON or TOML file: a list, or a table that has one under `rules`."""
    try:
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise ValueError("it is over 1 MB")
        text = file.read_text(encoding="utf-8-sig")
        # TOML is converted to JSON first, so that its dates become text.
        content = json.loads(json.dumps(tomllib.loads(text), default=str) if path.lower().endswith(".toml") else text)
        rules = content.get("rules") if isinstance(content, dict) else content
        if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
            raise ValueError("it holds no list of rules")
    except (OSError, ValueError, RecursionError) as error:
        raise TabuliteError(
            "invalid_argument",
            f"Cannot read rules from '{path}': {error}. Write a JSON list of rule objects, or TOML with [[rules]].",
        ) from None
    return rules
