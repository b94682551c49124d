"""The target for the casts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import duckdb

from tabulite_mcp.casting import DUCKDB_TYPES, Cast, booleans, durations, numbers
from tests.support.fuzz.cases import Check, jumble, mutated

NUMBER_PIECES = [
    *"0159.,' \t\n\0\u00a0\u202f-+−–()%$€eE_’٣",
    "000",
    "234",
    "USD",
    "kr. ",
    "Rs. ",
    "Fr. ",
    "e308",
    "e-330",
]
NUMBER_PIECES += ["9223372036854775807", "9223372036854775808", "1" * 400]
DATE_CODES = [*(f"%{code}" for code in "YymbBdaAHIpMSfzZFTeh%Q"), "%-d", "%"]
DATE_PIECES = [*" /-.,:T0139+Z'\\[(|~$^é\u00a0\0\n", "  ", "st", "Sept", "PM", "UTC", "+23:59", "0000", "60", "24"]
WORDS = [
    "ja",
    "Nein",
    "y",
    "0",
    "1",
    "true",
    "İ",
    "ı",
    "ß",
    "ſ",
    "ǅ",
    "K",
    "\u212a",
    "σ",
    "ς",
    "Σ",
    "_",
    "ﬁ",
    "٣",
    " ",
    "\n",
]
RARE_DATE_FORMATS = ["%d %(fr)b %(1930)y", "excel", "excel1904", "%d/%m/%Y|%d %(fr)b %y|excel"]


def cast_with_texts(rng: Random) -> tuple[Cast, list[str]]:
    """A cast in a format that may be nonsense, and texts that it reads or nearly reads."""
    kind = rng.choice(list(DUCKDB_TYPES))
    if kind == "BOOLEAN":
        form = rng.choice([None, rng.choice(booleans.FORMATS), f"{jumble(rng, WORDS, 2)}/{jumble(rng, WORDS, 2)}"])
        words, pool = (form or "yes/no").split("/"), WORDS
        valid = [spell(word) for word in words for spell in (str, str.upper, str.lower)]
    elif kind in ("INTEGER", "REAL"):
        form, pool = rng.choice([None, *numbers.FORMATS, jumble(rng, NUMBER_PIECES, 5)]), NUMBER_PIECES
        marks = {ord(","): (form or "")[1:2], ord("."): (form or ".56")[-3:-2]}
        amounts = [f"{rng.uniform(0, 10 ** rng.randint(0, 20)):,.{rng.choice([0, 2, 9])}f}" for _ in range(8)]
        ending = rng.choice(["", "", "+", " p", " CR", " D"]) if form in numbers.FORMATS else ""
        shapes = ["{}", "-{}", "({})", "${}", "{}%", "{} €", *["{}" + ending, "{} DR"] * 2 * bool(ending)]
        form, valid = form and form + ending, [rng.choice(shapes).format(n.translate(marks)) for n in amounts]
        if rng.random() < 0.1:
            form, valid = rng.choice(list(durations.FORMATS)), ["112:00:00", "-1:30", "2 days, 3:04:05.25", "59:59,5"]
    else:
        usual = rng.choice(["%d/%m/%Y", "%y%m%d%H%M%S", "%a, %d %b %Y %T %z", "%B %d, %y %I:%M:%S.%f %p", "%FT%T%z"])
        pieces = mutated(rng, re.findall("%?.", usual), DATE_CODES + DATE_PIECES)
        form, pool = rng.choice([None, *["".join(pieces)] * 4]), DATE_PIECES
        days = [rng.choice([0, 3_652_058, rng.randint(719_000, 750_000)]) for _ in range(8)]
        moments = [datetime.min + timedelta(day, rng.randrange(86_400), rng.randrange(10**6)) for day in days]
        valid = [spelled(moment, form or rng.choice(["%F", "%F %T", "%FT%T.%f%z"]), rng) for moment in moments]
        if rng.random() < 0.15:
            form, valid = rng.choice(RARE_DATE_FORMATS), ["1er août 25", "3 DÉC. 99", "45688.75", "61", "14/02/2025"]
    texts = ["".join(mutated(rng, list(rng.choice(valid)), pool)) for _ in range(50)]
    texts += [jumble(rng, pool, 6) for _ in range(20)]
    # Long runs would never end under a pattern that backtracks.
    text, run = rng.choice(valid), rng.choice([" ", "0", "1", ",000", ",00", " 000", ".", rng.choice(pool)[:4]])
    at = rng.choice([0, len(text), rng.randint(0, len(text))])
    return Cast(kind, form), [*texts, text[:at] + run * 50_000 + text[at:] + rng.choice(["", "x"])]


def spelled(moment: datetime, codes: str, rng: Random) -> str:
    zone = rng.choice(["Z", "+0100", "-23:59", "GMT+05"])
    own = {"%Y": f"{moment.year:04}", "%F": moment.date().isoformat(), "%z": zone, "%Z": zone}
    return re.sub("%[a-zA-Z%]", lambda code: own.get(code[0]) or moment.strftime(code[0]), codes)


@contextmanager
def casts(_: Path) -> Iterator[Check]:
    """Python and DuckDB read every text alike, or the format is refused."""

    def check(rng: Random) -> str:
        cast, texts = cast_with_texts(rng)
        ours = list(map(cast.read, texts))
        sql = f"SELECT {cast.duckdb('v')} FROM unnest(?::VARCHAR[]) AS t(v)"
        for text, value, (other,) in zip(texts, ours, duck.execute(sql, [texts]).fetchall(), strict=True):
            assert value == (str(other) if other and cast.is_date else other), (cast, text[:80], value, other)
        return "agreed" if any(value is not None for value in ours) else "all NULL"

    with duckdb.connect(config={"threads": 1}) as duck:
        yield check
