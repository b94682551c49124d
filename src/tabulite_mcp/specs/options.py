"""The options that say how to read a file."""

from dataclasses import dataclass

MAX_HEADER_ROWS = 10


@dataclass(frozen=True)
class ReadOptions:
    """The caller's read options. None means that the value is detected, or takes its default."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    null_markers: list[str] | None = None
    sheet: str | None = None
    header_rows: int | None = None
    range: str | None = None
