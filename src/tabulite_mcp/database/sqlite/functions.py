"""The SQL functions that we add to SQLite."""

import math
import re
import sqlite3
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from rapidfuzz.distance import JaroWinkler

from tabulite_mcp.casting import FUNCTIONS, grammar
from tabulite_mcp.common.errors import TabuliteError
from tabulite_mcp.database.sqlite import windows
from tabulite_mcp.database.sqlite.statistics import AGGREGATES, number

# SQLite discards the exception that a function raises, so the function first passes it to this callback.
OnError = Callable[[TabuliteError], None]

_SPACES = re.compile("[\t-\r \u00a0\u1680\u2000-\u200b\u202f\u205f\u3000]+")
_POSIX_CLASS = re.compile(r"\[:(?:alnum|alpha|blank|cntrl|x?digit|graph|lower|print|punct|space|upper):\]")
_UNARY_MATH = "sqrt exp log2 log10 sin cos tan asin acos atan sinh cosh tanh degrees radians"
_MATH: dict[tuple[str, int], Callable[..., float]] = {
    **{(name, 1): getattr(math, name) for name in _UNARY_MATH.split()},
    ("ln", 1): math.log,
    ("log", 1): math.log10,
    ("log", 2): lambda base, x: math.log(x, base),
    ("pow", 2): math.pow,
    ("power", 2): math.pow,
    ("mod", 2): math.fmod,
    ("atan2", 2): math.atan2,
    ("pi", 0): lambda: math.pi,
    ("floor", 1): math.floor,
    ("ceil", 1): math.ceil,
    ("ceiling", 1): math.ceil,
    ("trunc", 1): math.trunc,
}


def fold(text: str) -> str:
    """Normalize text for comparison, ignoring case, extra spaces and how accents are encoded."""
    return _SPACES.sub(" ", unicodedata.normalize("NFC", text)).strip(" ").lower()


def duckdb_fold(operand: str) -> str:
    return f"lower(trim(regexp_replace(nfc_normalize({operand}), '{_SPACES.pattern}', ' ', 'g'), ' '))"


def register(db: sqlite3.Connection, on_error: OnError) -> None:
    def add(name: str, arguments: int, function: Callable[..., Any]) -> None:
        db.create_function(name, arguments, function, deterministic=True)

    for name, logical_type in FUNCTIONS.items():
        add(name, 1, _plain_cast(logical_type))
        add(name, 2, _reporting_errors(partial(_formatted_cast, logical_type), on_error))
    add("regexp", 2, _reporting_errors(_regexp, on_error))
    add("fold", 1, lambda value: None if value is None else fold(str(value)))
    add("jaro_winkler_similarity", 2, _similarity)
    for name, (arguments, make) in AGGREGATES.items():
        db.create_window_function(name, arguments, partial(_Accumulator, make, on_error))
    add(windows.PACK, -1, windows.pack)
    add(windows.OF_FRAME, 2, _reporting_errors(windows.of_frame, on_error))
    if _lacks(db, "sqrt(1)"):
        for (name, arguments), function in _MATH.items():
            add(name, arguments, partial(_math, function))
    if _lacks(db, "concat(1)"):
        add("concat", -1, partial(_concat_ws, ""))
    if _lacks(db, "concat_ws(',', 1)"):
        add("concat_ws", -1, _concat_ws)


def _concat_ws(separator: object, *parts: object) -> str | None:
    # Adding zero turns -0.0 into 0.0, as SQLite writes it.
    texts = (str(part + 0 if isinstance(part, float) else part) for part in parts if part is not None)
    return None if separator is None else str(separator).join(texts)


def _lacks(db: sqlite3.Connection, call: str) -> bool:
    try:
        db.execute(f"SELECT {call}")
    except sqlite3.OperationalError:
        return True
    return False


def _reporting_errors(function: Callable[..., Any], on_error: OnError) -> Callable[..., Any]:
    def call(*arguments: object) -> object:
        try:
            return function(*arguments)
        except TabuliteError as error:
            on_error(error)
            raise

    return call


class _Accumulator:
    def __init__(self, make: Callable[[], Any], on_error: OnError) -> None:
        state = make()
        self.step, self.inverse = _reporting_errors(state.step, on_error), state.inverse
        self.value = self.finalize = state.value


def _plain_cast(logical_type: str) -> Callable[[object], object]:
    read = grammar(logical_type, None).read

    def cast(value: object) -> object:
        if type(value) is str:
            return read(value)
        return read(str(value)) if isinstance(value, int | float) else None

    return cast


def _formatted_cast(logical_type: str, value: object, form: object) -> object:
    read = grammar(logical_type, str(form)).read
    if isinstance(value, float):  # Already a number: no format applies to it.
        read = grammar(logical_type, None).read
    return read(str(value)) if isinstance(value, str | int | float) else None


def _similarity(first: object, second: object) -> float | None:
    if first is None or second is None:
        return None
    # As in DuckDB, empty text is like nothing, not even itself.
    return 0.0 if first == "" else JaroWinkler.similarity(str(first), str(second))


def _regexp(pattern: object, value: object) -> int | None:
    if pattern is None or value is None:
        return None
    return int(_compiled(str(pattern)).search(str(value)) is not None)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        if posix := _POSIX_CLASS.search(pattern):
            raise ValueError(f"{posix[0]} would be read as its letters; write \\d, \\w, \\s or a range")
        return re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise TabuliteError("sql_error", f"Bad REGEXP pattern: {error}. Use Python's syntax.") from None


def _math(function: Callable[..., float], *arguments: object) -> float | None:
    values = [number(argument) for argument in arguments]
    try:
        result = None if None in values else function(*values)
    except (ValueError, OverflowError, ZeroDivisionError):
        return None
    if isinstance(result, int) and isinstance(arguments[0], int):  # Rounding leaves an integer as it is.
        return arguments[0]
    return None if result is None else float(result)
