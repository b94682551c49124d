"""Casts for dates that no one English format reads: several formats in a column, and other languages' months."""

import math
import re
from collections import Counter
from itertools import product

from tabulite_mcp.casting import Cast, dates, months, names
from tabulite_mcp.casting.serials import are_serials
from tabulite_mcp.profiler.candidates import date_layout, scattered

_WORD = r"(?P<word>(?:[^\W\d_][\u0300-\u036f]?){3,14})"
# The month's name in `3 janv. 2025`, `3 de enero de 2025`, `März 2025`, `mars 3, 2025` and `2025. január 3.`.
_NAMED_MONTH = re.compile(
    rf"(?:[0-9]{{1,4}}(?:er|º)?(?:[-/. ]{{1,2}}| de ))?{_WORD}(?:[-/., ]{{1,2}}| de )[0-9]{{1,4}}(?:$|[-/., ])"
)
_WEEKDAY = re.compile(r"(?P<name>[^\W\d_][^\d.,]{1,14}?)\.?(?P<gap>,? (?:den |le )?)(?=\d\d?(?:er|º|\.)? [^\W\d_])")
_MOST_WORDS = 36  # Twelve months, each whole, abbreviated and inflected.
_MOST_READINGS = 4
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?")


def date_casts(name: str, texts: list[str]) -> list[Cast]:
    """One cast, or one for each order of day and month that the values leave open."""
    # The first are a sample of the column, and the last are those that its best cast leaves out.
    tried = list(dict.fromkeys([*scattered(Counter(texts), 40), *texts[-60:]]))
    language, is_named_date = _language(name, tried), names.is_date(name)
    # By the codes that a date may have, the whole formats that it is found in, with `{}` for those codes.
    layouts: dict[tuple[str, ...], dict[str, None]] = {}
    for text in tried:
        codes, around = _layout(text, language, is_named_date)
        if codes:
            layouts.setdefault(codes, {})[around] = None
    choices = [_best_orders(codes, list(arounds), texts) for codes, arounds in layouts.items()]
    choices = [orders for orders in choices if orders != [""]]
    serials = [float(text.replace(",", ".")) for text in texts if _NUMBER.fullmatch(text)] if choices else []
    if serials and are_serials("date", min(serials), max(serials)):
        choices.append(["excel"])
    if not choices or math.prod(map(len, choices)) > _MOST_READINGS:
        return []
    forms = ["|".join(parts) for parts in product(*choices)]
    has_time = any("%M" in form for form in forms) or ("excel" in choices[-1] and any(day % 1 for day in serials))
    kind = "DATETIME" if has_time else "DATE"
    return [Cast(kind, form) for form in forms if form.count("|") < dates.MOST_FORMATS]


def _language(name: str, texts: list[str]) -> str | None:
    """The language that knows most of the months' names, if English does not know them all."""
    found = [match for text in texts if (match := _NAMED_MONTH.match(_weekday_and_rest(text)[1]))]
    words = {match["word"].lower() for match in found}
    foreign = {word for word in words if not re.fullmatch(dates.MONTH_NAME, word)}
    # Loading the languages takes a while, and `Room 12` or `Spring 2025` is no cause for it.
    has_days = any(match.start("word") for match in found)
    has_years = len(words) > 4 and any(re.search("(?:19|20)[0-9]{2}", match.string) for match in found)
    if not foreign or len(words) > _MOST_WORDS or not (has_days or has_years or names.is_month(name)):
        return None
    weekdays = {day["name"].lower() for day in map(_WEEKDAY.match, texts) if day}
    known: dict[str, set[str]] = {}
    for language in months.LANGUAGES:
        known[language] = words & months.month_numbers(language).keys()
        if known[language] == words and weekdays.issubset(months.weekday_names(language)):
            return language
    best = max(known, key=lambda language: (len(known[language] & foreign), len(known[language])))
    return best if known[best] & foreign else None


def _weekday_and_rest(text: str) -> tuple[str, str]:
    """The format of what may be a leading weekday, and the text after it."""
    match = _WEEKDAY.match(text)
    return (f"%a{match['gap']}", text[match.end() :]) if match else ("", text)


def _layout(text: str, language: str | None, is_named_date: bool) -> tuple[tuple[str, ...], str]:
    weekday, rest = _weekday_and_rest(text)
    match = language and _NAMED_MONTH.match(rest)
    if not (language and match and match["word"].lower() in months.month_numbers(language)):
        return date_layout(text, is_named_date)
    day = re.sub("er|º", "", rest[: match.start("word")])
    codes, around = date_layout(f"{day}Jan{rest[match.end('word') :]}", is_named_date)
    return tuple(code.replace("%b", f"%({language})b") for code in codes), weekday + around


def _best_orders(codes: tuple[str, ...], arounds: list[str], texts: list[str]) -> list[str]:
    """The formats for one layout that read all that any of them does. None do if day and month come in both orders.

    Each layout is judged alone: `14/02/2025` says nothing of `01-02-2025`, which another program wrote.
    """
    forms = ["|".join(around.format(code) for around in arounds[: dates.MOST_FORMATS]) for code in codes]
    distinct = set(texts)
    read = {form: {text for text in distinct if Cast("DATETIME", form).read(text)} for form in forms}
    # Any dd/mm/yy can also be read as yy/mm/dd, which is believed only with dashes.
    read = {form: found for form, found in read.items() if not re.search("%y[^-]%m", form)}
    readable = set().union(*read.values())
    return [form for form, found in read.items() if found == readable] if readable else [""]
