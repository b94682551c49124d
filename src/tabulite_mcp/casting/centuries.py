"""The century of two-digit years, in a column of events that have happened."""

from datetime import date

from tabulite_mcp.casting import Cast, names


def last_year(name: str) -> int | None:
    """The latest year that a column of past events can hold. A hiring, unlike a birth, may be agreed for next year."""
    return date.today().year + (not names.is_birth(name)) if names.is_past(name) else None


def has_open_century(cast: Cast) -> bool:
    return cast.is_date and "%y" in (cast.format or "")


def ending_in(cast: Cast, year: int) -> Cast:
    """The same cast, with its two-digit years in the hundred that end with `year`."""
    return Cast(cast.type, (cast.format or "").replace("%y", f"%({year - 99})y"))
