"""Parameters that several tools share."""

from typing import Annotated, Literal

from pydantic import Field

from tabulite_mcp.common.limits import MAX_FOOTER_ROWS
from tabulite_mcp.specs.base import Name, SqlText
from tabulite_mcp.specs.options import MAX_HEADER_ROWS

SourcePath = Annotated[str, Field(description="A source file or glob.")]
TableName = Annotated[str, Field(description="Table name.")]
Offset = Annotated[int, Field(ge=0, description="A next_offset.")]
Sql = Annotated[SqlText, Field(description="One SELECT.")]
Dialect = Annotated[Literal["sqlite", "duckdb"], Field(description="duckdb adds QUALIFY, PIVOT.")]
Connection = str | None  # See `definition.CONNECTION`.

Encoding = Annotated[Name | None, Field(description="Such as cp1252.")]
Delimiter = Annotated[Name | None, Field(description="A character, or tab.")]
Quote = Annotated[str | None, Field(description="Empty for none.")]
Escape = Annotated[str | None, Field(description="Escapes a quote.")]
Header = Annotated[bool | None, Field(description="Is there a header?")]
SkipRows = Annotated[int | None, Field(ge=0, description="Lines above the header.")]
SkipFooter = Annotated[int | None, Field(ge=0, le=MAX_FOOTER_ROWS, description="Last rows to leave out.")]
Sheet = Annotated[Name | None, Field(description='Sheet, database table or zip member. "*" imports all.')]
HeaderRows = Annotated[int | None, Field(ge=1, le=MAX_HEADER_ROWS, description="Rows in the header.")]
Range = Annotated[Name | None, Field(description="A3:F17, A3:F or an Excel table.")]
NullMarkers = Annotated[list[str] | None, Field(max_length=100, description="Values that mean missing.")]
