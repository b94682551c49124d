"""The seeded sales file that the benchmarks share (2 million rows, 7 columns, about 130 MB), and two odd shapes."""

import random
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from tests.support.sales import lines

WORK = Path(__file__).resolve().parent / ".work"
ROWS = 2_000_000
VARIANTS = ("clean", "cp1252", "ragged")


def sales_file(rows: int = ROWS, variant: str = "clean") -> Path:
    """A `sales.csv` in a source folder of its own, written on first use."""
    encoding = "cp1252" if variant == "cp1252" else "utf-8"
    return _written(WORK / f"{variant}-{rows}" / "sales.csv", lines(rows, variant), encoding)


def wide_file(columns: int, rows: int) -> Path:
    """Amounts that hardly repeat, such as 417.25."""
    draw = random.Random(1).random
    header = ",".join(f"m{index}" for index in range(columns)) + "\n"
    body = (",".join([f"{draw() * 1000:.2f}" for _ in range(columns)]) + "\n" for _ in range(rows))
    return _written(WORK / f"wide-{columns}-{rows}" / "wide.csv", chain([header], body))


def blank_file(count: int) -> Path:
    """Two rows, with that many blank lines between them."""
    return _written(WORK / f"blank-{count}" / "blank.csv", ["a,b\n1,2\n", "\n" * count, "3,4\n"])


def _written(file: Path, texts: Iterable[str], encoding: str = "utf-8") -> Path:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(".partial")
        with partial.open("w", encoding=encoding, newline="") as stream:
            stream.writelines(texts)
        partial.replace(file)
    return file
