"""The seeded sales file that the benchmarks share: 2 million rows, 7 columns, about 130 MB."""

from pathlib import Path

from tests.support.sales import lines

WORK = Path(__file__).resolve().parent / ".work"
ROWS = 2_000_000
VARIANTS = ("clean", "cp1252", "ragged")


def sales_file(rows: int = ROWS, variant: str = "clean") -> Path:
    """A `sales.csv` in a source folder of its own, written on first use."""
    file = WORK / f"{variant}-{rows}" / "sales.csv"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(".partial")
        with partial.open("w", encoding="cp1252" if variant == "cp1252" else "utf-8", newline="") as stream:
            stream.writelines(lines(rows, variant))
        partial.replace(file)
    return file
