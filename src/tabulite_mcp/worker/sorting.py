"""The order in which the grid view sorts a result's text: `$1,200.50` as an amount, and `5 Aug 2024` as a date."""

import math
from collections.abc import Sequence
from typing import Any

from tabulite_mcp.casting import Cast
from tabulite_mcp.common.notices import examples
from tabulite_mcp.common.results import Document, json_value
from tabulite_mcp.profiler.candidates import candidates
from tabulite_mcp.profiler.rare_dates import date_casts
from tabulite_mcp.profiler.rare_numbers import duration_casts, marked_casts

_LONGEST_READ = 60  # No number or date is longer.
_INFINITIES = {json_value(value): value for value in (math.inf, -math.inf)}


def orders(document: Document, known: Sequence[list[Cast]]) -> list[Document | None]:
    """For each column, its cells' `ranks`, and any `doubt` about them. None where no text in it needs reading.

    `known` has the profile's casts for each column that is a stored one. The cells of any other show how to read it.
    """
    columns = zip(document["columns"], zip(*document["rows"], strict=True), strict=False)
    casts = known if len(known) == len(document["columns"]) else [[]] * len(document["columns"])
    return [_order(name, cells, casts[index]) for index, (name, cells) in enumerate(columns)]


def _order(name: str, cells: Sequence[Any], known: list[Cast]) -> Document | None:
    if not any(isinstance(cell, str) for cell in cells):
        return None
    if any(isinstance(cell, int | float) for cell in cells):
        casts = [cast for cast in known if cast.is_number] or [Cast("REAL")]
    else:
        casts = _likeliest(name, [cell for cell in cells if isinstance(cell, str)], known)
    if not casts:
        return None
    ranks = _ranks(cells, casts[0])
    for rival in casts[1:]:
        if _ranks(cells, rival) != ranks:
            text = next(cell for cell in cells if _key(cell, rival) != _key(cell, casts[0]))
            doubt = f"The format is in doubt: this order takes {examples([text])} for {casts[0].read(text)}."
            return {"ranks": ranks, "doubt": doubt}
    return {"ranks": ranks}


def _likeliest(name: str, texts: list[str], known: list[Cast]) -> list[Cast]:
    """The `known` casts, or else those that read the most of `texts`, if that is over half."""

    def counts(casts: list[Cast]) -> dict[Cast, int]:
        return {cast: sum(cast.read(text) is not None for text in texts) for cast in casts}

    if any(counts(known).values()):
        return known
    short = [text.strip() for text in texts if len(text) <= _LONGEST_READ]
    read = counts(candidates(name, short))
    for find in (duration_casts, marked_casts, date_casts):
        if max(read.values(), default=0) < len(texts):
            read |= counts(find(name, short))
    most = max(read.values(), default=0)
    return [cast for cast, count in read.items() if count == most and count * 2 > len(texts)]


def _key(cell: Any, cast: Cast) -> Any:
    """A number, or a date as ISO text. None for a cell that `cast` does not read."""
    if isinstance(cell, str):
        return _INFINITIES[cell] if cast.is_number and cell in _INFINITIES else cast.read(cell)
    return cell if isinstance(cell, int | float) else None


def _ranks(cells: Sequence[Any], cast: Cast) -> list[int | None]:
    keys = [_key(cell, cast) for cell in cells]
    rank = {key: place for place, key in enumerate(sorted({key for key in keys if key is not None}))}
    return [rank.get(key) for key in keys]
