"""Parameters that several tools share."""

from typing import Annotated, Literal

from pydantic import Field

from tabulite_mcp.limits import MAX_FOOTER_ROWS

SourcePath = Annotated[str, Field(description="File or glob, relative to the source folder.")]
TableName = Annotated[str, Field(description="Table name.")]
Offset = Annotated[int, Field(ge=0, description="A result's next_offset, to page on.")]
Sql = Annotated[str, Field(description="One SELECT statement.")]
Dialect = Annotated[Literal["sqlite", "duckdb"], Field(description="duckdb adds QUALIFY, PIVOT … IN, lists.")]

Encoding = Annotated[str | None, Field(description="Such as cp1252.")]
Delimiter = Annotated[str | None, Field(description="One character, or tab.")]
Quote = Annotated[str | None, Field(description="Quote character; empty for none.")]
Escape = Annotated[str | None, Field(description="Character that escapes a quote.")]
Header = Annotated[bool | None, Field(description="Whether the first row names the columns.")]
SkipRows = Annotated[int | None, Field(ge=0, description="Lines above the header.")]
SkipFooter = Annotated[int | None, Field(ge=0, le=MAX_FOOTER_ROWS, description="Last rows to leave out; 0 keeps all.")]
Sheet = Annotated[str | None, Field(min_length=1, description="Sheet, database table or zip member.")]
NullMarkers = Annotated[list[str] | None, Field(max_length=100, description="Values that mean missing, besides empty.")]
