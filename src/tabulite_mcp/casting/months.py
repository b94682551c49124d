"""The names of months and weekdays in languages other than English, from Babel."""

import unicodedata
from functools import cache

from tabulite_mcp.casting.grammar import without_accents

# Where several languages know all of a column's names, the profiler takes the first.
LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "no", "cs", "ro", "hu", "ru", "uk", "el", "tr", "fi")
_LOCALES = {"de": ("de", "de_AT")}
_WINDOWS_NAMES = {"de": {"mrz": 3}}  # What Excel writes, where Babel has another abbreviation.


@cache
def month_numbers(language: str) -> dict[str, int]:
    """Each name in lower case and without a full stop: whole, abbreviated, and with or without its accents."""
    from babel.dates import get_month_names  # Slow to import, and seldom needed.

    names = {
        name.lower().rstrip("."): number
        for locale in _LOCALES.get(language, (language,))
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, locale).items()
    }
    meanings: dict[str, set[int]] = {}
    for name, number in names.items():
        for form in (name[:3], without_accents(name), without_accents(name[:3])):
            meanings.setdefault(form, set()).add(number)
    clear = {form: min(numbers) for form, numbers in meanings.items() if len(numbers) == 1}  # Not French `jui`.
    decomposed = {unicodedata.normalize("NFD", name): number for name, number in names.items()}  # As macOS writes.
    return clear | names | decomposed | _WINDOWS_NAMES.get(language, {})


@cache
def in_capitals(language: str) -> tuple[dict[int, int], dict[str, int]]:
    """A table for `translate` that puts the names in capitals, and each name's month."""
    names = month_numbers(language)
    table = {ord(char): ord(char.upper()) for char in sorted(set("".join(names))) if len(char.upper()) == 1}
    return table, {name.translate(table): number for name, number in names.items()}


@cache
def weekday_names(language: str) -> list[str]:
    """In lower case and without a full stop."""
    from babel.dates import get_day_names

    names = (name for width in ("wide", "abbreviated") for name in get_day_names(width, locale=language).values())
    return sorted({name.lower().rstrip(".") for name in names})
