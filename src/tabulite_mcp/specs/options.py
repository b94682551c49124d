"""What a caller may say about a file, and what is then known of it."""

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


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'  # Empty when quotes are ordinary characters.
    escape: str = ""  # Empty when a quote inside quotes is doubled.
    spaced: bool = False  # Whether the spaces after a delimiter belong to the delimiter.
