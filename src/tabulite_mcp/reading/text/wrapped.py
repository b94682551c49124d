"""`="007"`, which exporters write so that a spreadsheet keeps the zeros. It stands for the text between the quotes."""

import re

OPENING = '="'
_WRAPPED = re.compile(r'="((?:[^"]++|"")*+)"')


def unwrapped(row: list[str]) -> list[str]:
    """The row with such cells as their text. Any other formula stays as it is written."""
    if OPENING not in "".join(row):  # Much quicker than a test of each cell.
        return row
    return [match[1].replace('""', '"') if (match := _WRAPPED.fullmatch(cell)) else cell for cell in row]
