"""Null markers are looked for only in the columns whose least and greatest text allow them."""

import random

from tests.support.reading import read, written

STARTS = ["!", "'", "\\", "\\x41", "-", "0", "N", "n", "~", "\x7f", "é", "ÿ", "Ā", "漢", "😀"]


def test_a_marker_is_found_wherever_it_sorts_among_a_columns_values():
    draw = random.Random(1)
    columns = [[start + "z" * draw.choice([1, 20]) for start in draw.choices(STARTS, k=3)] for _ in range(60)]
    markers = sorted(start + "z" for start in STARTS)
    rows = [["key", *row] for row in zip(*columns, strict=True)]
    options = {"header": False, "delimiter": ",", "encoding": "utf-8", "skip_rows": 0, "skip_footer": 0}
    result = read(written(rows), null_markers=markers, **options)
    assert result.rows == [[None if cell in markers else cell for cell in row] for row in rows]
