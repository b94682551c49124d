"""What a caller may say about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The caller's choices. None leaves a choice to us."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    null_markers: list[str] | None = None
    sheet: str | None = None
