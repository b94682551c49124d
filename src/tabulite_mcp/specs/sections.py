"""The sections that export_report takes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.common.limits import MAX_NAME_CHARS, MAX_SECTION_CHARS, MAX_SECTIONS
from tabulite_mcp.specs.base import Name, Spec, SqlText, normalize, read_spec
from tabulite_mcp.specs.requests import ReportSection
from tabulite_mcp.specs.rules import Lower

ChartKind = Literal["bar", "line", "area", "scatter", "histogram", "heatmap"]
Title = Annotated[Name, Field(min_length=1, max_length=MAX_NAME_CHARS)]


class Chart(Spec):
    kind: Annotated[ChartKind, Lower] | None = None
    x: Name | None = None
    y: Name | None = None
    color: Name | None = None

    @field_validator("y", mode="before")
    @classmethod
    def _several(cls, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value


class Section(Spec):
    title: Title
    sql: SqlText
    dialect: Annotated[Literal["sqlite", "duckdb"], Lower] = "sqlite"
    text: Annotated[Name, Field(max_length=MAX_SECTION_CHARS)] | None = None
    formats: dict[str, Name] = Field(default_factory=dict)
    chart: Chart | None = None
    connection: Name | None = None

    @field_validator("chart", mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        """A kind stands for a chart of that kind, and true for the one that suits the columns."""
        if isinstance(value, bool):
            return {} if value else None
        given = {"kind": value} if isinstance(value, str) else value
        if not isinstance(given, Mapping):
            return given
        return normalize(Chart, {"kind" if key == "type" else key: item for key, item in given.items()}, "chart")


def read_sections(given: Sequence[Mapping[str, Any]]) -> list[ReportSection]:
    if not 0 < len(given) <= MAX_SECTIONS:
        raise TabuliteError("invalid_argument", f"Give from 1 to {MAX_SECTIONS} sections, not {len(given)}.")
    sections = (read_spec(Section, item, f"Section {number}") for number, item in enumerate(given, 1))
    return [ReportSection(**section.model_dump()) for section in sections]
