"""Targets for delimited text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from random import Random

from tabulite_mcp import Tabulite, TabuliteError
from tabulite_mcp.common.deadline import silent
from tabulite_mcp.reading.text.account import Account
from tabulite_mcp.reading.text.general import read_rows
from tabulite_mcp.reading.text.layout import detect_layout, require_text_table
from tabulite_mcp.reading.text.remarks import remarks
from tabulite_mcp.reading.text.scan import scan
from tabulite_mcp.reading.text.wrapped import unwrapped
from tabulite_mcp.specs.options import ReadOptions
from tests.support.fuzz.cases import Check, check_import, jumble, mutated

MARKS = [
    *",;|\t\"'\\# -=:\0\x1a\x1f\x85\u2028\ufeff",
    "\n",
    "\r\n",
    "\r",
    '""',
    ", ",
    "a",
    "é",
    "東",
    "1",
    "1.5",
    "2024",
]
PHRASES = ["sep=", "Total", "Source: x", "---", "# ", "//", "```", "name", "2025-01-31", "NA", "٣", "²", "9" * 30]
NAMES = ["id", "who", "Order date", "net, EUR", "a;b", "Größe", 'size "', "x|y", "note", "amount", "it's", "q1"]
CELLS: list[Callable[[Random], str]] = [
    lambda rng: str(rng.randint(-50, 5000)),
    lambda rng: f"{rng.uniform(0, 9000):,.2f}",
    lambda rng: f"{rng.uniform(0, 90):.2f}".replace(".", ","),
    lambda rng: f"2025-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}",
    lambda rng: rng.choice(["Ann Lee", "Ray, Bob", "O'Neil", "Zoë", '5" pipe', "a;b;c", "C:\\", "two\nlines", ""]),
    lambda rng: jumble(rng, MARKS, 4),
]


def written_table(rng: Random) -> tuple[list[list[str]], bytes]:
    """A table with a header, and its file as some CSV writer would save it."""
    makers = rng.choices(CELLS, k=rng.randint(1, 5))
    rows = [rng.sample(NAMES if len(makers) > 1 else NAMES[:4], len(makers))]
    rows += [[make(rng) for make in makers] for _ in range(rng.choice([2, 3, 8, 40]))]
    rows = [row for row in rows if "".join(row).strip()]
    delimiters = ",,;\t|" if len(makers) > 1 else ","  # One column shows no delimiter.
    style = {"delimiter": rng.choice(delimiters), "quoting": rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])}
    ending, text = rng.choice(["\n", "\r\n", "\r"]), ""
    for row in rows:
        csv.writer(line := io.StringIO(newline=""), **style).writerow(row)
        text += line.getvalue().removesuffix("\r\n") + ending
    return rows, text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def any_bytes(rng: Random) -> bytes:
    pool = [piece.encode() for piece in MARKS + PHRASES] + [b"\xff", b"\xfe", b"\xe9", b"\xff\xfe", b"\x81"]
    if rng.random() < 0.1:
        return rng.randbytes(rng.choice([1, 4, 40, 4000]))
    if rng.random() < 0.5:
        parts = rng.choices(pool + [b"\n"] * 6, k=rng.choice([2, 6, 20, 100]))
    else:
        parts = mutated(rng, re.findall(rb"\w+|\W", written_table(rng)[1]), pool)
    if parts and rng.random() < 0.05:  # A long run, to bring out patterns that backtrack.
        at = rng.randrange(len(parts))
        parts[at] = b"".join(parts[at : at + 2])[:4] * 50_000
    return b"".join(parts)


def read_file(file: Path) -> tuple[list[list[str]], bool]:
    """The header and the rows, and whether anything was warned of."""
    require_text_table(file.name, file)
    layout = detect_layout(file, scan(file, silent).evidence, ReadOptions())
    account = Account.start(layout)
    rows = list(read_rows(file, layout, None, account, silent))
    said = remarks(account, list(map(str, range(account.widest))), announce_footer=True)
    return [account.header, *rows], any([layout.warnings, layout.cautions, *said, account.doubtful_notes])


@contextmanager
def tables(folder: Path) -> Iterator[Check]:
    """A written table reads back exactly, or with a warning."""

    def check(rng: Random) -> str:
        rows, content = written_table(rng)
        (file := folder / "table.csv").write_bytes(content)
        try:
            found, is_warned = read_file(file)
        except TabuliteError as error:
            raise AssertionError(error.message) from None
        rows = [row for row in map(unwrapped, rows) if "".join(row).strip() or row == [""]]  # One column keeps `=""`.
        assert found == rows or is_warned, next(pair for pair in zip_longest(rows, found) if pair[0] != pair[1])
        return "warned" if is_warned else "exact"

    yield check


@contextmanager
def layouts(folder: Path) -> Iterator[Check]:
    """Any bytes give rows or a refusal."""

    def check(rng: Random) -> str:
        (file := folder / "bytes.csv").write_bytes(any_bytes(rng))
        return "warned" if read_file(file)[1] else "read"

    yield check


@contextmanager
def imports(folder: Path) -> Iterator[Check]:
    """Any bytes give a table or a refusal, in a whole import."""
    (source := folder / "source").mkdir()

    def check(rng: Random) -> str:
        (source / "bytes.csv").write_bytes(any_bytes(rng))
        return check_import(api, "bytes.csv")

    with Tabulite(source, folder / "workspace") as api:
        yield check
